"""The network that labels each unit of a passage: convolutions over the text model's vectors."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from lapel.errors import ModelError
from lapel.gate.learned.units import TRAITS
from lapel.gate.secrets import Label
from lapel.models.embedder import Vector
from lapel.reasoning.local.languages import Edition
from lapel.reasoning.local.network import Indices, chances, relu, with_neighbours

REACHES = (1, 2, 4, 8, 1)
"""How far to each side each convolution looks. The last tidies the ends of a value."""
TAGS = (None, *Label)
"""What a unit may be part of; first, of no secret."""
_NAMES = [tag or "" for tag in TAGS]


def weights_of(edition: Edition) -> Path:
    return Path(__file__).parent / "weights" / f"{edition.name}.npz"


class Tagger:
    """Several networks that learned the same lessons. Alone, each is too sure of its mistakes."""

    def __init__(self, members: Sequence["Member"], vocabulary: Sequence[str]) -> None:
        self.members = members
        self._vocabulary = {trait: row for row, trait in enumerate(vocabulary, start=1)}

    @classmethod
    def load(cls, path: Path) -> "Tagger":
        with np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
        if arrays.pop("tags").tolist() != _NAMES:
            raise ModelError(f"{path} was trained for other labels; run training/secrets/train.py")
        vocabulary = arrays.pop("vocabulary").tolist()
        members = [
            Member({name: array[index].astype(np.float32) for name, array in arrays.items()})
            for index in range(len(arrays["tag"]))
        ]
        return cls(members, vocabulary)

    def save(self, path: Path) -> None:
        arrays = {
            name: np.array([member.weights[name] for member in self.members], np.float16)
            for name in self.members[0].weights
        }
        names = {"tags": np.array(_NAMES), "vocabulary": np.array(list(self._vocabulary))}
        np.savez_compressed(path, allow_pickle=False, **arrays, **names)

    def rows(self, traits: Iterable[Sequence[str]]) -> Indices:
        """Each unit's rows in the table of traits. Row 0 stands for all that are unknown."""
        rows = [self._vocabulary.get(trait, 0) for own in traits for trait in own]
        return np.array(rows, dtype=np.intp).reshape(-1, TRAITS)

    def tag(self, vectors: Vector, rows: Indices) -> Vector:
        """For each unit of one passage, the chance of each of `TAGS`."""
        mean: Vector = np.mean([member.tag(vectors, rows) for member in self.members], axis=0)
        return mean


class Member:
    def __init__(self, weights: dict[str, Vector]) -> None:
        self.weights = weights

    def tag(self, vectors: Vector, rows: Indices) -> Vector:
        states = self.states(self.inputs(vectors, rows), np.zeros(len(rows), np.intp))
        return chances(self.layer("tag", states[-1]), [len(TAGS)])[0]

    def inputs(self, vectors: Vector, rows: Indices) -> Vector:
        return np.hstack([vectors, self.weights["traits"][rows].reshape(len(vectors), -1)])

    def layer(self, name: str, inputs: Vector) -> Vector:
        return inputs @ self.weights[name] + self.weights[f"{name}_bias"]

    def states(self, inputs: Vector, passages: Indices) -> list[Vector]:
        """Before and after each convolution. `passages` numbers each unit's passage."""
        states = [relu(self.layer("input", inputs))]
        for depth, reach in enumerate(REACHES):
            around = with_neighbours(states[-1], passages, reach)
            states.append(states[-1] + relu(self.layer(f"depth{depth}", around)))
        return states
