"""Plain text and Markdown files."""

import codecs
import math
import re
from typing import BinaryIO

import chardet
from charset_normalizer import CharsetMatch, from_bytes

from lapel.errors import InputError

MAX_BYTES = 10 * 2**20

# The first of these in which a file reads well is taken. Left to itself, the library misreads short
# files: "café" passes for two Chinese characters, and emoji for Windows-1252.
_USUAL = ["utf_8", "utf_16", "utf_32", "cp1252"]
_RARE = ["utf_16_le", "utf_16_be", "cp932", "cp949", "cp950", "gb18030"]
_RARE += [f"cp{page}" for page in (1250, 1251, 1253, 1254, 1255, 1256)]
# Text in any of these reads well as Windows-1252, so it takes chardet's models of their languages.
_LATIN = ["cp1252", "cp1250", "cp1254", "cp1257"]
_CLEAR_LEAD = 0.04  # in chardet's confidence; a few words score near zero in every language
_GARBLED = 0.5  # on the library's scale of mess
_MAY_BE_CUT = 2**16  # bytes; the importers read more than this of a file's beginning
_INSIDE_A_CHARACTER = re.compile(rb"[\x80-\xbf]|.?[\xdc-\xdf]", re.DOTALL)  # UTF-8, UTF-16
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
    """Raise `InputError`, naming the line, if it would be text but for a few control bytes."""
    bare = data.rstrip(b"\0")  # a crash pads a file with these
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
    """The encoding of a file or of its beginning, or None if it is not text."""
    matches = from_bytes(
        _whole(data), cp_isolation=_USUAL + _RARE, threshold=math.inf, preemptive_behaviour=False
    )
    best = min(filter(_reads_well, matches), key=_preference, default=None)
    if best and _known_as(best) == "cp1252":
        return _latin_page(data)
    return _known_as(best).replace("utf_8", "utf_8_sig") if best else None


def _latin_page(data: bytes) -> str:
    guesses = chardet.detect_all(data, ignore_threshold=True, include_encodings=_LATIN)
    scores = {codecs.lookup(g["encoding"]).name: g["confidence"] for g in guesses if g["encoding"]}
    scores["cp1252"] = scores.get("cp1252", 0) + _CLEAR_LEAD
    return max(scores, key=scores.__getitem__)


def _reads_well(match: CharsetMatch) -> bool:
    return "\0" not in str(match) and (match.encoding in _USUAL[:3] or match.chaos < _GARBLED)


def _preference(match: CharsetMatch) -> tuple[int, CharsetMatch]:
    return [*_USUAL, name := _known_as(match)].index(name), match


def _known_as(match: CharsetMatch) -> str:
    """The match's encoding, preferring a usual one: those that give the same text share a match."""
    return next((each for each in _USUAL if each in match.could_be_from_charset), match.encoding)


def _whole(data: bytes) -> bytes:
    """Trim a long prefix to a character boundary: a cut character would rule out its encoding."""
    if len(data) < _MAY_BE_CUT:
        return data
    ends = range(len(data) // 4 * 4 - 4, 0, -4)
    return data[: next((end for end in ends if not _INSIDE_A_CHARACTER.match(data, end)), None)]
