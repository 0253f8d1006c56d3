"""Applying a hub's changes in the cloud. It runs inside the caller's transaction."""

from collections.abc import Sequence
from dataclasses import replace

from lapel.privacy.redaction import BLANK, Redactor, is_summary, with_words_replaced
from lapel.store import Store
from lapel.store.history import Cause
from lapel.store.redaction_ids import RedactionIds
from lapel.store.replica import Receipt
from lapel.sync.cascade import ErasureCascade
from lapel.sync.conflicts import Resolution, intersection, settle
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
        """What each record became, unless the hub is to be sent what stands instead."""
        self.marks: dict[str, tuple[str, ...]] = {}
        self.put_off: list[str] = []
        self.limited: Limited | None = None
        self._store = store
        self._hub = hub
        self._origin = origin
        self._sharer = Serializer(store)
        self._arrivals = Attachments(store, request.vector_model)
        self._follower = ErasureCascade(store, hub, request.kinds, request.cursor)
        self._blanked: list[tuple[Record, Record, bool]] = []
        self._marks = RedactionIds(store.database)
        self._receipts: list[Receipt] = []
        self._merged: list[str] = []
        self._unpacked: dict[str, tuple[Record, Vector | None]] = {}

    def take(self, changes: Sequence[Change]) -> None:
        """Of several changes to one record, which no hub sends, the last counts."""
        last = {change.id: change for change in changes}
        for change in last.values():  # first, since they make room
            if isinstance(change, Blank):
                self._blank(change)
            elif not isinstance(change, Put):
                self._end(change)
        if puts := {id: change for id, change in last.items() if isinstance(change, Put)}:
            self._put_all(puts)
        for id in self._merged:
            self._follower.follow_intersection(id)
        for old, new, doubtful in self._blanked:
            self._follower.follow_blanks(old, new, doubtful=doubtful)
        # Now, or the reply would hand the hub what the cloud had made of a turn's former words.
        follow_turns(self._store, last)

    def _put_all(self, puts: dict[str, Put]) -> None:
        allowance = Quota(self._store, self._store.replica.end_of_log())
        records = {record.id: record for record in self._store.get_all(puts)}
        erased = self._store.erased_among(puts)
        # In one go, which is quicker than between the writes.
        self._unpacked = {id: self._unpack(put) for id, put in puts.items()}
        for id, put in puts.items():
            held = records.get(id)
            if id in erased:
                self._store.note_change(id)
            elif not self._is_allowed(held, put, allowance):
                self.put_off.append(id)
            elif taken := self._put(held, put):
                self.versions[id] = taken.version
                if marks := self._marks.of(taken):
                    self.marks[id] = marks
        allowance.save()
        self.limited = allowance.limited
        self._store.replica.note_receipts(self._receipts)

    def _unpack(self, put: Put) -> tuple[Record, Vector | None]:
        return record_of(put.record), self._arrivals.vector(put)

    def _is_allowed(self, held: Record | None, put: Put, allowance: Quota) -> bool:
        """No limit holds up erased words, nor a conflict on which the cloud's own change waits."""
        if held is None:
            return allowance.admits(weight(put))
        if {*put.marks} - {*self._marks.of(held)} or 0 < put.base < held.version:
            return True
        growth = len(put.record.text.encode()) - len(held.text.encode())
        if put.thumbnail and self._store.pictures.thumbnail(held.id) is None:
            growth += len(put.thumbnail)
        return allowance.admits(growth if growth > _SMALL_EDIT else 0)

    def _end(self, change: Erase | Withdraw) -> None:
        """The hub sends what follows from it, since only a hub knows which of that is private."""
        if self._store.is_erased(change.id):
            return
        self._store.remove(change.id, origin=self._origin)
        if isinstance(change, Withdraw):
            self._store.replica.note_withdrawal(change.id, self._hub)
        self._follower.follow_end(change.id)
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
            return self._receipt(put, self._take(None, put))
        if self._arrivals.keep_thumbnail(put, held):
            self._store.note_change(put.id, self._origin)
        marks = self._marks.of(held)
        if self._sharer.shared(held) == put.record:
            self._adopt_marks(put, marks)
            return self._receipt(put, held)
        rebased = put if {*put.marks} - {*marks} else self._rebased(held, put)
        if rebased is None or held.kind is not put.record.kind:
            self._store.note_change(put.id)
            return None
        outcome = settle(held, rebased, marks)
        if outcome is Resolution.TAKE:
            if {*put.marks} - {*marks}:
                self._blanked.append((held, record_of(put.record), put.refill))
            return self._receipt(put, self._take(held, put))
        if outcome is Resolution.INTERSECT:
            common = intersection(held, record_of(put.record))
            self._blanked.append((held, common, put.refill))
            if common.text != put.record.text:  # or else the hub would not read it again
                self._merged.append(held.id)
            self._outrun(self._store.put(common, cause_of(held, common, _ON_A_HUB)), put.base)
            self._marks.adopt(put.id, put.marks)
        else:
            if not {*marks} - {*put.marks}:  # or else it may hold words that have been erased
                self._keep_in_history(held, record_of(put.record))
            self._store.note_change(put.id)
        return self._receipt(put, None)

    def _adopt_marks(self, put: Put, marks: Sequence[str]) -> None:
        """Two sides erased the same words. Other hubs need both marks, or their edits lose."""
        if {*put.marks} - {*marks}:
            self._marks.adopt(put.id, put.marks)
            self._store.note_change(put.id, self._origin)

    def _rebased(self, held: Record, put: Put) -> Put | None:
        """Place a change by the last one from its hub. None if this very change came before.

        The acknowledgement of that one may have been lost, or have reached another copy of the
        card. A hub's own count of a record's versions tells which of the two is the older.
        """
        receipt = self._store.replica.receipt(put.id, self._hub, put.base)
        if receipt is None:
            return put
        base, version, became = receipt.base, receipt.version, receipt.became
        if put.version < version:
            return put.model_copy(update={"refill": True})
        if base == put.base and put.version == version:
            # A cloned card may give the same number to another change.
            is_repeat = is_summary(held) or self._has_read(held, put.record.text)
            return None if is_repeat and not (put.refill and put.by_user) else put
        if put.version == version or became is None:
            return put
        if base > put.base and (not put.by_user or self._has_read(held, put.record.text)):
            return put
        if put.is_mere_copy and self._has_read(held, put.record.text):
            return put  # however many versions its card has counted
        return put.model_copy(update={"base": became})

    def _has_read(self, held: Record, text: str) -> bool:
        return any(step.text == text for step in self._store.history.of(held))

    def _take(self, held: Record | None, put: Put) -> Record:
        new, vector = self._unpacked[put.id]
        cause = cause_of(held, new, _ON_A_HUB)
        taken = self._store.put(new, cause, vector=vector, origin=self._origin)
        if put.thumbnail:
            self._arrivals.keep_thumbnail(put, taken)
        self._marks.adopt(put.id, put.marks)
        # Were a mere copy to count as newer, its sender would later outrank a real edit.
        return self._outrun(taken, put.base - put.is_mere_copy)

    def _outrun(self, record: Record, base: int) -> Record:
        """A restored cloud's count must pass those that the hubs remember."""
        if record.version > base:
            return record
        self._store.replica.set_version(record.id, base + 1)
        return replace(record, version=base + 1)

    def _keep_in_history(self, held: Record, loser: Record) -> None:
        if is_summary(held):
            return
        history, now = self._store.history, self._store.clock()
        if not self._has_read(held, loser.text):
            n = self._store.derivations.number(held.id)
            lost = Cause(Operation.UPDATE, f"changed {_ON_A_HUB} meanwhile", loser.author)
            history.note(n, lost, now, held.text)
            won = Cause(Operation.UPDATE, "the other change prevailed", held.author)
            history.note(n, won, now, loser.text)

    def _receipt(self, put: Put, became: Record | None) -> Record | None:
        sent = put.id, self._hub, put.base, put.version, put.record.redactions
        self._receipts.append(Receipt(*sent, became.version if became else None))
        return became
