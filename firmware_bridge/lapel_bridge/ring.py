"""The ring storage protocol of firmware 3.0.20 and later.

Each exchange has a `command` to write, and is fed the notifications until it is `done`. There is
no command here to clear the ring. `AdvanceCommand` releases records, and from 3.0.21 so does
reading them.
"""

import struct
from dataclasses import dataclass, field
from typing import Protocol

RECORD_BYTES = 444
RECORD_SECONDS = 0.1
"""How long a record of speech lasts, roughly."""

_STAMP_BYTES = 4
_BLOCK_BYTES = 440
_ACK, _INFO, _DATA, _END, _BEGIN = (bytes([code]) for code in range(1, 6))
_INFO_FORM = struct.Struct(">xQQIQH")
_BEGIN_FORM = struct.Struct(">xQI")
_END_FORM = struct.Struct(">xBQ")
_MAX_STEP = 86_400
"""A stamp more seconds than this from any likely time is taken for misaligned bytes."""


@dataclass(frozen=True, slots=True)
class RingInfo:
    unread: range
    dropped: int
    """How many records were ever overwritten unread."""
    record_bytes: int


@dataclass(frozen=True, slots=True)
class RingRecord:
    stamp: int
    """The second, by the pendant's clock, in which its last frame ended."""
    block: bytes = field(repr=False)

    def frames(self) -> list[bytes]:
        frames, offset = [], 0
        # After the length of a frame that did not fit comes what an older block left there.
        while offset < len(self.block) and offset + 1 + self.block[offset] < _BLOCK_BYTES:
            start, offset = offset + 1, offset + 1 + self.block[offset]
            if offset > start:
                frames.append(self.block[start:offset])
        return frames


@dataclass(frozen=True, slots=True)
class Intact:
    """The records of a read that arrived whole."""

    runs: list[list[RingRecord]]
    """Records are missing between any two. The first and the last run may be empty."""
    count: int
    """How many sequence numbers they cover, with what is missing between them."""


class RingExchange(Protocol):
    command: bytes
    done: bool

    def feed(self, notification: bytes) -> None: ...


class InfoRequest:
    def __init__(self) -> None:
        self.command = b"\x10"
        self.done = False
        self.info: RingInfo | None = None

    def feed(self, notification: bytes) -> None:
        if notification[:1] == _INFO and len(notification) >= _INFO_FORM.size:
            read, write, _, dropped, record_bytes = _INFO_FORM.unpack_from(notification)
            if read <= write:
                self.info, self.done = RingInfo(range(read, write), dropped, record_bytes), True
        elif _status(notification):
            self.done = True


class AdvanceCommand:
    """Releases the records before `sequence`."""

    def __init__(self, sequence: int) -> None:
        self.command = struct.pack(">BQ", 0x12, sequence)
        self.done = False

    def feed(self, notification: bytes) -> None:
        self.done |= _status(notification) is not None


class Transfer:
    """One read. Its data has no numbering, so a lost or repeated part shifts all that follows."""

    def __init__(self, start: int, count: int, likely: range = range(0)) -> None:
        """`likely` holds the stamps to expect. They show where records begin in a damaged read."""
        self.command = struct.pack(">BQI", 0x11, start, count)
        self.done = False
        self._start, self._count, self._likely = start, count, likely
        self._data = bytearray()
        self._begun: int | None = None
        """The latest BEGIN's start. Until it matches `_start`, data may be an earlier read's."""
        self._sent: int | None = None

    def feed(self, notification: bytes) -> None:
        kind, is_own = notification[:1], self._begun == self._start
        if self.done:
            return
        if kind == _BEGIN and len(notification) >= _BEGIN_FORM.size:
            if not is_own:
                self._begun, _ = _BEGIN_FORM.unpack_from(notification)
                self._data, self._sent = bytearray(), None
            elif self._data:  # another read's data would follow
                self.done = True
        elif kind == _DATA and (is_own or self._begun is None):
            self._data += notification[1:]
            if len(self._data) > (self._count + 2) * RECORD_BYTES:
                self._end(self._count if is_own else 0)
        elif kind == _END and len(notification) >= _END_FORM.size:
            self._end(_END_FORM.unpack_from(notification)[1] - self._start)
        elif not is_own:
            self.done = bool(_status(notification))

    def _end(self, sent: int) -> None:
        if self._begun == self._start:
            self.done, self._sent = True, sent
        elif self._begun is None and self._data and 0 < sent <= self._count:
            # BEGIN was lost, or else this ends an earlier read and BEGIN is still to come.
            self.done, self._sent = len(self._data) == sent * RECORD_BYTES, sent
        else:
            self._data, self._begun, self._sent = bytearray(), None, None

    def numbered(self) -> Intact:
        """The intact records whose sequence numbers are sure. The rest can be read again."""
        if self._begun != self._start:
            return Intact([[]], 0)
        first, *others = self.intact().runs
        # With one run in a read of the wrong length, whole records are missing, anywhere in it.
        sure = first if others or self._sent in (None, len(first)) else []
        return Intact([sure[: self._count]], min(len(sure), self._count))

    def intact(self) -> Intact:
        """Every record that arrived whole, however the read ended and whatever its stamp says."""
        data = b"" if self._begun is None and self._sent is None else bytes(self._data)
        if self._sent is not None and len(data) == self._sent * RECORD_BYTES:
            records = [_record(data, at) for at in range(0, len(data), RECORD_BYTES)]
            return Intact([records], min(self._sent, self._count))
        runs = self._runs(data, self._likely)
        if not any(runs):  # its clock was somewhere else altogether
            runs = self._runs(data, range(_stamp(data, 0), _stamp(data, 0) + 1))
        if self._sent is not None and len(runs) > 1:
            return Intact(runs, min(max(self._sent, 0), self._count))
        return Intact(runs, min(sum(map(len, runs)) + len(runs) - 1, self._count))

    def _runs(self, data: bytes, likely: range) -> list[list[RingRecord]]:
        """A record is whole if it begins with a stamp, and the next stamp or the end follows it."""
        stamps = range(max(likely.start - _MAX_STEP, 1), likely.stop + _MAX_STEP)
        runs: list[list[RingRecord]] = [[]]
        at = expected = 0
        while (end := at + RECORD_BYTES) <= len(data):
            last = end == len(data) or (self._sent is None and end + _STAMP_BYTES > len(data))
            if _stamp(data, at) in stamps and (last or _stamp(data, end) in stamps):
                if at != expected:
                    runs.append([])
                runs[-1].append(_record(data, at))
                at = expected = end
            else:
                at += 1
        # The record in which a read broke off is no hole: the pendant still has it.
        if len(data) - expected >= (RECORD_BYTES if self._sent is None else 1):
            runs.append([])
        return runs


def _stamp(data: bytes, at: int) -> int:
    return int.from_bytes(data[at : at + _STAMP_BYTES], "big")


def _record(data: bytes, at: int) -> RingRecord:
    return RingRecord(_stamp(data, at), data[at + _STAMP_BYTES : at + RECORD_BYTES])


def _status(notification: bytes) -> int | None:
    """Of an acknowledgement: 0 is success."""
    return notification[1] if notification[:1] == _ACK and len(notification) > 1 else None
