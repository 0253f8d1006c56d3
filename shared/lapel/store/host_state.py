"""`memory.state`: what a hub or a server keeps for itself in the encrypted store."""

import json
from collections.abc import Iterable

from lapel.store.database import LISTED
from lapel.store.store import Store


class HostState:
    """Strings by key. Writes join the current transaction. They are backed up, and never sync."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, key: str) -> str | None:
        return self._store.meta(key)

    def get_all(self, keys: Iterable[str]) -> list[str]:
        """The values of those that are set."""
        sql = f"SELECT value FROM meta WHERE key {LISTED}"
        return self._store.database.column(sql, json.dumps(list(keys)))

    def under(self, prefix: str) -> dict[str, str]:
        """The values by the rest of their keys."""
        return self._store.meta_by_prefix(prefix)

    def set(self, key: str, value: str) -> None:
        self._store.set_meta(key, value)

    def drop(self, key: str) -> None:
        self._store.drop_meta(key)

    def erase(self, key: str) -> None:
        """Drop a secret. The next `catch_up` clears its old copies from the files."""
        self._store.drop_meta(key)
        self._store.note_erased_words()

    def drop_under(self, prefix: str) -> None:
        sql = f"DELETE FROM meta WHERE substr(key, 1, {len(prefix)}) = ?"
        self._store.database.run(sql, prefix)
