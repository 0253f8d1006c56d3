"""The words that a PDF holds only as pictures, read with the hub's OCR."""

import re
import threading
from collections.abc import Sequence
from contextlib import closing
from typing import BinaryIO

import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw

from lapel.errors import InputError
from lapel_edge.seeing.pictures import LONGEST_SIDE, Pixels, check_size

MAX_SCANNED_PAGES = 200

_LEAST_SHARE = 0.05
"""Of a page that has text, what its pictures must cover to be more than a logo."""
_TEXT_LAYER = 200
"""Characters over a page's pictures that show them to be read already, or a background."""
_PDFIUM = threading.Lock()  # it is not thread-safe, even for different documents


def with_scanned_text(file: BinaryIO, texts: Sequence[str]) -> list[str]:
    """Each page's text, followed by what only its pictures say."""
    from lapel_edge.seeing.ocr import read_page  # it loads OpenCV

    file.seek(0)
    pages = list(texts)
    try:
        with _PDFIUM, closing(pdfium.PdfDocument(file)) as document:
            for number in _pages_to_read(document, texts):
                with closing(document[number]) as page:
                    pixels = _drawn(page, has_text=bool(texts[number]))
                pages[number] = _joined(texts[number], read_page(pixels))
    except pdfium.PdfiumError:
        raise InputError("the PDF is damaged") from None
    return pages


def _pages_to_read(document: pdfium.PdfDocument, texts: Sequence[str]) -> list[int]:
    scans, illustrated = list[int](), list[int]()
    for number, text in enumerate(texts[: len(document)]):
        with closing(document[number]) as page:
            if not text and raw.FPDFPage_CountObjects(page):
                scans.append(number)
            elif text and (share := _unread_share(page)) >= _LEAST_SHARE:
                (scans if share > 0.9 and len(text) < _TEXT_LAYER else illustrated).append(number)
    if len(scans) > MAX_SCANNED_PAGES:
        raise InputError(f"the PDF has more than {MAX_SCANNED_PAGES} scanned pages; split it")
    return [*scans, *illustrated][:MAX_SCANNED_PAGES]


def _unread_share(page: pdfium.PdfPage) -> float:
    """How much of the page is pictures that have no text layer."""
    boxes = [_bounds(each) for each in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
    if not boxes:
        return 0.0
    modes = map(raw.FPDFTextObj_GetTextRenderMode, page.get_objects([raw.FPDF_PAGEOBJ_TEXT]))
    if raw.FPDF_TEXTRENDERMODE_INVISIBLE in modes:  # as a scanner writes what it has read
        return 0.0
    with closing(page.get_textpage()) as text:
        unread = [box for box in boxes if len(text.get_text_bounded(*box)) < _TEXT_LAYER]
    width, height = page.get_size()
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in unread)
    return float(area / max(width * height, 1))


def _bounds(image: pdfium.PdfObject) -> tuple[float, float, float, float]:
    """On the page, though it may be drawn within forms."""
    box, form = image.get_bounds(), image.container
    while form is not None:
        box, form = form.get_matrix().on_rect(*box), form.container
    left, bottom, right, top = box
    return left, bottom, right, top


def _drawn(page: pdfium.PdfPage, has_text: bool) -> Pixels:
    """The page as a picture, without the text that is known already."""
    for each in page.get_objects():
        if each.type == raw.FPDF_PAGEOBJ_IMAGE:
            check_size(*each.get_px_size())
        elif each.type == raw.FPDF_PAGEOBJ_TEXT and has_text:
            raw.FPDFTextObj_SetTextRenderMode(each, raw.FPDF_TEXTRENDERMODE_INVISIBLE)
    with closing(page.render(scale=LONGEST_SIDE / max(*page.get_size(), 1))) as bitmap:
        return np.array(bitmap.to_pil().convert("RGB"))


def _joined(text: str, read: str) -> str:
    known = _letters(text)
    lines = [line for line in read.splitlines() if not known or _letters(line) not in known]
    return "\n".join([text, *lines]).strip()


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text).casefold()
