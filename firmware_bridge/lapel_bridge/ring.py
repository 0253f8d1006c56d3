"""The ring storage protocol of firmware 3.0.20 and later.

Each exchange has a `command` to write, and is fed the notifications until it is `done`. There is
no command here to clear the ring: only `Advance` releases anything.
"""

import struct
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from typing import Protocol

RECORD_BYTES = 444

_STAMP_BYTES = 4
_BLOCK_BYTES = 440
_ACK, _INFO, _DATA, _END, _BEGIN = (bytes([code]) for code in range(1, 6))
_INFO_FORM = struct.Struct(">xQQIQH")
_BEGIN_FORM = struct.Struct(">xQI")
_END_FORM = struct.Struct(">xBQ")
_MAX_STEP = 7 * 86_400
"""Seconds between neighbouring records, past which the second may be bytes out of place."""


@dataclass(frozen=True, slots=True)
class Info:
    unread: range
    dropped: int
    """How many records were ever overwritten unread."""
    record_bytes: int


@dataclass(frozen=True, slots=True)
class Record:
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


class Exchange(Protocol):
    command: bytes
    done: bool

    def feed(self, notification: bytes) -> None: ...


class Enquiry:
    def __init__(self) -> None:
        self.command = b"\x10"
        self.done = False
        self.info: Info | None = None

    def feed(self, notification: bytes) -> None:
        if notification[:1] == _INFO and len(notification) >= _INFO_FORM.size:
            read, write, _, dropped, record_bytes = _INFO_FORM.unpack_from(notification)
            if read <= write:
                self.info, self.done = Info(range(read, write), dropped, record_bytes), True
        elif _status(notification):
            self.done = True


class Advance:
    """Releases the records before `sequence`."""

    def __init__(self, sequence: int) -> None:
        self.command = struct.pack(">BQ", 0x12, sequence)
        self.done = False

    def feed(self, notification: bytes) -> None:
        self.done |= _status(notification) is not None


class Transfer:
    """One read. Its data has no numbering, so a lost or repeated part shifts all that follows."""

    def __init__(self, start: int, count: int, previous: int | None = None) -> None:
        """`previous` is the stamp of the record before `start`, if that is known."""
        self.command = struct.pack(">BQI", 0x11, start, count)
        self.done = False
        self._start, self._count, self._previous = start, count, previous
        self._data: bytearray | None = None
        self._sent: int | None = None

    def feed(self, notification: bytes) -> None:
        kind = notification[:1]
        if self.done:
            return
        if kind == _BEGIN and len(notification) >= _BEGIN_FORM.size:
            start, _ = _BEGIN_FORM.unpack_from(notification)
            if self._data is None and start == self._start:
                self._data = bytearray()
            elif self._data:  # another read's data would follow
                self.done = True
        elif self._data is None:
            self.done = bool(_status(notification))
        elif kind == _DATA:
            self._data += notification[1:]
            if len(self._data) > self._count * RECORD_BYTES:
                self.done, self._sent = True, self._count
        elif kind == _END and len(notification) >= _END_FORM.size:
            self.done, self._sent = True, _END_FORM.unpack_from(notification)[1] - self._start

    def records(self) -> list[Record]:
        """Those from the start on that are sure to be whole, however the read ended.

        A record is, if the next one's stamp is in its place, or if it ends a read of the right
        length. If that leaves none, as where the clock jumped, read a single record.
        """
        data = bytes(self._data or b"")
        whole = self._sent is not None and len(data) == self._sent * RECORD_BYTES
        if self._sent is not None and not whole and len(data) % RECORD_BYTES == 0:
            return []  # the stamps are in their places, and cannot tell where the fault is
        starts = range(0, len(data) - _STAMP_BYTES + 1, RECORD_BYTES)
        found = [
            Record(
                int.from_bytes(data[at : at + _STAMP_BYTES], "big"),
                data[at + _STAMP_BYTES : at + RECORD_BYTES],
            )
            for at in starts
        ]
        steps = (_follows(a.stamp, b.stamp) for a, b in pairwise(found))
        sound = sum(takewhile(bool, steps))
        if sound == len(found) - 1 and (whole or self._sent is None):
            return found if whole else found[:-1]
        # Bytes out of place can pass for a row of stamps, so the first has to be vouched for.
        if found and self._previous is not None and _follows(self._previous, found[0].stamp):
            return found[:sound]
        return []


def _follows(stamp: int, following: int) -> bool:
    return 0 <= following - stamp <= _MAX_STEP


def _status(notification: bytes) -> int | None:
    """Of an acknowledgement: 0 is success."""
    return notification[1] if notification[:1] == _ACK and len(notification) > 1 else None
