"""Audio notifications become samples with a capture time, which the device does not send.

A notification is `counter u16 | fragment u8 | payload`. There is no length and no end flag, so a
codec frame is known to be over only when the next one begins. Firmware advances the counter with
each notification; the maker's documentation shows the fragments of a frame sharing one. Both are
accepted.
"""

import struct
from dataclasses import dataclass, field
from datetime import datetime

from lapel_bridge.codecs import Codec, Decoder
from lapel_bridge.events import SAMPLE_RATE, Audio

_HEADER = struct.Struct("<HB")
_COUNTER_RANGE = 1 << 16
_MAX_LATENESS = 64
"""A counter further behind than this is a device that began again, not a repeat."""
_MAX_FRAME_BYTES = 4096
_MAX_DELAY = 0.5
"""Seconds by which the radio may hold a frame up. A longer wait is a sleeping microphone."""
_MAX_LEAD = 1.5
"""Seconds by which counted samples may run ahead of the clock, as a fast crystal makes them."""


@dataclass(frozen=True, slots=True)
class CodecFrame:
    data: bytes = field(repr=False)
    arrived: datetime
    after_loss: bool


@dataclass(slots=True)
class _Unfinished:
    arrived: datetime
    parts: list[bytes]


class Reassembler:
    """Puts notifications back together as codec frames."""

    def __init__(self) -> None:
        self.losses = 0
        """How many times the stream was found to have a hole."""
        self._counter: int | None = None
        self._fragment = 0
        self._open: _Unfinished | None = None
        self._after_loss = False
        self._full_size: int | None = None
        self._shares_counter = False
        self._previous_parts = 0

    def feed(self, notification: bytes, arrived: datetime) -> CodecFrame | None:
        """Take one notification, and give the frame that it closes, if any."""
        if len(notification) <= _HEADER.size:
            return None
        counter, fragment = _HEADER.unpack_from(notification)
        step = 1 if self._counter is None else (counter - self._counter) % _COUNTER_RANGE
        if step >= _COUNTER_RANGE - _MAX_LATENESS or (step == 0 and fragment <= self._fragment):
            return None
        self._counter, self._fragment = counter, fragment
        payload = notification[_HEADER.size :]
        if fragment:
            return None if self._extend(payload, fragment, step) else self._break_off()
        closed = self._close(hole_follows=step != 1)
        self._open = _Unfinished(arrived, [payload])
        return closed

    def flush(self) -> CodecFrame | None:
        """Give the last frame, when no other will follow."""
        return self._close(hole_follows=False)

    def _extend(self, payload: bytes, fragment: int, step: int) -> bool:
        frame = self._open
        if (
            frame is None
            or fragment != len(frame.parts)
            # Once fragments are seen to share a counter, a new one belongs to another frame.
            or step > (0 if self._shares_counter else 1)
            or sum(map(len, frame.parts)) + len(payload) > _MAX_FRAME_BYTES
        ):
            return False
        self._shares_counter = step == 0
        self._full_size = len(frame.parts[0])
        frame.parts.append(payload)
        return True

    def _break_off(self) -> CodecFrame | None:
        """A fragment came that fits nowhere. Only a short last part proves the open frame whole."""
        if self._open and len(self._open.parts[-1]) >= (self._full_size or 0):
            self._open = None
        return self._close(hole_follows=True)

    def _close(self, *, hole_follows: bool) -> CodecFrame | None:
        frame, self._open = self._open, None
        whole = None
        if frame is not None:
            if self._may_lack_its_tail(frame, hole_follows):
                self._note_loss()
            else:
                whole = CodecFrame(b"".join(frame.parts), frame.arrived, self._after_loss)
                self._after_loss = False
            self._previous_parts = len(frame.parts)
        if hole_follows:
            self._note_loss()
        return whole

    def _may_lack_its_tail(self, frame: _Unfinished, hole_follows: bool) -> bool:
        # A cut Opus frame decodes to noise without an error, so a doubtful one is dropped.
        if len(frame.parts[-1]) != self._full_size:
            return False
        if self._shares_counter:
            # A lost tail leaves no hole in a shared counter; only the frame's length hints at it.
            return len(frame.parts) < self._previous_parts
        return hole_follows

    def _note_loss(self) -> None:
        self.losses += not self._after_loss
        self._after_loss = True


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
