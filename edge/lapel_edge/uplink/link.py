"""One MQTT connection from the hub to the broker."""

import secrets
import time
from queue import Empty, SimpleQueue
from typing import Any, Self

from paho.mqtt.client import Client, MQTTMessage, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from lapel import SyncError
from lapel.sync import Direction, Pairing
from lapel_edge.uplink.trust import distrust, trusting

_CONNECT_SECONDS = 5
_KEEPALIVE_SECONDS = 60
_WRONG_LOGIN = ("Not authorized", "Bad user name or password")
_REVOKED = (
    "The cloud no longer knows this hub: it was revoked, its account was deleted, or the cloud "
    "was restored. Its memories are safe here; to sync, pair it again"
)


class RefusedError(SyncError):
    """The cloud does not know this hub, so trying again will not help."""


class _LostError(SyncError):
    pass


class Link:
    """Paho's thread keeps the connection alive while the hub works, and only fills a queue."""

    def __init__(self, pairing: Pairing, timeout: float) -> None:
        self._pairing = pairing
        self._timeout = timeout
        self._where = f"the cloud's broker at {pairing.mqtt_host}:{pairing.mqtt_port}"
        self._events: SimpleQueue[bytes | SyncError] = SimpleQueue()
        self._client = Client(
            CallbackAPIVersion.VERSION2,
            client_id=f"{pairing.hub}-{secrets.token_hex(3)}",
            protocol=MQTTv311,
            reconnect_on_failure=False,
        )
        self._client.username_pw_set(pairing.hub, pairing.password)
        if pairing.mqtt_tls:
            self._client.tls_set_context(trusting(pairing.ca))
        self._client.connect_timeout = min(timeout, _CONNECT_SECONDS)
        self._client.on_connect = self._connected
        self._client.on_subscribe = self._subscribed
        self._client.on_message = self._message
        self._client.on_disconnect = self._disconnected

    def __enter__(self) -> Self:
        try:
            self._client.connect(
                self._pairing.mqtt_host, self._pairing.mqtt_port, _KEEPALIVE_SECONDS
            )
        except OSError as error:
            if reason := distrust(error):
                raise SyncError(
                    f"The certificate of {self._where} is not trusted ({reason}): check this "
                    "hub's clock, renew the certificate, or pair again with its CA"
                ) from None
            raise SyncError(f"Cannot reach {self._where}: {error.strerror or error}") from None
        self._client.loop_start()
        try:
            if self._next(time.monotonic() + min(self._timeout, 2 * _CONNECT_SECONDS)) is None:
                raise SyncError(f"No answer from {self._where}: try again later")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def send(self, payload: bytes) -> None:
        self._client.publish(Direction.UP.topic(self._pairing.hub), payload, qos=1)

    def receive(self, deadline: float) -> bytes | None:
        """The next payload, or None once the monotonic clock has reached the deadline."""
        try:
            return self._next(deadline)
        except _LostError:
            self._check_login()
            raise

    def _check_login(self) -> None:
        """MQTT 3.1.1 hangs up without a reason, so only a new login shows a revocation."""
        try:
            with Link(self._pairing, self._timeout):
                pass
        except RefusedError:
            raise
        except SyncError:
            return

    def _next(self, deadline: float) -> bytes | None:
        if (left := deadline - time.monotonic()) <= 0:
            return None
        try:
            event = self._events.get(timeout=left)
        except Empty:
            return None
        if isinstance(event, SyncError):
            raise event
        return event

    def _connected(
        self, client: Client, _: Any, flags: Any, reason: ReasonCode, *rest: Any
    ) -> None:
        if reason.getName() in _WRONG_LOGIN:
            self._events.put(RefusedError(_REVOKED))
        elif reason.is_failure:
            self._events.put(SyncError(f"No service from {self._where} ({reason}): try again"))
        else:
            client.subscribe(Direction.DOWN.topic(self._pairing.hub), qos=1)

    def _subscribed(
        self, client: Client, _: Any, id: int, reasons: list[ReasonCode], *rest: Any
    ) -> None:
        if any(reason.is_failure for reason in reasons):
            self._events.put(SyncError("The cloud refused this hub's subscription: pair it again"))
        else:
            self._events.put(b"")

    def _message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        self._events.put(bytes(message.payload))

    def _disconnected(self, *details: Any) -> None:
        advice = "" if self._pairing.mqtt_tls else ", or pair again if the cloud now has TLS"
        self._events.put(_LostError(f"Lost the connection to {self._where}: try again{advice}"))
