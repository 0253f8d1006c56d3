"""Sound as the codec frames that the firmware makes of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import av
import numpy as np

from lapel_sim.glasses import opus_encoder
from lapel_sim.playback import Cue, Photo

CODECS = (0, 1, 10, 11, 20, 21)
OPUS = (20, 21)
AWAKE = 10.0
"""Seconds of quiet after which the microphone sleeps."""

_RATE = 16_000
_NARROW = (1, 11)
_MU_LAW = (10, 11)
_LAST_QUIET = 2.0


@dataclass(frozen=True, slots=True)
class EncodedFrame:
    end: float
    data: bytes = field(repr=False)


class Encoder:
    def __init__(self, codec: int) -> None:
        self.period = 0.02 if codec == 21 else 0.01
        self._codec = codec
        self._opus = opus_encoder(self.period) if codec in OPUS else None

    def encode(self, pcm: bytes) -> list[bytes]:
        """One period of 16 kHz samples."""
        samples = np.frombuffer(pcm, "<i2")
        if self._opus:
            frame = av.AudioFrame.from_ndarray(samples[np.newaxis], "s16", "mono")
            frame.sample_rate = _RATE
            return list(map(bytes, self._opus.encode(frame)))
        if self._codec in _NARROW:
            samples = samples.reshape(-1, 2).mean(axis=1).astype("<i2")
        return [_mu_law(samples) if self._codec in _MU_LAW else samples.tobytes()]


class FirmwareMicrophone:
    def __init__(self, codec: int, awake: float = AWAKE) -> None:
        self._encoder = Encoder(codec)
        self._frame_bytes = 2 * round(self._encoder.period * _RATE)
        self._awake = awake
        self._buffer = b""
        self._position = 0.0
        """Where the buffer begins."""
        self._sleeps_at = 0.0

    def hear(self, cues: Iterable[Cue]) -> Iterator[EncodedFrame | Photo]:
        """Encode the sounds into frames. Photos pass through in their turn."""
        for cue in cues:
            if isinstance(cue, Photo):
                yield cue
                continue
            if cue.offset - self._position - len(self._buffer) / 2 / _RATE > self._encoder.period:
                yield from self._quiet_until(min(cue.offset, self._sleeps_at))
                if cue.offset - self._position > self._encoder.period:
                    self._position, self._buffer = cue.offset, b""
            yield from self._frames(cue.pcm)
            self._sleeps_at = cue.end + self._awake
        yield from self._quiet_until(min(self._position + _LAST_QUIET, self._sleeps_at))

    def _quiet_until(self, offset: float) -> Iterator[EncodedFrame]:
        missing = 2 * round((offset - self._position) * _RATE) - len(self._buffer)
        return self._frames(bytes(max(missing, 0)))

    def _frames(self, pcm: bytes) -> Iterator[EncodedFrame]:
        pcm, size = self._buffer + pcm, self._frame_bytes
        whole = len(pcm) - len(pcm) % size
        self._buffer = pcm[whole:]
        for start in range(0, whole, size):
            self._position += self._encoder.period
            for data in self._encoder.encode(pcm[start : start + size]):
                yield EncodedFrame(self._position, data)


def _mu_law(samples: np.ndarray) -> bytes:
    """G.711."""
    size = np.minimum(np.abs(samples.astype(np.int32)), 32_635) + 0x84
    exponent = np.log2(size).astype(np.int32) - 7
    code = (samples < 0) << 7 | exponent << 4 | (size >> (exponent + 3)) & 0xF
    return bytes((~code).astype(np.uint8).data)
