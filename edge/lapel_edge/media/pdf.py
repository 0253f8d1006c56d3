"""The text of PDF files."""

import logging
from typing import TYPE_CHECKING, BinaryIO

from lapel.drafts import MAX_DOCUMENT_LENGTH
from lapel.errors import InputError

if TYPE_CHECKING:
    import pypdf

MAX_PAGES = 2000


def read_pdf(file: BinaryIO) -> str | None:
    """The text of every page, or None if the file is not a PDF."""
    file.seek(0)
    is_pdf = file.read(16).lstrip().startswith(b"%PDF-")
    file.seek(0)
    if not is_pdf:
        return None
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings quote the file
    try:
        text = _text(pypdf.PdfReader(file))
    except InputError:
        raise
    except pypdf.errors.FileNotDecryptedError:
        raise InputError("the PDF needs a password; save a copy without one") from None
    except Exception as error:  # a damaged PDF can fail anywhere in the parser
        raise InputError("the PDF is damaged") from error
    if not text.strip():
        raise InputError("the PDF holds no text; if it is a scan, ingest its pages as pictures")
    return text


def _text(reader: "pypdf.PdfReader") -> str:
    if len(reader.pages) > MAX_PAGES:
        raise InputError(f"the PDF has more than {MAX_PAGES:,} pages")
    pages, length = [], 0
    for page in reader.pages:
        pages.append(page.extract_text().strip())
        length += len(pages[-1])
        if length > MAX_DOCUMENT_LENGTH:
            raise InputError(f"the PDF holds more than {MAX_DOCUMENT_LENGTH:,} characters")
    return "\n\n".join(pages)
