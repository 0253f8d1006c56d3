"""The user's edits. New text passes the gate, as any other does."""

import re
from contextlib import nullcontext
from dataclasses import asdict, replace

from lapel.drafts import Draft, checked_text
from lapel.errors import InputError, NotFoundError
from lapel.gate.gate import Gate, Screened
from lapel.gate.masking import mask_secrets
from lapel.gate.secrets import Line
from lapel.inputs import ME, UNKNOWN, Origin
from lapel.kinds import CoreFact, Episode, EventType, Fact, Fields, Kind, Procedure
from lapel.managers import core
from lapel.reasoning.reading import Reasoner, Scene
from lapel.records import Author, Operation, Record
from lapel.redaction import Redactor, with_text
from lapel.store import Store
from lapel.store.history import Cause
from lapel.text import Edit

_EDITED = Cause(Operation.UPDATE, "edited", Author.USER)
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
            screened, names = self._screened(with_text(old, checked_text(text)))
            fields = self._fields(screened.record)
            with self._store.transaction():
                self._commit(replace(screened.record, fields=fields))
                if self._gate:
                    self._gate.keep_secrets([screened])
                    self._gate.hide_names(names)

    def complete(self, id: str, done: bool) -> None:
        with self._store.transaction():
            record = existing(self._store, id)
            if record.event_type is not EventType.COMMITMENT:
                raise InputError(f"{id} is not a commitment")
            assert isinstance(record.fields, Episode)
            ticked = replace(record, fields=replace(record.fields, done=done), author=Author.USER)
            self._store.put(ticked, replace(_EDITED, reason="ticked off" if done else "reopened"))

    def _screened(self, record: Record) -> tuple[Screened, set[str]]:
        if self._gate is None:
            masked = mask_secrets([Line(record.text, ME, Origin.TYPED)], 0, None)[0]
            return Screened(with_text(record, masked.text), Origin.TYPED), set()
        screened = self._gate.screen([Draft(record, Origin.TYPED)])[0]
        # Whoever spoke first, an "I" that is typed into a derived record may be the wearer.
        speaker = UNKNOWN if record.sources and record.speaker != ME else record.speaker
        judged = self._gate.judge([replace(screened.record, speaker=speaker)])
        passed = replace(judged.records[0], speaker=record.speaker)
        return replace(screened, record=passed), judged.new_names

    def _commit(self, edited: Record) -> None:
        redactor = Redactor(self._store)
        if edited.private:
            redactor.withdraw(edited.id, replace(_EDITED, reason="its new text is private"))
        old = existing(self._store, edited.id)
        if not old.sources:
            redactor.follow_edits(old.id, [Edit(0, len(old.text), edited.text)], keep_edited=True)
            self._store.jobs.add([old.id])
        new = replace(old, text=edited.text, fields=edited.fields, author=Author.USER)
        self._store.put(new, _EDITED)
        if new.kind is Kind.CORE:
            core.compact(self._store, new.scope)

    def _fields(self, record: Record) -> Fields:
        """The fields that restate the text have to follow it."""
        fields = record.fields
        if isinstance(fields, Procedure):
            description, *steps = filter(str.strip, record.text.splitlines())
            bare = tuple(_STEP_NUMBER.sub("", step) for step in steps)
            return replace(fields, description=description, steps=bare)
        if not isinstance(fields, Fact):
            return fields
        turn = replace(record, kind=Kind.EPISODIC, fields=Episode(EventType.UTTERANCE))
        claims = self._reasoner.read(Scene([turn])).claims
        if not claims:
            return replace(fields, object="", object_type=None, condition="")
        read = asdict(claims[0].fact)
        if isinstance(claims[0].fact, CoreFact):
            del read["block"]
        return replace(fields, **read)
