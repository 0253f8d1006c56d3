"""The hub's queue of changes, as messages. `store.outbox` has its tables."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from lapel.privacy.audiences import CLOUD
from lapel.settings import SyncSettings
from lapel.store import Store
from lapel.store.ancestry import Ancestry
from lapel.store.outbox import QueuedChange
from lapel.store.redaction_ids import RedactionIds
from lapel.sync.messages import MAX_CHANGES, Blank, Change, Erase, Put, Withdraw
from lapel.sync.serialize import Serializer
from lapel.types.records import Record

_CHOICE = "sync_choice"
_LOADED_AT_ONCE = 64


@dataclass(frozen=True, slots=True)
class OutgoingChange:
    """A change on its way. If its record changes meanwhile, that gets a new `seq`."""

    seq: int
    id: str
    version: int
    """The hub's own version of the record, or 0 if the change does not hold the record."""
    change: Change | None
    """None if the wire's format cannot hold the record."""


class Outbox:
    def __init__(self, store: Store, hold_after: int | None = None) -> None:
        """With `hold_after`, a turn in a later row waits for three more of its conversation.

        Any of them may show it to be a secret, as "that's my PIN" does. What quotes it waits too.
        """
        self.limited = False
        """While the cloud takes no new records, only changes to those that it has are ready."""
        self._hold_after = hold_after
        self._store = store.with_hidden  # or a hidden record would pass for an erased one
        self._tables = store.outbox
        self._marks = RedactionIds(store.database)

    def __len__(self) -> int:
        return self._tables.count(self.choice.kinds)

    @property
    def choice(self) -> SyncSettings:
        return SyncSettings.model_validate_json(self._store.meta(_CHOICE) or "{}")

    def choose(self, new: SyncSettings) -> bool:
        """Queue what an earlier choice held back. Returns whether anything was switched on."""
        if (old := self.choice) == new:
            return False
        self._store.set_meta(_CHOICE, new.model_dump_json())
        added = [kind for kind in new.kinds if kind not in old.kinds]
        self._tables.queue_changed(added)
        self._tables.refill_records(added)
        if pictures := new.sends_thumbnails and not old.sends_thumbnails:
            self._tables.refill_thumbnails(new.kinds)
        return pictures or bool(added)

    @property
    def has_ready(self) -> bool:
        return bool(self._ready(1))

    @property
    def has_unparked(self) -> bool:
        return self._tables.has_unparked(self.choice.kinds)

    @property
    def oldest(self) -> int | None:
        """The capture time of the oldest record that the cloud has yet to get."""
        return self._tables.oldest_unsent(self.choice.kinds)

    def queued(self, ids: Collection[str]) -> set[str]:
        return self._tables.queued_among(ids, self.choice.kinds)

    def entries(self, hub: str, after: int = 0) -> Iterator[OutgoingChange]:
        """All that is ready, built from the records as they stand. They stay queued till `done`."""
        serializer, choice = Serializer(self._store), self.choice
        while rows := self._ready(MAX_CHANGES, after):
            for start in range(0, len(rows), _LOADED_AT_ONCE):
                yield from self._built(
                    rows[start : start + _LOADED_AT_ONCE], hub, serializer, choice
                )
            after = rows[-1].seq

    def stand(self, entries: Collection[OutgoingChange]) -> bool:
        """Whether none of these entries' records has changed since the entry was built."""
        return self._tables.has_all([each.seq for each in entries])

    def done(
        self,
        entries: Sequence[OutgoingChange],
        taken: Collection[str],
        marks: Mapping[str, Sequence[str]],
    ) -> None:
        """Dequeue acknowledged entries. The cloud has those in `taken` as they were sent."""
        self._tables.drop(entry.seq for entry in entries)
        self._tables.note_in_step(
            (entry.id, _redactions(entry.change), entry.version)
            for entry in entries
            if isinstance(entry.change, Put | Blank) and entry.id in taken
        )
        for id, new in marks.items():
            self._marks.adopt(id, new)

    def arrived(self, change: Change) -> None:
        """Note that the hub's copy now follows this change from the cloud."""
        self._tables.drop_if_from_cloud(change.id)
        if isinstance(change, Put):
            self._tables.note_in_step_now(change.id)
            own = self._store.ancestries.of(change.id)
            if (ancestry := change.ancestry.over(own)) != own:
                self._store.ancestries.set(change.id, ancestry)
            if change.marks:
                self._marks.set(change.id, change.marks)

    def known_to_cloud(self, ids: Iterable[str]) -> None:
        """From now on, the cloud is told if these records are erased or made private."""
        self._tables.note_known(ids)

    def park(self, entries: Iterable[OutgoingChange]) -> None:
        """Skip these entries for the rest of this run. They stay queued."""
        self._tables.park(entry.seq for entry in entries)

    def refill(self, *, doubt_queued: bool = False) -> None:
        """Queue all that the cloud should have.

        With `doubt_queued`, for a restored hub, what is queued already becomes a refill too.
        """
        if doubt_queued:
            self._tables.mark_all_as_refills()
        self._tables.refill_known()
        self._tables.refill_records(self.choice.kinds)

    def drop_unsendable(self, through: int = 2**62) -> None:
        self._tables.drop_unsendable(self.choice.kinds, through)

    def _ready(self, limit: int, after: int = 0) -> list[QueuedChange]:
        return self._tables.ready(
            self.choice.kinds, limit, after, only_known=self.limited, hold_after=self._hold_after
        )

    def _built(
        self, rows: Sequence[QueuedChange], hub: str, serializer: Serializer, choice: SyncSettings
    ) -> Iterator[OutgoingChange]:
        ids = [row.id for row in rows]
        records = {record.id: record for record in self._store.get_all(ids)}
        vectors = self._store.vectors.quantised(ids)
        ancestries = self._store.ancestries.of_all(records)
        for row in rows:
            record = records.get(row.id)
            marks = self._marks.of(record) if record else ()
            change: Change | None
            if record is None:
                change = Erase(op="erase", id=row.id)
            elif not CLOUD.sees(record):
                change = Withdraw(op="withdraw", id=row.id, hub=hub)
            elif record.kind in choice.kinds or _has_only_lost_words(record, row):
                thumbnail = (
                    CLOUD.thumbnail(self._store, record) if choice.sends_thumbnails else None
                )
                ancestry, vector = ancestries[row.id], vectors.get(row.id)
                change = _put(record, ancestry, row, serializer, marks, vector, thumbnail)
            else:
                change = Blank(op="blank", id=row.id, redactions=record.redactions, marks=marks)
            version = record.version if record and isinstance(change, Put) else 0
            yield OutgoingChange(row.seq, row.id, version, change)


def _has_only_lost_words(record: Record, row: QueuedChange) -> bool:
    """Whether each change since the last sync was a redaction, so no word is new to the cloud."""
    lost = record.redactions - row.base_redactions
    return bool(row.own_version) and record.version - row.own_version == lost > 0


def _put(
    record: Record,
    ancestry: Ancestry,
    row: QueuedChange,
    serializer: Serializer,
    marks: tuple[str, ...],
    vector: bytes | None,
    thumbnail: bytes | None,
) -> Put | None:
    try:
        return Put(
            op="put",
            record=serializer.shared(record),
            revisions=ancestry.revisions,
            edits=ancestry.edits,
            vector=vector,
            thumbnail=thumbnail,
            marks=marks,
            refill=bool(row.refill),
        )
    except ValidationError:
        return None


def _redactions(change: Put | Blank) -> int:
    return change.redactions if isinstance(change, Blank) else change.record.redactions
