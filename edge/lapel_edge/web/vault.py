"""The vault's page. A value is shown only in the answer to a form with the password."""

from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from lapel import InputError, Kind, Memory, NotFoundError, Record
from lapel_edge.web.logins import BROWSERS, HubLogins
from lapel_web.auth.session_tokens import Purpose
from lapel_web.pages.csrf import Text
from lapel_web.pages.form_errors import REFUSALS, refused
from lapel_web.pages.pagination import page_of
from lapel_web.pages.render import render
from lapel_web.pages.sessions import LoggedIn, Posted, Visitor, confirm

_SHOWN_SECONDS = 60
_NOTICES = {"unmasked": "The words are back, and will not be masked again."}


def vault_router(memory: Memory, logins: HubLogins) -> APIRouter:
    router = APIRouter()

    def asking(visitor: Visitor, entry: Record, problem: str) -> Response:
        """A browser sends a form again on reload, password and all, so each has a ticket."""
        ticket = logins.passes.issue(Purpose.REVEAL, BROWSERS)
        return render("reveal", visitor=visitor, entry=entry, ticket=ticket, problem=problem)

    @router.get("/vault")
    def entries(visitor: LoggedIn, cursor: str = "", done: str = "") -> Response:
        return render(
            "vault",
            visitor=visitor,
            page=page_of(visitor, Kind.VAULT, cursor),
            cursor=cursor,
            entries={each.record.id: each for each in memory.vault_entries()},
            names=memory.privacy.name_facts(),
            notice=_NOTICES.get(done, ""),
        )

    def confirming(visitor: Visitor, id: str, problem: str) -> Response:
        sentences = {each.record.id: each.sentence for each in memory.vault_entries()}
        record = next((fact for fact in memory.privacy.name_facts() if fact.id == id), None)
        record = record or _entry(memory, id)
        sentence = sentences.get(id, record.text)
        return render("unmask", visitor=visitor, record=record, sentence=sentence, problem=problem)

    @router.get("/vault/{id}/unmask")
    def ask_before_unmasking(visitor: LoggedIn, id: str) -> Response:
        return confirming(visitor, id, "")

    @router.post("/vault/{id}/unmask")
    def unmask(request: Request, visitor: Posted, id: str, password: Text = "") -> Response:
        """It shows the value in the memories, so it takes the password, as a reveal does."""
        try:
            confirm(request, visitor, password)
            memory.unmask(id)
        except REFUSALS as error:
            return refused(error, partial(confirming, visitor, id))
        return RedirectResponse("/vault?done=unmasked", 303)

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
