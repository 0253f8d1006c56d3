"""A recording's sound, as the samples that a device would send."""

from collections.abc import Iterator

import av
import numpy as np

from lapel.errors import InputError
from lapel_bridge import SAMPLE_RATE

MAX_DRIFT = 0.5
"""Seconds by which timestamps may differ from counted samples before they are believed."""
_BLOCK_SECONDS = 1.0  # converting each packet by itself would cost more than hearing the silence
_LEAST_SAMPLES = SAMPLE_RATE // 100

Block = tuple[float, bytes]
"""Seconds from the recording's start, and the samples from there."""


class Converter:
    """Any rate, channel count and sample format as 16 kHz mono, even if they change midway."""

    def __init__(self, since: float = 0.0) -> None:
        """The sound before `since` is left out."""
        self._since = since
        self._form: tuple[str, str, int] | None = None
        self._waiting = av.AudioFifo()
        self._resampler = av.AudioResampler()
        self._given = 0.0
        self.position = 0.0
        """The end of the frames so far."""

    def add(self, frame: av.AudioFrame, offset: float | None) -> Iterator[Block]:
        form = (frame.format.name, frame.layout.name, frame.sample_rate)
        # A recording that is resumed has no samples to count from.
        tolerance = 0.0 if self._since and self._form is None else MAX_DRIFT
        if offset is not None and abs(offset - self.position) > tolerance:
            yield from self.finish()
            self._given = self.position = offset
        elif form != self._form:
            yield from self.finish()
        self._form = form
        self.position += frame.samples / frame.sample_rate
        frame.pts = None
        self._waiting.write(frame)
        if self._waiting.samples >= _BLOCK_SECONDS * frame.sample_rate:
            yield from self._converted([self._waiting.read()])

    def finish(self) -> Iterator[Block]:
        if self._form is not None:
            rest = self._waiting.read()
            yield from self._converted([None] if rest is None else [rest, None])
        # Channels are mixed afterwards, since FFmpeg will not mix a layout that it cannot name.
        self._waiting, self._resampler = av.AudioFifo(), av.AudioResampler("flt", rate=SAMPLE_RATE)

    def _converted(self, frames: list[av.AudioFrame | None]) -> Iterator[Block]:
        try:
            blocks = [_mono(block) for each in frames for block in self._resampler.resample(each)]
        except (av.FFmpegError, ValueError) as error:
            raise InputError("the sound is in a form that cannot be converted") from error
        pcm, start = b"".join(blocks), self._given
        self._given += len(pcm) / 2 / SAMPLE_RATE
        skipped = round(min(max(0.0, self._since - start) * SAMPLE_RATE, len(pcm) / 2))
        if len(pcm) // 2 - skipped >= (_LEAST_SAMPLES if self._since else 1):
            self._since = 0.0
            yield start + skipped / SAMPLE_RATE, pcm[2 * skipped :]


def _mono(block: av.AudioFrame) -> bytes:
    channels = np.nan_to_num(block.to_ndarray().reshape(-1, block.layout.nb_channels)).clip(-1, 1)
    mono = np.einsum("ij->i", channels) / block.layout.nb_channels
    return bytes((mono * 32767).round().astype("<i2").tobytes())
