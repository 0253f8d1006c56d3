"""Reads the text and the QR codes in a picture.

Text is read with only the models inside RapidOCR's wheel. RapidOCR's own pipeline enlarges every
frame, pads every word to the width of a line and keeps its threads spinning. Running its three
models from here does without all that.
"""

import re
from dataclasses import dataclass
from importlib.resources import files
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lapel.errors import ModelError
from lapel.models.onnx_session import load_session
from lapel.models.residency import resident
from lapel_edge.seeing.pictures import Mask, Pixels, resized

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


_LEAST_SCORE = 0.7
_SEARCHED_PIXELS = 300_000, 950_000  # a frame is scaled to within these, to find its lines
_LONGEST_SEARCHED = 2000
_STRIDE = 32
_LINE_HEIGHT = 48
_TURNED_WIDTH = 192
_WIDEST_LINE = 3200
_UPSIDE_DOWN = 0.9
_BEYOND_DOUBT = 0.95
_MARGIN = 0.06  # of the height, so that a line is not cut along its length
_SAMPLED_LINES = 7
_PROSE = 25  # characters in a line
_SHORTEST_COLUMN = 4  # lines

_Box = NDArray[np.float32]
"""Four corners, clockwise from the top left."""

_SMALLEST_CODE = 21  # pixels: a code has that many modules a side
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@dataclass(frozen=True, slots=True)
class _Piece:
    text: str
    left: float
    right: float
    middle: float
    height: float


def read_text(pixels: Pixels, where: Mask | None = None) -> str:
    """The lines of a picture, top to bottom. Pieces on one level join, left to right.

    With `where`, a mask of any size over the picture, only the pieces that touch it are read.
    """
    bgr = np.ascontiguousarray(pixels[:, :, ::-1])
    boxes = _boxes(bgr) if where is None else _boxes_on(bgr, where)
    read = [(text, box) for box in boxes if (text := _read(bgr, box))]
    text = _text(_lines(_levelled(read)))
    # A lone character is nearly always a window frame or a shadow.
    return text if where is not None or sum(each.isalnum() for each in text) > 1 else ""


def read_page(pixels: Pixels) -> str:
    """The lines of a scanned page, whichever way up it lay, and a column of prose at a time."""
    bgr = np.ascontiguousarray(pixels[:, :, ::-1])
    boxes = _boxes(bgr)
    if sum(np.ptp(box[:, 1]) - np.ptp(box[:, 0]) for box in boxes) > 0:  # the lines run upwards
        boxes = _boxes(bgr := np.ascontiguousarray(np.rot90(bgr)))
    widest = sorted(boxes, key=lambda box: -np.ptp(box[:, 0]))[:_SAMPLED_LINES]
    if 2 * sum(_is_upside_down(_strip(bgr, box)) for box in widest) > len(widest):
        boxes = _boxes(bgr := np.ascontiguousarray(np.rot90(bgr, 2)))
    pieces = _levelled([(text, box) for box in boxes if (text := _read(bgr, box))])
    text = _text(_by_column(_lines(pieces)))
    return text if sum(each.isalnum() for each in text) > 1 else ""


