"""Forms for those who have no session yet. Their CSRF token rests on a cookie of its own."""

import hmac
import secrets
from datetime import timedelta
from typing import Annotated

from fastapi import Depends, Form, HTTPException, Request, Response

from lapel_web.logins import on_hub
from lapel_web.pages.render import render

Text = Annotated[str, Form()]


def cookie_name(request: Request, what: str) -> str:
    """Cookies ignore the port, so a hub and a cloud on one machine need names of their own."""
    return f"lapel_hub_{what}" if on_hub(request) else f"lapel_{what}"


def cookie(request: Request, what: str) -> str:
    return request.cookies.get(cookie_name(request, what), "")


def set_cookie(
    request: Request, response: Response, what: str, value: str, lifetime: timedelta | None = None
) -> None:
    # A Strict cookie would be left out when a link is opened from a mail or a chat.
    response.set_cookie(
        cookie_name(request, what),
        value,
        max_age=int(lifetime.total_seconds()) if lifetime else None,
        httponly=True,
        samesite="lax",
        secure=request.url.scheme == "https",
    )


def csrf_token(secret: str) -> str:
    """Only a holder of the cookie can work this out, and it does not give the cookie away."""
    return hmac.new(secret.encode(errors="replace"), b"csrf", "sha256").hexdigest()


def check_csrf(request: Request, secret: str, csrf: str) -> None:
    # A site on another port of this host could have set the cookie, but cannot set this header.
    ours = request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    if not (ours and secret and csrf.isascii() and hmac.compare_digest(csrf, csrf_token(secret))):
        raise HTTPException(403, "That form is out of date: reload the page and try again")


def render_form(request: Request, template: str, **values: object) -> Response:
    """The template gets `stranger`, which `forms.form` takes in place of a visitor."""
    secret = cookie(request, "form") or secrets.token_hex(24)
    values |= {"stranger": {"csrf": csrf_token(secret)}, "on_hub": on_hub(request)}
    response = render(template, 200, **values)
    set_cookie(request, response, "form", secret)
    return response


def _address(request: Request, csrf: Text = "") -> str:
    check_csrf(request, cookie(request, "form"), csrf)
    return request.client.host if request.client else ""


Stranger = Annotated[str, Depends(_address)]
"""The address of someone who sent a form that `render_form` made."""
