"""Marks of the times that words were erased from a record, which travel with it.

A restored or cloned replica may count to the same number twice, but never makes the same mark.
So they tell which erasures a copy has had, where its count tells only how many.
"""

import secrets
from collections.abc import Iterable, Sequence

from lapel.store.database import Database
from lapel.types.records import Record


class RedactionIds:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, record: Record) -> tuple[str, ...]:
        """Each starts with the count that it covers. One that is missing is made now."""
        if not record.redactions:
            return ()
        marks = self._kept(record.id)
        if record.redactions > max((int(mark.partition("-")[0]) for mark in marks), default=0):
            marks = (*marks, f"{record.redactions}-{secrets.token_hex(4)}")
            self.set(record.id, marks)
        return marks

    def adopt(self, id: str, marks: Sequence[str]) -> None:
        """The record now lacks the words that these stand for."""
        if marks:
            self.set(id, dict.fromkeys([*self._kept(id), *marks]))

    def _kept(self, id: str) -> tuple[str, ...]:
        marks = self._database.value("SELECT marks FROM redaction_marks WHERE id = ?", id)
        return tuple((marks or "").split())

    def set(self, id: str, marks: Iterable[str]) -> None:
        self._database.run(
            "INSERT INTO redaction_marks (id, marks) "
            "SELECT id, CAST(? AS TEXT) FROM records WHERE id = ? "
            "ON CONFLICT (id) DO UPDATE SET marks = excluded.marks",
            *(" ".join(marks), id),
        )
