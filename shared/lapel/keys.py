"""The keys of a store, and the file that holds them."""

import glob
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from filelock import FileLock
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lapel.errors import InputError, LockedError
from lapel.files import write_private

KEY_NAME = "key"
KEY_BYTES = 32
_NONCE_BYTES = 12
_WRAPPING = b"lapel key file"


def seal(key: bytes, plain: bytes, context: bytes) -> bytes:
    """AES-GCM with a random nonce. The result opens only with the same `context`."""
    nonce = secrets.token_bytes(_NONCE_BYTES)
    return nonce + AESGCM(key).encrypt(nonce, plain, context)


def unseal(key: bytes, sealed: bytes, context: bytes) -> bytes:
    """Raises `InvalidTag` if the key or the context is wrong, or the bytes were altered."""
    if len(sealed) < _NONCE_BYTES:
        raise InvalidTag
    return AESGCM(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], context)


@dataclass(frozen=True, slots=True)
class Keys:
    """Three independent random keys."""

    database: bytes = field(repr=False)
    vault: bytes = field(repr=False)
    fingerprint: bytes = field(repr=False)
    """For keyed hashes, which recognise a secret or an input without holding it."""

    @classmethod
    def of(cls, material: bytes) -> "Keys":
        return cls(*(material[at : at + KEY_BYTES] for at in range(0, 3 * KEY_BYTES, KEY_BYTES)))

    @property
    def material(self) -> bytes:
        return self.database + self.vault + self.fingerprint

    def successors(self) -> "Keys":
        """The fingerprint key stays: what it has hashed is gone, and cannot be hashed again."""
        return Keys.of(secrets.token_bytes(2 * KEY_BYTES) + self.fingerprint)


class _Hex(BaseModel):
    model_config = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex")


class _Stretching(_Hex):
    """Argon2id at RFC 9106's setting for machines with little memory."""

    salt: Annotated[bytes, Field(min_length=16)]
    iterations: Annotated[int, Field(ge=1, le=64)] = 3
    lanes: Annotated[int, Field(ge=1, le=16)] = 4
    memory_cost: Annotated[int, Field(ge=128, le=2**20)] = 2**16

    def key(self, passphrase: str) -> bytes:
        stretcher = Argon2id(length=KEY_BYTES, **self.model_dump())
        return stretcher.derive(passphrase.encode(errors="surrogateescape"))


class _Contents(_Hex):
    format: Literal[1]
    keys: Annotated[bytes, Field(min_length=3 * KEY_BYTES)]
    argon2id: _Stretching | None = None


@dataclass(frozen=True, slots=True)
class KeyFile:
    path: Path

    @classmethod
    def for_home(cls, home: Path) -> "KeyFile":
        return cls(Path(os.environ.get("LAPEL_KEY_FILE") or home / KEY_NAME).expanduser())

    @property
    def has_passphrase(self) -> bool:
        return self.path.exists() and self._read().argon2id is not None

    def lies_in(self, folder: Path) -> bool:
        """A link to other media does not."""
        return self.path.resolve().is_relative_to(folder.resolve())

    def load(self, passphrase: str | None = None) -> Keys:
        return Keys.of(self._material(passphrase))

    def load_or_create(self, passphrase: str | None = None) -> Keys:
        """Only for a folder with no store yet: a new key could not open an old one."""
        if not self.path.exists():
            with self._changing("create"):
                if not self.path.exists():
                    self._write(secrets.token_bytes(3 * KEY_BYTES), passphrase)
        return self.load(passphrase)

    def save(self, keys: Keys, passphrase: str | None) -> None:
        """In one step. The keys that the file held are gone."""
        with self._changing("write"):
            self._write(keys.material, passphrase)

    def set_passphrase(self, new: str, old: str | None = None) -> None:
        if not new:
            raise InputError("The passphrase is empty")
        with self._changing("write"):
            self._write(self._material(old), new)

    def remove_passphrase(self, old: str | None) -> None:
        with self._changing("write"):
            self._write(self._material(old), None)

    @contextmanager
    def _changing(self, verb: str) -> Iterator[None]:
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(f"{self.path}.lock", mode=0o600):
                # A write that was killed leaves its draft, which may hold the keys unwrapped.
                real = self.path.resolve()
                for draft in real.parent.glob(f".{glob.escape(real.name)}.{'?' * 8}"):
                    draft.unlink()
                yield
        except OSError as error:
            raise LockedError(f"Cannot {verb} the key {self.path}: {error.strerror}") from None

    def _material(self, passphrase: str | None) -> bytes:
        contents = self._read()
        if contents.argon2id is None:
            return contents.keys
        if not passphrase:
            raise LockedError(f"The key {self.path} needs its passphrase: set LAPEL_PASSPHRASE")
        try:
            return unseal(contents.argon2id.key(passphrase), contents.keys, _WRAPPING)
        except InvalidTag:
            raise LockedError(f"Wrong passphrase for the key {self.path}") from None

    def _read(self) -> _Contents:
        try:
            return _Contents.model_validate_json(self.path.read_bytes())
        except FileNotFoundError:
            raise LockedError(
                f"The key {self.path} is missing: put it back, or name it in LAPEL_KEY_FILE"
            ) from None
        except OSError as error:
            raise LockedError(f"Cannot read the key {self.path}: {error.strerror}") from None
        except ValidationError:
            raise LockedError(
                f"{self.path} is not a key that this version of Lapel can read: "
                "put the right key back, or upgrade Lapel"
            ) from None

    def _write(self, material: bytes, passphrase: str | None) -> None:
        contents = _Contents(format=1, keys=material)
        if passphrase:
            stretching = _Stretching(salt=secrets.token_bytes(16))
            wrapped = seal(stretching.key(passphrase), material, _WRAPPING)
            contents = _Contents(format=1, keys=wrapped, argon2id=stretching)
        written = contents.model_dump_json(exclude_none=True).encode() + b"\n"
        write_private(self.path.resolve(), written)  # a link to other media stays a link
