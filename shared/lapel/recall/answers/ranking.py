"""Ranks the possible answers: a reranker picks the passages, and the reader the words in them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from lapel.models.reader import Extract, Reader
from lapel.models.reranker import Reranker
from lapel.recall.answers import subjects
from lapel.recall.answers.evidence import Passage
from lapel.recall.answers.model_input import InputSentence, ModelInput, model_input_for
from lapel.recall.answers.questions import Form, Question, content
from lapel.recall.answers.trim import NEGATION
from lapel.recall.staleness import Sentence
from lapel.text.dates import find_dates

# Scores are in the reranker's logits.
_RERANKED = 16
_READ = 8
_READ_LENGTH = 1000  # characters; the reader's time goes by these
_READER_WEIGHT = 0.4
_RANK_WEIGHT = 0.5
_ON_THE_DATE = 4.0
_WORDS_SHARED = 2.0
_PROMPTED = 2.0
_OUT_OF_ITS_TIME = 8.0
_OUTDATED = 1.0
_OPPOSITE = 3.0
_RELEVANT = -5.0
_RELEVANT_IN_OTHER_WORDS = -1.5
_SOMEONE_ELSES_LEAD = 0.5
_TOLD_WITHIN = timedelta(days=10)
_TEMPERATURE = 1.5


@dataclass(frozen=True, slots=True)
class AnswerCandidate:
    model_input: ModelInput
    sentence: Sentence
    relevance: float
    """The reranker's score for the passage."""
    score: float
    start: int = 0
    end: int = 0
    """The answer's span in the sentence, set by `read`."""
    certainty: float = 0.0
    """The reader's score for that span."""

    @property
    def passage(self) -> Passage:
        return self.model_input.passage

    @property
    def words(self) -> str:
        return self.sentence.text[self.start : self.end]


def ranked(
    question: Question, passages: Sequence[Passage], reranker: Reranker, now: datetime
) -> list[AnswerCandidate]:
    """Reranks the passages that are about the person asked about, best first.

    If someone else's passage fits clearly better, only outright statements are kept.
    """
    theirs, others = list[AnswerCandidate](), list[AnswerCandidate]()
    named = [each for each in passages if subjects.names_its_subject(question, each)]
    for passage in named[:_RERANKED]:
        model_input = model_input_for(passage, question)
        if not model_input.lines:
            continue
        focus = max(model_input.lines, key=lambda line: _focus(question, line.sentence)).sentence
        relevance = reranker.score(question.text, model_input.text)
        candidate = AnswerCandidate(
            model_input, focus, relevance, relevance + _prior(question, passage, now)
        )
        if not subjects.is_theirs(question, passage, focus):
            others.append(candidate)
        elif not subjects.of_another_thing(question, passage, focus):
            theirs.append(replace(candidate, score=candidate.score + _fit(question, focus)))
    lead = _best_relevance(others) - _best_relevance(theirs)
    if lead > _SOMEONE_ELSES_LEAD and question.form is not Form.ABOUT:
        # Two people may both have an allergy, and one of them word it better.
        theirs = [each for each in theirs if _states_it(question, each.sentence)]
    return _sorted(theirs)


def read(
    question: Question, candidates: Sequence[AnswerCandidate], reader: Reader
) -> list[AnswerCandidate]:
    """Runs the reader on the best candidates. Returns those with an answer in them, best first."""
    found, length = [], 0
    for candidate in candidates[:_READ]:
        if length > _READ_LENGTH:
            break
        length += len(candidate.model_input.text)
        extracts = reader.read(question.text, candidate.model_input.text)
        if options := list(_options(question, candidate, extracts)):
            best = _most_agreed(options)
            change = _fit(question, best.sentence) - _fit(question, candidate.sentence)
            certainty = options[0].certainty
            score = best.score + change + _READER_WEIGHT * certainty
            found.append(replace(best, score=score, certainty=certainty))
    return _sorted(found)


