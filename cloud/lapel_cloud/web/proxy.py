"""The web port behind a reverse proxy: the public URL's scheme, and MQTT over WebSockets.

A hub's packets are passed to the broker's ordinary port, so the broker's rules hold as they are.
Only hubs get that far: an outside broker's other logins are not laid open to the internet.
"""

import asyncio
import ssl
from contextlib import suppress
from dataclasses import dataclass

from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from lapel.system.tls import client_context
from lapel_cloud.mqtt.acl import Access
from lapel_cloud.mqtt.addresses import MQTT_PATH, BrokerLogin
from lapel_cloud.mqtt.connect_check import CONNECT_SECONDS, PacketReader, admit, refusal

_CHUNK = 64 * 1024
# Starlette and uvicorn raise RuntimeError for a send that follows the other side's close.
_GONE = (OSError, WebSocketDisconnect, RuntimeError)


@dataclass(frozen=True)
class Https:
    """Makes cookies `Secure`, whether or not the proxy says that it has TLS."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            scope["scheme"] = "https"
        await self.app(scope, receive, send)


class MqttOverWebSockets:
    def __init__(self, app: ASGIApp, access: Access, broker: BrokerLogin) -> None:
        self._app = app
        self._access = access
        self._broker = broker
        self._tls: ssl.SSLContext | None = client_context(broker.ca) if broker.tls else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "websocket":
            return await self._app(scope, receive, send)
        hub = WebSocket(scope, receive, send)
        with suppress(*_GONE):
            if scope["path"] == MQTT_PATH and "mqtt" in scope["subprotocols"]:
                await hub.accept("mqtt")
                if connack := await self._relay(hub):
                    await hub.send_bytes(connack)
            await hub.close()

    async def _relay(self, hub: WebSocket) -> bytes:
        """Relay packets until either side hangs up. Returns the CONNACK to send if refused."""
        packets = PacketReader(_Frames(hub))
        if isinstance(verdict := await admit(packets, self._access.is_hub), bytes):
            return verdict
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                reader, writer = await asyncio.open_connection(
                    self._broker.host, self._broker.port, ssl=self._tls
                )
        except OSError:
            return refusal()
        tasks = [
            asyncio.create_task(task)
            for task in (_to_broker(packets, writer), _to_hub(reader, hub))
        ]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            writer.transport.abort()
        return b""


class _Frames:
    """A WebSocket as a stream: a packet may span frames, and a frame may hold several."""

    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket
        self._unread = bytearray()

    async def read(self, n: int) -> bytes:
        if not self._unread:  # a text frame ends it, as MQTT demands, and so does an empty one
            self._unread += (await self._socket.receive()).get("bytes") or b""
        data = bytes(self._unread[:n])
        del self._unread[:n]
        return data


async def _to_broker(packets: PacketReader, broker: asyncio.StreamWriter) -> None:
    with suppress(*_GONE):
        while packet := await packets.peek():
            broker.write(await packets.read(len(packet)))
            await broker.drain()


async def _to_hub(broker: asyncio.StreamReader, hub: WebSocket) -> None:
    with suppress(*_GONE):
        while data := await broker.read(_CHUNK):
            await hub.send_bytes(data)
