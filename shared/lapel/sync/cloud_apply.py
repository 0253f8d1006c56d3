"""Applying a hub's changes in the cloud. It runs inside the caller's transaction."""

from collections.abc import Sequence
from dataclasses import replace

from lapel.privacy.redaction import BLANK, Redactor, is_summary, with_words_replaced
from lapel.store import Store
from lapel.store.history import Cause
from lapel.store.redaction_ids import RedactionIds
from lapel.store.replica import Receipt
from lapel.sync.cascade import ErasureCascade
from lapel.sync.conflicts import Resolution, intersection, resolve_conflict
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
        self.versions: dict[str, int] = {}
        """The cloud's new version of each record that it took as the hub sent it."""
        self.marks: dict[str, tuple[str, ...]] = {}
        self.put_off: list[str] = []
        self.limited: Limited | None = None
        self._store = store
        self._hub = hub
        self._origin = origin
        self._serializer = Serializer(store)
        self._attachments = Attachments(store, request.vector_model)
        self._cascade = ErasureCascade(store, hub, request.kinds, request.cursor)
        self._blanked: list[tuple[Record, Record, bool]] = []
        self._marks = RedactionIds(store.database)
        self._receipts: list[Receipt] = []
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
        erased = self._store.erased_among(puts)
        # In one go, which is quicker than between the writes.
        self._unpacked = {id: self._unpack(put) for id, put in puts.items()}
        for id, put in puts.items():
            held = records.get(id)
            if id in erased:
                self._store.note_change(id)
            elif not self._is_allowed(held, put, quota):
                self.put_off.append(id)
            elif taken := self._put(held, put):
                self.versions[id] = taken.version
                if marks := self._marks.of(taken):
                    self.marks[id] = marks
        quota.save()
        self.limited = quota.limited
        self._store.replica.note_receipts(self._receipts)

    def _unpack(self, put: Put) -> tuple[Record, Vector | None]:
        return record_of(put.record), self._attachments.vector(put)

    def _is_allowed(self, held: Record | None, put: Put, quota: Quota) -> bool:
        """Whether the quota lets this change in.

        Two changes always pass: one that erases words, and one in conflict with the cloud's copy,
        since the hub takes the cloud's change only after its own is settled.
        """
        if held is None:
            return quota.admits(weight(put))
        if {*put.marks} - {*self._marks.of(held)} or 0 < put.base < held.version:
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
        if (held.text, held.redactions) == (BLANK, change.redactions):
            self.versions[held.id], self.marks[held.id] = held.version, self._marks.of(held)

    def _put(self, held: Record | None, put: Put) -> Record | None:
        if held is None:
            return self._note_receipt(put, self._store_put(None, put))
        if self._attachments.keep_thumbnail(put, held):
            self._store.note_change(put.id, self._origin)
        marks = self._marks.of(held)
        if self._serializer.shared(held) == put.record:
            self._adopt_marks(put, marks)
            return self._note_receipt(put, held)
        rebased = put if {*put.marks} - {*marks} else self._rebased(held, put)
        if rebased is None or held.kind is not put.record.kind:
            self._store.note_change(put.id)
            return None
        resolution = resolve_conflict(held, rebased, marks)
        if resolution is Resolution.TAKE:
            if {*put.marks} - {*marks}:
                self._blanked.append((held, record_of(put.record), put.refill))
            return self._note_receipt(put, self._store_put(held, put))
        if resolution is Resolution.INTERSECT:
            common = intersection(held, record_of(put.record))
            self._blanked.append((held, common, put.refill))
            if common.text != put.record.text:  # or else the hub would not read it again
                self._intersected.append(held.id)
            self._with_version_above(
                self._store.put(common, cause_of(held, common, _ON_A_HUB)), put.base
            )
            self._marks.adopt(put.id, put.marks)
        else:
            if not {*marks} - {*put.marks}:  # or else it may hold words that have been erased
                self._keep_in_history(held, record_of(put.record))
            self._store.note_change(put.id)
        return self._note_receipt(put, None)

    def _adopt_marks(self, put: Put, marks: Sequence[str]) -> None:
        """Both sides erased the same words: keep both sets of redaction ids.

        Other hubs need them all too, or their edits would lose for lack of one.
        """
        if {*put.marks} - {*marks}:
            self._marks.adopt(put.id, put.marks)
            self._store.note_change(put.id, self._origin)

    def _rebased(self, held: Record, put: Put) -> Put | None:
        """`put`, with `base` or `refill` corrected by the receipt of this hub's last change to it.

        Returns None if this very change came before. The reply to that last change may have been
        lost, or have gone to another copy of the hub, restored or cloned, so `base` may be stale.
        The hub's own version numbers tell which of the two changes is older.
        """
        receipt = self._store.replica.receipt(put.id, self._hub, put.base)
        if receipt is None:
            return put
        base, version, became = receipt.base, receipt.version, receipt.became
        if put.version < version:
            return put.model_copy(update={"refill": True})
        if base == put.base and put.version == version:
            # A cloned hub may give the same version to a different change, so compare the text.
            is_repeat = is_summary(held) or self._has_had_text(held, put.record.text)
            return None if is_repeat and not (put.refill and put.by_user) else put
        if put.version == version or became is None:
            return put
        if base > put.base and (not put.by_user or self._has_had_text(held, put.record.text)):
            return put
        if put.is_mere_copy and self._has_had_text(held, put.record.text):
            return put  # an old text, however high its version is
        return put.model_copy(update={"base": became})

    def _has_had_text(self, held: Record, text: str) -> bool:
        return any(step.text == text for step in self._store.history.of(held))

    def _store_put(self, held: Record | None, put: Put) -> Record:
        new, vector = self._unpacked[put.id]
        cause = cause_of(held, new, _ON_A_HUB)
        taken = self._store.put(new, cause, vector=vector, origin=self._origin)
        if put.thumbnail:
            self._attachments.keep_thumbnail(put, taken)
        self._marks.adopt(put.id, put.marks)
        # A plain refill may stay at its base version. If it counted as newer, its hub would later
        # win against a real edit.
        return self._with_version_above(taken, put.base - put.is_mere_copy)

    def _with_version_above(self, record: Record, base: int) -> Record:
        """Raise the record's version above `base`: a restored cloud's may be behind the hubs'."""
        if record.version > base:
            return record
        self._store.replica.set_version(record.id, base + 1)
        return replace(record, version=base + 1)

    def _keep_in_history(self, held: Record, loser: Record) -> None:
        """Add the text that lost a conflict to the record's history, so that it can be restored."""
        if is_summary(held):
            return
        history, now = self._store.history, self._store.clock()
        if not self._has_had_text(held, loser.text):
            n = self._store.derivations.number(held.id)
            lost = Cause(Operation.UPDATE, f"changed {_ON_A_HUB} meanwhile", loser.author)
            history.note(n, lost, now, held.text)
            won = Cause(Operation.UPDATE, "the other change prevailed", held.author)
            history.note(n, won, now, loser.text)

    def _note_receipt(self, put: Put, became: Record | None) -> Record | None:
        sent = put.id, self._hub, put.base, put.version, put.record.redactions
        self._receipts.append(Receipt(*sent, became.version if became else None))
        return became
