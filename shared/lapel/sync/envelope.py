"""Compressing and sealing a batch, so that the broker can neither read, alter nor misdirect it.

The header and the seal are the same in every format. That lets each side authenticate a batch
that it cannot read, and say which side to upgrade.
"""

import struct
import zlib
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeVar

from cryptography.exceptions import InvalidTag
from pydantic import ValidationError

from lapel.errors import SyncError
from lapel.store.keys import seal, unseal
from lapel.sync.base import Message

FORMAT = 3
MAX_PLAIN_BYTES = 8 * 1024 * 1024
MAX_SEALED_BYTES = MAX_PLAIN_BYTES + 16 * 1024  # room for what does not compress
EPOCH_BYTES = 8

_HEADER = struct.Struct(f">H{EPOCH_BYTES}sQ")
_MAX_SEQUENCE = 2**53
_TOPIC_ROOT = "lapel"
_ZLIB_LEVEL = 1  # most of a batch is vectors, on which a higher level is wasted

B = TypeVar("B", bound=Message)


class Direction(StrEnum):
    UP = "up"
    DOWN = "down"

    def topic(self, hub: str) -> str:
        return f"{_TOPIC_ROOT}/{hub}/{self}"

    def hub_in(self, topic: str) -> str | None:
        """The hub whose topic in this direction that is."""
        levels = topic.split("/")
        return levels[1] if len(levels) == 3 and topic == self.topic(levels[1]) else None


@dataclass(frozen=True, slots=True)
class Stamp:
    """A batch's place in its stream. A reply bears the stamp of its request."""

    epoch: bytes
    """Random, and new for each run of sync."""
    sequence: int
    format: int = FORMAT


class BatchError(SyncError):
    """The batch is forged, oversized or malformed. The message quotes none of it."""


class FormatError(SyncError):
    """Hub and cloud speak different formats."""

    def __init__(self, *, hub: int, cloud: int) -> None:
        older = "this hub" if hub < cloud else "the cloud"
        super().__init__(
            f"The hub syncs in format {hub} and the cloud in format {cloud}: "
            f"upgrade Lapel on {older}"
        )


@dataclass(frozen=True, slots=True)
class Channel:
    """The sealed link between one hub and the cloud."""

    hub: str
    key: bytes = field(repr=False)

    def seal(self, direction: Direction, stamp: Stamp, plain: bytes) -> bytes:
        if len(plain) > MAX_PLAIN_BYTES:
            raise BatchError(f"A batch would be larger than {MAX_PLAIN_BYTES:,} bytes")
        header = _HEADER.pack(stamp.format, stamp.epoch, stamp.sequence)
        compressed = zlib.compress(plain, _ZLIB_LEVEL)
        return header + seal(self.key, compressed, self._context(direction, header))

    def open(self, direction: Direction, payload: bytes) -> tuple[Stamp, bytes]:
        """The stamp and the JSON of an authentic batch. In another format, the JSON is empty."""
        if not _HEADER.size <= len(payload) <= MAX_SEALED_BYTES:
            raise BatchError("The batch is too short or too long")
        header, sealed = payload[: _HEADER.size], payload[_HEADER.size :]
        try:
            compressed = unseal(self.key, sealed, self._context(direction, header))
        except InvalidTag:
            raise BatchError("The batch does not bear this hub's seal") from None
        format, epoch, sequence = _HEADER.unpack(header)
        if sequence >= _MAX_SEQUENCE:
            raise BatchError("The batch's number is out of range")
        return Stamp(epoch, sequence, format), _inflate(compressed) if format == FORMAT else b""

    def _context(self, direction: Direction, header: bytes) -> bytes:
        return header + direction.topic(self.hub).encode()


def parse(kind: type[B], plain: bytes) -> B:
    try:
        return kind.model_validate_json(plain)
    except ValidationError as error:
        raise BatchError(f"The batch is malformed ({error.errors()[0]['type']})") from None


def _inflate(compressed: bytes) -> bytes:
    inflater = zlib.decompressobj()
    try:
        plain = inflater.decompress(compressed, MAX_PLAIN_BYTES + 1)
    except zlib.error:
        raise BatchError("The batch does not decompress") from None
    if len(plain) > MAX_PLAIN_BYTES or not inflater.eof:
        raise BatchError("The batch is cut short, or too long once decompressed")
    return plain
