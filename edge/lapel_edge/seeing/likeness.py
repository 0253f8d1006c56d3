"""Whether two frames show the same thing, after undoing head shake and exposure."""

from enum import Enum, auto

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from lapel_edge.seeing.pictures import Pixels

_SIDE = 640
_FEWEST_MATCHES = 12
_LEAST_OVERLAP = 0.7
_MOST_CHANGE = 0.08  # of the shared area; beyond this it is another picture in the same frame
_GREY_LEVELS = 28  # the least difference that is not noise
_SMALLEST_MARK = 6  # pixels: less than one changed character of small print
_SLACK = np.ones((3, 3), np.uint8)

_Mask = NDArray[np.bool_]


class Likeness(Enum):
    SAME = auto()
    ALTERED = auto()
    """The same view with a small change: a passer-by, or other words on a slide."""
    DIFFERENT = auto()


class View:
    """What is kept of a frame in order to know it again."""

    def __init__(self, pixels: Pixels) -> None:
        height, width = pixels.shape[:2]
        scale = _SIDE / max(height, width)
        # ORB's image pyramid fails on a sliver.
        size = max(64, round(width * scale)), max(64, round(height * scale))
        small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
        self._colour = small.mean(axis=(0, 1))
        self._grey = cv2.GaussianBlur(grey, (0, 0), 1.0)
        corners, self._descriptors = cv2.ORB.create(600, fastThreshold=10).detectAndCompute(
            grey, None
        )
        self._corners = np.array([corner.pt for corner in corners], np.float32)

    def likeness(self, earlier: "View") -> Likeness:
        if self._grey.shape != earlier._grey.shape:
            return Likeness.DIFFERENT
        motion = self._motion_to(earlier)
        if motion is None:
            # Bare walls have nothing to match, so they are compared as they lie.
            bare = max(len(self._corners), len(earlier._corners)) < 4 * _FEWEST_MATCHES
            if not bare or np.abs(self._colour - earlier._colour).max() > _GREY_LEVELS:
                return Likeness.DIFFERENT
            motion = np.eye(3)
        size = self._grey.shape[::-1]
        aligned = cv2.warpPerspective(self._grey, motion, size, borderMode=cv2.BORDER_REPLICATE)
        covered = cv2.warpPerspective(np.ones_like(self._grey), motion, size)
        shared = cv2.erode(covered, _SLACK, iterations=3, borderValue=(0,)).astype(bool)
        # The determinant is large when this frame is wider, and so shows much that is new.
        zoom = abs(float(np.linalg.det(motion[:2, :2])))
        if shared.mean() < _LEAST_OVERLAP * max(1.0, zoom):
            return Likeness.DIFFERENT
        changed = _changes(aligned, earlier._grey, shared)
        if changed.sum() > _MOST_CHANGE * shared.sum():
            return Likeness.DIFFERENT
        marks = cv2.connectedComponentsWithStats(changed.astype(np.uint8))[2][1:, cv2.CC_STAT_AREA]
        return Likeness.ALTERED if (marks >= _SMALLEST_MARK).any() else Likeness.SAME

    def _motion_to(self, earlier: "View") -> MatLike | None:
        if min(len(self._corners), len(earlier._corners)) < _FEWEST_MATCHES:
            return None
        matcher = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True)
        matches = matcher.match(self._descriptors, earlier._descriptors)
        if len(matches) < _FEWEST_MATCHES:
            return None
        here = self._corners[[match.queryIdx for match in matches]]
        there = earlier._corners[[match.trainIdx for match in matches]]
        motion, agreeing = cv2.findHomography(here, there, cv2.RANSAC, 3.0)
        return motion if motion is not None and agreeing.sum() >= _FEWEST_MATCHES else None


def _changes(one: MatLike, other: MatLike, shared: _Mask) -> _Mask:
    """Where either frame has a shade that the other lacks, even a pixel away."""
    # Exposure is undone on the darker frame, since highlights that burnt out cannot be restored.
    dark, bright = sorted((one, other), key=lambda grey: float(grey[shared].mean()))
    dark = _exposed_like(dark, bright, shared)
    excess = np.maximum.reduce(
        [
            cv2.subtract(dark, cv2.dilate(bright, _SLACK)),
            cv2.subtract(cv2.erode(bright, _SLACK), dark),
            cv2.subtract(bright, cv2.dilate(dark, _SLACK)),
            cv2.subtract(cv2.erode(dark, _SLACK), bright),
        ]
    )
    changed: _Mask = (excess > _GREY_LEVELS) & shared
    return changed


def _exposed_like(dark: MatLike, bright: MatLike, shared: _Mask) -> MatLike:
    gain = float(np.median((bright[shared] + 1.0) / (dark[shared] + 1.0)))
    return cv2.convertScaleAbs(dark, alpha=gain)
