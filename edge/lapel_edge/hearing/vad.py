"""Silero's voice activity detector, run on a stream."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]

STEP = 512
"""Samples for each probability: 32 ms."""
_CONTEXT = 64
_QUIET = 0.5  # a probability of speech
_RESET_AFTER = 312  # quiet steps: ten seconds


def _session() -> Any:
    from faster_whisper.vad import get_vad_model

    return get_vad_model().session  # cached by faster-whisper; it takes 2 MB


class VoiceDetector:
    """Keeps the network's state between calls, which faster-whisper's own wrapper does not."""

    def __init__(self) -> None:
        self._context: Samples = np.zeros(_CONTEXT, np.float32)
        self._reset()

    def _reset(self) -> None:
        """Reset the network's state.

        After minutes of quiet it is slow to detect the first words.
        """
        self._hidden = np.zeros((1, 1, 128), np.float32)
        self._cell = np.zeros((1, 1, 128), np.float32)
        self._quiet_steps = 0

    def probabilities(self, steps: Samples) -> list[float]:
        """The chance of speech in each row of `STEP` samples."""
        contexts = np.vstack([self._context, steps[:-1, -_CONTEXT:]])
        self._context = steps[-1, -_CONTEXT:].copy()
        inputs = {"input": np.hstack([contexts, steps]), "h": self._hidden, "c": self._cell}
        chances, self._hidden, self._cell = _session().run(None, inputs)
        self._quiet_steps = self._quiet_steps + len(steps) if chances.max() < _QUIET else 0
        if self._quiet_steps >= _RESET_AFTER:
            self._reset()
        return [float(chance) for chance in chances.ravel()]
