"""Every way in which records are erased. `memory.erasures` calls these, and does what follows."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from lapel.errors import InputError, NotFoundError
from lapel.privacy.drafts import MAX_NAME_LENGTH, checked_text
from lapel.privacy.names import (
    NAME_MASK,
    mask_names,
    name_pattern,
    spellings,
    wearer_names,
    whole_words,
)
from lapel.privacy.redaction import BLANK, Redactor, is_summary
from lapel.store import Selection, Store, graph
from lapel.store.agent_queries import ids_in_scopes
from lapel.store.database import is_hub
from lapel.store.intervals import FOREVER, Interval, IntervalKind
from lapel.store.mentions import MentionPart, entity_key
from lapel.store.rows import EPOCH
from lapel.store.voice_prints import VoicePrints
from lapel.types.kinds import Kind
from lapel.types.records import WEARER_SCOPE, Record, Role
from lapel.types.scopes import Scope
from lapel.write import pending_erasures
from lapel.write.agent_memories import is_listed, told_in
from lapel.write.edit import existing
from lapel.write.pending_erasures import Person

_PRINTS_KEPT = 10
_ID = re.compile(rf"[ -~]{{1,{MAX_NAME_LENGTH}}}")


@dataclass(frozen=True, slots=True)
class Erasure:
    erased: list[Record]
    blanked: list[Record]
    """Records that stay, as they read once the forgotten words are gone."""
    request: str | None = None
    """In the cloud, the id of the request by which the hubs forget what only they hold."""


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

    @property
    def what(self) -> Literal["record", "conversation", "person", "time"]:
        if self.id is not None:
            return "record"
        if self.conversation is not None:
            return "conversation"
        return "time" if self.person is None else "person"


def forget(store: Store, target: Target, *, dry_run: bool) -> Erasure:
    redactor = Redactor(store)
    with store.transaction(keep=not dry_run), store.unhidden():
        if target.person is not None:
            name = checked_text(target.person, "name", MAX_NAME_LENGTH)
            person, facts = _identified(store, Person(name=name))
            if not dry_run:
                _cover_spool(store, person)
            _forget_person(store, redactor, person, facts)
        elif target.id is None:
            _forget_all(store, redactor, target)
        elif is_summary(record := existing(store, target.id)):
            _forget_all(store, redactor, Target(conversation=record.conversation))
        else:
            redactor.forget(record.id)
        return Erasure(redactor.erased, store.get_all(each.id for each in redactor.rewritten))


def target_for_hubs(store: Store, target: Target) -> Target | None:
    """What a replica asks its hubs to forget as well. An agent's records are on no hub."""
    if target.id is None:
        if target.person is not None:
            return Target(person=checked_text(target.person, "name", MAX_NAME_LENGTH))
        if target.conversation is not None and not _ID.fullmatch(target.conversation):
            raise NotFoundError(f"No conversation has the id {target.conversation!r}")
        return target
    record = existing(store, target.id)
    if not record.may_sync:
        return None
    return Target(conversation=record.conversation) if is_summary(record) else target


def may_cover_capture(store: Store, target: Target) -> bool:
    """Whether that time or person may also be in capture in the spool or on a device."""
    return target.what == "time" or (target.what == "person" and pending_erasures.may_wait(store))


def forget_among(store: Store, person: Person, ids: Collection[str], spoken: Iterable[str]) -> bool:
    """Forget a person in these new turns or passages only. Returns whether any had them.

    `spoken` has the ids of the turns that are in the person's voice.
    """
    redactor = Redactor(store)
    with store.transaction():
        person, facts = _identified(store, person)
        pattern = _pattern(person)
        naming = [r.id for r in store.get_all(ids) if _names(pattern, r)]
        for id in (*spoken, *naming, *_telling(store, facts)):
            if id in ids and store.get(id):
                redactor.erase(id)
        left = [record for id in ids for record in store.containing(pattern, id, refs=True)]
        redactor.mask(left, pattern, BLANK, refs=True)
    return bool(redactor.erased or redactor.rewritten)


def erase_superseded(store: Store, id: str) -> None:
    """Erase a turn or passage that its file no longer has.

    Its vault entries stay, since a secret may be kept nowhere else.
    """
    Redactor(store).spare_secrets({id})
    Redactor(store).erase(id)


def forget_listed(store: Store, record: Record, answers: Iterable[Record]) -> None:
    """Erase what a client deletes, with the turns and the metadata that only it needed.

    `answers` echo it, and go too unless they state a memory of their own.
    """
    redactor = Redactor(store)
    for answer in answers:
        if not any(map(is_listed, store.dependents(answer.id))):
            redactor.erase(answer.id)
    redactor.forget(record.id)
    for turn in store.get_all(told_in(record)):
        resting = [each for each in store.dependents(turn.id) if each.kind is not Kind.VAULT]
        if record.scope != WEARER_SCOPE and not resting:
            redactor.erase(turn.id)
        elif not any(turn.id in told_in(each) for each in resting if is_listed(each)):
            store.metadata.drop(turn.id)


