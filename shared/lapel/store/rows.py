"""How a record is laid out in the `records` table."""

from datetime import UTC, datetime, timedelta, timezone
from functools import cache, lru_cache

from pydantic import TypeAdapter

from lapel.store.database import Row
from lapel.types.kinds import FIELDS, Fields, Kind
from lapel.types.records import Author, Record, Source

COLUMNS = (
    "id, kind, event_type, speaker, at, utc_offset, private, conversation, ref, valid_from, "
    "valid_until, replaced_by, version, redactions, author, scope, fields, text"
)

HIDDEN = "hidden:"
"""The prefix on a hidden record's scope, which takes it out of every `Selection` and listing."""

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def micros(moment: datetime) -> int:
    return (moment - EPOCH) // _MICROSECOND


def moment(microseconds: int, utc_offset: int = 0) -> datetime:
    return (EPOCH + microseconds * _MICROSECOND).astimezone(_zone(utc_offset))


@lru_cache(maxsize=64)
def _zone(utc_offset: int) -> timezone:
    return timezone(timedelta(seconds=utc_offset))


@cache
def fields_adapter(kind: Kind) -> TypeAdapter[Fields]:
    """Converts and checks the own fields of one kind."""
    return TypeAdapter(FIELDS[kind])


@lru_cache(maxsize=64)  # every turn has the same fields
def _fields(kind: Kind, text: str) -> Fields:
    return fields_adapter(kind).validate_json(text)


def to_row(record: Record) -> Row:
    return (
        record.id,
        record.kind,
        record.event_type,
        record.speaker,
        micros(record.at),
        int((record.at.utcoffset() or timedelta()).total_seconds()),
        record.private,
        record.conversation,
        record.ref,
        record.valid_from and micros(record.valid_from),
        record.valid_until and micros(record.valid_until),
        record.replaced_by,
        record.version,
        record.redactions,
        record.author,
        record.scope,
        fields_adapter(record.kind).dump_json(record.fields, exclude_defaults=True).decode(),
        record.text,
    )


def from_row(row: Row, sources: tuple[Source, ...], source_refs: list[str]) -> Record:
    id, kind, _, speaker, at, offset, private, conversation, ref, since, until, *rest = row
    replaced_by, version, redactions, author, scope, fields, text = rest
    return Record(
        id=id,
        kind=Kind(kind),
        text=text,
        fields=_fields(Kind(kind), fields),
        at=moment(at, offset),
        speaker=speaker,
        private=bool(private),
        conversation=conversation,
        ref=ref,
        refs=tuple(dict.fromkeys(source_refs if ref is None else [ref, *source_refs])),
        sources=sources,
        valid_from=None if since is None else moment(since, offset),
        valid_until=None if until is None else moment(until, offset),
        replaced_by=replaced_by,
        version=version,
        redactions=redactions,
        author=Author(author),
        scope=scope,
    )