def is_relevant(question: Question, candidate: AnswerCandidate) -> bool:
    """Whether the passage has the question's words, or else a high enough reranker score."""
    predicates = {fact.predicate for fact in candidate.sentence.facts}
    fond = question.terms & subjects.LIKING and not NEGATION.search(question.text)
    if fond and predicates == {"dislikes"} and question.form is Form.THING:
        return False
    if not subjects.unsupported(question, candidate.passage):
        matched = question.terms & subjects.said_in(candidate.passage)
        return bool(matched) or question.form is Form.ABOUT or candidate.relevance > _RELEVANT
    return candidate.relevance > (_RELEVANT_IN_OTHER_WORDS if question.is_short else _RELEVANT)


def shared(question: Question, text: str) -> float:
    """The fraction of the question's terms that are in the text."""
    return len(question.terms & content(text)) / max(1, len(question.terms))


def _states_it(question: Question, sentence: Sentence) -> bool:
    wanted = (question.terms - content(question.category)) or question.terms
    return bool(sentence.derived and wanted) and wanted <= subjects.stated_in(sentence)


def _sorted(candidates: Sequence[AnswerCandidate]) -> list[AnswerCandidate]:
    return sorted(candidates, key=lambda each: (each.score, each.passage.hit.at), reverse=True)


def _best_relevance(candidates: Sequence[AnswerCandidate]) -> float:
    return max((each.relevance for each in candidates), default=-math.inf)


def _focus(question: Question, sentence: Sentence) -> tuple[float, bool, int]:
    states = not sentence.text.endswith("?")
    return shared(question, sentence.text) * states, states, len(sentence.text)


def _prior(question: Question, passage: Passage, now: datetime) -> float:
    said = passage.hit.at.date()
    days = find_dates(question.text, now)
    on_the_date = any(each.first <= said <= each.last + _TOLD_WITHIN for each in days)
    for fact in (fact for sentence in passage.sentences for fact in sentence.facts):
        if fact.valid_until:
            on_the_date |= any(said <= d.last and d.first < fact.valid_until.date() for d in days)
    return (
        _ON_THE_DATE * on_the_date
        + _PROMPTED * shared(question, passage.prompt)
        - _RANK_WEIGHT * math.log1p(passage.rank)
    )


def _fit(question: Question, sentence: Sentence) -> float:
    score = _WORDS_SHARED * shared(question, sentence.text)
    ended = any(fact.ended for fact in sentence.facts)
    if question.about_the_past:
        score += _OUT_OF_ITS_TIME * (sentence.outdated or ended)
    else:
        score -= _OUTDATED * sentence.outdated
    if sentence.facts and question.form is not Form.YES_OR_NO:
        opposite = bool(NEGATION.search(sentence.text)) != bool(NEGATION.search(question.text))
        score -= _OPPOSITE * opposite
    return score


def _options(
    question: Question, candidate: AnswerCandidate, extracts: Sequence[Extract]
) -> Iterator[AnswerCandidate]:
    """The reader's extracts that could be an answer, as spans of the original sentences."""
    asked = content(question.text)
    for extract in extracts:
        line = _line_at(candidate.model_input, extract.start)
        if line is None or line.sentence.text.endswith("?"):
            continue
        start, end = extract.start - line.start, min(extract.end, line.end) - line.start
        if content(line.voiced.text[start:end]) - asked:
            start, end = line.voiced.original(start, end)
            yield replace(
                candidate, sentence=line.sentence, start=start, end=end, certainty=extract.score
            )


def _line_at(model_input: ModelInput, position: int) -> InputSentence | None:
    return next((line for line in model_input.lines if line.start <= position < line.end), None)


def _most_agreed(options: Sequence[AnswerCandidate]) -> AnswerCandidate:
    """The option that overlaps most with the others, weighted by their certainty.

    The reader is unsure where an answer ends, and its top choice is often a word short.
    """
    top = options[0].certainty
    weights = [math.exp((o.certainty - top) / _TEMPERATURE) * len(o.words.split()) for o in options]

    def agreement(one: AnswerCandidate) -> float:
        return sum(w * _overlap(one, other) for w, other in zip(weights, options, strict=True))

    return max(options, key=agreement)


def _overlap(one: AnswerCandidate, other: AnswerCandidate) -> float:
    common = min(one.end, other.end) - max(one.start, other.start)
    same = one.sentence is other.sentence
    return same * 2 * max(0, common) / (len(one.words) + len(other.words))
