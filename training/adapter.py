"""Fits a low-rank adapter and a head to a BERT, in the form that `lapel.models.bert` merges."""

import json
import logging
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from lapel.models.cache import fetch, fetch_original

_log = logging.getLogger(__name__)

UNSCORED = -100
RANK, RATE, BATCH = 32, 1e-3, 24
"""At a much higher rate the encoder collapses, and labels every piece alike."""
_DROPOUT = 0.05
_BATCHES_SORTED = 50
_PADDED_TO = 8  # few shapes, since the matrix kernels are compiled for each


@dataclass(frozen=True, slots=True)
class Example:
    pieces: list[int]
    answers: list[int]
    """One for each piece, or `UNSCORED`."""


class Adapted(nn.Module):
    """The publisher's weights stay as they are."""

    def __init__(self, model: str, head: str, classes: int) -> None:
        super().__init__()
        self._config = json.loads(fetch(model, "config.json").read_text("utf-8"))
        published = load_file(fetch_original(model))
        self._frozen = {name.removeprefix("bert."): each for name, each in published.items()}
        self._head = head
        self.learned = {
            f"{head}.weight": torch.randn(classes, self._config["hidden_size"]) * 0.02,
            f"{head}.bias": torch.zeros(classes),
        }
        for name, weight in list(self._frozen.items()):
            if name.startswith("encoder.") and weight.dim() == 2:
                outputs, inputs = weight.shape
                self.learned[f"{name}.down"] = torch.randn(RANK, inputs) / inputs**0.5
                self.learned[f"{name}.up"] = torch.zeros(outputs, RANK)
                self._frozen[name] = weight.bfloat16()
        for each in self.learned.values():
            each.requires_grad_()

    def forward(self, pieces: Tensor) -> Tensor:
        frozen, heads = self._frozen, self._config["num_attention_heads"]
        states = (
            frozen["embeddings.word_embeddings.weight"][pieces]
            + frozen["embeddings.position_embeddings.weight"][: pieces.shape[1]]
            + frozen["embeddings.token_type_embeddings.weight"][0]
        )
        states = functional.dropout(self._normalised(states, "embeddings"), _DROPOUT)
        hidden = (pieces == self._config["pad_token_id"])[:, None, None, :]
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            query, key, value = (
                self._linear(states, f"{layer}.attention.self.{part}")
                .unflatten(2, (heads, -1))
                .transpose(1, 2)
                for part in ("query", "key", "value")
            )
            # On a CPU, PyTorch's fused attention takes longer than all the rest.
            scores = (query * query.shape[3] ** -0.5) @ key.transpose(2, 3)
            attended = scores.masked_fill_(hidden, -1e4).softmax(3) @ value
            added = self._linear(
                attended.transpose(1, 2).flatten(2), f"{layer}.attention.output.dense"
            )
            states = self._normalised(states + added, f"{layer}.attention.output")
            wide = functional.gelu(self._linear(states, f"{layer}.intermediate.dense"))
            added = self._linear(wide, f"{layer}.output.dense")
            states = self._normalised(states + added, f"{layer}.output")
        weight, bias = (self.learned[f"{self._head}.{part}"] for part in ("weight", "bias"))
        return functional.linear(states, weight, bias)

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: each.detach().half().numpy() for name, each in self.learned.items()}

    def load(self, arrays: Mapping[str, np.ndarray]) -> None:
        for name, each in self.learned.items():
            each.data = torch.from_numpy(arrays[name]).float()

    def _linear(self, states: Tensor, name: str) -> Tensor:
        states = states.bfloat16()
        low = functional.linear(states, self.learned[f"{name}.weight.down"])
        weight, bias = (self._frozen[f"{name}.{part}"] for part in ("weight", "bias"))
        published = functional.linear(states, weight, bias).flatten(0, 1)
        up = self.learned[f"{name}.weight.up"].bfloat16()
        return published.addmm_(low.flatten(0, 1), up.T).unflatten(0, states.shape[:2])

    def _normalised(self, states: Tensor, name: str) -> Tensor:
        scale, bias = (self._frozen[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        epsilon = self._config["layer_norm_eps"]
        return functional.layer_norm(states, scale.shape, scale, bias, epsilon)


def fit(
    network: Adapted, examples: Sequence[Example], chance: random.Random, rate: float = RATE
) -> None:
    """One pass, with a rate that rises briefly and then falls to nothing."""
    torch.set_flush_denormal(True)  # they are slow
    batches = _batches(examples, chance)
    weights = list(network.learned.values())
    optimiser = torch.optim.AdamW(weights, rate, betas=(0.9, 0.98), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 300, 1 - step / len(batches))
    )
    losses = []
    for step, batch in enumerate(batches, start=1):
        answers = _padded([each.answers for each in batch], UNSCORED)
        with torch.autocast("cpu", torch.bfloat16):
            scores = network(_padded([each.pieces for each in batch], 0))
        loss = _loss(scores.float(), answers)
        optimiser.zero_grad()
        (loss / len(batch)).backward()
        nn.utils.clip_grad_norm_(weights, 5)
        optimiser.step()
        schedule.step()
        losses.append(loss.item() / len(batch))
        if step % 500 == 0:
            _log.info("Step %d of %d: loss %.3f", step, len(batches), np.mean(losses[-500:]))


def _loss(scores: Tensor, answers: Tensor) -> Tensor:
    """Class 0 is "none". Telling the others from it counts for more than telling them apart.

    Pieces share their example's weight, or long values would drown those of a single word.
    """
    chances, marked = scores.log_softmax(2), answers > 0
    either = torch.where(marked, chances[:, :, 1:].logsumexp(2), chances[:, :, 0])
    exact = chances.gather(2, answers.clamp(min=0)[:, :, None])[:, :, 0]
    weights = torch.where(marked, 2 / marked.sum(1, keepdim=True).clamp(min=1).sqrt(), 1.0)
    return -((0.75 * either + 0.25 * exact) * weights)[answers != UNSCORED].sum()


def _batches(examples: Sequence[Example], chance: random.Random) -> list[list[Example]]:
    """Examples of like length share a batch, so that little of it is padding."""
    shuffled, batches = chance.sample(examples, len(examples)), []
    for start in range(0, len(shuffled), BATCH * _BATCHES_SORTED):
        some = shuffled[start : start + BATCH * _BATCHES_SORTED]
        some.sort(key=lambda each: len(each.pieces))
        batches += [some[first : first + BATCH] for first in range(0, len(some), BATCH)]
    chance.shuffle(batches)
    return batches


def _padded(rows: Sequence[list[int]], filler: int) -> Tensor:
    width = -(-max(map(len, rows)) // _PADDED_TO) * _PADDED_TO
    return torch.tensor([row + [filler] * (width - len(row)) for row in rows])
