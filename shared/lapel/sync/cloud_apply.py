"""Applying a hub's changes in the cloud. It runs inside the caller's transaction."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from lapel.privacy.redaction import BLANK, Redactor, is_summary, with_words_replaced
from lapel.store import Store
from lapel.store.ancestry import Ancestry
from lapel.store.history import Cause
from lapel.store.redaction_ids import RedactionIds
from lapel.sync.cascade import ErasureCascade
from lapel.sync.conflicts import Resolution, intersection, merged_to_do, resolve_conflict
from lapel.sync.messages import Blank, Change, Erase, Limited, Put, SyncRequest, Withdraw
from lapel.sync.quota import Quota, weight
from lapel.sync.serialize import Attachments, Serializer, cause_of, record_of
from lapel.types.records import Operation, Record
from lapel.types.vectors import Vector
from lapel.write.managers.citations import follow_turns

_ON_A_HUB = "on a hub"
_SMALL_EDIT = 1000  # bytes by which a record may still grow in a full account


class CloudApplier:
    def __init__(self, store: Store, hub: str, origin: str, request: SyncRequest) -> None:
        self.taken: list[str] = []
        """The records that the cloud now has as the hub sent them."""
        self.marks: dict[str, tuple[str, ...]] = {}
        self.put_off: list[str] = []
        self.stale: list[str] = []
        self.limited: Limited | None = None
        self._store = store
        self._hub = hub
        self._cursor = request.cursor
        self._origin = origin
        self._serializer = Serializer(store)
        self._attachments = Attachments(store, request.vector_model)
        self._cascade = ErasureCascade(store, hub, request.kinds, request.cursor)
        self._blanked: list[tuple[Record, Record, bool]] = []
        self._marks = RedactionIds(store.database)
        self._erased: list[Record] = []
        self._intersected: list[str] = []
        self._unpacked: dict[str, tuple[Record, Vector | None]] = {}

    def apply(self, changes: Sequence[Change]) -> None:
        """Apply a batch.

        If it has several changes to one record, which no hub sends, the last wins.
        """
        last = {change.id: change for change in changes}
        for change in last.values():  # erasures first, since they free quota
            if isinstance(change, Blank):
                self._blank(change)
            elif not isinstance(change, Put):
                self._remove(change)
        if puts := {id: change for id, change in last.items() if isinstance(change, Put)}:
            self._put_all(puts)
        successors = filter(None, (put.record.replaced_by for put in puts.values()))
        self._cascade.after_successors_went(self._erased, {*successors, *last.keys() - puts.keys()})
        for id in self._intersected:
            self._cascade.after_intersection(id)
        for old, new, after_restore in self._blanked:
            self._cascade.after_redaction(old, new, after_restore=after_restore)
        # In this transaction, or the reply would send the hub records that the cloud derived from a
        # turn's former words.
        follow_turns(self._store, last)

    def _put_all(self, puts: dict[str, Put]) -> None:
        quota = Quota(self._store, self._store.replica.end_of_log())
        records = {record.id: record for record in self._store.get_all(puts)}
        ancestries = self._store.ancestries.of_all(records)
        erased = self._store.erased_among(puts)
        # In one go, which is quicker than between the writes.
        self._unpacked = {id: self._unpack(put) for id, put in puts.items()}
        derived = {id for id, put in puts.items() if put.record.sources and id not in records}
        first = [put for id, put in puts.items() if id not in derived]
        for put in chain(first, self._up_to_date([p for p in puts.values() if p.id in derived])):
            id = put.id
            held, ancestry = records.get(id), ancestries.get(id, Ancestry())
            if id in erased:
                self._store.note_change(id)
            elif not self._is_allowed(held, ancestry, put, quota):
                self.put_off.append(id)
            elif taken := self._put(held, ancestry, put):
                self.taken.append(id)
                if marks := self._marks.of(taken):
                    self.marks[id] = marks
        quota.save()
        self.limited = quota.limited

    def _up_to_date(self, new: Sequence[Put]) -> Iterator[Put]:
        """Leaves out the records that may quote words which their turns have lost here.

        Their hub sends what is left of them once it has those turns. It is a generator, so that it
        looks after the batch's own turns have been applied.
        """
        turns = {source[0] for put in new for source in put.record.sources}
        ahead = turns and self._store.replica.redacted_after(turns, self._cursor, self._origin)
        for put in new:
            if any(source[0] in ahead for source in put.record.sources):
                self.stale.append(put.id)
            else:
                yield put

    def _unpack(self, put: Put) -> tuple[Record, Vector | None]:
        return record_of(put.record), self._attachments.vector(put)

    def _is_allowed(self, held: Record | None, ancestry: Ancestry, put: Put, quota: Quota) -> bool:
        """Whether the quota lets this change in.

        Two changes always pass: one that erases words, and one in conflict with the cloud's copy,
        since the hub takes the cloud's change only after its own is settled.
        """
        if held is None:
            return quota.admits(weight(put))
        if {*put.marks} - {*self._marks.of(held)} or not put.ancestry.has_seen(ancestry.head):
            return True
        growth = len(put.record.text.encode()) - len(held.text.encode())
        if put.thumbnail and self._store.pictures.thumbnail(held.id) is None:
            growth += len(put.thumbnail)
        return quota.admits(growth if growth > _SMALL_EDIT else 0)

    def _remove(self, change: Erase | Withdraw) -> None:
        """Erase or withdraw a record.

        The hub sends the changes to its dependents, since only a hub knows which are private.
        """
        if self._store.is_erased(change.id):
            return
        if isinstance(change, Erase):
            self._erased += self._store.get_all([change.id])
        self._store.remove(change.id, origin=self._origin)
        if isinstance(change, Withdraw):
            self._store.replica.note_withdrawal(change.id, self._hub)
        self._cascade.after_erasure(change.id)
        Redactor(self._store).follow_tombstone(change.id)

    def _blank(self, change: Blank) -> None:
        held = self._store.get(change.id)
        if held is None:
            return
        if {*change.marks} - {*self._marks.of(held)}:
            blank = replace(
                with_words_replaced(held, lambda words: words and BLANK),
                ref=held.ref and BLANK,
                redactions=max(held.redactions + 1, change.redactions),
            )
            self._blanked.append((held, blank, True))
            held = self._store.put(blank, cause_of(held, blank, _ON_A_HUB))
            self._marks.adopt(held.id, change.marks)
        if held.text == BLANK and {*self._marks.of(held)} == {*change.marks}:
            self.taken.append(held.id)

    def _put(self, held: Record | None, ancestry: Ancestry, put: Put) -> Record | None:
        """Returns the record, if the cloud now has it as it was sent."""
        if held is None:
            return self._take(None, ancestry, put)
        if self._attachments.keep_thumbnail(put, held):
            self._store.note_change(put.id, self._origin)
        marks = self._marks.of(held)
        if self._serializer.shared(held) == put.record:
            self._agree(ancestry, marks, put)
            return held
        if held.kind is not put.record.kind:
            self._store.note_change(put.id)
            return None
        resolution = resolve_conflict(held, ancestry, marks, put)
        if resolution is Resolution.TAKE:
            if {*put.marks} - {*marks}:
                self._blanked.append((held, record_of(put.record), put.refill))
            elif self._merge_to_do(held, ancestry, put):
                return None
            return self._take(held, ancestry, put)
        self._store.ancestries.set(put.id, ancestry.over(put.ancestry))
        if resolution is Resolution.INTERSECT:
            common = intersection(held, record_of(put.record))
            self._blanked.append((held, common, put.refill))
            if common.text != put.record.text:  # or else the hub would not read it again
                self._intersected.append(held.id)
            self._store.put(common, cause_of(held, common, _ON_A_HUB))
            self._marks.adopt(put.id, put.marks)
        else:
            if not {*marks} - {*put.marks}:  # or else it may hold words that have been erased
                self._keep_in_history(held, record_of(put.record))
            self._store.note_change(put.id)
        return None

    def _merge_to_do(self, held: Record, ancestry: Ancestry, put: Put) -> bool:
        """Keep both a tick and a new text. Returns whether the hub's copy lacks one of them."""
        arrived = record_of(put.record)
        merged = merged_to_do(held, ancestry, arrived, put.ancestry)
        if merged == arrived:
            return False
        self._store.ancestries.set(put.id, put.ancestry.over(ancestry))
        self._store.put(merged, cause_of(held, merged, _ON_A_HUB))
        return True

    def _agree(self, ancestry: Ancestry, marks: Sequence[str], put: Put) -> None:
        """Both sides have come to the same record: keep the revisions and redaction ids of both.

        Every hub needs them all, or its next change would lose for lack of one.
        """
        sent = put.ancestry
        is_behind = not sent.has_seen(ancestry.head)
        both = ancestry.over(sent) if is_behind else sent.over(ancestry)
        if both != ancestry or {*put.marks} - {*marks}:
            self._store.ancestries.set(put.id, both)
            self._marks.adopt(put.id, put.marks)
            self._store.note_change(put.id, None if is_behind else self._origin)

    def _take(self, held: Record | None, ancestry: Ancestry, put: Put) -> Record:
        new, vector = self._unpacked[put.id]
        cause = cause_of(held, new, _ON_A_HUB)
        taken = self._store.put(new, cause, vector=vector, origin=self._origin)
        if put.thumbnail:
            self._attachments.keep_thumbnail(put, taken)
        self._marks.adopt(put.id, put.marks)
        if (both := put.ancestry.over(ancestry)) != ancestry:
            self._store.ancestries.set(put.id, both)
        return taken

    def _keep_in_history(self, held: Record, loser: Record) -> None:
        """Add the text that lost a conflict to the record's history, so that it can be restored."""
        if is_summary(held):
            return
        history, now = self._store.history, self._store.clock()
        if all(step.text != loser.text for step in history.of(held)):
            n = self._store.derivations.number(held.id)
            lost = Cause(Operation.UPDATE, f"changed {_ON_A_HUB} meanwhile", loser.author)
            history.note(n, lost, now, held.text)
            won = Cause(Operation.UPDATE, "the other change prevailed", held.author)
            history.note(n, won, now, loser.text)
