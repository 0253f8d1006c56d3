"""The one place where a record is converted to its form on the wire, and back."""

from dataclasses import replace
from datetime import datetime, timedelta

from pydantic import TypeAdapter

from lapel.privacy.audiences import CLOUD
from lapel.privacy.names import NAME_MASK, name_pattern, wearer_names
from lapel.privacy.redaction import is_summary
from lapel.store import Store
from lapel.store.history import Cause
from lapel.store.rows import micros, moment
from lapel.sync.messages import Put, Shared
from lapel.types.kinds import EventType
from lapel.types.records import Operation, Record, Source
from lapel.types.vectors import Vector, restore

_SHARED: TypeAdapter[Shared] = TypeAdapter(Shared)


class Serializer:
    """Make one for each transaction: it reads the wearer's names once."""

    def __init__(self, store: Store) -> None:
        self._store = store.with_hidden  # or a hidden source would pass for one that may sync
        self.names = name_pattern(wearer_names(store))

    def masked(self, name: str) -> str:
        """A file's or a device's name, without the wearer's."""
        return self.names.sub(NAME_MASK, name) if self.names else name

    def shared(self, record: Record) -> Shared:
        if not CLOUD.sees(record):
            raise ValueError(f"The record {record.id} must stay on the hub")
        hidden = self._hidden_sources(record)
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
                "ref": record.ref and self.masked(record.ref),
                "sources": [
                    (s.id, s.start, s.end, s.role) for s in record.sources if s not in hidden
                ],
                "valid_from": record.valid_from and micros(record.valid_from),
                "valid_until": record.valid_until and micros(record.valid_until),
                "replaced_by": None if self._has_hidden_successor(record) else record.replaced_by,
                "redactions": record.redactions,
                "author": record.author,
            }
        )

    def over(self, held: Record, arrived: Record) -> Record:
        """`arrived`, with the parts of the hub's copy that never sync, such as private sources."""
        stays_retired = arrived.outdated and self._has_hidden_successor(held)
        return replace(
            arrived,
            ref=held.ref,
            sources=(*arrived.sources, *self._hidden_sources(held)),
            replaced_by=arrived.replaced_by or (held.replaced_by if stays_retired else None),
        )

    def _has_hidden_successor(self, record: Record) -> bool:
        successor = self._store.get(record.replaced_by) if record.replaced_by else None
        return successor is not None and not CLOUD.sees(successor)

    def _hidden_sources(self, record: Record) -> list[Source]:
        if not record.sources:
            return []
        sources = self._store.get_all(source.id for source in record.sources)
        hidden = {source.id for source in sources if not CLOUD.sees(source)}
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
        replaced_by=shared.replaced_by,
        redactions=shared.redactions,
        author=shared.author,
    )


class Attachments:
    """Takes the vectors and thumbnails out of one batch's puts."""

    def __init__(self, store: Store, vector_model: str | None) -> None:
        self._store = store
        self._same_model = vector_model == store.vector_model
        self._width = store.vectors.width()

    def vector(self, put: Put) -> Vector | None:
        """The put's vector if it is usable, or None to have the record embedded here.

        One vector of the wrong length would break every search.
        """
        if not (self._same_model and put.vector and any(put.vector)):
            return None
        self._width = self._width or len(put.vector)
        return restore(put.vector) if len(put.vector) == self._width else None

    def keep_thumbnail(self, put: Put, held: Record) -> bool:
        """Store the put's thumbnail, if it is valid and the record has none.

        Returns whether it did.
        """
        fits = held.event_type is EventType.SIGHTING and not held.redactions
        if not (fits and put.thumbnail and put.thumbnail[8:12] == b"WEBP"):
            return False
        if new := self._store.pictures.thumbnail(held.id) is None:
            self._store.pictures.keep(held.id, put.thumbnail, None)
        return new


def cause_of(held: Record | None, new: Record, where: str) -> Cause | None:
    """The step that a change from another replica adds to a record's history, if any."""
    if held is None or is_summary(new):
        return None
    if new.outdated and not held.outdated:
        return Cause(Operation.DELETE, f"retired {where}")
    if (held.text, held.fields, held.outdated) != (new.text, new.fields, new.outdated):
        return Cause(Operation.UPDATE, f"changed {where}", new.author)
    return None
