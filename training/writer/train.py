"""Trains the writer's low-rank adapter, in about ten minutes of one core.

python -m training.writer.train DATA
"""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import T5ForConditionalGeneration

from lapel.models.cache import fetch
from lapel.models.writer import ADAPTER, WRITER_MODEL
from lapel.reasoning.talk.prompts import NONE
from training.writer import examples

_RANK, _FROZEN_LAYERS, _BATCH, _RATE = 8, 7, 8, 2.5e-3
_FIRST_PIECE_WEIGHT = 3.0
"""The first piece says whether there is an item at all, and who owns it."""
_IGNORED = -100
_Pair = tuple[list[int], list[int]]


class LowRank(nn.Module):
    def __init__(self, base: nn.Linear) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Parameter(torch.randn(_RANK, base.in_features) / base.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(base.out_features, _RANK))

    def forward(self, states: Tensor) -> Tensor:
        change = states @ self.down.T.to(states.dtype) @ self.up.T.to(states.dtype)
        return self.base(states) + change


def adapted(model: nn.Module) -> dict[str, LowRank]:
    adapters = {}
    for name, attention in list(model.named_modules()):
        if name.endswith("Attention"):
            side, _, layer = name.split(".")[:3]
            if side == "decoder" or int(layer) >= _FROZEN_LAYERS:
                for part in "qvo":
                    adapters[f"{name}.{part}.weight"] = adapter = LowRank(getattr(attention, part))
                    setattr(attention, part, adapter)
    return adapters


def batches(pairs: Sequence[_Pair]) -> list[list[_Pair]]:
    """Of prompts with like lengths, so that little is padding."""
    ordered = sorted(pairs, key=lambda pair: len(pair[0]) + random.random() * 6)
    found = [ordered[at : at + _BATCH] for at in range(0, len(ordered), _BATCH)]
    return random.sample(found, len(found))


def loss_of(model: nn.Module, batch: Sequence[_Pair]) -> Tensor:
    pad = nn.utils.rnn.pad_sequence
    prompts = pad([torch.tensor(prompt) for prompt, _ in batch], True)
    answers = pad([torch.tensor(answer) for _, answer in batch], True, _IGNORED)
    shifted = nn.functional.pad(answers[:, :-1].clamp(min=0), (1, 0))
    output = model(prompts, prompts != 0, decoder_input_ids=shifted, use_cache=False)
    losses = nn.functional.cross_entropy(
        output.logits.float().flatten(0, 1), answers.flatten(), reduction="none"
    ).view_as(answers)
    return (losses.sum() + (_FIRST_PIECE_WEIGHT - 1) * losses[:, 0].sum()) / len(batch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    random.seed(0)
    torch.manual_seed(0)
    tokenizer = Tokenizer.from_file(str(fetch(WRITER_MODEL, "tokenizer.json")))
    found = [*examples.everyday(data, held_out=False), *examples.meetings(data)]
    pairs = [
        (tokenizer.encode(e.excerpt.prompt(e.item)).ids, tokenizer.encode(e.answer).ids)
        for e in found
    ]
    print(f"{len(found)} examples, {sum(e.answer == NONE for e in found)} of them with no item")
    folder = fetch(WRITER_MODEL, "model.safetensors").parent
    model = T5ForConditionalGeneration.from_pretrained(folder, attn_implementation="eager")
    model = model.to(torch.bfloat16).eval()
    adapters = adapted(model.requires_grad_(False))
    weights = [each for each in model.parameters() if each.requires_grad]
    steps = batches(pairs)
    optimiser = torch.optim.AdamW(weights, _RATE, betas=(0.9, 0.98))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 10, 1.05 - step / len(steps))
    )
    for step, batch in enumerate(steps):
        loss = loss_of(model, batch)
        loss.backward()
        nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        print(f"{step + 1}/{len(steps)}: {loss.item():.2f}", flush=True)
    arrays = {
        f"{name}.{part}": getattr(adapter, part).detach().numpy().astype(np.float16)
        for name, adapter in adapters.items()
        for part in ("up", "down")
    }
    np.savez_compressed(ADAPTER, **arrays)


if __name__ == "__main__":
    main()
