"""Works out whom or what each clause is about, and words it so that it stands alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lapel.reasoning.local import cues
from lapel.reasoning.local.clauses import Clause
from lapel.reasoning.local.labels import PERSON_RELATIONS, About, ClauseLabel, MentionType, WordRole
from lapel.reasoning.local.rewrite import as_name, attributed
from lapel.reasoning.local.word_vectors import WordSpan
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.kinds import EntityType
from lapel.types.records import Record, Source

PRONOUN_REACH = 6
"""How many clauses back a pronoun may find its name."""

ENTITY_TYPES = {
    MentionType.NAME: EntityType.PERSON,
    MentionType.KIN: EntityType.PERSON,
    MentionType.PLACE: EntityType.PLACE,
    MentionType.ORGANISATION: EntityType.ORGANISATION,
}
_VAGUE = cues.any_of(
    "this|that|these|those|there|they|them|their|it|its|you|your|we|i|one|someone|everyone|people"
    "|everything|something|nothing|what|which|who|things?|stuff"
)
_ANOTHER = cues.any_of("he|she|they|his|her|their|you|your|its|here|there")
_FRAMED = re.compile(rf"(?:{cues.REPORTING.pattern})[\s,:]*(?:that )?(?:i|we|my)\b", re.IGNORECASE)
_FROM_WORK = re.compile(r" (?:from|at) (?:work|the office)\b")
_IN_LAW = re.compile(
    r"(?P<suffix>[- ]in[- ]law)\b(?!['’]s)(?:,? (?P<name>[A-Z]\w+(?: [A-Z]\w+)?))?"
)
_CURRENT = re.compile(r"^current (?!accounts?\b|affairs|events)")
"""The current rent is the rent."""
_OWN_BEFORE = re.compile(f"{cues.OWN.pattern}$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Subject:
    name: str
    type: EntityType
    alias: str = ""
    said: str = ""
    """The words that can take the place of a pronoun."""
    sources: tuple[Source, ...] = ()
    """Where it was named, if that was in another clause."""


@dataclass(frozen=True, slots=True)
class PlacedClause:
    """A clause with its turn and its resolved subject."""

    turn: Record
    clause: Clause
    subject: Subject | None
    """None if it is unclear, or is the person spoken to."""
    words: str
    """The clause, with the subject put in where a pronoun or nothing stood for it."""
    marked: bool = False
    """It is a to-do that says so, as "remind me to" does."""

    @property
    def source(self) -> Source:
        return Source(self.turn.id, *self.clause.span)

    @property
    def sources(self) -> tuple[Source, ...]:
        return (self.source, *(self.subject.sources if self.subject else ()))

    @property
    def text(self) -> str:
        """The words, attributed so that another speaker's "I" is not taken for the wearer."""
        words, speaker = cues.HESITATION.sub("", self.words), self.turn.speaker
        own = self.subject is not None and self.subject.name.startswith(speaker)
        if speaker != ME and (cues.FIRST_PERSON.search(words) or (own and speaker not in words)):
            return attributed(words, "Someone" if speaker == UNKNOWN else speaker)
        return words


def resolve_subjects(turns: Sequence[tuple[Record, Sequence[Clause]]]) -> list[PlacedClause]:
    """Resolves the subject of each clause, following pronouns across turns."""
    statements: list[PlacedClause] = []
    for turn, clauses in turns:
        for clause in clauses:
            statements.append(_resolve(turn, clause, statements[-PRONOUN_REACH:]))
    return statements


def _resolve(turn: Record, clause: Clause, before: Sequence[PlacedClause]) -> PlacedClause:
    said = clause.part(WordRole.SUBJECT)
    if clause.shares_subject and not cues.FIRST_PERSON.match(clause.text):
        return _continued(turn, clause, before[-1])
    if clause.about is About.LISTENER or "[me]" in said:
        return PlacedClause(turn, clause, None, clause.text)
    if cues.SHE_OR_HE.fullmatch(said):
        return _with_pronoun(turn, clause, _person_meant(said, turn, before))
    if cues.IT.fullmatch(said):
        last = before[-1] if before else None
        thing = last and last.subject and last.subject.type is not EntityType.PERSON
        return _with_pronoun(turn, clause, _borrowed(last) if last and thing else None)
    if _is_about_the_speaker(clause):
        known = turn.speaker != UNKNOWN and _speaks_for_self(turn, clause, before)
        speaker = Subject(turn.speaker, EntityType.PERSON, said="I") if known else None
        return PlacedClause(turn, clause, speaker, clause.text)
    return PlacedClause(turn, clause, _named(turn, clause), clause.text)


