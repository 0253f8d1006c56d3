"""Trims a sentence to a short answer without losing its meaning or its speaker."""

import re

from lapel.reasoning.local import cues
from lapel.reasoning.local.rewrite import attributed
from lapel.recall.answers.pronouns import FIRST_PERSON, reported
from lapel.recall.answers.questions import Question, content
from lapel.recall.staleness import Sentence
from lapel.types.inputs import ME, UNKNOWN, readable_voices
from lapel.types.records import Record

NEGATION = re.compile(r"\b(?:not|never|no longer|cannot|neither|nor)\b|n['’]t\b", re.IGNORECASE)
CONDITION = re.compile(
    r"(?<!not )(?<!the )\bonly\b|\b(?:unless|except|as long as|provided|if|whenever)\b", re.I
)

_DEGREE = re.compile(
    r"\b(?:deathly|severely|seriously|dangerously|violently|highly|mildly|slightly|somewhat|barely"
    r"|hardly|rarely|seldom|occasionally|sometimes|almost|probably|maybe|might|used to)\b",
    re.IGNORECASE,
)
_CLAUSE_BREAK = re.compile(
    r"(?:[;:]| [-–—]|,(?= (?:and|but|so|I|it|we|which)\b)| (?=(?:and|but|so) (?:I|it|we|my)\b)) *"
    r"(?!(?:\w+ )?(?:only|unless|except|if|not|never)\b)(?=\w)"
)
_REST_OF_NAME = re.compile(r"(?: (?!I\b)[A-Z0-9]\w*)+")
_MORE_ITEMS = re.compile(
    r"(?:, [\w'’-]+(?: [\w'’-]+)?)*,? (?:and|or) [\w'’-]+(?: [\w'’-]+)?(?=[.,!]|$)"
)


def short_answer(question: Question, sentence: Sentence, start: int, end: int) -> str:
    """The words `start:end`, or their whole clause if they would mislead without it."""
    text = sentence.text
    if rest := _REST_OF_NAME.match(text, end):
        end = rest.end()
    if more := _MORE_ITEMS.match(text, end):
        end = more.end() if not FIRST_PERSON.search(more[0]) else end
    words, clause = text[start:end], _clause(text, start, end)
    if _loses_a_limit(question, sentence, words, clause):
        return quoted(sentence, clause)
    return reported(words, sentence.record.speaker).strip(" ,.!;")


def stated(record: Record) -> Sentence:
    return Sentence(record.text, record, (record,), record.outdated)


def quoted(sentence: Sentence, part: str = "") -> str:
    """The sentence, or `part` of it, attributed to its speaker if it has someone else's "I"."""
    text, speaker = part or sentence.text, sentence.record.speaker
    is_attributed = text.startswith((speaker, readable_voices(speaker)))
    if speaker in (ME, UNKNOWN) or is_attributed or not FIRST_PERSON.search(text):
        return text
    return attributed(text, speaker)


def _clause(text: str, start: int, end: int) -> str:
    breaks = list(_CLAUSE_BREAK.finditer(text))
    first = max((each.end() for each in breaks if each.end() <= start), default=0)
    last = min((each.start() for each in breaks if each.start() >= end), default=len(text))
    if CONDITION.search(text[:first]):
        first = 0
    leading = cues.LEADING.match(text, first, start)
    return text[leading.end() if leading else first : last].strip(" ,")


def _loses_a_limit(question: Question, sentence: Sentence, words: str, clause: str) -> bool:
    kept = f"{question.text} {words}"
    before = clause.partition(words)[0]
    if NEGATION.search(before) and not NEGATION.search(kept) and "wait" not in before:
        return True
    limits = [match[0] for cue in (CONDITION, _DEGREE) for match in cue.finditer(clause)]
    if any(limit.lower() not in kept.lower() for limit in limits):
        return True
    facts = [fact for fact in sentence.facts if content(fact.object) & content(words)]
    return any(fact.ended or content(fact.condition) - content(kept) for fact in facts)
