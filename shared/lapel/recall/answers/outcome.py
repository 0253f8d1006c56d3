"""An answer, with the details that a chat needs for follow-up questions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lapel.recall.answers.passages import Passage
from lapel.recall.staleness import Sentence
from lapel.types.records import Answer, Hit

UNKNOWN_ANSWER = "I don't know."
UNSURE_ANSWER = "I'm not sure. These moments come closest."


@dataclass(frozen=True, slots=True)
class AnswerOutcome:
    answer: Answer
    words: str = ""
    """The words of the first source that answer the question, if it has them in one piece."""
    by_llm: bool = False


@dataclass(frozen=True, slots=True)
class ChatExchange:
    """An earlier question and its answer, both fit for the LLM to see."""

    asked: str
    answered: str


def unknown() -> AnswerOutcome:
    return AnswerOutcome(Answer(False, UNKNOWN_ANSWER, []))


def unsure(closest: Sequence[Hit]) -> AnswerOutcome:
    return AnswerOutcome(Answer(False, UNSURE_ANSWER, distinct(closest)))


def distinct(sources: Iterable[Hit]) -> list[Hit]:
    return list({hit.id: hit for hit in sources}.values())


def cite(passage: Passage, sentence: Sentence, words: str = "") -> Hit:
    """The source to cite for `words`: the fact that holds them, or else the whole turn.

    Correcting or erasing the cited record then affects as little as possible.
    """
    holding = [each for each in sentence.derived if words in each.text]
    narrowest = holding[0] if len(holding) == 1 or (holding and words) else sentence.record
    return Hit.of(narrowest, passage.hit.score)
