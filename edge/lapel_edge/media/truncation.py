"""Signs that a recording lost its end, for the containers where FFmpeg gives none."""

import os
from typing import BinaryIO, Literal

_OGG_HEADER = 27
_OGG_LONGEST_PAGE = 65_307
_OPEN_ENDED = 0x7FFF0000
"""A recorder that writes to a pipe cannot go back for the length, and gives about 2 or 4 GB."""


def is_cut_short(file: BinaryIO) -> bool:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(8)
    if head.startswith((b"RIFF", b"FORM")):
        order: Literal["little", "big"] = "little" if head.startswith(b"RIFF") else "big"
        # The length should leave out these eight bytes, but some writers count them.
        return size < int.from_bytes(head[4:], order) < _OPEN_ENDED
    if head.startswith(b"OggS"):
        file.seek(max(0, size - _OGG_LONGEST_PAGE))
        page = file.read().rpartition(b"OggS\0")[2]
        header = _OGG_HEADER - len(b"OggS\0")
        if len(page) < header:
            return True
        segments = page[header - 1]
        return len(page) < header + segments + sum(page[header : header + segments])
    return False
