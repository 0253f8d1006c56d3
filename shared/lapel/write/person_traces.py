"""Finds what goes when a person is forgotten, and what stays because it is a namesake's."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import Self

from lapel.errors import NotFoundError
from lapel.privacy.names import (
    NAME_MASK,
    mask_names,
    name_forms,
    spellings,
    wearer_names,
    whole_words,
)
from lapel.privacy.redaction import is_summary
from lapel.store import Store, graph, lookups
from lapel.store.lazy_directory import LazyDirectory
from lapel.store.mentions import MentionPart, entity_key
from lapel.store.people import PERSON_ID, Identity
from lapel.store.public import public_view
from lapel.text.dates import find_dates
from lapel.text.stopwords import STOPWORDS
from lapel.types.inputs import may_be_wearer, speaker_id
from lapel.types.records import Record, Role
from lapel.types.references import (
    Reference,
    plain_words,
    reference_to,
    references_in,
    speaker_reference,
)
from lapel.write.pending_erasures import ForgottenPerson

_NEXT_WORD = re.compile(r" ((?:(?:de|van|von|der|da|di) )*[^\W\d_]{2,}(?:-[^\W\d_]+)*|\[me\])")
_ROLE_BEFORE = re.compile(r"(?:\bmy|\bour|\w+['’]s) (?:[\w-]+ ){0,2}[\w-]+,? $", re.IGNORECASE)
_ANOTHERS = re.compile(r"(?:\b(?:an?|his|her|your|their)|['’]s) $", re.IGNORECASE)
_LOOK_BACK = 60  # characters


class Asker(Enum):
    OWNER = auto()
    TOKEN = auto()
    """One that gets no private records. They have no part in deciding whom a name means."""
    CLOUD = auto()
    """Nobody can be asked whom a shared name means, so it means them all. The owner confirms."""


class _Whose(Enum):
    THEIRS = auto()
    DOUBTFUL = auto()
    ANOTHERS = auto()


class Traces:
    """Each turn or passage with one of the person's names is judged. What rests on it follows."""

    def __init__(
        self,
        store: Store,
        people: LazyDirectory,
        identities: Sequence[Identity],
        person: ForgottenPerson,
        view: Store | None = None,
    ) -> None:
        """`view` is the part of the store that may say what else they are called."""
        self._store, self._people, self._identities = store, people, set(identities)
        self._view = view or store
        self._role_words: set[str] = set()
        self._facts = self._filed(person)
        self.person = self._with_all_names(person)
        self.pattern = _pattern(self.person.spellings)
        self.choices = [each.choice for each in identities if each.choice]
        self.going: list[str] = []
        """The ids of the records to erase, turns first."""
        self.spared: tuple[str, ...] = ()
        self.doubtful: tuple[str, ...] = ()
        """These two are ids of turns and passages."""
        self.speakers: set[str] = set()
        """Their names as a speaker, less those that someone else has spoken under."""
        self._spared: set[str] = set()
        self._stated_in: dict[str, list[Record]] = defaultdict(list)
        self._kept: Collection[str] = ()
        self._is_private = False

    @classmethod
    def of(
        cls,
        store: Store,
        who: str,
        keep: Collection[str],
        asker: Asker,
        known_as: Sequence[Reference] = (),
    ) -> Self:
        """`who` is an id, a name or a role. A name that nobody is known by is sought as it is.

        `known_as` is what another replica, or this one earlier, knew them by.
        """
        if asker is Asker.CLOUD:  # it may have kept records that this hub never had
            keep = [each.id for each in store.get_all(keep)]
        kept = turns_behind(store, keep)
        view = public_view(store) if asker is Asker.TOKEN else store
        people, found = _identified(view, speaker_id(who), _written(store, who), known_as)
        if len(found) > 1 and asker is not Asker.CLOUD:
            raise people.asked.ambiguity(who, found)
        name = found[0].name if found and PERSON_ID.fullmatch(who) else speaker_id(who)
        traces = cls(store, people, found, ForgottenPerson(name=name), view)
        traces._sort_out(traces._holders(), kept)
        return traces

    def in_private(self) -> Self | None:
        """A token's request, under the other names that only private records give the person.

        It leaves all other records, or the token would learn of those names from what goes.
        """
        if self._view is self._store:
            return None
        people = LazyDirectory(self._store)
        fitting = (people.candidates(r) for each in self._identities for r in each.known_by)
        found = [each[0] for each in fitting if len(each) == 1]
        traces = type(self)(self._store, people, found, ForgottenPerson(name=self.person.name))
        if not found or traces.person.references <= self.person.references:
            return None
        traces._sort_out(traces._holders(), self._kept)
        traces._is_private = True
        private = {each.id for each in self._store.get_all(traces.going) if each.private}
        traces.going = [id for id in traces.going if id in private]
        return traces

    @classmethod
    def among(cls, store: Store, person: ForgottenPerson, ids: Collection[str]) -> Self:
        """In these records alone, of someone whose earlier records are gone."""
        people = LazyDirectory(store, person.references)
        fitting = (people.candidates(each) for each in person.references)
        traces = cls(store, people, [each[0] for each in fitting if len(each) == 1], person)
        traces._sort_out(store.get_all(ids), ())
        return traces

    def spares(self, record: Record) -> bool:
        """Whether the name in it stays, as someone else's does."""
        return record.id in self._spared or (self._is_private and not record.private)

    def spares_metadata(self, id: str) -> bool:
        return id in self.spared or (self._is_private and bool(public_view(self._store).get(id)))

    def _holders(self) -> list[Record]:
        # `containing` does not look into a mask, so such a name is sought by its parts.
        names = self.person.spellings
        parts = name_forms(each for each in names if NAME_MASK in each)
        return [record for each in (names, parts) if each for record in _naming(self._store, each)]

    def _filed(self, person: ForgottenPerson) -> list[Record]:
        """The facts that are filed under them, or may be."""
        if not self._identities:  # not known as a person, though perhaps as some other entity
            written = _written(self._store, person.name)
            names = person.entities.union(*(graph.names_for(self._view, e) for e in written))
            mentions = self._store.mentions
            about = [n for each in names for part in MentionPart for n in mentions.of(each, part)]
            return list(self._store.numbered(about).values())
        places = [place for each in self._identities for place in self._people.places(each)]
        listed = self._store.numbered(each.n for each in self._store.listings.latest(places))
        facts = (each for each in listed.values() if not each.event_type)
        return [e for e in facts if self._best(self._people.referred_to(e)) is not _Whose.ANOTHERS]

    def _with_all_names(self, person: ForgottenPerson) -> ForgottenPerson:
        references = {r for e in self._identities for r in (*e.known_as, *e.chosen.shared)}
        names = {each.name for each in references if each.name}
        names |= {each.called for each in references if each.is_full_name}
        # Of a friend who has the wearer's first name, that alone would find the wearer.
        wearers = wearer_names(self._store)
        masked = {name: mask_names(name, wearers) for name in names}
        names = {form for pair in masked.items() if pair[1] != NAME_MASK for form in pair}
        # A role is searched for only where it serves as a name: "Mom", or the user's own words.
        roles = {e.role for e in references if not e.name and (not names or e.role.istitle())}
        given = _written(self._store, person.name)
        if not self._identities:
            key = entity_key(person.name)
            aliased = [fact.id for fact in self._facts if entity_key(fact.alias) == key]
            names = {fact.subject for fact in self._view.get_all(aliased)}
        self._role_words = {*roles, *(e for e in given if self._identities and _is_a_role(e))}
        known = {
            "spellings": person.spellings | given | names | roles,
            "references": person.references | references,
            "entities": person.entities.union(*(graph.names_for(self._view, e) for e in given)),
        }
        return person.model_copy(update=known)

    def _sort_out(self, holders: Sequence[Record], kept: Collection[str]) -> None:
        self._kept = kept
        naming = {r.id: r for r in holders if self.pattern.search(f"{r.speaker}\n{r.text}")}
        told = {id: fact for fact in self._facts for id in _telling(self._store, fact)}
        turns = {r.id: r for r in (*naming.values(), *self._store.get_all(told)) if not r.sources}
        for derived in self._store.dependents(*turns):
            if not is_summary(derived):
                self._stated_in[derived.sources[0].id].append(derived)
        verdicts = {
            id: _Whose.ANOTHERS if id in kept else self._whose(turn, told.get(id))
            for id, turn in turns.items()
        }
        by_verdict = defaultdict(list)
        for id, verdict in verdicts.items():
            by_verdict[verdict].append(id)
        self.doubtful = tuple(by_verdict[_Whose.DOUBTFUL])
        self.spared = tuple(dict.fromkeys((*kept, *by_verdict[_Whose.ANOTHERS])))
        erased = [*by_verdict[_Whose.THEIRS], *self.doubtful]
        self._spare_what_follows({turns[id].conversation for id in erased})
        self._spared.update(each.id for each in holders if self._is_a_namesakes(each))
        rest = (each.id for each in (*naming.values(), *self._facts) if each.sources)
        self.going = [*erased, *(id for id in (*rest, *told) if id not in self._spared)]
        staying = {turn.speaker for turn in self._store.get_all(self.spared)}
        spoken = {turns[id].speaker for id in erased} - staying
        self.speakers = set(filter(self.pattern.search, spoken))

    def _spare_what_follows(self, losing: set[str | None]) -> None:
        """Whatever also rests on an erased turn goes with that, and is made again."""
        derived = self._store.dependents(*self.spared)
        self._spared = {*self.spared, *(each.id for each in derived if not is_summary(each))}
        whole = {each.conversation for each in self._store.get_all(self.spared)} - losing
        for conversation in filter(None, whole):
            self._spared.update(lookups.derived_in(self._store, conversation))

    def _is_a_namesakes(self, derived: Record) -> bool:
        """A fact or a to-do may have the name, though its turn has only "she" or "you"."""
        if not derived.sources or is_summary(derived):
            return False
        meant = self._people.referred_to(derived)
        has_the_name = any(self.pattern.search(r.name) for e in meant for r in e.references)
        return has_the_name and self._best(meant) is _Whose.ANOTHERS

    def _whose(self, turn: Record, fact: Record | None) -> _Whose:
        """By its speaker, by the words around each name in it, and by the fact that it states."""
        if not self._identities:
            return _Whose.THEIRS
        verdicts = [self._best(self._people.referred_to(fact))] if fact else []
        if self.pattern.search(turn.speaker):
            verdicts.append(self._of(speaker_reference(turn.speaker), turn))
        verdicts += self._named_in(turn)
        return min(verdicts, key=lambda each: each.value, default=_Whose.ANOTHERS)

    def _named_in(self, turn: Record) -> Iterator[_Whose]:
        filed = self._stated_in[turn.id]
        for match in self.pattern.finditer(turn.text):
            if plain_words(match[0]) in map(plain_words, self._role_words):
                yield _Whose.THEIRS if _is_the_wearers(turn, match) else _Whose.ANOTHERS
                continue
            said = self._reference_at(turn, match)
            # A fact knows roles that the words beside the name do not give: "Ana is my sister".
            fuller = [r for fact in filed for r in _filed_as(fact, said, match)]
            yield from (self._of(each, turn) for each in fuller or [said])

    def _reference_at(self, turn: Record, match: re.Match[str]) -> Reference:
        """The name, with the surname after it and the role before it, if it has any."""
        said = Reference(" ".join(match[0].replace("_", " ").split()))
        after = _NEXT_WORD.match(turn.text, match.end())
        if after and not said.is_full_name and self._is_a_surname(after[1], turn):
            said = Reference(f"{said.name} {after[1]}")
        before = _ROLE_BEFORE.search(turn.text, max(0, match.start() - _LOOK_BACK), match.start())
        role = Reference(role=before[0].rstrip(", ")) if before else Reference()
        is_theirs = may_be_wearer(turn.speaker) or "'s " in role.role.replace("’", "'")
        return said._replace(role=role.role) if role.is_somebody and is_theirs else said

    def _is_a_surname(self, word: str, turn: Record) -> bool:
        """Not so in "see Ana Friday", "tell Ana Tom is late", or a text in capitals."""
        if word == NAME_MASK:
            return True
        name = reference_to(word.rpartition(" ")[2])
        if not (name and name.name) or word.isupper() or word.lower() in STOPWORDS:
            return False
        is_a_date = find_dates(f"in {word}", turn.at)
        return not (is_a_date or turn.text.istitle() or self._people.candidates(name))

    def _of(self, said: Reference | None, turn: Record) -> _Whose:
        if said and said.first_name == NAME_MASK:  # only their own full name is sought so
            return _Whose.THEIRS
        if found := self._people.meant(said, turn):
            return self._best([found])
        if said is None:
            return _Whose.THEIRS
        # A surname or a role that nobody is known by: theirs, unless they have another.
        bare = self._people.meant(Reference(said.called), turn)
        if said.is_full_name and all(each.full_names for each in self._identities):
            return _Whose.ANOTHERS
        if said.role and all(each.relationships for each in self._identities):
            return _Whose.ANOTHERS
        return self._best([bare]) if bare else _Whose.THEIRS

    def _best(self, meant: Collection[Identity]) -> _Whose:
        if not self._identities or self._identities.intersection(meant):
            return _Whose.THEIRS
        possible = [self._identities.intersection(each.could_be) for each in meant]
        return _Whose.DOUBTFUL if any(possible) else _Whose.ANOTHERS


