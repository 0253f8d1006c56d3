"""Logging in with a password or a one-time link, and out again."""

from dataclasses import dataclass, field
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from lapel import InputError
from lapel_web.auth.login_links import PASSWORD_PATH
from lapel_web.auth.passwords import SHORTEST, Welcome, WrongPasswordError
from lapel_web.auth.session_tokens import LIFETIMES, Purpose
from lapel_web.logins import Account, logins_of, on_hub
from lapel_web.pages.csrf import (
    Stranger,
    Text,
    check_csrf,
    cookie,
    cookie_name,
    csrf_token,
    render_form,
    set_cookie,
)
from lapel_web.pages.form_errors import REFUSALS, refused
from lapel_web.pages.render import render
from lapel_web.views.forget_requests import count_waiting

router = APIRouter()


@dataclass(frozen=True, slots=True)
class Visitor:
    account: Account
    session: str = field(repr=False)
    on_hub: bool

    @property
    def csrf(self) -> str:
        return csrf_token(self.session)

    @property
    def forget_requests(self) -> int:
        """How many wait for an answer on a hub."""
        return count_waiting(self.account.memory)


def _visitor(request: Request) -> Visitor:
    session = cookie(request, "session")
    if session and (account := logins_of(request).by_session(session)):
        return Visitor(account, session, on_hub(request))
    raise HTTPException(303, "Log in first", {"Location": "/login"})


LoggedIn = Annotated[Visitor, Depends(_visitor)]


def _poster(request: Request, visitor: LoggedIn, csrf: Text = "") -> Visitor:
    check_csrf(request, visitor.session, csrf)
    return visitor


Posted = Annotated[Visitor, Depends(_poster)]
"""A visitor who sent one of our own forms. Every page that changes something takes this."""


def id_of(request: Request, visitor: Visitor) -> str:
    if id := logins_of(request).id_named(visitor.account.name):
        return id
    raise HTTPException(303, "Log in first", {"Location": "/login"})


def confirm(request: Request, visitor: Visitor, password: str) -> None:
    """Ask for the password again. Raises one of `REFUSALS`."""
    logins_of(request).passwords.confirm(id_of(request, visitor), password, visitor.session)


def typed_twice(password: str, again: str) -> str:
    if password != again:
        raise InputError("The two passwords differ: type them again")
    return password


def let_in(request: Request, welcome: Welcome, address: str = "/") -> Response:
    response = RedirectResponse(address, 303)
    set_cookie(request, response, "session", welcome.session, LIFETIMES[Purpose.SESSION])
    set_cookie(request, response, "browser", welcome.browser, LIFETIMES[Purpose.BROWSER])
    return response


def logged_out(request: Request, address: str = "/login") -> Response:
    response = RedirectResponse(address, 303)
    response.delete_cookie(cookie_name(request, "session"))
    return response


@router.get("/login")
def login_form(request: Request, done: str = "") -> Response:
    return _login_form(request, "", "", deleted=done == "deleted")


@router.post("/login")
def log_in(request: Request, address: Stranger, name: Text = "", password: Text = "") -> Response:
    logins, name, browser = logins_of(request), name.strip(), cookie(request, "browser")
    try:
        welcome = logins.passwords.log_in(logins.id_named(name), name, password, address, browser)
        if welcome is None:
            wrong = "password" if on_hub(request) else "name or password"
            raise WrongPasswordError(f"Wrong {wrong}")
    except REFUSALS as error:
        return refused(error, partial(_login_form, request, name))
    return let_in(request, welcome)


@router.api_route(PASSWORD_PATH + "/{link_code}", methods=["GET", "HEAD"])
def password_form(request: Request, link_code: str) -> Response:
    """It spends nothing, since chat apps fetch a link to show a preview."""
    return _password_form(request, link_code, "")


@router.post(PASSWORD_PATH + "/{link_code}")
def set_password(
    request: Request, _: Stranger, link_code: str, password: Text = "", again: Text = ""
) -> Response:
    try:
        welcome = logins_of(request).passwords.accept(link_code, typed_twice(password, again))
    except REFUSALS as error:
        return refused(error, partial(_password_form, request, link_code))
    return let_in(request, welcome) if welcome else _dead_link(request)


@router.get("/login/{link_code}")
def walk_in(request: Request, link_code: str) -> Response:
    """The demo's link, which asks for nothing."""
    session = logins_of(request).redeem(link_code)
    if session is None:
        return _dead_link(request)
    response = RedirectResponse("/", 303)
    set_cookie(request, response, "session", session, LIFETIMES[Purpose.SESSION])
    return response


@router.post("/logout")
def log_out(request: Request, visitor: Posted) -> Response:
    logins_of(request).log_out(visitor.session)
    return logged_out(request)


def _login_form(request: Request, name: str, problem: str, *, deleted: bool = False) -> Response:
    return render_form(request, "login", name=name, problem=problem, deleted=deleted)


def _password_form(request: Request, link_code: str, problem: str) -> Response:
    logins = logins_of(request)
    id = logins.passwords.invited(link_code)
    if id is None:
        return _dead_link(request)
    return render_form(
        request,
        "password",
        action=request.url.path,
        name=logins.account(id).name,
        resetting=logins.passwords.is_set(id),
        shortest=SHORTEST,
        problem=problem,
    )


def _dead_link(request: Request) -> Response:
    return render("dead_link", 403, on_hub=on_hub(request))