def clear_scopes(store: Store, scopes: Iterable[Scope]) -> None:
    """Erase all that those agents hold. Nothing outside a scope rests on what is in it."""
    for id in ids_in_scopes(store.database, (scope.key for scope in scopes)):
        store.remove(id)


def _forget_all(store: Store, redactor: Redactor, target: Target) -> None:
    selection = Selection(
        conversation=target.conversation, since=target.since, until=target.until, outdated=True
    )
    records = store.select(selection) if str(target.conversation).isascii() else []
    # A conversation that the cloud does not know may be a private one on a hub.
    if target.conversation is not None and not records and is_hub(store.database):
        raise NotFoundError(f"No conversation has the id {target.conversation!r}")
    if target.conversation is None and store.intervals.kept:
        # Some of that time may still wait in the spool, or on a device that is out of range.
        until = min(target.until or FOREVER, store.clock())
        store.intervals.add(
            IntervalKind.FORGOTTEN, Interval(max(target.since or EPOCH, EPOCH), until)
        )
    _forget_what_stands_alone(store, redactor, records)
    # What derives from them follows; a fact that was also said at another time is made again.
    for record in records:
        if not record.sources:
            redactor.erase(record.id)


def _forget_what_stands_alone(store: Store, redactor: Redactor, records: list[Record]) -> None:
    """Erase those whose turns are only on another replica: no turn here takes them along."""
    for record in records:
        if record.sources and not any(store.has_known(source.id) for source in record.sources):
            redactor.forget(record.id)


def _forget_person(store: Store, redactor: Redactor, person: Person, facts: list[Record]) -> None:
    """What they said, and every turn that names them or states a fact about them."""
    pattern, told = _pattern(person), _telling(store, facts)
    # `containing` does not look into a mask, so such a name is sought by its parts.
    masked = len(_written(store, person.name)) > 1
    holders = store.containing((name_pattern([person.name]) if masked else None) or pattern)
    naming = [record.id for record in holders if _names(pattern, record)]
    _forget_what_stands_alone(store, redactor, facts + store.get_all(naming))
    for id in (*told, *naming, *(fact.id for fact in facts)):
        if store.get(id):
            redactor.erase(id)
    redactor.mask(store.containing(pattern, refs=True), pattern, BLANK, refs=True)
    if annotated := store.metadata.mask(pattern, BLANK):
        redactor.rewritten += store.get_all(annotated)
        store.note_erased_words()


def _identified(store: Store, person: Person) -> tuple[Person, list[Record]]:
    """The person with every name that the store adds, and the facts about them."""
    written = _written(store, person.name)
    entities = person.entities | {each for form in written for each in graph.names_for(store, form)}
    about = [n for each in entities for part in MentionPart for n in store.mentions.of(each, part)]
    facts = list(store.numbered(about).values())
    proper = {fact.subject for fact in facts if entity_key(fact.alias) == entity_key(person.name)}
    known = {"spellings": person.spellings | written | proper, "entities": entities}
    return person.model_copy(update=known), facts


def _written(store: Store, name: str) -> set[str]:
    """Of a relative who shares the wearer's surname, what may sync holds "Ana [me]"."""
    return {name, *({mask_names(name, wearer_names(store))} - {NAME_MASK})}


def _pattern(person: Person) -> re.Pattern[str]:
    return re.compile(whole_words("|".join(map(spellings, person.spellings))), re.IGNORECASE)


def _names(pattern: re.Pattern[str], record: Record) -> bool:
    return bool(pattern.search(f"{record.speaker}\n{record.text}"))


def _telling(store: Store, facts: list[Record]) -> list[str]:
    """The ids of the turns and passages that state these facts."""
    told = [s.id for fact in facts for s in fact.sources if s.role is not Role.EXPLAINS]
    return told + [echo.id for fact in facts for echo in store.echoes(fact.id)]


def _cover_spool(store: Store, person: Person) -> None:
    """Call it before their turns are erased, since their voice prints go with those."""
    if pending_erasures.may_wait(store):
        pattern = _pattern(person)
        rows = VoicePrints(store.database).best_first()
        voice = [(vector, seconds) for speaker, vector, seconds in rows if pattern.search(speaker)]
        person = person.model_copy(update={"voice": voice[:_PRINTS_KEPT]})
        pending_erasures.add(store, person)
