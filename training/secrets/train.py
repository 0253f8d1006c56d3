"""Trains one set of the tagger's weights: `python -m training.secrets.train english`."""

import os

# Sums that are split between threads round differently from run to run.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from tokenizers import Tokenizer

from lapel.gate.learned.tagger import REACHES, TAGS, Member, Tagger, weights_of
from lapel.gate.learned.units import TRAITS, Unit, traits_of, units_of, vectors_of
from lapel.gate.secrets import Label, Line, find_secrets
from lapel.gate.secrets.reading import Reading
from lapel.inputs import ME, Origin
from lapel.models.cache import fetch
from lapel.models.embedder import Embedder, Vector
from lapel.reasoning.local.languages import EDITIONS, Edition
from lapel.reasoning.local.network import Indices, chances, with_neighbours
from lapel.settings import ENGLISH_TEXT_MODEL
from training.augment import samples
from training.fit import descend
from training.markup import read_examples
from training.secrets.dialogues import Dialogues, Turn
from training.secrets.mishearing import Mishearing
from training.secrets.values import Style

DIALOGUES = {"english": 30_000, "multilingual": 16_000}
MEMBERS, EPOCHS = 3, 2
WIDTH, TRAIT = 112, 16
RARE = 12
"""A trait that is seen less often than this is left to the text model."""
_STYLES = (Style.TYPED, Style.TYPED, Style.SPOKEN, Style.HEARD, Style.HEARD, Style.HEARD)
_COMMON_WORDS = 16_000


@dataclass(frozen=True, slots=True)
class Lesson:
    vectors: Vector
    traits: list[tuple[str, ...]]
    answers: Indices


def lessons_for(edition: Edition, count: int) -> list[Lesson]:
    chance = random.Random(0)
    dialogues = Dialogues(_chatter(chance), Mishearing(_common_words(), chance), chance)
    embedder = Embedder(edition.model, threads=1)
    styles = chance.choices(_STYLES, k=count)
    return [_lesson(dialogues.make(style), style, embedder) for style in styles]


def _chatter(chance: random.Random) -> list[str]:
    """The reasoner's examples are talk of everything else."""
    texts = (sample.text for sample in samples(read_examples("en"), "en", 2, chance))
    short = (text for text in texts if len(text) < 120 and "[" not in text)
    return [text for text in short if not find_secrets([Line(text, ME, Origin.TYPED)])]


def _common_words() -> list[str]:
    pieces = Tokenizer.from_file(str(fetch(ENGLISH_TEXT_MODEL, "tokenizer.json"))).get_vocab()
    return [
        w for w, rank in pieces.items() if rank < _COMMON_WORDS and re.fullmatch("[a-z]{2,}", w)
    ]


def _lesson(turns: Sequence[Turn], style: Style, embedder: Embedder) -> Lesson:
    origin = Origin.HEARD if style is Style.HEARD else Origin.TYPED
    passage: list[tuple[Reading, Unit]] = []
    answers = []
    for index, turn in enumerate(turns):
        reading = Reading.of(index, Line("".join(part.text for part in turn), ME, origin))
        labels: list[Label | None] = [part.label for part in turn for _ in part.text]
        for unit in units_of(reading):
            passage.append((reading, unit))
            answers.append(TAGS.index(next(filter(None, labels[unit.start : unit.end]), None)))
    vectors = vectors_of(passage, embedder).astype(np.float16)
    return Lesson(vectors, list(traits_of(passage, embedder)), np.array(answers))


def train(lessons: Sequence[Lesson]) -> Tagger:
    chance = np.random.default_rng(0)
    counts = Counter(trait for lesson in lessons for own in lesson.traits for trait in own)
    vocabulary = sorted(trait for trait, count in counts.items() if count >= RARE)
    size = lessons[0].vectors.shape[1]
    tagger = Tagger([_untrained(vocabulary, size, chance) for _ in range(MEMBERS)], vocabulary)
    rows = [tagger.rows(lesson.traits) for lesson in lessons]

    def slopes(member: Member, batch: Indices) -> dict[str, Vector]:
        own_rows = np.concatenate([rows[each] for each in batch])
        return _slopes(member, [lessons[each] for each in batch], own_rows, chance)

    for member in tagger.members:
        descend(member.weights, partial(slopes, member), len(lessons), EPOCHS, chance)
    return tagger


def _untrained(vocabulary: Sequence[str], size: int, chance: np.random.Generator) -> Member:
    shapes = {
        "input": (size + TRAITS * TRAIT, WIDTH),
        **{f"depth{depth}": (3 * WIDTH, WIDTH) for depth in range(len(REACHES))},
        "tag": (WIDTH, len(TAGS)),
    }
    weights = {f"{name}_bias": np.zeros(shape[1], np.float32) for name, shape in shapes.items()}
    for name, shape in shapes.items():
        weights[name] = chance.standard_normal(shape, np.float32) * 0.6 / shape[0] ** 0.5
    weights["traits"] = chance.standard_normal((len(vocabulary) + 1, TRAIT), np.float32) * 0.4
    return Member(weights)


def _slopes(
    member: Member, batch: Sequence[Lesson], rows: Indices, chance: np.random.Generator
) -> dict[str, Vector]:
    """One batch, forwards with dropout and then backwards."""
    slopes: dict[str, Vector] = {}

    def back(name: str, inputs: Vector, slope: Vector) -> Vector:
        slopes.update({name: inputs.T @ slope, f"{name}_bias": slope.sum(axis=0)})
        return slope @ member.weights[name].T

    vectors = np.concatenate([lesson.vectors for lesson in batch]).astype(np.float32)
    passages = np.repeat(np.arange(len(batch)), [len(lesson.answers) for lesson in batch])
    # Hiding words, vectors and what the rules know keeps the network from leaning on any one.
    rows[chance.random(len(rows)) < 0.3, :2] = 0
    rows[chance.random(len(rows)) < 0.25, 3:5] = 0
    vectors *= (chance.random(vectors.shape, np.float32) >= 0.25) / np.float32(0.75)
    vectors *= chance.random((len(vectors), 1)) >= 0.05
    inputs = member.inputs(vectors, rows)
    states = member.states(inputs, passages)

    (error,) = chances(member.layer("tag", states[-1]), [len(TAGS)])
    error[np.arange(len(error)), np.concatenate([lesson.answers for lesson in batch])] -= 1
    slope = back("tag", states[-1], error / len(batch))
    for depth, reach in reversed(list(enumerate(REACHES))):
        before, after = states[depth : depth + 2]
        around = with_neighbours(before, passages, reach)
        wide = back(f"depth{depth}", around, slope * (after > before))
        same = (passages[reach:] == passages[:-reach])[:, None]
        slope += wide[:, WIDTH:-WIDTH]
        slope[:-reach] += wide[reach:, :WIDTH] * same
        slope[reach:] += wide[:-reach, -WIDTH:] * same
    slope *= states[0] > 0
    slopes |= {"input": inputs.T @ slope, "input_bias": slope.sum(axis=0)}
    table = slopes["traits"] = np.zeros_like(member.weights["traits"])
    cells = rows.reshape(-1, 1) * TRAIT + np.arange(TRAIT)
    by_cell = slope @ member.weights["input"][vectors.shape[1] :].T
    np.add.at(table.ravel(), cells.ravel(), by_cell.ravel())
    return slopes


def main() -> None:
    editions = {edition.name: edition for edition in EDITIONS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edition", choices=editions)
    edition = editions[parser.parse_args().edition]
    train(lessons_for(edition, DIALOGUES[edition.name])).save(weights_of(edition))


if __name__ == "__main__":
    main()
