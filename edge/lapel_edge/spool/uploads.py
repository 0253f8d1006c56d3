"""Files that a browser has sent, sealed in the spool until `pipeline/upload_job.py` takes them in.

Each is one segment, whose header has the file's name as its title and its modification time.
"""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path, PosixPath

from lapel import InputError, Memory
from lapel.system.files import sync_folder
from lapel_edge.spool.queue import SpoolFolder, SpoolFullError, disk_is_full
from lapel_edge.spool.segments import CaptureChannel, Medium, Segment, SegmentHeader

MAX_UPLOAD_BYTES = 256 * 2**20
"""A file is unsealed into RAM, which a Pi shares with its models."""

_CHANNEL = CaptureChannel(source="upload", recorded=True)
_SHARE_OF_SPOOL = 0.5


class Uploads:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._folder = SpoolFolder.of(memory).uploads
        self._partial = self._folder.path / "partial"

    def waiting(self) -> list[Path]:
        """Oldest first."""
        return self._folder.files()

    def open(self, path: Path) -> Segment | None:
        return self._folder.open(path)

    def begin(self, id: str, name: str, modified: datetime, size: int) -> Segment:
        """A file to `extend`, which does not count until `accept`."""
        if not hasattr(os, "memfd_create"):
            raise InputError("Only a hub on Linux takes files from a page: use `lapel ingest`")
        self._check_room(size)
        self._folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._partial.mkdir(mode=0o700, exist_ok=True)
        path = self._partial / f"{time.time_ns():020}-{id}.{Medium.DOCUMENT}"
        header = SegmentHeader(channel=_CHANNEL, at=modified, title=name)
        return Segment.create(path, header, self._folder.key)

    def extend(self, segment: Segment, content: bytes) -> None:
        segment.size, segment.file_size = segment.append([content])

    def accept(self, segment: Segment) -> None:
        """Durable on return."""
        self._folder.take(segment.path)
        sync_folder(self._folder.path.parent)

    def remove(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        sync_folder(self._folder.path)

    def drop_partial(self) -> None:
        """Delete what a crash cut off. Call it before any request is served."""
        shutil.rmtree(self._partial, ignore_errors=True)

    def _check_room(self, size: int) -> None:
        used = sum(path.stat().st_size for path in self.waiting())
        if used and used + size > _SHARE_OF_SPOOL * self._memory.settings.capture.spool_bytes:
            raise SpoolFullError("The hub has no room until it has read the earlier files")
        if disk_is_full(self._memory.home, size):
            raise SpoolFullError("The hub's disk is full: free some space")


def upload_id(path: Path) -> str:
    return path.stem.partition("-")[2]


class _MemoryFile(PosixPath):
    """A path that has the sender's file name, and opens a file that exists only in RAM."""

    descriptor = -1
    """Paths that are made from this one, such as its parent, name no file."""

    def __fspath__(self) -> str:
        return f"/proc/self/fd/{self.descriptor}"


@contextmanager
def unsealed(segment: Segment) -> Iterator[Path]:
    """The file as it was sent. Neither its content nor its name touches a disk."""
    path = _MemoryFile(segment.header.title)
    # The label is its real path, by which `ingest` knows the next version of a text.
    path.descriptor = os.memfd_create(hashlib.sha256(path.name.encode()).hexdigest())
    with os.fdopen(path.descriptor, "wb") as file:
        for chunk in segment.chunks():
            if (content := segment.read(chunk)) is None:
                raise InputError("it was damaged on the hub's disk: send it again")
            file.write(content)
        file.flush()
        os.utime(path.descriptor, (segment.header.at.timestamp(),) * 2)
        yield path
