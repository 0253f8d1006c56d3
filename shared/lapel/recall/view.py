"""What the steps of one search share."""

from dataclasses import dataclass

import numpy as np

from lapel.models.embedder import Embedder, Vector
from lapel.recall.arrays import Mask, Scores, union
from lapel.recall.catalogue import Catalogue
from lapel.records import Record
from lapel.store import Selection, Store
from lapel.store.sketches import Numbers


@dataclass(frozen=True, slots=True)
class View:
    store: Store
    embedder: Embedder
    catalogue: Catalogue
    selection: Selection
    allowed: Mask

    def among(self, numbers: Numbers | list[int]) -> Numbers:
        """Those that may be shown, in order. What was written during the search is left out."""
        unique = union(numbers)
        known = unique[unique < len(self.allowed)]
        return known[self.allowed[known]]

    def allows(self, n: int) -> bool:
        return n < len(self.allowed) and bool(self.allowed[n])

    def load(self, numbers: list[int]) -> dict[int, Record]:
        """The store applies the selection again, so that no stale sketch lets a record through."""
        return self.store.numbered(numbers, self.selection) if numbers else {}

    def similarity(self, vector: Vector, numbers: Numbers) -> Scores:
        listed = numbers.tolist()
        cosines = self.store.vectors.similarity(vector, listed, self.embedder.model)
        return np.array([cosines.get(n) or 0.0 for n in listed], np.float32)
