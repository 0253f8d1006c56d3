"""Whether two frames show the same thing, after undoing head shake, exposure and blur."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from lapel_edge.seeing.clarity import Clarity, clarity
from lapel_edge.seeing.pictures import Mask, Pixels, resized

_SIDE = 640
_FEWEST_MATCHES = 12
_LEAST_OVERLAP = 0.7
_MOST_CHANGE = 0.03  # of the shared area; beyond this it is another picture in the same frame
_BEYOND_BLUR = 0.25  # so much change is not worth trying to explain
_GREY_LEVELS = 28  # the least difference that is not noise
_STILL_LEVELS = 12
_SMALLEST_REGION = 6  # pixels: less than one changed character of small print
_SLACK = np.ones((3, 3), np.uint8)
_GAMMAS = (1.0, 0.85, 0.7, 0.55, 1.2)
_REACH = 6  # pixels, of the widest blur that is undone
_SAMPLES = 3000


class Likeness(Enum):
    SAME = auto()
    ALTERED = auto()
    """The same view with a small change: a passer-by, or other words on a slide."""
    DIFFERENT = auto()


@dataclass(frozen=True, slots=True)
class Comparison:
    likeness: Likeness
    changed: Mask | None = None
    """Where the later frame is altered."""


class ViewSignature:
    """What is kept of a frame in order to know it again: about a megabyte."""

    def __init__(self, pixels: Pixels) -> None:
        height, width = pixels.shape[:2]
        scale = _SIDE / max(height, width)
        # ORB's image pyramid fails on a sliver.
        small = resized(pixels, max(64, round(width * scale)), max(64, round(height * scale)))
        self._small = small if scale < 1 else pixels  # enlarged, it would pass for blurred
        self._colour = np.array(cv2.mean(small)[:3])
        self._crisp = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
        self._grey = cv2.GaussianBlur(self._crisp, (0, 0), 1.0)

    @cached_property
    def clarity(self) -> Clarity:
        return clarity(self._small)

    def is_still(self, earlier: "ViewSignature") -> bool:
        """Whether nothing at all has moved, which is quick to tell."""
        return (
            self._grey.shape == earlier._grey.shape
            and np.abs(self._colour - earlier._colour).max() <= _STILL_LEVELS
            and cv2.norm(self._grey, earlier._grey, cv2.NORM_INF) <= _STILL_LEVELS
        )

    def compare(self, earlier: "ViewSignature") -> Comparison:
        motion = self._motion_from(earlier) if self._grey.shape == earlier._grey.shape else None
        if motion is None:
            return Comparison(Likeness.DIFFERENT)
        size = self._grey.shape[::-1]
        aligned = cv2.warpPerspective(earlier._grey, motion, size, borderMode=cv2.BORDER_REPLICATE)
        covered = cv2.warpPerspective(np.ones_like(self._grey), motion, size)
        shared = cv2.erode(covered, _SLACK, iterations=_REACH, borderValue=(0,)).astype(bool)
        # The determinant is large when this frame is closer, and so may show what is new.
        zoom = abs(float(np.linalg.det(motion[:2, :2])))
        if shared.mean() < _LEAST_OVERLAP * max(1.0, zoom):
            return Comparison(Likeness.DIFFERENT)
        pair = _exposed_alike(self._grey, aligned, shared)
        changed = _changes(*pair, shared)
        if 0 < changed.sum() < _BEYOND_BLUR * shared.sum():
            changed &= _changes(*_blurred_alike(*pair, shared), shared)
        if changed.sum() > _MOST_CHANGE * shared.sum():
            return Comparison(Likeness.DIFFERENT)
        return Comparison(Likeness.ALTERED, changed) if changed.any() else Comparison(Likeness.SAME)

    @cached_property
    def _features(self) -> tuple[NDArray[np.float32], MatLike]:
        finder = cv2.ORB.create(600, fastThreshold=10)
        corners, descriptors = finder.detectAndCompute(self._crisp, None)
        return np.array([corner.pt for corner in corners], np.float32), descriptors

    def _motion_from(self, earlier: "ViewSignature") -> MatLike | None:
        (here, ours), (there, theirs) = self._features, earlier._features
        if min(len(here), len(there)) >= _FEWEST_MATCHES:
            matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(ours, theirs)
            if len(matches) >= _FEWEST_MATCHES:
                pairs = there[[m.trainIdx for m in matches]], here[[m.queryIdx for m in matches]]
                motion, agreeing = cv2.findHomography(*pairs, cv2.USAC_DEFAULT, 3.0)
                if motion is not None and agreeing.sum() >= _FEWEST_MATCHES:
                    return motion
        # Bare walls have nothing to match, so they are compared as they lie.
        bare = max(len(here), len(there)) < 4 * _FEWEST_MATCHES
        alike = np.abs(self._colour - earlier._colour).max() <= _GREY_LEVELS
        return np.eye(3) if bare and alike else None


def _changes(one: MatLike, other: MatLike, shared: Mask) -> Mask:
    """Mask where either frame has a shade that the other lacks within a pixel, ignoring specks."""
    excess = np.maximum.reduce(
        [
            cv2.subtract(one, cv2.dilate(other, _SLACK)),
            cv2.subtract(cv2.erode(other, _SLACK), one),
            cv2.subtract(other, cv2.dilate(one, _SLACK)),
            cv2.subtract(cv2.erode(one, _SLACK), other),
        ]
    )
    changed: Mask = (excess > _GREY_LEVELS) & shared
    if changed.any():
        _, regions, sizes, _ = cv2.connectedComponentsWithStats(changed.astype(np.uint8))
        areas = sizes[:, cv2.CC_STAT_AREA]
        changed[changed] = areas[np.asarray(regions[changed], np.intp)] >= _SMALLEST_REGION
    return changed


def _exposed_alike(one: MatLike, other: MatLike, shared: Mask) -> tuple[MatLike, MatLike]:
    """Brighten the darker frame to match the other: burnt-out highlights cannot be restored."""
    some = np.flatnonzero(shared)[::37]
    dark, bright = sorted((one, other), key=lambda grey: float(grey.take(some).mean()))
    low, high = np.asarray(dark.take(some), np.intp), bright.take(some) + 1.0
    shades = np.arange(1.0, 257)
    curves = [shades**gamma * np.median(high / shades[low] ** gamma) for gamma in _GAMMAS]
    curves.append(shades + np.median(high - shades[low]))
    curve = min(np.clip(curves, 1, 256), key=lambda each: float(np.abs(each[low] - high).mean()))
    return cv2.LUT(dark, np.rint(curve - 1).astype(np.uint8)), bright


def _blurred_alike(one: MatLike, other: MatLike, shared: Mask) -> tuple[MatLike, MatLike]:
    """Blurs the sharper frame with the kernel that best turns it into the other, at its edges."""
    edges = [np.abs(cv2.Laplacian(each, cv2.CV_32F)) * shared for each in (one, other)]
    sharper = int(cv2.norm(edges[1]) > cv2.norm(edges[0]))
    sharp, soft = (one, other)[sharper], (one, other)[1 - sharper]
    near = np.flatnonzero(edges[sharper] > edges[sharper].mean())
    if len(near) < _SAMPLES // 10:
        return one, other
    near = near[:: len(near) // _SAMPLES + 1]
    steps = np.arange(-_REACH, _REACH + 1, 2)
    offsets = (steps[:, None] * sharp.shape[1] + steps).ravel()
    around = sharp.take(near[:, None] + offsets).astype(np.float64)
    normal = around.T @ around + np.eye(len(offsets)) * len(near)
    kernel = np.zeros((2 * _REACH + 1,) * 2, np.float32)
    kernel[::2, ::2] = np.linalg.solve(normal, around.T @ soft.take(near)).reshape(len(steps), -1)
    return cv2.filter2D(sharp, -1, kernel), soft
