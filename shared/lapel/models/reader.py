"""An extractive reader: given a question and a text, it marks the words that answer it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lapel.models.cache import converted
from lapel.models.runner import Runner

if TYPE_CHECKING:
    from tokenizers import Encoding

    from lapel.models.bert import Graph

READER_MODEL = "distilbert/distilbert-base-cased-distilled-squad"

_MAX_PIECES = 384
_LONGEST_ANSWER = 24  # word pieces
_SPANS = 12


@dataclass(frozen=True, slots=True)
class Extract:
    """The characters `start:end` of the text."""

    start: int
    end: int
    score: float
    """Comparable between texts, for one question. Past 10 or so the reader is sure."""


class Reader:
    """Loads its model when it is needed. Safe to share between threads."""

    def __init__(self, model: str) -> None:
        self.model = model
        self._runner = Runner(model, self._onnx_file, _MAX_PIECES)

    def read(self, question: str, text: str) -> list[Extract]:
        """The likeliest answers, best first. There always are some, even if none is right."""
        return _best_spans(*self._runner.run(question, text))

    def _onnx_file(self) -> Path:
        return converted(self.model, "onnx-int8", self._convert) / "model.onnx"

    def _convert(self, folder: Path) -> None:
        from lapel.models import bert  # onnx is slow to import, and needed only this once

        bert.convert(self.model, folder, _starts_and_ends)


def _starts_and_ends(graph: "Graph", states: str) -> Sequence[str]:
    return [graph.linear(states, "qa_outputs")]


def _best_spans(tokens: "Encoding", logits: NDArray[np.float32]) -> list[Extract]:
    """The best spans that lie in the text, not the question, and are made of whole words."""
    words, offsets = tokens.word_ids, tokens.offsets
    inside = [at for at, part in enumerate(tokens.sequence_ids) if part == 1]
    firsts = np.array([at for at in inside if words[at] != words[at - 1]], dtype=int)
    lasts = np.array([at for at in inside if words[at] != words[at + 1]], dtype=int)
    lengths = lasts[None, :] - firsts[:, None]
    rows, columns = np.nonzero((lengths >= 0) & (lengths < _LONGEST_ANSWER))
    starts, ends = firsts[rows], lasts[columns]
    scores = logits[starts, 0] + logits[ends, 1]
    return [
        Extract(offsets[starts[at]][0], offsets[ends[at]][1], float(scores[at]))
        for at in np.argsort(-scores)[:_SPANS]
    ]


@cache
def load_reader(model: str = READER_MODEL) -> Reader:
    """The process's one reader for this model."""
    return Reader(model)
