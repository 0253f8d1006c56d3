"""The sync worker: an ordinary MQTT client that answers the batches of every hub."""

import logging
import threading
import time
from collections import Counter
from queue import SimpleQueue
from typing import Any, Self

from paho.mqtt.client import Client, MQTTMessage, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from lapel import LapelError
from lapel.records import new_id
from lapel.sync import Direction
from lapel_cloud.access import MANAGER
from lapel_cloud.answering import Outcome, answer
from lapel_cloud.directory import Directory

_log = logging.getLogger(__name__)

_WAITING_PER_HUB = 8  # a hub has one batch in flight, and sends again any that is dropped


class Worker:
    def __init__(self, directory: Directory, host: str, port: int, password: str) -> None:
        self.subscribed = threading.Event()
        self.outcomes = dict.fromkeys(Outcome, 0)
        self.busy_seconds = 0.0
        self._directory = directory
        self._batches: SimpleQueue[tuple[str, bytes] | None] = SimpleQueue()
        self._waiting: Counter[str] = Counter()
        self._counting = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name="lapel-sync-worker", daemon=True)
        self._client = Client(
            CallbackAPIVersion.VERSION2, client_id=f"{MANAGER}-{new_id()}", protocol=MQTTv311
        )
        self._client.username_pw_set(MANAGER, password)
        self._client.reconnect_delay_set(1, 5)
        self._client.on_connect = self._connected
        self._client.on_subscribe = self._subscription_answered
        self._client.on_disconnect = lambda *_: self.subscribed.clear()
        self._client.on_message = self._message
        self._client.connect_async(host, port)

    def __enter__(self) -> Self:
        self._thread.start()
        self._client.loop_start()
        return self

    def __exit__(self, *exception: object) -> None:
        """Finishes the batch in hand. The hubs send the others again."""
        self._stopping.set()
        self._batches.put(None)
        self._thread.join()
        self._client.disconnect()
        self._client.loop_stop()

    def _connected(self, client: Client, *details: Any) -> None:
        client.subscribe(Direction.UP.topic("+"), qos=1)

    def _subscription_answered(
        self, client: Client, _: Any, id: int, reasons: list[ReasonCode], *rest: Any
    ) -> None:
        if not any(reason.is_failure for reason in reasons):
            self.subscribed.set()

    def _message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        hub = Direction.UP.hub_in(message.topic)
        with self._counting:
            if hub and self._waiting[hub] < _WAITING_PER_HUB:
                self._waiting[hub] += 1
                self._batches.put((hub, bytes(message.payload)))

    def _work(self) -> None:
        while (batch := self._batches.get()) and not self._stopping.is_set():
            hub, payload = batch
            with self._counting:
                self._waiting -= Counter([hub])
            began = time.monotonic()
            try:
                self._answer(hub, payload)
            except Exception as error:  # noqa: BLE001  (one hub's batch must not stop the others)
                # Only our own messages are known to quote no memory.
                reason = str(error) if isinstance(error, LapelError) else type(error).__name__
                _log.error("A batch from hub %s failed: %s", hub, reason, extra={"hub": hub})
                self.outcomes[Outcome.FAILED] += 1
            self.busy_seconds += time.monotonic() - began

    def _answer(self, id: str, payload: bytes) -> None:
        if answered := answer(self._directory, id, payload):
            self.outcomes[answered.outcome] += 1
            if answered.reply:
                self._client.publish(Direction.DOWN.topic(id), answered.reply, qos=1)
