"""The embedded broker: amqtt 0.12.1, made safe for several accounts.

Stock amqtt acts on a CONNECT before it checks the login, lets wills and retained messages past
its access rules, loses a persistent session's messages, and limits neither size nor silence.
Sync needs no will, retained message or persistent session, so here there are none.
"""

import asyncio
import logging
import socket
import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from amqtt.adapters import StreamWriterAdapter
from amqtt.broker import Broker
from amqtt.contexts import Action, BrokerConfig, ListenerConfig, ListenerType
from amqtt.mqtt.connect import ConnectPacket
from amqtt.session import Session

from lapel import StoreError
from lapel_cloud.mqtt.acl import Access
from lapel_cloud.mqtt.connect_check import CONNECT_SECONDS, PacketReader, admit, user_of

Tap = Callable[[str, bytes], None]
"""Is shown the topic and payload of each message, before the message is passed on."""
Listeners = Mapping[socket.socket, ssl.SSLContext | None]
"""Where to listen, each with its TLS if it has any."""

_WATCH_SECONDS = 0.25
_LISTENER = "default"


class _Writer(StreamWriterAdapter):  # type: ignore[misc]
    async def close(self) -> None:
        """Do not wait for the close: under TLS, the client's close_notify may never come."""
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
        """Hang up on revoked hubs. It polls, since a command in another process revokes them."""
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            clients = dict(self._by_client)
            with suppress(StoreError):  # the worker reports it, and takes no batch meanwhile
                revoked = await asyncio.to_thread(self._access.revoked, set(map(user_of, clients)))
                ending = [task for client, task in clients.items() if user_of(client) in revoked]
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
                match await admit(reader, self._access.may_log_in):
                    case ConnectPacket() as connect:
                        await self._session(connect, reader, writer, task)
                    case refusal:
                        writer.write(refusal)
                        await writer.drain()
        finally:
            self._connections.pop(task).abort()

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
        return True  # no connection gets here but through `admit`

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