def turns_behind(store: Store, ids: Collection[str]) -> list[str]:
    """The turns and passages that these records are, or that state them."""
    records = store.get_all(id for id in ids if id.isascii())
    if missing := set(ids) - {each.id for each in records}:
        raise NotFoundError(f"Nothing was erased: no memory has the id {min(missing)!r} to keep")
    return [id for each in records for id in _telling(store, each) or [each.id]]


def known_by(store: Store, who: str, known_as: Sequence[Reference] = ()) -> tuple[Reference, ...]:
    """All that tells the person from others here, to find them by once their records are gone."""
    _, found = _identified(store, speaker_id(who), _written(store, who), known_as)
    return tuple(dict.fromkeys((*known_as, *(r for each in found for r in each.known_by))))


def name_for_hubs(store: Store, who: str) -> str:
    """Words by which a hub finds the person. It has neither this replica's ids nor its choices."""
    people = LazyDirectory(store, asked=[who]).asked
    found = people.matching(who)
    if len(found) != 1:
        return who
    roles = people.roles(found[0]) if people.namesakes(found[0]) else []
    name = found[0].said_name
    return name if Reference(name).is_full_name or not roles else f"{roles[0]} {name}"


def _identified(
    store: Store, who: str, written: set[str], known_as: Sequence[Reference]
) -> tuple[LazyDirectory, list[Identity]]:
    people = LazyDirectory(store, known_as, written)
    if found := [each for said in known_as for each in people.candidates(said)]:
        return people, list(dict.fromkeys(found))
    for each in sorted(written, key=lambda each: NAME_MASK not in each):
        if found := people.asked.matching(each):
            return people, found
    if PERSON_ID.fullmatch(who):
        raise NotFoundError(f"Nobody has the id {who!r}: see `lapel people`")
    # No fact has this name, but a turn may, and then its first name is theirs too.
    said = reference_to(who)
    if said and said.name and not said.is_first_name and _naming(store, [who]):
        people = LazyDirectory(store, [said])
        return people, people.candidates(said)
    return people, []


