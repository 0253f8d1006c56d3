"""How a record refers to people: by a name, by a role such as "my sister", or by both.

`store/people.py` decides which references are one person. The store indexes what
`references_in` returns, so a change to that needs a new `LISTINGS_VERSION`.
"""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from lapel.text.word_lists import word_lists
from lapel.types.inputs import ASSISTANT, ME, NAME_MASK, UNKNOWN
from lapel.types.kinds import OVERHEARD, EntityType, Episode, EventType, Fact
from lapel.types.records import Record

_LISTS = word_lists(__file__, "references")
_LONGEST = 100  # characters in a name or a role
_MOST_WORDS = 6
_CACHED = 20_000
_WORD = re.compile(r"\[me\]|[^\s.,;:!?()\"“”_]+")
_NAME_WORD = re.compile(r"\[me\]|[^\W\d_][^\d\[\]/\\<>@=&]*")
_OWNED = re.compile(r"(?:(?P<owner>.+)['’]s|my|our) (?P<role>.+)", re.IGNORECASE)
_POSSESSIVE = re.compile(r"['’]s\b")
_AFTER_THE_NOUN = re.compile(r" (?:from|at|of|in) .*")
_AND = re.compile(r",? (?:and|&) |, ")
_LABEL = re.compile(
    rf"{ME}|{UNKNOWN}|{ASSISTANT}|\[me\]|.*\[(?:forgotten|vault).*|(?:voice|speaker)[-_ ]?\d+|",
    re.IGNORECASE,
)
_AT_A_PLACE = re.compile(r"\b(?:at|in|near|from|en|à|nach|(?<!talked )(?<!spoke )to) $")
_PROPER = r"[A-ZÀ-ÖØ-Þ](?:['’][A-Z])?[^\W\d_A-Z][^\W\d_]*(?:-[^\W\d_]+)?\b"
_PROPER_RUN = re.compile(rf"\b{_PROPER}(?:(?:(?<=\bDr|\bMr|\bMs)\.|(?<=\bMrs)\.)? {_PROPER})*")
_ROLE_BEFORE = re.compile(r"\b(?:my|our) (?:[\w-]+ ){1,2}$", re.IGNORECASE)
_WHAT_IS_GIVEN = re.compile(r" (?:an?|the|my|our|his|her|some|that|about|to|how|what)\b")
_AFTER_A_SURNAME = re.compile(r"$|[.,;:!?]| [a-z(]")
_RELATIONS = ("relative", "partner", "contact")
_MEETINGS = ("did", "plans")


def plain_words(text: str) -> tuple[str, ...]:
    """Without case, accents or punctuation."""
    letters = unicodedata.normalize("NFD", text.casefold().replace("’", "'"))
    bare = "".join(each for each in letters if not "\u0300" <= each <= "\u036f")
    return tuple(_WORD.findall(unicodedata.normalize("NFC", bare)))


def phrase_of(words: str) -> tuple[str, ...]:
    """What is compared when the user types a name or a role."""
    return tuple(word for word in plain_words(words) if word not in ("my", "our", "the"))


def person_id(key: object, *, stand_in: bool = False) -> str:
    return f"p{hashlib.sha256(ascii((key, stand_in)).encode()).hexdigest()[:11]}"


def _listed(name: str) -> frozenset[str]:
    return frozenset(plain_words(_LISTS[name]))


_SAME_ROLE = {word: row[0] for row in map(plain_words, _LISTS["same_roles"]) for word in row}
_COMPATIBLE_ROLES = [frozenset(row.split()) for row in _LISTS["compatible_roles"]]
_ROLES = _listed("other_roles").union(_SAME_ROLE, *_COMPATIBLE_ROLES)
_ADDRESSES, _TITLES = _listed("forms_of_address"), _listed("titles")
_PARTICLES, _SUFFIXES = _listed("particles"), _listed("suffixes")
_NOT_NAMES, _VENUE_NAMES = _listed("not_names"), _listed("venue_names")
_VENUE_NOUNS, _PLURAL_VERBS = _listed("venue_nouns"), _listed("plural_verbs")
_GIVEN_NAMES, _BEFORE_A_THING = _listed("given_names"), _listed("before_a_thing")
_BEFORE_A_PERSON, _BEFORE_A_RECIPIENT = _listed("before_a_person"), _listed("before_a_recipient")
_REST_OF_NAME = re.compile(rf"(?:['’-][A-Z]\w+| (?:(?:{'|'.join(_PARTICLES)}) )+[A-Z]\w+)+")
_OF_A_VENUE = re.compile(
    rf" (?:{'|'.join(_LISTS['venue_verbs'].split()).replace('_', ' ')})\b"
    rf"| (?:is|was) (?:an?|the|my|our) (?:(?!(?:at|in|of|for|from) )\S+ ){{0,3}}"
    rf"(?:{'|'.join(sorted(_VENUE_NOUNS))})(?=[.,!]|$| (?:in|on|near|that)\b)"
)


