"""The Settings page: the name, tokens, the password, export, and limits and usage."""

from functools import partial
from itertools import chain
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse, StreamingResponse

from lapel import InputError
from lapel.exports import FORMATS, export
from lapel_web.auth.api_tokens import TokenInfo, TokenScope
from lapel_web.auth.passwords import MIN_PASSWORD_LENGTH
from lapel_web.logins import logins_of
from lapel_web.pages.csrf import FormText
from lapel_web.pages.form_errors import FORM_ERRORS, form_with_error
from lapel_web.pages.render import render
from lapel_web.pages.sessions import (
    CsrfChecked,
    LoggedIn,
    WebUser,
    account_id,
    confirm_password,
    logged_in_redirect,
    typed_twice,
)
from lapel_web.views.assistants import assistants_of
from lapel_web.views.backend import Backend, CurrentBackend

Checkbox = Annotated[bool, Form()]

_NOTICES = {
    "named": "Your name is saved, and masked in all that may sync.",
    "revoked": "The token is revoked, and no longer works.",
    "disconnected": "The assistant is revoked, and gets nothing more.",
    "changed": "Your password is changed, and every other browser is logged out.",
}

router = APIRouter()


@router.get("/settings")
def settings(request: Request, user: LoggedIn, backend: CurrentBackend, done: str = "") -> Response:
    return settings_page(request, user, backend, notice=_NOTICES.get(done, ""))


def settings_page(
    request: Request,
    user: WebUser,
    backend: Backend,
    problem: str = "",
    *,
    form: str = "",
    notice: str = "",
    typed: dict[str, object] | None = None,
    made: tuple[TokenInfo, str] | None = None,
) -> Response:
    """Render the page. `form` names the form with the `problem`, and `typed` has its fields."""
    assistants = assistants_of(request)
    return render(
        "settings",
        user=user,
        names=[
            fact.object for fact in user.account.memory.privacy.name_facts() if not fact.outdated
        ],
        tokens=backend.tokens(user.account),
        assistants=assistants.of(user.account) if assistants else [],
        mcp_url=assistants.resource(request) if assistants else "",
        scopes=backend.scopes,
        usage=backend.usage(user.account),
        has_password=logins_of(request).passwords.is_set(account_id(request, user)),
        shortest=MIN_PASSWORD_LENGTH,
        problems={form: problem},
        notice=notice,
        typed=typed or {},
        made=made,
    )


@router.post("/settings/tokens")
def add_token(
    request: Request,
    user: CsrfChecked,
    backend: CurrentBackend,
    scope: Annotated[TokenScope, Form()],
    name: FormText = "",
    private: Checkbox = False,
) -> Response:
    """A name is required, so sending the form again makes no second token and shows none."""
    page = partial(settings_page, request, user, backend)
    try:
        made = backend.add_token(user.account, name.strip(), scope, private=private)
    except FORM_ERRORS as error:
        typed: dict[str, object] = {"name": name, "scope": scope, "token_private": private}
        return form_with_error(error, partial(page, form="token", typed=typed))
    return page(made=made)


@router.post("/settings/tokens/revoke")
def revoke_token(user: CsrfChecked, backend: CurrentBackend, name: FormText = "") -> Response:
    backend.revoke_token(user.account, name)
    return RedirectResponse("/settings?done=revoked#main", 303)


@router.post("/settings/password")
def change_password(
    request: Request,
    user: CsrfChecked,
    backend: CurrentBackend,
    current: FormText = "",
    password: FormText = "",
    again: FormText = "",
) -> Response:
    try:
        new = typed_twice(password, again)
        confirm_password(request, user, current)
        cookies = logins_of(request).passwords.set(account_id(request, user), new)
    except FORM_ERRORS as error:
        return form_with_error(
            error, partial(settings_page, request, user, backend, form="password")
        )
    return logged_in_redirect(request, cookies, "/settings?done=changed#main")


@router.post("/settings/export")
def download(
    request: Request,
    user: CsrfChecked,
    backend: CurrentBackend,
    format: FormText = "",
    private: Checkbox = False,
    vault: Checkbox = False,
    password: FormText = "",
) -> Response:
    try:
        if format not in FORMATS:
            raise InputError("Choose a format")
        if vault:
            confirm_password(request, user, password)
        pieces = export(user.account.memory, format, private=private, vault=vault)
        first = next(pieces, b"")  # now, since no error can be shown once streaming begins
    except FORM_ERRORS as error:
        typed: dict[str, object] = {"format": format, "private": private, "vault": vault}
        page = partial(settings_page, request, user, backend, form="export", typed=typed)
        return form_with_error(error, page)
    chosen = FORMATS[format]
    headers = {"Content-Disposition": f'attachment; filename="{chosen.file_name}"'}
    return StreamingResponse(chain([first], pieces), 200, headers, chosen.media_type)
