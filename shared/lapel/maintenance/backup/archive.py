"""A sealed file of named byte streams, written and read a piece at a time."""

import os
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from itertools import count, groupby
from pathlib import Path
from typing import BinaryIO, Literal

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from lapel.errors import BackupError, LockedError, NewerVersionError
from lapel.maintenance.backup.recovery_key import RecoveryKey, key_id
from lapel.system.files import sync_folder

Origin = Literal["hub", "cloud"]

FORMAT = 1
PIECE_BYTES = 2**20
_MAGIC = b"LAPELBAK"
_HEADER = struct.Struct(">8sH6s4s32s")  # magic, format, origin, key id, one-time public key
_LENGTH = struct.Struct(">I")
_OVERHEAD = 1 + 16  # a frame's type and its tag
_RESTORED_BY = {"hub": "lapel restore", "cloud": "lapel cloud restore"}


class _Frame(IntEnum):
    NAME = 1
    DATA = 2
    END = 3


@dataclass(frozen=True, slots=True)
class ArchiveHeader:
    origin: str
    key_id: str
    one_time_key: bytes
    raw: bytes


class ArchiveWriter:
    def __init__(self, file: BinaryIO, cipher: ChaCha20Poly1305) -> None:
        self._file, self._cipher, self._numbers = file, cipher, count()

    def add(self, name: str, content: bytes | Iterable[bytes]) -> None:
        self._put(_Frame.NAME, name.encode())
        for piece in [content] if isinstance(content, bytes) else content:
            for at in range(0, len(piece), PIECE_BYTES):
                self._put(_Frame.DATA, piece[at : at + PIECE_BYTES])

    def _put(self, frame: _Frame, payload: bytes = b"") -> None:
        sealed = self._cipher.encrypt(_nonce(next(self._numbers)), bytes([frame]) + payload, None)
        self._file.write(_LENGTH.pack(len(sealed)) + sealed)


@contextmanager
def writing(path: Path, public: bytes, origin: Origin) -> Iterator[ArchiveWriter]:
    """Write an archive. `path` appears only once it is all on the disk and has been read back."""
    one_time = X25519PrivateKey.generate()
    fields = origin.encode(), bytes.fromhex(key_id(public))
    header = _HEADER.pack(_MAGIC, FORMAT, *fields, one_time.public_key().public_bytes_raw())
    cipher = _cipher(one_time.exchange(X25519PublicKey.from_public_bytes(public)), header, public)
    draft = scratch_for(path, "draft")
    with writing_in(path.parent):
        try:
            with open(draft, "w+b", opener=partial(os.open, mode=0o600)) as file:
                file.write(header)
                writer = ArchiveWriter(file, cipher)
                yield writer
                writer._put(_Frame.END)
                _read_back(file, header, cipher, path)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        sync_folder(path.parent)


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Turn an `OSError` into a `BackupError` that says what to check."""
    try:
        yield
    except OSError as error:
        raise BackupError(
            f"Cannot write a backup in {folder}: {error.strerror}. "
            "Check that the disk is plugged in, writable and has room"
        ) from None


def reading(path: Path, key: RecoveryKey, origin: Origin) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Each stream's name and pieces. Read to the end, which checks that the file is whole."""
    header = header_of(path)
    if header.origin != origin:
        if command := _RESTORED_BY.get(header.origin):
            raise BackupError(f"{path} is a {header.origin}'s backup: use `{command}`")
        raise _damaged(path)
    if header.key_id != key_id(key.public):
        raise LockedError(
            f"This recovery key (id {key_id(key.public)}) does not open {path}: "
            f"it needs the key that was in use when it was made (id {header.key_id})"
        )
    for (_, name), pieces in groupby(_pieces(path, header, key), lambda each: each[0]):
        yield name, (piece for _, piece in pieces)


