"""Trains the gate's tagger, in two passes.

    python -m training.secrets.train DATA                    # from the publisher's weights
    python -m training.secrets.train DATA --heard FILE…      # goes on from the saved adapter

What Whisper has really heard is slow to make, so there is little of it. It comes last, with a
share of the rest so that the model keeps what it has learned.
"""

import argparse
import json
import logging
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer

from lapel.models.cache import fetch
from lapel.privacy.secrets import Label
from lapel.privacy.tagger.network import (
    ADAPTER,
    AFTER,
    AT_ONCE,
    BASE_MODEL,
    BEFORE,
    BETWEEN_TURNS,
    TAG_NAMES,
    TAGS,
    prefix,
    widened,
)
from training import corpora
from training.adapter import UNSCORED, Adapted, Example, fit
from training.secrets.dialogues import Dialogues, Part, Turn
from training.secrets.real_talk import RealTalk
from training.secrets.values import Style

DIALOGUES = 180_000
PLANTED = 0.5
"""The share of the invented dialogues that get real talk around them."""
REAL_ROUNDS = 6
"""How often each real turn with a number in it is shown, in different company."""
HEARD_ROUNDS, HEARD_RATE, DIALOGUES_AGAIN, REAL_ROUNDS_AGAIN = 4, 6e-4, 80_000, 2
_STYLES = (Style.TYPED, Style.TYPED, Style.SPOKEN, Style.SPOKEN, Style.HEARD, Style.HEARD)
_CONTEXT = (40, 80, BEFORE)


class Examples:
    def __init__(self, data: Path, chance: random.Random) -> None:
        self._chance = chance
        self._tokenizer = Tokenizer.from_file(str(fetch(BASE_MODEL, "tokenizer.json")))
        self._tokenizer.no_padding()
        readers = (corpora.meetings, corpora.everyday, corpora.visits)
        self._real = RealTalk([t for read in readers for t in read(data, held_out=False)], chance)
        self._dialogues = Dialogues(chance)

    def invented(self, count: int) -> Iterator[Example]:
        for style in self._chance.choices(_STYLES, k=count):
            heard = style is Style.HEARD or (style is Style.SPOKEN and self._chance.random() < 0.6)
            yield self._perhaps_planted(self._dialogues.make(style), heard=heard)

    def transcribed(self, files: Sequence[Path], rounds: int) -> Iterator[Example]:
        lines = [json.loads(line) for file in files for line in file.read_text().splitlines()]
        for line in lines * rounds:
            exchange = [[Part(text, label and Label(label)) for text, label in t] for t in line]
            yield self._perhaps_planted(exchange, heard=True)

    def _perhaps_planted(self, exchange: list[Turn], *, heard: bool) -> Example:
        planted = self._chance.random() < PLANTED
        turns, first = self._real.plant(exchange) if planted else (exchange, 0)
        return self._example(turns, range(first, first + len(exchange) + planted), heard=heard)

    def real(self, rounds: int) -> Iterator[Example]:
        others = (self._real.anywhere() for _ in range(len(self._real.tempting) // 4))
        for place in (*self._real.tempting * rounds, *others):
            turns, index = self._real.around(place)
            yield self._example(turns, range(index, index + 1), heard=self._chance.random() < 0.7)

    def _example(self, turns: Sequence[Turn], own: range, *, heard: bool) -> Example:
        """The `own` turns and some of the rest, as the gate would show them."""
        text, starts = "", []
        labels: list[Label | None] = []
        for turn in turns:
            starts.append(len(text))
            text += "".join(part.text for part in turn) + BETWEEN_TURNS
            labels += [part.label for part in turn for _ in part.text]
            labels += [None] * len(BETWEEN_TURNS)
        text = text.removesuffix(BETWEEN_TURNS)
        first, last = self._shown(text, labels, starts[own.start], [*starts, len(text)], own)
        opening = prefix(heard=heard)
        pieces = self._tokenizer.encode(opening + text[first:last])
        answers = [
            TAGS.index(labels[start - len(opening) + first]) if start >= len(opening) else UNSCORED
            for start, _ in pieces.offsets
        ]
        return Example(pieces.ids, answers)

    def _shown(
        self, text: str, labels: list[Label | None], start: int, starts: list[int], own: range
    ) -> tuple[int, int]:
        """A long turn is cut down to a stretch, which holds its secrets if it has any."""
        end = starts[min(own.stop, len(starts) - 1)]
        if secret := [place for place, label in enumerate(labels) if label]:
            start, end = max(start, secret[0] - BEFORE), min(end, secret[-1] + AFTER)
        elif end - start > AT_ONCE:
            start = self._chance.randint(start, end - AT_ONCE)
            end = start + AT_ONCE
        # Less context than the gate shows is quicker to learn from, and mostly says as much.
        spared = BEFORE - self._chance.choice(_CONTEXT)
        first, last = widened(text, min(start + spared, len(text)), end)
        return min(first, start), last


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that training/corpora.py describes")
    parser.add_argument("--heard", type=Path, nargs="+", help="what `transcribe` has written")
    parser.add_argument("--adapter", type=Path, default=ADAPTER)
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    seed = 100 if arguments.heard else 0
    chance = random.Random(seed)
    torch.manual_seed(seed)
    examples = Examples(arguments.data, chance)
    network = Adapted(BASE_MODEL, "tag", len(TAGS))
    if arguments.heard:
        network.load(np.load(arguments.adapter, allow_pickle=False))
        again = [*examples.invented(DIALOGUES_AGAIN), *examples.real(REAL_ROUNDS_AGAIN)]
        heard = examples.transcribed(arguments.heard, HEARD_ROUNDS)
        fit(network, [*again, *heard], chance, HEARD_RATE)
    else:
        fit(network, [*examples.invented(DIALOGUES), *examples.real(REAL_ROUNDS)], chance)
    arrays = network.arrays() | {"tags": np.array(TAG_NAMES)}
    np.savez_compressed(arguments.adapter, allow_pickle=False, **arrays)


if __name__ == "__main__":
    main()
