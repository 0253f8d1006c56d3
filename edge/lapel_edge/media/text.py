"""Plain text and Markdown files."""

import re
from typing import BinaryIO

from charset_normalizer import from_bytes

from lapel.errors import InputError

MAX_BYTES = 10 * 2**20

# Unicode and what Windows saves. Left to choose among all, a short note comes out as a rare one.
_ENCODINGS = [
    *("ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *(f"cp{page}" for page in range(1250, 1257)),
    *("cp932", "cp949", "cp950", "gb18030"),
]
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_MARKUP_THAT_IS_NOT_PROSE = ("%!PS", "{\\rtf", "#EXTM3U", "ffconcat ")


def read_plain_text(file: BinaryIO) -> str | None:
    """The file's text with `\\n` line endings, or None if it is not plain text."""
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(
            f"not audio, video or a picture, and over the {MAX_BYTES >> 20} MB allowed for text"
        )
    decoded = from_bytes(data, cp_isolation=_ENCODINGS).best()
    if decoded is None:
        return None
    text = str(decoded).lstrip("\ufeff").rstrip("\x1a")
    if _CONTROL.search(text) or text.startswith(_MARKUP_THAT_IS_NOT_PROSE):
        return None
    if not text.strip():
        raise InputError("the file holds only blank space")
    return "\n".join(text.splitlines())
