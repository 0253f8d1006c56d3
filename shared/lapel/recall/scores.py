"""What the steps of one search share: its context, and the scores of its candidates."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from lapel.models.embedder import Embedder
from lapel.recall.arrays import Mask, Scores, union
from lapel.recall.vector_index import VectorIndex
from lapel.store import Selection, Store
from lapel.store.sketches import Numbers
from lapel.types.records import Record
from lapel.types.vectors import Vector


class Signal(StrEnum):
    """A part of a score. The parts are kept so that a hit can say why it ranks where it does."""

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
    """The candidates' row numbers, sorted."""
    parts: dict[Signal, Scores] = field(default_factory=dict)
    shared: bool = False
    """Whether each turn's score already includes those of the facts that it states."""

    @property
    def scores(self) -> Scores:
        return sum(self.parts.values(), np.zeros(len(self.numbers), np.float32))

    def of(self, numbers: Numbers, scores: Scores) -> Scores:
        """Looks `numbers` up in `scores`, which has one for each candidate. Other rows get 0."""
        at = np.minimum(np.searchsorted(self.numbers, numbers), len(self.numbers) - 1)
        return np.where(self.numbers[at] == numbers, scores[at], np.float32(0))

    def why(self, numbers: list[int]) -> list[dict[Signal, float]]:
        """The parts of each of these candidates' scores."""
        at = self.numbers.searchsorted(numbers)
        rows = zip(*(part[at].tolist() for part in self.parts.values()), strict=True)
        return [{s: v for s, v in zip(self.parts, row, strict=True) if v} for row in rows]


@dataclass(frozen=True, slots=True)
class SearchContext:
    store: Store
    embedder: Embedder
    index: VectorIndex
    selection: Selection
    allowed: Mask

    def among(self, numbers: Numbers | list[int]) -> Numbers:
        """The allowed ones of `numbers`, sorted. Rows written during the search are left out."""
        unique = union(numbers)
        known = unique[unique < len(self.allowed)]
        return known[self.allowed[known]]

    def allows(self, n: int) -> bool:
        return n < len(self.allowed) and bool(self.allowed[n])

    def load(self, numbers: list[int]) -> dict[int, Record]:
        """Loads records. The store applies the selection again, in case the index is stale."""
        return self.store.numbered(numbers, self.selection) if numbers else {}

    def similarity(self, vector: Vector, numbers: Numbers) -> Scores:
        listed = numbers.tolist()
        cosines = self.store.vectors.similarity(vector, listed, self.embedder.model)
        return np.array([cosines.get(n) or 0.0 for n in listed], np.float32)


def ranked_by(signal: Signal, scores: dict[int, float]) -> Ranking:
    numbers = sorted(scores)
    values = np.array([scores[n] for n in numbers], np.float32)
    return Ranking(np.array(numbers, np.int64), {signal: values})
