"""The chance that a candidate is right: a logistic regression. See training/README.md."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from lapel.reasoning.talk import vocabulary
from lapel.recall.answers import subjects
from lapel.recall.answers.candidates import Candidate, Ranked
from lapel.recall.answers.questions import Form, Question, content
from lapel.types.inputs import ME
from lapel.types.kinds import EventType

WEIGHTS = Path(__file__).with_name("confidence.json")
SURE, CLOSE = 0.33, 0.15
"""From which chance an answer is given, and from which its moment is still shown."""

_DOUBT = 0.35
_FAR = 6.0  # log odds


def weighed(
    question: Question, candidates: Sequence[Candidate], passages: Sequence[Ranked]
) -> list[Candidate]:
    """With their confidence, the surest first."""
    found = []
    for each in candidates:
        values = features(question, each, candidates, passages)
        odds = sum(weight * values[name] for name, weight in _weights().items())
        found.append(replace(each, confidence=1 / (1 + math.exp(-odds))))
    return sorted(found, key=lambda each: each.confidence, reverse=True)


def is_sure(question: Question, candidate: Candidate) -> bool:
    """Overheard talk needs more where the reader is known to err.

    It takes a proposal for a decision, and what the wearer tells of another for their own.
    """
    is_doubtful = ME in question.people and (
        question.seeks is EventType.DECISION
        or subjects.is_about_a_third(question, candidate.sentence)
    )
    return candidate.confidence >= SURE + _DOUBT * (is_doubtful and candidate.passage.is_talk)


def features(
    question: Question, one: Candidate, candidates: Sequence[Candidate], passages: Sequence[Ranked]
) -> dict[str, float]:
    """`candidates` and `passages` are all that were read and ranked for the question."""
    reading, passage = one.reading, one.passage
    verdict = question.form is Form.YES_OR_NO
    answerable = reading.answerable
    if not (verdict or one.words):  # "When did Ana move?" was put as "Did Ana move?"
        answerable = min(answerable, 2 * (reading.yes + 1))
    return {
        "bias": 1.0,
        "answerable": _clipped(answerable) / 3,
        "fluency": max(reading.fluency, -1.5) * bool(one.words),
        "verdict": float(verdict),
        "verdict_margin": abs(_clipped(reading.yes)) / 3 * verdict,
        "relevance": one.ranked.relevance / 5,
        "behind": max(one.ranked.score - passages[0].score, -10) / 5,
        "rank": math.log1p(passage.rank) / 2,
        "words_in_sentence": _share(question, content(one.sentence.text)),
        "not_theirs": float(subjects.leaves_them_out(question, one.sentence)),
        "someone_elses": float(subjects.is_someone_elses(question, one.sentence)),
        "of_a_third": float(subjects.is_about_a_third(question, one.sentence)),
        "agreed": float(any(_agree(one, other) for other in candidates if other is not one)),
    }


def _share(question: Question, present: frozenset[str]) -> float:
    """Of the question's words, with rare ones counting for more."""
    words = [w for w in vocabulary.words_of(question.undated) if content(w) & question.terms]
    weights = {word: max(vocabulary.rarity(word), 0.5) for word in words}
    found = sum(weight for word, weight in weights.items() if content(word) & present)
    return found / sum(weights.values()) if weights else 0.5


def _agree(one: Candidate, other: Candidate) -> bool:
    if other.reading.answerable < 0:
        return False
    if not one.words:
        return (one.reading.yes > 0) == (other.reading.yes > 0)
    ours, theirs = content(one.words), content(other.words)
    return 2 * len(ours & theirs) >= len(ours | theirs)


def _clipped(odds: float) -> float:
    return max(-_FAR, min(odds, _FAR))


@cache
def _weights() -> dict[str, float]:
    weights: dict[str, float] = json.loads(WEIGHTS.read_text("utf-8"))
    return weights
