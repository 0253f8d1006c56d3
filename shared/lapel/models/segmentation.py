"""pyannote's segmentation, which tells up to three speakers apart within ten seconds of sound."""

from typing import Protocol

import numpy as np

from lapel.models.cache import fetch
from lapel.models.onnx_session import load_session
from lapel.models.residency import resident
from lapel.models.voice import SAMPLE_RATE, Floats

SEGMENTATION_MODEL = "onnx-community/pyannote-segmentation-3.0"
FRAME = 270
"""Samples: 17 ms."""
WINDOW = 10 * SAMPLE_RATE // FRAME
"""Frames."""

_REACH = 360  # samples to each side of a frame that the model needs too
_CLASSES = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32
)
"""Who speaks, in each class that the model gives."""


class Segmentation(Protocol):
    def speakers(self, samples: Floats) -> Floats:
        """For each frame, the chance that each speaker speaks. Their order means nothing."""


class Pyannote:
    def __init__(self) -> None:
        path = fetch(SEGMENTATION_MODEL, "onnx/model.onnx")
        self._session = load_session(
            path, f"{path} is damaged: run `lapel models fetch`", threads=1
        )

    def speakers(self, samples: Floats) -> Floats:
        padded = np.pad(samples, (_REACH, _REACH + 2 * FRAME))[np.newaxis, np.newaxis]
        classes = np.exp(self._session.run(None, {"input_values": padded})[0][0])
        chances: Floats = (classes @ _CLASSES)[: len(samples) // FRAME]
        return chances


@resident
def load_segmentation() -> Segmentation:
    return Pyannote()
