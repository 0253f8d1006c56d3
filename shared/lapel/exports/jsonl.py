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
from lapel.store.people import Directory
from lapel.store.rows import moment
from lapel.types.kinds import Kind
from lapel.types.records import Record


def json_lines(source: ExportSource) -> Iterator[bytes]:
    yield schema.HeaderLine(format=schema.NAME, version=schema.VERSION).encode()
    count = 0
    for batch in _batches(source):
        count += len(batch)
        if batch:
            yield b"".join(line.encode() for line in batch)
    yield schema.End(type="end", lines=count).encode()


def _batches(source: ExportSource) -> Iterator[Sequence[StrictModel]]:
    for records in source.everything():
        yield list(_record_lines(source, records))
    choices = Directory.of(source.audience.view(source.store)).shown_choices()
    exported = schema.PersonLine.model_fields.keys() - {"type"}
    yield [
        schema.PersonLine(type="person", **{name: getattr(each, name) for name in exported})
        for each in choices
    ]
    # After the records, so that one which is forgotten meanwhile is not imported again.
    yield from _tombstones(source)
    for kind in (IntervalKind.MISSED, IntervalKind.MUTED, IntervalKind.FORGOTTEN):
        yield [
            schema.IntervalLine(
                type="stretch",
                kind=kind,
                since=each.since,
                until=each.until,
                source=each.source,
                reason=each.reason,
            )
            for each in source.intervals(kind)
        ]
    # A checkpoint says that all of a recording was read, which is true only of a full export.
    if source.private and source.memory.has_vault:
        yield from _bookmarks(source)
        phrases = source.memory.writer.gate.phrases.hashed()
        yield [schema.PhraseLine(type="phrase", **each._asdict()) for each in phrases]


def _record_lines(source: ExportSource, records: Sequence[Record]) -> Iterator[RecordLine]:
    side_fields = _side_fields(source, records)
    for record in records:
        rest = side_fields[record.id] | {"thumbnail": source.thumbnail(record)}
        with suppress(NotFoundError):  # forgotten just now
            if record.kind is Kind.VAULT:
                rest["value"] = source.memory.vault.reveal(record.id)
            yield RecordLine.of(record, **rest)


def _side_fields(source: ExportSource, records: Sequence[Record]) -> dict[str, dict[str, Any]]:
    """What other tables hold of each record, by the names that it has in a line."""
    queries, ids = source.queries, [record.id for record in records]
    offsets = {record.id: record.at.tzinfo for record in records}
    found: dict[str, dict[str, Any]] = defaultdict(lambda: {"history": (), "echoes": ()})

    for stored in queries.history(ids):
        step = stored._asdict()
        del step["id"]
        step["at"] = moment(stored.at).astimezone(offsets[stored.id])
        found[stored.id]["history"] += (HistoryStep(**step),)
    for turn, id, start, end in queries.echoes(ids):
        found[turn]["echoes"] += (SourceSpan(id=id, start=start, end=end),)
    for id, marks in queries.redaction_ids(ids):
        found[id]["marks"] = marks
    annotations = queries.metadata(ids)
    metadata = source.memory.agents.as_shown({id: json.loads(text) for id, _, text in annotations})
    for id, batch, _ in annotations:
        found[id]["annotation"] = Annotation(batch=batch, metadata=metadata[id])
    if source.memory.has_vault:
        for id, model, values in queries.picture_vectors(ids):
            found[id]["picture_vector"] = PictureVector(model=model, values=values)
        for id in queries.unfiled(ids):
            found[id]["unread"] = True
    return found


def _bookmarks(source: ExportSource) -> Iterator[list[schema.CheckpointLine]]:
    for rows in source.queries.checkpoint_batches():
        yield [
            schema.CheckpointLine(type="bookmark", name=name, position=position)
            for name, position in rows
            if re.match(schema.BOOKMARK, name) and abs(position) < schema.LATEST_POSITION
        ]


def _tombstones(source: ExportSource) -> Iterator[list[schema.Tombstone]]:
    for ids in source.queries.tombstone_batches(replica=not source.memory.has_vault):
        yield [schema.Tombstone(type="tombstone", id=id) for id in ids]
