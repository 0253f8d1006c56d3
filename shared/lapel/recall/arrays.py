"""Sets of records as sorted arrays of row numbers.

NumPy's own `unique` and `isin` take several times as long on arrays as small as these.
"""

import numpy as np
from numpy.typing import NDArray

from lapel.store.sketches import Numbers

Mask = NDArray[np.bool_]
Scores = NDArray[np.float32]

_SIGNS_OF_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1) * np.float32(2) - 1
_ROWS_AT_ONCE = 1 << 13


def union(*parts: Numbers | list[int]) -> Numbers:
    numbers = np.sort(np.concatenate([np.asarray(part, np.int64) for part in parts]))
    first = np.ones(len(numbers), bool)
    first[1:] = numbers[1:] != numbers[:-1]
    return numbers[first]


def is_in(ordered: Numbers, numbers: Numbers) -> Mask:
    """Which of `numbers` are in `ordered`."""
    if not len(ordered):
        return np.zeros(numbers.shape, bool)
    mask: Mask = ordered.take(ordered.searchsorted(numbers), mode="clip") == numbers
    return mask


def sign_products(vector: Scores, signs: NDArray[np.uint8]) -> Scores:
    """The vector's dot product with each row of packed signs."""
    values = np.zeros(8 * signs.shape[1], np.float32)
    values[: len(vector)] = vector
    table = values.reshape(-1, 8) @ _SIGNS_OF_BYTE.T
    starts = 256 * np.arange(len(table))
    parts = (signs[at : at + _ROWS_AT_ONCE] for at in range(0, len(signs), _ROWS_AT_ONCE))
    return np.concatenate([table.ravel().take(part + starts).sum(axis=1) for part in parts])


def best(numbers: Numbers, scores: Scores, count: int) -> Numbers:
    """The `count` numbers with the highest scores, best first. Ties go to the later record."""
    if len(numbers) > count:
        high = scores >= np.partition(scores, -count)[-count]
        numbers, scores = numbers[high], scores[high]
    return numbers[np.lexsort((-numbers, -scores))[:count]]
