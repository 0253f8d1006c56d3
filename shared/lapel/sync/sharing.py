"""The one place where a record becomes something that may travel, and back."""

from dataclasses import replace
from datetime import datetime, timedelta

from pydantic import TypeAdapter

from lapel.gate.names import NAME_MASK, name_pattern, wearer_names
from lapel.models.embedder import Vector
from lapel.records import Operation, Record, Source
from lapel.redaction import is_summary
from lapel.store import Store
from lapel.store.history import Cause
from lapel.store.rows import micros, moment
from lapel.store.vectors import restore
from lapel.sync.messages import Put, Shared

_SHARED: TypeAdapter[Shared] = TypeAdapter(Shared)


class Sharer:
    """Make one for each transaction: it reads the wearer's names once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.names = name_pattern(wearer_names(store))

    def shared(self, record: Record) -> Shared:
        if not record.may_sync:
            raise ValueError(f"The record {record.id} must stay on the hub")
        hidden = self._hidden_sources(record)
        ref = self.names.sub(NAME_MASK, record.ref) if self.names and record.ref else record.ref
        return _SHARED.validate_python(
            {
                "id": record.id,
                "kind": record.kind,
                "text": record.text,
                "fields": record.fields,
                "speaker": record.speaker,
                "at": micros(record.at),
                "utc_offset": int((record.at.utcoffset() or timedelta()).total_seconds()),
                "conversation": record.conversation,
                "ref": ref,
                "sources": [
                    (s.id, s.start, s.end, s.role) for s in record.sources if s not in hidden
                ],
                "valid_from": record.valid_from and micros(record.valid_from),
                "valid_until": record.valid_until and micros(record.valid_until),
                "redactions": record.redactions,
                "author": record.author,
            }
        )

    def put(self, record: Record) -> Put:
        sql = "SELECT vector FROM vectors JOIN records USING (n) WHERE id = ?"
        vector = self._store.database.value(sql, record.id)
        return Put(op="put", record=self.shared(record), version=record.version, vector=vector)

    def over(self, held: Record, arrived: Record) -> Record:
        """What arrived, with those parts of the hub's own copy that never left."""
        return replace(
            arrived,
            ref=held.ref,
            sources=(*arrived.sources, *self._hidden_sources(held)),
            replaced_by=held.replaced_by if arrived.outdated else None,
        )

    def _hidden_sources(self, record: Record) -> list[Source]:
        if not record.sources:
            return []
        sources = self._store.get_all(source.id for source in record.sources)
        hidden = {source.id for source in sources if not source.may_sync}
        return [source for source in record.sources if source.id in hidden]


def record_of(shared: Shared) -> Record:
    def when(microseconds: int | None) -> datetime | None:
        return None if microseconds is None else moment(microseconds, shared.utc_offset)

    return Record(
        id=shared.id,
        kind=shared.kind,
        text=shared.text,
        fields=shared.fields,
        at=moment(shared.at, shared.utc_offset),
        speaker=shared.speaker,
        conversation=shared.conversation,
        ref=shared.ref,
        sources=tuple(Source(*source) for source in shared.sources),
        valid_from=when(shared.valid_from),
        valid_until=when(shared.valid_until),
        redactions=shared.redactions,
        author=shared.author,
    )


def usable_vector(store: Store, put: Put, model: str | None) -> Vector | None:
    """None leaves the record to be embedded here. One odd vector would break every search."""
    if not put.vector or not any(put.vector) or model != store.vector_model:
        return None
    width = store.database.value("SELECT length(vector) FROM vectors LIMIT 1")
    return restore(put.vector) if width in (None, len(put.vector)) else None


def cause_of(held: Record | None, new: Record, where: str) -> Cause | None:
    """The step that a change from another replica adds to a record's history, if any."""
    if held is None or is_summary(new):
        return None
    if new.outdated and not held.outdated:
        return Cause(Operation.DELETE, f"retired {where}")
    if (held.text, held.fields, held.outdated) != (new.text, new.fields, new.outdated):
        return Cause(Operation.UPDATE, f"changed {where}", new.author)
    return None
