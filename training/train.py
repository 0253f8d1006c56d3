"""Trains one set of weights: `python -m training.train english`."""

import os

# Sums that are split between threads round differently from run to run.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import random
from collections import Counter
from collections.abc import Sequence

import numpy as np

from lapel.models.embedder import Embedder
from lapel.reasoning.local.labels import LABELS, TOPICS, ClauseLabel
from lapel.reasoning.local.languages import WEIGHT_SETS, WeightSet
from lapel.reasoning.local.network import Network, chances, pool
from lapel.reasoning.local.word_vectors import spellings, word_vectors
from lapel.types.vectors import Vector
from training.augment import Sample, samples
from training.fit import Lesson, fit, untrained
from training.markup import read_examples, read_slots

ROUNDS = {"english": 5, "multilingual": 3}
"""How many wordings are made of each English example. The scarcer languages get more."""
OTHER_ROUNDS = 10
EPOCHS = 7
RARE = 10
"""A spelling that is seen less often than this is left to the text model."""


def train(edition: WeightSet, held_out: float) -> Network:
    chance = random.Random(0)
    taught: list[Sample] = []
    unseen: list[Sample] = []
    for language in sorted(edition.languages):
        examples = read_examples(language)
        chance.shuffle(examples)
        cut = int(len(examples) * held_out)
        rounds = ROUNDS[edition.name] if language == "en" else OTHER_ROUNDS
        taught += samples(examples[cut:], language, rounds, chance)
        unseen += samples(examples[:cut], language, 1, chance)

    embedder = Embedder(edition.model, threads=1)
    counts = Counter(
        s for each in taught for word in each.words for s in spellings(each.text, word)
    )
    vocabulary = sorted(spelling for spelling, count in counts.items() if count >= RARE)
    generator = np.random.default_rng(0)
    network = untrained(vocabulary, len(embedder.embed("")), generator)
    lessons = [Lesson.of(each, _vectors(embedder, each), network) for each in taught]
    fit(network, lessons, EPOCHS, generator)
    network.weights["topics"] = _topics(embedder)
    if unseen:
        _report(network, embedder, unseen)
    return network


def _vectors(embedder: Embedder, sample: Sample) -> Vector:
    return word_vectors(embedder.encode(sample.text), sample.words)


def _topics(embedder: Embedder) -> Vector:
    """Each topic's direction: the mean of a few phrases, less what all topics share."""
    slots = read_slots("en")
    means = np.array(
        [np.mean([embedder.embed(each) for each in slots[f"topic {name}"]], 0) for name in TOPICS]
    )
    means -= means.mean(axis=0)
    directions: Vector = means / np.linalg.norm(means, axis=1, keepdims=True)
    return directions


def _report(network: Network, embedder: Embedder, unseen: Sequence[Sample]) -> None:
    right = kept = total = 0
    for sample in unseen:
        if len(sample.clauses) > 1 or sample.spliced:
            continue
        vectors = _vectors(embedder, sample)
        inputs = network.inputs(vectors, network.spell(sample.text, sample.words))
        states = network.states(inputs, np.zeros(len(inputs), np.intp))[-1]
        gist = network.gists(pool(states, vectors, np.zeros(1, np.intp)))
        found = LABELS[chances(network.layer("clause", gist), [len(LABELS)])[0].argmax()]
        wanted = sample.clauses[0].label
        total += 1
        right += found is wanted
        kept += (found is ClauseLabel.CHAT) == (wanted is ClauseLabel.CHAT)
        if found is not wanted:
            print(f"{wanted} taken for {found}: {sample.text}")
    print(f"Of {total} unseen: {right / total:.1%} labelled, {kept / total:.1%} told from chat")


def main() -> None:
    editions = {edition.name: edition for edition in WEIGHT_SETS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edition", choices=editions)
    parser.add_argument(
        "--held-out", type=float, default=0, help="score on this share of examples; save nothing"
    )
    arguments = parser.parse_args()
    edition = editions[arguments.edition]
    network = train(edition, arguments.held_out)
    if not arguments.held_out:
        network.save(edition.weights)


if __name__ == "__main__":
    main()
