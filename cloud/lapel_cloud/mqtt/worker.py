"""The sync worker: an ordinary MQTT client that answers the batches of every hub."""

import logging
import threading
import time
from queue import SimpleQueue
from typing import Any, Self

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from lapel import LapelError, StoreError
from lapel.sync import Direction
from lapel.sync.outages import Outage
from lapel.sync.pairing import EVERY_HUB, SEND_AGAIN
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.mqtt.addresses import KEEPALIVE_SECONDS, BrokerLogin
from lapel_cloud.mqtt.batch import BatchOutcome, answer, notice_for, outage_behind

_log = logging.getLogger(__name__)

_WAITING_PER_HUB = 8  # a hub has one batch in flight, and sends again any that is dropped
_RECONNECT_SECONDS = 1
_FULL_FOR_SECONDS = 360  # longer than a hub waits before it tries again


class SyncWorker:
    def __init__(self, directory: Directory, login: BrokerLogin, shared: str | None = None) -> None:
        """`shared` is the subscription that it shares with other workers, if there may be any."""
        self.subscribed = threading.Event()
        self.outcomes = dict.fromkeys(BatchOutcome, 0)
        self.busy_seconds = 0.0
        self._directory = directory
        self._shared = shared
        self._full_until = 0.0
        self._batches: SimpleQueue[tuple[str, bytes] | None] = SimpleQueue()
        self._waiting: dict[str, list[bytes]] = {}
        """Each hub's batches, from their arrival until they are done."""
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name="lapel-sync-worker", daemon=True)
        self._client = login.client(reconnect=True)
        if shared:  # if this process dies, the hubs send their batches again to other workers
            self._client.will_set(EVERY_HUB, SEND_AGAIN)
        self._client.reconnect_delay_set(_RECONNECT_SECONDS, _RECONNECT_SECONDS)
        self._client.max_inflight_messages = 0  # any number: there is a reply for each hub at most
        self._client.on_connect = self._connected
        self._client.on_subscribe = self._subscription_answered
        self._client.on_disconnect = lambda *_: self.subscribed.clear()
        self._client.on_message = self._message
        self._client.connect_async(login.host, login.port, KEEPALIVE_SECONDS if shared else 60)

    def __enter__(self) -> Self:
        self._thread.start()
        self._client.loop_start()
        return self

    def __exit__(self, *exception: object) -> None:
        """Finishes the batch in hand. The hubs send the others again."""
        self._stopping.set()
        if self._shared:
            self._client.unsubscribe(self._shared)
        self._batches.put(None)
        self._thread.join()
        if self._shared:
            self._client.publish(EVERY_HUB, SEND_AGAIN)
        self._client.disconnect()
        self._client.loop_stop()

    @property
    def found_disk_full(self) -> bool:
        """Whether a batch lately failed on a full disk, with none committed since."""
        return time.monotonic() < self._full_until

    def _connected(
        self, client: Client, _: Any, flags: Any, reason: ReasonCode, *rest: Any
    ) -> None:
        if not (reason.is_failure or self._stopping.is_set()):
            client.subscribe(self._shared or Direction.UP.topic("+"), qos=1)

    def _subscription_answered(
        self, client: Client, _: Any, id: int, reasons: list[ReasonCode], *rest: Any
    ) -> None:
        if reasons[0].is_failure:
            _log.error("The broker refused the worker's subscription: check its access rules")
        else:
            client.publish(EVERY_HUB, SEND_AGAIN)  # what came while nobody listened is lost
            self.subscribed.set()

    def _message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        hub, payload = Direction.UP.hub_in(message.topic), bytes(message.payload)
        if hub is None:
            return
        with self._lock:
            waiting = self._waiting.setdefault(hub, [])
            if len(waiting) < _WAITING_PER_HUB and payload not in waiting:
                waiting.append(payload)
                self._batches.put((hub, payload))

    def _work(self) -> None:
        while (batch := self._batches.get()) and not self._stopping.is_set():
            hub, payload = batch
            began = time.monotonic()
            reply = self._reply(hub, payload)
            self.busy_seconds += time.monotonic() - began
            with self._lock:
                self._waiting[hub].remove(payload)
                if not self._waiting[hub]:
                    del self._waiting[hub]
            if reply is not None:
                self._client.publish(Direction.DOWN.topic(hub), reply, qos=1)

    def _reply(self, hub: str, payload: bytes) -> bytes | None:
        try:
            answered = answer(self._directory, hub, payload)
        except Exception as error:  # noqa: BLE001  (one hub's batch must not stop the others)
            # Only our own messages are known to quote no memory.
            reason = str(error) if isinstance(error, LapelError) else type(error).__name__
            _log.error("A batch from hub %s failed: %s", hub, reason, extra={"hub": hub})
            self.outcomes[BatchOutcome.FAILED] += 1
            return self._after_failure(hub, payload, error)
        if answered is None:
            return None
        self.outcomes[answered.outcome] += 1
        if answered.outcome is BatchOutcome.COMMITTED:
            self._full_until = 0.0
        return answered.reply

    def _after_failure(self, hub: str, payload: bytes, error: Exception) -> bytes | None:
        outage = outage_behind(self._directory, error)
        if outage is Outage.DISK_FULL:
            self._full_until = time.monotonic() + _FULL_FOR_SECONDS
        if outage and (notice := notice_for(self._directory, hub, payload, outage)):
            return notice
        return SEND_AGAIN if isinstance(error, StoreError) else None
