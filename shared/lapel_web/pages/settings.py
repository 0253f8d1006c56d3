"""The Settings page: the name, tokens, the password, export, and limits and usage."""

from functools import partial
from itertools import chain
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse, StreamingResponse

from lapel import InputError
from lapel.exports import FORMATS, export
from lapel_web.auth.api_tokens import TokenInfo, TokenScope
from lapel_web.auth.passwords import SHORTEST
from lapel_web.logins import logins_of
from lapel_web.pages.csrf import Text
from lapel_web.pages.form_errors import REFUSALS, refused
from lapel_web.pages.render import render
from lapel_web.pages.sessions import (
    LoggedIn,
    Posted,
    Visitor,
    confirm,
    id_of,
    let_in,
    typed_twice,
)
from lapel_web.views.backend import Backend, Here

Ticked = Annotated[bool, Form()]

_DONE = {
    "named": "Your name is saved, and masked in all that may sync.",
    "revoked": "The token is revoked, and no longer works.",
    "changed": "Your password is changed, and every other browser is logged out.",
}

router = APIRouter()


@router.get("/settings")
def settings(request: Request, visitor: LoggedIn, premises: Here, done: str = "") -> Response:
    return settings_page(request, visitor, premises, notice=_DONE.get(done, ""))


def settings_page(
    request: Request,
    visitor: Visitor,
    premises: Backend,
    problem: str = "",
    *,
    form: str = "",
    notice: str = "",
    typed: dict[str, object] | None = None,
    made: tuple[TokenInfo, str] | None = None,
) -> Response:
    """`form` names the one that has the `problem`, and `typed` holds its fields."""
    return render(
        "settings",
        visitor=visitor,
        names=[
            fact.object for fact in visitor.account.memory.privacy.name_facts() if not fact.outdated
        ],
        tokens=premises.tokens(visitor.account),
        scopes=premises.scopes,
        usage=premises.usage(visitor.account),
        has_password=logins_of(request).passwords.is_set(id_of(request, visitor)),
        shortest=SHORTEST,
        problems={form: problem},
        notice=notice,
        typed=typed or {},
        made=made,
    )


@router.post("/settings/tokens")
def add_token(
    request: Request,
    visitor: Posted,
    premises: Here,
    scope: Annotated[TokenScope, Form()],
    name: Text = "",
    private: Ticked = False,
) -> Response:
    """A name is required, so sending the form again makes no second token and shows none."""
    page = partial(settings_page, request, visitor, premises)
    try:
        made = premises.add_token(visitor.account, name.strip(), scope, private=private)
    except REFUSALS as error:
        typed: dict[str, object] = {"name": name, "scope": scope, "token_private": private}
        return refused(error, partial(page, form="token", typed=typed))
    return page(made=made)


@router.post("/settings/tokens/revoke")
def revoke_token(visitor: Posted, premises: Here, name: Text = "") -> Response:
    premises.revoke_token(visitor.account, name)
    return RedirectResponse("/settings?done=revoked#main", 303)


@router.post("/settings/password")
def change_password(
    request: Request,
    visitor: Posted,
    premises: Here,
    current: Text = "",
    password: Text = "",
    again: Text = "",
) -> Response:
    try:
        new = typed_twice(password, again)
        confirm(request, visitor, current)
        welcome = logins_of(request).passwords.set(id_of(request, visitor), new)
    except REFUSALS as error:
        return refused(error, partial(settings_page, request, visitor, premises, form="password"))
    return let_in(request, welcome, "/settings?done=changed#main")


@router.post("/settings/export")
def download(
    request: Request,
    visitor: Posted,
    premises: Here,
    format: Text = "",
    private: Ticked = False,
    vault: Ticked = False,
    password: Text = "",
) -> Response:
    try:
        if format not in FORMATS:
            raise InputError("Choose a format")
        if vault:
            confirm(request, visitor, password)
        pieces = export(visitor.account.memory, format, private=private, vault=vault)
        first = next(pieces, b"")  # once the answer has begun, it can no longer be a refusal
    except REFUSALS as error:
        typed: dict[str, object] = {"format": format, "private": private, "vault": vault}
        page = partial(settings_page, request, visitor, premises, form="export", typed=typed)
        return refused(error, page)
    chosen = FORMATS[format]
    headers = {"Content-Disposition": f'attachment; filename="{chosen.file_name}"'}
    return StreamingResponse(chain([first], pieces), 200, headers, chosen.media_type)
