"""A task's place in an account's change log, which is its queue. Taking a batch adds no write."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from lapel.errors import StoreError
from lapel.store import Store
from lapel.store.refinement import TaskRow
from lapel.types.records import new_id

_log = logging.getLogger(__name__)

LEASE = timedelta(seconds=30)
_RENEWALS = 3  # within one lease


class Task(TaskRow):
    def __init__(self, store: Store, name: str) -> None:
        super().__init__(store.database, name)
        self._store = store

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
            self.release(holder)

    def _take(self, holder: str) -> bool:
        with self._store.transaction():
            now = self._store.clock()
            # One that ends further off than any lease was taken by a clock that ran ahead.
            if self.is_held_by_another(holder, now, now + 2 * LEASE):
                return False
            self.hold(holder, now + LEASE)
            return True

    def _renew(self, holder: str, done: threading.Event) -> None:
        while not done.wait(LEASE.total_seconds() / _RENEWALS):
            try:
                self._take(holder)
            except StoreError as error:  # at worst the model is asked twice; one answer is filed
                _log.warning("Refinement could not renew its lease: %s", error)
