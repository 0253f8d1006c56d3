"""The vault's page. A value is shown only in the answer to a form with the password."""

from functools import partial

from fastapi import APIRouter, Request, Response

from lapel import InputError, Kind, Memory, NotFoundError, Record
from lapel_edge.web.logins import BROWSERS, HubLogins
from lapel_web.pages.paging import page_of
from lapel_web.pages.refusals import REFUSALS, refused
from lapel_web.pages.rendering import render
from lapel_web.pages.sessions import LoggedIn, Posted, Visitor, confirm
from lapel_web.pages.strangers import Text
from lapel_web.passes import Purpose

_SHOWN_SECONDS = 60


def vault_router(memory: Memory, logins: HubLogins) -> APIRouter:
    router = APIRouter()

    def asking(visitor: Visitor, entry: Record, problem: str) -> Response:
        """A browser sends a form again on reload, password and all, so each has a ticket."""
        ticket = logins.passes.issue(Purpose.REVEAL, BROWSERS)
        return render("reveal", visitor=visitor, entry=entry, ticket=ticket, problem=problem)

    @router.get("/vault")
    def entries(visitor: LoggedIn, cursor: str = "") -> Response:
        page = page_of(visitor, Kind.VAULT, cursor)
        return render("vault", visitor=visitor, page=page, cursor=cursor)

    @router.get("/vault/{id}")
    def ask_for_password(visitor: LoggedIn, id: str) -> Response:
        return asking(visitor, _entry(memory, id), "")

    @router.post("/vault/{id}")
    def reveal(
        request: Request, visitor: Posted, id: str, ticket: Text = "", password: Text = ""
    ) -> Response:
        entry = _entry(memory, id)
        try:
            if not logins.passes.spend(Purpose.REVEAL, ticket):
                raise InputError("A secret is shown once: type your password again")
            confirm(request, visitor, password)
        except REFUSALS as error:
            return refused(error, partial(asking, visitor, entry))
        page = render("reveal", visitor=visitor, entry=entry, value=memory.vault.reveal(id))
        page.headers["Refresh"] = f"{_SHOWN_SECONDS}; url=/vault"
        return page

    return router


def _entry(memory: Memory, id: str) -> Record:
    entry = memory.get(id)
    if entry.kind is not Kind.VAULT:
        raise NotFoundError("The vault has no such entry")
    return entry
