"""Reads a whole conversation with the hub's own models: tidy, select, rewrite, verify."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from lapel.errors import ModelError, reason_for
from lapel.models.embedder import load_embedder
from lapel.models.writer import Writer, load_writer
from lapel.reasoning.interface import (
    Cited,
    Claim,
    Commitment,
    ConversationReading,
    HowTo,
    Reading,
    Scene,
)
from lapel.reasoning.local import LocalReasoner, cues, framing, model_for
from lapel.reasoning.local.commitments import due_date
from lapel.reasoning.local.rewrite import dated
from lapel.reasoning.local.terms import terms
from lapel.reasoning.local.word_vectors import WordSpan
from lapel.reasoning.talk import repeats, summary, topics
from lapel.reasoning.talk.findings import Finding, find
from lapel.reasoning.talk.prompts import Item
from lapel.reasoning.talk.selector import THRESHOLDS, Holds, Selector, salience
from lapel.reasoning.talk.tidy import TalkSentence, talk_sentences
from lapel.reasoning.talk.titles import Titler
from lapel.reasoning.talk.vocabulary import content, is_english
from lapel.settings import ENGLISH_TEXT_MODEL, Profile, Settings
from lapel.text.dates import Prefer
from lapel.types.inputs import ASSISTANT, ME
from lapel.types.kinds import CoreFact, Fact, Procedure
from lapel.types.records import Record, Role
from lapel.types.vectors import Vector

_log = logging.getLogger(__name__)

_STATEMENT = Fact("", "note")
"""With no subject, it never replaces a fact and is never replaced."""
_AHEAD = cues.any_of("will|going|coming|next|due")
_TODAY = cues.any_of("today")
_GOAL = re.compile(
    r"(?i)\b(?:how (?:to|(?:do |can |should )?(?:i|you|we))|the way to|^to)"
    r" (?P<goal>[^,.?!:]{8,60})"
)
_STEP_GAP = 3  # sentences


def uses_writer(settings: Settings) -> bool:
    english = model_for(settings.language) == ENGLISH_TEXT_MODEL
    return english and settings.profile is not Profile.SMALL


class LocalConversationReader:
    """Loads its models when they are first needed."""

    def __init__(self, reasoner: LocalReasoner, settings: Settings) -> None:
        self._reasoner = reasoner
        self._settings = settings
        self._embedder = load_embedder(model_for(settings.language))

    def read(self, turns: Sequence[Record]) -> ConversationReading:
        turns = [turn for turn in turns if turn.speaker != ASSISTANT]
        english = is_english(" ".join(turn.text for turn in turns))
        sentences = talk_sentences(turns, english=english)
        if not (
            sentences and talk_sentences(turns)
        ):  # "mm-hmm" is too little to tell a language by
            return ConversationReading()
        if english:
            chances = self._chances(sentences, turns)
            findings, reading = self._selected(sentences, turns, chances)
            titler = Titler(sentences, salience(chances), self._embedder)
        else:
            findings, reading, titler = [], self._sentence_by_sentence(turns), None
        passages = topics.passages(sentences, self._embedder)
        summariser = summary.Summariser(sentences, self._embedder, titler)
        return ConversationReading(
            summariser.title(topics.joined(passages)),
            tuple(summariser.summary(topics.topics(passages), findings)),
            tuple(Cited(e.text, e.sources) for e in findings if e.item is Item.DECISION),
            reading,
        )

    @cached_property
    def _selector(self) -> Selector:
        return Selector(self._embedder)

    def _writer(self) -> Writer | None:
        try:
            return load_writer() if uses_writer(self._settings) else None
        except ModelError as error:
            _log.warning("Without the writer, talk is filed as quotations (%s)", reason_for(error))
            return None

    def _chances(self, sentences: Sequence[TalkSentence], turns: Sequence[Record]) -> Vector:
        chances = self._selector.chances(sentences)
        chances[[_is_framed(each, turns[each.turn]) for each in sentences]] = 0
        return chances

    def _selected(
        self, sentences: Sequence[TalkSentence], turns: Sequence[Record], chances: Vector
    ) -> tuple[list[Finding], Reading]:
        by_id = {turn.id: turn for turn in turns}
        found = find(sentences, chances, self._embedder, self._writer())
        words = sum(len(each.text.split()) for each in sentences)
        findings = repeats.distinct(found, words, self._embedder)
        claims = (self._claim(each, by_id) for each in findings if each.item is Item.FACT)
        return findings, Reading(
            tuple(filter(None, claims)),
            tuple(self._how_tos(sentences, chances[:, Holds.HOW_TO])),
            tuple(_commitment(each, by_id) for each in findings if each.item is Item.TODO),
        )

    def _sentence_by_sentence(self, turns: Sequence[Record]) -> Reading:
        reading = self._overhear(turns)
        claims = tuple(each for each in reading.claims if not isinstance(each.fact, CoreFact))
        return replace(reading, claims=claims)

    def _overhear(self, turns: Sequence[Record]) -> Reading:
        return self._reasoner.read(Scene(turns, overheard=frozenset(turn.id for turn in turns)))

    def _claim(self, finding: Finding, turns: Mapping[str, Record]) -> Claim | None:
        """With the reasoner's triple, if the words agree with it. None if core has it already."""
        source = finding.shown.line.source
        turn = turns[source.id]
        claims = self._overhear([turn]).claims
        own = [each for each in claims if each.sources[0].overlaps(source.start, source.end)]
        if any(isinstance(each.fact, CoreFact) for each in own):
            return None
        fact = next((each.fact for each in own if _agrees(each.fact, finding.text)), _STATEMENT)
        prefer = Prefer.FUTURE if _AHEAD.search(finding.text) else Prefer.PAST
        return Claim(dated(finding.text, turn.at, prefer), fact, finding.sources)

    def _how_tos(self, sentences: Sequence[TalkSentence], chances: Vector) -> Iterator[HowTo]:
        """Each step is a whole tidied sentence, so it keeps its conditions and corrections."""
        chosen = np.flatnonzero(chances >= THRESHOLDS[Holds.HOW_TO])
        for run in np.split(chosen, np.flatnonzero(np.diff(chosen) > _STEP_GAP) + 1):
            if len(run) > 1 and (how_to := self._how_to(sentences, int(run[0]), int(run[-1]) + 1)):
                yield how_to

    def _how_to(self, sentences: Sequence[TalkSentence], start: int, end: int) -> HowTo | None:
        """None unless somebody says what the steps are for."""
        openings = sentences[max(start - _STEP_GAP, 0) : start + 1][::-1]
        goals = ((each, _GOAL.search(each.text)) for each in openings)
        opening, goal = next(
            ((e, g["goal"]) for e, g in goals if g and content(g["goal"])), (None, "")
        )
        teacher = sentences[end - 1].speaker
        told = [e for e in sentences[start:end] if e.speaker == teacher and e.text[-1] != "?"]
        if opening is None or len(told) < 2:
            return None
        steps = tuple(each.text.rstrip(".!") for each in told)
        asked = () if opening in told else (replace(opening.source, role=Role.EXPLAINS),)
        procedure = Procedure("how-to", f"How to {goal.strip()}", steps)
        return HowTo(procedure, (*(each.source for each in told), *asked))


def _is_framed(sentence: TalkSentence, turn: Record) -> bool:
    """Whether it lies in a story, a joke or somebody else's speech."""
    span = WordSpan(sentence.source.start, sentence.source.end)
    return framing.is_made_up(turn.text, span) or framing.is_retold(turn.text, span)


def _commitment(finding: Finding, turns: Mapping[str, Record]) -> Commitment:
    """It is due when its own words say, or else when it was last said to be."""
    lines = sorted((e.line for e in (finding.shown, *finding.repeats)), key=lambda e: -e.turn)
    at = turns[finding.shown.line.source.id].at
    dues = (due_date(text, at) for text in (finding.text, *(line.text for line in lines)))
    today = at.date() if _TODAY.search(lines[0].text) else None
    return Commitment(finding.text, finding.owner, next(filter(None, dues), today), finding.sources)


def _agrees(fact: Fact, text: str) -> bool:
    said = terms(text)
    if fact.subject == ME:
        has_subject = text.startswith(("I ", "I'"))
    else:
        has_subject = bool(content(fact.subject)) and terms(fact.subject) <= said
    return has_subject and bool(content(fact.object)) and terms(fact.object) <= said
