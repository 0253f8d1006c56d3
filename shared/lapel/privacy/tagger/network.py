"""The network that labels each character of a few turns as part of a secret, or of none."""

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lapel.errors import ModelError
from lapel.models.cache import converted
from lapel.models.runner import Runner
from lapel.privacy.secrets import Label
from lapel.types.vectors import Vector

if TYPE_CHECKING:
    from lapel.models.bert import Graph

BASE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ADAPTER = Path(__file__).parent / "adapter.npz"
TAGS = (None, *Label)
"""The model's classes for a character. The first, None, means no secret."""
TAG_NAMES = [tag or "" for tag in TAGS]
BETWEEN_TURNS = " [SEP] "
BEFORE, AT_ONCE, AFTER = 200, 200, 100
"""How many characters are labelled in one run of the model, and shown to each side of them."""
_MAX_PIECES = 512


def prefix(*, heard: bool) -> str:
    """The start of the model's input, which tells it whether to expect garbled speech."""
    return f"{'heard' if heard else 'typed'}{BETWEEN_TURNS}"


def widened(text: str, start: int, end: int) -> tuple[int, int]:
    """The stretch of whole words that is shown in order to label `text[start:end]`."""
    first = 0 if start <= BEFORE else text.find(" ", start - BEFORE, start) + 1 or start
    last = len(text) if end + AFTER >= len(text) else max(text.rfind(" ", end, end + AFTER), end)
    return first, last


class Tagger:
    """Loads its model when it is needed. Safe to share between threads."""

    def __init__(self, adapter: Path) -> None:
        self._adapter = adapter
        self._runner = Runner(BASE_MODEL, self._onnx_file, _MAX_PIECES, threads=1)

    def tag(self, before: Sequence[str], turn: str, after: Sequence[str], *, heard: bool) -> Vector:
        """For each character of `turn`, the chance of each of `TAGS`. A space has none."""
        lead = "".join(each[-BEFORE:] + BETWEEN_TURNS for each in before)
        text = lead + BETWEEN_TURNS.join([turn, *(each[:AFTER] for each in after)])
        opening, stop = prefix(heard=heard), len(lead) + len(turn)
        chances = np.zeros((len(text), len(TAGS)), np.float32)
        for start in range(len(lead), stop, AT_ONCE):
            end = min(start + AT_ONCE, stop)
            first, last = widened(text, start, end)
            pieces, tagged = self._runner.run(opening + text[first:last])
            shift = first - len(opening)
            for (since, until), row in zip(pieces.offsets, tagged, strict=True):
                if start < until + shift and since + shift < end:
                    chances[max(since + shift, start) : until + shift] = row
        return chances[len(lead) : stop]

    def knows(self, word: str) -> bool:
        """Whether the word is one piece, as the common words of English are."""
        return self._runner.tokenizer.token_to_id(word) is not None

    def _onnx_file(self) -> Path:
        version = hashlib.sha256(self._adapter.read_bytes()).hexdigest()[:8]
        return converted(BASE_MODEL, f"tagger-{version}", self._convert) / "model.onnx"

    def _convert(self, folder: Path) -> None:
        from lapel.models import bert  # onnx is slow to import, and needed only this once

        with np.load(self._adapter, allow_pickle=False) as stored:
            arrays = dict(stored)
        if arrays.pop("tags").tolist() != TAG_NAMES:
            raise ModelError(f"{self._adapter} was trained for other labels: see training/")
        bert.convert(BASE_MODEL, folder, _tag_head, arrays)


def _tag_head(graph: "Graph", states: str) -> Sequence[str]:
    return [graph.node("Softmax", graph.linear(states, "tag"))]


@cache
def load_tagger() -> Tagger:
    """The process's one tagger."""
    return Tagger(ADAPTER)
