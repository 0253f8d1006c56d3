"""The keys of a store, and the file that holds them."""

import glob
import hashlib
import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from filelock import FileLock
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lapel.errors import InputError, LockedError
from lapel.system import keyring
from lapel.system.files import ensure_folder, write_private

_log = logging.getLogger(__name__)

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


def seal_to(public_key: bytes, plain: bytes, context: bytes) -> bytes:
    """X25519 with a throwaway key, HKDF and AES-GCM."""
    own = X25519PrivateKey.generate()
    sender = own.public_key().public_bytes_raw()
    return sender + seal(_shared_key(own, public_key, sender + public_key), plain, context)


def unseal_with(private: X25519PrivateKey, sealed: bytes, context: bytes) -> bytes:
    """Opens what `seal_to` made, or raises `InvalidTag`."""
    sender = sealed[:KEY_BYTES]
    try:
        key = _shared_key(private, sender, sender + private.public_key().public_bytes_raw())
    except ValueError:
        raise InvalidTag from None
    return unseal(key, sealed[KEY_BYTES:], context)


def _shared_key(own: X25519PrivateKey, other: bytes, both: bytes) -> bytes:
    shared = own.exchange(X25519PublicKey.from_public_bytes(other))
    return HKDF(SHA256(), KEY_BYTES, salt=both, info=b"lapel sealed to a hub").derive(shared)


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

    @property
    def public(self) -> bytes:
        """What a locked hub seals its capture to. It changes with the database key."""
        return self._private.public_key().public_bytes_raw()

    def unseal(self, sealed: bytes, context: bytes) -> bytes:
        """Opens what `seal_to` gave for `public`, or raises `InvalidTag`."""
        return unseal_with(self._private, sealed, context)

    @property
    def _private(self) -> X25519PrivateKey:
        seed = hashlib.blake2b(key=self.database, digest_size=KEY_BYTES, person=b"capture")
        return X25519PrivateKey.from_private_bytes(seed.digest())

    def successors(self) -> "Keys":
        """New database and vault keys, for a rotation.

        The fingerprint key stays, since the values that it has hashed are gone and cannot be hashed
        again.
        """
        return Keys.of(secrets.token_bytes(2 * KEY_BYTES) + self.fingerprint)


class _Hex(BaseModel):
    model_config = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex")


class _Argon2Settings(_Hex):
    """Argon2id at RFC 9106's setting for machines with little memory."""

    salt: Annotated[bytes, Field(min_length=16)]
    iterations: Annotated[int, Field(ge=1, le=64)] = 3
    lanes: Annotated[int, Field(ge=1, le=16)] = 4
    memory_cost: Annotated[int, Field(ge=128, le=2**20)] = 2**16

    def key(self, passphrase: str) -> bytes:
        kdf = Argon2id(length=KEY_BYTES, **self.model_dump())
        return kdf.derive(passphrase.encode(errors="surrogateescape"))


class _Contents(_Hex):
    format: Literal[1]
    keys: Annotated[bytes, Field(min_length=3 * KEY_BYTES)]
    argon2id: _Argon2Settings | None = None
    public: str | None = None
    """The public key in hex, if the keys are wrapped. Earlier releases omit and ignore it."""


