"""Trains the classifier of whose health a turn is about: `python -m training.health.train DATA`."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lapel.models.embedder import Embedder
from lapel.reasoning.local.health import HealthChances, features, has_a_topic, weights_of
from lapel.reasoning.local.languages import WEIGHT_SETS, WeightSet
from training import corpora

CLASSES = ("none", *HealthChances._fields)
STEPS, RATE, DECAY = 200, 1e-2, 0.5
_WRITTEN, _OF_A_VISIT, _OF_OTHER_TALK = 3.0, 1.0, 0.5
"""The weights of examples. Real turns are labelled by their setting alone, and some wrongly."""
_SCALE = 20  # gives a unit vector's values a size of about one


class Example(NamedTuple):
    text: str
    answer: str
    weight: float


def examples(data: Path) -> Iterator[Example]:
    answer = ""
    for line in (Path(__file__).parent / "examples.txt").read_text("utf-8").splitlines():
        if line.startswith("# "):
            answer = line.removeprefix("# ")
        elif line:
            yield Example(line, answer, _WRITTEN)
    for visit in corpora.visits(data, held_out=False):
        for turn in visit.turns:
            whose = "speaker" if turn.speaker == corpora.PATIENT else "listener"
            yield Example(turn.text, whose, _OF_A_VISIT)
    meetings = corpora.meetings(data, held_out=False)[::6]
    for talk in (*corpora.everyday(data, held_out=False)[::2], *meetings):
        yield from (Example(corpora.rejoined(t.text), "none", _OF_OTHER_TALK) for t in talk.turns)


def train(edition: WeightSet, taught: list[Example]) -> None:
    """A visit's greetings and small talk would teach that all talk of you and me is of health.

    So a first classifier learns without the visits, and picks their turns for the second.
    """
    embedder = Embedder(edition.model)
    rows = [features(each.text, embedder.embed(each.text)) for each in taught]
    vectors = torch.tensor(np.array(rows)) * _SCALE
    answers = torch.tensor([CLASSES.index(each.answer) for each in taught])
    weights = torch.tensor([each.weight for each in taught])
    is_sure = weights != _OF_A_VISIT
    first = _fitted(vectors, answers, weights * is_sure)
    is_of_health = first(vectors).softmax(1)[:, 0] <= 0.5
    layer = _fitted(vectors, answers, weights * (is_sure | is_of_health))
    matrix, bias = layer.weight.detach().numpy().T * _SCALE, layer.bias.detach().numpy()
    np.savez_compressed(weights_of(edition), allow_pickle=False, weights=matrix, bias=bias)


def _fitted(vectors: Tensor, answers: Tensor, weights: Tensor) -> torch.nn.Linear:
    torch.manual_seed(0)
    layer = torch.nn.Linear(vectors.shape[1], len(CLASSES))
    optimiser = torch.optim.AdamW(layer.parameters(), RATE, weight_decay=DECAY)
    for _ in range(STEPS):
        optimiser.zero_grad()
        losses = functional.cross_entropy(layer(vectors), answers, reduction="none")
        (losses @ weights / weights.sum()).backward()
        optimiser.step()
    return layer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that training/corpora.py describes")
    taught = [each for each in examples(parser.parse_args().data) if has_a_topic(each.text)]
    for edition in WEIGHT_SETS:
        train(edition, taught)


if __name__ == "__main__":
    main()
