"""The recovery key. Its owner keeps it on paper; a machine keeps only its public half."""

import base64
import hashlib
import re
import secrets
from dataclasses import dataclass, field
from typing import Self

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from lapel.errors import LockedError

_SEED_BYTES = 20
_CHECK_BYTES = 5
_LENGTH = (_SEED_BYTES + _CHECK_BYTES) * 8 // 5
_GROUP = 5
_BASE32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
_CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_LOOKALIKES = str.maketrans("OILU", "011V")


@dataclass(frozen=True, slots=True)
class RecoveryKey:
    seed: bytes = field(repr=False)

    @classmethod
    def new(cls) -> Self:
        return cls(secrets.token_bytes(_SEED_BYTES))

    @classmethod
    def parse(cls, text: str) -> Self:
        """Case, spaces, dashes and letters that look alike do not matter."""
        typed = re.sub(r"[\W_]", "", text).upper().translate(_LOOKALIKES)
        if len(typed) != _LENGTH:
            raise LockedError(
                f"A recovery key has {_LENGTH} letters and digits, and this has {len(typed)}: "
                "check it and try again"
            )
        if set(typed) <= set(_CROCKFORD):
            raw = base64.b32decode(typed.translate(str.maketrans(_CROCKFORD, _BASE32)))
            if raw[_SEED_BYTES:] == _check(raw[:_SEED_BYTES]):
                return cls(raw[:_SEED_BYTES])
        raise LockedError("The recovery key has a typing mistake: check it and try again")

    @property
    def text(self) -> str:
        encoded = base64.b32encode(self.seed + _check(self.seed)).decode()
        letters = encoded.translate(str.maketrans(_BASE32, _CROCKFORD))
        return "-".join(letters[at : at + _GROUP] for at in range(0, _LENGTH, _GROUP))

    @property
    def private(self) -> X25519PrivateKey:
        material = hashlib.sha256(b"lapel recovery key" + self.seed).digest()
        return X25519PrivateKey.from_private_bytes(material)

    @property
    def public(self) -> bytes:
        """The public half, which is enough to write a backup but not to read one."""
        return self.private.public_key().public_bytes_raw()


def key_id(public: bytes) -> str:
    """A short hash that names a key. Unlike the public half, it is of no use to forge a backup."""
    return hashlib.sha256(b"lapel recovery id" + public).hexdigest()[:8]


def _check(seed: bytes) -> bytes:
    return hashlib.sha256(b"lapel recovery check" + seed).digest()[:_CHECK_BYTES]
