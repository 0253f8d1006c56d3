"""The next changes for one hub, from the account's change log. The log holds ids alone."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import ValidationError

from lapel.privacy.audiences import CLOUD
from lapel.store import Store
from lapel.store.ancestry import Ancestry
from lapel.store.redaction_ids import RedactionIds
from lapel.sync.chunks import part_to_send_down
from lapel.sync.messages import (
    FULL_BYTES,
    MAX_CHANGES,
    Change,
    EncodedChanges,
    Erase,
    Part,
    Put,
    SyncRequest,
    Withdraw,
)
from lapel.sync.serialize import Serializer
from lapel.types.records import Record

_log = logging.getLogger(__name__)

_LOADED_AT_ONCE = 64


@dataclass(frozen=True, slots=True)
class ChangePage:
    load: EncodedChanges
    cursor: int
    more: bool
    part: Part | None = None


class ChangeFeed:
    def __init__(self, store: Store, request: SyncRequest, origin: str) -> None:
        self._store = store
        self._request = request
        self._origin = origin
        self._serializer = Serializer(store)

    def page(self) -> ChangePage:
        load, cursor = EncodedChanges(), self._request.cursor
        rows = self._store.replica.changes_after(cursor, self._origin, MAX_CHANGES)
        for (seq, _), change in zip(rows, self._changes([id for _, id in rows]), strict=True):
            encoded = change.encode() if change else b""
            if len(encoded) > FULL_BYTES:
                if load.encoded:
                    return ChangePage(load, cursor, more=True)
                part = part_to_send_down(encoded, self._request.gathered)
                return ChangePage(
                    load, seq if part.end == part.total else cursor, more=True, part=part
                )
            if encoded:
                load.add(encoded)
            cursor = seq
            if load.is_full:
                return ChangePage(load, cursor, more=True)
        if len(rows) == MAX_CHANGES:
            return ChangePage(load, cursor, more=True)
        return ChangePage(load, self._store.replica.end_of_log(), more=False)

    def _changes(self, ids: list[str]) -> Iterator[Change | None]:
        for start in range(0, len(ids), _LOADED_AT_ONCE):
            some = ids[start : start + _LOADED_AT_ONCE]
            records = {record.id: record for record in self._store.get_all(some)}
            vectors = self._store.vectors.quantised(some)
            ancestries = self._store.ancestries.of_all(records)
            for id in some:
                if id in records:
                    yield self._put(records[id], ancestries[id], vectors.get(id))
                else:
                    yield self._removal(id)

    def _put(self, record: Record, ancestry: Ancestry, vector: bytes | None) -> Put | None:
        """The record as a `Put`, or None if it is not to be sent.

        A kind that the hub does not sync is sent only if it has lost words: the hub may hold an
        older copy, which must lose them too.
        """
        if record.kind not in self._request.kinds and not record.redactions:
            return None
        try:
            return Put(
                op="put",
                record=self._serializer.shared(record),
                revisions=ancestry.revisions,
                edits=ancestry.edits,
                vector=vector,
                thumbnail=CLOUD.thumbnail(self._store, record)
                if self._request.thumbnails
                else None,
                marks=RedactionIds(self._store.database).of(record),
            )
        except ValidationError:
            _log.warning("The record %s does not fit the wire's format, and stays here", record.id)
            return None

    def _removal(self, id: str) -> Change:
        withdrawn_by = self._store.replica.withdrawn_by(id)
        return (
            Withdraw(op="withdraw", id=id, hub=withdrawn_by)
            if withdrawn_by
            else Erase(op="erase", id=id)
        )