class Relationship(NamedTuple):
    """What someone is to another. "My little sis" has the owner "me" and the noun "sister"."""

    owner: str
    noun: str
    details: tuple[str, ...]

    def agrees(self, other: "Relationship") -> bool:
        """Whether two namesakes with these roles are taken for one person."""
        nouns = {self.noun, other.noun}
        alike = len(nouns) == 1 or any(nouns <= row for row in _COMPATIBLE_ROLES)
        return alike and self.owner == other.owner


ReferenceKey = tuple[tuple[str, ...], Relationship | None]


class Reference(NamedTuple):
    """A name, a role or both, as they were said."""

    name: str = ""
    role: str = ""

    @property
    def words(self) -> tuple[str, ...]:
        """The plain words of the name. "Dr Rao" counts as one, since Rao is no first name."""
        return _name_words(self.name)

    @property
    def relationship(self) -> Relationship | None:
        return _relationship(self.role) if self.role else None

    @property
    def key(self) -> ReferenceKey:
        """The same for all spellings."""
        return self.words, self.relationship

    @property
    def first_name(self) -> str:
        return "".join(self.words[:1])

    @property
    def called(self) -> str:
        """The first name as it was spelled."""
        return _WORD.findall(self.name)[-len(self.words) :][0] if self.is_full_name else self.name

    @property
    def is_full_name(self) -> bool:
        return len(self.words) > 1

    @property
    def is_first_name(self) -> bool:
        """Whether it is a first name and no more."""
        return len(self.words) == 1 and not self.role

    @property
    def is_somebody(self) -> bool:
        """False for "Tom's birthday", "my parents" and the sister of an unnamed voice."""
        role = self.relationship
        if self.name or role is None:
            return bool(self.name)
        return role.noun in _ROLES and (role.owner == ME or not is_label(role.owner))

    def has_the_name_of(self, other: "Reference", masked: Collection[str] = ()) -> bool:
        """For full names. "José Martínez" has that of "José Martínez López".

        `masked` are the words for which "[me]" may stand.
        """
        names = ([NAME_MASK if w in masked else w for w in each.words] for each in (self, other))
        shorter, longer = sorted(names, key=len)
        rest = iter(longer[1:])
        same_generation = _SUFFIXES.intersection(shorter) == _SUFFIXES.intersection(longer)
        return shorter[0] == longer[0] and all(w in rest for w in shorter[1:]) and same_generation


class Evidence(StrEnum):
    """What a record shows of the one whom it refers to."""

    PERSON = "person"
    FORMER = "former"
    """A person, who no longer has the role."""
    PASSING = "passing"
    """Nothing: it counts only if other records show a person of that name."""
    NOBODY = "nobody"
    """A business or a pet, though the reasoner may take it for a person."""


Referral = tuple[Reference, Evidence]


def is_label(speaker: str) -> bool:
    """Whether it is the wearer, or one of Lapel's terms for a speaker without a name."""
    return bool(_LABEL.fullmatch(speaker))


def references_in(record: Record) -> set[Referral]:
    """The people of a fact or a to-do, or the speakers of a conversation."""
    found: Iterable[Reference | None] = ()
    match fields := record.fields:
        case Fact() if fields.subject == OVERHEARD.subject:
            return set(_named_in(record.text))
        case Fact():
            return set(references_in_fact(fields, record.text, outdated=record.outdated))
        case Episode(event_type=EventType.CONVERSATION):
            found = map(speaker_reference, fields.participants)
        case Episode(event_type=EventType.COMMITMENT) if not record.outdated:
            return {*((e, Evidence.PERSON) for e in owners_of(record)), *_named_in(record.text)}
    return {(each, Evidence.PERSON) for each in found if each}


def owners_of(to_do: Record) -> list[Reference]:
    assert isinstance(to_do.fields, Episode)
    owners = map(reference_to, _AND.split(to_do.fields.owner))
    return list(filter(None, owners if to_do.fields.owner else [speaker_reference(to_do.speaker)]))


