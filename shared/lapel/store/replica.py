"""The cloud's side of sync: an account's change log, and what it keeps of each hub."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from lapel.store.database import LISTED, Database
from lapel.store.outbox import GapRow

_CITATION = "id, turn, span_start, span_end, span_digest, turn_digest, redactions"


class Citation(NamedTuple):
    """The span of a turn that the cloud gave to the record `id`, and the turn's state then."""

    id: str
    turn: str
    start: int
    end: int
    span_digest: str
    turn_digest: str
    redactions: int


class ReplicaTables:
    def __init__(self, database: Database) -> None:
        self._database = database

    # The change log

    def end_of_log(self) -> int:
        return int(self._database.value("SELECT max(seq) FROM changes") or 0)

    def changes_after(self, seq: int, except_from: str, limit: int) -> list[tuple[int, str]]:
        """The `seq` and id of each, in order, without those of one origin."""
        return self._database.rows(
            "SELECT seq, id FROM changes WHERE seq > ? AND origin IS DISTINCT FROM ? "
            "ORDER BY seq LIMIT ?",
            *(seq, except_from, limit),
        )

    def last_change(self, id: str) -> tuple[int, str | None]:
        """Its `seq` and origin. Only for a record that syncs."""
        return self._database.rows("SELECT seq, origin FROM changes WHERE id = ?", id)[0]

    def redacted_after(self, ids: Iterable[str], seq: int, except_from: str) -> set[str]:
        """Those that have lost words, and that a hub at `seq` has yet to get as they now are."""
        sql = (
            f"SELECT id FROM records JOIN changes USING (id) WHERE id {LISTED} "
            "AND redactions > 0 AND seq > ? AND origin IS DISTINCT FROM ?"
        )
        return set(self._database.column(sql, json.dumps([*ids]), seq, except_from))

    def note_withdrawal(self, id: str, hub: str) -> None:
        self._database.run("INSERT INTO withdrawals (id, hub) VALUES (?, ?)", id, hub)

    def withdrawn_by(self, id: str) -> str | None:
        """The hub that made the record private. None if it was erased."""
        hub: str | None = self._database.value("SELECT hub FROM withdrawals WHERE id = ?", id)
        return hub

    def size(self, overhead: int) -> int:
        """The bytes of all texts and thumbnails, with `overhead` more for each record."""
        sql = f"SELECT sum(octet_length(text) + {overhead:d}) FROM records"
        records = self._database.value(sql)
        pictures = self._database.value("SELECT sum(length(image)) FROM thumbnails")
        return int(records or 0) + int(pictures or 0)

    # What each hub has sent

    def hubs(self) -> list[str]:
        return self._database.column("SELECT hub FROM streams")

    def last_batch(self, hub: str) -> tuple[str, int]:
        """Its epoch and sequence number."""
        sql = "SELECT epoch, sequence FROM streams WHERE hub = ?"
        return next(iter(self._database.rows(sql, hub)), ("", 0))

    def note_batch(self, hub: str, epoch: str, sequence: int) -> None:
        self._database.run(
            "INSERT INTO streams (hub, epoch, sequence) VALUES (?, ?, ?) "
            "ON CONFLICT (hub) DO UPDATE SET epoch = excluded.epoch, sequence = excluded.sequence",
            *(hub, epoch, sequence),
        )

    def reports(self) -> dict[str, str]:
        """Each hub's last report of its health, as JSON."""
        return dict(self._database.rows("SELECT hub, report FROM reports"))

    def put_report(self, hub: str, report: str) -> None:
        self._database.run(
            "INSERT INTO reports (hub, report) VALUES (?, ?) "
            "ON CONFLICT (hub) DO UPDATE SET report = excluded.report",
            *(hub, report),
        )

    # The parts of a large record that a hub is sending

    def parts(self, hub: str) -> list[bytes]:
        return self._database.column("SELECT sealed FROM parts WHERE hub = ? ORDER BY place", hub)

    def parts_length(self, hub: str) -> int:
        sql = "SELECT sum(length(sealed)) FROM parts WHERE hub = ?"
        return int(self._database.value(sql, hub) or 0)

    def add_part(self, hub: str, tag: str, place: int, sealed: bytes) -> None:
        sql = "INSERT INTO parts (hub, tag, place, sealed) VALUES (?, ?, ?, ?)"
        self._database.run(sql, hub, tag, place, sealed)

    def drop_parts(self, hub: str, except_tag: str | None = None) -> None:
        sql = "DELETE FROM parts WHERE hub = ? AND tag IS DISTINCT FROM ?"
        self._database.run(sql, hub, except_tag)

    # Gaps and muted times

    def add_silences(self, hub: str, rows: Iterable[GapRow]) -> None:
        self._database.run_many(
            "INSERT INTO stretches (hub, kind, source, since, until, reason) "
            "VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            ((hub, *row) for row in rows),
        )

    def drop_silences(self, hub: str, rows: Iterable[GapRow]) -> None:
        """Delete a hub's gaps and muted times by kind, source and ends, ignoring the reason."""
        self._database.run_many(
            "DELETE FROM stretches WHERE hub = ? AND kind = ? AND source = ? AND since = ? "
            "AND until = ?",
            ((hub, *row[:4]) for row in rows),
        )

    def clear_silences(self, hub: str) -> None:
        self._database.run("DELETE FROM stretches WHERE hub = ?", hub)

    # Citations

    def citations_of(self, turns: Iterable[str]) -> list[Citation]:
        if not self._database.value("SELECT 1 FROM citations LIMIT 1"):
            return []
        sql = f"SELECT {_CITATION} FROM citations WHERE turn {LISTED}"
        return list(map(Citation._make, self._database.rows(sql, json.dumps([*turns]))))

    def add_citation(self, citation: Citation) -> None:
        sql = f"INSERT INTO citations ({_CITATION}) VALUES (?, ?, ?, ?, ?, ?, ?)"
        self._database.run(f"{sql} ON CONFLICT DO NOTHING", *citation)

    def drop_citation(self, citation: Citation) -> None:
        sql = "DELETE FROM citations WHERE id = ? AND turn = ? AND span_start = ? AND span_end = ?"
        self._database.run(sql, citation.id, citation.turn, citation.start, citation.end)
