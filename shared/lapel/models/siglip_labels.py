"""Names the scene and the things in a picture, by comparing its vector with a vocabulary's.

SigLIP's scores make poor thresholds: one picture scores high with every text, and the next low.
So a text is judged by how far it stands out from the vocabulary, for that picture.
"""

import hashlib
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from lapel.models.cache import converted
from lapel.models.siglip import text_vector
from lapel.types.vectors import Vector, quantise

SHIPPED = Path(__file__).with_suffix(".npz")
"""The default model's vectors, which would take a small board minutes to work out."""

IN_VIEW = 2.9
"""How far a name has to stand out for the picture to count as showing it."""

_MOST_THINGS = 4
_RUNNERS_UP = 1.3


@dataclass(frozen=True, slots=True)
class Vocabulary:
    scenes: list[str]
    things: list[str]
    vectors: Vector
    """One row for each scene, then one for each thing."""

    def labels(self, picture: Vector) -> tuple[str, ...]:
        """The scene, if it is clear, and then the clearest things."""
        scenes, things = np.split(self.prominence(self.vectors, picture[None]), [len(self.scenes)])
        scene = [self.scenes[scenes.argmax()]] if scenes.max() >= IN_VIEW else []
        clearest = np.argsort(-things)[:_MOST_THINGS]
        return (*scene, *(self.things[each] for each in clearest if things[each] >= IN_VIEW))

    def prominence(self, texts: Vector, pictures: Vector) -> Vector:
        """By how many standard deviations a text beats a picture's average label.

        It takes one text and many pictures, or the reverse.
        """
        cosines = pictures @ self.vectors.T
        mean, spread = cosines.mean(axis=1), cosines.std(axis=1)
        # A thing that fills the picture lifts whatever resembles it, so it raises the bar.
        clearest = (cosines[:, len(self.scenes) :].max(axis=1) - mean) / spread
        raised = np.maximum(clearest - _RUNNERS_UP - IN_VIEW, 0)
        deviations: Vector = ((pictures @ texts.T).ravel() - mean) / spread - raised
        return deviations


def prompt(name: str) -> str:
    return f"a photo of the {name}"


@cache
def load_vocabulary(model: str) -> Vocabulary:
    file, digest = SHIPPED, _digest(model)
    with np.load(file) as shipped:
        if shipped["digest"] != digest:
            made = converted(model, f"labels-{digest}", lambda to: embed(model, to / SHIPPED.name))
            file = made / SHIPPED.name
    with np.load(file) as saved:
        vectors = saved["vectors"].astype(np.float32)
    return Vocabulary(*_names(), vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def embed(model: str, file: Path) -> None:
    rows = [np.frombuffer(quantise(text_vector(model, each)), np.int8) for each in _prompts()]
    np.savez_compressed(file, digest=_digest(model), vectors=rows)


def _names() -> tuple[list[str], list[str]]:
    lists = tomllib.loads(SHIPPED.with_suffix(".toml").read_text("utf-8"))
    scenes, things = ([n.strip() for n in lists[key].split(",")] for key in ("scenes", "things"))
    return scenes, things


def _prompts() -> list[str]:
    return [prompt(name) for names in _names() for name in names]


def _digest(model: str) -> str:
    return hashlib.sha256(repr((model, _prompts())).encode()).hexdigest()[:12]
