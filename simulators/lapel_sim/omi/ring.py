"""The pendant's side of ring storage."""

import struct
from collections import deque
from collections.abc import Iterator
from itertools import islice

_BLOCK = 440
_RECORD = 4 + _BLOCK
_OK, _BAD_COMMAND, _OUT_OF_RANGE = 0, 6, 10
_CHECKPOINT = 20
"""Records that stand for two seconds of a transfer, on a slow link."""


class Ring:
    def __init__(self, capacity: int, releases: bool = False) -> None:
        """With `releases`, sent records are freed during a read, after it, and on a disconnect."""
        self.records: deque[bytes] = deque(maxlen=capacity)
        self.written = 0
        self.dropped = 0
        self._capacity = capacity
        self._releases = releases
        self._sent = 0
        """The records before this one have been sent whole."""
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

    def disconnect(self) -> None:
        self._checkpoint()

    def status(self, clock_valid: bool) -> bytes:
        unread = len(self.records)
        free = self._capacity - unread
        return struct.pack("<4I", unread * _RECORD, unread, free * _RECORD, clock_valid)

    def answer(self, command: bytes, room: int) -> Iterator[bytes]:
        """The notifications that answer a command, each of at most `room` bytes."""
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
            self.written = self.dropped = self._sent = 0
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
            yield b"\x03" + data[sent : sent + room - 1]
            self._sent = start + min(sent + room - 1, len(data)) // _RECORD
            if self._sent - self.oldest >= _CHECKPOINT:
                self._checkpoint()
        self._checkpoint()
        yield struct.pack(">BBQ", 4, _OK, start + count)

    def _checkpoint(self) -> None:
        if self._releases:
            self._release(self._sent)

    def _release(self, sequence: int) -> int:
        if not self.oldest <= sequence <= self.written:
            return _OUT_OF_RANGE
        for _ in range(sequence - self.oldest):
            self.records.popleft()
        return _OK