@dataclass(frozen=True, slots=True)
class KeyFile:
    path: Path

    @classmethod
    def for_home(cls, home: Path) -> "KeyFile":
        return cls(Path(os.environ.get("LAPEL_KEY_FILE") or home / KEY_NAME).expanduser())

    @property
    def has_passphrase(self) -> bool:
        return self.path.exists() and self._read().argon2id is not None

    @property
    def public_key(self) -> bytes | None:
        """The public key in the file, if it is well-formed. `check_public_key` verifies it."""
        with suppress(ValueError):
            public = bytes.fromhex(self._read().public or "")
            seal_to(public, b"", b"")
            return public
        return None

    @property
    def is_locked(self) -> bool:
        """Whether `load` needs the passphrase."""
        return self.has_passphrase and self._unlocked(self._read()) is None

    def unlock(self, passphrase: str) -> bool:
        """Let this user do without the passphrase until the next boot.

        False if there is no keyring.
        """
        contents = self._read()
        if contents.argon2id is None:
            return True
        wrapping = contents.argon2id.key(passphrase)
        self._unwrapped(contents, wrapping)
        return keyring.put(self._keyring_name, wrapping)

    def lock(self) -> None:
        keyring.drop(self._keyring_name)

    def check_public_key(self, keys: Keys) -> None:
        """Write the public key if the file lacks it, or has another."""
        if self._is_public_key_right(self._read(), keys):
            return
        with suppress(LockedError), self._changing("write"):  # it may be on read-only media
            contents = self._read()
            if self._is_public_key_right(contents, keys):
                return
            if contents.public:
                _log.warning(
                    "The public key in %s is not this hub's. If someone changed it, they can read "
                    "what was captured while the hub was locked, and may have changed more",
                    self.path,
                )
            if self.path.stat().st_uid == os.geteuid():  # under sudo the file would become root's
                self._replace(contents.model_copy(update={"public": keys.public.hex()}))

    def lies_in(self, folder: Path) -> bool:
        """Whether the file is inside `folder`, after following links."""
        return self.path.resolve().is_relative_to(folder.resolve())

    def load(self, passphrase: str | None = None) -> Keys:
        """Without a passphrase, it uses what an earlier `unlock` put in the keyring."""
        unlocked = None if passphrase else self._unlocked(self._read())
        return Keys.of(unlocked or self._material(passphrase))

    def load_or_create(self, passphrase: str | None = None) -> Keys:
        """Only for a folder with no store yet: a new key could not open an old one."""
        if not self.path.exists():
            with self._changing("create"):
                if not self.path.exists():
                    self._write(secrets.token_bytes(3 * KEY_BYTES), passphrase)
        return self.load(passphrase)

    def save(self, keys: Keys, passphrase: str | None) -> None:
        """Replace the file atomically. The keys that it held are wiped."""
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
            ensure_folder(self.path.parent, parents=True)
            with FileLock(f"{self.path}.lock", mode=0o600):
                # A write that was killed leaves its draft, which may hold the keys unwrapped.
                real = self.path.resolve()
                for draft in real.parent.glob(f".{glob.escape(real.name)}.{'?' * 8}"):
                    with _wiped_after(draft):
                        draft.unlink()
                yield
        except OSError as error:
            raise LockedError(f"Cannot {verb} the key {self.path}: {error.strerror}") from None

    def _material(self, passphrase: str | None) -> bytes:
        contents = self._read()
        if contents.argon2id is None:
            return contents.keys
        if not passphrase:
            raise LockedError(
                f"The key {self.path} needs its passphrase: "
                "set LAPEL_PASSPHRASE, or run `lapel unlock`"
            )
        return self._unwrapped(contents, contents.argon2id.key(passphrase))

    def _unwrapped(self, contents: _Contents, wrapping: bytes) -> bytes:
        try:
            return unseal(wrapping, contents.keys, _WRAPPING)
        except (InvalidTag, ValueError):
            raise LockedError(f"Wrong passphrase for the key {self.path}") from None

    def _unlocked(self, contents: _Contents) -> bytes | None:
        """The key material, if the keyring opens it.

        The keyring has the key derived from the passphrase, which fits only this version of the
        file.
        """
        if contents.argon2id and (wrapping := keyring.get(self._keyring_name)):
            with suppress(LockedError):
                return self._unwrapped(contents, wrapping)
            self.lock()
        return None

    @property
    def _keyring_name(self) -> str:
        return hashlib.sha256(os.fsencode(self.path.resolve())).hexdigest()[:32]

    @staticmethod
    def _is_public_key_right(contents: _Contents, keys: Keys) -> bool:
        return contents.argon2id is None or contents.public == keys.public.hex()

    def _read(self) -> _Contents:
        try:
            read = self.path.read_bytes()
            if b"\0" in read:  # it was replaced and wiped just after it was opened
                read = self.path.read_bytes()
            return _Contents.model_validate_json(read)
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
            argon2 = _Argon2Settings(salt=secrets.token_bytes(16))
            wrapped = seal(argon2.key(passphrase), material, _WRAPPING)
            public = Keys.of(material).public.hex()
            contents = _Contents(format=1, keys=wrapped, argon2id=argon2, public=public)
        self._replace(contents)
        self.lock()

    def _replace(self, contents: _Contents) -> None:
        written = contents.model_dump_json(exclude_none=True).encode() + b"\n"
        with _wiped_after(real := self.path.resolve()):  # a link to other media stays a link
            write_private(real, written)


@contextmanager
def _wiped_after(path: Path) -> Iterator[None]:
    """Overwrite a file once it has been replaced or deleted, or free blocks would keep its keys."""
    with ExitStack() as stack:
        old = None
        with suppress(OSError):
            old = stack.enter_context(path.open("r+b", buffering=0))
        yield
        with suppress(OSError):  # the change itself has been made
            if old and not (status := os.fstat(old.fileno())).st_nlink:
                old.write(bytes(status.st_size))
                os.fsync(old.fileno())
