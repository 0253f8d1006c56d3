"""The embedded broker: amqtt 0.12.1, made safe for several accounts.

Stock amqtt acts on a CONNECT before it checks the login, lets wills and retained messages past
its access rules, loses a persistent session's messages, and limits neither size nor silence.
Sync needs no will, retained message or persistent session, so here there are none.
"""

import asyncio
import logging
import socket
import ssl
import struct
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from amqtt.adapters import BufferReader, StreamWriterAdapter
from amqtt.broker import Broker
from amqtt.contexts import Action, BrokerConfig, ListenerConfig, ListenerType
from amqtt.errors import AMQTTError, CodecError, MQTTError, NoDataError
from amqtt.mqtt.connack import IDENTIFIER_REJECTED, NOT_AUTHORIZED, ConnackPacket
from amqtt.mqtt.connect import ConnectPacket
from amqtt.session import Session

from lapel import StoreError
from lapel.sync import MAX_SEALED_BYTES
from lapel_cloud.access import Access
from lapel_cloud.packets import CONNECT_SECONDS, PacketReader

Tap = Callable[[str, bytes], None]
"""Is shown the topic and payload of each message, before the message is passed on."""
Listeners = Mapping[socket.socket, ssl.SSLContext | None]
"""Where to listen, each with its TLS if it has any."""

MAX_PACKET_BYTES = MAX_SEALED_BYTES + 1024
MAX_KEEPALIVE_SECONDS = 600

_WATCH_SECONDS = 0.25
_CONNECT = b"\x10"
_LISTENER = "default"
_UNREADABLE = (AMQTTError, CodecError, MQTTError, NoDataError, ValueError, struct.error)


def _user(client_id: str) -> str:
    return client_id.partition("-")[0]


class _Writer(StreamWriterAdapter):  # type: ignore[misc]
    async def close(self) -> None:
        """Without waiting: under TLS, that would be for a goodbye that may never come."""
        self.is_closed = True
        self._writer.close()


class GuardedBroker(Broker):  # type: ignore[misc]
    def __init__(self, access: Access, tap: Tap | None = None) -> None:
        # Their debug lines print packets, and so passwords.
        for name in ("amqtt", "transitions"):
            logging.getLogger(name).setLevel(logging.ERROR)
        listeners = {_LISTENER: ListenerConfig(type=ListenerType.EXTERNAL)}
        super().__init__(BrokerConfig(listeners=listeners, plugins={}))
        self._access = access
        self._tap = tap
        self._connections: dict[asyncio.Task[Any], asyncio.WriteTransport] = {}
        self._by_client: dict[str, asyncio.Task[Any]] = {}

    @asynccontextmanager
    async def serving(self, listeners: Listeners) -> AsyncIterator[None]:
        await self.start()
        servers = [
            await asyncio.start_server(partial(self._connection, tls), sock=listener)
            for listener, tls in listeners.items()
        ]
        watch = asyncio.create_task(self._cut_off_revoked())
        try:
            yield
        finally:
            watch.cancel()
            for server in servers:
                server.close()
            await asyncio.gather(*map(self._hang_up, list(self._connections)))
            await self.shutdown()

    async def _cut_off_revoked(self) -> None:
        """It has to look, since a hub is revoked by a command in another process."""
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            clients = dict(self._by_client)
            with suppress(StoreError):  # the worker reports it, and takes no batch meanwhile
                revoked = await asyncio.to_thread(self._access.revoked, set(map(_user, clients)))
                ending = [task for client, task in clients.items() if _user(client) in revoked]
                await asyncio.gather(*map(self._hang_up, ending))

    async def _connection(
        self, tls: ssl.SSLContext | None, stream: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        task = asyncio.current_task()
        assert task
        # The transport beneath TLS: only that can be aborted at any stage, and more than once.
        self._connections[task] = writer.transport
        reader = PacketReader(stream)
        try:
            with suppress(OSError):
                if tls:
                    await writer.start_tls(tls, ssl_handshake_timeout=CONNECT_SECONDS)
                if connect := await self._admit(reader, writer):
                    await self._session(connect, reader, writer, task)
        finally:
            self._connections.pop(task).abort()

    async def _admit(
        self, reader: PacketReader, writer: asyncio.StreamWriter
    ) -> ConnectPacket | None:
        """Check the CONNECT before amqtt sees it, so that one which fails disturbs nobody."""
        packet = await reader.peek()
        if not packet.startswith(_CONNECT):
            return None
        try:
            connect = await ConnectPacket.from_stream(BufferReader(packet))
        except _UNREADABLE:
            return None
        user, password = connect.username or "", connect.password or ""
        known = await asyncio.to_thread(self._access.may_log_in, user, password)
        if not known or connect.will_flag or not connect.clean_session_flag:
            refusal = NOT_AUTHORIZED
        elif _user(connect.client_id) != user:
            refusal = IDENTIFIER_REJECTED  # or one hub could take over another's session
        else:
            return connect
        writer.write(ConnackPacket.build(0, refusal).to_bytes())
        await writer.drain()
        return None

    async def _session(
        self,
        connect: ConnectPacket,
        reader: PacketReader,
        writer: asyncio.StreamWriter,
        task: asyncio.Task[Any],
    ) -> None:
        client = connect.client_id
        while earlier := self._by_client.get(client):
            await self._hang_up(earlier)
        self._by_client[client] = task
        keepalive = min(connect.keep_alive or MAX_KEEPALIVE_SECONDS, MAX_KEEPALIVE_SECONDS)
        reader.max_bytes, reader.max_silence = MAX_PACKET_BYTES, 1.5 * keepalive
        try:
            await self.external_connected(reader, _Writer(writer), _LISTENER)
        finally:
            self._connections[task].abort()
            try:
                await self._cleanup_session(client)
            finally:
                del self._by_client[client]

    async def _hang_up(self, connection: asyncio.Task[Any]) -> None:
        if transport := self._connections.get(connection):
            transport.abort()
        await asyncio.wait([connection])

    # The rest overrides amqtt.

    async def _initialize_client_session(self, *connection: Any) -> tuple[Any, Session]:
        handler, session = await super()._initialize_client_session(*connection)
        session.keep_alive = 0  # its timer would only interrupt the reader in mid-packet
        return handler, session

    async def _session_monitor(self) -> None:
        """Each session ends with its connection, so none is left to expire."""

    async def _authenticate(self, session: Session, listener: ListenerConfig) -> bool:
        return True  # no connection gets here but through `_admit`

    async def _topic_filtering(self, session: Session, topic: str, action: Action) -> bool:
        may = self._access.may_publish if action is Action.PUBLISH else self._access.may_receive
        return may(session.username or "", topic)

    async def retain_message(self, *message: Any, **options: Any) -> None:
        """Nothing is retained."""

    async def _broadcast_message(
        self, session: Session | None, topic: str, data: bytes, force_qos: int | None = None
    ) -> None:
        if self._tap is not None:
            self._tap(topic, bytes(data))
        await super()._broadcast_message(session, topic, data, force_qos)
