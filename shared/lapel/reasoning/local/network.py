"""The trained heads: three small convolutions over word vectors, and classifiers on top.

Every step takes the words of any number of texts laid end to end, so `training/` runs this very
code and adds only the gradients.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lapel.errors import ModelError
from lapel.reasoning.local.labels import LABELS
from lapel.reasoning.local.word_vectors import SPELLINGS, WordSpan, spellings
from lapel.types.vectors import Vector

Indices = NDArray[np.intp]

REACHES = (1, 2, 4)
"""How far to each side each convolution looks."""


class Network:
    def __init__(self, weights: dict[str, Vector], vocabulary: Sequence[str]) -> None:
        self.weights = weights
        self.vocabulary = {spelling: row for row, spelling in enumerate(vocabulary, start=1)}

    @classmethod
    def load(cls, path: Path) -> "Network":
        with np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
        if arrays.pop("labels").tolist() != list(LABELS):
            raise ModelError(f"{path} was trained for other labels; run training/train.py")
        vocabulary = arrays.pop("vocabulary").tolist()
        return cls({name: array.astype(np.float32) for name, array in arrays.items()}, vocabulary)

    def save(self, path: Path) -> None:
        arrays = {name: array.astype(np.float16) for name, array in self.weights.items()}
        names = {"labels": np.array(LABELS), "vocabulary": np.array(list(self.vocabulary))}
        np.savez_compressed(path, allow_pickle=False, **arrays, **names)

    def knows(self, word: str) -> bool:
        return f"w {word}" in self.vocabulary

    def spell(self, text: str, words: Sequence[WordSpan]) -> Indices:
        """Each word's rows in the table of spellings. Row 0 stands for all that are unknown."""
        rows = [self.vocabulary.get(each, 0) for word in words for each in spellings(text, word)]
        return np.array(rows, dtype=np.intp).reshape(-1, SPELLINGS)

    def inputs(self, vectors: Vector, spelled: Indices) -> Vector:
        return np.hstack([vectors, self.weights["spellings"][spelled].reshape(len(vectors), -1)])

    def layer(self, name: str, inputs: Vector) -> Vector:
        return inputs @ self.weights[name] + self.weights[f"{name}_bias"]

    def states(self, inputs: Vector, texts: Indices) -> list[Vector]:
        """The words' states before and after each convolution. `texts` numbers each word's text."""
        states = [relu(self.layer("input", inputs))]
        for reach in REACHES:
            around = with_neighbours(states[-1], texts, reach)
            states.append(states[-1] + relu(self.layer(f"reach{reach}", around)))
        return states

    def gists(self, pooled: Vector) -> Vector:
        """One state for each clause."""
        return relu(self.layer("gist", pooled))

    def role_states(self, states: Vector, gists: Vector, starts: Indices) -> Vector:
        """A word's role depends on what its whole clause says."""
        sizes = np.diff(starts, append=len(states))
        told = np.repeat(gists @ self.weights["told"], sizes, axis=0)
        return relu(self.layer("role_state", states) + told)


def relu(values: Vector) -> Vector:
    return np.maximum(values, 0)


def with_neighbours(states: Vector, texts: Indices, reach: int) -> Vector:
    width = states.shape[1]
    same = (texts[reach:] == texts[:-reach])[:, None]
    around = np.zeros((len(states), 3 * width), dtype=np.float32)
    around[reach:, :width] = states[:-reach] * same
    around[:, width:-width] = states
    around[:-reach, -width:] = states[reach:] * same
    return around


def pool(states: Vector, vectors: Vector, starts: Indices) -> Vector:
    """For each clause: its words' highest states, their mean state, and its sentence vector."""
    clauses = list(pairwise([*starts.tolist(), len(states)]))
    shares = np.zeros((len(starts), len(states)), dtype=np.float32)
    for row, (start, end) in enumerate(clauses):
        shares[row, start:end] = 1 / (end - start)
    highest = np.array([states[start:end].max(axis=0) for start, end in clauses])
    return np.hstack([highest, shares @ states, shares @ vectors])


def chances(scores: Vector, heads: Sequence[int]) -> list[Vector]:
    """A softmax for each of the heads that lie side by side in `scores`."""
    parts = []
    for start, end in pairwise([0, *accumulate(heads)]):
        part = scores[:, start:end]
        raised = np.exp(part - part.max(axis=1, keepdims=True))
        parts.append(raised / raised.sum(axis=1, keepdims=True))
    return parts
