"""Who is who: which names and roles are one person. Filing, browsing and forgetting all ask here.

People are worked out from the references in the records and from the user's choices, and are not
stored. So a view without private records has only the names and roles that its own records give.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from lapel.errors import InputError, NotFoundError
from lapel.store import Store
from lapel.store.facts import wearer_names
from lapel.store.listings import END, ListedReference, Listing, ListingKey
from lapel.store.mentions import entity_key
from lapel.store.person_choices import Choice
from lapel.store.public import is_public_view
from lapel.store.turns import speakers_of
from lapel.types.edges import Node
from lapel.types.inputs import NAME_MASK, readable_voices
from lapel.types.kinds import EntityType, EventType, Fact
from lapel.types.records import Record
from lapel.types.references import (
    Evidence,
    Reference,
    ReferenceKey,
    Relationship,
    person_id,
    phrase_of,
    plain_words,
    reference_to,
    references_in,
    speaker_reference,
    subject_reference,
)

PERSON_ID = re.compile(r"p[0-9a-f]{11}")

_NO_CHOICE = Choice()
_SAMPLE = 50  # records that are read to learn whether a shared name is ever unsettled


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    name: str
    """The one that the user chose, or the fullest; a role, such as "my mom", if there is none."""
    names: tuple[str, ...]
    """Every spelling that has been said."""
    roles: tuple[str, ...]
    label: str
    """The name, with a role if someone else has the name too."""
    could_be: tuple["Person", ...] = ()
    """If set, this stands for the mentions of a shared name that nothing has settled."""

    @property
    def aliases(self) -> tuple[str, ...]:
        """Their roles, and their other names."""
        return tuple(each for each in (*self.roles, *self.names) if each != self.name)

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "name": self.name,
            "names": list(self.names),
            "roles": list(self.roles),
            "could_be": [each.id for each in self.could_be],
        }


@dataclass(eq=False)
class Identity:
    """A person within one `Directory`."""

    references: list[Reference] = field(default_factory=list)
    """Those that mean this person, unless the user has said otherwise of a turn."""
    choice: Choice | None = None
    """As it is stored."""
    chosen: Choice = _NO_CHOICE
    """As much of `choice` as this view of the store may show."""
    could_be: tuple["Identity", ...] = ()

    @property
    def known_as(self) -> list[Reference]:
        chosen = speaker_reference(self.chosen.name) if self.chosen.name else None
        return [*self.references, chosen] if chosen else self.references

    @property
    def known_by(self) -> list[Reference]:
        """What finds them, and no namesake, in a directory that has lost their records."""
        return anchors(self.known_as)

    @property
    def full_names(self) -> list[Reference]:
        return [each for each in self.known_as if each.is_full_name]

    @property
    def relationships(self) -> list[Relationship]:
        return [role for each in self.known_as if (role := each.relationship)]

    @property
    def said_name(self) -> str:
        """The fullest spelling, and of those the one with accents."""

        def fullness(each: Reference) -> tuple[int, bool, bool, bool]:
            name = each.name
            return len(each.words), NAME_MASK not in name, not name.isascii(), not name.islower()

        best = max((*self.references, *self.chosen.shared), key=fullness, default=Reference())
        return best.name or readable_voices(best.role)

    @property
    def name(self) -> str:
        return self.chosen.name or self.said_name


class Directory:
    """Everybody in a store, as of the moment at which it is made."""

    def __init__(
        self, store: Store, listed: Iterable[ListedReference], choices: Iterable[Choice] = ()
    ) -> None:
        self._store = store
        self._listed = sorted(listed, key=lambda each: (each.at, each.reference))
        self._identities: list[Identity] = []
        self._namesakes: dict[str, list[Identity]] = defaultdict(list)
        self._bearers: dict[Relationship, dict[Identity, None]] = defaultdict(dict)
        self._owners: dict[ReferenceKey, Identity] = {}
        self._doubts: dict[ReferenceKey, Identity] = {}
        """For each reference that fits several people, the stand-in that has them as `could_be`."""
        self._conversations: dict[str, set[Identity]] = {}
        self._resolve(list(choices))

    @classmethod
    def of(cls, store: Store, also: Iterable[ListedReference] = ()) -> Self:
        """`also` are references that are not stored, such as those of a fact being filed."""
        return cls(store, [*store.listings.references(), *also], store.person_choices.all())

    # Whom a reference means.

    def candidates(self, reference: Reference) -> list[Identity]:
        """The people whom it may mean, wherever it is said."""
        if owner := self._owners.get(reference.key):
            return [owner]
        if doubt := self._doubts.get(reference.key):
            return list(doubt.could_be)
        return self._fitting(reference)

    def meant(self, reference: Reference | None, record: Record) -> Identity | None:
        """Whom it means in this record. A stand-in if that is in doubt, and None for nobody."""
        if reference is None:
            return None
        sharing = self._sharing.get(reference.key, [])
        for place in (place_of(record), record.conversation):
            if found := next((each for each in sharing if place in each.chosen.places), None):
                return found
        owner = self._owners.get(reference.key)
        if owner and not any(e.chosen.since and e.chosen.since <= record.at for e in sharing):
            if self._is_a_default(reference):
                return self._settled(self._namesakes[reference.first_name], record) or owner
            return owner
        doubt = self._doubt(reference)
        if doubt is None:
            return next(iter(self.candidates(reference)), None)
        return self._settled(doubt.could_be, record) or doubt

    def subject_of(self, fact: Fact, record: Record) -> Identity | None:
        """`record` is the fact's, or its turn."""
        return self.meant(subject_reference(fact, record.text), record)

    def at_end(self, node: Node, record: Record) -> Identity | None:
        """Who an end of a fact's edge is. Paris is the city, though a Paris Lee is known."""
        assert isinstance(record.fields, Fact)
        if node.type in (EntityType.PLACE, EntityType.ORGANISATION):
            return None
        if node.name == record.subject:
            return self.subject_of(record.fields, record)
        said = (each for each, how in references_in(record) if how is not Evidence.NOBODY)
        named = reference_to(node.name) or Reference(node.name)
        fitting = sorted(e for e in said if e == named or (e.name and e.name == named.name))
        return self.meant(fitting[-1], record) if fitting else None

    def referred_to(self, record: Record) -> set[Identity]:
        """The people of a fact, a conversation or a to-do, or the speaker of a turn."""
        return set(filter(None, (self.meant(each, record) for each in references_of(record))))

    # Finding people.

    def everybody(self) -> list[Identity]:
        """By name. A stand-in is among them if some record needs it."""
        unsettled = filter(self._is_needed, self._stand_ins)
        return sorted([*self._identities, *unsettled], key=self.sort_key)

    def sort_key(self, identity: Identity) -> str:
        name = " ".join(plain_words(entity_key(identity.name)))
        return f"{name} {'1' if identity.could_be else '0'}{self.id_of(identity)}"

    def matching(self, who: str, *, stand_in: bool = False) -> list[Identity]:
        """Those with this id, or who go by these words: "Ana", "my sister", "my sister Ana".

        With `stand_in`, a shared name gives its stand-in, if it has one, and not its bearers.
        """
        if PERSON_ID.fullmatch(who):
            return [self._by_id[who]] if who in self._by_id else []
        wanted = phrase_of(who)
        for each in self._stand_ins:
            if wanted in _phrases(each.references):
                return [each] if stand_in and self._is_needed(each) else list(each.could_be)
        found = [each for each in self._identities if self.goes_by(each, who)]
        if not found and (said := speaker_reference(who)):  # "Ingrid", of "Ingrid Larsen"
            found = self._fitting(said)
        return found

    def goes_by(self, identity: Identity, words: str) -> bool:
        """Whether they have been called that, or it joins a name and a role of theirs."""
        return phrase_of(words) in _phrases(identity.known_as)

    def find(self, who: str, *, stand_in: bool = False) -> Identity:
        found = self.matching(who, stand_in=stand_in)
        if not found:
            raise NotFoundError(f"Nobody is known as {who!r}: see `lapel people`")
        if len(found) > 1:
            raise self.ambiguity(who, found)
        return found[0]

    def ambiguity(self, who: str, found: Iterable[Identity]) -> InputError:
        options = " or ".join(f"{self.label(each)} [{self.id_of(each)}]" for each in found)
        return InputError(f"{who!r} could be {options}: say which, by the id")

    def namesakes(self, identity: Identity) -> list[Identity]:
        """The others who have one of this person's first names."""
        first = {each.first_name for each in (*identity.known_as, *identity.chosen.shared)}
        found = (each for name in sorted(first) for each in self._namesakes.get(name, ()))
        return [each for each in dict.fromkeys(found) if each is not identity]

    # What is known of one person.

    def person(self, identity: Identity) -> Person:
        return Person(
            self.id_of(identity),
            identity.name,
            tuple(self.names(identity)),
            tuple(self.roles(identity)),
            self.label(identity),
            tuple(map(self.person, identity.could_be)),
        )

    def id_of(self, identity: Identity) -> str:
        """That of their earliest reference, so it stays when they gain a name or are renamed."""
        return next(self._ids(identity))

    def names(self, identity: Identity) -> list[str]:
        said = (each.name for each in (*identity.references, *identity.chosen.shared))
        return list(dict.fromkeys(filter(None, (identity.chosen.name, *said))))

    def roles(self, identity: Identity) -> list[str]:
        """Those that they still have, each once."""
        current = [each for each in identity.known_as if each.role and each not in self._former]
        roles: dict[Relationship | None, str] = {}
        for each in sorted(current, key=lambda each: not each.name):
            roles.setdefault(each.relationship, readable_voices(each.role))
        return list(roles.values())

    def label(self, identity: Identity) -> str:
        words = Reference(identity.name).words
        is_shared = any(
            Reference(each.name).words[: len(words)] == words for each in self.namesakes(identity)
        )
        roles = self.roles(identity) if is_shared else []
        return f"{identity.name} ({roles[0]})" if roles else identity.name

    def possible_references(self, identity: Identity) -> list[ListedReference]:
        """Those that mean the person in some record, or may."""
        return self._possible.get(identity, [])

    def entity_keys(self, identity: Identity) -> list[str]:
        """The keys under which facts about them may be filed, along with their namesakes'."""
        said = (each.reference for each in self.possible_references(identity))
        forms = (form for each in said for form in _subjects(each))
        return list(dict.fromkeys(entity_key(form) for form in forms if form != NAME_MASK))

    def filed_under(self, key: str) -> list[Identity]:
        """Those who have it among their `entity_keys`, stand-ins included."""
        return sorted(self._by_entity_key.get(key, ()), key=self.sort_key)

    def places(self, identity: Identity, part: Listing | None = None) -> list[ListingKey]:
        """Where their records are listed, along with their namesakes'. `is_about` tells which."""
        listed = self.possible_references(identity)
        return [each.place for each in listed if part in (None, each.part)]

    def is_about(self, identity: Identity, record: Record) -> bool:
        return identity in self.referred_to(record)

    def records(self, identity: Identity, limit: int = END[0]) -> list[Record]:
        """Their facts, conversations and to-dos, oldest first."""
        found = self._store.listings.latest(self.places(identity), limit)
        records = self._store.numbered(each.n for each in found).values()
        return [each for each in records if self.is_about(identity, each)]

    def shown_choices(self) -> list[Choice]:
        return [each.chosen for each in self._identities if each.choice]

    # The rules.

    def _resolve(self, choices: Sequence[Choice]) -> None:
        said = list(dict.fromkeys(each.reference for each in self._evident))
        for choice in choices:
            self._seat(choice, said)
        free = [each for each in said if each.key not in self._owners]
        # The most telling references go first, and found the people whom vaguer ones join.
        for each in sorted(filter(_is_specific, free), key=lambda each: -len(each.words)):
            self._attach(each)
        self._join_name_and_role()
        for each in sorted(free, key=lambda each: not each.name):
            if not _is_specific(each):
                self._attach(each)
        order = {each: at for at, each in enumerate(said)}
        for identity in self._identities:
            identity.references.sort(key=order.__getitem__)

    @cached_property
    def _evident(self) -> list[ListedReference]:
        """Those that show a person. With a pet's or a firm's name, that takes a role or a turn."""
        others = {e.reference.key for e in self._listed if e.evidence is Evidence.NOBODY}
        others -= {e.reference.key for e in self._listed if e.part is Listing.TALKS}
        shown = (Evidence.PERSON, Evidence.FORMER)
        return [e for e in self._listed if e.evidence in shown and e.reference.key not in others]

    @cached_property
    def _former(self) -> set[Reference]:
        current = {e.reference for e in self._evident if e.evidence is Evidence.PERSON}
        return {each.reference for each in self._evident} - current

    @cached_property
    def _sharing(self) -> dict[ReferenceKey, list[Identity]]:
        found = defaultdict(list)
        for identity in self._identities:
            for key in {each.key for each in identity.chosen.shared}:
                found[key].append(identity)
        return dict(found)

    @cached_property
    def _possible(self) -> dict[Identity, list[ListedReference]]:
        found = defaultdict(list)
        for each in self._listed:
            said = each.reference
            meant = {*self.candidates(said), *self._sharing.get(said.key, ()), self._doubt(said)}
            if self._is_a_default(said):
                meant.update(self._namesakes[said.first_name])
            for identity in filter(None, meant) if each.evidence is not Evidence.NOBODY else ():
                found[identity].append(each)
        return dict(found)

    @cached_property
    def _by_entity_key(self) -> dict[str, list[Identity]]:
        found = defaultdict(list)
        for identity in self._possible:
            for key in self.entity_keys(identity):
                found[key].append(identity)
        return dict(found)

    @cached_property
    def _stand_ins(self) -> list[Identity]:
        doubts = filter(None, (self._doubt(each.reference) for each in self._evident))
        return list(dict.fromkeys(doubts))

    @cached_property
    def _by_id(self) -> dict[str, Identity]:
        return {id: e for e in (*self._identities, *self._stand_ins) for id in self._ids(e)}

    def _seat(self, choice: Choice, said: Sequence[Reference]) -> None:
        """Add a person whom the user has defined, as far as this view's records show them."""
        keys = {each.key for each in choice.references} - self._owners.keys()
        own = [each for each in said if each.key in keys]
        places = self._store.person_choices.existing(choice.places)
        keys = {each.key for each in choice.shared if places}
        shared = tuple(each for each in said if each.key in keys)
        if not (own or shared):
            return
        name, seen = choice.name, (*own, *shared)
        if is_public_view(self._store) and Reference(name).words not in {e.words for e in seen}:
            # The user may have taken it from what a private record says of them.
            hidden = {e.key for e in (*choice.references, *choice.shared)} - {e.key for e in seen}
            if choice.named_elsewhere:
                hidden = {key for key in hidden if key[0] == Reference(name).words}
            name = "" if hidden or choice.private else name
        visible = Choice(
            id=choice.id,
            references=tuple(own),
            name=name,
            private=choice.private and not is_public_view(self._store),
            shared=shared,
            places=places,
            since=choice.since,
        )
        identity = Identity([], choice, visible)
        self._identities.append(identity)
        for each in (*identity.known_as, *(Reference(e.name) for e in shared)):
            self._index(identity, each)
        for each in own:
            self._give(identity, each)

    def _attach(self, reference: Reference) -> None:
        if doubt := self._doubts.get(reference.key):
            doubt.references.append(reference)
        elif len(found := self.candidates(reference)) > 1:
            self._doubts[reference.key] = Identity([reference], could_be=tuple(found))
        elif found:
            self._give(found[0], reference)
        elif reference.is_somebody:
            self._identities.append(Identity())
            self._give(self._identities[-1], reference)

    def _fitting(self, reference: Reference) -> list[Identity]:
        """The people whom a reference fits, by its name and its role alone."""
        role = reference.relationship
        if not reference.name:
            return list(self._bearers.get(role, ())) if role else []
        found = self._namesakes.get(reference.first_name, [])
        if reference.is_full_name:
            alike = self._written_alike(reference.first_name)
            found = list(dict.fromkeys(e for name in alike for e in self._namesakes.get(name, ())))
            return [each for each in found if self._has_the_name(each, reference)]
        return [each for each in found if role is None or _has_the_role(each, role)]

    def _has_the_name(self, identity: Identity, reference: Reference) -> bool:
        """It must fit all their full names with that first name, or it would join two people."""
        alike = self._written_alike(reference.first_name)
        own = [each for each in identity.full_names if each.first_name in alike]
        is_masked = any(NAME_MASK in each.words for each in (reference, *own))
        fit = [reference.has_the_name_of(e, self._wearers if is_masked else ()) for e in own]
        return any(fit) if identity.choice else bool(fit) and all(fit)

    def _written_alike(self, first_name: str) -> list[str]:
        """A friend who has the wearer's first name is "[me] Berg" in records that may sync."""
        if first_name == NAME_MASK:
            return [first_name, *sorted(self._wearers)]
        is_masked = NAME_MASK in self._namesakes and first_name in self._wearers
        return [first_name, NAME_MASK] if is_masked else [first_name]

    @cached_property
    def _wearers(self) -> set[str]:
        """A relative who is "Ana Quinn" in private records is "Ana [me]" in the others."""
        return {word for name in wearer_names(self._store) for word in plain_words(name)}

    def _join_name_and_role(self) -> None:
        """ "Marit Olsen" is "my sister Marit", as long as no other Marit is known."""
        for pair in list(self._namesakes.values()):
            if len(pair) == 2:
                kept, other = sorted(pair, key=lambda each: each.choice is None)
                both_named = kept.full_names and other.full_names
                if not (other.choice or both_named or (kept.relationships and other.relationships)):
                    pair.remove(other)
                    self._identities.remove(other)
                    for role in other.relationships:
                        self._bearers[role].pop(other, None)
                    for each in other.references:
                        self._give(kept, each)

    def _give(self, identity: Identity, reference: Reference) -> None:
        identity.references.append(reference)
        self._owners[reference.key] = identity
        self._index(identity, reference)

    def _index(self, identity: Identity, reference: Reference) -> None:
        if reference.name and identity not in self._namesakes[reference.first_name]:
            self._namesakes[reference.first_name].append(identity)
        if role := reference.relationship:
            self._bearers[role][identity] = None

    def _doubt(self, reference: Reference) -> Identity | None:
        """The stand-in for a reference that may mean several people."""
        if reference.key not in self._doubts:
            split = (e for e in self._sharing.get(reference.key, ()) if e.chosen.since)
            found = tuple(dict.fromkeys((*self.candidates(reference), *split)))
            if len(found) < 2:
                return None
            self._doubts[reference.key] = Identity([reference], could_be=found)
        return self._doubts[reference.key]

    def _is_needed(self, stand_in: Identity) -> bool:
        return stand_in.references[0].is_somebody and bool(self.records(stand_in, _SAMPLE))

    def _is_a_default(self, reference: Reference) -> bool:
        """Whether the user gave a shared first name to someone who has more to be known by."""
        owner = self._owners.get(reference.key)
        if not (owner and reference.is_first_name and self._namesakes[reference.first_name][1:]):
            return False
        return any(
            _is_specific(e) and e.first_name == reference.first_name for e in owner.references
        )

    def _settled(self, bearers: Iterable[Identity], record: Record) -> Identity | None:
        present = self._present_in(record.conversation).intersection(bearers)
        return present.pop() if len(present) == 1 else None

    def _present_in(self, conversation: str | None) -> set[Identity]:
        """Those who speak in it, or whom it refers to beyond doubt."""
        if conversation is None:
            return set()
        if conversation not in self._conversations:
            speakers = map(speaker_reference, speakers_of(self._store, conversation))
            said = [*self._store.listings.references_in(conversation), *filter(None, speakers)]
            split = [e for e in said if e.is_first_name and e.key in self._sharing]
            clear = (e for e in said if e not in split and not self._is_a_default(e))
            present = set(filter(None, (self._owners.get(each.key) for each in clear)))
            placed = (e for each in self._sharing.values() for e in each)
            present.update(each for each in placed if conversation in each.chosen.places)
            self._conversations[conversation] = present
        return self._conversations[conversation]

    def _ids(self, identity: Identity) -> Iterator[str]:
        """One for each reference, so that an id still finds its person after a merge."""
        keys: list[object] = [each.key for each in identity.references]
        for key in keys or [(identity.chosen.places[0], identity.chosen.shared[0].key)]:
            yield person_id(key, stand_in=bool(identity.could_be))


