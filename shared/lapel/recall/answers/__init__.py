"""Short answers to questions, with their sources. `answerer` is where to start reading."""

from lapel.recall.answers.answerer import Answerer, AnswerWriter
from lapel.recall.answers.outcome import UNKNOWN_ANSWER, AnswerOutcome, ChatExchange

__all__ = ["UNKNOWN_ANSWER", "AnswerOutcome", "AnswerWriter", "Answerer", "ChatExchange"]
