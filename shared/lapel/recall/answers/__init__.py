"""Short answers to questions, with their sources. `answerer` is where to start reading."""

from lapel.recall.answers.answerer import Answerer
from lapel.recall.answers.outcome import UNKNOWN_ANSWER, Exchange, Outcome

__all__ = ["UNKNOWN_ANSWER", "Answerer", "Exchange", "Outcome"]
