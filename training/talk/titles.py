"""Learns which keyphrases name a topic: `python -m training.talk.titles DATA`."""

import argparse
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from lapel.models.embedder import Embedder
from lapel.reasoning.local.terms import terms
from lapel.reasoning.talk import titles, topics
from lapel.reasoning.talk.selector import salience
from lapel.reasoning.talk.titles import Titler
from lapel.settings import ENGLISH_TEXT_MODEL
from lapel.types.vectors import Vector
from training import logistic
from training.talk import train as selector_training
from training.talk.labelled import Labelled, Setting

_DECAY = 1.0
_OF_A_TOPIC = 0.5
_OF_A_SETTING = {Setting.MEETING: 0.3, Setting.EVERYDAY: 1.0, Setting.WRITTEN: 1.0}
"""All of AMI's meetings are about one product."""


def rows(talk: Labelled, chances: Vector, embedder: Embedder) -> Iterator[tuple[Vector, ...]]:
    """For the talk and each topic: its phrases' features, which are in its title, and weights."""
    titler = Titler(talk.sentences, salience(chances), embedder)
    passages = topics.passages(talk.sentences, embedder)
    parts = [(passages, talk.title, 1.0)]
    ends = [*(start for start, _ in talk.topics[1:]), len(talk.sentences)]
    for (start, heading), end in zip(talk.topics, ends, strict=False):
        inside = [each for each in passages if start <= (each.start + each.end) // 2 < end]
        if inside and len(talk.topics) > 1:
            parts.append((inside, heading, _OF_A_TOPIC))
    for inside, title, weight in parts:
        topic = topics.joined(inside)
        if phrases := titler.candidates(topic):
            named = np.array([each.terms <= terms(title) for each in phrases], np.float32)
            weights = np.full_like(named, weight * _OF_A_SETTING[talk.setting])
            yield titler.features(phrases, topic), named, weights


def fitted(found: Sequence[tuple[Vector, ...]]) -> Vector:
    features, named, weights = (np.concatenate(each) for each in zip(*found, strict=True))
    return logistic.fitted(features, named, weights, _DECAY)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that training/corpora.py describes")
    talks, embedder = (
        selector_training.talks(parser.parse_args().data),
        Embedder(ENGLISH_TEXT_MODEL),
    )
    _, chances = selector_training.fitted(talks, cache(embedder.embed))
    pairs = zip(talks, chances, strict=True)
    found = [row for talk, own in pairs if talk.sentences for row in rows(talk, own, embedder)]
    np.save(titles.WEIGHTS, fitted(found))


if __name__ == "__main__":
    main()
