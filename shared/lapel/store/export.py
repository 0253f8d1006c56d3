"""What an export reads. Records come as row numbers, so that it can load a batch at a time."""

import json
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from lapel.store.database import LISTED, Database, Row
from lapel.store.jobs import Stage
from lapel.store.rows import micros
from lapel.types.kinds import EventType, Kind

BATCH = 200

_DAY = timedelta(days=1)
_WEARERS = "+scope = ''"
_COMMITMENTS = f"event_type = '{EventType.COMMITMENT}' AND valid_until IS NULL AND {_WEARERS}"


class StoredStep(NamedTuple):
    """A row of `history`."""

    id: str
    at: int
    operation: str
    reason: str
    author: str
    source: str | None
    text_before: str | None


class ExportQueries:
    def __init__(self, database: Database) -> None:
        self._database = database

    # Whole tables, in batches

    def record_batches(self, *, only_commitments: bool = False) -> Iterator[list[int]]:
        """In the order in which they were stored."""
        condition = _COMMITMENTS if only_commitments else "TRUE"
        for rows in self._batches(f"SELECT n FROM records WHERE n > ? AND +({condition})", 0):
            yield [n for (n,) in rows]

    def tombstone_batches(self, *, replica: bool) -> Iterator[list[str]]:
        """Erased ids. A replica's tombstones for records that a hub made private are left out."""
        withdrawn = " AND id NOT IN (SELECT id FROM withdrawals)" * replica
        for rows in self._batches(f"SELECT id FROM tombstones WHERE id > ?{withdrawn}", ""):
            yield [id for (id,) in rows]

    def checkpoint_batches(self) -> Iterator[list[tuple[str, float]]]:
        return self._batches("SELECT name, position FROM bookmarks WHERE name > ?", "")

    def _batches(self, sql: str, last: int | str) -> Iterator[list[Row]]:
        """Keyset pagination: `sql` takes the first column of the last row read."""
        while rows := self._database.rows(f"{sql} ORDER BY 1 LIMIT ?", last, BATCH):
            last = rows[-1][0]
            yield rows

    # The row numbers of the records of one note, in the order of capture

    def day(self, day: date) -> list[int]:
        """The wearer's records of that day, each by the UTC offset that held at its capture."""
        start = datetime.combine(day, time(), UTC)
        return self._numbers(
            f"at >= ? AND at < ? AND {_WEARERS} "
            "AND at + CAST(utc_offset AS BIGINT) * 1000000 BETWEEN ? AND ?",
            *(micros(start - _DAY), micros(start + 2 * _DAY)),
            *(micros(start), micros(start + _DAY) - 1),
        )

    def conversation(self, id: str, event: EventType) -> list[int]:
        return self._numbers(f"conversation = ? AND +event_type = ? AND {_WEARERS}", id, event)

    def facts_about(self, entity: str, *, outdated: bool) -> list[int]:
        held = "IS NOT NULL" if outdated else "IS NULL"
        named = "n IN (SELECT n FROM mentions WHERE entity = ?)"
        return self._numbers(f"{named} AND valid_until {held}", entity)

    def record(self, id: str) -> list[int]:
        return self._numbers("id = ?", id)

    def resource(self, key: str) -> list[int]:
        """`key` is a document's id, or a lone passage's."""
        return self._numbers("(id = ?1 OR conversation = ?1) AND +kind = 'resource'", key)

    def agent(self, scope: str, *, turns: bool) -> list[int]:
        """An agent's turns, or its other current records."""
        which = "+event_type =" if turns else "event_type IS DISTINCT FROM"
        current = "scope != '' AND scope = ? AND valid_until IS NULL"
        return self._numbers(f"{current} AND {which} 'utterance'", scope)

    def commitments(self) -> list[int]:
        """Open or done."""
        return self._numbers(_COMMITMENTS)

    def core(self) -> list[int]:
        return self._numbers("kind = ? AND valid_until IS NULL", Kind.CORE)

    def vault(self) -> list[int]:
        return self._numbers("kind = ?", Kind.VAULT)

    def _numbers(self, condition: str, *parameters: object) -> list[int]:
        sql = f"SELECT n FROM records WHERE {condition} ORDER BY at, n"
        return self._database.column(sql, *parameters)

    # What other tables hold of some records. Each row starts with the record's id.

    def history(self, ids: Iterable[str]) -> list[StoredStep]:
        """Oldest first."""
        columns = "history.at, operation, reason, history.author, source, text_before"
        rows = self._of(ids, columns, "records JOIN history USING (n)", order="step")
        return list(map(StoredStep._make, rows))

    def echoes(self, turns: Iterable[str]) -> list[tuple[str, str, int, int]]:
        """Each private turn, the id of a record that it repeats, and the span that repeats it."""
        return self._of(turns, "id, span_start, span_end", "echoes", key="turn", order="2, 3")

    def redaction_ids(self, ids: Iterable[str]) -> list[tuple[str, tuple[str, ...]]]:
        rows = self._of(ids, "marks", "redaction_marks")
        return [(id, tuple(marks.split())) for id, marks in rows]

    def metadata(self, ids: Iterable[str]) -> list[tuple[str, str, str]]:
        """The batch, and the metadata as JSON."""
        return self._of(ids, "batch, metadata", "annotations")

    def picture_vectors(self, ids: Iterable[str]) -> list[tuple[str, str, bytes]]:
        """The model, and the int8 vector. Hub only."""
        return self._of(ids, "model, vector", "records JOIN picture_vectors USING (n)")

    def unfiled(self, ids: Iterable[str]) -> list[str]:
        rows = self._of(ids, "stage", "records JOIN jobs USING (n)")
        return [id for id, stage in rows if stage in (Stage.LOCAL, Stage.CONVERSATION)]

    def _of(
        self, ids: Iterable[str], columns: str, tables: str, key: str = "id", order: str = "1"
    ) -> list[Row]:
        sql = f"SELECT {key}, {columns} FROM {tables} WHERE {key} {LISTED} ORDER BY {order}"
        return self._database.rows(sql, json.dumps([*ids]))
