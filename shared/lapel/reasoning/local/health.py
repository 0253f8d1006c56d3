"""Whose health a turn is about: a linear classifier over the text model's sentence vector."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lapel.reasoning.local.languages import WeightSet
from lapel.reasoning.local.network import chances
from lapel.types.vectors import Vector

_FEWEST_WORDS, _FEWEST_DENSE_CHARACTERS = 5, 8
_PERSONS = [
    re.compile(rf"\b(?:{words})\b", re.IGNORECASE)
    for words in ("i|me|my", "you(?! know)|your", "he|she|his|her|him")
]
_PERSON_WEIGHT = 0.15  # beside a unit vector


class HealthChances(NamedTuple):
    """The chance that a turn is about each one's health. The rest of 1 is nobody's."""

    speaker: float
    listener: float
    other: float


def weights_of(edition: WeightSet) -> Path:
    return Path(__file__).parent / "weights" / f"{edition.name}_health.npz"


def has_a_topic(text: str) -> bool:
    """Whether the text is long enough to classify.

    "Yes, a bit" could belong to any conversation.
    """
    unspaced = not text.isascii() and len(text) >= _FEWEST_DENSE_CHARACTERS
    return unspaced or len(text.split()) >= _FEWEST_WORDS


def features(text: str, vector: Vector) -> Vector:
    """The sentence vector plus pronoun flags, since the vector hardly says whom it is about."""
    persons = [_PERSON_WEIGHT * bool(pattern.search(text)) for pattern in _PERSONS]
    return np.concatenate([vector, persons], dtype=np.float32)


class HealthClassifier:
    def __init__(self, edition: WeightSet) -> None:
        with np.load(weights_of(edition), allow_pickle=False) as stored:
            self._weights, self._bias = stored["weights"], stored["bias"]

    def classify(self, text: str, vector: Vector) -> HealthChances:
        scores = features(text, vector)[None] @ self._weights + self._bias
        (found,) = chances(scores, [len(self._bias)])
        return HealthChances(*found[0, 1:].tolist())
