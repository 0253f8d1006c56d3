"""The pendant's side of ring storage."""

import struct
from collections import deque
from collections.abc import Iterator
from itertools import islice

_BLOCK = 440
_RECORD = 4 + _BLOCK
_OK, _BAD_COMMAND, _OUT_OF_RANGE = 0, 6, 10
_HASTE = 32
"""Records that stand for the two seconds after which firmware 3.0.21 releases what it sent."""


class Ring:
    def __init__(self, capacity: int, hasty: bool = False) -> None:
        self.records: deque[bytes] = deque(maxlen=capacity)
        self.written = 0
        self.dropped = 0
        self._capacity = capacity
        self._hasty = hasty
        self._block = bytearray(_BLOCK)  # never cleared, so each block ends in an older one's bytes
        self._filled = 0

    @property
    def oldest(self) -> int:
        return self.written - len(self.records)

    def store(self, frame: bytes, stamp: int) -> None:
        self._block[self._filled] = len(frame)
        if self._filled + 1 + len(frame) >= _BLOCK:
            self.dropped += len(self.records) == self._capacity
            self.records.append(struct.pack(">I", stamp) + self._block)
            self.written += 1
            self._block[0], self._filled = len(frame), 0
        self._block[self._filled + 1 : self._filled + 1 + len(frame)] = frame
        self._filled += 1 + len(frame)

    def status(self, clock_valid: bool) -> bytes:
        unread = len(self.records)
        free = self._capacity - unread
        return struct.pack("<4I", unread * _RECORD, unread, free * _RECORD, clock_valid)

    def answer(self, command: bytes, room: int) -> Iterator[bytes]:
        """Notifications of at most `room` bytes."""
        operation, argument = command[:1], command[1:]
        if operation == b"\x10":
            sizes = (self.oldest, self.written, self._capacity, self.dropped, _RECORD)
            yield struct.pack(">BQQIQH", 2, *sizes)
        elif operation == b"\x11" and len(argument) in (8, 12):
            start, count = struct.unpack(">QI", argument.ljust(12, b"\0"))
            yield from self._read(start, count, room)
        elif operation == b"\x12" and len(argument) == 8:
            yield bytes([1, self._release(int.from_bytes(argument, "big"))])
        elif operation == b"\x13":
            self.records.clear()
            self.written = self.dropped = 0
            yield bytes([1, _OK])
        else:
            yield bytes([1, _OK if operation == b"\x03" else _BAD_COMMAND])

    def _read(self, start: int, count: int, room: int) -> Iterator[bytes]:
        if not self.oldest <= start <= self.written:
            yield bytes([1, _OUT_OF_RANGE])
            return
        count = min(count or self.written, self.written - start)
        data = b"".join(islice(self.records, start - self.oldest, start - self.oldest + count))
        yield struct.pack(">BQI", 5, start, count)
        for sent in range(0, len(data), room - 1):
            if self._hasty:
                self._release(start + sent // _RECORD // _HASTE * _HASTE)
            yield b"\x03" + data[sent : sent + room - 1]
        yield struct.pack(">BBQ", 4, _OK, start + count)

    def _release(self, sequence: int) -> int:
        if not self.oldest <= sequence <= self.written:
            return _OUT_OF_RANGE
        for _ in range(sequence - self.oldest):
            self.records.popleft()
        return _OK
