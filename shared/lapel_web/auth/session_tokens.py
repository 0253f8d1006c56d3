"""Expiring secrets for sessions, login links and pairing codes. Only their hashes are stored."""

import hashlib
import re
import secrets
from collections.abc import Container, Iterable
from datetime import timedelta
from enum import StrEnum
from itertools import count

from lapel.errors import InputError
from lapel.memory import Clock, micros
from lapel.store.database import Database

_CODE_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # Crockford's, which is safe to read aloud
_MISREADINGS = str.maketrans("OIL", "011", "- \t\r\n")
_TOKEN_NAME = re.compile(r"[\w-]{1,40}")
_VALID = "hash = ? AND purpose = ? AND expires > ?"


class Purpose(StrEnum):
    PAIRING = "pairing"
    PASSWORD = "password"
    """A link that sets the password."""
    LINK = "link"
    """A link that logs in with no password, as the demo's does."""
    SESSION = "session"
    BROWSER = "browser"
    """Marks a browser that has given the right password before."""
    REVEAL = "reveal"
    """Makes the form that reveals a secret work once."""


LIFETIMES = {
    Purpose.PAIRING: timedelta(minutes=15),
    Purpose.LINK: timedelta(hours=1),
    Purpose.PASSWORD: timedelta(hours=1),
    Purpose.SESSION: timedelta(days=30),
    Purpose.BROWSER: timedelta(days=400),  # browsers keep no cookie longer
    Purpose.REVEAL: timedelta(minutes=15),
}


def hash_secret(secret: str) -> bytes:
    """The SHA-256 of a token. A fast hash is enough: tokens are random, not chosen by people."""
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def token_name(wanted: str | None, taken: Container[str]) -> str:
    """The name for a new token: the one that is wanted, or else the first free number."""
    if wanted is None:
        return next(f"token-{n}" for n in count(1) if f"token-{n}" not in taken)
    if not _TOKEN_NAME.fullmatch(wanted):
        raise InputError("A token's name is up to 40 letters, digits, dashes and underscores")
    if wanted in taken:
        raise InputError(f"The name {wanted} is taken: choose another, or revoke that token")
    return wanted


class SessionTokens:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def issue(self, purpose: Purpose, account: str) -> str:
        secret = _pairing_code() if purpose is Purpose.PAIRING else secrets.token_hex(24)
        now = self._clock()
        with self._database.transaction():
            self._database.run("DELETE FROM passes WHERE expires <= ?", micros(now))
            self._database.run(
                "INSERT INTO passes (hash, purpose, account, expires) VALUES (?, ?, ?, ?)",
                *(_hash(purpose, secret), purpose, account, micros(now + LIFETIMES[purpose])),
            )
        return secret

    def holder(self, purpose: Purpose, secret: str) -> str | None:
        """The id of the account that `secret` was issued for. None if it is unknown or expired."""
        return self._account(f"SELECT account FROM passes WHERE {_VALID}", purpose, secret)

    def spend(self, purpose: Purpose, secret: str) -> str | None:
        """Like `holder`, but it deletes the secret, so only one of several callers gets the id."""
        sql = f"DELETE FROM passes WHERE {_VALID} RETURNING account"
        return self._account(sql, purpose, secret)

    def trade(self, link_code: str) -> str | None:
        """Spend a login link and return a new session, or None if the link is not valid."""
        with self._database.transaction():
            account = self.spend(Purpose.LINK, link_code)
            return self.issue(Purpose.SESSION, account) if account else None

    def revoke(self, account: str, purposes: Iterable[Purpose]) -> None:
        sql = "DELETE FROM passes WHERE account = ? AND purpose = ?"
        with self._database.transaction():
            self._database.run_many(sql, [(account, purpose) for purpose in purposes])

    def _account(self, sql: str, purpose: Purpose, secret: str) -> str | None:
        now = micros(self._clock())
        account: str | None = self._database.value(sql, _hash(purpose, secret), purpose, now)
        return account


def _pairing_code() -> str:
    """Sixty bits, as XXXX-XXXX-XXXX."""
    return "-".join("".join(secrets.choice(_CODE_ALPHABET) for _ in range(4)) for _ in range(3))


def _hash(purpose: Purpose, secret: str) -> bytes:
    return hash_secret(
        secret.upper().translate(_MISREADINGS) if purpose is Purpose.PAIRING else secret
    )
