"""Trains the router of questions about the record: `python -m training.router.train`."""

import argparse
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lapel.models.embedder import Embedder
from lapel.recall.answers.record.router import (
    BUCKETS,
    OPENING,
    WEIGHTS,
    WORDS_ONLY,
    Intent,
    chosen,
    features,
)
from lapel.recall.answers.record.slots import slots_in
from lapel.settings import ENGLISH_TEXT_MODEL
from lapel.types.vectors import Vector
from training.markup import choose

FOLDER = Path(__file__).parent
DRAWS, STEPS, RATE, DECAY = 20, 250, 0.1, 1e-5
_SCALE = 2  # of the vector, beside the n-grams
_SLOT = re.compile(r"@([A-Za-z]+)")
_CONTENT = {"topic", "sort", "thing", "verb", "trade", "reach"}
"""The slots whose words say what a question is about, and so are no part of its frame."""


class Line(NamedTuple):
    markup: str
    intent: Intent


def lines() -> Iterator[Line]:
    intent = Intent.NONE
    for line in (FOLDER / "examples.txt").read_text("utf-8").splitlines():
        if line.startswith("# "):
            intent = Intent(line.removeprefix("# "))
        elif line:
            yield Line(line, intent)


@cache
def slots() -> dict[str, list[str]]:
    rows = (line.split(": ", 1) for line in (FOLDER / "slots.txt").read_text("utf-8").splitlines())
    return {name: values.split("; ") for name, values in rows}


def filled(markup: str, chance: random.Random, *, blank: bool = False) -> str:
    def value(slot: re.Match[str]) -> str:
        if blank and slot[1] in _CONTENT:
            return "it"
        return filled(chance.choice(slots()[slot[1]]), chance, blank=blank)

    return _SLOT.sub(value, choose(markup, chance))


def asked(markup: str, chance: random.Random, *, blank: bool = False) -> str:
    """A line as someone might type or say it."""
    if not blank and chance.random() < 0.15:
        markup = f"@opening {markup[0].lower()}{markup[1:]}" if markup[0] != "@" else markup
    if chance.random() < 0.1:
        markup = f"{markup.rstrip('?')} @closing"
    text = filled(markup, chance, blank=blank)
    return text.lower() if not blank and chance.random() < 0.08 else text


def frames(taught: Sequence[Line]) -> dict[str, Any]:
    chance, found = random.Random(0), defaultdict[str, set[str]](set)
    for line in (each for each in taught if each.intent is not Intent.NONE):
        for _ in range(2 * DRAWS):
            parts = slots_in(asked(line.markup, chance, blank=True))
            found[line.intent.family].update(parts.rest, parts.label)
    found[Intent.AGENDA.family] |= found[Intent.MINE.family]
    found[OPENING] = {word for each in slots()["opening"] for word in slots_in(each).words}
    return {family: np.array(sorted(words)) for family, words in found.items()}


class Examples:
    def __init__(self, taught: Sequence[Line], embed: Callable[[str], Vector]) -> None:
        chance = random.Random(0)
        drawn = {asked(e.markup, chance): e.intent for e in taught for _ in range(DRAWS)}
        self.texts = list(drawn)
        self.answers = np.array([list(Intent).index(each) for each in drawn.values()])
        plain, buckets, weights = zip(*map(features, drawn), strict=True)
        lengths = list(map(len, buckets))
        self.vectors, self.buckets = np.array(list(map(embed, plain))), np.concatenate(buckets)
        self.rows = np.repeat(np.arange(len(drawn)), lengths)
        self.starts = np.cumsum([0, *lengths[:-1]])
        self.weights = np.array(weights, np.float32)[:, None]

    def scores(self, layer: dict[str, Vector]) -> Vector:
        of_words = np.add.reduceat(layer["ngrams"][self.buckets], self.starts) * self.weights
        scores: Vector = self.vectors @ layer["vector"] + of_words + layer["bias"]
        return scores

    def slopes(self, layer: dict[str, Vector]) -> dict[str, Vector]:
        scores = self.scores(layer)
        errors = np.exp(scores - scores.max(axis=1, keepdims=True))
        errors /= errors.sum(axis=1, keepdims=True)
        errors[np.arange(len(errors)), self.answers] -= 1
        errors /= len(errors)
        columns = (errors * self.weights).T
        of_words = [np.bincount(self.buckets, each[self.rows], BUCKETS) for each in columns]
        return {
            "vector": self.vectors.T @ errors + DECAY / _SCALE**2 * layer["vector"],
            "ngrams": np.array(of_words, np.float32).T + DECAY * 10 * layer["ngrams"],
            "bias": errors.sum(axis=0),
        }


def fitted(examples: Examples) -> dict[str, Vector]:
    """Softmax regression, by Adam."""
    shapes = {"vector": examples.vectors.shape[1:], "ngrams": (BUCKETS,), "bias": ()}
    layer, mean, square = (
        {name: np.zeros((*shape, len(Intent)), np.float32) for name, shape in shapes.items()}
        for _ in range(3)
    )
    for step in range(STEPS):
        for name, slope in examples.slopes(layer).items():
            mean[name] += 0.1 * (slope - mean[name])
            square[name] += 0.01 * (slope**2 - square[name])
            layer[name] -= RATE * (1 - step / STEPS) * mean[name] / (np.sqrt(square[name]) + 1e-8)
    return layer


def report(layer: dict[str, Vector], unseen: Examples) -> None:
    wanted = [list(Intent)[each] for each in unseen.answers]
    pairs = list(zip(wanted, map(chosen, unseen.scores(layer)), strict=True))
    for text, (right, given) in zip(unseen.texts, pairs, strict=True):
        if right is not given:
            print(f"{right} taken for {given}: {text}")
    about = [right is given for right, given in pairs if right is not Intent.NONE]
    others = [given is not right for right, given in pairs if right is Intent.NONE]
    print(f"Questions about the record with the right intent: {sum(about)} of {len(about)}")
    print(f"Other questions taken: {sum(others)} of {len(others)}")


def no_vector(_: str) -> Vector:
    return np.zeros(1, np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--held-out", type=float, default=0, help="a share to measure on")
    share, taught = parser.parse_args().held_out, list(lines())
    random.Random(0).shuffle(taught)
    kept, embed = round(share * len(taught)), cache(Embedder(ENGLISH_TEXT_MODEL).embed)
    halves: dict[str, Any] = {}
    for prefix, vector in (("", embed), (WORDS_ONLY, no_vector)):
        layer = fitted(Examples(taught[kept:], vector))
        halves |= {prefix + name: each.astype(np.float16) for name, each in layer.items()}
        if kept:
            report(layer, Examples(taught[:kept], vector))
    if not kept:
        np.savez_compressed(WEIGHTS, allow_pickle=False, **halves, **frames(taught))


if __name__ == "__main__":
    main()
