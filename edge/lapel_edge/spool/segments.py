"""The spool's files. Each holds one frame, one document, or up to half a minute of unbroken audio.

A file is `MAGIC` and then chunks: a length, and that many sealed bytes. The first is its
`SegmentHeader`. Each seal is bound to the file's name and its offset in it.

A chunk that is partly erased is first written to a patch file beside it: its offset, then the
chunk. If a power cut tears the overwrite, the next reader does it again from there.
"""

import errno
import fcntl
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import BinaryIO

from cryptography.exceptions import InvalidTag
from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError

from lapel import NewerVersionError
from lapel.store.keys import seal, unseal
from lapel.system.files import sync_folder
from lapel.types.inputs import after
from lapel_bridge import SAMPLE_RATE

MAGIC = b"lapel spool \x01"
BYTES_A_SECOND = 2 * SAMPLE_RATE

_LENGTH = struct.Struct("<I")
_OFFSET = struct.Struct("<Q")
_SEAL_BYTES = 28
_PATCH = "patch"


class Medium(StrEnum):
    """In the worker's order of priority. It is the file's suffix, so that counting opens none."""

    AUDIO = "audio"
    DOCUMENT = "document"
    FRAME = "frame"


class CaptureChannel(BaseModel):
    """Where capture comes from. Within one, it is taken into memory in the order it came."""

    model_config = ConfigDict(frozen=True)

    source: str
    speaker: str | None = None
    recorded: bool = False
    """It was captured earlier and handed over later, by a clock that is not the hub's."""
    ref: str | None = None
    """The name of the file that it was read from."""
    track: str | None = None
    """Tells apart captures of one source that may overlap in time, such as two tokens' pushes."""


class SegmentHeader(BaseModel):
    model_config = ConfigDict(frozen=True)

    channel: CaptureChannel
    at: AwareDatetime
    quarter_turns: int = 0
    title: str = ""
    boot: str | None = None
    """Set, with `booted`, if `at` is by a clock that may yet be corrected."""
    booted: float = 0.0
    arrived: float | None = None
    """The time of arrival, for audio that came faster than it plays and so is dated ahead."""
    gathering: bool = False
    """It is a piece of a burst, and is not read until the whole burst has been dated."""

    def later(self, seconds: float) -> "SegmentHeader":
        at = after(self.at, seconds)
        return self.model_copy(update={"at": at})


@dataclass(frozen=True, slots=True)
class Chunk:
    offset: int
    """Its position in the file."""
    start: int
    """How many bytes of content come before it."""
    size: int

    @property
    def end(self) -> int:
        return self.start + self.size

    @property
    def next_offset(self) -> int:
        return self.offset + _LENGTH.size + _SEAL_BYTES + self.size


