"""Reading a client's MQTT packets within limits of size and idle time, which amqtt does not set.

Its CONNECT is checked before a broker sees it, so that one which fails disturbs no other client.
"""

import asyncio
import struct
from collections.abc import Callable
from typing import Protocol

from amqtt.adapters import BufferReader, ReaderAdapter
from amqtt.errors import AMQTTError, CodecError, MQTTError, NoDataError
from amqtt.mqtt.connack import (
    IDENTIFIER_REJECTED,
    NOT_AUTHORIZED,
    SERVER_UNAVAILABLE,
    ConnackPacket,
)
from amqtt.mqtt.connect import ConnectPacket

from lapel import StoreError
from lapel.sync import MAX_SEALED_BYTES

CONNECT_BYTES = 1024
CONNECT_SECONDS = 10.0
MAX_PACKET_BYTES = MAX_SEALED_BYTES + 1024
MAX_KEEPALIVE_SECONDS = 600

_CHUNK = 64 * 1024
_CONNECT = b"\x10"
_UNREADABLE = (AMQTTError, CodecError, MQTTError, NoDataError, ValueError, struct.error)


class ByteStream(Protocol):
    async def read(self, n: int, /) -> bytes:
        """At most that many bytes, and none at the end."""


class PacketReader(ReaderAdapter):  # type: ignore[misc]
    """Hands amqtt whole packets only. A client that breaks a limit looks as if it had hung up."""

    def __init__(self, stream: ByteStream) -> None:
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


def user_of(client_id: str) -> str:
    return client_id.partition("-")[0]


def refusal(code: int = SERVER_UNAVAILABLE) -> bytes:
    return bytes(ConnackPacket.build(0, code).to_bytes())


async def admit(
    reader: PacketReader, may_log_in: Callable[[str, str], bool]
) -> ConnectPacket | bytes:
    """Check a client's CONNECT, leaving it unread for the broker.

    If it passes, this widens the reader's limits and returns it. Otherwise it returns the bytes to
    answer with, which may be none.
    """
    packet = await reader.peek()
    if not packet.startswith(_CONNECT):
        return b""
    try:
        connect = await ConnectPacket.from_stream(BufferReader(packet))
    except _UNREADABLE:
        return b""
    user, password = connect.username or "", connect.password or ""
    try:
        known = await asyncio.to_thread(may_log_in, user, password)
    except StoreError:
        return refusal(SERVER_UNAVAILABLE)
    if not known or connect.will_flag or not connect.clean_session_flag:
        return refusal(NOT_AUTHORIZED)
    if user_of(connect.client_id) != user:  # or one hub could take over another's session
        return refusal(IDENTIFIER_REJECTED)
    keepalive = min(connect.keep_alive or MAX_KEEPALIVE_SECONDS, MAX_KEEPALIVE_SECONDS)
    reader.max_bytes, reader.max_silence = MAX_PACKET_BYTES, 1.5 * keepalive
    return connect
