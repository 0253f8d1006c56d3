"""Reads the QR codes in a picture."""

import re

import cv2

from lapel_edge.seeing.pictures import Pixels

_SMALLEST = 21  # pixels: a code has that many modules a side
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def read_codes(pixels: Pixels) -> list[str]:
    """What each holds, as one line. Codes that hold bytes rather than text are left out."""
    if min(pixels.shape[:2]) < _SMALLEST:
        return []
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    try:
        held = cv2.QRCodeDetectorAruco().detectAndDecodeMulti(grey)[1]
    except (cv2.error, UnicodeDecodeError):  # it raises on some patterns that only resemble a code
        return []
    lines = (" ".join(each.splitlines()).replace("\t", " ").strip() for each in held)
    return sorted({line for line in lines if line and not _CONTROL.search(line)})
