"""An administrator's connection to Mosquitto's dynamic security plugin."""

import json
import threading
from collections.abc import Mapping, Sequence
from queue import Empty, SimpleQueue
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from lapel import LapelError
from lapel.system.tls import certificate_error
from lapel.types.records import new_id
from lapel_cloud.mqtt.addresses import KEEPALIVE_SECONDS, BrokerLogin

Command = Mapping[str, Any]

_COMMANDS = "$CONTROL/dynamic-security/v1"
_RESPONSES = f"{_COMMANDS}/response"
_ANSWER_SECONDS = 5
_WRONG_LOGIN = ("Not authorized", "Bad user name or password")
_DONE_ALREADY = ("already exists", "not found")


class BrokerError(LapelError):
    """The broker is away, or did not do as it was told."""


class BrokerSetupError(BrokerError):
    """Waiting will not help: the login, the certificate or the broker's configuration is wrong."""


class DynamicSecurity:
    """One connection, which is not made again once it is lost. Threads may share it."""

    def __init__(self, admin: BrokerLogin) -> None:
        self._admin = admin
        self._events: SimpleQueue[bytes | BrokerError] = SimpleQueue()
        self._lock = threading.Lock()
        self._correlation_id = new_id()
        self._client = admin.client(reconnect=False)
        self._client.on_connect = self._connected
        self._client.on_subscribe = self._subscribed
        self._client.on_message = self._message
        self._client.on_disconnect = self._disconnected
        self._connect()
        self._client.loop_start()
        try:
            self._next_event()
        except BaseException:
            self.close()
            raise

    @property
    def is_connected(self) -> bool:
        return self._client.is_connected()

    def close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def names(self) -> tuple[set[str], set[str]]:
        """The names of the broker's clients, and those of its roles."""
        clients, roles = self.run([{"command": "listClients"}, {"command": "listRoles"}])
        return set(clients["data"]["clients"]), set(roles["data"]["roles"])

    def run(self, commands: Sequence[Command]) -> list[Any]:
        """Send commands and return their responses.

        "Already exists" and "not found" are no errors, since other processes do the same work.
        """
        with self._lock:
            if not self.is_connected:
                raise BrokerError(f"Lost the connection to the broker at {self._admin}")
            self._correlation_id = new_id()
            marked = [{**command, "correlationData": self._correlation_id} for command in commands]
            self._client.publish(_COMMANDS, json.dumps({"commands": marked}))
            answer = self._next_event()
        responses: list[Any] = json.loads(answer)["responses"]
        for response in responses:
            if (error := response.get("error")) and not error.endswith(_DONE_ALREADY):
                raise BrokerError(f"The broker refused {response.get('command')}: {error}")
        return responses

    def _next_event(self) -> bytes:
        try:
            event = self._events.get(timeout=_ANSWER_SECONDS)
        except Empty:
            self._client.disconnect()
            raise BrokerError(
                f"No answer from the broker at {self._admin}: check that it is Mosquitto 2 with "
                f"the dynamic security plugin, and that {self._admin.user} is its administrator"
            ) from None
        if isinstance(event, BrokerError):
            raise event
        return event

    def _connect(self) -> None:
        try:
            self._client.connect(self._admin.host, self._admin.port, KEEPALIVE_SECONDS)
        except OSError as error:
            if reason := certificate_error(error):
                raise BrokerSetupError(
                    f"The certificate of the broker at {self._admin} is not trusted ({reason}): "
                    "give a private CA with --broker-ca"
                ) from None
            reason = error.strerror or str(error)
            raise BrokerError(f"Cannot reach the broker at {self._admin}: {reason}") from None

    def _connected(
        self, client: Client, _: Any, flags: Any, reason: ReasonCode, *rest: Any
    ) -> None:
        if reason.getName() in _WRONG_LOGIN:
            self._fail_setup("refused that user name and password: check --broker")
        elif not reason.is_failure:
            client.subscribe(_RESPONSES)

    def _subscribed(
        self, client: Client, _: Any, id: int, reasons: list[ReasonCode], *rest: Any
    ) -> None:
        if reasons[0].is_failure:
            self._fail_setup(
                f"does not let {self._admin.user} manage logins: give --broker the "
                "administrator from `mosquitto_ctrl dynsec init`"
            )
        else:
            self._events.put(b"")

    def _message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        if (
            self._correlation_id.encode() in message.payload
        ):  # every administrator hears every response
            self._events.put(bytes(message.payload))

    def _disconnected(self, *details: Any) -> None:
        self._events.put(BrokerError(f"Lost the connection to the broker at {self._admin}"))

    def _fail_setup(self, why: str) -> None:
        self._events.put(BrokerSetupError(f"The broker at {self._admin} {why}"))
