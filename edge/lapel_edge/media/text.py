"""Plain text and Markdown files."""

import math
import re
from typing import BinaryIO

from charset_normalizer import from_bytes

from lapel.errors import InputError

MAX_BYTES = 10 * 2**20

# In order of preference. With more to choose from, the library misreads short files: "café" in
# Windows-1252 passes for two Chinese characters in UTF-16 without a byte order mark.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_GARBLED = 0.5  # the library's measure of mess, which most other code pages reach as Windows-1252
_MAY_BE_CUT = 2**16  # bytes; the importers read more than this of a file's beginning
_INSIDE_A_CHARACTER = re.compile(rb"[\x80-\xbf]|.?[\xdc-\xdf]", re.DOTALL)  # UTF-8, UTF-16
_UTF_16_WITHOUT_MARK = re.compile(rb"\0?(?:[^\0]\0){4}")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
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
    """Names the cause if it is text in another encoding, or with a few control bytes in it."""
    bare = data.rstrip(b"\0")  # a crash pads a file with these
    clean, strays = _CONTROL_BYTE.subn(b"", bare)
    found = _CONTROL_BYTE.search(data)
    if _UTF_16_WITHOUT_MARK.match(data) or not (found or encoding_of(data)):
        raise InputError("the text's encoding is not one that Lapel reads: save it as UTF-8")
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
    """Of a file or its beginning; None if it is not text in one of `_ENCODINGS`."""
    # Left to judge, the library finds emoji messier than their UTF-8 bytes read as Windows-1252.
    matches = from_bytes(
        _whole(data), cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    found = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if found is None or "\0" in str(found):
        return None
    if found.encoding == "cp1252" and found.chaos >= _GARBLED:
        return None
    return "utf_8_sig" if found.encoding == "utf_8" else found.encoding


def _whole(data: bytes) -> bytes:
    """A file's beginning may stop inside a character, which would rule out its real encoding."""
    if len(data) < _MAY_BE_CUT:
        return data
    ends = range(len(data) // 4 * 4 - 4, 0, -4)
    return data[: next((end for end in ends if not _INSIDE_A_CHARACTER.match(data, end)), None)]
