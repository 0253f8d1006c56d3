"""The text of Word's DOCX files."""

import io
import os
import zipfile
from collections.abc import Iterator
from typing import IO, Any
from xml.parsers import expat

from lapel.errors import InputError
from lapel.privacy.drafts import MAX_DOCUMENT_LENGTH

MAX_XML_BYTES = 32 * 2**20
MAX_ELEMENTS = 200_000
"""The parser takes about 1.5 kB for each, on a hub that may have 2 GB."""

_TAIL_BYTES = 2**20
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # `zipfile` cannot limit the others
_DAMAGED = "the DOCX is damaged"


def is_docx(file: IO[bytes]) -> bool:
    """Only the end of a ZIP is read, so one that lists a great many files is no DOCX."""
    file.seek(0)
    if file.read(4) != b"PK\x03\x04":
        return False
    file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
    try:
        names = zipfile.ZipFile(io.BytesIO(file.read())).namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False
    return any(name.startswith("word/document") for name in names)


def read_docx(file: IO[bytes]) -> str:
    """The body, with tracked changes accepted, and then the footnotes and endnotes."""
    import mammoth.docx

    try:
        document = mammoth.docx.read(_checked_xml(file)).value
        notes = {id(note): note for note in map(document.notes.resolve, _references(document))}
        parts = [*document.children, *(part for note in notes.values() for part in note.body)]
        text = "".join(map(_text, parts)).strip()
    except InputError:
        raise
    except Exception as error:  # a damaged file can fail anywhere in the parser
        raise InputError(_DAMAGED) from error
    if not text:
        raise InputError("the DOCX holds no text; ingest its pictures as files of their own")
    if len(text) > MAX_DOCUMENT_LENGTH:
        raise InputError(f"the DOCX holds more than {MAX_DOCUMENT_LENGTH:,} characters")
    return text


def _checked_xml(file: IO[bytes]) -> io.BytesIO:
    """A copy with only the XML parts, so that the parser can reach nothing beyond the limits."""
    copy, budget = io.BytesIO(), iter(range(MAX_ELEMENTS))
    with zipfile.ZipFile(file) as source, zipfile.ZipFile(copy, "w") as target:
        parts = {p.filename: p for p in source.infolist() if p.filename.endswith((".xml", ".rels"))}
        if sum(part.file_size for part in parts.values()) > MAX_XML_BYTES:
            limit = f"{MAX_XML_BYTES >> 20} MB"
            raise InputError(f"the DOCX unpacks to more than the {limit} allowed: split it")
        for name, part in parts.items():
            if part.compress_type not in _METHODS:
                raise InputError(_DAMAGED)
            with source.open(part) as packed:
                data = packed.read(part.file_size)
            _check_elements(data, budget)
            target.writestr(name, data)
    return copy


def _check_elements(xml: bytes, budget: Iterator[int]) -> None:
    def count(*_: object) -> None:
        if next(budget, None) is None:
            raise InputError(f"the DOCX has more than {MAX_ELEMENTS:,} XML elements: split it")

    def refuse(*_: object) -> None:  # its entities would unpack further, and Word writes none
        raise InputError(_DAMAGED)

    parser = expat.ParserCreate()
    parser.StartElementHandler = parser.CommentHandler = count
    parser.ProcessingInstructionHandler = count
    parser.StartDoctypeDeclHandler = refuse
    parser.Parse(xml, bool(xml))


def _references(element: Any) -> Iterator[Any]:
    """To footnotes and endnotes, in the order of the text."""
    if hasattr(element, "note_id"):
        yield element
    for child in getattr(element, "children", ()):
        yield from _references(child)


def _text(element: Any) -> str:
    """Mammoth's own plain text drops line breaks, which part a speaker's name from their words."""
    from mammoth import documents

    inner = map(_text, getattr(element, "children", ()))
    match element:
        case documents.Text():
            return str(element.value)
        case documents.Tab():
            return "\t"
        case documents.Break():
            return "\n"
        case documents.TableRow():
            return "\t".join(" ".join(cell.split()) for cell in inner) + "\n"
        case documents.Table():
            return "".join(inner) + "\n"
        case documents.Paragraph():
            words = "".join(inner).strip()
            return words and f"{'- ' * bool(element.numbering)}{words}\n\n"
    return "".join(inner)
