"""Fits a low-rank adapter to FLAN-T5, in the form that `lapel.models.t5` merges."""

import logging
import multiprocessing
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import T5ForConditionalGeneration

from lapel.models.cache import fetch, fetch_original
from lapel.models.t5 import T5_MODEL

_log = logging.getLogger(__name__)

_RANK, _BATCH, _WARM_UP = 16, 8, 20
_WORKERS, _REPORTED = 2, 25
_FROZEN_SHARE = 0.5
"""Of the encoder's layers, from the bottom. No gradient has to pass through them."""
_PADDED_TO = 8  # few shapes, since the matrix kernels are compiled for each
_IGNORED = -100


@dataclass(frozen=True, slots=True)
class Example:
    prompt: str
    answer: str = ""
    """Empty if only its first word is taught."""
    first_words: Mapping[str, float] = field(default_factory=dict)
    """The chance of each."""


class Encoded(NamedTuple):
    prompt: list[int]
    answer: list[int]
    first_pieces: dict[int, float]


class LowRank(nn.Module):
    def __init__(self, base: nn.Linear) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Parameter(torch.randn(_RANK, base.in_features) / base.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(base.out_features, _RANK))

    def forward(self, states: Tensor) -> Tensor:
        rows = states.flatten(0, 1)
        low = rows @ self.down.T.to(rows.dtype)
        changed: Tensor = self.base(rows).addmm_(low, self.up.T.to(rows.dtype))
        return changed.unflatten(0, states.shape[:2])


def adapted(model: nn.Module, layers: int) -> dict[str, LowRank]:
    adapters = {}
    for name, module in list(model.named_modules()):
        if name.endswith("DenseReluDense"):
            module.act = nn.GELU("tanh")  # the same function, in one step rather than eight
        elif name.endswith("Attention"):
            side, _, layer = name.split(".")[:3]
            if side == "decoder" or int(layer) >= int(_FROZEN_SHARE * layers):
                for part in "qvo":
                    adapters[f"{name}.{part}.weight"] = adapter = LowRank(getattr(module, part))
                    setattr(module, part, adapter)
    return adapters


def steps_of(found: Sequence[Encoded], chance: random.Random) -> list[list[list[Encoded]]]:
    """Each has a batch with whole answers, and a quicker one with first words alone."""
    worded = _batches([e for e in found if len(e.answer) > 1], _BATCH, chance)
    bare = [each for each in found if len(each.answer) == 1]
    others = _batches(bare, -(-len(bare) // len(worded)), chance)
    spread = chance.sample([*others, *[[]] * (len(worded) - len(others))], len(worded))
    return [list(filter(None, pair)) for pair in zip(worded, spread, strict=True)]


def _batches(found: Sequence[Encoded], size: int, chance: random.Random) -> list[list[Encoded]]:
    """Of prompts with like lengths, so that little is padding."""
    ordered = sorted(found, key=lambda each: len(each.prompt) + chance.random() * 4)
    batches = [ordered[at : at + size] for at in range(0, len(ordered), size)]
    return chance.sample(batches, len(batches))


def losses_of(model: nn.Module, batch: Sequence[Encoded]) -> tuple[Tensor, Tensor]:
    """The sums for the first pieces, and for the wordings."""
    prompts = nn.utils.rnn.pad_sequence([torch.tensor(each.prompt) for each in batch], True)
    prompts = nn.functional.pad(prompts, (0, -prompts.shape[1] % _PADDED_TO))
    answers = nn.utils.rnn.pad_sequence([torch.tensor(e.answer) for e in batch], True, _IGNORED)
    shifted = nn.functional.pad(answers[:, :-1].clamp(min=0), (1, 0))
    output = model(prompts, prompts != 0, decoder_input_ids=shifted, use_cache=False)
    chances = output.logits.float().log_softmax(2)
    first = torch.zeros_like(chances[:, 0])
    for row, each in enumerate(batch):
        for piece, share in each.first_pieces.items():
            first[row, piece], answers[row, 0] = share, _IGNORED
    wording = nn.functional.nll_loss(chances.flatten(0, 1), answers.flatten(), reduction="sum")
    return -(first * chances[:, 0]).sum(), wording


def train(
    found: Sequence[Example], path: Path, rate: float, first_weight: float, dtype: torch.dtype
) -> None:
    """The first piece says whether there is an answer at all, and counts `first_weight` times."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)  # they are slow
    torch.set_num_threads(1)
    tokenizer = Tokenizer.from_file(str(fetch(T5_MODEL, "tokenizer.json")))

    def encoded(example: Example) -> Encoded:
        first = {tokenizer.encode(word).ids[0]: p for word, p in example.first_words.items()}
        prompt, answer = (tokenizer.encode(each).ids for each in (example.prompt, example.answer))
        return Encoded(prompt, answer, first)

    fetch(T5_MODEL, "config.json")
    folder = fetch_original(T5_MODEL).parent
    model = T5ForConditionalGeneration.from_pretrained(folder, attn_implementation="eager")
    model = model.to(dtype).eval().requires_grad_(False)
    adapters = adapted(model, model.config.num_layers)
    weights = [each.share_memory_() for each in model.parameters() if each.requires_grad]
    steps = steps_of([encoded(each) for each in found], random.Random(0))
    forking = multiprocessing.get_context("fork")
    taken = forking.Value("i", 0)

    def work() -> None:
        optimiser = torch.optim.AdamW(weights, rate, betas=(0.9, 0.98), fused=True)
        recent = []
        while (step := _next(taken)) <= len(steps):
            optimiser.param_groups[0]["lr"] = rate * min(step / _WARM_UP, 1.02 - step / len(steps))
            for batch in steps[step - 1]:
                first, wording = losses_of(model, batch)
                ((first_weight * first + wording) / _BATCH).backward()
                recent.append((first.item(), wording.item(), len(batch)))
            nn.utils.clip_grad_norm_(weights, 1.0)
            optimiser.step()
            optimiser.zero_grad()
            if step % _REPORTED == 0:
                *sums, count = np.sum(recent, axis=0)
                _log.info("Step %d of %d: losses %s", step, len(steps), np.round(sums / count, 2))
                recent.clear()
                _save(adapters, path)

    # Processes that update shared weights without locks use the cores better than threads do.
    workers = [forking.Process(target=work) for _ in range(_WORKERS)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
        if worker.exitcode:
            raise SystemExit("A worker failed")
    _save(adapters, path)


def _next(taken: "Synchronized[int]") -> int:
    with taken.get_lock():
        taken.value += 1
        return taken.value


def _save(adapters: dict[str, LowRank], path: Path) -> None:
    arrays = {
        f"{name}.{part}": getattr(adapter, part).detach().numpy().astype(np.float16)
        for name, adapter in adapters.items()
        for part in ("up", "down")
    }
    np.savez_compressed(path, **arrays)
