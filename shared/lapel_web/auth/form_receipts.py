"""Where the sealed answer to a form waits, in case the form is sent again."""

import threading
from datetime import datetime, timedelta
from typing import Protocol

from lapel.memory import Clock, micros
from lapel.store.database import Database

KEPT = timedelta(minutes=1)
"""How long an answer is kept, unless the browser reports earlier that it has shown it."""
_LONGEST_RUN = timedelta(minutes=5)
"""After this, the process that claimed a receipt is taken to have died."""
_MOST_BYTES = 32 * 2**20


class Receipts(Protocol):
    def claim(self, id: str) -> bytes | None:
        """None if the caller is the first. Otherwise the sealed answer, empty while it is made."""

    def keep(self, id: str, sealed: bytes) -> None: ...

    def drop(self, id: str) -> None: ...


class LocalReceipts:
    """In RAM, for a server with one process, such as a hub."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._kept: dict[str, tuple[datetime, bytes]] = {}

    def claim(self, id: str) -> bytes | None:
        with self._lock:
            now = self._clock()
            self._kept = {key: each for key, each in self._kept.items() if each[0] > now}
            if id in self._kept:
                return self._kept[id][1]
            self._kept[id] = now + _LONGEST_RUN, b""
            return None

    def keep(self, id: str, sealed: bytes) -> None:
        with self._lock:
            size = sum(len(answer) for _, answer in self._kept.values())
            for oldest in [key for key, (_, answer) in self._kept.items() if answer]:
                if size > _MOST_BYTES:
                    size -= len(self._kept.pop(oldest)[1])
            self._kept[id] = self._clock() + KEPT, sealed

    def drop(self, id: str) -> None:
        with self._lock:
            self._kept.pop(id, None)


class SharedReceipts:
    """In the cloud's directory, since the two requests may reach different processes."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def claim(self, id: str) -> bytes | None:
        now = self._clock()
        if (sealed := self._find(id, now)) is not None:  # waiting takes no write lock
            return sealed
        with self._database.transaction():
            self._database.run("DELETE FROM form_receipts WHERE expires <= ?", micros(now))
            if (sealed := self._find(id, now)) is None:
                sql = "INSERT INTO form_receipts (id, sealed, expires) VALUES (?, ?, ?)"
                self._database.run(sql, id, b"", micros(now + _LONGEST_RUN))
        return sealed

    def keep(self, id: str, sealed: bytes) -> None:
        with self._database.transaction():
            sql = "UPDATE form_receipts SET sealed = ?, expires = ? WHERE id = ?"
            self._database.run(sql, sealed, micros(self._clock() + KEPT), id)

    def drop(self, id: str) -> None:
        if self._find(id, self._clock()) is not None:
            with self._database.transaction():
                self._database.run("DELETE FROM form_receipts WHERE id = ?", id)

    def _find(self, id: str, now: datetime) -> bytes | None:
        sql = "SELECT sealed FROM form_receipts WHERE id = ? AND expires > ?"
        sealed: bytes | None = self._database.value(sql, id, micros(now))
        return sealed
