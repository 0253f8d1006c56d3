"""Plain text and Markdown files."""

import codecs
import re
from typing import BinaryIO

from charset_normalizer import from_bytes

from lapel.errors import InputError

MAX_BYTES = 10 * 2**20

# Unicode and what Windows saves. Left to choose among all, a short note comes out as a rare one.
_ENCODINGS = [
    *("utf_16_le", "utf_16_be"),
    *(f"cp{page}" for page in range(1250, 1257)),
    *("cp932", "cp949", "cp950", "gb18030"),
]
_BYTE_ORDER_MARKS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
    (codecs.BOM_UTF8,): "utf-8-sig",
}
# Bytes that Windows-1252 lacks, whole words of accents, and its symbols inside a word.
_NOT_WESTERN = re.compile(
    rb"[\x81\x8d\x8f\x90\x9d]|[\xc0-\xff]{4}|[\x80-\xff]{6}|[a-z][\xb3\xb9\xbe\xbf][a-z]"
)
_ENOUGH_LETTERS = 20
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_ASCII_OR_NUL = re.compile(rb"[\0\t\n\r -~]*")
_CONTROL_BYTE = re.compile(_CONTROL.pattern.encode())
_MARKUP_THAT_IS_NOT_PROSE = ("%!PS", "{\\rtf", "#EXTM3U", "ffconcat ")


def read_plain_text(file: BinaryIO) -> str | None:
    """The file's text with `\\n` line endings, or None if it is not plain text."""
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(
            f"not audio, video or a picture, and over the {MAX_BYTES >> 20} MB allowed for text"
        )
    text = plain_text(data)
    if text is None:
        refuse_spoiled_text(data)
    if text is not None and not text.strip():
        raise InputError("the file holds only blank space")
    return text


def refuse_spoiled_text(data: bytes) -> None:
    """Names the cause if it would be text but for a few control bytes, or a crash's NUL padding."""
    bare = data.rstrip(b"\0")
    clean, strays = _CONTROL_BYTE.subn(b"", bare)
    found = _CONTROL_BYTE.search(data)
    if found and clean and strays <= max(1, len(bare) / 50) and plain_text(clean):
        line = data.count(b"\n", 0, found.start()) + 1
        what = "a NUL byte" if found[0] == b"\0" else f"the control byte {found[0][0]:#04x}"
        raise InputError(f"line {line:,} has {what}: remove it, and save the file as UTF-8")


def plain_text(data: bytes) -> str | None:
    if (encoding := encoding_of(data)) is None:
        return None
    text = data.decode(encoding, "replace").replace("\ufeff", "").rstrip("\x1a")
    if _CONTROL.search(text) or text.startswith(_MARKUP_THAT_IS_NOT_PROSE):
        return None
    return "\n".join(text.replace("\r\r\n", "\n").splitlines())


def encoding_of(data: bytes) -> str | None:
    """Of a file or its beginning; None if it is not text.

    The same words must come out of each way of saving them, so guessing is the last resort.
    """
    for marks, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(marks):
            return encoding
    even, odd = data[::2].count(0), data[1::2].count(0)
    # In UTF-16, half the bytes of ASCII are NUL. Fewer are strays in a file of single bytes.
    least = len(data) / (4 if _ASCII_OR_NUL.fullmatch(data) else 100)
    if max(even, odd) > 4 * min(even, odd) and even + odd > least:
        return "utf-16-be" if even > odd else "utf-16-le"
    if even or odd:
        return None
    as_utf_8 = codecs.getincrementaldecoder("utf-8")("replace").decode(data)
    faults = as_utf_8.count("\ufffd") - data.count("\ufffd".encode())
    beyond_ascii = len(as_utf_8) - len(as_utf_8.encode("ascii", "ignore"))
    if beyond_ascii >= 3 * faults and (beyond_ascii or data.isascii()):
        return "utf-8-sig"
    guess = from_bytes(data, cp_isolation=_ENCODINGS).best()
    if not _NOT_WESTERN.search(data) and not (guess and _is_other_latin(data, guess.encoding)):
        return "cp1252"
    return guess.encoding if guess else None


def _is_other_latin(data: bytes, guess: str) -> bool:
    """Between Windows' Latin pages, a guess is worth following only on many letters."""
    western, guessed = data.decode("cp1252"), data.decode(guess, "replace")
    differing = sum(one != other for one, other in zip(western, guessed, strict=False))
    return guess in ("cp1250", "cp1254") and differing >= max(_ENOUGH_LETTERS, len(data) / 40)
