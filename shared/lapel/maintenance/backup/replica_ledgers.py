"""The ledger of one replica, for a cloud that keeps one for each account beside its backups."""

from collections.abc import Iterable
from pathlib import Path

from lapel.maintenance.backup.replay import replay_on_replica
from lapel.memory import Memory
from lapel.memory.ledger.contents import Ledger, ledger_of, merged, state_of, write_ledger
from lapel.store import Database, Store

_WRITTEN = "ledger_written"
"""In a replica's `meta`: its state when its ledger was written."""


class ReplicaLedger:
    def __init__(self, replica: Memory | Database, key: bytes) -> None:
        """A replica that no `Memory` has open is given as its database."""
        self._store = replica.store if isinstance(replica, Memory) else Store(replica)
        self._key = key

    @property
    def is_written(self) -> bool:
        return self._store.meta(_WRITTEN) == state_of(self._store)

    def current(self) -> Ledger:
        return ledger_of(self._store, self._key)

    def write(self, path: Path) -> None:
        state = state_of(self._store)
        write_ledger(path, self.current(), self._key)
        self._store.set_meta(_WRITTEN, state)

    def replay(self, ledgers: Iterable[Ledger]) -> None:
        """Replay ledgers, given oldest first, on a replica that has just been restored."""
        replay_on_replica(self._store, self._key, merged(ledgers))
        self._store.scrub()
        self._store.database.empty_log()