def header_of(path: Path) -> ArchiveHeader:
    """The part that needs no key. It is not authenticated until the file is read."""
    with _opened(path) as file:
        raw = file.read(_HEADER.size)
    if not raw.startswith(_MAGIC):
        raise BackupError(f"{path} is not a Lapel backup: name one, or the folder that has them")
    if len(raw) < _HEADER.size:
        raise _cut(path)
    _, version, origin, id, one_time_key = _HEADER.unpack(raw)
    if version > FORMAT:
        raise NewerVersionError(
            f"{path} has backup format {version}, and this Lapel reads up to {FORMAT}: "
            "upgrade Lapel"
        )
    return ArchiveHeader(origin.rstrip(b"\0").decode(errors="replace"), id.hex(), one_time_key, raw)


def pieces_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, PIECE_BYTES), b"")


def save_pieces(pieces: Iterable[bytes], path: Path) -> None:
    """Write a stream to a new file that only its owner can read, and put it on the disk."""
    with open(path, "xb", opener=partial(os.open, mode=0o600)) as file:
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())


def scratch_for(path: Path, purpose: str) -> Path:
    """A hidden name beside a backup, which `Series.sweep` removes if a crash leaves it there."""
    return path.with_name(f".{path.name}.{purpose}.partial")


def _pieces(
    path: Path, header: ArchiveHeader, key: RecoveryKey
) -> Iterator[tuple[tuple[int, str], bytes]]:
    """Each piece, with the number and name of its stream. An empty one begins each stream."""
    try:
        shared = key.private.exchange(X25519PublicKey.from_public_bytes(header.one_time_key))
    except ValueError:
        raise _damaged(path) from None
    stream = (0, "")
    with _opened(path) as file:
        file.seek(_HEADER.size)
        for frame, payload in _frames(file, _cipher(shared, header.raw, key.public), path):
            if frame == _Frame.NAME:
                stream, payload = (stream[0] + 1, payload.decode()), b""
            yield stream, payload


def _frames(file: BinaryIO, cipher: ChaCha20Poly1305, path: Path) -> Iterator[tuple[int, bytes]]:
    for number in count():
        (length,) = _LENGTH.unpack(_exactly(file, _LENGTH.size, path))
        if not _OVERHEAD <= length <= _OVERHEAD + PIECE_BYTES:
            raise _damaged(path)
        try:
            plain = cipher.decrypt(_nonce(number), _exactly(file, length, path), None)
        except InvalidTag:
            raise _damaged(path) from None
        if plain[0] == _Frame.END:
            break
        yield plain[0], plain[1:]
    if file.read(1):
        raise _damaged(path)


def _read_back(file: BinaryIO, header: bytes, cipher: ChaCha20Poly1305, path: Path) -> None:
    file.flush()
    os.fsync(file.fileno())
    if hasattr(os, "posix_fadvise"):  # or else the cache would answer for the disk
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    file.seek(0)
    try:
        if file.read(len(header)) != header:
            raise _damaged(path)
        for _ in _frames(file, cipher, path):
            pass
    except BackupError:
        raise BackupError(
            f"The disk of {path.parent} did not give back what was written: use another disk"
        ) from None


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise BackupError(f"Cannot read the backup {path}: {error.strerror}") from None


def _exactly(file: BinaryIO, length: int, path: Path) -> bytes:
    if len(content := file.read(length)) < length:
        raise _cut(path)
    return content


def _cipher(shared: bytes, header: bytes, public: bytes) -> ChaCha20Poly1305:
    """The header goes into the key, so no frame opens under an altered one."""
    return ChaCha20Poly1305(HKDF(SHA256(), 32, salt=public, info=header).derive(shared))


def _nonce(number: int) -> bytes:
    return number.to_bytes(12, "big")


def _cut(path: Path) -> BackupError:
    return BackupError(f"The backup {path} is cut short: copy it again, or use another backup")


def _damaged(path: Path) -> BackupError:
    return BackupError(f"The backup {path} is damaged or was altered: use another backup")
