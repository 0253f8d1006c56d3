"""The spool's files. Each holds one frame, one document, or up to half a minute of unbroken audio.

A file is `MAGIC` and then chunks: a length, and that many sealed bytes. The first is its
`SegmentHeader`. Each seal is bound to the file's name and its offset in it.
"""

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import BinaryIO

from cryptography.exceptions import InvalidTag
from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError

from lapel import NewerVersionError
from lapel.store.keys import seal, unseal
from lapel_bridge import SAMPLE_RATE

MAGIC = b"lapel spool \x01"
BYTES_A_SECOND = 2 * SAMPLE_RATE

_LENGTH = struct.Struct("<I")
_SEAL_BYTES = 28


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

    def later(self, seconds: float) -> "SegmentHeader":
        at = datetime.fromtimestamp(self.at.timestamp() + seconds, self.at.tzinfo)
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
        return cls(path, header, key, chunks[0].next_offset, size, chunks[-1].next_offset)

    @property
    def name(self) -> str:
        return self.path.stem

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
            file.seek(self.file_size)
            file.write(written)
            file.flush()
            os.fsync(file.fileno())
        return self.size + sum(map(len, contents)), self.file_size + len(written)

    def chunks(self) -> list[Chunk]:
        with self.path.open("rb") as file:
            return [each for each in _chunks(file, self.first_offset) if each.end <= self.size]

    def read(self, chunk: Chunk) -> bytes | None:
        """None if it is damaged."""
        with self.path.open("rb") as file:
            return _opened(file, self.key, self.path, chunk)

    def content(self) -> bytes | None:
        """A frame or a document. None if it is damaged."""
        return next(map(self.read, self.chunks()), None)

    def resealed(self, key: bytes) -> bytes:
        """The whole file under another key. What is damaged or torn stays so, in its place."""
        with self.path.open("rb") as file:
            whole = bytearray(file.read())
            for chunk in _chunks(file, len(MAGIC)):
                if (content := _opened(file, self.key, self.path, chunk)) is not None:
                    sealed = _sealed(key, self.path, chunk.offset, content)
                    whole[chunk.offset : chunk.next_offset] = sealed
        return bytes(whole)

    def overwrite(self, chunk: Chunk, content: bytes) -> None:
        """Used only to erase. The size stays, so another process can do it while the hub runs."""
        assert len(content) == chunk.size
        with self.path.open("r+b") as file:
            file.seek(chunk.offset)
            file.write(_sealed(self.key, self.path, chunk.offset, content))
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
