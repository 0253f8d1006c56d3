"""Reads the text in a picture with RapidOCR, using only the models inside its wheel."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from lapel.errors import ModelError
from lapel_edge.seeing.pictures import Pixels

_LEAST_SCORE = 0.7
_MOST_ELONGATED = 4


@dataclass(frozen=True, slots=True)
class _Piece:
    text: str
    left: float
    middle: float
    height: float


def read_text(pixels: Pixels) -> str:
    """The lines of a picture, top to bottom. Pieces on one level join, left to right."""
    # The detector enlarges the shorter side to 736, which would make a sliver enormous.
    least = max(pixels.shape[:2]) // _MOST_ELONGATED + 1
    padding = [(0, max(0, least - side)) for side in pixels.shape[:2]]
    bgr = np.pad(pixels[:, :, ::-1], [*padding, (0, 0)], mode="edge")
    result = _engine()(bgr)
    if not getattr(result, "txts", None):
        return ""
    lines: list[list[_Piece]] = []
    for piece in sorted(_levelled(result.txts, result.boxes), key=lambda piece: piece.middle):
        first = lines[-1][0] if lines else None
        if first and piece.middle - first.middle < min(piece.height, first.height) / 2:
            lines[-1].append(piece)
        else:
            lines.append([piece])
    text = "\n".join(
        " ".join(piece.text for piece in sorted(line, key=lambda piece: piece.left))
        for line in lines
    )
    # A lone character is nearly always a window frame or a shadow.
    return text if sum(character.isalnum() for character in text) > 1 else ""


def _levelled(texts: tuple[str, ...], boxes: Any) -> list[_Piece]:
    """Undo the tilt of the head, which would put the ends of one line on two levels."""
    corners = boxes[..., 0] + 1j * boxes[..., 1]
    corners = corners * np.exp(-1j * np.angle((corners[:, 1] - corners[:, 0]).sum()))
    return [
        _Piece(text.strip(), box.real.min(), box.imag.mean(), abs(box[3] - box[0]))
        for text, box in zip(texts, corners, strict=True)
        if text.strip()
    ]


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    # Given no paths, RapidOCR downloads any model that it misses or finds changed.
    paths = {f"{stage}.model_path": _bundled(stage) for stage in ("Det", "Cls", "Rec")}
    return RapidOCR(
        params={"Global.log_level": "critical", "Global.text_score": _LEAST_SCORE, **paths}
    )


def _bundled(stage: str) -> str:
    folder = Path(str(files("rapidocr"))) / "models"
    for path in sorted(folder.glob(f"*_{stage.lower()}_*.onnx")):
        return str(path)
    raise ModelError(f"A text recognition model is missing from {folder}; reinstall rapidocr")
