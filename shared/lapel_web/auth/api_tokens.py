"""What an API token may do, as a hub and a cloud both tell it."""

from dataclasses import dataclass
from enum import StrEnum

from lapel.errors import InputError
from lapel.store.database import Database
from lapel_web.auth.session_tokens import hashed

_MADE_BY = "token_maker/"


class TokenScope(StrEnum):
    READ = "read"
    WRITE = "write"
    PUSH = "push"
    """On a hub: it sends audio and frames, and reads nothing."""


POWERS = {
    TokenScope.READ: "only reads memories",
    TokenScope.WRITE: "reads, adds, edits and erases memories",
    TokenScope.PUSH: "only sends audio and frames",
}


@dataclass(frozen=True, slots=True)
class TokenInfo:
    name: str
    scope: TokenScope
    private: bool = False
    """Whether it gets core and private records."""

    @property
    def power(self) -> str:
        return POWERS[self.scope] + ", private ones included" * self.private


class Makers:
    """Which token made which, by their hashes, so that a stolen one leaves none behind."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def note(self, secret: str, maker: str) -> None:
        """Call it in the transaction that stores the token, since the maker may just be revoked."""
        if not self._database.value("SELECT 1 FROM tokens WHERE hash = ?", hashed(maker)):
            raise InputError("This token has been revoked")
        row = _MADE_BY + hashed(secret).hex(), hashed(maker).hex()
        self._database.run("INSERT INTO meta (key, value) VALUES (?, ?)", *row)

    def revoke(self, hash: bytes) -> list[bytes]:
        """The token, those that it made, and so on. Returns their hashes."""
        doomed = [bytes(hash).hex()]
        sql = f"SELECT key FROM meta WHERE value = ? AND substr(key, 1, {len(_MADE_BY)}) = ?"
        with self._database.transaction():
            for token in doomed:  # which grows
                made = self._database.column(sql, token, _MADE_BY)
                doomed += [key.removeprefix(_MADE_BY) for key in made]
                self._database.run("DELETE FROM meta WHERE key = ?", _MADE_BY + token)
                self._database.run("DELETE FROM tokens WHERE hash = ?", bytes.fromhex(token))
        return list(map(bytes.fromhex, doomed))
