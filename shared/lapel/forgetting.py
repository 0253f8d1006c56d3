"""What the user asks to forget: a record, a conversation, a person or a stretch of time."""

import re
from dataclasses import dataclass
from datetime import datetime

from lapel import graph
from lapel.drafts import MAX_NAME_LENGTH, checked_text
from lapel.editing import existing
from lapel.errors import InputError, NotFoundError
from lapel.gate.names import (
    NAME_MASK,
    mask_names,
    name_pattern,
    spellings,
    wearer_names,
    whole_words,
)
from lapel.records import Record, Role
from lapel.redaction import BLANK, Redactor, is_summary
from lapel.store import Selection, Store
from lapel.store.mentions import Part, entity_key
from lapel.store.rows import EPOCH
from lapel.store.stretches import FOREVER, Stretch, Time


@dataclass(frozen=True, slots=True)
class Erasure:
    erased: list[Record]
    blanked: list[Record]
    """Records that stay, as they read once the forgotten words are gone."""


@dataclass(frozen=True, slots=True)
class Target:
    id: str | None = None
    conversation: str | None = None
    person: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    def __post_init__(self) -> None:
        given = (self.id, self.conversation, self.person, self.since or self.until)
        if sum(each is not None for each in given) != 1:
            raise InputError("Name one thing to forget: an id, a conversation, a person or a time")
        if self.since and self.until and self.since >= self.until:
            raise InputError("The time to forget ends before it starts")


def forget(store: Store, target: Target, *, dry_run: bool) -> Erasure:
    redactor = Redactor(store)
    with store.transaction(keep=not dry_run):
        if target.person is not None:
            _forget_person(store, redactor, checked_text(target.person, "name", MAX_NAME_LENGTH))
        elif target.id is None:
            _forget_all(store, redactor, target)
        elif is_summary(record := existing(store, target.id)):
            _forget_all(store, redactor, Target(conversation=record.conversation))
        else:
            redactor.forget(record.id)
        return Erasure(redactor.erased, store.get_all(each.id for each in redactor.rewritten))


def _forget_all(store: Store, redactor: Redactor, target: Target) -> None:
    selection = Selection(
        conversation=target.conversation, since=target.since, until=target.until, outdated=True
    )
    records = store.select(selection) if str(target.conversation).isascii() else []
    if target.conversation is not None and not records:
        raise NotFoundError(f"No conversation has the id {target.conversation!r}")
    if target.conversation is None and store.stretches.kept:
        # Some of that time may still wait in the spool, or on a device that is out of range.
        until = min(target.until or FOREVER, store.clock())
        store.stretches.add(Time.FORGOTTEN, Stretch(max(target.since or EPOCH, EPOCH), until))
    _forget_what_stands_alone(store, redactor, records)
    # What derives from them follows; a fact that was also said at another time is made again.
    for record in records:
        if not record.sources:
            redactor.erase(record.id)


def _forget_what_stands_alone(store: Store, redactor: Redactor, records: list[Record]) -> None:
    """Those whose turns are only on another replica, and so cannot take them along."""
    for record in records:
        if record.sources and not any(store.has_known(source.id) for source in record.sources):
            redactor.forget(record.id)


def _forget_person(store: Store, redactor: Redactor, name: str) -> None:
    """What they said, and every turn that names them or states a fact about them."""
    # Of a relative who shares the wearer's surname, what may sync holds "Ana [me]".
    written = {name, *({mask_names(name, wearer_names(store))} - {NAME_MASK})}
    names = {each for form in written for each in graph.names_for(store, form)}
    about = [n for each in names for part in Part for n in store.mentions.of(each, part)]
    facts = list(store.numbered(about).values())
    proper = {fact.subject for fact in facts if entity_key(fact.alias) == entity_key(name)}
    pattern = re.compile(whole_words("|".join(map(spellings, written | proper))), re.IGNORECASE)
    told = [s.id for fact in facts for s in fact.sources if s.role is not Role.EXPLAINS]
    told += [echo.id for fact in facts for echo in store.echoes(fact.id)]
    # `containing` does not look into a mask, so such a name is sought by its parts.
    holders = store.containing((name_pattern([name]) if len(written) > 1 else None) or pattern)
    naming = [r.id for r in holders if pattern.search(f"{r.speaker}\n{r.text}")]
    _forget_what_stands_alone(store, redactor, facts + store.get_all(naming))
    for id in (*told, *naming, *(fact.id for fact in facts)):
        if store.get(id):
            redactor.erase(id)
    redactor.mask(store.containing(pattern, refs=True), pattern, BLANK, refs=True)
