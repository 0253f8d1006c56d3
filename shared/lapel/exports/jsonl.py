"""Writing JSON Lines. The same memory always gives the same bytes."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from lapel.errors import NotFoundError
from lapel.exports import schema
from lapel.exports.schema import (
    Annotation,
    HistoryStep,
    PictureVector,
    RecordLine,
    SourceSpan,
    StrictModel,
)
from lapel.exports.source import BATCH, ExportSource
from lapel.privacy.client_metadata import as_shown
from lapel.store.database import LISTED, Row
from lapel.store.intervals import IntervalKind
from lapel.store.jobs import Stage
from lapel.store.rows import moment
from lapel.types.kinds import Kind
from lapel.types.records import Record


def json_lines(holdings: ExportSource) -> Iterator[bytes]:
    yield schema.HeaderLine(format=schema.NAME, version=schema.VERSION).encode()
    count = 0
    for batch in _batches(holdings):
        count += len(batch)
        if batch:
            yield b"".join(line.encode() for line in batch)
    yield schema.End(type="end", lines=count).encode()


def _batches(holdings: ExportSource) -> Iterator[Sequence[StrictModel]]:
    for records in holdings.everything():
        yield list(_record_lines(holdings, records))
    # After the records, so that one which is forgotten meanwhile is not imported again.
    yield from _tombstones(holdings)
    for kind in (IntervalKind.MISSED, IntervalKind.MUTED, IntervalKind.FORGOTTEN):
        yield [
            schema.StretchLine(
                type="stretch",
                kind=kind,
                since=each.since,
                until=each.until,
                source=each.source,
                reason=each.reason,
            )
            for each in holdings.stretches(kind)
        ]
    # They say that all of a recording is there, which only a whole export can.
    if holdings.private and holdings.memory.has_vault:
        yield from _bookmarks(holdings)


def _record_lines(holdings: ExportSource, records: Sequence[Record]) -> Iterator[RecordLine]:
    beside = _beside(holdings, records)
    for record in records:
        rest = beside[record.id] | {"thumbnail": holdings.thumbnail(record)}
        with suppress(NotFoundError):  # forgotten just now
            if record.kind is Kind.VAULT:
                rest["value"] = holdings.memory.vault.reveal(record.id)
            yield RecordLine.of(record, **rest)


def _beside(holdings: ExportSource, records: Sequence[Record]) -> dict[str, dict[str, Any]]:
    """What other tables hold of each record, by the names that it has in a line."""
    ids = json.dumps([record.id for record in records])
    offsets = {record.id: record.at.tzinfo for record in records}
    found: dict[str, dict[str, Any]] = defaultdict(lambda: {"history": (), "echoes": ()})

    def rows(columns: str, tables: str, key: str = "id", order: str = "1") -> list[Row]:
        sql = f"SELECT {key}, {columns} FROM {tables} WHERE {key} {LISTED} ORDER BY {order}"
        return holdings.store.database.rows(sql, ids)

    steps = "history.at, operation, reason, history.author, source, text_before"
    for id, at, *rest in rows(steps, "records JOIN history USING (n)", order="step"):
        step = dict(
            zip(("operation", "reason", "author", "source", "text_before"), rest, strict=True)
        )
        found[id]["history"] += (HistoryStep(at=moment(at).astimezone(offsets[id]), **step),)
    for turn, id, start, end in rows("id, span_start, span_end", "echoes", "turn", "2, 3"):
        found[turn]["echoes"] += (SourceSpan(id=id, start=start, end=end),)
    for id, marks in rows("marks", "redaction_marks"):
        found[id]["marks"] = tuple(marks.split())
    annotations = rows("batch, metadata", "annotations")
    metadata = as_shown(holdings.memory, {id: json.loads(text) for id, _, text in annotations})
    for id, batch, _ in annotations:
        found[id]["annotation"] = Annotation(batch=batch, metadata=metadata[id])
    if holdings.memory.has_vault:
        for id, model, values in rows("model, vector", "records JOIN picture_vectors USING (n)"):
            found[id]["picture_vector"] = PictureVector(model=model, values=values)
        for id, stage in rows("stage", "records JOIN jobs USING (n)"):
            if stage == Stage.LOCAL:
                found[id]["unread"] = True
    return found


def _bookmarks(holdings: ExportSource) -> Iterator[list[schema.Bookmark]]:
    sql = "SELECT name, position FROM bookmarks WHERE name > ? ORDER BY name LIMIT ?"
    last = ""
    while rows := holdings.store.database.rows(sql, last, BATCH):
        last = rows[-1][0]
        yield [
            schema.Bookmark(type="bookmark", name=name, position=position)
            for name, position in rows
            if re.match(schema.BOOKMARK, name) and abs(position) < schema.LATEST_POSITION
        ]


def _tombstones(holdings: ExportSource) -> Iterator[list[schema.Tombstone]]:
    # A replica also buries what a hub has made private, and that is not forgotten.
    withdrawn = " AND id NOT IN (SELECT id FROM withdrawals)" * (not holdings.memory.has_vault)
    sql = f"SELECT id FROM tombstones WHERE id > ?{withdrawn} ORDER BY id LIMIT ?"
    last = ""
    while ids := holdings.store.database.column(sql, last, BATCH):
        last = ids[-1]
        yield [schema.Tombstone(type="tombstone", id=id) for id in ids]
