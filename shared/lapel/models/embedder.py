"""Sentence and word-piece vectors from a BERT-like model, on ONNX Runtime."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from lapel.errors import ModelError
from lapel.models.cache import converted, find, find_first, is_converted
from lapel.models.residency import resident
from lapel.models.runner import Runner, in_threads
from lapel.types.vectors import Vector

MULTILINGUAL_TEXT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MAX_PIECES = 256
_REMEMBERED = 1024  # vectors, of 1.5 KB each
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


class _RecentVectors:
    """The gate, the reasoner and the index all want the vector of the same text in turn."""

    def __init__(self) -> None:
        self._vectors: OrderedDict[str, Vector] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, text: str) -> Vector | None:
        return self._vectors.get(text)

    def put(self, text: str, vector: Vector) -> None:
        with self._lock:
            self._vectors[text] = vector
            self._vectors.move_to_end(text)
            if len(self._vectors) > _REMEMBERED:
                self._vectors.popitem(last=False)

    def clear(self) -> None:
        with self._lock:
            self._vectors.clear()


class Embedder:
    """Loads its model when it is needed. Safe to share between threads."""

    def __init__(self, model: str, threads: int = 0) -> None:
        """With `threads` at 0, ONNX Runtime takes one for each core."""
        self.model = model
        self._runner = Runner(model, self._onnx_file, MAX_PIECES, threads)

    def encode(self, text: str) -> Encoded:
        """Runs the model, and leaves the text's vector for `embed`."""
        tokens, states = self._runner.run(text)
        mean = states.mean(axis=0)
        vector = mean / np.linalg.norm(mean)
        _recent(self).put(text, vector)
        return Encoded(vector, states[1:-1], tokens.offsets[1:-1])

    def embed(self, text: str) -> Vector:
        vector = _recent(self).get(text)
        return self.encode(text).vector if vector is None else vector

    def embed_all(self, texts: Sequence[str]) -> list[Vector]:
        recent = _recent(self)
        known = {text: vector for text in texts if (vector := recent.get(text)) is not None}
        new = [text for text in dict.fromkeys(texts) if text not in known]
        known |= zip(new, in_threads(self.embed, new), strict=True)
        return [known[text] for text in texts]

    def clear_cache(self) -> None:
        _recent(self).clear()

    def knows(self, word: str) -> bool:
        """Whether the word is one piece, as the common words of the model's language are."""
        return self._runner.tokenizer.token_to_id(word) is not None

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
def _recent(embedder: Embedder) -> _RecentVectors:
    return _RecentVectors()


@cache
def load_embedder(model: str) -> Embedder:
    """The process's one embedder for this model. Each text gets one core: see `in_threads`."""
    return Embedder(model, threads=1)
