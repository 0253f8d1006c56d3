"""Running a BERT-like model on ONNX Runtime."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

from lapel.models.cache import fetch
from lapel.models.onnx_session import load_session
from lapel.models.residency import resident

if TYPE_CHECKING:
    from onnxruntime import InferenceSession
    from tokenizers import Encoding, Tokenizer

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MOST_THREADS = 4


def in_threads(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """Like `map`, with a thread for each core: a model runs without the interpreter's lock.

    For short texts, a core for each text takes less CPU than all cores for each in turn.
    """
    threads = min(len(items), os.cpu_count() or 1, _MOST_THREADS)
    if threads < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


class Runner:
    """Loads its tokenizer and its model when they are needed. Safe to share between threads."""

    def __init__(
        self, model: str, file: Callable[[], Path], max_pieces: int, threads: int = 0
    ) -> None:
        """With `threads` at 0, ONNX Runtime takes one for each core."""
        self._model = model
        self._find_file = file
        self._max_pieces = max_pieces
        self._threads = threads

    def run(self, text: str, pair: str | None = None) -> tuple["Encoding", NDArray[np.float32]]:
        # One text at a time: an int8 model scales by the batch, so batching would alter results.
        tokens = self.tokenizer.encode(text, pair)
        ids, types = (np.array([each], dtype=np.int64) for each in (tokens.ids, tokens.type_ids))
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": types}
        session, inputs = _session(self._file, self._threads)
        return tokens, session.run(None, {name: given[name] for name in inputs})[0][0]

    @property
    def tokenizer(self) -> "Tokenizer":
        return _tokenizer(self._model, self._max_pieces)

    @cached_property
    def _file(self) -> Path:
        return self._find_file()


@resident
def _tokenizer(model: str, max_pieces: int) -> "Tokenizer":
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(fetch(model, "tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_pieces)
    return tokenizer


@resident
def _session(file: Path, threads: int) -> tuple["InferenceSession", list[str]]:
    """The ONNX session, and the names of its inputs."""
    fault = f"The model {file} does not load: run `lapel models fetch`"
    session = load_session(file, fault, threads=threads)
    return session, [each.name for each in session.get_inputs()]