def _filed_as(fact: Record, said: Reference, match: re.Match[str]) -> Iterator[Reference]:
    """The references with a role that a fact, stated in this part of the turn, has for the name."""
    if said.is_first_name and fact.sources[0].overlaps(*match.span()):
        yield from (r for r, _ in references_in(fact) if r.role and r.words == said.words)


def _is_the_wearers(turn: Record, role: re.Match[str]) -> bool:
    """Another speaker's "my mom" is not, nor is "your mom". "Ben's boss" is one man to all."""
    if "'s " in role[0].replace("’", "'"):
        return True
    before = turn.text[max(0, role.start() - _LOOK_BACK) : role.start()]
    return may_be_wearer(turn.speaker) and not _ANOTHERS.search(before)


def _is_a_role(words: str) -> bool:
    said = reference_to(words)
    return bool(said and not said.name)


def _written(store: Store, name: str) -> set[str]:
    """Of a relative who shares the wearer's surname, what may sync holds "Ana [me]"."""
    return {name, *({mask_names(name, wearer_names(store))} - {NAME_MASK})}


def _pattern(names: Iterable[str]) -> re.Pattern[str]:
    longest_first = sorted(names, key=lambda name: (-len(name), name))
    return re.compile(whole_words("|".join(map(spellings, longest_first))), re.IGNORECASE)


def _naming(store: Store, names: Collection[str]) -> list[Record]:
    return store.containing(_pattern(names), names=names)


def _telling(store: Store, record: Record) -> list[str]:
    """The ids of the turns and passages that state it."""
    told = [each.id for each in record.sources if each.role is not Role.EXPLAINS]
    return told + [echo.id for echo in store.echoes(record.id)]
