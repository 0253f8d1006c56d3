"""The hub's link to its cloud, which survives a lost connection or worker and a moved broker."""

import math
import random
import time
from collections.abc import Callable
from typing import Self

from lapel import SyncError
from lapel.sync import Pairing
from lapel.sync.pairing import SEND_AGAIN
from lapel_edge.uplink.connection import LoginError, MqttConnection
from lapel_edge.uplink.pairing_client import RefusedError, locate

__all__ = ["Link", "RefusedError"]

_ASK_SECONDS = 5
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 2.0


class Link:
    """Connects on entering, and fails at once if the cloud is unreachable.

    A connection that is lost later is retried for `timeout` seconds. The last batch is resent on
    each new connection, and whenever the cloud asks for that.
    """

    def __init__(
        self, pairing: Pairing, timeout: float, on_move: Callable[[Pairing], None] | None = None
    ) -> None:
        """`on_move` is given the pairing to keep, once the broker is found at a new address."""
        self._pairing = pairing
        self._timeout = timeout
        self._on_move = on_move
        self._connection: MqttConnection | None = None
        self._batch: bytes | None = None
        self._lost_at = 0.0
        self._retry_at = math.inf
        self._pause = _FIRST_PAUSE_SECONDS

    def __enter__(self) -> Self:
        self._connection = self._connect()
        return self

    def __exit__(self, *exception: object) -> None:
        self._disconnect()

    def send(self, payload: bytes) -> None:
        if payload == self._batch:
            self._leave_if_moved()
        else:
            self._batch, self._pause = payload, _FIRST_PAUSE_SECONDS
        if self._connection:
            self._retry_at = math.inf
            self._connection.send(payload)

    def receive(self, deadline: float) -> bytes | None:
        """The next payload, or None once the monotonic clock has reached the deadline."""
        while (now := time.monotonic()) < deadline:
            if now >= self._retry_at:
                self._retry()
            elif self._connection is None:
                time.sleep(min(deadline, self._retry_at) - now)
            elif payload := self._listen(self._connection, min(deadline, self._retry_at)):
                return payload
        return None

    def _listen(self, connection: MqttConnection, until: float) -> bytes | None:
        try:
            payload = connection.receive(until)
        except SyncError:
            self._reconnect_soon()
            return None
        if payload == SEND_AGAIN:
            self._retry_soon()
        return payload

    def _retry(self) -> None:
        self._retry_at = math.inf
        try:
            self._connection = self._connection or self._connect()
        except SyncError as error:
            if isinstance(error, RefusedError) or time.monotonic() > self._lost_at + self._timeout:
                raise
            self._retry_soon()
        if self._connection and self._batch:
            self._connection.send(self._batch)

    def _retry_soon(self) -> None:
        """Schedule a retry, with backoff and jitter so that a fleet does not return all at once."""
        if self._retry_at == math.inf:
            self._retry_at = time.monotonic() + self._pause * random.uniform(0.5, 1)
            self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)

    def _connect(self) -> MqttConnection:
        """Connect to the broker.

        If that fails, ask the cloud over HTTP and try again: only it knows whether the broker has
        moved or has lost the login.
        """
        try:
            return MqttConnection(self._pairing, self._timeout)
        except SyncError as error:
            found = self._locate()
            if found is None or (found == self._pairing and not isinstance(error, LoginError)):
                raise
        connection = MqttConnection(found, self._timeout)
        self._keep(found)
        return connection

    def _leave_if_moved(self) -> None:
        """Disconnect if the broker has moved: the old one may still run, but with no worker."""
        if self._connection and (found := self._locate()) and found.broker != self._pairing.broker:
            self._keep(found)
            self._reconnect_soon()

    def _locate(self) -> Pairing | None:
        try:
            return locate(self._pairing, min(self._timeout, _ASK_SECONDS))
        except RefusedError:
            raise
        except SyncError:
            return None

    def _keep(self, found: Pairing) -> None:
        if found != self._pairing and self._on_move:
            self._on_move(found)
        self._pairing = found

    def _reconnect_soon(self) -> None:
        self._disconnect()
        self._lost_at = time.monotonic()
        self._retry_soon()

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None
