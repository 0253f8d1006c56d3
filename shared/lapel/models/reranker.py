"""A cross-encoder, which reads a question and a passage together and says how well they fit."""

from collections.abc import Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lapel.models.cache import converted, fetch

if TYPE_CHECKING:
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    from lapel.models.bert import Graph

RERANKER_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
_MAX_PIECES = 256


class Reranker:
    """Loads its model on first use. Safe to share between threads."""

    def __init__(self, model: str) -> None:
        self.model = model

    def score(self, question: str, passage: str) -> float:
        """A logit: about -11 for a passage that is beside the point, up to 11 for an answer."""
        # One pair at a time: an int8 model scales by the batch, so company would alter a score.
        tokens = self._tokenizer.encode(question, passage)
        ids, types = (np.array([each], dtype=np.int64) for each in (tokens.ids, tokens.type_ids))
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": types}
        return float(self._session.run(None, given)[0].item())

    @cached_property
    def _tokenizer(self) -> "Tokenizer":
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(fetch(self.model, "tokenizer.json")))
        tokenizer.no_padding()
        tokenizer.enable_truncation(_MAX_PIECES)
        return tokenizer

    @cached_property
    def _session(self) -> "InferenceSession":
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Spinning threads would take the cores that Whisper needs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        folder = converted(self.model, "onnx-int8", partial(_convert, self.model))
        return onnxruntime.InferenceSession(
            folder / "model.onnx", options, ["CPUExecutionProvider"]
        )


def _convert(model: str, folder: Path) -> None:
    from lapel.models import bert  # onnx is slow to import, and needed only this once

    bert.convert(model, folder, _score_head)


def _score_head(graph: "Graph", states: str) -> Sequence[str]:
    first = graph.node("Gather", states, graph.constant(np.array(0, np.int64)), axis=1)
    pooled = graph.node("Tanh", graph.linear(first, "pooler.dense"))
    return [graph.linear(pooled, "classifier")]


@cache
def load_reranker(model: str = RERANKER_MODEL) -> Reranker:
    """The process's one reranker for this model."""
    return Reranker(model)
