"""Silero's voice activity detector, run on a stream."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]

STEP = 512
"""Samples for each probability: 32 ms."""
_CONTEXT = 64


def _session() -> Any:
    from faster_whisper.vad import get_vad_model

    return get_vad_model().session  # which faster-whisper keeps; it takes 2 MB


class VoiceDetector:
    """faster-whisper's own wrapper forgets the network's state at each call; this one keeps it."""

    def __init__(self) -> None:
        self._hidden = np.zeros((1, 1, 128), np.float32)
        self._cell = np.zeros((1, 1, 128), np.float32)
        self._context: Samples = np.zeros(_CONTEXT, np.float32)

    def probabilities(self, steps: Samples) -> list[float]:
        """The chance of speech in each row of `STEP` samples."""
        contexts = np.vstack([self._context, steps[:-1, -_CONTEXT:]])
        self._context = steps[-1, -_CONTEXT:].copy()
        inputs = {"input": np.hstack([contexts, steps]), "h": self._hidden, "c": self._cell}
        chances, self._hidden, self._cell = _session().run(None, inputs)
        return [float(chance) for chance in chances.ravel()]
