"""Where each placeholder of a record stands, and the sealed words that it hides. Hub only."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from lapel.store.database import Database, is_hub
from lapel.text.spans import PLACEHOLDER, edits_between, shifted

SPEAKER = -1
"""The `start` of a mask in a record's speaker, rather than in its text."""

_OF_RECORDS = "FROM masks JOIN records USING (n)"


@dataclass(frozen=True, slots=True)
class Mask:
    id: str
    start: int
    entry: str | None
    """The id of the vault entry, or None for the wearer's name."""
    sealed: bytes


class Masks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, masks: Iterable[Mask]) -> None:
        self._database.run_many(
            "INSERT OR REPLACE INTO masks SELECT n, ?, ?, ? FROM records WHERE id = ?",
            ((mask.start, mask.entry, mask.sealed, mask.id) for mask in masks),
        )

    def remove(self, masks: Iterable[Mask]) -> None:
        self._database.run_many(
            "DELETE FROM masks WHERE n = (SELECT n FROM records WHERE id = ?) AND start = ?",
            ((mask.id, mask.start) for mask in masks),
        )

    def in_record(self, id: str) -> list[Mask]:
        return self._where("id = ?", id)

    def of_entry(self, entry: str | None) -> list[Mask]:
        return self._where("entry IS ?", entry)

    def every(self) -> list[Mask]:
        return self._where("TRUE")

    def follow(self, id: str, old: str, new: str) -> None:
        """Move a record's masks to fit its new text. One whose placeholder is gone is deleted."""
        masks = [m for m in self.in_record(id) if m.start != SPEAKER] if self._on_hub else []
        if not masks:
            return
        edits, moved = edits_between(old, new), []
        for mask in masks:
            found = PLACEHOLDER.match(old, mask.start)
            if found and not any(e.start < found.end() and mask.start < e.end for e in edits):
                moved.append(replace(mask, start=shifted(found.span(), edits)[0]))
        self.remove(masks)
        self.put(moved)

    @cached_property
    def _on_hub(self) -> bool:
        return is_hub(self._database)

    def _where(self, condition: str, *parameters: object) -> list[Mask]:
        sql = f"SELECT id, start, entry, sealed {_OF_RECORDS} WHERE {condition} ORDER BY n, start"
        return [Mask(*row) for row in self._database.rows(sql, *parameters)]
