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
from lapel.exports.source import ExportSource
from lapel.store.intervals import IntervalKind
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
    find, ids = holdings.find, [record.id for record in records]
    offsets = {record.id: record.at.tzinfo for record in records}
    found: dict[str, dict[str, Any]] = defaultdict(lambda: {"history": (), "echoes": ()})

    for stored in find.history(ids):
        step = stored._asdict()
        del step["id"]
        step["at"] = moment(stored.at).astimezone(offsets[stored.id])
        found[stored.id]["history"] += (HistoryStep(**step),)
    for turn, id, start, end in find.echoes(ids):
        found[turn]["echoes"] += (SourceSpan(id=id, start=start, end=end),)
    for id, marks in find.redaction_ids(ids):
        found[id]["marks"] = marks
    annotations = find.metadata(ids)
    metadata = holdings.memory.agents.as_shown(
        {id: json.loads(text) for id, _, text in annotations}
    )
    for id, batch, _ in annotations:
        found[id]["annotation"] = Annotation(batch=batch, metadata=metadata[id])
    if holdings.memory.has_vault:
        for id, model, values in find.picture_vectors(ids):
            found[id]["picture_vector"] = PictureVector(model=model, values=values)
        for id in find.unfiled(ids):
            found[id]["unread"] = True
    return found


def _bookmarks(holdings: ExportSource) -> Iterator[list[schema.Bookmark]]:
    for rows in holdings.find.checkpoint_batches():
        yield [
            schema.Bookmark(type="bookmark", name=name, position=position)
            for name, position in rows
            if re.match(schema.BOOKMARK, name) and abs(position) < schema.LATEST_POSITION
        ]


def _tombstones(holdings: ExportSource) -> Iterator[list[schema.Tombstone]]:
    for ids in holdings.find.tombstone_batches(replica=not holdings.memory.has_vault):
        yield [schema.Tombstone(type="tombstone", id=id) for id in ids]
