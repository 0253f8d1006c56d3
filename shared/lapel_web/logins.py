"""Who is asking. The server that mounts the app keeps the tokens, sessions and links."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Protocol, TypeVar
from urllib.parse import quote

from fastapi import Depends, HTTPException, Request

from lapel.memory import Clock, Memory
from lapel.memory.public_view import public_memory
from lapel.privacy.audiences import Audience
from lapel.store.database import Database
from lapel.sync.health import Health
from lapel.types.records import Record
from lapel_web.auth.passwords import Passwords
from lapel_web.auth.read_log import Reader, ReadLog
from lapel_web.auth.session_tokens import Purpose, SessionTokens

Holder = TypeVar("Holder")


@dataclass(frozen=True, slots=True)
class Account:
    name: str
    memory: Memory
    may_write: bool = True
    private: bool = False
    """Whether its token was made to see private records."""
    health: Callable[[], Sequence[Health]] = tuple
    """Gives each hub's health: the present one on a hub, the last reported one in the cloud."""
    reader: Reader | None = None
    """The token or assistant that is asking, for the log of reads."""

    @property
    def audience(self) -> Audience:
        return Audience.token(self.private)

    @property
    def view(self) -> Memory:
        """What its token may read."""
        return self.memory if self.private else public_memory(self.memory)

    def note_read(self, records: Iterable[Record]) -> None:
        """Log records whose words an answer gives without their ids. `LogReads` finds the rest."""
        if self.reader:
            self.reader.unlisted.extend(each.id for each in records)

    def require_private(self) -> None:
        """Answer 403 on a hub if the token gets no private records.

        For requests that ask for them outright, where leaving them out would give a wrong answer.
        """
        if self.memory.has_vault and not self.private:
            raise HTTPException(
                403, "This token gets no private records: use `lapel token --private`"
            )


class Logins(Protocol):
    """Called from worker threads, with whatever text a client sent."""

    passwords: Passwords
    reads: ReadLog

    def id_named(self, name: str) -> str | None:
        """The id of the account with that name. A hub has one, whatever the name."""

    def account(self, id: str) -> Account: ...

    def by_token(self, token: str) -> Account | None: ...

    def by_session(self, session: str) -> Account | None: ...

    def redeem(self, link_code: str) -> str | None:
        """A new session, or None if the code is wrong or was used before."""

    def log_out(self, session: str) -> None: ...


class BaseLogins(ABC):
    """The part of `Logins` that a hub and a cloud share: sessions, links and passwords."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self.session_tokens = SessionTokens(database, clock)
        self.passwords = Passwords(database, self.session_tokens, clock)
        self.reads = ReadLog(database, clock)

    @abstractmethod
    def account(self, id: str) -> Account: ...

    def by_session(self, session: str) -> Account | None:
        id = self.session_tokens.holder(Purpose.SESSION, session)
        return self.account(id) if id else None

    def redeem(self, link_code: str) -> str | None:
        return self.session_tokens.trade(link_code)

    def log_out(self, session: str) -> None:
        self.session_tokens.spend(Purpose.SESSION, session)


def login_url(base_url: str, link_code: str) -> str:
    return f"{base_url.rstrip('/')}/login/{quote(link_code, safe='')}"


def logins_of(request: Request) -> Logins:
    logins: Logins = request.app.state.logins
    return logins


def on_hub(request: Request) -> bool:
    return bool(request.app.state.on_hub)


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def token_holder(
    request: Request, look_up: Callable[[str], Holder | None], challenge: str = "Bearer"
) -> Holder:
    """Whoever `look_up` finds for the request's token. If nobody, the answer is 401."""
    if (token := bearer_token(request)) and (holder := look_up(token)):
        return holder
    raise HTTPException(
        401, "Send a valid token as `Authorization: Bearer TOKEN`", {"WWW-Authenticate": challenge}
    )


def _bearer(request: Request) -> Account:
    account = token_holder(request, logins_of(request).by_token)
    request.state.reader = account.reader
    # Write access is checked by method rather than by route, so that no new route can forget it.
    reads = request.method in ("GET", "HEAD")
    if not account.may_write and not reads:
        raise HTTPException(403, "This token only reads: use one with the scope `write`")
    limit = request.app.state.rate_limit
    if limit and request.method != "DELETE":  # erasing is never rate limited
        limit.spend(account.name, account.memory)
    return replace(account, memory=account.view) if reads else account


Bearer = Annotated[Account, Depends(_bearer)]
"""The account whose API token the request carries. A session cookie does not count.

For a request that only reads, its `memory` is the token's view.
"""
