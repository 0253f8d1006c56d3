"""Checking a client's CONNECT before a broker sees it, so that one which fails disturbs nobody."""

import asyncio
import struct
from collections.abc import Callable

from amqtt.adapters import BufferReader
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
from lapel_cloud.packets import PacketReader

MAX_PACKET_BYTES = MAX_SEALED_BYTES + 1024
MAX_KEEPALIVE_SECONDS = 600

_CONNECT = b"\x10"
_UNREADABLE = (AMQTTError, CodecError, MQTTError, NoDataError, ValueError, struct.error)


def user_of(client_id: str) -> str:
    return client_id.partition("-")[0]


def refusal(code: int = SERVER_UNAVAILABLE) -> bytes:
    return bytes(ConnackPacket.build(0, code).to_bytes())


async def admit(
    reader: PacketReader, may_log_in: Callable[[str, str], bool]
) -> ConnectPacket | bytes:
    """The CONNECT, left unread and with the reader's limits widened, or else what to answer."""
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
