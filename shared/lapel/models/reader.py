"""An extractive reader: given a question and a text, it marks the words that answer it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lapel.models.cache import converted, fetch

if TYPE_CHECKING:
    from onnxruntime import InferenceSession
    from tokenizers import Encoding, Tokenizer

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
    """Loads its model on first use. Safe to share between threads."""

    def __init__(self, model: str) -> None:
        self.model = model

    def read(self, question: str, text: str) -> list[Extract]:
        """The likeliest answers, best first. There always are some, even if none is right."""
        tokens = self._tokenizer.encode(question, text)
        ids = np.array([tokens.ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        inputs = {each.name: given[each.name] for each in self._session.get_inputs()}
        return _best_spans(tokens, self._session.run(None, inputs)[0][0])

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
        file = converted(self.model, "onnx-int8", self._convert) / "model.onnx"
        return onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])

    def _convert(self, folder: Path) -> None:
        from lapel.models import bert  # onnx is slow to import, and needed only this once

        bert.convert(self.model, folder, _starts_and_ends)


def _starts_and_ends(graph: "Graph", states: str) -> Sequence[str]:
    return [graph.linear(states, "qa_outputs")]


def _best_spans(tokens: "Encoding", logits: NDArray[np.float32]) -> list[Extract]:
    """An answer lies in the text, and begins and ends with a whole word."""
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
