"""Reads a whole conversation with the hub's own models: tidy, select, rewrite, verify."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from lapel.errors import ModelError, reason_for
from lapel.models.embedder import load_embedder
from lapel.models.writer import Writer, load_writer
from lapel.reasoning.interface import (
    Cited,
    Claim,
    Commitment,
    ConversationReading,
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
from lapel.reasoning.talk.how_tos import how_tos
from lapel.reasoning.talk.prompts import Item
from lapel.reasoning.talk.selector import Holds, Selector, salience
from lapel.reasoning.talk.tidy import TalkSentence, talk_sentences
from lapel.reasoning.talk.titles import Titler
from lapel.reasoning.talk.vocabulary import content, is_english
from lapel.settings import ENGLISH_TEXT_MODEL, Profile, Settings
from lapel.text.dates import Prefer
from lapel.types.inputs import ASSISTANT, ME
from lapel.types.kinds import CoreFact, Fact
from lapel.types.records import Record
from lapel.types.vectors import Vector

_log = logging.getLogger(__name__)

_STATEMENT = Fact("", "note")
"""With no subject, it never replaces a fact and is never replaced."""
_AHEAD = cues.any_of("will|going|coming|next|due")
_TODAY = cues.any_of("today")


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
        framed = frozenset(each for each in sentences if _is_framed(each, turns[each.turn]))
        summariser = summary.Summariser(sentences, self._embedder, titler, framed)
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
        found = [e for e in found if not _is_made_up(e.shown.line, turns[e.shown.line.turn])]
        words = sum(len(each.text.split()) for each in sentences)
        findings = repeats.distinct(
            repeats.with_days_moved(found, sentences), words, self._embedder
        )
        claims = (self._claim(each, by_id) for each in findings if each.item is Item.FACT)
        return findings, Reading(
            tuple(filter(None, claims)),
            tuple(how_tos(sentences, chances[:, Holds.HOW_TO])),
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


def _is_framed(sentence: TalkSentence, turn: Record) -> bool:
    """Whether it lies in a story, a joke or somebody else's speech."""
    span = WordSpan(sentence.source.start, sentence.source.end)
    return _is_made_up(sentence, turn) or framing.is_retold(turn.text, span)


def _is_made_up(sentence: TalkSentence, turn: Record) -> bool:
    return framing.is_made_up(turn.text, WordSpan(sentence.source.start, sentence.source.end))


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
