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
"""Each holds one of the web server's threads, which the pages and pushed capture need too."""

_places = threading.BoundedSemaphore(MOST_WAITING)
_turn = threading.Lock()


@contextmanager
def place_in_line() -> Iterator[None]:
    """Hold one around any hashing that a stranger can ask for."""
    if not _places.acquire(blocking=False):
        raise ThrottledError("Too many passwords are being checked at once", 1)
    try:
        yield
    finally:
        _places.release()


def hash_password(password: str) -> str:
    """The result names its own costs, so these can be raised without ending any password."""
    salt = secrets.token_bytes(16)
    argon2id = Argon2id(salt=salt, length=32, iterations=3, lanes=1, memory_cost=32 * 1024)
    with _turn:
        return argon2id.derive_phc_encoded(_bytes(password))


def is_password(password: str, kept: str | None) -> bool:
    """It takes as long when none is kept, so the time does not tell which accounts exist."""
    if kept is None:
        hash_password(password)
        return False
    try:
        with _turn:
            Argon2id.verify_phc_encoded(_bytes(password), kept)
    except InvalidKey:
        return False
    return True


def _bytes(password: str) -> bytes:
    """A phone and a laptop may encode the same accent differently."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")
