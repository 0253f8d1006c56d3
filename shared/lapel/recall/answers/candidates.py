"""Finds the possible answers: the reranker picks passages, and the reader answers from each."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from lapel.models.reader import Reader, Reading
from lapel.models.reranker import Reranker
from lapel.reasoning.local.terms import Terms
from lapel.reasoning.talk.verify import has_a_form_in
from lapel.recall.answers import subjects
from lapel.recall.answers.outcome import cite, distinct
from lapel.recall.answers.passages import Passage
from lapel.recall.answers.prompts import Prompt, prompt_for
from lapel.recall.answers.questions import Form, Question, content, shared
from lapel.recall.answers.trim import DENIAL
from lapel.recall.staleness import Sentence
from lapel.text.dates import DateMention, find_dates
from lapel.types.records import Hit

_RERANKED = 28
_READ = 12
_READ_WORDS, _FOR_A_LIST = (100, 230, 520), (1040,)  # by the end of each round
_WORDS_OF_A_QUESTION = 25
_PLAIN_NO = -1.0  # log odds
_READ_AGAIN, _PLAIN, _HOPELESS = 2, 2.0, -2.5  # passages, and log odds against a refusal
# Scores are in the reranker's logits.
_RANK_WEIGHT = 1.0
_ON_THE_DATE, _OF_ITS_SORT = 4.0, 4.0
_WORDS_SHARED = 3.0
_RELEVANT = 5.0
_FAR_BEHIND = 10.0
_TOLD_WITHIN = timedelta(days=10)
_WHEN = re.compile(r"^\W*when (?=did|was|were|has|have|had)", re.IGNORECASE)
_FORMERLY = re.compile(r" before(?=\W*$)| (?:used? to|(?:previous|former|original)(?:ly)?|old)\b")
_PREPOSITION = re.compile(r",? (?:in|on|at|during|around|of|as of|the) *$|$", re.IGNORECASE)
VERDICTS = ("yes", "no")


@dataclass(frozen=True, slots=True)
class Ranked:
    passage: Passage
    prompt: Prompt
    relevance: float
    """The reranker's score."""
    score: float
    on_the_date: bool


@dataclass(frozen=True, slots=True)
class Candidate:
    ranked: Ranked
    reading: Reading
    words: str
    """The answer. Empty if it is a verdict."""
    evidence: tuple[Sentence, ...]
    """The sentences that hold it, the most telling first."""
    confidence: float = 0.0

    @property
    def passage(self) -> Passage:
        return self.ranked.passage

    @property
    def sentence(self) -> Sentence:
        return self.evidence[0]

    @property
    def sources(self) -> list[Hit]:
        """Its evidence, after the earlier links if it ends a chain."""
        sentences = self.passage.sentences
        links = sentences[: sentences.index(self.sentence)] * self.passage.is_chain
        return distinct(cite(self.passage, each, self.words) for each in (*self.evidence, *links))


def ranked(
    question: Question, passages: Sequence[Passage], reranker: Reranker, now: datetime
) -> list[Ranked]:
    """Those that may be about the person and the number asked about, best first."""
    possible = [
        each
        for each in passages
        if subjects.names_its_subject(question, each)
        and not subjects.has_another_number(question, each)
    ]
    days = find_dates(question.text, now) if question.dated else []
    found: list[Ranked] = []
    for passage in possible[:_RERANKED]:
        is_enough = len(found) >= _RERANKED // 2 and not (question.several or question.dated)
        if is_enough and any(each.relevance >= _RELEVANT for each in found):
            break
        on_the_date = _is_on_the_date(passage, days)
        prompt = prompt_for(
            _as_put_to(passage, question, days if on_the_date else []), passage.lines
        )
        relevance = reranker.score(prompt.question, prompt.passage)
        score = (
            relevance
            + _ON_THE_DATE * on_the_date
            + _WORDS_SHARED * len(question.terms & passage.terms) / max(len(question.terms), 1)
            + _OF_ITS_SORT * passage.is_sought_by(question)
            - _RANK_WEIGHT * math.log1p(passage.rank)
        )
        found.append(Ranked(passage, prompt, relevance, score, on_the_date))
    return sorted(found, key=lambda each: (each.score, each.passage.hit.at), reverse=True)


def read(question: Question, passages: Sequence[Ranked], reader: Reader) -> list[Candidate]:
    """Reads the best passages, and more only if those have no plain answer.

    If none has, the reader must guess at those that it only just refused.
    """
    if question.form is Form.YES_OR_NO:
        passages = [each for each in passages if each.score > passages[0].score - _FAR_BEHIND]
    readings: list[Reading] = []
    for room in _FOR_A_LIST if question.several else _READ_WORDS:
        unread = list(_within_budget(passages, room))[len(readings) :]
        readings += reader.read([each.prompt.text for each in unread])
        found = _candidates(question, passages, readings)
        if any(_is_plain(question, each) for each in found):
            return found
    if question.form is Form.YES_OR_NO or any(each.answerable >= _PLAIN for each in readings):
        return found
    refused = [at for at, e in enumerate(readings) if not e.text and e.answerable > _HOPELESS]
    again = [at for at in refused if _may_guess(question, passages[at].passage)][:_READ_AGAIN]
    guesses = reader.read([passages[at].prompt.text for at in again], may_refuse=False)
    for at, guess in zip(again, guesses, strict=True):
        readings[at] = readings[at]._replace(text=guess.text, fluency=guess.fluency)
    return _candidates(question, passages, readings)


