"""One MQTT connection from the hub to the broker."""

import secrets
import socket
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from lapel import SyncError
from lapel.sync import Direction, Pairing
from lapel.sync.pairing import EVERY_HUB
from lapel.system.tls import certificate_error, client_context

_CONNECT_SECONDS = 5
_KEEPALIVE_SECONDS = 60
_FRAME_BYTES = 64 * 1024
_HEAD_START_SECONDS = 0.02
_WRONG_LOGIN = ("Not authorized", "Bad user name or password")


class LoginError(SyncError):
    """The broker does not know this hub, though the cloud still may."""


class _Client(Client):
    """Paho 2, patched for large batches over WebSockets, and for a broker that has gone silent."""

    _abandoned = False

    def close(self) -> None:
        self.disconnect()
        self._abandoned = True
        self.loop_stop()
        self._reset_sockets()  # otherwise two sockets stay open until garbage collection

    def loop_misc(self) -> MQTTErrorCode:
        # Paho's thread would go on until the batch is written, or the keepalive has run out.
        return MQTTErrorCode.MQTT_ERR_CONN_LOST if self._abandoned else super().loop_misc()

    def _sock_send(self, buf: bytes | bytearray) -> int:
        # Paho would make one frame of a whole batch, which the cloud would have to hold unread.
        if sent := super()._sock_send(buf[:_FRAME_BYTES]):
            return sent
        raise BlockingIOError  # on 0, paho would drop the rest of a partly sent frame

    def _create_socket(self) -> Any:
        self._keepalive = _CONNECT_SECONDS  # paho also takes it for its handshakes' timeout
        try:
            return super()._create_socket()
        finally:
            self._keepalive = _KEEPALIVE_SECONDS

    def _create_socket_connection(self) -> socket.socket:
        # Without TCP_NODELAY, a batch's end could wait for the delayed ACK of the packet before.
        made = super()._create_socket_connection()
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return made


class MqttConnection:
    """A logged-in connection.

    Paho's thread keeps it alive while the hub works, and does nothing with a message but queue it.
    """

    def __init__(self, pairing: Pairing, timeout: float) -> None:
        """Returns once it is logged in and subscribed."""
        self._pairing = pairing
        self._where = f"the cloud's broker at {pairing.broker_url}"
        self._events: SimpleQueue[bytes | SyncError] = SimpleQueue()
        self._sending: tuple[bytes, MQTTMessageInfo] | None = None
        self._client = _client(pairing)
        self._client.connect_timeout = min(timeout, _CONNECT_SECONDS)
        self._client.on_connect = self._connected
        self._client.on_subscribe = self._subscribed
        self._client.on_message = self._message
        self._client.on_disconnect = self._disconnected
        self._dial()
        self._client.loop_start()
        try:
            if self.receive(time.monotonic() + min(timeout, 2 * _CONNECT_SECONDS)) is None:
                raise SyncError(f"No answer from {self._where}: try again later")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._client.close()

    def send(self, payload: bytes) -> None:
        """Publish the payload, unless the same one is still on its way, as over a slow link."""
        if not (self._sending and self._sending[0] == payload and self._is_sending()):
            topic = Direction.UP.topic(self._pairing.hub)
            self._sending = payload, self._client.publish(topic, payload, qos=1)
            # Give Paho's thread a moment to write: it hardly runs while this thread builds the next
            # batch.
            with suppress(RuntimeError):  # `receive` tells of a connection that has ended
                self._sending[1].wait_for_publish(_HEAD_START_SECONDS)

    def receive(self, deadline: float) -> bytes | None:
        """The next payload, or None at the deadline. Raises if the connection has ended."""
        try:
            event = self._events.get(timeout=max(0, deadline - time.monotonic()))
        except Empty:
            return None
        if isinstance(event, SyncError):
            raise event
        return event

    def _is_sending(self) -> bool:
        if self._sending is None:
            return False
        info = self._sending[1]
        return info.rc == MQTTErrorCode.MQTT_ERR_SUCCESS and not info.is_published()

    def _dial(self) -> None:
        try:
            self._client.connect(
                self._pairing.mqtt_host, self._pairing.mqtt_port, _KEEPALIVE_SECONDS
            )
        except (OSError, UnicodeError) as error:
            if reason := certificate_error(error):
                raise SyncError(
                    f"The certificate of {self._where} is not trusted ({reason}): check this "
                    "hub's clock, renew the certificate, or pair again with its CA"
                ) from None
            reason = getattr(error, "strerror", None) or str(error)
            raise SyncError(f"Cannot reach {self._where}: {reason}") from None

    def _connected(
        self, client: Client, _: Any, flags: Any, reason: ReasonCode, *rest: Any
    ) -> None:
        if reason.getName() in _WRONG_LOGIN:
            self._events.put(
                LoginError(
                    f"This hub's login was refused by {self._where}, and the cloud cannot say "
                    "why just now: try later, and if the hub was revoked, pair it again"
                )
            )
        elif reason.is_failure:
            self._events.put(SyncError(f"No service from {self._where} ({reason}): try again"))
        else:
            client.subscribe([(Direction.DOWN.topic(self._pairing.hub), 1), (EVERY_HUB, 0)])

    def _subscribed(
        self, client: Client, _: Any, id: int, reasons: list[ReasonCode], *rest: Any
    ) -> None:
        if reasons[0].is_failure:
            self._events.put(SyncError("The cloud refused this hub's subscription: pair it again"))
        else:
            self._events.put(b"")

    def _message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        self._events.put(bytes(message.payload))

    def _disconnected(self, *details: Any) -> None:
        advice = "" if self._pairing.mqtt_tls else ", or pair again if the cloud now has TLS"
        self._events.put(SyncError(f"Lost the connection to {self._where}: try again{advice}"))


def _client(pairing: Pairing) -> _Client:
    client = _Client(
        CallbackAPIVersion.VERSION2,
        # Mosquitto lets anyone who knows a client's id take its place, so this cannot be guessed.
        client_id=f"{pairing.hub}-{secrets.token_hex(8)}",
        protocol=MQTTv311,
        transport="websockets" if pairing.mqtt_path else "tcp",
        reconnect_on_failure=False,
    )
    client.username_pw_set(pairing.hub, pairing.password)
    if pairing.mqtt_path:
        client.ws_set_options(pairing.mqtt_path)
    if pairing.mqtt_tls:
        context = client_context(pairing.ca)
        if pairing.mqtt_ca:
            context.load_verify_locations(cadata=pairing.mqtt_ca)
        client.tls_set_context(context)
    return client
