"""Applying the cloud's changes on the hub. They never touch a private record."""

from collections.abc import Collection, Sequence

from lapel.privacy.names import name_pattern, wearer_names
from lapel.privacy.redaction import BLANK, Redactor
from lapel.store import Store
from lapel.store.circumstances import Circumstance
from lapel.store.history import Cause
from lapel.store.jobs import Stage
from lapel.store.outbox import FROM_CLOUD
from lapel.store.redaction_ids import RedactionIds
from lapel.sync.cascade import lost_words
from lapel.sync.messages import Change, Erase, Put, Withdraw
from lapel.sync.outbox import Outbox
from lapel.sync.serialize import Attachments, Serializer, cause_of, record_of
from lapel.text.spans import edits_between
from lapel.text.stopwords import STOPWORDS
from lapel.types.kinds import Episode
from lapel.types.records import Author, Operation, Record, Role

WITHDRAWN_NOT_HELD = "withdrawn/"
"""Before an id, a checkpoint: this hub withdrew that record, and its restored store lacks it."""

_WITHDRAWN = Cause(Operation.UPDATE, "it was made private before a restore", Author.USER)


class HubApplier:
    """Runs inside the caller's transaction."""

    def __init__(self, store: Store, own_ids: Collection[str], vector_model: str | None) -> None:
        """`own_ids` are the hub's id, and those of its earlier pairings."""
        self._store = store.with_hidden  # or a hidden record would pass for one that it lacks
        self._own_ids = own_ids
        self._names = name_pattern(wearer_names(store))
        self._outbox = Outbox(store)
        self._choice = self._outbox.choice
        self._marks = RedactionIds(store.database)
        self._serializer = Serializer(store)
        self._attachments = Attachments(store, vector_model)
        self._redactor = Redactor(store, spare_private=True, reinstates=self._reinstates)
        self._withdrawn: set[str] = set()

    def apply(self, changes: Sequence[Change], *, restored: bool = False) -> int:
        """Returns how many of the changes were new to the hub."""
        ids = [change.id for change in changes]
        self._outbox.known_to_cloud(ids)
        # Where both sides have changed a record, ours goes up first and the cloud settles it.
        ours = self._outbox.queued(ids)
        if restored:  # but not with words that have been erased since the backup
            ours -= {c.id for c in changes if isinstance(c, Put) and self._erases_words(c)}
        puts = [c for c in changes if isinstance(c, Put) and c.id not in ours]
        # Turns go first, since the records derived from them arrive with spans in their new text.
        # But a derived record that equals the hub's copy goes before them: afterwards it would
        # differ, and put back the spans that its turn has just moved.
        unchanged = self._unchanged([put for put in puts if put.record.sources])
        puts.sort(key=lambda put: (put.id not in unchanged, bool(put.record.sources)))
        removals = [
            c for c in changes if isinstance(c, Erase | Withdraw) and self._is_new_removal(c.id)
        ]
        self._withdrawn = {c.id for c in changes if isinstance(c, Withdraw)}
        return sum(map(self._put, puts)) + sum(map(self._remove, removals))

    def _reinstates(self, erased: Record) -> bool:
        """Whether to bring back the facts that it had retired, or to wait for the cloud's word.

        Only the cloud can tell if it was made private, or if another fact has taken its place.
        """
        if not self._store.outbox.known_among([erased.id]):
            return True
        return erased.kind not in self._choice.kinds and erased.id not in self._withdrawn

    def _erases_words(self, put: Put) -> bool:
        held = self._store.get(put.id)
        return held is not None and {*put.marks} > {*self._marks.of(held)}

    def _unchanged(self, puts: Sequence[Put]) -> set[str]:
        """The ids of the puts that equal the hub's own copy."""
        sent = {put.id: put.record for put in puts}
        held = (each for each in self._store.get_all(sent) if each.may_sync)
        return {each.id for each in held if self._serializer.shared(each) == sent[each.id]}

    def _is_new_removal(self, id: str) -> bool:
        held = self._store.get(id)
        return held.may_sync if held else not self._store.is_erased(id)

    def _remove(self, change: Erase | Withdraw) -> bool:
        held = self._store.get(change.id)
        is_ours = isinstance(change, Withdraw) and change.hub in self._own_ids
        if is_ours and held is None:
            self._store.checkpoints.set(WITHDRAWN_NOT_HELD + change.id, 1)
        if is_ours and held:
            self._redactor.withdraw(change.id, _WITHDRAWN)
        elif held is None or held.may_sync:
            self._redactor.erase(change.id, origin=FROM_CLOUD)
            self._redactor.follow_tombstone(change.id)
        self._outbox.arrived(change)
        return held is not None or any(each.id == change.id for each in self._redactor.erased)

    def _put(self, put: Put) -> bool:
        held = self._store.get(put.id)
        if self._store.is_erased(put.id) or (held and not held.may_sync):
            self._store.note_change(put.id)
            return False
        new = record_of(put.record)
        erases_words = held and {*put.marks} - {*self._marks.of(held)}
        if new.kind not in self._choice.kinds and not erases_words:
            return False
        if held and self._serializer.shared(held) == put.record:
            self._outbox.arrived(put)
            return self._keep_thumbnail(put, held)
        if held and {*self._marks.of(held)} - {*put.marks}:
            self._store.note_change(put.id)
            return False
        if self._has_lost_a_source(new):
            self._redactor.erase(put.id)
            self._store.note_change(put.id)
            return held is not None
        if held:
            new = self._serializer.over(held, new)
            self._update_dependents(held, new)
        vector = self._attachments.vector(put)
        self._store.put(new, cause_of(held, new, "elsewhere"), vector=vector, origin=FROM_CLOUD)
        via_cloud = isinstance(new.fields, Episode) and new.fields.via_cloud
        if held is None and not (new.sources or via_cloud):
            self._store.circumstances.put(new.id, Circumstance(from_another_hub=True))
        is_edited = held and held.text != new.text and new.author is Author.USER
        if is_edited or (self._names and self._names.search(f"{new.speaker}\n{new.text}")):
            self._store.jobs.add([new.id], Stage.GATE)  # only this hub has its names and vault
        self._keep_thumbnail(put, new)
        self._outbox.arrived(put)
        return True

    def _keep_thumbnail(self, put: Put, held: Record) -> bool:
        return self._choice.sends_thumbnails and self._attachments.keep_thumbnail(put, held)

    def _has_lost_a_source(self, record: Record) -> bool:
        """Whether another hub made it from a turn that has since been erased or made private."""
        ids = {source.id for source in record.sources if source.role is not Role.REPEATS}
        return any(map(self._store.is_erased, ids)) or any(
            not source.may_sync for source in self._store.get_all(ids)
        )

    def _update_dependents(self, held: Record, new: Record) -> None:
        """Drop what rested on a turn's changed words, and have the turn read again."""
        if held.sources or held.text == new.text:
            return
        if new.redactions > held.redactions:
            edits = edits_between(held.text, new.text)
            if BLANK in new.text:
                telling = {w for w in lost_words(held, new) if w.lower() not in STOPWORDS}
                self._redactor.blank_in_edited(held.id, edits, telling)
            self._redactor.follow_edits(held.id, edits, keep_edited=True)
        else:
            self._redactor.follow_rewording(held, new.text)
