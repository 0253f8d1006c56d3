"""How much of a set of words each record holds, with rare words counting for more."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import log

import numpy as np

from lapel.recall.arrays import Mask, Scores, best, union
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
        shares = [word.weight / self._total for word in self.found]
        self._shares = np.array(shares, np.float32)[:, None]
        # A bit for each word, so a byte a row for up to eight.
        self._bits = np.zeros((len(index), (len(self.found) + 7) // 8), np.uint8)
        for at, word in enumerate(self.found):
            self._bits[:, at // 8][word.holders] |= 128 >> at % 8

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

    def share(self, numbers: Numbers) -> Scores:
        """Each row's share of the words' total weight."""
        return self._weighed(self._held(numbers))

    def share_nearby(self, numbers: Numbers, nearby: Numbers, parts: Scores) -> Scores:
        """Like `share`, but a word in a column of `nearby` rows counts for that row's part."""
        return self._weighed(np.maximum(self._held(numbers), (self._held(nearby) * parts).max(1)))

    def brevity(self, numbers: Numbers) -> Scores:
        """A factor that discounts long texts, which hold many words by chance."""
        lengths = np.minimum(self._index.traits["length"][numbers] / _USUAL_LENGTH, 4)
        return np.asarray(1 / (1 + _LENGTH_MATTERS * (lengths - 1)), np.float32)

    def _held(self, numbers: Numbers) -> Mask:
        """For each word, which of the rows hold it."""
        bits = self._bits.take(numbers, axis=0)
        first = np.ascontiguousarray(bits.transpose(-1, *range(numbers.ndim)))
        return np.unpackbits(first, axis=0, count=len(self.found)).view(bool)

    def _weighed(self, held: Mask | Scores) -> Scores:
        shares: Scores = (self._shares * held).sum(axis=0)
        return shares

    def _weight(self, holders: Numbers) -> float:
        count, uses = self._index.count, float(len(holders))
        if uses == _MOST_HOLDERS:
            uses *= len(self._index) / (len(self._index) - holders[0])
        return log(1 + (max(count - uses, 0) + 0.5) / (uses + 0.5))
