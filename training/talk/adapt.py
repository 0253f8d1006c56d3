"""Fits the adapter with which the selector reads its candidates again."""

import logging
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from lapel.models.cache import fetch
from lapel.reasoning.talk.selector import BASE_MODEL, HEAD, Holds
from lapel.types.vectors import Vector
from training.adapter import Adapted

_log = logging.getLogger(__name__)

RANK, RATE, BATCH, WARM_UP = 8, 1.5e-3, 32, 40
_PADDED_TO = 8


class Example(NamedTuple):
    before: str
    text: str
    answers: Vector
    weights: Vector


class SecondReading:
    """The text model with a low-rank adapter. A sentence's scores are the mean of its pieces'."""

    def __init__(self) -> None:
        torch.manual_seed(0)
        self._tokenizer = Tokenizer.from_file(str(fetch(BASE_MODEL, "tokenizer.json")))
        self._tokenizer.no_padding()
        self._network = Adapted(BASE_MODEL, HEAD, len(Holds))
        for name, each in self._network.learned.items():
            if name.endswith((".down", ".up")):
                each.data = each.data.narrow(name.endswith(".up") * 1, 0, RANK).contiguous()
        self._network.learned[f"{HEAD}.bias"].data.fill_(-2.5)

    def fit(self, rounds: Sequence[Sequence[Example]], chance: random.Random) -> None:
        torch.set_flush_denormal(True)  # they are slow
        batches = []
        for examples in rounds:
            some = [[examples[n] for n in batch] for batch in self._batches(examples)]
            batches += chance.sample(some, len(some))
        learned = list(self._network.learned.values())
        optimiser = torch.optim.AdamW(learned, RATE, betas=(0.9, 0.98), weight_decay=0.05)
        losses = []
        for step, batch in enumerate(batches):
            optimiser.param_groups[0]["lr"] = RATE * min(
                (step + 1) / WARM_UP, 1 - step / len(batches)
            )
            answers = torch.tensor(np.array([each.answers for each in batch])).float()
            weights = torch.tensor(np.array([each.weights for each in batch]))
            loss = functional.binary_cross_entropy_with_logits(self._run(batch), answers, weights)
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(learned, 1)
            optimiser.step()
            losses.append(loss.item())
            if step % 100 == 0:
                _log.info("Step %d of %d: loss %.3f", step, len(batches), np.mean(losses[-100:]))

    def scores(self, examples: Sequence[Example]) -> Vector:
        scores = np.zeros((len(examples), len(Holds)), np.float32)
        with torch.no_grad():
            for batch in self._batches(examples):
                scores[batch] = self._run([examples[n] for n in batch]).numpy()
        return scores

    def arrays(self) -> dict[str, np.ndarray]:
        return self._network.arrays()

    def _batches(self, examples: Sequence[Example]) -> Iterator[list[int]]:
        """Examples of like length share a batch, so that little of it is padding."""
        sizes = [len(self._tokenizer.encode(each.before, each.text)) for each in examples]
        order = sorted(range(len(examples)), key=sizes.__getitem__)
        return (order[first : first + BATCH] for first in range(0, len(order), BATCH))

    def _run(self, batch: Sequence[Example]) -> Tensor:
        encoded = [self._tokenizer.encode(each.before, each.text) for each in batch]
        width = -(-max(map(len, encoded)) // _PADDED_TO) * _PADDED_TO
        for each in encoded:
            each.pad(width)
        own = torch.tensor([each.type_ids for each in encoded])[:, :, None]
        with torch.autocast("cpu", torch.bfloat16):
            scores: Tensor = self._network(torch.tensor([each.ids for each in encoded]))
        return (scores.float() * own).sum(1) / own.sum(1)
