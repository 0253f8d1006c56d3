"""What a client said about a record: its metadata, and which call brought it."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from lapel.store.database import LISTED, Database
from lapel.store.spellings import Spellings

Metadata = dict[str, Any]
MASKINGS = "metadata_maskings"
"""In `meta`: how often each record's metadata has been masked. A restore masks it again."""


def texts_in(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each string and number, with the key that it stands under."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from texts_in(each, name)
    elif isinstance(value, list):
        for each in value:
            yield from texts_in(each, key)
    elif value is not None and not isinstance(value, bool) and str(value).strip():
        yield key, str(value)


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value, with `change` applied to each string and key."""
    if isinstance(value, dict):
        return {change(key): map_strings(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [map_strings(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


class MetadataTable:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._spellings = Spellings(database)

    def keep(self, id: str, batch: str, metadata: Metadata) -> None:
        """Set a record's metadata. If it already has some, its batch does not change."""
        with self._database.transaction():
            self._database.run(
                "INSERT INTO annotations (id, batch, metadata) VALUES (?, ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET metadata = excluded.metadata",
                *(id, batch, json.dumps(metadata)),
            )
            self._spellings.set_metadata(id, metadata)

    def mask(
        self,
        pattern: re.Pattern[str],
        mask: str,
        but: Callable[[str], bool],
        names: Collection[str] = (),
    ) -> list[str]:
        """Replace each match in the metadata of all `but` some ids. Returns those that had one.

        It reads all metadata, unless it has the `names` of which the pattern is made.
        """
        changed, sql = [], "SELECT id, metadata FROM annotations"
        if names and (numbers := self._spellings.candidates(names)) is not None:
            only = f"id IN (SELECT id FROM records WHERE n {LISTED})"
            rows = self._database.rows(f"{sql} WHERE {only}", json.dumps(numbers))
        else:
            rows = self._database.rows(sql)
        for id, text in rows:
            old = json.loads(text)
            new = map_strings(old, lambda words: pattern.sub(mask, words))
            if new != old and not but(id):
                self.keep(id, "", new)
                changed.append(id)
        counts = self.maskings()
        self.note_maskings({id: counts.get(id, 0) + 1 for id in changed})
        return changed

    def maskings(self) -> dict[str, int]:
        counts = self._database.value("SELECT value FROM meta WHERE key = ?", MASKINGS)
        return dict(json.loads(counts or "{}"))

    def note_maskings(self, counts: dict[str, int]) -> None:
        if counts:
            self._database.run(
                "INSERT INTO meta (key, value) VALUES (?, ?) "
                "ON CONFLICT (key) DO UPDATE SET value = excluded.value",
                *(MASKINGS, json.dumps(self.maskings() | counts)),
            )

    def drop(self, id: str) -> None:
        with self._database.transaction():
            self._database.run("DELETE FROM annotations WHERE id = ?", id)
            self._spellings.set_metadata(id, {})

    def of(self, ids: Iterable[str]) -> dict[str, Metadata]:
        sql = f"SELECT id, metadata FROM annotations WHERE id {LISTED}"
        return {id: json.loads(text) for id, text in self._database.rows(sql, json.dumps([*ids]))}

    def batched_with(self, ids: Iterable[str]) -> list[str]:
        """The ids of all records that were added by the same calls as these."""
        batches = f"SELECT batch FROM annotations WHERE id {LISTED}"
        sql = f"SELECT id FROM annotations WHERE batch IN ({batches})"
        return self._database.column(sql, json.dumps([*ids]))
