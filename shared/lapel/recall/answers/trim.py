"""Trims a sentence to a short answer without losing its meaning or its speaker."""

import re

from lapel.reasoning.local import cues
from lapel.reasoning.local.rewrite import attributed
from lapel.recall.answers.pronouns import FIRST_PERSON, reported
from lapel.recall.answers.questions import Form, Question, content
from lapel.recall.staleness import Sentence
from lapel.types.inputs import ME, UNKNOWN, readable_voices
from lapel.types.records import Record

NEGATION = re.compile(r"\b(?:not|never|no longer|cannot|neither|nor)\b|n['’]t\b", re.IGNORECASE)
DENIAL = re.compile(rf"{NEGATION.pattern}|\bno(?:pe|ne|body|thing)?\b", re.IGNORECASE)
CONDITION = re.compile(
    r"(?<!not )(?<!the )\bonly\b|\b(?:unless|except|as long as|provided|if|whenever)\b", re.I
)

_SHORT_OBJECT = 4  # words; "the bedroom safe" is not "the bedroom"
_DEGREE = re.compile(
    r"\b(?:deathly|severely|seriously|dangerously|violently|highly|mildly|slightly|somewhat|barely"
    r"|hardly|rarely|seldom|occasionally|sometimes|almost|probably|maybe|might|used to)\b",
    re.IGNORECASE,
)
_CLAUSE_BREAK = re.compile(
    r"(?:[;:]| [-–—]|,(?= (?:and|but|so|I|it|we|which)\b)| (?=(?:and|but|so) (?:I|it|we|my)\b)) *"
    r"(?!(?:\w+ )?(?:only|unless|except|if|not|never)\b)(?=\w)"
)


def short_answer(question: Question, sentence: Sentence, words: str) -> str:
    """The `words`, or their whole clause if they would mislead without it."""
    facts = sentence.facts if question.form is Form.THING else ()
    whole = (each.object for each in facts if content(words) < content(each.object))
    words = next((each for each in whole if len(each.split()) <= _SHORT_OBJECT), words)
    found = re.search(re.escape(words), sentence.text, re.IGNORECASE)
    if found is None:
        return reported(words, sentence.record.speaker)
    words, clause = found[0], _clause(sentence.text, *found.span())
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
