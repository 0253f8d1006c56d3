"""Pushed audio at any rate, as the hub's 16 kHz."""

import av
import numpy as np

from lapel_bridge import SAMPLE_RATE

_BLOCK = 1 << 16


class Resampler:
    """Keeps its filter's state from call to call, so pieces join with no click and no drift.

    The last millisecond or two of a piece come out with the next one.
    """

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self._resampler = av.AudioResampler("s16", "mono", SAMPLE_RATE)

    def convert(self, pcm: bytes) -> bytes:
        if self.rate == SAMPLE_RATE:
            return pcm
        samples, blocks = np.frombuffer(pcm, "<i2")[np.newaxis], []
        for start in range(0, samples.size, _BLOCK):
            frame = av.AudioFrame.from_ndarray(samples[:, start : start + _BLOCK], "s16", "mono")
            frame.sample_rate = self.rate
            blocks += [block.to_ndarray().tobytes() for block in self._resampler.resample(frame)]
        return b"".join(blocks)