@dataclass(eq=False, slots=True)
class Segment:
    path: Path
    header: SegmentHeader
    key: bytes = field(repr=False)
    first_offset: int
    size: int = 0
    """Bytes of content that are durable."""
    file_size: int = 0

    @classmethod
    def create(cls, path: Path, header: SegmentHeader, key: bytes) -> "Segment":
        written = header.model_dump_json(exclude_defaults=True).encode()
        head = MAGIC + _sealed(key, path, len(MAGIC), written)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(head)
        return cls(path, header, key, len(head), file_size=len(head))

    @classmethod
    def open(cls, path: Path, key: bytes) -> "Segment | None":
        """None if even its header cannot be read. A tail that a crash tore off is left out."""
        with path.open("rb") as file:
            magic = file.read(len(MAGIC))
            if magic[:-1] == MAGIC[:-1] and magic > MAGIC:
                raise NewerVersionError(f"{path} is from a later release: upgrade Lapel")
            chunks = list(_chunks(file, len(MAGIC)))
            written = _opened(file, key, path, chunks[0]) if chunks else None
        try:
            header = SegmentHeader.model_validate_json(written or b"")
        except ValidationError:
            return None
        size = chunks[-1].end - chunks[0].end
        segment = cls(path, header, key, chunks[0].next_offset, size, chunks[-1].next_offset)
        with suppress(OSError):  # `read` tries again
            segment._finish_overwrite()
        return segment

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def patch(self) -> Path:
        return self.path.with_name(f"{_PATCH}-{self.path.name}.{_PATCH}")

    @property
    def medium(self) -> Medium:
        return Medium(self.path.suffix[1:])

    @property
    def seconds(self) -> float:
        return self.size / BYTES_A_SECOND if self.medium is Medium.AUDIO else 0.0

    def append(self, contents: list[bytes]) -> tuple[int, int]:
        """Durable on return. Gives the new `size` and `file_size`, for the caller to publish."""
        written = bytearray()
        for content in contents:
            written += _sealed(self.key, self.path, self.file_size + len(written), content)
        with self.path.open("r+b") as file:
            _write_at(file, self.file_size, written)
        return self.size + sum(map(len, contents)), self.file_size + len(written)

    def chunks(self) -> list[Chunk]:
        with self.path.open("rb") as file:
            return [each for each in _chunks(file, self.first_offset) if each.end <= self.size]

    def read(self, chunk: Chunk) -> bytes | None:
        """None if it is damaged."""
        self._finish_overwrite()
        with self.path.open("rb") as file:
            return _opened(file, self.key, self.path, chunk)

    def content(self) -> bytes | None:
        """A frame or a document. None if it is damaged."""
        return next(map(self.read, self.chunks()), None)

    def resealed(self, key: bytes) -> bytes:
        """The whole file under another key. What is damaged or torn stays so, in its place."""
        self._finish_overwrite()
        with self.path.open("rb") as file:
            whole = bytearray(file.read())
            for chunk in _chunks(file, len(MAGIC)):
                if (content := _opened(file, self.key, self.path, chunk)) is not None:
                    sealed = _sealed(key, self.path, chunk.offset, content)
                    whole[chunk.offset : chunk.next_offset] = sealed
        return bytes(whole)

    def rewrite_header(self, header: SegmentHeader) -> None:
        """In place, so the new one must be no longer than the old."""
        size = self.first_offset - len(MAGIC) - _LENGTH.size - _SEAL_BYTES
        written = header.model_dump_json(exclude_defaults=True).encode()
        self.overwrite(Chunk(len(MAGIC), 0, size), written.ljust(size))
        self.header = header

    def overwrite(self, chunk: Chunk, content: bytes) -> None:
        """The size stays, so another process can erase with it while the hub runs."""
        assert len(content) == chunk.size
        sealed = _sealed(self.key, self.path, chunk.offset, content)
        with self._locked() as file:
            self._apply_patch(file)
            if any(content):  # otherwise a torn write has nothing to lose
                self._write_patch(_OFFSET.pack(chunk.offset) + sealed)
            _write_at(file, chunk.offset, sealed)
            self._drop_patch()

    @contextmanager
    def _locked(self) -> Iterator[BinaryIO]:
        with self.path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file

    def _finish_overwrite(self) -> None:
        if self.patch.exists():
            with self._locked() as file:
                self._apply_patch(file)

    def _write_patch(self, patch: bytes) -> None:
        try:
            with open(self.patch, "wb", opener=partial(os.open, mode=0o600)) as file:
                _write_at(file, 0, patch)
            sync_folder(self.path.parent)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):  # erasing must not wait for room
                raise

    def _apply_patch(self, file: BinaryIO) -> None:
        """A patch that is torn itself is dropped: its overwrite had not begun."""
        if not self.patch.exists():
            return
        patch = self.patch.read_bytes()
        offset, sealed = int.from_bytes(patch[: _OFFSET.size], "little"), patch[_OFFSET.size :]
        with suppress(InvalidTag):
            content = unseal(self.key, sealed[_LENGTH.size :], _associated_data(self.path, offset))
            _write_at(file, offset, _sealed(self.key, self.path, offset, content))
        self._drop_patch()

    def _drop_patch(self) -> None:
        with suppress(FileNotFoundError):
            self.patch.unlink()
            sync_folder(self.path.parent)


def drop_orphaned_patches(folder: Path) -> None:
    for patch in folder.glob(f"{_PATCH}-*.{_PATCH}"):
        if not patch.with_name(patch.stem.removeprefix(f"{_PATCH}-")).exists():
            patch.unlink(missing_ok=True)


def _write_at(file: BinaryIO, offset: int, content: bytes | bytearray) -> None:
    file.seek(offset)
    file.write(content)
    file.flush()
    os.fsync(file.fileno())


def _sealed(key: bytes, path: Path, offset: int, content: bytes) -> bytes:
    sealed = seal(key, content, _associated_data(path, offset))
    return _LENGTH.pack(len(sealed)) + sealed


def _opened(file: BinaryIO, key: bytes, path: Path, chunk: Chunk) -> bytes | None:
    file.seek(chunk.offset + _LENGTH.size)
    try:
        return unseal(
            key, file.read(chunk.size + _SEAL_BYTES), _associated_data(path, chunk.offset)
        )
    except InvalidTag:
        return None


def _associated_data(path: Path, offset: int) -> bytes:
    return f"{path.name}@{offset}".encode()


def _chunks(file: BinaryIO, offset: int) -> Iterator[Chunk]:
    file_size, start = os.fstat(file.fileno()).st_size, 0
    while len(length := os.pread(file.fileno(), _LENGTH.size, offset)) == _LENGTH.size:
        chunk = Chunk(offset, start, _LENGTH.unpack(length)[0] - _SEAL_BYTES)
        if chunk.size < 0 or chunk.next_offset > file_size:
            return
        yield chunk
        offset, start = chunk.next_offset, chunk.end
