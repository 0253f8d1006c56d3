"""An id for each time that words were erased from a record. The ids sync with the record.

A record's `redactions` tells only how many erasures a copy has had, and a restored or cloned store
may reach the same count by other erasures. The ids are random, so they tell which ones. The tables,
the wire and exports call them marks.
"""

import secrets
from collections.abc import Iterable, Sequence

from lapel.store.database import Database
from lapel.types.records import Record


class RedactionIds:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, record: Record) -> tuple[str, ...]:
        """The record's ids, as `count-random`. If its latest erasure has none, one is stored."""
        if not record.redactions:
            return ()
        marks = self._stored(record.id)
        if record.redactions > max((int(mark.partition("-")[0]) for mark in marks), default=0):
            marks = (*marks, f"{record.redactions}-{secrets.token_hex(4)}")
            self.set(record.id, marks)
        return marks

    def adopt(self, id: str, marks: Sequence[str]) -> None:
        """Add another copy's ids, once this record also lacks the words that they stand for."""
        if marks:
            self.set(id, dict.fromkeys([*self._stored(id), *marks]))

    def _stored(self, id: str) -> tuple[str, ...]:
        marks = self._database.value("SELECT marks FROM redaction_marks WHERE id = ?", id)
        return tuple((marks or "").split())

    def set(self, id: str, marks: Iterable[str]) -> None:
        self._database.run(
            "INSERT INTO redaction_marks (id, marks) "
            "SELECT id, CAST(? AS TEXT) FROM records WHERE id = ? "
            "ON CONFLICT (id) DO UPDATE SET marks = excluded.marks",
            *(" ".join(marks), id),
        )
