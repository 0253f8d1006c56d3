"""Who is asking. The server that mounts the app keeps the tokens, sessions and links."""

from dataclasses import dataclass
from typing import Annotated, Protocol
from urllib.parse import quote

from fastapi import Depends, HTTPException, Request

from lapel.memory import Memory


@dataclass(frozen=True, slots=True)
class Account:
    name: str
    memory: Memory


class Logins(Protocol):
    """Called from worker threads, with whatever text a client sent."""

    def by_token(self, token: str) -> Account | None: ...

    def by_session(self, session: str) -> Account | None: ...

    def redeem(self, link_code: str) -> str | None:
        """A new session, or None if the code is wrong or was used before."""

    def log_out(self, session: str) -> None: ...


def login_url(base_url: str, link_code: str) -> str:
    return f"{base_url.rstrip('/')}/login/{quote(link_code, safe='')}"


def logins_of(request: Request) -> Logins:
    logins: Logins = request.app.state.logins
    return logins


def _bearer(request: Request) -> Account:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    token = token.strip()
    if scheme.lower() == "bearer" and token and (account := logins_of(request).by_token(token)):
        return account
    raise HTTPException(
        401, "Send a valid token as `Authorization: Bearer TOKEN`", {"WWW-Authenticate": "Bearer"}
    )


Bearer = Annotated[Account, Depends(_bearer)]
"""The account whose API token the request carries. A session cookie does not count."""