def references_in_fact(fact: Fact, text: str, *, outdated: bool = False) -> Iterator[Referral]:
    evidence = Evidence.PERSON if fact.subject_type == EntityType.PERSON else Evidence.PASSING
    if subject := subject_reference(fact, text):
        if evidence is Evidence.PERSON:
            yield subject, evidence if subject.role else _by_its_verb(fact.subject, text)
        elif subject.name:
            yield subject, evidence
    # "Tom and Bea", "Tom's birthday" and "Tom's sister Mia" all tell of Tom.
    parts = [*_AND.split(fact.subject), fact.alias]
    for part in parts:
        said = _POSSESSIVE.split(part)[0]
        if said not in (fact.subject, fact.alias) and (other := reference_to(said)):
            yield other, evidence
    if fact.predicate == "pet" or _VENUE_NOUNS.intersection(plain_words(fact.aspect)[-1:]):
        if named := reference_to(fact.object):
            yield named, Evidence.NOBODY
    elif fact.object_type == EntityType.PERSON:
        yield from _objects(fact, text, outdated)


def subject_reference(fact: Fact, text: str) -> Reference | None:
    """None unless the subject could be one person, other than the wearer.

    A reasoner may miss a role, a title or a surname, which the fact's `text` still has.
    """
    found = reference_to(fact.subject)
    if found is None or not found.name:
        return found
    before, said, after = text.partition(fact.subject)
    if said and not found.role:
        rest = _REST_OF_NAME.match(after)
        name = fact.subject + (rest[0] if rest and _is_a_name(fact.subject + rest[0]) else "")
        longer = reference_to(f"{before.replace(',', '')}{name}")
        is_introduction = longer and longer.name and (longer.role or _is_a_title(before))
        found = longer if longer and is_introduction else Reference(_tidied(name))
    if _is_a_role(fact.alias) and not fact.alias.startswith(fact.subject):
        return found._replace(role=_tidied(fact.alias))
    return found


def speaker_reference(speaker: str) -> Reference | None:
    """A speaker is a person whatever they are called, unless that is one of Lapel's labels."""
    if is_label(speaker.strip()) or not plain_words(speaker):
        return None
    return reference_to(speaker) or Reference(_tidied(speaker))


@lru_cache(maxsize=_CACHED)
def reference_to(said: str) -> Reference | None:
    """None if the words are neither a name nor a role."""
    said = " ".join(said.split())
    if is_label(said) or len(said) > _LONGEST or not plain_words(said):
        return None
    if _OWNED.fullmatch(said):
        words = said.split()
        for at in range(2, len(words)):  # "my sister Ana"
            role, name = Reference(role=" ".join(words[:at])), " ".join(words[at:])
            if _OWNED.fullmatch(role.role) and role.is_somebody and _is_a_name(name):
                return role._replace(role=re.sub(r"^(?:My|Our) ", "my ", role.role), name=name)
        return None if _AND.search(said) else Reference(role=said)
    first, _, rest = said.partition(" ")
    if _SAME_ROLE.get(word := "".join(plain_words(first)), word) in _ADDRESSES:
        if not rest:
            return Reference(role=first)
        if _is_a_name(rest) and word != "ma":
            return Reference(rest, f"my {first.lower()}")
    return Reference(said) if _is_a_name(said) else None


def _named_in(text: str) -> Iterator[Referral]:
    """The people in a sentence that no reasoner has parsed: "Send Dana the roadmap".

    A firm is called or written to as a person is, so it takes a given name, a title or a role.
    """
    for run in _PROPER_RUN.finditer(text):
        words, start = run[0].split(), run.start()
        opens = not text[:start].strip() or text[:start].endswith((". ", ": "))
        if opens and words[1:] and not _starts_a_name(words[0]):  # "Send Dana"
            start += len(words.pop(0)) + 1
        before = text[max(start - _LONGEST, 0) : start]
        previous = "".join(plain_words(before)[-1:])
        is_addressed = previous in _BEFORE_A_PERSON or previous in _BEFORE_A_RECIPIENT
        role = _ROLE_BEFORE.search(before)
        introduced = reference_to(f"{role[0]}{words[0]}") if role else None
        has_a_role = bool(introduced and introduced.name)
        if previous in _BEFORE_A_THING or not (
            is_addressed or has_a_role or _starts_a_name(words[0])
        ):
            continue
        if words[1:] and not _is_a_title(words[0]):
            if not (is_addressed or has_a_role or start == 0):
                continue
            ending = _WHAT_IS_GIVEN if previous in _BEFORE_A_RECIPIENT else _AFTER_A_SURNAME
            rest = {*plain_words(" ".join(words[1:]))}
            if not ending.match(text, run.end()) or rest & _NOT_NAMES or rest & _GIVEN_NAMES:
                words = words[:1]
        if found := reference_to(f"{role[0] if role and has_a_role else ''}{' '.join(words)}"):
            is_a_person = has_a_role or found.role or _starts_a_name(words[0])
            if is_a_person or previous not in ("to", "for"):  # or each place would be indexed
                yield found, Evidence.PERSON if is_a_person else Evidence.PASSING