def references_of(record: Record) -> list[Reference]:
    said = [each for each, how in references_in(record) if how is not Evidence.NOBODY]
    if record.event_type is EventType.UTTERANCE:
        said += filter(None, [speaker_reference(record.speaker)])
    return said


def place_of(record: Record) -> str:
    """The id by which a choice names a record: its turn's, or a summary's conversation's."""
    if record.event_type is EventType.CONVERSATION and record.conversation:
        return record.conversation
    return record.sources[0].id if record.sources else record.id


def anchors(references: Sequence[Reference]) -> list[Reference]:
    """Less the first names and roles that follow from the rest, and may yet come into doubt."""
    fuller = [each for each in references if _is_specific(each)]
    implied = {Reference(e.called).key for e in fuller} | {
        Reference(role=e.role).key for e in fuller
    }
    return [each for each in references if each.key not in implied]


def _is_specific(reference: Reference) -> bool:
    return bool(reference.name) and not reference.is_first_name


def _has_the_role(identity: Identity, role: Relationship) -> bool:
    fit = [role.agrees(each) for each in identity.relationships]
    return any(fit) if identity.choice or identity.full_names else bool(fit) and all(fit)


def _subjects(reference: Reference) -> Iterator[str]:
    """The forms that it may have as a fact's subject: "Bob Hale", "Bob", "Uncle Bob Hale"."""
    yield reference.name or reference.role
    if reference.name:
        yield reference.called if reference.is_full_name else reference.name.split()[-1]
    if all(reference):
        yield f"{reference.role} {reference.name}"


def _phrases(references: Sequence[Reference]) -> set[tuple[str, ...]]:
    names = {"", *(each.name for each in references)}
    roles = {"", *(readable_voices(each.role) for each in references)}
    pairs = [(name, role) for name in names for role in roles]
    return {phrase_of(" ".join(each)) for pair in pairs for each in (pair, pair[::-1])} - {()}
