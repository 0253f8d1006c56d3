"""API tokens, as far as a hub and a cloud share them: scopes, and which token made which."""

from dataclasses import dataclass
from enum import StrEnum

from lapel.errors import InputError
from lapel.store.database import Database
from lapel_web.auth.session_tokens import hash_secret

_MADE_BY = "token_maker/"


class TokenScope(StrEnum):
    READ = "read"
    WRITE = "write"
    PUSH = "push"
    """On a hub: it sends audio and frames, and reads nothing."""


SCOPE_DESCRIPTIONS = {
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
        return SCOPE_DESCRIPTIONS[self.scope] + ", private ones included" * self.private


class TokenMakers:
    """Records which token made which, so that revoking a stolen one also ends those it made."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def note(self, secret: str, maker: str) -> None:
        """Record that the token `maker` made the token `secret`. Only their hashes are stored.

        Call it in the transaction that stores the new token: `maker` may just have been revoked.
        """
        if not self._database.value("SELECT 1 FROM tokens WHERE hash = ?", hash_secret(maker)):
            raise InputError("This token has been revoked")
        row = _MADE_BY + hash_secret(secret).hex(), hash_secret(maker).hex()
        self._database.run("INSERT INTO meta (key, value) VALUES (?, ?)", *row)

    def revoke(self, hash: bytes) -> list[bytes]:
        """Delete a token and, recursively, those that it made. Returns the hashes of them all."""
        revoked = [bytes(hash).hex()]
        sql = f"SELECT key FROM meta WHERE value = ? AND substr(key, 1, {len(_MADE_BY)}) = ?"
        with self._database.transaction():
            for token in revoked:  # the list grows as the loop runs
                made = self._database.column(sql, token, _MADE_BY)
                revoked += [key.removeprefix(_MADE_BY) for key in made]
                self._database.run("DELETE FROM meta WHERE key = ?", _MADE_BY + token)
                self._database.run("DELETE FROM tokens WHERE hash = ?", bytes.fromhex(token))
        return list(map(bytes.fromhex, revoked))
