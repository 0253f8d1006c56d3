"""Marks of the times that words were erased from a record, which travel with it.

A restored or cloned replica may count to the same number twice, but never makes the same mark.
So they tell which erasures a copy has had, where its count tells only how many.
"""

import secrets
from collections.abc import Iterable, Sequence

from lapel.records import Record
from lapel.store import Database


def topped_up(marks: Sequence[str], redactions: int) -> tuple[str, ...]:
    """A mark is made when a record is about to travel, and starts with the count that it covers."""
    covered = max((int(mark.partition("-")[0]) for mark in marks), default=0)
    return (*marks, f"{redactions}-{secrets.token_hex(4)}") if redactions > covered else (*marks,)


class Marks:
    """Those that the cloud keeps."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, record: Record) -> tuple[str, ...]:
        if not record.redactions:
            return ()
        kept = self._kept(record.id)
        if (marks := topped_up(kept, record.redactions)) != kept:
            self._keep(record.id, marks)
        return marks

    def adopt(self, id: str, marks: Sequence[str]) -> None:
        """The cloud's record now lacks the words that these stand for."""
        if marks:
            self._keep(id, dict.fromkeys([*self._kept(id), *marks]))

    def _kept(self, id: str) -> tuple[str, ...]:
        marks = self._database.value("SELECT marks FROM redaction_marks WHERE id = ?", id)
        return tuple((marks or "").split())

    def _keep(self, id: str, marks: Iterable[str]) -> None:
        self._database.run(
            "INSERT INTO redaction_marks (id, marks) VALUES (?, ?) "
            "ON CONFLICT (id) DO UPDATE SET marks = excluded.marks",
            *(id, " ".join(marks)),
        )
