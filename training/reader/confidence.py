"""Fits the confidence in the reader's answers: `python -m training.reader.confidence DATA`.

Talk that the reader was not trained on goes into a memory, which is asked all its questions.
"""

import argparse
import json
import random
import re
import tempfile
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lapel import Memory, Turn
from lapel.models.reader import load_reader
from lapel.models.reranker import load_reranker
from lapel.recall.answers import candidates, confidence
from lapel.recall.answers.candidates import VERDICTS, Candidate
from lapel.recall.answers.questions import content
from training import logistic
from training.reader import labelled
from training.reader.labelled import NAMES, Asked, Scene

_START = datetime(2026, 1, 5, 9, tzinfo=UTC)
_BETWEEN_SCENES, _BETWEEN_TURNS = timedelta(hours=6), timedelta(seconds=4)
_DECAY = 1.0
_THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6)


class Tried(NamedTuple):
    asked: Asked
    features: list[dict[str, float]]
    """Of each candidate."""
    right: list[bool]


def named(scenes: Sequence[Scene]) -> list[Scene]:
    """Scenes that are cut from one recording have the same people."""
    chance = random.Random(0)
    return [
        each.with_mix_ups(chance).named(random.Random(each.name).sample(NAMES, len(NAMES)))
        for each in scenes
    ]


def fill(memory: Memory, scenes: Sequence[Scene]) -> None:
    for number, scene in enumerate({each.name: each for each in scenes}.values()):
        start, runs = _START + number * _BETWEEN_SCENES, groupby(scene.lines, lambda e: e.speaker)
        memory.add(
            [
                Turn(" ".join(each.text for each in lines), speaker, start + at * _BETWEEN_TURNS)
                for at, (speaker, lines) in enumerate(runs)
            ]
        )


def tried(memory: Memory, scenes: Sequence[Scene]) -> Iterator[Tried]:
    now = _START + (len(scenes) + 200) * _BETWEEN_SCENES
    for asked in (each for scene in scenes for each in scene.asked):
        question, passages = memory.answerer.passages_for(asked.question, now)
        ranked = candidates.ranked(question, passages, load_reranker(), now)
        found = candidates.read(question, ranked, load_reader())
        features = [confidence.features(question, each, found, ranked) for each in found]
        yield Tried(asked, features, [_is_right(asked, each) for each in found])


def _is_right(asked: Asked, candidate: Candidate) -> bool:
    """By its words: it has half of the labelled answer's, or the other way round."""
    if not asked.answer or not candidate.words:
        return asked.answer == VERDICTS[candidate.reading.yes < 0]
    given, wanted = content(candidate.words), content(re.sub(r"\bME\b", "", asked.answer))
    return 2 * len(given & wanted) >= max(min(len(given), len(wanted)), 1)


def fitted(results: Sequence[Tried]) -> dict[str, float]:
    rows = [row for each in results for row in each.features]
    features = np.array([list(row.values()) for row in rows], np.float32)
    right = np.array([is_right for each in results for is_right in each.right], np.float32)
    learned = logistic.fitted(features, right, np.ones_like(right), _DECAY)
    return {name: round(float(weight), 2) for name, weight in zip(rows[0], learned, strict=True)}


def report(results: Sequence[Tried], weights: dict[str, float]) -> None:
    def chance(features: dict[str, float]) -> float:
        return float(1 / (1 + np.exp(-sum(weights[name] * x for name, x in features.items()))))

    best = [max(zip(map(chance, e.features), e.right, strict=True)) for e in results if e.right]
    print(f"{len(results)} questions, {sum(bool(e.asked.answer) for e in results)} with an answer")
    for threshold in _THRESHOLDS:
        given = [is_right for sure, is_right in best if sure >= threshold]
        print(f"From {threshold}: {sum(given)} right, {len(given) - sum(given)} wrong")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that training/corpora.py describes")
    invented = [labelled.invented(sort, kept=True) for sort in ("chats", "notes")]
    results: list[Tried] = []
    for scenes in map(named, (labelled.real(parser.parse_args().data, kept=True), *invented)):
        with tempfile.TemporaryDirectory() as home, Memory.open(home) as memory:
            fill(memory, scenes)
            results += tried(memory, scenes)
    weights = fitted(results)
    report(results, weights)
    confidence.WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    main()
