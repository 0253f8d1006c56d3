"""How much of a set of words each record holds, with rare words counting for more."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import log

import numpy as np

from lapel.recall.arrays import Mask, Scores, best, held, union
from lapel.recall.vector_index import VectorIndex
from lapel.store import Store
from lapel.store.sketches import Numbers

_MOST_HOLDERS = 20_000  # a commoner word is looked for in its latest records alone
_USUAL_LENGTH = 150  # characters
_LENGTH_MATTERS = 0.1


@dataclass(frozen=True, slots=True)
class Keyword:
    holders: Numbers
    """In order."""
    weight: float


class Keywords:
    """BM25's weights without its word counts, which turns are too short to make use of.

    FTS5's own ranking reads a row for each match, so it slows as the store grows. This reads only
    the lists of row numbers, and its scale, from 0 to about 1, is the same for every query.
    """

    def __init__(
        self, store: Store, catalogue: VectorIndex, words: Iterable[Sequence[str]]
    ) -> None:
        """Each of `words` is a choice of spellings."""
        self._catalogue = catalogue
        self.found: list[Keyword] = []
        self.missing = 0
        for spellings in words:
            holders = store.words.holders(spellings, len(catalogue), _MOST_HOLDERS)
            if len(holders):
                self.found.append(Keyword(holders, self._weight(holders)))
            else:
                self.missing += 1
        self._total = sum(word.weight for word in self.found)

    @property
    def rarity(self) -> float:
        """1 if all the words together are enough to single out a record."""
        return min(1.0, self._total / log(self._catalogue.count + 2))

    def best(self, wanted: list[tuple[Mask, int]]) -> Numbers:
        """So many of the records that hold most, under each mask."""
        sums = np.zeros(len(self._catalogue), np.float32)
        for word in self.found:
            sums[word.holders] += word.weight
        numbers = np.flatnonzero(sums > 0)
        scores = sums[numbers] * self.brevity(numbers)
        chosen = (best(numbers[m[numbers]], scores[m[numbers]], count) for m, count in wanted)
        return union(*chosen)

    def share(self, numbers: Numbers, nearby: Sequence[tuple[Numbers, Scores]] = ()) -> Scores:
        """Of the words' weight. A word that only a `nearby` record holds counts in part."""
        rows = np.stack([numbers, *(others for others, _ in nearby)])
        parts = np.stack([np.ones(len(numbers), np.float32), *(part for _, part in nearby)])
        shares = np.zeros(len(numbers), np.float32)
        for word in self.found:
            shares += word.weight / self._total * (held(word.holders, rows) * parts).max(axis=0)
        return shares

    def brevity(self, numbers: Numbers) -> Scores:
        """A long text holds many words by chance."""
        lengths = np.minimum(self._catalogue.traits["length"][numbers] / _USUAL_LENGTH, 4)
        return np.asarray(1 / (1 + _LENGTH_MATTERS * (lengths - 1)), np.float32)

    def _weight(self, holders: Numbers) -> float:
        count, uses = self._catalogue.count, float(len(holders))
        if uses == _MOST_HOLDERS:
            uses *= len(self._catalogue) / (len(self._catalogue) - holders[0])
        return log(1 + (max(count - uses, 0) + 0.5) / (uses + 0.5))
