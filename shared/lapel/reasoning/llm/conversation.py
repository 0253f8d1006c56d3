"""Reads a whole conversation, in pieces that fit a small context."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from html import unescape
from typing import Annotated

from pydantic import Field

from lapel.reasoning.interface import Cited, ConversationReading
from lapel.reasoning.llm.client import Llm, LlmBusyError, LlmLengthError, LlmReply, R
from lapel.reasoning.llm.talk_checks import Line, corrected, names_a_topic
from lapel.reasoning.llm.talk_findings import Finding, Findings, TalkNotes, seen_in, spread
from lapel.reasoning.llm.transcript import PREAMBLE, PROMPT_BYTES, fitting, numbered
from lapel.reasoning.local.terms import terms
from lapel.reasoning.prompt_safety import for_prompt
from lapel.reasoning.talk.tidy import talk_sentences
from lapel.reasoning.talk.vocabulary import is_english
from lapel.types.inputs import ASSISTANT
from lapel.types.records import Record

_log = logging.getLogger(__name__)

_TITLE = "title: two to six of the speakers' words that name the topic, in sentence case."
_NOTES = f"""{PREAMBLE}Take notes on the numbered lines of an overheard conversation.
{_TITLE}
summary: up to three sentences on what was discussed and settled.
decisions: what was settled. Of one that was changed, give only the last word.
to_dos: what somebody is to do later, starting with a verb. owner is the speaker or the name who is
to do it. due is the words that say when, or empty. No past deeds, and nothing for the next minute.
facts: only what is worth knowing in a month. subject is whom or what it is about; for "Ana's
favourite colour is green", predicate, aspect and object are favourite, colour and green.
how_tos: the steps of a method, with what it is for.
For each text, list the numbers of all the lines that it draws on. Make it clear by itself: put
names and things for pronouns, "I" for the wearer alone, and "someone" for a voice with no name.
Use the speakers' own words and language. Keep every condition, negation, number and correction.
Jokes, stories, quoted speech and dropped ideas hold nothing. Most lists are empty."""
_REVERSALS = f"""{PREAMBLE}These decisions are in the order in which they were taken. List each one
that a later one changes or takes back: its number, and the number of the later one."""
_OVERVIEW = f"""{PREAMBLE}These sentences sum up the parts of one conversation.
{_TITLE}
sentences: the numbers of up to eight that together cover it best."""

_OVERLAP = 3  # lines
_FEWEST_LINES = 8
_SUMMARY_SENTENCES = 8
_PAUSES = 3
_USUAL_PAUSE, _LONGEST_PAUSE = timedelta(seconds=20), timedelta(seconds=90)


class Reversal(LlmReply):
    earlier: int
    later: int


class Reversals(LlmReply):
    reversals: Annotated[list[Reversal], Field(max_length=20)]


class Overview(LlmReply):
    title: Annotated[str, Field(max_length=80)]
    sentences: Annotated[list[int], Field(max_length=_SUMMARY_SENTENCES)]


class LlmConversationReader:
    """It shows the model every turn that it is given, private or not."""

    def __init__(self, llm: Llm) -> None:
        self._llm = llm

    def read(self, turns: Sequence[Record]) -> ConversationReading:
        """Raises `LlmError` if the endpoint fails. A model that makes things up finds nothing."""
        turns = [turn for turn in turns if turn.speaker != ASSISTANT]
        english = is_english(" ".join(turn.text for turn in turns))
        lines = [
            Line(place, corrected(each.text), each.source, turns[each.turn])
            for place, each in enumerate(talk_sentences(turns, english=english))
        ]
        asker = _Asker(self._llm)
        notes = [each for piece in _pieces(lines) for each in _notes_on(asker, piece)]
        found = Findings(english)
        for piece, noted in notes:
            found.add(noted, piece)
        if not found.is_credible:
            if found.proposed:
                _log.warning("The LLM's notes on a conversation were not borne out, and are unused")
            return ConversationReading()
        for earlier, later in _reversals(asker, found.decisions):
            found.reverse(earlier, later)
        title = notes[0][1].title
        if len(notes) > 1:
            title, found.summary = _overview(asker, found.summary)
        return replace(found.reading(lines), title=_title(title, lines))


@dataclass(slots=True)
class _Asker:
    """Once a reading has begun it waits out a rate limit, or a long one might never end."""

    llm: Llm
    has_begun: bool = False

    def ask(self, instructions: str, data: str, shape: type[R]) -> R:
        pauses = _PAUSES * self.has_begun
        while True:
            try:
                reply = self.llm.ask(instructions, data, shape)
            except LlmBusyError as error:
                pause = _USUAL_PAUSE if error.retry_after is None else error.retry_after
                if not pauses or pause > _LONGEST_PAUSE:
                    raise
                pauses -= 1
                self.llm.pause(pause)
            else:
                self.has_begun = True
                return reply


def _pieces(lines: Sequence[Line]) -> Iterator[Sequence[Line]]:
    """Each begins with the last lines of the one before, so that a question has its answer."""
    while lines:
        piece = fitting(lines, lambda line: line.shown) or lines[:1]
        yield piece
        overlap = min(_OVERLAP, len(piece) // 2) * (len(piece) < len(lines))
        lines = lines[len(piece) - overlap :]


def _notes_on(asker: _Asker, piece: Sequence[Line]) -> list[tuple[Sequence[Line], TalkNotes]]:
    """A piece that is too long for this model is halved."""
    shown = numbered("lines", (line.shown for line in piece))
    try:
        return [(piece, asker.ask(_NOTES, shown, TalkNotes))]
    except LlmLengthError:
        if len(piece) <= _FEWEST_LINES:
            raise
    half = len(piece) // 2
    return _notes_on(asker, piece[: half + 1]) + _notes_on(asker, piece[half - 1 :])


def _reversals(asker: _Asker, decisions: Sequence[Finding]) -> list[tuple[Finding, Finding]]:
    """A decision gives way only to a later one that shares a word with it."""
    ordered = sorted(decisions, key=lambda each: each.place)
    groups = []
    while ordered:
        groups.append(fitting(ordered, _shown, PROMPT_BYTES // 2) or ordered[:1])
        ordered = ordered[len(groups[-1]) :]
    pairs = [[*one, *other] for at, one in enumerate(groups) for other in groups[at + 1 :]]
    found = []
    for shown in (each for each in pairs or groups if len(each) > 1):
        reply = asker.ask(_REVERSALS, numbered("decisions", map(_shown, shown)), Reversals)
        for each in reply.reversals:
            if 1 <= each.earlier < each.later <= len(shown):
                found.append((shown[each.earlier - 1], shown[each.later - 1]))
    return [(old, new) for old, new in found if terms(old.text) & terms(new.text)]


def _overview(asker: _Asker, summary: Sequence[Finding]) -> tuple[str, list[Finding]]:
    """The title, and a choice of sentences. Choosing cannot make a verified sentence false."""
    shown = list(summary)
    while len(fitting(shown, _shown)) < len(shown):
        shown = spread(shown, len(shown) - 1)
    if not shown:
        return "", []
    reply = asker.ask(_OVERVIEW, numbered("sentences", map(_shown, shown)), Overview)
    chosen = [each for number, each in enumerate(shown, 1) if number in reply.sentences]
    return reply.title, chosen or spread(shown, _SUMMARY_SENTENCES)


def _title(proposed: str, lines: Sequence[Line]) -> Cited | None:
    title = " ".join(unescape(proposed).split()).strip('."“”')
    if not names_a_topic(title, lines):
        return None
    stated = max(lines, key=lambda line: len(terms(title) & terms(line.text)))
    return Cited(title[0].upper() + title[1:], (stated.source, *seen_in(lines)))


def _shown(finding: Finding) -> str:
    return for_prompt(finding.text)
