"""Audio notifications become samples with a capture time, which the device does not send."""

from datetime import datetime

from lapel_bridge.codecs import Codec, Decoder
from lapel_bridge.events import SAMPLE_RATE, Audio
from lapel_bridge.fragments import CodecFrame, Reassembler

_MAX_DELAY = 0.5
"""Seconds by which the radio may hold a frame up. A longer wait is a sleeping microphone."""
_MAX_LEAD = 1.5
"""Seconds by which counted samples may run ahead of the clock, as a fast crystal makes them."""


class AudioStream:
    """The audio of one connection. Counting samples gives the time; arrivals only correct it."""

    def __init__(self, codec: Codec) -> None:
        self._frames = Reassembler()
        self._decoder = Decoder(codec)
        self._anchor: float | None = None
        self._samples = 0
        self.resumed = False
        """Whether packets were lost just before the latest audio."""

    @property
    def losses(self) -> int:
        return self._frames.losses

    def feed(self, notification: bytes, arrived: datetime) -> Audio | None:
        return self._timed(self._frames.feed(notification, arrived))

    def flush(self) -> Audio | None:
        return self._timed(self._frames.flush())

    def _timed(self, frame: CodecFrame | None) -> Audio | None:
        if frame is None or not (pcm := self._decoder.decode(frame.data)):
            return None
        samples = len(pcm) // 2
        by_clock = frame.arrived.timestamp() - samples / SAMPLE_RATE
        if self._anchor is None or not (
            -_MAX_LEAD
            <= by_clock - (self._anchor + self._samples / SAMPLE_RATE)
            <= (0 if frame.after_loss else _MAX_DELAY)
        ):
            self._anchor, self._samples = by_clock, 0
        start = self._anchor + self._samples / SAMPLE_RATE
        self._samples += samples
        self.resumed = frame.after_loss
        return Audio(datetime.fromtimestamp(start, frame.arrived.tzinfo), pcm)