def _is_about_the_speaker(clause: Clause) -> bool:
    if clause.about is About.SPEAKER:
        promises = clause.label is ClauseLabel.PROMISE and cues.FIRST_PERSON.match(clause.text)
        return bool(promises) or clause.mention_in(WordRole.SUBJECT) is not MentionType.NAME
    # "Our doctor is Dr Ruiz" names a person, but tells whom the speaker has.
    own, aspect = cues.OWN.match(clause.turn, clause.span.start), clause.roles.get(WordRole.ASPECT)
    mine = own and aspect and own.end() == aspect.start and WordRole.SUBJECT not in clause.roles
    return bool(mine) and clause.label in PERSON_RELATIONS


def _speaks_for_self(turn: Record, clause: Clause, before: Sequence[PlacedClause]) -> bool:
    if not cues.FIRST_PERSON.search(clause.text):
        theirs = clause.label in PERSON_RELATIONS and re.search(
            r"\w['’]s? ", _before_the_aspect(clause)
        )
        return clause.label is ClauseLabel.PARKED_AT or not (theirs or _ANOTHER.match(clause.text))
    last = before[-1].clause if before and before[-1].turn is turn else None
    # "Imagine I'm rich and I live in Monaco": the second half is no truer than the first.
    carries_on = last and turn.text[last.span.end : clause.span.start].strip(" ,") == "and"
    return not (last and carries_on and _FRAMED.search(last.text))


def _before_the_aspect(clause: Clause) -> str:
    return clause.turn[clause.span.start : clause.roles.get(WordRole.ASPECT, clause.span).start]


def _continued(turn: Record, clause: Clause, last: PlacedClause) -> PlacedClause:
    subject = _borrowed(last)
    if subject and subject.said == "I" and not re.search(r"(?i)\b(?:i|we)\b", last.words):
        subject = None
    if _FRAMED.search(last.clause.text):
        subject = None
    return PlacedClause(
        turn, clause, subject, f"{subject.said if subject else ''} {clause.text}".strip()
    )


def _borrowed(last: PlacedClause) -> Subject | None:
    if last.subject is None or last.subject.said == "I":
        return last.subject
    named = Source(last.turn.id, *last.clause.roles.get(WordRole.SUBJECT, last.clause.span))
    return replace(last.subject, sources=last.subject.sources or (named,))


def _with_pronoun(turn: Record, clause: Clause, subject: Subject | None) -> PlacedClause:
    if subject is None:
        return PlacedClause(turn, clause, None, clause.text)
    pronoun = clause.roles[WordRole.SUBJECT]
    name = subject.said + ("'s" if pronoun.of(turn.text).lower() in {"her", "his"} else "")
    before, after = (
        turn.text[clause.span.start : pronoun.start],
        turn.text[pronoun.end : clause.span.end],
    )
    return PlacedClause(turn, clause, subject, before + name + after)


def _named(turn: Record, clause: Clause) -> Subject | None:
    said, mention = clause.part(WordRole.SUBJECT), clause.mention_in(WordRole.SUBJECT)
    if cues.ARTICLE.fullmatch(f"{said} ") or cues.OWN.fullmatch(f"{said} "):
        return None
    if not re.search(r"\w", said) or _VAGUE.match(said) or cues.SHE_OR_HE.match(said):
        return None
    person = clause.about is not About.THING
    kind = EntityType.PERSON if person else ENTITY_TYPES.get(mention, EntityType.THING)
    if not person and kind is EntityType.PERSON:
        kind = EntityType.THING  # "Ana's passport"
    if person and (in_law := _in_law(turn, clause.roles[WordRole.SUBJECT])):
        return in_law
    name = canonical_name(said, turn.speaker, person)
    if name is None:
        return None
    if name == said and (mention is MentionType.NAME if person else kind is not EntityType.THING):
        name = as_name(name)
    alias = canonical_name(_alias(clause, person), turn.speaker, person) or ""
    name = name if person else _CURRENT.sub("", name)
    return Subject(name, kind, alias, said if cues.OWN.match(said) or not person else name)


