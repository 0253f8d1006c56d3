"""Gathers the notes on a conversation's pieces: those that pass the checks, and each once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Annotated, TypeVar

from pydantic import Field

from lapel.reasoning.interface import Cited, Claim, Commitment, ConversationReading, HowTo, Reading
from lapel.reasoning.llm import grounding, talk_checks
from lapel.reasoning.llm.client import LlmReply
from lapel.reasoning.llm.facts import Triple
from lapel.reasoning.llm.talk_checks import NO_SUBJECT, Evidence, Line
from lapel.reasoning.local import cues
from lapel.reasoning.local.labels import ClauseLabel
from lapel.reasoning.local.rewrite import dated
from lapel.reasoning.local.terms import terms
from lapel.text.dates import Prefer
from lapel.types.kinds import CoreFact, Fact, Procedure
from lapel.types.records import Role, Source

_FACTS_IN_1000_WORDS, _FEWEST_FACTS = 4, 2
_LEAST_SHARE = 1 / 3
"""Of a model's items, how many have to pass the checks for any to be believed."""
_AHEAD = cues.any_of("will|going|next|due")

T = TypeVar("T")


class Note(LlmReply):
    lines: Annotated[list[int], Field(max_length=6)]
    text: Annotated[str, Field(max_length=250)]


class ToDoNote(Note):
    owner: Annotated[str, Field(max_length=80)]
    due: Annotated[str, Field(max_length=80)]


class FactNote(Triple, Note):
    pass


class HowToNote(LlmReply):
    purpose: Note
    steps: Annotated[list[Note], Field(max_length=15)]


class TalkNotes(LlmReply):
    title: Annotated[str, Field(max_length=80)]
    summary: Annotated[list[Note], Field(max_length=3)]
    decisions: Annotated[list[Note], Field(max_length=6)]
    to_dos: Annotated[list[ToDoNote], Field(max_length=10)]
    facts: Annotated[list[FactNote], Field(max_length=3)]
    how_tos: Annotated[list[HowToNote], Field(max_length=2)]


@dataclass(frozen=True, slots=True)
class Finding:
    text: str
    sources: tuple[Source, ...]
    lines: frozenset[int]
    """The places of the lines that it draws on."""
    owner: str = ""
    due: date | None = None
    fact: Fact = NO_SUBJECT

    @classmethod
    def of(cls, found: Evidence) -> "Finding":
        """A line that has all its words repeats it, so that forgetting it blanks that line too."""
        words, lines = terms(found.text), found.drawn_on
        again = (e for e in found.piece if len(words) > 1 and words <= terms(e.text))
        sources = (
            found.stated.source,
            *(replace(each.source, role=Role.REPEATS) for each in again if each != found.stated),
            *(replace(each.source, role=Role.EXPLAINS) for each in lines),
            *seen_in(found.piece),
        )
        return cls(found.text, sources, frozenset(each.place for each in lines))

    @property
    def place(self) -> int:
        return max(self.lines)