def _candidates(
    question: Question, passages: Sequence[Ranked], readings: Sequence[Reading]
) -> list[Candidate]:
    found = (_candidate(question, *each) for each in zip(passages, readings, strict=False))
    return [each for each in found if each and not subjects.cannot_answer(question, each.sentence)]


def _may_guess(question: Question, passage: Passage) -> bool:
    """The reader is right to refuse a short note that lacks some of the question's words."""
    return not passage.is_a_statement or bool(question.terms and question.terms <= passage.terms)


def _is_plain(question: Question, candidate: Candidate) -> bool:
    reading = candidate.reading
    odds = reading.answerable if candidate.words else min(reading.answerable, 2 * abs(reading.yes))
    return odds >= _PLAIN and not subjects.leaves_them_out(question, candidate.sentence)


def focus(question: Question, passage: Passage, words: Terms = frozenset()) -> Sentence:
    """The sentence with most of `words`, and then with most of the question."""

    def fit(at: int) -> tuple[int, float, int]:
        each, before = passage.sentences[at], passage.sentences[max(at - 1, 0)]
        replies = before.text.endswith("?") and before.record.speaker != each.record.speaker
        asked = shared(question, f"{before.text * replies} {each.text}")
        bonus = 0.2 * subjects.is_theirs(question, each) + 0.1 * (each in own)
        states = 0.4 if each.text.endswith("?") else 1.0
        return len(words & content(each.text)), (asked + bonus) * states, len(each.text)

    own = passage.own
    return passage.sentences[max(range(len(passage.sentences)), key=fit)]


def _within_budget(passages: Sequence[Ranked], room: int) -> Iterator[Ranked]:
    for each in passages[:_READ]:
        if room > 0:
            room -= each.passage.length + _WORDS_OF_A_QUESTION
            yield each


def _is_on_the_date(passage: Passage, days: Sequence[DateMention]) -> bool:
    said = passage.hit.at.date()
    ended = [f.valid_until.date() for s in passage.own for f in s.facts if f.valid_until]
    return any(
        each.first <= said <= each.last + _TOLD_WITHIN
        or any(said <= each.last and each.first < end for end in ended)
        for each in days
    )


def _as_put_to(passage: Passage, question: Question, matched: Sequence[DateMention]) -> str:
    """The reader does not know when a passage was said, so it is not asked what only that tells.

    It gets no date that the passage's own time matches, no "before" with a fact that is
    outdated, and "Did Ana…?" for "When did Ana…?".
    """
    text = question.text
    for mention in matched[::-1]:
        if not content(text[mention.start : mention.end]) <= passage.terms:
            text = _PREPOSITION.sub("", text[: mention.start].rstrip(), 1) + text[mention.end :]
    if question.about_the_past and any(each.outdated for each in passage.own):
        text = _FORMERLY.sub("", text)
    if question.form is Form.TIME:
        text = _WHEN.sub("", text)
    return text[:1].upper() + text[1:]


def _candidate(question: Question, ranked: Ranked, reading: Reading) -> Candidate | None:
    """None if the answer has words that are not in its passage."""
    passage, prompt = ranked.passage, ranked.prompt
    if question.form is Form.YES_OR_NO or reading.text.lower() in VERDICTS:
        return _verdict(question, ranked, reading)
    is_unrelated = question.terms and not question.terms & passage.terms and ranked.relevance < 0
    if is_unrelated and passage.is_a_statement and reading.answerable < _PLAIN:
        return None
    words = content(reading.text)
    unsaid = {w for w in words - content(prompt.passage) if not has_a_form_in(w, passage.terms)}
    if not reading.text or unsaid - content(prompt.question) or not _is_new(reading.text, prompt):
        return None
    evidence = [focus(question, passage, words)]
    while left := words - content(" ".join(each.text for each in evidence)):
        if not content((more := focus(question, passage, left)).text) & left:
            break
        evidence.append(more)
    parts = dict.fromkeys(prompt.addressed(reading.text).strip(" ,.").split(", "))
    return Candidate(ranked, reading, ", ".join(parts), tuple(evidence))


def _verdict(question: Question, ranked: Ranked, reading: Reading) -> Candidate | None:
    if question.form is Form.YES_OR_NO:
        # The reader says "no" of what just was not said, though with less conviction.
        is_unfounded = reading.yes < 0 and not DENIAL.search(ranked.prompt.passage)
        counts = reading.answerable >= _PLAIN * is_unfounded
    else:
        counts = question.form is Form.TIME and reading.yes > _PLAIN_NO
    return Candidate(ranked, reading, "", (focus(question, ranked.passage),)) if counts else None


def _is_new(answer: str, prompt: Prompt) -> bool:
    """Whether it says more than the question does, or picks one of its alternatives."""
    return bool(content(answer) - content(prompt.question)) or " or " in prompt.question
