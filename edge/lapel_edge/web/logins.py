"""Who may reach the hub. It has one wearer, so a pass is told apart only by its name."""

from dataclasses import dataclass

from lapel import Memory, NotFoundError
from lapel_web import Account, login_url
from lapel_web.passes import Passes, PassLogins, Purpose, token_name

BROWSERS = "browsers"
"""The name under which login links and sessions are kept."""


@dataclass(frozen=True, slots=True)
class Token:
    name: str
    push_only: bool


class HubLogins(PassLogins):
    """Read from the store at each request, so a running hub sees what a command has changed."""

    def __init__(self, memory: Memory) -> None:
        super().__init__(Passes(memory.store.database, memory.store.clock))
        self._memory = memory

    def account(self, id: str) -> Account:
        return Account("Your hub", self._memory)

    def pusher(self, secret: str) -> Token | None:
        """Every token may push."""
        for purpose in (Purpose.PUSH, Purpose.TOKEN):
            if name := self._passes.holder(purpose, secret):
                return Token(name, purpose is Purpose.PUSH)
        return None

    def tokens(self) -> list[Token]:
        every = [
            Token(name, purpose is Purpose.PUSH)
            for purpose in (Purpose.PUSH, Purpose.TOKEN)
            for name in self._passes.holders(purpose)
        ]
        return sorted(every, key=lambda token: token.name)

    def add_token(self, name: str | None = None, *, push_only: bool = False) -> tuple[Token, str]:
        """Returns it with its secret, which cannot be shown again."""
        with self._memory.store.transaction():
            name = token_name(name, {BROWSERS, *(token.name for token in self.tokens())})
            secret = self._passes.issue(Purpose.PUSH if push_only else Purpose.TOKEN, name)
        return Token(name, push_only), secret

    def revoke(self, name: str) -> None:
        if name not in {BROWSERS, *(token.name for token in self.tokens())}:
            raise NotFoundError(f"No token is named {name!r}: see `lapel token list`")
        self._passes.revoke(name)

    def login_link(self, base_url: str) -> str:
        return login_url(base_url, self._passes.issue(Purpose.LINK, BROWSERS))
