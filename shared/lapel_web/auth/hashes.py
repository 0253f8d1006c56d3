"""Argon2id, for one password at a time: a Pi has memory and a core for no more."""

import secrets
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager

from cryptography.exceptions import InvalidKey
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from lapel_web.auth.throttle import ThrottledError

MOST_WAITING = 8
"""How many requests may wait to hash.

Each holds one of the web server's threads, which the pages and pushed capture need too.
"""

_slots = threading.BoundedSemaphore(MOST_WAITING)
_hashing_lock = threading.Lock()


@contextmanager
def hashing_slot() -> Iterator[None]:
    """Take one of the `MOST_WAITING` slots, or raise `ThrottledError`.

    Wrap any hashing in this that a client can ask for without being logged in.
    """
    if not _slots.acquire(blocking=False):
        raise ThrottledError("Too many passwords are being checked at once", 1)
    try:
        yield
    finally:
        _slots.release()


def hash_password(password: str) -> str:
    """Returns a PHC string. It names its costs, so raising them breaks no stored password."""
    salt = secrets.token_bytes(16)
    argon2id = Argon2id(salt=salt, length=32, iterations=3, lanes=1, memory_cost=32 * 1024)
    with _hashing_lock:
        return argon2id.derive_phc_encoded(_normalised(password))


def verify_password(password: str, stored: str | None) -> bool:
    """Whether `password` matches the hash `stored`.

    It takes as long when `stored` is None, so the time does not tell which accounts exist.
    """
    if stored is None:
        hash_password(password)
        return False
    try:
        with _hashing_lock:
            Argon2id.verify_phc_encoded(_normalised(password), stored)
    except InvalidKey:
        return False
    return True


def _normalised(password: str) -> bytes:
    """A phone and a laptop may encode the same accent differently."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")
