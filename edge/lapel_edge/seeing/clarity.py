"""Whether a frame shows anything, and how sharply.

A frame is judged by its best part. A night photo has a few lights, and a portrait with a soft
background has a few crisp edges; a lens in a pocket or on a turning head has neither.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from cv2.typing import MatLike

from lapel_edge.seeing.pictures import Pixels

_BEST_PART = 0.0003  # of the area
_DARKEST = 40
_LEAST_SLOPE = 1.0  # grey levels a pixel; with less there is no edge to judge, as on a bare wall
_SMEARED_SLOPE = 3.0
_SMEARED_CRISPNESS = 1.2
_LEAST_CRISPNESS = 1.27  # that of an edge which is blurred over some eight pixels


@dataclass(frozen=True, slots=True)
class Clarity:
    usable: bool
    sharpness: float
    """A relative figure, comparable only with that of another frame of the same view."""


def clarity(small: Pixels) -> Clarity:
    """Judge a frame. `small` is at most 640 pixels long."""
    brightest = cv2.blur(np.maximum.reduce(cv2.split(small)), (3, 3))
    if _best(brightest) < _DARKEST:
        return Clarity(False, 0.0)
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32)
    # Smoothing flattens a crisp edge much, and one that is already blurred hardly at all.
    fine, coarse = (_slopes(cv2.GaussianBlur(grey, (0, 0), sigma)) for sigma in (1.0, 3.0))
    steepest = np.array([[_best(slope) for slope in each] for each in (fine, coarse)])
    crispness = steepest[0] / (steepest[1] + 1e-6)
    unfocused = crispness.max() < _LEAST_CRISPNESS and steepest[1].max() > _LEAST_SLOPE
    smeared = ((crispness < _SMEARED_CRISPNESS) & (steepest[1] > _SMEARED_SLOPE)).any()
    energies = [sum(cv2.norm(slope) for slope in each) for each in (fine, coarse)]
    return Clarity(not (unfocused or smeared), energies[0] / (energies[1] + 1e-6))


def _slopes(grey: MatLike) -> list[MatLike]:
    """In four directions, since motion blurs only along its own."""
    across, down = (cv2.Sobel(grey, -1, x, 1 - x, scale=1 / 8)[::2, ::2] for x in (1, 0))
    diagonals = [(across + sign * down) * np.float32(0.5**0.5) for sign in (1, -1)]
    return [np.abs(each) for each in (across, down, *diagonals)]


def _best(values: MatLike) -> float:
    rank = values.size - 1 - int(_BEST_PART * values.size)
    return float(np.partition(values, rank, axis=None)[rank])
