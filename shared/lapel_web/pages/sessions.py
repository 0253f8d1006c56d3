"""Logging in with a password or a one-time link, and out again."""

import re
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from lapel import InputError, Record
from lapel_web.auth.login_links import PASSWORD_PATH
from lapel_web.auth.passwords import MIN_PASSWORD_LENGTH, LoginCookies, WrongPasswordError
from lapel_web.auth.session_tokens import LIFETIMES, Purpose
from lapel_web.logins import Account, logins_of, on_hub
from lapel_web.pages.csrf import (
    AnonymousAddress,
    FormText,
    check_csrf,
    cookie,
    cookie_name,
    csrf_token,
    render_form,
    set_cookie,
)
from lapel_web.pages.form_errors import FORM_ERRORS, form_with_error
from lapel_web.pages.render import render
from lapel_web.views.forget_requests import count_waiting

_OWN_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")

router = APIRouter()


@dataclass(frozen=True, slots=True)
class WebUser:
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

    def can_hear(self, record: Record) -> bool:
        """Whether this hub keeps audio of the turn, or of a turn that states the record."""
        audio = self.account.memory.audio
        return self.on_hub and audio.is_on and bool(audio.turns_behind(record))


def _logged_in(request: Request) -> WebUser:
    session = cookie(request, "session")
    if session and (account := logins_of(request).by_session(session)):
        return WebUser(account, session, on_hub(request))
    raise HTTPException(303, "Log in first", {"Location": _login_address(request)})


def _login_address(request: Request) -> str:
    """It names the page that was asked for, to which logging in then leads."""
    asked = b"?".join(filter(None, [request.scope["raw_path"], request.scope["query_string"]]))
    is_a_page = request.method == "GET" and asked != b"/"
    return f"/login?{urlencode({'next': asked})}" if is_a_page else "/login"


LoggedIn = Annotated[WebUser, Depends(_logged_in)]
"""The user whose session cookie the request carries. Anyone else is sent to the login page."""


def _csrf_checked(request: Request, user: LoggedIn, csrf: FormText = "") -> WebUser:
    check_csrf(request, user.session, csrf)
    return user


CsrfChecked = Annotated[WebUser, Depends(_csrf_checked)]
"""`LoggedIn`, with the form's CSRF token checked. Every page that changes something takes this."""


def account_id(request: Request, user: WebUser) -> str:
    if id := logins_of(request).id_named(user.account.name):
        return id
    raise HTTPException(303, "Log in first", {"Location": "/login"})


def confirm_password(request: Request, user: WebUser, password: str) -> None:
    """Check the password that a sensitive form asks for again. Raises one of `FORM_ERRORS`."""
    logins_of(request).passwords.confirm(account_id(request, user), password, user.session)


def typed_twice(password: str, again: str) -> str:
    if password != again:
        raise InputError("The two passwords differ: type them again")
    return password


def logged_in_redirect(request: Request, cookies: LoginCookies, address: str = "/") -> Response:
    response = RedirectResponse(address, 303)
    set_cookie(request, response, "session", cookies.session, LIFETIMES[Purpose.SESSION])
    set_cookie(request, response, "browser", cookies.browser, LIFETIMES[Purpose.BROWSER])
    return response


def logged_out_redirect(request: Request, address: str = "/login") -> Response:
    response = RedirectResponse(address, 303)
    response.delete_cookie(cookie_name(request, "session"))
    return response


@router.get("/login")
def login_form(request: Request, done: str = "", next: str = "") -> Response:
    return _login_form(request, "", next, "", deleted=done == "deleted")


@router.post("/login")
def log_in(
    request: Request,
    address: AnonymousAddress,
    name: FormText = "",
    password: FormText = "",
    next: FormText = "",
) -> Response:
    logins, name, browser = logins_of(request), name.strip(), cookie(request, "browser")
    id = logins.id_named(name)
    try:
        if on_hub(request) and id and not logins.passwords.is_set(id):
            raise WrongPasswordError("This hub has no password yet: set one as shown below")
        cookies = logins.passwords.log_in(id, name, password, address, browser)
        if cookies is None:
            wrong = "password" if on_hub(request) else "name or password"
            raise WrongPasswordError(f"Wrong {wrong}")
    except FORM_ERRORS as error:
        return form_with_error(error, partial(_login_form, request, name, next))
    return logged_in_redirect(request, cookies, next if _OWN_ADDRESS.fullmatch(next) else "/")


@router.api_route(PASSWORD_PATH + "/{link_code}", methods=["GET", "HEAD"])
def password_form(request: Request, link_code: str) -> Response:
    """It does not use the link up, since chat apps fetch a link to show a preview."""
    return _password_form(request, link_code, "")


@router.post(PASSWORD_PATH + "/{link_code}")
def set_password(
    request: Request,
    _: AnonymousAddress,
    link_code: str,
    password: FormText = "",
    again: FormText = "",
) -> Response:
    try:
        cookies = logins_of(request).passwords.accept(link_code, typed_twice(password, again))
    except FORM_ERRORS as error:
        return form_with_error(error, partial(_password_form, request, link_code))
    return logged_in_redirect(request, cookies) if cookies else _dead_link(request)


@router.get("/login/{link_code}")
def log_in_by_link(request: Request, link_code: str) -> Response:
    """Log in by a link that needs no password, as the demo does."""
    session = logins_of(request).redeem(link_code)
    if session is None:
        return _dead_link(request)
    response = RedirectResponse("/", 303)
    set_cookie(request, response, "session", session, LIFETIMES[Purpose.SESSION])
    return response


@router.post("/logout")
def log_out(request: Request, user: CsrfChecked) -> Response:
    logins_of(request).log_out(user.session)
    return logged_out_redirect(request)


def _login_form(
    request: Request, name: str, next: str, problem: str, *, deleted: bool = False
) -> Response:
    return render_form(request, "login", name=name, next=next, problem=problem, deleted=deleted)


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
        shortest=MIN_PASSWORD_LENGTH,
        problem=problem,
    )


def _dead_link(request: Request) -> Response:
    return render("dead_link", 403, on_hub=on_hub(request))