def _starts_a_name(word: str) -> bool:
    plain = "".join(plain_words(word))
    is_an_address = _SAME_ROLE.get(plain, plain) in _ADDRESSES
    return plain in _GIVEN_NAMES or (plain in _TITLES and plain != "miss") or is_an_address


def is_given_name(name: str) -> bool:
    """Whether it starts with a common given name or a title."""
    return _starts_a_name(name.partition(" ")[0])


def _by_its_verb(subject: str, text: str) -> Evidence:
    after = text.partition(subject)[2]
    if _OF_A_VENUE.match(after):
        return Evidence.NOBODY
    is_plural = subject.endswith("s") and _PLURAL_VERBS.intersection(plain_words(after)[:1])
    return Evidence.PASSING if is_plural else Evidence.PERSON


def _objects(fact: Fact, text: str, outdated: bool) -> Iterator[Referral]:
    is_relation = fact.predicate in _RELATIONS and not fact.negated
    before, _, after = text.partition(fact.object)
    is_a_place = _AT_A_PLACE.search(before) and not _POSSESSIVE.match(after)
    for said in _AND.split(fact.object):
        found = reference_to(said)
        if is_relation and not (found or _NOT_NAMES.intersection(plain_words(said)[:1])):
            found = speaker_reference(said)  # the role shows that it is a name, however odd
        if found and found.name and is_relation and fact.aspect:
            owner = "my" if fact.subject in (ME, "[me]") else f"{fact.subject}'s"
            evidence = Evidence.FORMER if outdated or fact.ended else Evidence.PERSON
            yield found._replace(role=_tidied(f"{owner} {fact.aspect}")), evidence
        elif found:  # a favourite author has a name too
            is_met = is_relation or (fact.predicate in _MEETINGS and not is_a_place)
            yield found, Evidence.PERSON if is_met else Evidence.PASSING


def _is_a_name(said: str) -> bool:
    words, plain = _WORD.findall(said), plain_words(said)
    if not 0 < len(words) <= _MOST_WORDS or _POSSESSIVE.search(said) or _AND.search(said):
        return False
    if plain[0] in _NOT_NAMES or _VENUE_NAMES.intersection(plain) or words[0] == "[me]":
        return False
    if len(plain) == 1 and (plain[0] in _ROLES or plain[0] in _TITLES):
        return False
    proper = [words[0], *(word for word in words[1:] if word not in _PARTICLES)]
    return all(_NAME_WORD.fullmatch(word) and not word.islower() for word in {*proper} - {"[me]"})


def _is_a_title(said: str) -> bool:
    return " ".join(plain_words(said)) in _TITLES


def _is_a_role(alias: str) -> bool:
    is_a_scrap = alias.startswith("-") or _NOT_NAMES.issuperset(plain_words(alias))
    return not (is_a_scrap or _is_a_name(alias))


def _tidied(said: str) -> str:
    return " ".join(said.split())[:_LONGEST]


@lru_cache(maxsize=_CACHED)
def _name_words(name: str) -> tuple[str, ...]:
    words = plain_words(name)
    if len(words) > 1 and words[0] in _TITLES:
        return words[1:] if len(words) > 2 else (" ".join(words),)
    return words


@lru_cache(maxsize=_CACHED)
def _relationship(role: str) -> Relationship:
    owned = _OWNED.fullmatch(role)
    owner = " ".join(plain_words(owned["owner"])) if owned and owned["owner"] else ME
    phrase = " ".join(plain_words(owned["role"] if owned else role)).removeprefix("the ")
    phrase = phrase.replace(" in law", "-in-law").replace("co-", "co")
    *details, noun = _AFTER_THE_NOUN.sub("", phrase).split() or [""]
    after = _AFTER_THE_NOUN.findall(phrase)
    kin, in_law, _ = noun.partition("-in-law")
    noun = _SAME_ROLE.get(kin, kin) + in_law
    return Relationship(ME if owner == "[me]" else owner, noun, (*details, *after))
