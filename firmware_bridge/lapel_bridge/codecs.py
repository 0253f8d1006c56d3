"""The audio formats of Omi devices, each decoded to 16 kHz PCM."""

from enum import IntEnum
from typing import cast

from lapel_bridge.events import SAMPLE_RATE


class Codec(IntEnum):
    """The byte that the codec characteristic holds."""

    PCM_16K = 0
    PCM_8K = 1
    MULAW_16K = 10
    MULAW_8K = 11
    OPUS_10MS = 20
    OPUS_20MS = 21


_FORMATS = {
    Codec.PCM_16K: ("pcm_s16le", 16_000),
    Codec.PCM_8K: ("pcm_s16le", 8_000),
    Codec.MULAW_16K: ("pcm_mulaw", 16_000),
    Codec.MULAW_8K: ("pcm_mulaw", 8_000),
    # FFmpeg gives Opus at 48 kHz, whatever rate it was encoded at.
    Codec.OPUS_10MS: ("libopus", 48_000),
    Codec.OPUS_20MS: ("libopus", 48_000),
}


class Decoder:
    def __init__(self, codec: Codec) -> None:
        import av  # slow to import, and much that imports this package decodes nothing

        name, rate = _FORMATS[codec]
        self._context = cast(av.AudioCodecContext, av.CodecContext.create(name, "r"))
        self._context.sample_rate = rate
        self._context.layout = "mono"
        self._resampler = av.AudioResampler("s16", "mono", SAMPLE_RATE)

    def decode(self, frame: bytes) -> bytes:
        """The samples of one whole frame, or none if it is not valid."""
        import av

        if not frame:
            return b""  # FFmpeg would take an empty packet for the end of the stream
        try:
            decoded = self._context.decode(av.Packet(frame))
        except av.FFmpegError:
            return b""
        return b"".join(
            resampled.to_ndarray().astype("<i2").tobytes()
            for block in decoded
            for resampled in self._resampler.resample(block)
        )
