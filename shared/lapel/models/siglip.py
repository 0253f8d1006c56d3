"""Vectors of pictures and of texts in one space, from SigLIP. Each tower loads by itself."""

import logging
import time
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from lapel.errors import ModelError
from lapel.models.cache import converted
from lapel.models.onnx_session import load_session
from lapel.models.residency import resident
from lapel.types.vectors import Vector

if TYPE_CHECKING:
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

_log = logging.getLogger(__name__)

_RETRY_AFTER = 3600.0
_Result = TypeVar("_Result")
_failed: dict[str, float] = {}


def prepare(model: str) -> Path:
    """Download and convert it now, rather than at the first picture. Loads nothing."""
    return converted(model, "onnx-int8", partial(_convert, model))


def picture_vector(model: str, pixels: NDArray[np.uint8]) -> Vector:
    """`pixels` are rows of RGB."""
    from PIL import Image

    session = _vision_tower(model)
    side = session.get_inputs()[0].shape[-1]
    square = np.asarray(Image.fromarray(pixels).resize((side, side), Image.Resampling.BICUBIC))
    return _unit(session, square.transpose(2, 0, 1).astype(np.float32) / 127.5 - 1)


@lru_cache(maxsize=16)  # answering one question may search for it several times
def text_vector(model: str, text: str) -> Vector:
    session, tokenizer = _text_tower(model)
    return _unit(session, np.array(tokenizer.encode(text.lower()).ids, np.int64))


def if_available(model: str, use: Callable[[], _Result]) -> _Result | None:
    """Returns `use()`, or None while the model is unavailable. Warns once, and retries hourly."""
    if model in _failed and time.monotonic() - _failed[model] < _RETRY_AFTER:
        return None
    try:
        result = use()
    except ModelError as error:
        if model not in _failed:
            _log.warning("%s. Pictures are known by their text alone meanwhile.", error)
        _failed[model] = time.monotonic()
        return None
    _failed.pop(model, None)
    return result


def _unit(session: "InferenceSession", given: NDArray[Any]) -> Vector:
    vector = session.run(None, {session.get_inputs()[0].name: given[None]})[0].ravel()
    unit: Vector = vector / np.linalg.norm(vector)
    return unit


@resident
def _vision_tower(model: str) -> "InferenceSession":
    return _tower(prepare(model) / "vision_model.onnx")


@resident
def _text_tower(model: str) -> tuple["InferenceSession", "Tokenizer"]:
    from tokenizers import Tokenizer

    session = _tower(prepare(model) / "text_model.onnx")
    tokenizer = Tokenizer.from_file(str(prepare(model) / "tokenizer.json"))
    length = session.get_inputs()[0].shape[-1]
    # It was trained on texts padded to full length, with no mask, and pools the last position.
    tokenizer.enable_padding(pad_id=tokenizer.token_to_id("</s>"), length=length)
    tokenizer.enable_truncation(length)
    return session, tokenizer


def _tower(file: Path) -> "InferenceSession":
    return load_session(file, f"The model in {file.parent} is damaged; delete that folder")


def _convert(model: str, folder: Path) -> None:
    from lapel.models import siglip_graph  # onnx is slow to import, and needed only this once

    siglip_graph.convert(model, folder)
