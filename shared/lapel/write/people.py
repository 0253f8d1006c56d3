"""Merging, splitting and renaming people. Each changes the user's choices, and no record."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from lapel.errors import InputError
from lapel.privacy.chosen_names import discloses, holds_a_secret
from lapel.privacy.drafts import checked_text
from lapel.privacy.gate import Gate
from lapel.privacy.names import NAME_MASK
from lapel.store import Store
from lapel.store.people import Directory, Identity, anchors, place_of
from lapel.store.person_choices import Choice
from lapel.types.kinds import EventType
from lapel.types.records import Record
from lapel.types.references import (
    Reference,
    is_label,
    phrase_of,
    plain_words,
    references_in,
    speaker_reference,
)
from lapel.write.edit import existing

_LONGEST_NAME = 80


@dataclass(frozen=True, slots=True)
class ChosenName:
    text: str
    private: bool


def screened_name(store: Store, gate: Gate, given: str) -> ChosenName:
    """A typed name, as the gate lets it be stored. Call it outside any transaction."""
    name = " ".join(checked_text(given, "name", _LONGEST_NAME).split())
    if holds_a_secret(gate.vault, name):
        raise InputError("That name seems to hold a secret, and a name cannot be masked")
    masked = names.sub(NAME_MASK, name) if (names := gate.names) else name
    own_words = [word for word in plain_words(masked) if word != NAME_MASK]
    if is_label(masked) or not any(map(str.isalpha, "".join(own_words))) or not name.isprintable():
        raise InputError(f"{name!r} cannot be another person's name: give it as people say it")
    return ChosenName(masked, discloses(store, gate, name))


def merge(store: Store, who: Sequence[str]) -> Choice:
    """The first keeps their name. Like the others here, call it in a transaction."""
    people = Directory.of(store)
    found = list(dict.fromkeys(people.find(each, stand_in=True) for each in who))
    if len(found) < 2:
        raise InputError(f"That is one person already: {people.label(found[0])}")
    found.sort(key=lambda each: bool(each.could_be))
    parts = [_pinned(each) for each in found]
    first = next((e for e in found if e.chosen.name or any(r.name for r in e.references)), found[0])
    is_first_name_of_another = any(
        Reference(first.name).words == name.words[:1] for e in found for name in e.full_names
    )
    merged = Choice(
        references=_joined(each.references for each in parts),
        name=first.chosen.name or ("" if is_first_name_of_another else first.name),
        private=first.chosen.private,
        shared=_joined(each.shared for each in parts),
        places=tuple(dict.fromkeys(id for each in parts for id in each.places)),
        since=min(filter(None, (each.since for each in parts)), default=None),
    )
    return store.person_choices.revise((each.choice for each in found), [merged])[0]


def rename(store: Store, who: str, name: ChosenName) -> Choice:
    people = Directory.of(store)
    identity = _settled(people, people.find(who))
    _check_free(people, name, identity)
    renamed = _pinned(identity).model_copy(update={"name": name.text, "private": name.private})
    store.note_erased_words()  # the name that it replaces
    return store.person_choices.revise([identity.choice], [renamed])[0]


def split_names(store: Store, who: str, names: Collection[str], name: ChosenName | None) -> Choice:
    """Make another person of some of their names or roles."""
    people = Directory.of(store)
    identity = _settled(people, people.find(who))
    leaving = [r for each in names for r in _called(people, identity, each)]
    keys = {each.key for each in leaving}
    staying = [each for each in identity.references if each.key not in keys]
    if not (staying or identity.chosen.places):
        raise InputError(
            f"That is all that {people.label(identity)} goes by: to tell two people of one name "
            "apart, give the ids of the other's memories"
        )
    rest = _pinned(identity)
    kept = _joined([(e for e in rest.references if e.key not in keys), anchors(staying)])
    name_leaves = Reference(rest.name).words in {e.words for e in leaving} - {e.words for e in kept}
    rest = rest.model_copy(update={"references": kept, "name": "" if name_leaves else rest.name})
    other = Choice(references=_joined([anchors(leaving)]))
    if name:
        _check_free(people, name, None)
        other = other.model_copy(update={"name": name.text, "private": name.private})
    return store.person_choices.revise([identity.choice], [other, rest])[0]


def split_records(store: Store, who: str, ids: Collection[str], to: ChosenName) -> Choice:
    """Give some of their records to another person: a known one, or a new one of that name."""
    people = Directory.of(store)
    identity = people.find(who, stand_in=True)
    records = [existing(store, id) for id in ids]
    shared = _joined(_meaning(store, people, identity, each) for each in records)
    places = tuple(dict.fromkeys(_place(people, identity, each) for each in records))
    known = people.matching(to.text)
    if identity in known:
        raise InputError(f"Give the other person a name that tells them from {identity.name}")
    target = _settled(people, people.find(to.text)) if known else None
    other = _pinned(target) if target else Choice(name=to.text, private=to.private)
    other = other.model_copy(
        update={
            "shared": _joined([other.shared, shared]),
            "places": tuple(dict.fromkeys((*other.places, *places))),
            "since": other.since or store.clock(),
        }
    )
    changed = [other]
    if not identity.could_be:
        rest = _pinned(identity)
        own = _joined([rest.references, (e for e in shared if e in identity.references)])
        left = tuple(id for id in rest.places if id not in places)
        changed.append(rest.model_copy(update={"references": own, "places": left}))
    old = [identity.choice, target.choice if target else None]
    return store.person_choices.revise(old, changed)[0]


def _pinned(identity: Identity) -> Choice:
    """Their choice, holding all that they are known by now."""
    choice = identity.choice or Choice()
    references = _joined([choice.references, anchors(identity.references)])
    return choice.model_copy(update={"references": references})


def _joined(lists: Iterable[Iterable[Reference]]) -> tuple[Reference, ...]:
    return tuple({each.key: each for references in lists for each in references}.values())


def _settled(people: Directory, identity: Identity) -> Identity:
    if identity.could_be:
        raise people.ambiguity(identity.name, identity.could_be)
    return identity


def _called(people: Directory, identity: Identity, words: str) -> list[Reference]:
    """Their references that have this name or role. A name alone leaves those with a role."""
    wanted, own = phrase_of(words), identity.references
    found = (
        [each for each in own if wanted == phrase_of(f"{each.role} {each.name}") and each.name]
        or [each for each in own if wanted == phrase_of(each.role)]
        or [each for each in own if wanted == phrase_of(each.name)]
    )
    if not (wanted and found):
        known = ", ".join([*people.names(identity), *people.roles(identity)])
        raise InputError(f"{words!r} is no name or role of {identity.name}, who has: {known}")
    return found


def _place(people: Directory, identity: Identity, record: Record) -> str:
    """A speaker is one person throughout a conversation."""
    has_spoken = record.event_type is EventType.UTTERANCE and people.is_about(identity, record)
    return record.conversation if has_spoken and record.conversation else place_of(record)


def _meaning(
    store: Store, people: Directory, identity: Identity, record: Record
) -> list[Reference]:
    """The references by which a record, or what was filed from it, means the person."""
    filed = (each for each in store.dependents(record.id) if place_of(each) == record.id)
    said = [reference for each in (record, *filed) for reference, _ in references_in(each)]
    if record.event_type is EventType.UTTERANCE:
        said += filter(None, [speaker_reference(record.speaker)])
    if found := [each for each in said if people.meant(each, record) is identity]:
        return found
    raise InputError(f"{record.id} is no fact, to-do or conversation of {people.label(identity)}")


def _check_free(people: Directory, name: ChosenName, identity: Identity | None) -> None:
    """Two people may have one name only if roles tell them apart."""
    for other in people.everybody():
        is_same = other is not identity and phrase_of(other.name) == phrase_of(name.text)
        if (
            is_same
            and not other.could_be
            and not (identity and identity.relationships and other.relationships)
        ):
            raise InputError(f"Someone else is called {other.name}: merge the two if they are one")