@dataclass(slots=True)
class Findings:
    english: bool
    summary: list[Finding] = field(default_factory=list)
    decisions: list[Finding] = field(default_factory=list)
    to_dos: list[Finding] = field(default_factory=list)
    facts: list[Finding] = field(default_factory=list)
    how_tos: list[HowTo] = field(default_factory=list)
    core: list[Claim] = field(default_factory=list)
    unverified: list[Source] = field(default_factory=list)
    proposed: int = 0
    passed: int = 0

    @property
    def is_credible(self) -> bool:
        return self.passed > 0 and self.passed >= _LEAST_SHARE * self.proposed

    def add(self, notes: TalkNotes, piece: Sequence[Line]) -> None:
        """The facts go first, since nothing else is made of a turn that belongs in core."""
        for fact in notes.facts:
            found = self._evidence(fact, piece)
            self._count(bool(found and self._add_fact(found, fact)), [found])
        for sentence in notes.summary:
            found = self._evidence(sentence, piece)
            self._count(bool(found and self._add_sentence(found)), [])
        for decision in notes.decisions:
            found = self._evidence(decision, piece)
            self._count(bool(found and self._add_decision(found)), [found])
        for to_do in notes.to_dos:
            found = self._evidence(to_do, piece)
            self._count(bool(found and self._add_to_do(found, to_do)), [found])
        for how_to in notes.how_tos:
            parts = [self._evidence(each, piece) for each in (how_to.purpose, *how_to.steps)]
            self._count(all(parts) and self._add_how_to(*filter(None, parts)), parts)

    def reverse(self, earlier: Finding, later: Finding) -> None:
        """Drops a decision, and the sentences of the summary that give only that one."""
        self.decisions = [each for each in self.decisions if each is not earlier]
        lost = terms(earlier.text) - terms(later.text) or terms(earlier.text)
        self.summary = [
            each
            for each in self.summary
            if later.place in each.lines
            or not (each.lines & earlier.lines and lost & terms(each.text))
        ]

    def reading(self, lines: Sequence[Line]) -> ConversationReading:
        words = sum(len(line.text.split()) for line in lines)
        facts = spread(self.facts, max(_FACTS_IN_1000_WORDS * words // 1000, _FEWEST_FACTS))
        return ConversationReading(
            summary=[Cited(each.text, each.sources) for each in self.summary],
            decisions=[Cited(each.text, each.sources) for each in self.decisions],
            reading=Reading(
                [*self.core, *(Claim(each.text, each.fact, each.sources) for each in facts)],
                self.how_tos,
                [Commitment(e.text, e.owner, e.due, e.sources) for e in self.to_dos],
            ),
            unverified=self.unverified,
        )

    def _evidence(self, note: Note, piece: Sequence[Line]) -> Evidence | None:
        return Evidence.of(note.text, note.lines, piece, english=self.english)

    def _count(self, passed: bool, parts: Iterable[Evidence | None]) -> None:
        self.proposed += 1
        self.passed += passed
        if not passed:
            self.unverified += (line.source for each in parts if each for line in each.cited)

    def _holds(self, found: Evidence) -> bool:
        checks = (talk_checks.is_true, talk_checks.is_meant)
        return all(check(found) for check in checks) and not self._tells_core(found)

    def _tells_core(self, found: Evidence) -> bool:
        turns = {claim.sources[0].id for claim in self.core}
        return any(line.turn.id in turns and not line.turn.private for line in found.drawn_on)

    def _add_fact(self, found: Evidence, triple: Triple) -> bool:
        if not self._holds(found) or not (fact := talk_checks.fact_in(found, triple)):
            return False
        if isinstance(fact, CoreFact):
            self.core.append(Claim(found.text, fact, Finding.of(found).sources))
            return True
        planned = fact.predicate in (ClauseLabel.SCHEDULED, ClauseLabel.PLANS)
        prefer = Prefer.FUTURE if planned or _AHEAD.search(found.text) else Prefer.PAST
        text = dated(found.text.rstrip("."), found.stated.turn.at, prefer)
        _add_once(self.facts, replace(Finding.of(found), text=text, fact=fact))
        return True

    def _add_sentence(self, found: Evidence) -> bool:
        sentence = talk_checks.summary_sentence(found)
        if sentence is None or self._tells_core(found):
            return False
        _add_once(self.summary, Finding.of(sentence))
        return True

    def _add_decision(self, found: Evidence) -> bool:
        is_open = len(found.cited) == 1 and cues.QUESTION.search(found.said)
        if is_open or not self._holds(found):
            return False
        _add_once(self.decisions, replace(Finding.of(found), text=found.text.rstrip(".")))
        return True

    def _add_to_do(self, found: Evidence, note: ToDoNote) -> bool:
        found = talk_checks.as_undertaken(found)
        if not self._holds(found) or not (owner := talk_checks.owner_of(found, note.owner)):
            return False
        text, due = found.text.rstrip("."), talk_checks.due_of(found, note.due)
        _add_once(self.to_dos, replace(Finding.of(found), text=text, owner=owner, due=due))
        return True

    def _add_how_to(self, purpose: Evidence, *steps: Evidence) -> bool:
        """With a step missing it would mislead, so all of them have to pass."""
        if len(steps) < 2 or not all(map(self._holds, steps)) or self._tells_core(purpose):
            return False
        if not talk_checks.names_a_topic(purpose.text, purpose.drawn_on):
            return False
        told = tuple(dict.fromkeys(step.stated.source for step in steps))
        texts = tuple(step.text.rstrip(".") for step in steps)
        procedure = Procedure("how-to", purpose.text.rstrip("."), texts)
        if not any(source in each.sources for each in self.how_tos for source in told):
            self.how_tos.append(HowTo(procedure, (*told, *seen_in(purpose.piece))))
        return True


def seen_in(lines: Iterable[Line]) -> list[Source]:
    """An empty span of each turn: the model saw it, and nothing says that it used its words."""
    return [Source(id, role=Role.EXPLAINS) for id in dict.fromkeys(e.turn.id for e in lines)]


def spread(items: Sequence[T], most: int) -> list[T]:
    """So many, evenly spaced."""
    count = min(most, len(items))
    return [items[at * len(items) // count] for at in range(count)]


def _add_once(kept: list[Finding], new: Finding) -> None:
    """What is said twice is one, in its fuller wording, and due when it was last said to be."""
    at = next((at for at, old in enumerate(kept) if _is_same(old, new)), None)
    if at is None:
        kept.append(new)
        return
    old = kept[at]
    moved = new.due and old.due and new.due != old.due
    best, other = (old, new) if terms(new.text) < terms(old.text) and not moved else (new, old)
    again = (replace(other.sources[0], role=Role.REPEATS), *other.sources[1:])
    sources = tuple(dict.fromkeys((*best.sources, *again)))
    kept[at] = replace(best, sources=sources, lines=old.lines | new.lines, due=new.due or old.due)


def _is_same(one: Finding, other: Finding) -> bool:
    fewer, more = sorted((terms(one.text), terms(other.text)), key=len)
    same_sense = grounding.is_negated(one.text) == grounding.is_negated(other.text)
    # Where pieces overlap, a line is read twice.
    reworded = one.sources[0] == other.sources[0] and one.sources[-1] != other.sources[-1]
    alike = fewer <= more or (reworded and 2 * len(fewer & more) > len(fewer))
    return one.owner == other.owner and same_sense and alike
