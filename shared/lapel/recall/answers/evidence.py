"""Turns the hits of a search into short passages that a model can read."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from lapel.privacy.audiences import OWNER
from lapel.privacy.redaction import is_summary
from lapel.recall.answers.questions import Question, content
from lapel.recall.staleness import Sentence, current_sentences
from lapel.store import Store
from lapel.store.graph import names_for
from lapel.store.turns import adjacent_turn
from lapel.text.spans import sentences
from lapel.types.inputs import ASSISTANT, ME, UNKNOWN
from lapel.types.kinds import EventType, Fact, Kind
from lapel.types.records import Hit, Record, Role
from lapel.types.sightings import labels_in
from lapel.write.managers.facts import latest

_LENGTH = 450  # characters in a passage
_PER_RECORD = 2  # passages
_PRONOUN_FIRST = re.compile(r"(?:she|he|it)(?= )", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Passage:
    """Consecutive sentences of one record."""

    hit: Hit
    sentences: tuple[Sentence, ...]
    rank: int = 0
    listener: str = UNKNOWN
    before: Record | None = None
    """The previous turn of the conversation."""
    aliases: frozenset[str] = frozenset()
    """Other names for the subjects of its facts: "sister", for Emily."""

    @property
    def speaker(self) -> str:
        return self.hit.speaker

    @property
    def prompt(self) -> str:
        """The question that it replies to, if any."""
        if self.before is None or self.before.speaker == self.speaker != UNKNOWN:
            return ""
        parts = [self.before.text[start:end] for start, end in sentences(self.before.text)]
        return next((part[-_LENGTH:] for part in parts[::-1] if part.endswith("?")), "")


def passages(store: Store, question: Question, hits: Sequence[Hit]) -> list[Passage]:
    """Cuts each hit into passages and keeps those closest to the question, in the hits' order."""
    told = _source_turns(store, hits)
    by_id = current_sentences(store, told, OWNER)
    found = []
    for rank, hit in enumerate(told):
        before = _adjacent(store, hit, after=False)
        other = before or _adjacent(store, hit, after=True)
        listener = other.speaker if other and other.speaker != hit.speaker else ME
        listener = UNKNOWN if hit.speaker in (listener, UNKNOWN) else listener
        runs = list(_sentence_groups([_resolved(s) for s in by_id[hit.id] if not _only_labels(s)]))
        runs.sort(key=lambda run: -len(question.terms & content(" ".join(s.text for s in run))))
        for run in runs[:_PER_RECORD]:
            found.append(Passage(hit, run, rank, listener, before, _aliases(store, run)))
    return found


def _source_turns(store: Store, hits: Sequence[Hit]) -> list[Hit]:
    """Replaces each fact among the hits with the turn that stated it, which says more.

    If a fact in such a turn is outdated, the turn of the fact that replaced it is added.
    """
    told: dict[str, Hit] = {}
    for hit in hits:
        if hit.kind is Kind.VAULT or is_summary(hit) or hit.speaker == ASSISTANT:
            continue
        turn = _turn_of(store, hit)
        told.setdefault(turn.id, Hit.of(turn, hit.score))
    for fact in store.dependents(*told):
        if fact.outdated and (successor := latest(store, fact)):
            turn = _turn_of(store, successor)
            told.setdefault(turn.id, Hit.of(turn, hits[-1].score))
    return list(told.values())


def _turn_of(store: Store, record: Record) -> Record:
    if record.kind in (Kind.PROCEDURAL, Kind.RESOURCE):
        return record
    stating = [source.id for source in record.sources if source.role is Role.STATES]
    return next((turn for turn in store.get_all(stating)[::-1] if not turn.sources), record)


def _adjacent(store: Store, turn: Record, *, after: bool) -> Record | None:
    if turn.event_type is not EventType.UTTERANCE:
        return None
    return adjacent_turn(store, turn, after=after)


def _aliases(store: Store, run: Sequence[Sentence]) -> frozenset[str]:
    facts = (fact.fields for sentence in run for fact in sentence.facts)
    return frozenset(
        name for f in facts if isinstance(f, Fact) for name in names_for(store, f.subject)
    )


def _only_labels(sentence: Sentence) -> bool:
    """Whether the sentence is just a sighting's labels.

    Those answer nothing: that a dog was in view does not make it the wearer's.
    """
    return sentence.record.event_type is EventType.SIGHTING and bool(labels_in(sentence.text))


def _resolved(sentence: Sentence) -> Sentence:
    """Replaces a leading "she", "he" or "it" with the name that the sentence's fact has for it."""
    pronoun = _PRONOUN_FIRST.match(sentence.text)
    for fact in sentence.facts[:1]:
        if pronoun and any(source.role is Role.EXPLAINS for source in fact.sources):
            return replace(sentence, text=fact.subject + sentence.text[pronoun.end() :])
    return sentence


def _sentence_groups(all_sentences: Sequence[Sentence]) -> Iterator[tuple[Sentence, ...]]:
    run: list[Sentence] = []
    for sentence in (piece for each in all_sentences for piece in _cut(each)):
        if run and sum(len(each.text) for each in (*run, sentence)) > _LENGTH:
            yield tuple(run)
            run = []
        run.append(sentence)
    if run:
        yield tuple(run)


def _cut(sentence: Sentence) -> Iterator[Sentence]:
    """Splits an overlong sentence, since a transcript may run on without a full stop."""
    for match in re.finditer(rf"\S.{{0,{_LENGTH}}}(?!\S)|\S{{{_LENGTH}}}", sentence.text, re.S):
        yield replace(sentence, text=match[0])
