"""The user's edits. New text passes the gate, as any other does."""

import re
from dataclasses import fields as dataclass_fields
from dataclasses import replace
from datetime import date, datetime
from enum import Enum

from lapel.errors import InputError, NotFoundError
from lapel.privacy.drafts import MAX_NAME_LENGTH, checked_text
from lapel.privacy.gate import Gate
from lapel.privacy.names import NAME_PREDICATE
from lapel.privacy.redaction import EDITED as EDITED
from lapel.privacy.redaction import Redactor, with_text
from lapel.reasoning.interface import Reasoner, Scene
from lapel.store import Store
from lapel.store.history import Cause
from lapel.text.dates import Prefer, find_dates
from lapel.types.duplicates import is_twin
from lapel.types.inputs import ME, NAME_MASK, UNKNOWN, speaker_id
from lapel.types.kinds import Episode, EventType, Fact, Fields, Kind, Procedure
from lapel.types.records import Author, Operation, Record
from lapel.write.managers import core
from lapel.write.managers.facts import latest

RESTORED = Cause(Operation.UPDATE, "restored", Author.USER)
_DISPLACED = Cause(Operation.DELETE, "the fact that it had replaced was restored", Author.USER)
_BOTH_HOLD = Cause(Operation.UPDATE, "both facts are true", Author.USER)
_LONGEST_NAME = 4  # words
_STEP_NUMBER = re.compile(r"^\s*(?:\d+(?:\)|\.(?!\d))\s*|[-*]\s+)")
_OWNER_WORDS = {"me": ME, "i": ME, "you": ME, "myself": ME, "someone": UNKNOWN}
_OWN_NAME = re.compile(rf"{re.escape(NAME_MASK)}(?: {re.escape(NAME_MASK)})*")


class Keep(Enum):
    """An argument's default where None is a value too."""

    KEEP = "keep"

    def __repr__(self) -> str:
        return self.name


def existing(store: Store, id: str) -> Record:
    record = store.get(id) if isinstance(id, str) and id.isascii() else None
    if record is None:
        raise NotFoundError(f"No memory has the id {id!r}")
    return record


def to_do_fields(record: Record) -> Episode:
    if not isinstance(record.fields, Episode) or record.event_type is not EventType.COMMITMENT:
        raise InputError(f"{record.id} is not a commitment")
    return record.fields


def checked_due(due: date | str | None, today: date) -> date | None:
    """A day, or words for one. "" and "none" mean no date."""
    if due is None or (isinstance(due, str) and due.strip().lower() in ("", "none")):
        return None
    if isinstance(due, str) and len(found := find_dates(due, today, Prefer.FUTURE)) == 1:
        return found[0].last
    if isinstance(due, date):
        return due.date() if isinstance(due, datetime) else due
    raise InputError(f"{due!r} is not one day: try 2026-03-14, tomorrow, Friday or none")


def complete(store: Store, id: str, done: bool) -> None:
    with store.transaction():
        record = existing(store, id)
        ticked = replace(
            record, fields=replace(to_do_fields(record), done=done), author=Author.USER
        )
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
            if old.is_dismissed:
                raise InputError("That suggestion was dismissed: restore it first")
            unnamed = self._gate.screen_edit(old, with_text(old, checked_text(text)))
            screened = replace(unnamed, record=self._gate.judge_edited(unnamed.record))
            fields = self._fields(screened.record, old)
            with self._store.transaction():
                self._commit(replace(screened.record, fields=fields), cause)
                self._gate.mask_stored(screened)  # the old text may hold it too
                self._gate.keep_secrets([screened])
                self._gate.note_names([unnamed.record])

    def assign(self, id: str, owner: str | None, due: date | Keep | None) -> None:
        """Set who is to do a to-do, and when. An owner of None stays as it is."""
        with self._gate.lock:
            fields = to_do_fields(old := existing(self._store, id))
            is_private = False
            if owner is not None and owner != old.owner:
                owner, is_private = self.screened_owner(old, owner)
                fields = replace(fields, owner="" if owner == old.speaker else owner)
            if not isinstance(due, Keep):
                fields = replace(fields, due=due, due_guessed=False)
            if fields == old.fields:
                return
            with self._store.transaction():
                if is_private and not old.private:
                    Redactor(self._store).withdraw(id, replace(EDITED, reason="it is private now"))
                now = existing(self._store, id)
                new = replace(now, fields=replace(fields, done=now.done), author=Author.USER)
                self._store.put(new, replace(EDITED, reason="its owner or due date was set"))

    def screened_owner(self, to_do: Record, owner: str) -> tuple[str, bool]:
        """An owner syncs with its to-do, so it passes the gate. Also says if it is private."""
        name = " ".join(checked_text(owner, "owner", MAX_NAME_LENGTH).split())
        name = _OWNER_WORDS.get(name.casefold()) or speaker_id(name)
        if name in (ME, UNKNOWN):
            return name, False
        screened = self._gate.screen_edit(to_do, replace(to_do, text=name, private=False))
        if screened.caught:
            raise InputError("That looks like a secret. An owner is `me` or a person's name")
        judged = self._gate.judge_edited(screened.record)
        return _OWN_NAME.sub(ME, judged.text), judged.private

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
        fields = edited.fields
        if isinstance(fields, Episode | Fact):
            fields = replace(fields, verdict=None)  # its words are the user's now
        new = replace(old, text=edited.text, fields=fields, author=Author.USER)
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
            return _with_reworded_date(fields, old, record)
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


def _with_reworded_date(fields: Episode, old: Record, new: Record) -> Episode:
    """A due date may come from another turn or from the user, so only a new day replaces it."""
    before, after = (find_dates(each.text, each.at, Prefer.FUTURE)[-1:] for each in (old, new))
    if not after or (before and before[0].last == after[0].last):
        return fields
    return replace(fields, due=after[0].last, due_guessed=after[0].guessed)


def _coexisting(fact: Record) -> Record:
    assert isinstance(fact.fields, Fact)
    return replace(fact, fields=replace(fact.fields, coexists=True), author=Author.USER)


def _renamed(old: Fact, read: Fact | None, text: str) -> Fact:
    """The wearer's former names stay on as an alias, so that they are still masked."""
    bare = text.strip(" .") if len(text.split()) <= _LONGEST_NAME else old.object
    name = read.object if read and read.predicate == NAME_PREDICATE else bare
    return replace(old, object=name, alias=f"{old.alias} {old.object}".strip())
