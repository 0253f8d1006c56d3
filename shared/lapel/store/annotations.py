"""What a client said about a record: its metadata, and which call brought it."""

import json
from collections.abc import Iterable
from typing import Any

from lapel.store.database import LISTED, Database

Metadata = dict[str, Any]


class Annotations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def keep(self, id: str, batch: str, metadata: Metadata) -> None:
        """A record stays in the batch that it first had."""
        self._database.run(
            "INSERT INTO annotations (id, batch, metadata) VALUES (?, ?, ?) "
            "ON CONFLICT (id) DO UPDATE SET metadata = excluded.metadata",
            *(id, batch, json.dumps(metadata)),
        )

    def drop(self, id: str) -> None:
        self._database.run("DELETE FROM annotations WHERE id = ?", id)

    def of(self, ids: Iterable[str]) -> dict[str, Metadata]:
        sql = f"SELECT id, metadata FROM annotations WHERE id {LISTED}"
        return {id: json.loads(text) for id, text in self._database.rows(sql, json.dumps([*ids]))}

    def batched_with(self, ids: Iterable[str]) -> list[str]:
        """The ids of all that came in the same calls."""
        batches = f"SELECT batch FROM annotations WHERE id {LISTED}"
        sql = f"SELECT id FROM annotations WHERE batch IN ({batches})"
        return self._database.column(sql, json.dumps([*ids]))
