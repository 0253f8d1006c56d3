"""Cookies and CSRF tokens. Before login, a form's token comes from a cookie of its own."""

import hmac
import secrets
from datetime import timedelta
from typing import Annotated

from fastapi import Depends, Form, HTTPException, Request, Response

from lapel_web.logins import on_hub
from lapel_web.pages.render import render

FormText = Annotated[str, Form()]


def cookie_name(request: Request, purpose: str) -> str:
    """Cookies ignore the port, so a hub and a cloud on one machine need names of their own."""
    return f"lapel_hub_{purpose}" if on_hub(request) else f"lapel_{purpose}"


def cookie(request: Request, purpose: str) -> str:
    return request.cookies.get(cookie_name(request, purpose), "")


def set_cookie(
    request: Request,
    response: Response,
    purpose: str,
    value: str,
    lifetime: timedelta | None = None,
) -> None:
    # A Strict cookie would be left out when a link is opened from a mail or a chat.
    response.set_cookie(
        cookie_name(request, purpose),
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
    same_origin = request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    if not (
        same_origin and secret and csrf.isascii() and hmac.compare_digest(csrf, csrf_token(secret))
    ):
        raise HTTPException(403, "That form is out of date: reload the page and try again")


def render_form(request: Request, template: str, **values: object) -> Response:
    """Render a form for someone who is not logged in.

    The template gets `anonymous`, which `forms.form` takes in place of `user`.
    """
    secret = cookie(request, "form") or secrets.token_hex(24)
    values |= {"anonymous": {"csrf": csrf_token(secret)}, "on_hub": on_hub(request)}
    response = render(template, 200, **values)
    set_cookie(request, response, "form", secret)
    return response


def _checked_address(request: Request, csrf: FormText = "") -> str:
    check_csrf(request, cookie(request, "form"), csrf)
    return request.client.host if request.client else ""


AnonymousAddress = Annotated[str, Depends(_checked_address)]
"""The IP address of whoever sent a form from `render_form`. Its CSRF token has been checked."""