def _by_column(lines: list[list[_Piece]]) -> list[list[_Piece]]:
    """Prose on both sides of a gutter is read one side after the other. Tables keep their rows."""
    prose = [[piece for piece in line if len(piece.text) >= _PROSE] for line in lines]
    gutters = [(line[0].right + line[1].left) / 2 for line in prose if len(line) > 1]
    if len(gutters) < _SHORTEST_COLUMN:
        return lines
    gutter, ordered = sorted(gutters)[len(gutters) // 2], []
    for crosses, group in groupby(lines, lambda line: any(p.left < gutter < p.right for p in line)):
        run = list(group)
        left = _lines([piece for line in run for piece in line if piece.left < gutter])
        right = _lines([piece for line in run for piece in line if piece.left >= gutter])
        if not crosses and _is_column(left) and _is_column(right):
            run = _by_column(left) + _by_column(right)
        ordered += run
    return ordered


def _is_column(lines: list[list[_Piece]]) -> bool:
    long = sum(len(line[0].text) >= _PROSE for line in lines)
    return long >= max(_SHORTEST_COLUMN, len(lines) / 2)


def _lines(pieces: list[_Piece]) -> list[list[_Piece]]:
    lines: list[list[_Piece]] = []
    for piece in sorted(pieces, key=lambda piece: piece.middle):
        first = lines[-1][0] if lines else None
        if first and piece.middle - first.middle < min(piece.height, first.height) / 2:
            lines[-1].append(piece)
        else:
            lines.append([piece])
    return [sorted(line, key=lambda piece: piece.left) for line in lines]


def _text(lines: list[list[_Piece]]) -> str:
    return "\n".join(" ".join(piece.text for piece in line) for line in lines)


def read_codes(pixels: Pixels) -> list[str]:
    """The text of each code, as one line. Codes that hold bytes rather than text are left out."""
    if min(pixels.shape[:2]) < _SMALLEST_CODE:
        return []
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    try:
        held = cv2.QRCodeDetectorAruco().detectAndDecodeMulti(grey)[1]
    except (cv2.error, UnicodeDecodeError):  # it raises on some patterns that only resemble a code
        return []
    lines = (" ".join(each.splitlines()).replace("\t", " ").strip() for each in held)
    return sorted({line for line in lines if line and not _CONTROL.search(line)})


def _boxes(bgr: Pixels, top: int = 0, bottom: int | None = None) -> list[_Box]:
    from rapidocr.ch_ppocr_det.utils import DBPostProcess

    area = bgr.shape[0] * bgr.shape[1]
    scale = (float(np.clip(area, *_SEARCHED_PIXELS)) / area) ** 0.5
    scale = min(scale, _LONGEST_SEARCHED / max(bgr.shape[:2]))
    band = bgr[top:bottom]
    height, width = (max(1, round(side * scale / _STRIDE)) * _STRIDE for side in band.shape[:2])
    likely = _run("det", resized(band, width, height))
    outline = DBPostProcess(thresh=0.3, box_thresh=0.5, unclip_ratio=1.6, use_dilation=True)
    return [np.add(box, (0, top), dtype=np.float32) for box in outline(likely, band.shape[:2])[0]]


def _boxes_on(bgr: Pixels, where: Mask) -> list[_Box]:
    height, width = bgr.shape[:2]
    marked = cv2.resize(where.astype(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST)
    _, top, _, tall = cv2.boundingRect(marked)
    margin = max(_STRIDE, int(_MARGIN * height))

    def touches(box: _Box) -> bool:
        x, y, across, down = cv2.boundingRect(box)
        return bool(marked[y : y + down, x : x + across].any())

    return list(filter(touches, _boxes(bgr, max(0, top - margin), top + tall + margin)))


def _strip(bgr: Pixels, box: _Box) -> Pixels:
    from rapidocr.utils.process_img import get_rotate_crop_image

    strip = np.ascontiguousarray(get_rotate_crop_image(bgr, box))
    width = round(_LINE_HEIGHT * strip.shape[1] / strip.shape[0])
    return resized(strip, min(width, _WIDEST_LINE), _LINE_HEIGHT)


def _read(bgr: Pixels, box: _Box) -> str:
    strip = _strip(bgr, box)
    score, text = _recognised(strip)
    if score < _BEYOND_DOUBT and _is_upside_down(strip):
        score, text = max((score, text), _recognised(strip[::-1, ::-1]))
    return text if score >= _LEAST_SCORE else ""


def _recognised(strip: Pixels) -> tuple[float, str]:
    """Greedy CTC decoding: the likeliest character at each step, less blanks and repeats."""
    chances = _run("rec", strip, strip.shape[1] + _LINE_HEIGHT // 2)[0]
    likeliest = chances.argmax(axis=1)
    steps = np.flatnonzero((likeliest != 0) & (np.diff(likeliest, prepend=0) != 0))
    if not len(steps):
        return 0.0, ""
    alphabet = _alphabet()
    text = "".join(alphabet[each] for each in likeliest[steps])
    return float(chances[steps, likeliest[steps]].mean()), text.strip()


def _is_upside_down(strip: Pixels) -> bool:
    return bool(_run("cls", strip[:, :_TURNED_WIDTH], _TURNED_WIDTH)[0, 1] > _UPSIDE_DOWN)


def _levelled(read: list[tuple[str, _Box]]) -> list[_Piece]:
    """Undo the tilt of the head, which would put the ends of one line on two levels."""
    corners = np.array([box[:, 0] + 1j * box[:, 1] for _, box in read]).reshape(-1, 4)
    corners = corners * np.exp(-1j * np.angle((corners[:, 1] - corners[:, 0]).sum()))
    return [
        _Piece(text, box.real.min(), box.real.max(), box.imag.mean(), abs(box[3] - box[0]))
        for (text, _), box in zip(read, corners, strict=True)
    ]


def _run(stage: str, bgr: Pixels, width: int | None = None) -> Any:
    given = np.zeros((1, 3, len(bgr), width or bgr.shape[1]), np.float32)
    given[0, :, :, : bgr.shape[1]] = bgr.transpose(2, 0, 1) / np.float32(127.5) - 1
    session = _session(stage)
    return session.run(None, {session.get_inputs()[0].name: given})[0]


@resident
def _alphabet() -> list[str]:
    characters = _session("rec").get_modelmeta().custom_metadata_map["character"]
    return ["", *characters.splitlines(), " "]


@resident
def _session(stage: str) -> "InferenceSession":
    folder = Path(str(files("rapidocr"))) / "models"
    for path in sorted(folder.glob(f"*_{stage}_*.onnx")):
        return load_session(path, f"{path} is damaged; reinstall rapidocr")
    raise ModelError(f"A text recognition model is missing from {folder}; reinstall rapidocr")
