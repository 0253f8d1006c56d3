"""The accounts' API tokens, and the one that reads the metrics. Only their hashes are kept."""

import secrets
from dataclasses import dataclass

from lapel import NotFoundError
from lapel.store.database import Database
from lapel_cloud.accounts.scopes import CloudTokenScope
from lapel_cloud.storage.revocations import note_revoked
from lapel_web.auth.api_tokens import TokenMakers
from lapel_web.auth.session_tokens import hash_secret, token_name


@dataclass(frozen=True, slots=True)
class AccountToken:
    account: str
    name: str
    scope: CloudTokenScope


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self,
        account: str,
        scope: CloudTokenScope,
        name: str | None = None,
        maker: str | None = None,
    ) -> tuple[AccountToken, str]:
        """Returns the new token and its secret, which cannot be shown again."""
        secret = secrets.token_hex(24)
        with self._database.transaction():
            name = token_name(name, {token.name for token in self.of(account)})
            row = (hash_secret(secret), account, name, scope)
            sql = "INSERT INTO tokens (hash, account, name, scope) VALUES (?, ?, ?, ?)"
            self._database.run(sql, *row)
            if maker:
                TokenMakers(self._database).note(secret, maker)
        return AccountToken(account, name, scope), secret

    def of(self, account: str) -> list[AccountToken]:
        return self._where("account = ?", account)

    def find(self, secret: str) -> AccountToken | None:
        return next(iter(self._where("hash = ?", hash_secret(secret))), None)

    def revoke(self, account: str, name: str) -> None:
        if name not in {token.name for token in self.of(account)}:
            raise NotFoundError(f"No token is named {name!r}: see `lapel cloud tokens`")
        sql = "SELECT hash FROM tokens WHERE account = ? AND name = ?"
        with self._database.transaction():
            for named in self._database.column(sql, account, name):
                for hash in TokenMakers(self._database).revoke(named):
                    note_revoked(self._database, hash)

    def renew_for_metrics(self) -> str:
        """Make the token for `/metrics`, and revoke the one before."""
        secret = secrets.token_hex(24)
        with self._database.transaction():
            sql = "DELETE FROM meta WHERE key = 'metrics_token' RETURNING value"
            for old in self._database.column(sql):
                note_revoked(self._database, old)
            sql = "INSERT INTO meta (key, value) VALUES ('metrics_token', ?)"
            self._database.run(sql, hash_secret(secret).hex())
        return secret

    def opens_metrics(self, secret: str) -> bool:
        sql = "SELECT 1 FROM meta WHERE key = 'metrics_token' AND value = ?"
        return bool(self._database.value(sql, hash_secret(secret).hex()))

    def _where(self, condition: str, value: object) -> list[AccountToken]:
        sql = f"SELECT account, name, scope FROM tokens WHERE {condition} ORDER BY name"
        rows = self._database.rows(sql, value)
        return [
            AccountToken(account, name, CloudTokenScope(scope)) for account, name, scope in rows
        ]
