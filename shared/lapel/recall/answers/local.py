"""Answers without an LLM: reads the best passages, then words the answer."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import takewhile

from lapel.models.reader import load_reader
from lapel.models.reranker import load_reranker
from lapel.reasoning.local.rewrite import attributed
from lapel.recall.answers import candidates, confidence, lists, secrets, subjects, times, yes_no
from lapel.recall.answers.candidates import Candidate, Ranked, focus
from lapel.recall.answers.outcome import AnswerOutcome, cite, distinct, unknown, unsure
from lapel.recall.answers.passages import Passage
from lapel.recall.answers.questions import Form, Question, content
from lapel.recall.answers.trim import CONDITION, quoted, short_answer, stated
from lapel.recall.staleness import Sentence
from lapel.store import Store
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.kinds import Kind
from lapel.types.records import Answer, Hit, Record
from lapel.write.managers.facts import latest

_STEPS_BONUS = 6.0  # in the reranker's logits
# Added to a confidence.
_ON_THE_DATE, _OF_ITS_SORT, _OUT_OF_ITS_TIME, _OUTDATED = 0.25, 0.4, 0.5, 0.05
_SAYS_WHEN = _SAYS_WHERE = _EDITED = 0.15
_QUOTES = 3
_QUOTED_WORDS, _INTERJECTION = 45, 4  # words
_DOING = content("make cook prepare bake steps recipe instructions procedure")
_WHERE = re.compile(r"\bwhere\b", re.IGNORECASE)
_PLACE = re.compile(r"\b(?:in|on|at|to|from|with|by|near|under|behind|inside|outside)\b", re.I)
_OCCASION = re.compile(r"\b(?:when|after|before|during|in the)\b", re.IGNORECASE)


def answer_locally(
    store: Store, question: Question, passages: Sequence[Passage], now: datetime
) -> AnswerOutcome:
    ranked = candidates.ranked(question, passages, load_reranker(), now)
    if not ranked:
        return unknown()
    if question.form is Form.ABOUT:
        return _about(question, ranked)
    if question.form is Form.STEPS and (steps := _steps(question, ranked)):
        return steps
    found = confidence.weighed(question, candidates.read(question, ranked, load_reader()), ranked)
    sure = [each for each in found if confidence.is_sure(question, each)]
    if not sure and (rule := yes_no.rule_for(question, ranked[0])):
        return _quoting(ranked[0].passage, rule)
    if not sure:
        close = [each for each in found if each.confidence >= confidence.CLOSE][:_QUOTES]
        return unsure([cite(e.passage, e.sentence) for e in close]) if close else unknown()
    sure.sort(key=lambda each: each.confidence + _preference(question, each), reverse=True)
    match question.form:
        case Form.TIME:
            return _time(store, question, sure[0])
        case Form.YES_OR_NO:
            return yes_no.yes_or_no(store, question, sure)
        case Form.SAID:
            return _said(question, sure[0])
        case _ if question.seeks and sure[0].passage.is_filed:
            return _quoting(sure[0].passage, sure[0].evidence)
        case _ if question.wants_the_outcome and sure[0].passage.is_chain:
            return _quoting(sure[0].passage, sure[0].passage.sentences)
        case _:
            return _worded(store, question, sure, ranked)


def _preference(question: Question, candidate: Candidate) -> float:
    sentence = candidate.sentence
    over = sentence.outdated or any(fact.ended for fact in sentence.facts)
    return (
        _ON_THE_DATE * candidate.ranked.on_the_date
        + _SAYS_WHEN * (question.form is Form.TIME and times.is_dated(sentence))
        + _SAYS_WHERE * bool(_WHERE.search(question.text) and _PLACE.search(sentence.text))
        + _EDITED * sentence.is_edited
        + _OF_ITS_SORT * candidate.passage.is_sought_by(question)
        + over * (_OUT_OF_ITS_TIME if question.about_the_past else -_OUTDATED)
    )


def _steps(question: Question, ranked: Sequence[Ranked]) -> AnswerOutcome | None:
    """None if no how-to was filed among the best passages."""
    goal = question.terms - _DOING
    for each in ranked:
        derived = (record for sentence in each.passage.own for record in sentence.derived)
        how_to = next((record for record in derived if record.kind is Kind.PROCEDURAL), None)
        if how_to and each.score + _STEPS_BONUS > ranked[0].score:
            title = content(how_to.description) - _DOING
            # Onion soup is not tomato soup, though one takes onions.
            rival = goal & title and goal - title and title - goal
            if (rival and len(goal & title) <= len(goal) / 2) or not (
                goal & content(how_to.text) | goal & title or each.relevance > 0
            ):
                return unknown()
            return AnswerOutcome(Answer(True, how_to.text, [Hit.of(how_to, each.score)]))
    return None


def _time(store: Store, question: Question, best: Candidate) -> AnswerOutcome:
    passage, sentence = best.passage, best.sentence
    if successor := _successor(store, question, best):
        sentence = stated(successor)
        passage = Passage(Hit.of(successor, passage.hit.score), (sentence,))
    if found := times.when(question, passage, sentence):
        source = cite(passage, found.sentence, found.words)
        return AnswerOutcome(Answer(True, found.text, [source]), found.words)
    if (
        times.may_be_one(question, best.words)
        or _OCCASION.search(sentence.text)
        or CONDITION.search(sentence.text)
    ):
        return AnswerOutcome(Answer(True, quoted(sentence), [cite(passage, sentence)]))
    return unsure([cite(passage, sentence)])


def _about(question: Question, ranked: Sequence[Ranked]) -> AnswerOutcome:
    """Answers "What about X?" by quoting the best few sentences."""
    named = {*question.people, *question.names}
    if not (named or question.terms):
        return unknown()
    best = [
        (each.passage, focus(question, each.passage))
        for each in ranked
        if question.terms <= each.passage.terms
    ]
    best.sort(key=lambda each: not named & {fact.subject for fact in each[1].facts})
    quotes = {
        quoted(sentence): cite(passage, sentence)
        for passage, sentence in best
        if not (sentence.outdated or subjects.is_someone_elses(question, sentence))
    }
    if not quotes:
        return unknown()
    return AnswerOutcome(Answer(True, "\n".join([*quotes][:_QUOTES]), [*quotes.values()][:_QUOTES]))


def _quoting(passage: Passage, sentences: Sequence[Sentence]) -> AnswerOutcome:
    text = " ".join(map(quoted, sentences))
    return AnswerOutcome(Answer(True, text, [cite(passage, each) for each in sentences]))


def _said(question: Question, best: Candidate) -> AnswerOutcome:
    """The speaker's own sentences on the subject, and how they went on until another spoke."""
    speaker, passage = best.sentence.record.speaker, best.passage
    own = [each for each in passage.sentences if each.record.speaker == speaker]
    kept = [each for each in own if each in best.evidence]
    named = [each for each in own if question.terms & content(each.text)]
    if named and not any(each in _from(passage, first) for first in named for each in kept):
        kept = [max(named, key=lambda each: len(question.terms & content(each.text)))]
    for each in _from(passage, kept[0]):
        if each not in kept and sum(len(e.text.split()) for e in (*kept, each)) > _QUOTED_WORDS:
            break
        kept = [e for e in own if e in kept or e is each]
    words = " ".join(each.text for each in kept)
    sources = distinct(cite(passage, each) for each in kept)
    text = words if speaker in (ME, UNKNOWN) else attributed(words, speaker)
    return AnswerOutcome(Answer(True, text, sources))


