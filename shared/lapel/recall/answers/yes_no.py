"""Yes-or-no questions. The evidence is always quoted, and judged only where that is safe."""

import re
from collections.abc import Sequence

from lapel.recall.answers import subjects
from lapel.recall.answers.outcome import AnswerOutcome, cite, unknown
from lapel.recall.answers.questions import Question, content
from lapel.recall.answers.ranking import AnswerCandidate
from lapel.recall.answers.trim import CONDITION, NEGATION, quoted, stated
from lapel.recall.staleness import Sentence
from lapel.store import Store
from lapel.types.records import Answer, Hit
from lapel.write.managers.facts import latest

_ONE_AT_A_TIME = ("lives_in", "works_at", "located_at", "parked_at", "favourite", "scheduled")
"""Predicates with one value at a time. "Lives in Porto" also answers "Does she live in Oslo?"."""
_REFERS_BACK = re.compile(
    r"\b(?:it|that|this|those|these)\b.{0,30}\b(?:when|usually|after|during|happens)\b", re.I
)


def yes_or_no(
    store: Store, question: Question, candidates: Sequence[AnswerCandidate]
) -> AnswerOutcome:
    best = candidates[0]
    sentence = best.sentence
    for fact in sentence.facts:
        if fact.outdated and not question.past_tense and (successor := latest(store, fact)):
            denies = content(fact.object) & question.terms - content(successor.text)
            text = "No: " * bool(denies) + quoted(stated(successor))
            return AnswerOutcome(Answer(True, text, [Hit.of(successor, best.score)]))
    if subjects.unsupported(question, best.passage) and question.is_short:
        single = any(fact.predicate in _ONE_AT_A_TIME for fact in sentence.facts)
        if not (single and best.relevance > 0):
            return unknown()
    if verdict := _verdict(question, sentence):
        text = f"{verdict}: {quoted(sentence)}"
    else:
        same = [each.passage for each in candidates if each.passage.hit.id == best.passage.hit.id]
        limits = [s for passage in same for s in passage.sentences if _limits(s, sentence)]
        text = " ".join(map(quoted, [sentence, *limits[:2]]))
    return AnswerOutcome(Answer(True, text, [cite(best.passage, sentence)]))


def _limits(other: Sentence, sentence: Sentence) -> bool:
    """Whether `other` puts a condition on `sentence`: "That is usually when she's tired"."""
    limiting = CONDITION.search(other.text) or _REFERS_BACK.search(other.text)
    return other is not sentence and bool(limiting) and not CONDITION.search(sentence.text)


def _verdict(question: Question, sentence: Sentence) -> str:
    """Returns "Yes" or "No" for a plain statement with all of the question's terms, or else ""."""
    text = sentence.text
    if question.terms - subjects.stated_in(sentence) or not sentence.facts:
        return ""
    if " or " in question.text or NEGATION.search(question.text) or CONDITION.search(text):
        return ""
    facts = [f for f in sentence.facts if content(f.object) & question.terms] or sentence.facts
    if any(fact.condition or fact.predicate == "plans" for fact in facts):
        return ""
    liking = bool(question.terms & subjects.LIKING)
    against = {
        bool(NEGATION.search(fact.text))
        or (fact.ended and not question.past_tense)
        or (liking and fact.predicate == "dislikes")
        for fact in facts
    }
    if len(against) > 1 or (not liking and facts[0].predicate == "dislikes" and against == {True}):
        return ""
    return "No" if against.pop() else "Yes"