def _in_law(turn: Record, subject: WordSpan) -> Subject | None:
    """The network may end the subject at "my sister", who is not "my sister-in-law"."""
    found = _IN_LAW.search(turn.text, subject.start)
    if found is None or not found.start() <= subject.end < found.end("suffix"):
        return None
    role = canonical_name(f"{turn.text[subject.start : found.start()]}-in-law", turn.speaker, True)
    name = found["name"] or role
    return Subject(name, EntityType.PERSON, role * (name != role), name) if name and role else None


def _alias(clause: Clause, person: bool) -> str:
    at_work = person and _FROM_WORK.match(clause.turn, clause.roles[WordRole.SUBJECT].end)
    return clause.part(WordRole.ALIAS) or ("my colleague" if at_work else "")


def canonical_name(said: str, speaker: str, person: bool) -> str | None:
    """The name under which a thing or person is filed, given who said it.

    The wearer's "my keys" and "the keys" are both "keys", and Ana's are "Ana's keys". People keep
    their "my". None if the owner is an unknown speaker.
    """
    own = cues.OWN.match(said)
    if own is None:
        article = None if person else cues.ARTICLE.match(said)
        return said[article.end() :] if article else said
    rest = said[own.end() :]
    shared = not person and own[0].lower() == "our "
    if speaker == ME or shared:
        return own[0].lower().replace("our ", "my ") + rest if person else rest
    return None if speaker == UNKNOWN else f"{speaker}'s {rest}"


def _person_meant(pronoun: str, turn: Record, before: Sequence[PlacedClause]) -> Subject | None:
    """The person whom "she" or "he" refers to, or None if there are two candidates."""
    other = cues.MALE if cues.FEMALE.match(pronoun) else cues.FEMALE
    present = {turn.speaker, *(each.turn.speaker for each in before)}
    for statement in reversed(before):
        people = {
            person.name: person
            for person in _people(statement)
            if person.name not in present and not other.search(f"{person.alias} {person.name}")
        }
        if len(people) == 1:
            (person,) = people.values()
            mine = cues.OWN.match(person.said) and statement.turn.speaker != turn.speaker
            return replace(person, said=person.name) if mine else person
        if people or cues.SHE_OR_HE.fullmatch(statement.clause.part(WordRole.SUBJECT)):
            return None
    return None


def _people(statement: PlacedClause) -> list[Subject]:
    clause, turn = statement.clause, statement.turn
    people: list[Subject] = []
    if cues.SHE_OR_HE.fullmatch(clause.part(WordRole.SUBJECT)) and statement.subject:
        people.append(statement.subject)
    names = [span for kind, span in clause.mentions if kind is MentionType.NAME]
    introduces = clause.label in PERSON_RELATIONS and names
    alias = ""
    for kind, span in clause.mentions:
        if kind is MentionType.KIN and not introduces:
            own = _OWN_BEFORE.search(turn.text, max(0, span.start - 8), span.start)
            span = WordSpan(own.start() if own else span.start, span.end)
            said = span.of(turn.text)
            name = canonical_name(said, turn.speaker, person=True) or said
            if any(0 <= each.start - span.end <= 2 for each in names):
                alias = name if own else ""
                continue
        elif _is_a_name(kind, span, names, turn.text):
            name = said = as_name(span.of(turn.text))
        else:
            continue
        people.append(Subject(name, EntityType.PERSON, alias, said, (Source(turn.id, *span),)))
        alias = ""
    return people


def _is_a_name(kind: MentionType, span: WordSpan, names: Sequence[WordSpan], text: str) -> bool:
    """Whether the span names a person. Whatever "and" joins to a person's name counts as one."""
    between = {text[min(span.end, each.end) : max(span.start, each.start)] for each in names}
    return (kind is MentionType.NAME or " and " in between) and span.of(text) != "[me]"
