"""A cross-encoder, which reads a question and a passage together and says how well they fit."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lapel.models.cache import converted
from lapel.models.runner import Runner

if TYPE_CHECKING:
    from lapel.models.bert import Graph

RERANKER_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
_MAX_PIECES = 256


class Reranker:
    """Loads its model when it is needed. Safe to share between threads."""

    def __init__(self, model: str) -> None:
        self.model = model
        self._runner = Runner(model, self._onnx_file, _MAX_PIECES)

    def score(self, question: str, passage: str) -> float:
        """A logit: about -11 for a passage that is beside the point, up to 11 for an answer."""
        return float(self._runner.run(question, passage)[1].item())

    def _onnx_file(self) -> Path:
        return converted(self.model, "onnx-int8", self._convert) / "model.onnx"

    def _convert(self, folder: Path) -> None:
        from lapel.models import bert  # onnx is slow to import, and needed only this once

        bert.convert(self.model, folder, _score_head)


def _score_head(graph: "Graph", states: str) -> Sequence[str]:
    first = graph.node("Gather", states, graph.constant(np.array(0, np.int64)), axis=1)
    pooled = graph.node("Tanh", graph.linear(first, "pooler.dense"))
    return [graph.linear(pooled, "classifier")]


@cache
def load_reranker(model: str = RERANKER_MODEL) -> Reranker:
    """The process's one reranker for this model."""
    return Reranker(model)
