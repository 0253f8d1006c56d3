"""Sentence and word-piece vectors from a BERT-like model, on ONNX Runtime."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from lapel.errors import ModelError
from lapel.models.cache import converted, find, find_first, is_converted
from lapel.models.residency import resident
from lapel.models.runner import Runner
from lapel.types.vectors import Vector

MULTILINGUAL_TEXT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MAX_PIECES = 256
_FORM = "onnx-int8"
_ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")


@dataclass(frozen=True, slots=True)
class Encoded:
    vector: Vector
    """The whole text's vector, of length one."""
    pieces: Vector
    """One vector in context for each word piece."""
    offsets: list[tuple[int, int]]
    """The characters of the text that each piece covers."""


class Embedder:
    """Loads its model when it is needed. Safe to share between threads."""

    def __init__(self, model: str, threads: int = 0) -> None:
        """With `threads` at 0, ONNX Runtime takes one for each core."""
        self.model = model
        self._runner = Runner(model, self._onnx_file, MAX_PIECES, threads)

    @property
    def encode(self) -> Callable[[str], Encoded]:
        return _remembering(self._encode)

    def embed(self, text: str) -> Vector:
        return self.encode(text).vector

    def knows(self, word: str) -> bool:
        """Whether the word is one piece, as the common words of the model's language are."""
        return self._runner.tokenizer.token_to_id(word) is not None

    def _encode(self, text: str) -> Encoded:
        tokens, states = self._runner.run(text)
        mean = states.mean(axis=0)
        return Encoded(mean / np.linalg.norm(mean), states[1:-1], tokens.offsets[1:-1])

    def _onnx_file(self) -> Path:
        # Always convert the multilingual model: its publisher's export is four times the size, and
        # the reasoner's weights were trained on the conversion.
        exported = self.model != MULTILINGUAL_TEXT_MODEL and not is_converted(self.model, _FORM)
        if exported and (path := find_first(self.model, _ONNX_FILES)):
            return path
        return converted(self.model, _FORM, self._convert) / "model.onnx"

    def _convert(self, folder: Path) -> None:
        if not find(self.model, "model.safetensors"):
            names = ", ".join((*_ONNX_FILES, "model.safetensors"))
            raise ModelError(f"The text model {self.model} has none of {names}")
        from lapel.models import bert  # onnx is slow to import, and needed only this once

        bert.convert(self.model, folder)


@resident
def _remembering(encode: Callable[[str], Encoded]) -> Callable[[str], Encoded]:
    """Caches `encode`: the gate, the reasoner and the index all want the same sentence in turn."""
    return lru_cache(maxsize=256)(encode)


@cache
def load_embedder(model: str) -> Embedder:
    """The process's one embedder for this model."""
    return Embedder(model)
