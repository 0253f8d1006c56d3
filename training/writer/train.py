"""Trains the writer's low-rank adapter: `python -m training.writer.train DATA`."""

import argparse
import logging
import random
from functools import cache
from pathlib import Path

import torch

from lapel.models.embedder import Embedder
from lapel.models.t5 import WRITER_ADAPTER
from lapel.settings import ENGLISH_TEXT_MODEL
from training.t5 import Example, train
from training.talk import train as selector_training
from training.talk.labelled import Setting
from training.writer import examples

_RATE, _FIRST_WEIGHT = 1.6e-3, 6.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that training/corpora.py describes")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    talks, chance = selector_training.talks(parser.parse_args().data), random.Random(0)
    embedder = Embedder(ENGLISH_TEXT_MODEL)
    _, chances = selector_training.fitted(talks, cache(embedder.embed))
    found: list[Example] = []
    for talk, own in zip(talks, chances, strict=True):
        found += examples.items(talk, own, chance)
        if talk.setting is Setting.WRITTEN:  # the only talk that is worded as Whisper's is
            found += examples.items(talk, own, chance)
    train(found, WRITER_ADAPTER, _RATE, _FIRST_WEIGHT, torch.bfloat16)


if __name__ == "__main__":
    main()
