"""Yes-or-no questions. The evidence is always quoted, and has a verdict only if that is clear."""

import re
from collections.abc import Sequence

from lapel.reasoning.local import cues
from lapel.recall.answers import subjects
from lapel.recall.answers.candidates import Candidate, Ranked, focus
from lapel.recall.answers.outcome import AnswerOutcome, cite, distinct, unsure
from lapel.recall.answers.passages import Passage
from lapel.recall.answers.questions import Form, Question, content
from lapel.recall.answers.trim import CONDITION, DENIAL, NEGATION, quoted, stated
from lapel.recall.staleness import Sentence
from lapel.store import Store
from lapel.types.records import Answer, Hit
from lapel.write.managers.facts import latest

_CLEAR, _VERY_CLEAR = 0.7, 2.0  # log odds
_PROMISED = re.compile(r"\b(?:promis|agree|offer|say|said|tell|told|ask|plan|want)", re.IGNORECASE)
_REFERS_BACK = re.compile(
    r"\b(?:it|that|this|those|these)\b.{0,30}\b(?:when|usually|after|during|happens)\b", re.I
)


def yes_or_no(store: Store, question: Question, sure: Sequence[Candidate]) -> AnswerOutcome:
    # Sarcasm reads like praise, and is not filed as a fact.
    best = next((each for each in sure if each.sentence.facts and _rivals(each, sure[0])), sure[0])
    sentence = best.sentence
    for fact in sentence.facts:
        if fact.outdated and not question.past_tense and (successor := latest(store, fact)):
            denies = content(fact.object) & question.terms - content(successor.text)
            text = "No: " * bool(denies) + quoted(stated(successor))
            return AnswerOutcome(Answer(True, text, [Hit.of(successor, best.passage.hit.score)]))
    for to_do in sentence.commitments:
        # That it was promised does not say that it was done, or that it is still to do.
        if to_do.done or (question.past_tense and not _PROMISED.search(question.text)):
            text = f"{'Ticked off' if to_do.done else 'Not ticked off'}: {quoted(stated(to_do))}"
            return AnswerOutcome(Answer(True, text, [Hit.of(to_do, best.passage.hit.score)]))
    shown = [sentence, *_reply_to(sentence, best.passage), *_limits(sentence, best.passage)]
    text, sources = " ".join(map(quoted, shown)), [cite(best.passage, each) for each in shown]
    opposed = any(_rivals(each, best) for each in sure if each.sentence.facts)
    if _takes_a_verdict(question, sentence) and not opposed:
        # In talk, the reader also leans to "no" for what just was not said.
        is_unfounded = best.reading.yes < 0 and best.passage.is_talk and not DENIAL.search(text)
        is_a_rule = _is_conditional(shown) and not best.passage.is_talk
        if best.reading.yes > 0 and not is_a_rule and _states(question, sentence):
            text = f"Yes: {text}"
        elif abs(best.reading.yes) >= (_VERY_CLEAR if is_unfounded or is_a_rule else _CLEAR):
            text = f"{'Yes' if best.reading.yes > 0 else 'No'}: {text}"
        elif not is_a_rule:
            return unsure(sources)
    return AnswerOutcome(Answer(True, text, distinct(sources)))


def rule_for(question: Question, best: Ranked) -> list[Sentence]:
    """The sentences with the condition that the question turns on, for the user to apply."""
    if question.form is not Form.YES_OR_NO or best.passage.is_talk or best.relevance < 0:
        return []
    sentence = focus(question, best.passage)
    rule = [sentence, *_limits(sentence, best.passage)]
    is_on_it = len(question.terms & content(sentence.text)) > 1 and not sentence.outdated
    is_theirs = not subjects.cannot_answer(question, sentence)
    is_theirs = is_theirs and not subjects.is_someone_elses(question, sentence)
    return rule if is_on_it and is_theirs and _is_conditional(rule) else []


def _states(question: Question, sentence: Sentence) -> bool:
    """Whether a fact in it has all of the question's words, and denies nothing."""
    facts = (each for each in sentence.facts if not (each.negated or each.ended))
    return not DENIAL.search(sentence.text) and any(
        question.terms <= content(e.text) for e in facts
    )


def _is_conditional(shown: Sequence[Sentence]) -> bool:
    return any(CONDITION.search(e.text) or _REFERS_BACK.search(e.text) for e in shown)


def _reply_to(sentence: Sentence, passage: Passage) -> list[Sentence]:
    later = passage.sentences[passage.sentences.index(sentence) :]
    replies = [each for each in later if each.record.speaker != sentence.record.speaker]
    return replies[:1] if cues.QUESTION.search(sentence.text) else []


def _rivals(one: Candidate, other: Candidate) -> bool:
    """Whether they give opposite verdicts, and neither has been replaced."""
    current = not (one.sentence.outdated or other.sentence.outdated)
    return current and one.reading.yes * other.reading.yes < 0 and abs(one.reading.yes) >= _CLEAR


def _limits(sentence: Sentence, passage: Passage) -> list[Sentence]:
    """The sentences of its turn that put a condition on it: "That is usually when she's tired"."""
    if CONDITION.search(sentence.text):
        return []
    others = (e for e in passage.sentences if e.record.id == sentence.record.id and e != sentence)
    return [e for e in others if CONDITION.search(e.text) or _REFERS_BACK.search(e.text)][:2]


def _takes_a_verdict(question: Question, sentence: Sentence) -> bool:
    """Not "Tea or coffee?", nor "Don't I…?", nor a question that leaves a condition open."""
    asking = re.split(r"[.;]\s", question.text)[-1]
    if " or " in asking or NEGATION.search(asking):
        return False
    conditions = content(" ".join(fact.condition for fact in sentence.facts))
    is_conditional = conditions or CONDITION.search(sentence.text)
    return not is_conditional or bool(question.terms - (content(sentence.text) - conditions))
