"""Sets of records as sorted arrays of row numbers.

NumPy's own `unique` and `isin` take several times as long on arrays as small as these.
"""

import numpy as np
from numpy.typing import NDArray

from lapel.store.sketches import Numbers

Mask = NDArray[np.bool_]
Scores = NDArray[np.float32]


def union(*parts: Numbers | list[int]) -> Numbers:
    numbers = np.sort(np.concatenate([np.asarray(part, np.int64) for part in parts]))
    first = np.ones(len(numbers), bool)
    first[1:] = numbers[1:] != numbers[:-1]
    return numbers[first]


def held(ordered: Numbers, numbers: Numbers) -> Mask:
    """Which of `numbers` are in `ordered`."""
    if not len(ordered):
        return np.zeros(numbers.shape, bool)
    mask: Mask = ordered.take(ordered.searchsorted(numbers), mode="clip") == numbers
    return mask


def best(numbers: Numbers, scores: Scores, count: int) -> Numbers:
    """The numbers with the highest scores, best first; of equals, the later record."""
    if len(numbers) > count:
        high = scores >= np.partition(scores, -count)[-count]
        numbers, scores = numbers[high], scores[high]
    return numbers[np.lexsort((-numbers, -scores))[:count]]
