"""The user's edits. New text passes the gate, as any other does."""

import re
from contextlib import nullcontext
from dataclasses import fields as dataclass_fields
from dataclasses import replace

from lapel.dates import Prefer, find_dates
from lapel.drafts import Draft, checked_text
from lapel.errors import InputError, NotFoundError
from lapel.gate.gate import Gate, Screened
from lapel.gate.masking import mask_secrets
from lapel.gate.names import NAME_PREDICATE
from lapel.gate.secrets import Line
from lapel.inputs import ME, Origin
from lapel.kinds import Episode, EventType, Fact, Fields, Kind, Procedure
from lapel.managers import core
from lapel.reasoning.reading import Reasoner, Scene
from lapel.records import Author, Operation, Record
from lapel.redaction import Redactor, with_text
from lapel.store import Store
from lapel.store.history import Cause

_EDITED = Cause(Operation.UPDATE, "edited", Author.USER)
_LONGEST_NAME = 4  # words
_STEP_NUMBER = re.compile(r"^\s*(?:\d+[.)]|[-*])\s*")


def existing(store: Store, id: str) -> Record:
    record = store.get(id) if isinstance(id, str) and id.isascii() else None
    if record is None:
        raise NotFoundError(f"No memory has the id {id!r}")
    return record


class Editor:
    def __init__(self, store: Store, reasoner: Reasoner, gate: Gate | None) -> None:
        """A replica has no gate: there, a secret is masked and dropped."""
        self._store = store
        self._reasoner = reasoner
        self._gate = gate

    def edit(self, id: str, text: str) -> None:
        with self._gate.lock if self._gate else nullcontext():
            old = existing(self._store, id)
            if old.kind is Kind.VAULT:
                raise InputError("A vault entry's text is its label: use `lapel vault set`")
            screened = self._screened(with_text(old, checked_text(text)))
            fields = self._fields(screened.record, old)
            with self._store.transaction():
                self._commit(replace(screened.record, fields=fields))
                if self._gate:
                    self._gate.mask_stored(screened)  # the old text may hold it too
                    self._gate.keep_secrets([screened])

    def complete(self, id: str, done: bool) -> None:
        with self._store.transaction():
            record = existing(self._store, id)
            if record.event_type is not EventType.COMMITMENT:
                raise InputError(f"{id} is not a commitment")
            assert isinstance(record.fields, Episode)
            ticked = replace(record, fields=replace(record.fields, done=done), author=Author.USER)
            self._store.put(ticked, replace(_EDITED, reason="ticked off" if done else "reopened"))

    def _screened(self, record: Record) -> Screened:
        if self._gate is None:
            masked = mask_secrets([Line(record.text, ME, Origin.TYPED)], 0, None)[0]
            return Screened(with_text(record, masked.text), Origin.TYPED)
        (screened,) = self._gate.screen([Draft(record, Origin.TYPED)])
        return replace(screened, record=self._gate.judge_edited(screened.record))

    def _commit(self, edited: Record) -> None:
        redactor = Redactor(self._store)
        if edited.private:
            redactor.withdraw(edited.id, replace(_EDITED, reason="its new text is private"))
        old = existing(self._store, edited.id)
        if not old.sources:
            redactor.follow_rewording(old, edited.text)
        new = replace(old, text=edited.text, fields=edited.fields, author=Author.USER)
        self._store.put(new, _EDITED)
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
            return replace(fields, **shared)
        return None


def _renamed(old: Fact, read: Fact | None, text: str) -> Fact:
    """The wearer's former names stay on as an alias, so that they are still masked."""
    bare = text.strip(" .") if len(text.split()) <= _LONGEST_NAME else old.object
    name = read.object if read and read.predicate == NAME_PREDICATE else bare
    return replace(old, object=name, alias=f"{old.alias} {old.object}".strip())
