"""The table of the speech behind turns. A replica has none, and so nothing to find or erase."""

import json
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property

from lapel.store.database import LISTED, Database, is_hub
from lapel.store.rows import micros

_LONGEST_TURN = 600 * 10**6  # microseconds; it only bounds a search of the index


class AudioTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, id: str, opus: bytes, seconds: float, now: datetime) -> None:
        sql = "INSERT INTO audio SELECT n, ?, ?, ? FROM records WHERE id = ?"
        self._database.run(sql, micros(now), seconds, opus, id)

    def has(self, id: str, stored_after: datetime) -> bool:
        sql = "SELECT 1 FROM audio JOIN records USING (n) WHERE id = ? AND stored > ?"
        return self._on_hub and bool(self._database.value(sql, id, micros(stored_after)))

    def opus(self, id: str) -> bytes | None:
        sql = "SELECT opus FROM audio JOIN records USING (n) WHERE id = ?"
        opus: bytes | None = self._database.value(sql, id)
        return opus

    def drop(self, ids: Iterable[str]) -> int:
        """Erase the audio of these turns. Like the other two, it returns of how many."""
        return self._drop(f"SELECT n FROM records WHERE id {LISTED}", json.dumps(list(ids)))

    def drop_between(self, since: datetime, until: datetime) -> int:
        """Erase all that was captured in this time, even in part."""
        return self._drop(
            "SELECT n FROM records JOIN audio USING (n) "
            "WHERE at BETWEEN ?1 - ?3 AND ?2 - 1 AND at + seconds * 1e6 > ?1",
            *(micros(since), micros(until), _LONGEST_TURN),
        )

    def has_older(self, than: datetime | None) -> bool:
        """Whether any was stored by then, or with None, at all."""
        sql = "SELECT 1 FROM audio WHERE stored <= ? LIMIT 1"
        return self._on_hub and bool(self._database.value(sql, _bound(than)))

    def drop_older(self, than: datetime | None, limit: int) -> int:
        return self._drop("SELECT n FROM audio WHERE stored <= ? LIMIT ?", _bound(than), limit)

    def _drop(self, numbers: str, *parameters: object) -> int:
        sql = f"DELETE FROM audio WHERE n IN ({numbers}) RETURNING 1"
        return len(self._database.rows(sql, *parameters)) if self._on_hub else 0

    @cached_property
    def _on_hub(self) -> bool:
        return is_hub(self._database)


def _bound(moment: datetime | None) -> int:
    return 2**63 - 1 if moment is None else micros(moment)
