"""How much of a set of words each record holds, with rare words counting for more."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import log

import numpy as np

from lapel.recall.arrays import Mask, Scores, best, is_in, union
from lapel.recall.vector_index import VectorIndex
from lapel.store import Store
from lapel.store.sketches import Numbers

_MOST_HOLDERS = 20_000  # a word in more records than this is looked for only in the latest
_USUAL_LENGTH = 150  # characters
_LENGTH_MATTERS = 0.1


@dataclass(frozen=True, slots=True)
class Keyword:
    holders: Numbers
    """The sorted row numbers of the records that contain it."""
    weight: float


class Keywords:
    """BM25's weights without its word counts, which turns are too short to make use of.

    FTS5's own ranking reads a row for each match, so it slows as the store grows. This reads only
    the lists of row numbers, and its scale, from 0 to about 1, is the same for every query.
    """

    def __init__(self, store: Store, index: VectorIndex, words: Iterable[Sequence[str]]) -> None:
        """Each of `words` is a choice of spellings."""
        self._index = index
        self.found: list[Keyword] = []
        self.missing = 0
        for spellings in words:
            holders = store.keywords.holders(spellings, len(index), _MOST_HOLDERS)
            if len(holders):
                self.found.append(Keyword(holders, self._weight(holders)))
            else:
                self.missing += 1
        self._total = sum(word.weight for word in self.found)

    @property
    def rarity(self) -> float:
        """1 if all the words together are enough to single out a record."""
        return min(1.0, self._total / log(self._index.count + 2))

    def best(self, wanted: list[tuple[Mask, int]]) -> Numbers:
        """For each (mask, count), the `count` rows under the mask that hold most of the words."""
        sums = np.zeros(len(self._index), np.float32)
        for word in self.found:
            sums[word.holders] += word.weight
        numbers = np.flatnonzero(sums > 0)
        scores = sums[numbers] * self.brevity(numbers)
        chosen = (best(numbers[m[numbers]], scores[m[numbers]], count) for m, count in wanted)
        return union(*chosen)

    def share(self, numbers: Numbers, nearby: Sequence[tuple[Numbers, Scores]] = ()) -> Scores:
        """Each row's share of the words' total weight. A word in a `nearby` row counts in part."""
        rows = np.stack([numbers, *(others for others, _ in nearby)])
        parts = np.stack([np.ones(len(numbers), np.float32), *(part for _, part in nearby)])
        shares = np.zeros(len(numbers), np.float32)
        for word in self.found:
            shares += word.weight / self._total * (is_in(word.holders, rows) * parts).max(axis=0)
        return shares

    def brevity(self, numbers: Numbers) -> Scores:
        """A factor that discounts long texts, which hold many words by chance."""
        lengths = np.minimum(self._index.traits["length"][numbers] / _USUAL_LENGTH, 4)
        return np.asarray(1 / (1 + _LENGTH_MATTERS * (lengths - 1)), np.float32)

    def _weight(self, holders: Numbers) -> float:
        count, uses = self._index.count, float(len(holders))
        if uses == _MOST_HOLDERS:
            uses *= len(self._index) / (len(self._index) - holders[0])
        return log(1 + (max(count - uses, 0) + 0.5) / (uses + 0.5))
