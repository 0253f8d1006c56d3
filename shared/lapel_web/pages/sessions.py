"""Logging in with a one-time link, and out again."""

import hmac
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from lapel_web.logins import Account, logins_of, on_hub
from lapel_web.pages.rendering import render

_COOKIE_SECONDS = 30 * 24 * 60 * 60

router = APIRouter()


@dataclass(frozen=True, slots=True)
class Visitor:
    account: Account
    session: str = field(repr=False)
    on_hub: bool

    @property
    def csrf(self) -> str:
        """Only a holder of the session can work this out, and it does not give the session away."""
        return hmac.new(self.session.encode(), b"csrf", "sha256").hexdigest()


def _cookie(request: Request) -> str:
    """Cookies ignore the port, so a hub and a cloud on one machine need a name each."""
    return "lapel_hub_session" if on_hub(request) else "lapel_session"


def _visitor(request: Request) -> Visitor:
    session = request.cookies.get(_cookie(request))
    if session and (account := logins_of(request).by_session(session)):
        return Visitor(account, session, on_hub(request))
    raise HTTPException(303, "Log in first", {"Location": "/login"})


LoggedIn = Annotated[Visitor, Depends(_visitor)]


def _poster(visitor: LoggedIn, csrf: Annotated[str, Form()] = "") -> Visitor:
    if not (csrf.isascii() and hmac.compare_digest(csrf, visitor.csrf)):
        raise HTTPException(403, "That form is out of date: reload the page and try again")
    return visitor


Posted = Annotated[Visitor, Depends(_poster)]
"""A visitor who sent one of our own forms. Every page that changes something takes this."""


@router.get("/login")
def how_to_log_in(request: Request) -> Response:
    return render("login", refused=False, on_hub=on_hub(request))


@router.get("/login/{link_code}")
def log_in(request: Request, link_code: str) -> Response:
    session = logins_of(request).redeem(link_code)
    if session is None:
        return render("login", 403, refused=True, on_hub=on_hub(request))
    response = RedirectResponse("/", 303)
    # A Strict cookie would be left out of this redirect when the link is opened from a mail.
    secure = request.url.scheme == "https"
    response.set_cookie(
        _cookie(request),
        session,
        max_age=_COOKIE_SECONDS,
        httponly=True,
        samesite="lax",
        secure=secure,
    )
    return response


@router.post("/logout")
def log_out(request: Request, visitor: Posted) -> Response:
    logins_of(request).log_out(visitor.session)
    response = RedirectResponse("/login", 303)
    response.delete_cookie(_cookie(request))
    return response
