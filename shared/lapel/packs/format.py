"""A pack's file: JSON, signed as a JWS with Ed25519, then gzipped, then encrypted with age."""

import base64
import gzip
import hashlib
import io
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import jwt
import pyrage
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import BaseModel, Field, ValidationError

from lapel.errors import InputError
from lapel.packs.passphrase import AGE, decrypt, encrypt, needs_passphrase
from lapel.sync.base import Count, Id, Message
from lapel.types.packs import Entry, Name, Time

FORMAT = 1
MAX_FILE_BYTES = 4_000_000
MAX_UNPACKED_BYTES = 8_000_000
MAX_ENTRIES = 5000
MAX_RECIPIENTS = 100
SHORTEST_PASSPHRASE = 12
TOO_LARGE = f"A pack may have {MAX_ENTRIES:,} records and {MAX_FILE_BYTES // 10**6} MB at most"

_PACK = "lapel-pack"
_LONGEST_HEADER = 32_000  # of age's, since each of its recipients costs a key exchange
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?')
_MOST_SYNTAX = 40 * MAX_ENTRIES  # bytes outside strings; millions of empty values parse slowly
_DAMAGED = "This pack is damaged, or is no pack: ask its maker for it again"


class PackKeys(BaseModel):
    """A hub's two secret keys: one opens the packs that are sent to it, and one signs its own."""

    identity: Annotated[str, Field(repr=False)]
    signing_seed: Annotated[str, Field(repr=False)]

    @classmethod
    def generate(cls) -> Self:
        seed = Ed25519PrivateKey.generate().private_bytes_raw()
        return cls(identity=str(pyrage.x25519.Identity.generate()), signing_seed=seed.hex())

    @property
    def recipient(self) -> str:
        return str(pyrage.x25519.Identity.from_str(self.identity).to_public())

    @property
    def signer(self) -> str:
        public = self._signing_key.public_key().public_bytes_raw()
        return base64.b32encode(public).decode().rstrip("=").lower()

    def sign(self, type: str, payload: bytes) -> bytes:
        headers = {"typ": type, "kid": self.signer, "format": FORMAT}
        return jwt.api_jws.encode(payload, self._signing_key, "EdDSA", headers).encode()

    @property
    def _signing_key(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(self.signing_seed))


class Edition(Message):
    nonce: Id
    """The same in each edition of a pack."""
    edition: Count
    serial: Count
    """Rises with every pack that its signer makes, also after a restore. It orders editions."""


class Contents(Edition):
    title: Name
    maker: Name | None = None
    made: Time
    entries: Annotated[list[Entry], Field(max_length=MAX_ENTRIES, fail_fast=True)]


@dataclass(frozen=True, slots=True)
class Pack:
    """One whose signature has been checked."""

    signer: str
    contents: Contents

    @property
    def id(self) -> str:
        return pack_id(self.signer, self.contents.nonce)


def pack_id(signer: str, nonce: str) -> str:
    """It depends on the signer, so nobody else can make an edition under it."""
    return hashlib.sha256(f"{signer} {nonce}".encode()).hexdigest()[:32]


def check_readers(recipients: Sequence[str], passphrase: str | None) -> None:
    if bool(recipients) == bool(passphrase):
        raise InputError("Give either the keys of those who may read the pack, or a passphrase")
    if passphrase and (len(passphrase) < SHORTEST_PASSPHRASE or not passphrase.isprintable()):
        raise InputError(f"A pack's passphrase has at least {SHORTEST_PASSPHRASE} characters")
    if len(recipients) > MAX_RECIPIENTS:
        raise InputError(f"A pack can be encrypted to {MAX_RECIPIENTS} keys at most")
    try:
        if recipients:
            _encrypt_to(recipients, b"")
    except (pyrage.RecipientError, pyrage.EncryptError, UnicodeError):
        raise InputError(
            "A recipient's key is not valid: it starts with age1, and `lapel pack key` prints it"
        ) from None


def write_pack(
    contents: Contents, keys: PackKeys, recipients: Sequence[str], passphrase: str | None
) -> bytes:
    check_readers(recipients, passphrase)
    signed = keys.sign(_PACK, contents.encode())
    packed = gzip.compress(signed, mtime=0)
    if len(signed) > MAX_UNPACKED_BYTES or len(packed) > MAX_FILE_BYTES - 2 * _LONGEST_HEADER:
        raise InputError(f"{TOO_LARGE}: choose less")
    if passphrase:
        return encrypt(packed, passphrase)
    return _encrypt_to(recipients, packed)


def read_pack(file: bytes, keys: PackKeys, passphrase: str | None = None) -> Pack:
    signer, payload = verified(_PACK, _unpacked(_decrypted(file, keys, passphrase)))
    if len(_JSON_STRING.sub(b"", payload)) > _MOST_SYNTAX:
        raise InputError(TOO_LARGE)
    try:
        return Pack(signer, Contents.model_validate_json(payload))
    except ValidationError as error:
        is_large = any(each["type"] == "too_long" for each in error.errors())
        raise InputError(TOO_LARGE if is_large else _DAMAGED) from None


def verified(type: str, signed: bytes) -> tuple[str, bytes]:
    """The signer and the payload of what `PackKeys.sign` made."""
    try:
        if not 0 < signed.find(b".") < 1000:
            raise ValueError
        header = jwt.api_jws.get_unverified_header(signed)
        if header["typ"] == type and header["format"] > FORMAT:
            raise InputError("This pack is from a later release: upgrade Lapel to read it")
        signer = header["kid"]
        if (header["typ"], header["format"]) != (type, FORMAT) or signer != signer.lower():
            raise ValueError
        key = Ed25519PublicKey.from_public_bytes(base64.b32decode(f"{signer}====", casefold=True))
        return signer, jwt.api_jws.decode(signed, key, ["EdDSA"])
    except InputError:
        raise
    except jwt.InvalidSignatureError:
        raise InputError("This pack's signature is wrong: it was forged or changed") from None
    except (jwt.PyJWTError, LookupError, TypeError, ValueError, RecursionError):
        raise InputError(_DAMAGED) from None


def age_header(file: bytes) -> bytes:
    """Raises unless the file looks like age's, and is within the limits."""
    if len(file) > MAX_FILE_BYTES:
        raise InputError(TOO_LARGE)
    end = file.find(b"\n--- ", 0, _LONGEST_HEADER)
    if not file.startswith(AGE) or end < 0:
        raise InputError(_DAMAGED)
    return file[:end]


def _encrypt_to(recipients: Sequence[str], plain: bytes) -> bytes:
    return bytes(pyrage.encrypt(plain, [pyrage.x25519.Recipient.from_str(r) for r in recipients]))


def _decrypted(file: bytes, keys: PackKeys, passphrase: str | None) -> bytes:
    if needs_passphrase(header := age_header(file)):
        return decrypt(file, header, passphrase)
    try:
        return bytes(pyrage.decrypt(file, [pyrage.x25519.Identity.from_str(keys.identity)]))
    except (pyrage.DecryptError, OSError) as error:
        if "No matching keys" not in str(error):
            raise InputError(_DAMAGED) from None
        raise InputError(
            "This pack is not encrypted to this hub: give its maker what `lapel pack key` prints"
        ) from None


def _unpacked(packed: bytes) -> bytes:
    try:
        plain = gzip.GzipFile(fileobj=io.BytesIO(packed)).read(MAX_UNPACKED_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError(_DAMAGED) from None
    if len(plain) > MAX_UNPACKED_BYTES:
        raise InputError(f"This pack unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB")
    return plain
