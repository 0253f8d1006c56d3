"""The scores of the candidates, kept in parts so that a hit can say why it ranks where it does."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from lapel.recall.arrays import Scores
from lapel.store.sketches import Numbers


class Signal(StrEnum):
    MEANING = "meaning"
    KEYWORDS = "keywords"
    EXACT = "exact"
    PICTURE = "picture"
    NEIGHBOURS = "neighbours"
    SPEAKER = "speaker"
    DATE = "date"
    GRAPH = "graph"
    KIND = "kind"
    RERANKER = "reranker"
    RELATED = "related"
    CHAIN = "chain"
    OUTDATED = "outdated"
    REPLACES = "replaces"


@dataclass(frozen=True, slots=True)
class Ranking:
    numbers: Numbers
    """In order."""
    parts: dict[Signal, Scores] = field(default_factory=dict)
    shared: bool = False
    """Whether each turn's score has had its share of its facts' already."""

    @property
    def scores(self) -> Scores:
        return sum(self.parts.values(), np.zeros(len(self.numbers), np.float32))

    def of(self, numbers: Numbers, scores: Scores) -> Scores:
        """Picks from `scores`, which has one for each candidate. Other records get 0."""
        at = np.minimum(np.searchsorted(self.numbers, numbers), len(self.numbers) - 1)
        return np.where(self.numbers[at] == numbers, scores[at], np.float32(0))

    def why(self, n: int) -> dict[Signal, float]:
        at = int(np.searchsorted(self.numbers, n))
        if at == len(self.numbers) or self.numbers[at] != n:
            return {}
        return {signal: float(part[at]) for signal, part in self.parts.items() if part[at]}


def ranked_by(signal: Signal, scores: dict[int, float]) -> Ranking:
    numbers = sorted(scores)
    values = np.array([scores[n] for n in numbers], np.float32)
    return Ranking(np.array(numbers, np.int64), {signal: values})