def _from(passage: Passage, first: Sentence) -> list[Sentence]:
    """A sentence and those that its speaker went on to say, past others' interjections."""
    later, speaker = passage.sentences[passage.sentences.index(first) :], first.record.speaker
    run = takewhile(
        lambda e: e.record.speaker == speaker or len(e.text.split()) <= _INTERJECTION, later
    )
    return [each for each in run if each.record.speaker == speaker]


def _worded(
    store: Store, question: Question, sure: list[Candidate], ranked: Sequence[Ranked]
) -> AnswerOutcome:
    best = sure[0]
    for placeholder in secrets.PLACEHOLDER.finditer(best.sentence.text):
        if content(placeholder[0]) & content(best.words):
            answer = secrets.answer_in(store, question, best.sentence.record, placeholder[1])
            return AnswerOutcome(answer) if answer else unknown()
    successor = _successor(store, question, best)
    for fact in [successor] if successor else best.sentence.facts[:1]:
        successor = _ongoing(question, fact, ranked) or successor
    if successor:
        source = Hit.of(successor, best.passage.hit.score)
        return AnswerOutcome(
            Answer(True, lists.item(question, successor), [source]), successor.object
        )
    if listed := lists.listed(store, question, sure):
        return AnswerOutcome(listed)
    text = short_answer(question, best.sentence, best.words)
    if question.wants_advice:  # which needs its reason
        text = " ".join(map(quoted, best.evidence))
    return AnswerOutcome(Answer(True, text, best.sources), best.words)


def _ongoing(question: Question, ended: Record, ranked: Sequence[Ranked]) -> Record | None:
    """What goes on in place of a fact that has ended: she gave up the cello for the drums."""
    activity = question.terms & content(ended.text) - content(ended.subject)
    facts = (fact for each in ranked for s in each.passage.sentences for fact in s.facts)
    alike = (
        fact
        for fact in facts
        if fact.subject == ended.subject
        and not (fact.ended or fact.outdated or fact.negated)
        and activity <= content(fact.text)
    )
    return next(alike, None) if ended.ended and activity and not question.past_tense else None


def _successor(store: Store, question: Question, best: Candidate) -> Record | None:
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
