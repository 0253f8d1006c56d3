"""A task's place in an account's change log, which is its queue. Taking a batch adds no write."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from lapel import StoreError
from lapel.store import Store
from lapel.store.rows import micros
from lapel.types.records import new_id

_log = logging.getLogger(__name__)

LEASE = timedelta(seconds=30)
_RENEWALS = 3  # within one lease


@dataclass(frozen=True, slots=True)
class QueuedChange:
    seq: int
    id: str
    hub: str
    """The one that made the change, or "" for the cloud."""
    kind: str | None
    """None if the record is gone."""
    event_type: str | None


class Task:
    def __init__(self, store: Store, name: str) -> None:
        self._store = store
        self._database = store.database
        self._name = name

    @property
    def seq(self) -> int:
        sql = "SELECT seq FROM refinement_tasks WHERE task = ?"
        return int(self._database.value(sql, self._name) or 0)

    @property
    def error(self) -> str | None:
        sql = "SELECT error FROM refinement_tasks WHERE task = ?"
        error: str | None = self._database.value(sql, self._name)
        return error

    @property
    def waiting(self) -> int:
        return int(self._database.value("SELECT count(*) FROM changes WHERE seq > ?", self.seq))

    def next_entries(self, limit: int) -> list[QueuedChange]:
        rows = self._database.rows(
            "SELECT seq, changes.id, origin, kind, event_type FROM changes "
            "LEFT JOIN records ON records.id = changes.id WHERE seq > ? ORDER BY seq LIMIT ?",
            *(self.seq, limit),
        )
        return [
            QueuedChange(seq, id, (origin or "").partition("/")[0], kind, event_type)
            for seq, id, origin, kind, event_type in rows
        ]

    def advance(self, seq: int) -> None:
        """Call it in the transaction that does the work."""
        self._set(seq=seq, error=None)

    def note_error(self, error: str | None) -> None:
        self._set(error=error)

    @contextmanager
    def lease(self) -> Iterator[bool]:
        """Whether this process may do the task. If it dies, another may after `LEASE`."""
        holder, done = new_id(), threading.Event()
        if not self._take(holder):
            yield False
            return
        renewing = threading.Thread(target=self._renew, args=(holder, done), daemon=True)
        renewing.start()
        try:
            yield True
        finally:
            done.set()
            renewing.join()
            sql = "UPDATE refinement_tasks SET held_until = 0 WHERE task = ? AND holder = ?"
            self._database.run(sql, self._name, holder)

    def _take(self, holder: str) -> bool:
        with self._store.transaction():
            now = self._store.clock()
            # One that ends further off than any lease was taken by a clock that ran ahead.
            if self._database.value(
                "SELECT 1 FROM refinement_tasks "
                "WHERE task = ? AND holder != ? AND held_until BETWEEN ? AND ?",
                *(self._name, holder, micros(now), micros(now + 2 * LEASE)),
            ):
                return False
            self._set(holder=holder, held_until=micros(now + LEASE))
            return True

    def _renew(self, holder: str, done: threading.Event) -> None:
        while not done.wait(LEASE.total_seconds() / _RENEWALS):
            try:
                self._take(holder)
            except StoreError as error:  # at worst the model is asked twice; one answer is filed
                _log.warning("Refinement could not renew its lease: %s", error)

    def _set(self, **values: int | str | None) -> None:
        updates = ", ".join(f"{column} = excluded.{column}" for column in values)
        self._database.run(
            f"INSERT INTO refinement_tasks (task, {', '.join(values)}) "
            f"VALUES (?{', ?' * len(values)}) ON CONFLICT (task) DO UPDATE SET {updates}",
            *(self._name, *values.values()),
        )
