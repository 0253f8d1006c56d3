"""Reading a client's MQTT packets within limits of size and silence, which amqtt does not set."""

import asyncio
from typing import Protocol

from amqtt.adapters import ReaderAdapter

CONNECT_BYTES = 1024
CONNECT_SECONDS = 10.0

_CHUNK = 64 * 1024


class Stream(Protocol):
    async def read(self, n: int, /) -> bytes:
        """At most that many bytes, and none at the end."""


class PacketReader(ReaderAdapter):  # type: ignore[misc]
    """Hands amqtt whole packets only. A client that breaks a limit looks as if it had hung up."""

    def __init__(self, stream: Stream) -> None:
        self.max_bytes = CONNECT_BYTES
        self.max_silence = CONNECT_SECONDS
        self._stream = stream
        self._packet = bytearray()
        self._ended = False

    async def peek(self) -> bytes:
        """What is left of this packet, or else the whole of the next. Empty at the end."""
        await self._fill()
        return bytes(self._packet)

    async def read(self, n: int = -1) -> bytes:
        if n:
            await self._fill()
        if not 0 <= n <= len(self._packet):  # a length inside a packet may not reach past it
            self.feed_eof()
            raise asyncio.IncompleteReadError(b"", n)
        data = bytes(self._packet[:n])
        del self._packet[:n]
        return data

    def feed_eof(self) -> None:
        self._ended = True
        self._packet.clear()

    async def _fill(self) -> None:
        if self._packet or self._ended:
            return
        try:
            self._packet = await self._next_packet()
        except (OSError, EOFError):  # TimeoutError is an OSError
            self.feed_eof()

    async def _next_packet(self) -> bytearray:
        packet, length = await self._exactly(1), 0
        for shift in (0, 7, 14, 21):
            packet += await self._exactly(1)
            length |= (packet[-1] & 0x7F) << shift
            if packet[-1] < 0x80:
                break
        if packet[-1] >= 0x80 or length > self.max_bytes:
            raise EOFError
        return packet + await self._exactly(length)

    async def _exactly(self, count: int) -> bytearray:
        """Any byte counts as a sign of life, so that a large batch may cross a slow link."""
        data = bytearray()
        while len(data) < count:
            async with asyncio.timeout(self.max_silence):
                chunk = await self._stream.read(min(count - len(data), _CHUNK))
            if not chunk:
                raise EOFError
            data += chunk
        return data
