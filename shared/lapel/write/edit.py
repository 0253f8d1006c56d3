"""The user's edits. New text passes the gate, as any other does."""

import re
from dataclasses import fields as dataclass_fields
from dataclasses import replace

from lapel.errors import InputError, NotFoundError
from lapel.privacy.drafts import checked_text
from lapel.privacy.gate import Gate
from lapel.privacy.names import NAME_PREDICATE
from lapel.privacy.redaction import EDITED as EDITED
from lapel.privacy.redaction import Redactor, with_text
from lapel.reasoning.interface import Reasoner, Scene
from lapel.store import Store
from lapel.store.history import Cause
from lapel.text.dates import Prefer, find_dates
from lapel.types.duplicates import is_twin
from lapel.types.kinds import Episode, EventType, Fact, Fields, Kind, Procedure
from lapel.types.records import Author, Operation, Record
from lapel.write.managers import core
from lapel.write.managers.facts import latest

RESTORED = Cause(Operation.UPDATE, "restored", Author.USER)
_DISPLACED = Cause(Operation.DELETE, "the fact that it had replaced was restored", Author.USER)
_BOTH_HOLD = Cause(Operation.UPDATE, "both facts are true", Author.USER)
_LONGEST_NAME = 4  # words
_STEP_NUMBER = re.compile(r"^\s*(?:\d+(?:\)|\.(?!\d))\s*|[-*]\s+)")


def existing(store: Store, id: str) -> Record:
    record = store.get(id) if isinstance(id, str) and id.isascii() else None
    if record is None:
        raise NotFoundError(f"No memory has the id {id!r}")
    return record


def complete(store: Store, id: str, done: bool) -> None:
    with store.transaction():
        record = existing(store, id)
        if record.event_type is not EventType.COMMITMENT:
            raise InputError(f"{id} is not a commitment")
        assert isinstance(record.fields, Episode)
        ticked = replace(record, fields=replace(record.fields, done=done), author=Author.USER)
        store.put(ticked, replace(EDITED, reason="ticked off" if done else "reopened"))


def reinstate(store: Store, id: str, both: bool) -> None:
    """Unless `both` hold, the fact that took its place is retired in its turn."""
    with store.transaction():
        record = existing(store, id)
        if not record.outdated:
            return
        rival = latest(store, record)
        if rival and both:
            store.put(_coexisting(rival), _BOTH_HOLD)
            record = _coexisting(record)
        elif rival:
            until = max(store.clock(), rival.at)
            store.put(replace(rival, valid_until=until, replaced_by=id), _DISPLACED)
        current = replace(record, valid_until=None, replaced_by=None, author=Author.USER)
        store.put(current, _BOTH_HOLD if rival and both else RESTORED)
        if record.kind is Kind.CORE:
            core.compact(store, record.scope)


class Editor:
    def __init__(self, store: Store, reasoner: Reasoner, gate: Gate) -> None:
        self._store = store
        self._reasoner = reasoner
        self._gate = gate

    def edit(self, id: str, text: str, cause: Cause = EDITED) -> None:
        with self._gate.lock:
            old = existing(self._store, id)
            if old.kind is Kind.VAULT:
                raise InputError("A vault entry's text is its label: use `lapel vault set`")
            unnamed = self._gate.screen_edit(old, with_text(old, checked_text(text)))
            screened = replace(unnamed, record=self._gate.judge_edited(unnamed.record))
            fields = self._fields(screened.record, old)
            with self._store.transaction():
                self._commit(replace(screened.record, fields=fields), cause)
                self._gate.mask_stored(screened)  # the old text may hold it too
                self._gate.keep_secrets([screened])
                self._gate.note_names([unnamed.record])

    def restore(self, id: str, step: int | None, both: bool) -> None:
        record = existing(self._store, id)
        texts = [each.text for each in self._store.history.of(record)]
        if is_twin(record):
            raise InputError("That is a second copy of a memory which still holds: use that one")
        if both and not record.outdated:
            raise InputError("That memory is current: only a retired fact can hold beside another")
        if step is None and not record.outdated:
            step = max((at for at, text in enumerate(texts) if text != record.text), default=None)
            if step is None:
                raise InputError("That memory is current, and has no earlier text to restore")
        if step is not None and (not isinstance(step, int) or not 0 <= step < len(texts)):
            raise InputError(f"That memory's history has the steps 0 to {len(texts) - 1}")
        if step is not None and texts[step] != record.text:
            self.edit(id, texts[step], RESTORED)
        reinstate(self._store, id, both)

    def _commit(self, edited: Record, cause: Cause) -> None:
        redactor = Redactor(self._store)
        if edited.private:
            redactor.withdraw(edited.id, replace(EDITED, reason="its new text is private"))
        old = existing(self._store, edited.id)
        if not old.sources:
            redactor.follow_rewording(old, edited.text)
        new = replace(old, text=edited.text, fields=edited.fields, author=Author.USER)
        self._store.put(new, cause)
        if new.kind is Kind.CORE:
            core.compact(self._store, new.scope)

    def _fields(self, record: Record, old: Record) -> Fields:
        """The fields that restate the text have to follow it."""
        fields = record.fields
        if isinstance(fields, Procedure):
            description, *steps = filter(str.strip, record.text.splitlines())
            bare = tuple(_STEP_NUMBER.sub("", step) for step in steps)
            return replace(fields, description=description, steps=bare)
        if isinstance(fields, Episode) and fields.event_type is EventType.COMMITMENT:
            dates = find_dates(record.text, record.at, Prefer.FUTURE)
            return replace(fields, due=dates[-1].last if dates else None)
        if not isinstance(fields, Fact):
            return fields
        read = self._read(record, fields)
        if old.kind is Kind.CORE and old.predicate == NAME_PREDICATE:
            return _renamed(fields, read, record.text)
        return read or replace(fields, object="", object_type=None, condition="")

    def _read(self, record: Record, fields: Fact) -> Fact | None:
        turn = replace(record, kind=Kind.EPISODIC, fields=Episode(EventType.UTTERANCE))
        for claim in self._reasoner.read(Scene([turn])).claims:
            shared = {each.name: getattr(claim.fact, each.name) for each in dataclass_fields(Fact)}
            return replace(replace(fields, **shared), coexists=fields.coexists)
        return None


def _coexisting(fact: Record) -> Record:
    assert isinstance(fact.fields, Fact)
    return replace(fact, fields=replace(fact.fields, coexists=True), author=Author.USER)


def _renamed(old: Fact, read: Fact | None, text: str) -> Fact:
    """The wearer's former names stay on as an alias, so that they are still masked."""
    bare = text.strip(" .") if len(text.split()) <= _LONGEST_NAME else old.object
    name = read.object if read and read.predicate == NAME_PREDICATE else bare
    return replace(old, object=name, alias=f"{old.alias} {old.object}".strip())
