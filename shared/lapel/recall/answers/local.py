"""Answers without an LLM: ranks the passages, then builds the answer for the question's form."""

import re
from collections.abc import Sequence
from datetime import datetime

from lapel.models.reader import load_reader
from lapel.models.reranker import load_reranker
from lapel.recall.answers import lists, ranking, secrets, subjects, times, yes_no
from lapel.recall.answers.evidence import Passage
from lapel.recall.answers.outcome import AnswerOutcome, cite, unknown
from lapel.recall.answers.questions import Form, Question, content
from lapel.recall.answers.ranking import AnswerCandidate, is_relevant
from lapel.recall.answers.trim import CONDITION, quoted, short_answer, stated
from lapel.store import Store
from lapel.types.kinds import Kind
from lapel.types.records import Answer, Hit, Record
from lapel.write.managers.facts import latest

# A lower certainty means that the reader found no real answer: it always marks something.
_GUESSING = 0.0
_STEPS_BONUS = 6.0
_DATED_BONUS = 1.0
_QUOTES = 3
_DOING = content("make cook prepare bake steps recipe instructions procedure")
_OCCASION = re.compile(r"\b(?:when|after|before|during|in the)\b", re.IGNORECASE)


def answer_locally(
    store: Store, question: Question, passages: Sequence[Passage], now: datetime
) -> AnswerOutcome:
    if promises := lists.promised(store, question):
        return AnswerOutcome(promises)
    ranked = ranking.ranked(question, passages, load_reranker(), now)
    candidates = [each for each in ranked if is_relevant(question, each)]
    if not candidates:
        return unknown()
    match question.form:
        case Form.STEPS:
            return _steps(question, candidates)
        case Form.TIME:
            return _time(store, question, candidates)
        case Form.YES_OR_NO:
            return yes_no.yes_or_no(store, question, candidates)
        case Form.ABOUT:
            return _about(question, candidates)
        case _:
            return _extracted(store, question, candidates)


def _steps(question: Question, candidates: Sequence[AnswerCandidate]) -> AnswerOutcome:
    best, goal = candidates[0], question.terms - _DOING
    for candidate in candidates:
        derived = (each for s in candidate.passage.sentences for each in s.derived)
        how_to = next((each for each in derived if each.kind is Kind.PROCEDURAL), None)
        if how_to and candidate.score + _STEPS_BONUS > best.score:
            title = content(how_to.description) - _DOING
            # Onion soup is not tomato soup, though one takes onions.
            rival = goal & title and goal - title and title - goal
            if not rival or len(goal & title) > len(goal) / 2:
                return AnswerOutcome(Answer(True, how_to.text, [Hit.of(how_to, candidate.score)]))
            return unknown()
    if len(goal & subjects.said_in(best.passage)) <= len(goal) / 2 and best.relevance < 0:
        return unknown()
    told = [each for each in best.passage.sentences if not each.outdated] or [best.sentence]
    return AnswerOutcome(Answer(True, " ".join(map(quoted, told)), [best.passage.hit]))


def _time(store: Store, question: Question, candidates: Sequence[AnswerCandidate]) -> AnswerOutcome:
    def score(each: AnswerCandidate) -> float:
        dated = times.is_dated(each.sentence) + any(map(times.is_dated, each.passage.sentences))
        return each.score + _DATED_BONUS * dated

    best = max(candidates, key=score)
    passage, sentence = best.passage, best.sentence
    if successor := _successor(store, question, best):
        sentence = stated(successor)
        passage = Passage(Hit.of(successor, best.score), (sentence,))
    if found := times.when(question, passage, sentence):
        source = cite(passage, found.sentence, found.words)
        return AnswerOutcome(Answer(True, found.text, [source]), found.words)
    if _OCCASION.search(sentence.text) or CONDITION.search(sentence.text):
        return AnswerOutcome(Answer(True, quoted(sentence), [cite(passage, sentence)]))
    return unknown()


def _about(question: Question, candidates: Sequence[AnswerCandidate]) -> AnswerOutcome:
    """Answers "What about X?" by quoting the best few sentences."""
    named = {*question.people, *question.names}
    if not (named or question.terms):
        return unknown()
    theirs_first = sorted(
        candidates, key=lambda c: not named & {f.subject for f in c.sentence.facts}
    )
    quotes = {
        quoted(each.sentence): cite(each.passage, each.sentence)
        for each in theirs_first
        if not each.sentence.outdated and not subjects.unsupported(question, each.passage)
    }
    if not quotes:
        return unknown()
    return AnswerOutcome(Answer(True, "\n".join([*quotes][:_QUOTES]), [*quotes.values()][:_QUOTES]))


def _extracted(
    store: Store, question: Question, candidates: Sequence[AnswerCandidate]
) -> AnswerOutcome:
    read = ranking.read(question, candidates, load_reader())
    found = [each for each in read if each.certainty > _GUESSING]
    if not found:
        return unknown()
    found = _ongoing_first(store, question, found)
    best = found[0]
    for placeholder in secrets.PLACEHOLDER.finditer(best.sentence.text):
        if placeholder.start() < best.end and best.start < placeholder.end():
            answer = secrets.answer_in(store, question, best.passage.hit, placeholder[1])
            return AnswerOutcome(answer) if answer else unknown()
    if successor := _successor(store, question, best):
        text = lists.item(question, successor)
        return AnswerOutcome(Answer(True, text, [Hit.of(successor, best.score)]), successor.object)
    if listed := lists.listed(store, question, found):
        return AnswerOutcome(listed)
    text = short_answer(question, best.sentence, best.start, best.end)
    return AnswerOutcome(
        Answer(True, text, [cite(best.passage, best.sentence, best.words)]), best.words
    )


def _ongoing_first(
    store: Store, question: Question, found: list[AnswerCandidate]
) -> list[AnswerCandidate]:
    """If the best answer has ended, prefer one that goes on: she gave up the cello for drums."""
    if question.form is not Form.THING or question.past_tense or question.about_the_past:
        return found
    now = [latest(store, fact) or fact for fact in found[0].sentence.facts]
    ended = {fact.subject for fact in now if fact.ended}
    if not now or not all(fact.ended for fact in now):
        return found
    ongoing = [
        each
        for each in found
        if not subjects.unsupported(question, each.passage)
        and any(f.subject in ended and not (f.ended or f.outdated) for f in each.sentence.facts)
    ]
    return ongoing or found


def _successor(store: Store, question: Question, best: AnswerCandidate) -> Record | None:
    """The fact that replaced the one with the answer, if the question is about the present."""
    if question.about_the_past or (question.dated and question.past_tense):
        return None
    for fact in best.sentence.facts:
        value = content(fact.object)
        answers = not (best.words and value) or value & content(best.words)
        if fact.outdated and answers and (successor := latest(store, fact)):
            only_then = (question.terms & content(best.sentence.text)) - content(successor.text)
            if not (question.past_tense and (only_then & value or len(only_then) > 1)):
                return successor
    return None
