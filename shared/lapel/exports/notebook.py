"""A folder of notes for Obsidian, and the same as a ZIP file."""

import stat
import time
from collections.abc import Iterator
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from lapel.exports.holdings import Holdings
from lapel.exports.notes import Notebook

_FOLDER = "Lapel"


def note_files(holdings: Holdings) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Each file's path within the folder, and its content, to be read before the next."""
    return Notebook(holdings).files()


class _Outflow:
    """What `ZipFile` writes to. Since it cannot seek, all that is written can leave at once."""

    def __init__(self) -> None:
        self._waiting = bytearray()

    def write(self, data: bytes, /) -> int:
        self._waiting += data
        return len(data)

    def flush(self) -> None: ...

    def close(self) -> None: ...

    def taken(self, at_least: int = 2**16) -> Iterator[bytes]:
        if len(self._waiting) >= at_least:
            data, self._waiting = bytes(self._waiting), bytearray()
            yield data


def zipped_notes(holdings: Holdings) -> Iterator[bytes]:
    outflow = _Outflow()
    with ZipFile(outflow, "w") as archive:
        for path, content in note_files(holdings):
            entry = ZipInfo(f"{_FOLDER}/{path}", max(time.localtime()[:6], (1980, 1, 1, 0, 0, 0)))
            entry.compress_type = ZIP_DEFLATED
            entry.external_attr = (stat.S_IFREG | 0o600) << 16
            with archive.open(entry, "w") as file:
                for piece in content:
                    file.write(piece)
                    yield from outflow.taken()
    yield from outflow.taken(1)
