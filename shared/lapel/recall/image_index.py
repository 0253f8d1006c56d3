"""An in-memory index of the sign bits of picture vectors, to shortlist those worth decrypting."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from lapel.models.siglip import if_available, text_vector
from lapel.models.siglip_labels import load_vocabulary
from lapel.recall.arrays import Mask, Scores, best, sign_products, union
from lapel.store import Store
from lapel.store.sketches import Numbers
from lapel.types.vectors import Vector

_BATCH = 20_000
_SHORTLIST = 300
_LATEST = (_SHORTLIST, 10 * _SHORTLIST, 100 * _SHORTLIST)


@dataclass(frozen=True, slots=True)
class Matches:
    numbers: Numbers
    """Row numbers, sorted."""
    scores: Scores


_NONE = Matches(np.zeros(0, np.int64), np.zeros(0, np.float32))


class ImageIndex:
    """Loads the image model only once there is a picture to compare a text with."""

    def __init__(self, store: Store, model: str | None) -> None:
        self._store = store
        self._model = model
        self._lock = threading.Lock()
        self._numbers = _NONE.numbers
        self._signs = np.zeros((0, 0), np.uint8)

    def holds(self, numbers: Numbers) -> Mask:
        return np.isin(numbers, self._numbers)

    def resembling(self, text: str, allowed: Mask) -> Matches:
        """The pictures that are likely to be nearest, with their cosines."""
        return self._matches(text, allowed, (), lambda _, asked, pictures: pictures @ asked)

    def showing(self, text: str, allowed: Mask) -> Matches:
        """Pictures scored by how clearly they show the text.

        The latest get their own shortlists.
        """

        def prominence(model: str, asked: Vector, pictures: Vector) -> Scores:
            return load_vocabulary(model).prominence(asked, pictures)

        return self._matches(text, allowed, _LATEST, prominence)

    def _matches(
        self,
        text: str,
        allowed: Mask,
        latest: Sequence[int],
        score: Callable[[str, Vector, Vector], Scores],
    ) -> Matches:
        if (model := self._model) is None:
            return _NONE
        numbers, signs = self._current(model)
        shown = allowed.take(numbers, mode="clip")  # its last row is never allowed
        asked = if_available(model, partial(text_vector, model, text)) if shown.any() else None
        if asked is None:
            return _NONE
        numbers, estimates = numbers[shown], sign_products(asked, signs)[shown]
        likely = [best(numbers[-n:], estimates[-n:], _SHORTLIST) for n in (len(numbers), *latest)]
        vectors = self._store.pictures.vectors(union(*likely).tolist())
        if not vectors:
            return _NONE
        numbers = union(list(vectors))
        return Matches(numbers, score(model, asked, np.array([vectors[n] for n in numbers])))

    def _current(self, model: str) -> tuple[Numbers, NDArray[np.uint8]]:
        """Loads the new pictures' signs. Each is stored with its record, so has a higher number."""
        with self._lock:
            pictures = self._store.pictures
            while rows := pictures.signs_after(int(self._numbers.max(initial=0)), model, _BATCH):
                numbers, signs = zip(*rows, strict=True)
                new = np.frombuffer(b"".join(signs), np.uint8).reshape(len(rows), -1)
                self._signs = np.concatenate([self._signs.reshape(-1, new.shape[1]), new])
                self._numbers = np.append(self._numbers, numbers)
            return self._numbers, self._signs
