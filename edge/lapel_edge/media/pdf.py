"""The text of PDF files."""

import logging
import os
from typing import TYPE_CHECKING, BinaryIO

from lapel.errors import InputError
from lapel.privacy.drafts import MAX_DOCUMENT_LENGTH

if TYPE_CHECKING:
    import pypdf

MAX_PAGES = 2000
MAX_PAGE_BYTES = 10_000_000
"""Of what draws one page, unpacked and without its pictures. Parsing takes many times that."""

_TAIL_BYTES = 10_000_000


def read_pdf(file: BinaryIO) -> str | None:
    """The text of every page, or None if the file is not a PDF."""
    file.seek(0)
    is_pdf = file.read(16).lstrip().startswith(b"%PDF-")
    file.seek(0)
    if not is_pdf:
        return None
    if _lacks_its_end(file):
        raise InputError("the PDF is damaged: its end is missing")
    import pypdf

    from lapel_edge.media.scans import with_scanned_text

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings quote the file
    try:
        pages = _pages(pypdf.PdfReader(file))
    except InputError:
        raise
    except pypdf.errors.FileNotDecryptedError:
        raise InputError("the PDF needs a password; save a copy without one") from None
    except (MemoryError, pypdf.errors.LimitReachedError):
        raise InputError("the PDF is too large to read; split it, or save its text") from None
    except Exception as error:  # a damaged PDF can fail anywhere in the parser
        raise InputError("the PDF is damaged") from error
    text = "\n\n".join(with_scanned_text(file, pages))
    if not text.strip():
        raise InputError("the PDF holds no text, and none could be read in its pictures")
    return text


def _pages(reader: "pypdf.PdfReader") -> list[str]:
    # Counting the pages parses each of them, so the stated count is checked first.
    stated = reader.root_object["/Pages"].get_object()
    count = stated.get("/Count") if isinstance(stated, dict) else None
    if (isinstance(count, int) and count > MAX_PAGES) or len(reader.pages) > MAX_PAGES:
        raise InputError(f"the PDF has more than {MAX_PAGES:,} pages")
    pages, length = [], 0
    for number, page in enumerate(reader.pages, 1):
        if _drawing_bytes(page) > MAX_PAGE_BYTES:
            raise InputError(
                f"page {number} of the PDF is too large to read; ingest it as a picture"
            )
        pages.append(page.extract_text().strip())
        length += len(pages[-1])
        if length > MAX_DOCUMENT_LENGTH:
            raise InputError(f"the PDF holds more than {MAX_DOCUMENT_LENGTH:,} characters")
    return pages


def _lacks_its_end(file: BinaryIO) -> bool:
    """Whether a large file has no `%%EOF` near its end, as when a download broke off.

    The parser would search backwards through all of it.
    """
    file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
    tail = file.read()
    file.seek(0)
    return len(tail) == _TAIL_BYTES and b"%%EOF" not in tail


def _drawing_bytes(page: "pypdf.PageObject") -> int:
    try:
        drawing = page.get_contents()
        return 0 if drawing is None else len(drawing.get_data())
    except (AttributeError, KeyError):  # which `extract_text` takes for a blank page
        return 0
