"""Whether two facts are about one person: "José" may be "José Martínez", and two Anas be two."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from lapel.reasoning.local.labels import PERSON_RELATIONS
from lapel.reasoning.local.terms import Terms, terms
from lapel.store import Store
from lapel.store.mentions import MentionPart, entity_key
from lapel.store.namesakes import first_name, unaccented, with_same_first_name
from lapel.types.inputs import ME
from lapel.types.kinds import EntityType, Fact

_OWNED = re.compile(r"(?:my|our) |(?P<owner>.+)['’]s ", re.IGNORECASE)
_NAME_PARTICLES = frozenset({"de", "del", "da", "di", "la", "van", "der", "von", "bin", "al"})
_NOT_IN_A_FULL_NAME = re.compile(r"['’]s\b|\b(?:jr|sr|junior|senior)\b", re.IGNORECASE)
_AFTER_THE_NOUN = re.compile(r" (?:from|at|of|in) .*")
_SAME_ROLES = [
    terms(row)
    for row in (
        "wife spouse partner girlfriend fiancée fiancee",
        "husband spouse partner boyfriend fiancé fiance",
        "colleague coworker workmate teammate",
        "friend mate pal buddy",
        "neighbour neighbor",
        "flatmate roommate housemate",
        "grandmother grandma granny gran nan",
        "grandfather grandpa grandad granddad",
        "aunt auntie",
        "son boy child",
        "daughter girl child",
        "sister sis",
        "brother bro",
    )
]


class _Role(NamedTuple):
    """What a person is to someone: "my sister", "Ben's boss"."""

    owner: str
    noun: Terms

    def agrees(self, other: "_Role") -> bool:
        both = self.noun | other.noun
        alike = self.noun == other.noun or any(both <= row for row in _SAME_ROLES)
        return alike and self.owner == other.owner


def is_named_person(fact: Fact) -> bool:
    return fact.subject_type is EntityType.PERSON and _is_a_name(fact.subject)


def spellings(store: Store, fact: Fact) -> set[str]:
    """The other keys under which facts about the wearer's acquaintance may be filed."""
    if not is_named_person(fact):
        return set()
    key = entity_key(fact.subject)
    others = with_same_first_name(store, key) - {key}
    return same_names(key, [each for each in others if _is_a_person(store, each)])


def same_names(key: str, people: Iterable[str]) -> set[str]:
    """A first name stands for a full name as long as only one known person has it."""
    first, own = first_name(key), unaccented(key)
    plain = {each: unaccented(each) for each in (key, *people) if first_name(each) == first}
    unique = len(set(plain.values()) - {first}) <= 1
    return {each for each, name in plain.items() if unique or name == own}


def introductions(store: Store, names: Collection[str]) -> list[Fact]:
    """Facts that give a role to someone of these names: one for each alias, and each relation."""
    mentions, numbers = store.mentions, list[int]()
    for name in names:
        for alias in mentions.beside(name, MentionPart.SUBJECT, MentionPart.ALIAS):
            about = set(mentions.of(name, MentionPart.SUBJECT))
            numbers += [n for n in mentions.of(alias, MentionPart.ALIAS) if n in about][:1]
        for relation in PERSON_RELATIONS:
            numbers += mentions.of(name, MentionPart.OBJECT, relation)
    found = (record.fields for record in store.numbered(numbers).values())
    return [fact for fact in found if isinstance(fact, Fact)]


class People:
    """The roles that are known for the bearers of one name."""

    def __init__(self, names: Collection[str], facts: Iterable[Fact]) -> None:
        self._known: set[_Role] = set()
        for fact in facts:
            if fact.alias and entity_key(fact.subject) in names:
                self._known.add(_role(fact.alias))
            elif _introduces(fact) and entity_key(fact.object) in names:
                self._known.add(_role(f"{fact.subject}'s {fact.aspect}"))

    def are_one(self, fact: Fact, other: Fact) -> bool:
        """A name without a role may mean anyone who has it, so it must agree with them all."""
        roles = {role for role in map(_role_in, (fact, other)) if role}
        if len(roles) == 1 and not all(map(_role_in, (fact, other))):
            roles |= self._known
        return all(one.agrees(another) for one in roles for another in roles)


def _introduces(fact: Fact) -> bool:
    return fact.predicate in PERSON_RELATIONS and bool(fact.aspect) and not fact.negated


def _role_in(fact: Fact) -> _Role | None:
    if fact.subject_type is not EntityType.PERSON:
        return None
    said = fact.alias or (fact.subject if _OWNED.match(fact.subject) else "")
    return _role(said) if said else None


def _role(said: str) -> _Role:
    owned = _OWNED.match(said)
    owner = entity_key(owned["owner"]) if owned and owned["owner"] else ME
    phrase = said[owned.end() if owned else 0 :].casefold().replace(" in law", "-in-law")
    noun = _AFTER_THE_NOUN.sub("", phrase).replace("co-", "co").rpartition(" ")[2]
    return _Role(owner, terms(noun))


def _is_a_person(store: Store, key: str) -> bool:
    parts = (MentionPart.SUBJECT, MentionPart.OBJECT)
    numbers = [n for part in parts for n in store.mentions.of(key, part, limit=5)]
    return any(
        kind is EntityType.PERSON and entity_key(name) == key and _is_a_name(name)
        for fact in store.numbered(numbers).values()
        for name, kind in ((fact.subject, fact.subject_type), (fact.object, fact.object_type))
    )


def _is_a_name(said: str) -> bool:
    words = [word for word in said.split() if word not in _NAME_PARTICLES]
    proper = bool(words) and all(word[0].isupper() for word in words)
    return proper and not _NOT_IN_A_FULL_NAME.search(said)
