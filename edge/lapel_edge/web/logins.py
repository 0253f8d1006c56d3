"""Who may reach the hub. It has one wearer, so a token is told apart only by its name."""

import secrets
from dataclasses import replace

from lapel import InputError, Memory, NotFoundError
from lapel_edge.uplink.health_report import build_health_report
from lapel_web import Account, login_url
from lapel_web.auth.api_tokens import TokenInfo, TokenMakers, TokenScope
from lapel_web.auth.login_links import password_url
from lapel_web.auth.session_tokens import Purpose, hash_secret, token_name
from lapel_web.logins import BaseLogins

BROWSERS = "browsers"
"""The name under which the password, login links, sessions and the log of reads are kept."""


class HubLogins(BaseLogins):
    """Read from the store at each request, so a running hub sees what a command has changed."""

    def __init__(self, memory: Memory) -> None:
        self._database = memory.login_tables
        super().__init__(self._database, memory.now)
        self._account = Account("Your hub", memory, health=lambda: [build_health_report(memory)])

    def account(self, id: str) -> Account:
        return self._account

    def id_named(self, name: str) -> str:
        return BROWSERS

    def by_token(self, token: str) -> Account | None:
        found = self.token(token)
        if found is None or found.scope is TokenScope.PUSH:
            return None
        return replace(
            self._account,
            may_write=found.scope is TokenScope.WRITE,
            private=found.private,
            reader=self.reads.token(BROWSERS, found.name),
        )

    def token(self, secret: str) -> TokenInfo | None:
        return next(iter(self._tokens("hash = ?", hash_secret(secret))), None)

    def tokens(self) -> list[TokenInfo]:
        return self._tokens("TRUE")

    def add_token(
        self,
        name: str | None = None,
        scope: TokenScope = TokenScope.WRITE,
        *,
        private: bool = False,
        maker: str | None = None,
    ) -> tuple[TokenInfo, str]:
        """Returns the new token and its secret, which cannot be shown again."""
        if private and scope is TokenScope.PUSH:
            raise InputError(
                "A token that only pushes reads nothing, so it gets no private records"
            )
        secret = secrets.token_hex(24)
        with self._database.transaction():
            name = token_name(name, {BROWSERS, *(token.name for token in self.tokens())})
            sql = "INSERT INTO tokens (hash, name, scope, private) VALUES (?, ?, ?, ?)"
            self._database.run(sql, hash_secret(secret), name, scope, private)
            if maker:
                TokenMakers(self._database).note(secret, maker)
        return TokenInfo(name, scope, private), secret

    def revoke(self, name: str) -> None:
        """Revoke the token `name`. With `BROWSERS`, end every session and unused link."""
        if name == BROWSERS:
            self.session_tokens.revoke(BROWSERS, list(Purpose))
        else:
            self.revoke_token(name)

    def revoke_token(self, name: str) -> None:
        hashes: dict[str, bytes] = dict(self._database.rows("SELECT name, hash FROM tokens"))
        if name not in hashes:
            raise NotFoundError(f"No token is named {name!r}: see `lapel token list`")
        TokenMakers(self._database).revoke(hashes[name])

    def password_link(self, base_url: str) -> str:
        """A link that sets the password once. It is what `lapel login-link` prints."""
        return password_url(base_url, self.session_tokens.issue(Purpose.PASSWORD, BROWSERS))

    def login_link(self, base_url: str) -> str:
        """A link that logs one browser in as soon as it is opened, with no password."""
        return login_url(base_url, self.session_tokens.issue(Purpose.LINK, BROWSERS))

    def _tokens(self, condition: str, *values: object) -> list[TokenInfo]:
        sql = f"SELECT name, scope, private FROM tokens WHERE {condition} ORDER BY name"
        rows = self._database.rows(sql, *values)
        return [TokenInfo(name, TokenScope(scope), bool(private)) for name, scope, private in rows]
