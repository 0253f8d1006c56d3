"""The pages of a SQLCipher 4 file and its log, read without SQLite, which stops at a bad one.

Closing a file drops the locks that SQLite holds on it, so this process must not have it open.
"""

import hashlib
import hmac
import os
import struct
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from lapel.store.keys import KEY_BYTES
from lapel.store.sqlite import PAGE_BYTES

USABLE = PAGE_BYTES - 80
"""Each page ends with its IV and its HMAC."""

_SALT_BYTES = _IV_BYTES = 16
_LOCK_PAGE = 2**30 // PAGE_BYTES + 1  # which SQLite never writes
_LOG_HEADER, _LOG_SALT = 32, slice(16, 24)
_FRAME = struct.Struct(">II8s8x")
_SAMPLE = 256


class Pages:
    """Numbered from 1, and as the last whole transaction in the log left them."""

    def __init__(self, path: Path, key: bytes) -> None:
        self._key = key
        self._files = ExitStack()
        self._main, self._log = self._open(path), self._open(Path(f"{path}-wal"))
        self._logged: dict[int, int] = {}
        self._in_file = os.fstat(self._main).st_size // PAGE_BYTES if self._main else 0
        self._hmac_key = self._find_hmac_key()
        self.count = self._replay_log() or self._header(28) or self._in_file
        """How many pages there should be."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._files.close()

    @property
    def is_authentic(self) -> bool:
        """False for the wrong key, and without the salt, which is the file's first 16 bytes."""
        return self._hmac_key is not None

    @property
    def version(self) -> int:
        """The store's format, or 0 if the first page is lost."""
        return self._header(60)

    @property
    def present(self) -> list[int]:
        numbers = {*range(1, self._in_file + 1), *self._logged}
        return sorted(n for n in numbers if n <= self.count and n != _LOCK_PAGE)

    @property
    def missing(self) -> int:
        return self.count - (self.count >= _LOCK_PAGE) - len(self.present)

    def sample(self) -> range:
        return range(1, self._in_file + 1, self._in_file // _SAMPLE + 1)

    def is_sound(self, number: int) -> bool:
        return _is_signed(self._raw(number), number, self._hmac_key)

    def read(self, number: int) -> bytes | None:
        """A decrypted page, or None if it is damaged.

        Unless `is_authentic`, damage comes back as noise.
        """
        raw = self._raw(number)
        if len(raw) < PAGE_BYTES or (self._hmac_key and not self.is_sound(number)):
            return None
        start = _SALT_BYTES if number == 1 else 0
        cipher = Cipher(algorithms.AES(self._key), modes.CBC(raw[USABLE : USABLE + _IV_BYTES]))
        return raw[:start] + cipher.decryptor().update(raw[start:USABLE])

    def _open(self, path: Path) -> int | None:
        with suppress(FileNotFoundError):
            return self._files.enter_context(path.open("rb", buffering=0)).fileno()
        return None

    def _raw(self, number: int) -> bytes:
        if number in self._logged:
            return _bytes_at(self._log, self._logged[number], PAGE_BYTES)
        return _bytes_at(self._main, (number - 1) * PAGE_BYTES, PAGE_BYTES) if number else b""

    def _header(self, offset: int) -> int:
        first = self.read(1) if self.is_authentic else None
        return int.from_bytes(first[offset : offset + 4]) if first else 0

    def _frames(self) -> list[tuple[int, int, int]]:
        """Each frame of the log: its page number, the page count if it commits, and its offset."""
        salt, offset, frames = _bytes_at(self._log, 0, _LOG_HEADER)[_LOG_SALT], _LOG_HEADER, []
        while len(head := _bytes_at(self._log, offset, _FRAME.size)) == _FRAME.size:
            number, count, own_salt = _FRAME.unpack(head)
            if own_salt != salt:  # left from before the log began again
                break
            frames.append((number, count, offset + _FRAME.size))
            offset += _FRAME.size + PAGE_BYTES
        return frames

    def _find_hmac_key(self) -> bytes | None:
        places = [(self._main, n, (n - 1) * PAGE_BYTES) for n in self.sample()]
        places += [(self._log, n, offset) for n, _, offset in self._frames()]
        salts = {_bytes_at(file, offset, _SALT_BYTES) for file, n, offset in places if n == 1}
        for salt in salts:
            masked = bytes(byte ^ 0x3A for byte in salt)
            key = hashlib.pbkdf2_hmac("sha512", self._key, masked, 2, KEY_BYTES)
            if any(_is_signed(_bytes_at(f, at, PAGE_BYTES), n, key) for f, n, at in places):
                return key
        return None

    def _replay_log(self) -> int:
        """How many pages the log's last transaction left, or 0 if it has none."""
        count, pending = 0, {}
        for number, committed, offset in self._frames():
            raw = _bytes_at(self._log, offset, PAGE_BYTES)
            if self._hmac_key and not _is_signed(raw, number, self._hmac_key):
                break
            pending[number] = offset
            if committed:
                self._logged.update(pending)
                count, pending = committed, {}
        return count


def _bytes_at(file: int | None, offset: int, size: int) -> bytes:
    """The bytes, or none on an error: an unreadable sector is just one more damaged page."""
    with suppress(OSError):
        return b"" if file is None else os.pread(file, size, offset)
    return b""


def _is_signed(raw: bytes, number: int, key: bytes | None) -> bool:
    if key is None or len(raw) < PAGE_BYTES:
        return False
    signed = raw[_SALT_BYTES if number == 1 else 0 : USABLE + _IV_BYTES]
    expected = hmac.digest(key, signed + number.to_bytes(4, "little"), "sha512")
    return expected == raw[USABLE + _IV_BYTES :]
