"""The vault's page. A value is shown only in the answer to a form with the password."""

from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from lapel import InputError, Kind, Memory, NotFoundError, Record
from lapel.memory import Selection
from lapel_edge.web.logins import BROWSERS, HubLogins
from lapel_web.auth.session_tokens import Purpose
from lapel_web.pages.csrf import FormText
from lapel_web.pages.form_errors import FORM_ERRORS, form_with_error
from lapel_web.pages.render import render
from lapel_web.pages.sessions import CsrfChecked, LoggedIn, WebUser, confirm_password

PAGE_SIZE = 100

_SHOWN_SECONDS = 60
_NOTICES = {"unmasked": "The words are back, and will not be masked again."}


def vault_router(memory: Memory, logins: HubLogins) -> APIRouter:
    router = APIRouter()

    def reveal_form(user: WebUser, entry: Record, problem: str) -> Response:
        """The password form. Its ticket works once, since a reload sends the password again."""
        ticket = logins.session_tokens.issue(Purpose.REVEAL, BROWSERS)
        return render("reveal", user=user, entry=entry, ticket=ticket, problem=problem)

    @router.get("/vault")
    def entries(user: LoggedIn, cursor: str = "", done: str = "") -> Response:
        return render(
            "vault",
            user=user,
            page=memory.page(Selection(kinds=[Kind.VAULT]), PAGE_SIZE, cursor),
            cursor=cursor,
            entries={each.record.id: each for each in memory.vault_entries()},
            names=memory.privacy.name_facts(),
            notice=_NOTICES.get(done, ""),
        )

    def unmask_form(user: WebUser, id: str, problem: str) -> Response:
        sentences = {each.record.id: each.sentence for each in memory.vault_entries()}
        record = next((fact for fact in memory.privacy.name_facts() if fact.id == id), None)
        record = record or _entry(memory, id)
        sentence = sentences.get(id, record.text)
        return render("unmask", user=user, record=record, sentence=sentence, problem=problem)

    @router.get("/vault/{id}/unmask")
    def ask_before_unmasking(user: LoggedIn, id: str) -> Response:
        return unmask_form(user, id, "")

    @router.post("/vault/{id}/unmask")
    def unmask(request: Request, user: CsrfChecked, id: str, password: FormText = "") -> Response:
        """It shows the value in the memories, so it takes the password, as a reveal does."""
        try:
            confirm_password(request, user, password)
            memory.unmask(id)
        except FORM_ERRORS as error:
            return form_with_error(error, partial(unmask_form, user, id))
        return RedirectResponse("/vault?done=unmasked", 303)

    @router.get("/vault/{id}")
    def ask_for_password(user: LoggedIn, id: str) -> Response:
        return reveal_form(user, _entry(memory, id), "")

    @router.post("/vault/{id}")
    def reveal(
        request: Request, user: CsrfChecked, id: str, ticket: FormText = "", password: FormText = ""
    ) -> Response:
        entry = _entry(memory, id)
        try:
            if not logins.session_tokens.spend(Purpose.REVEAL, ticket):
                raise InputError("A secret is shown once: type your password again")
            confirm_password(request, user, password)
        except FORM_ERRORS as error:
            return form_with_error(error, partial(reveal_form, user, entry))
        page = render("reveal", user=user, entry=entry, value=memory.vault.reveal(id))
        page.headers["Refresh"] = f"{_SHOWN_SECONDS}; url=/vault"
        return page

    return router


def _entry(memory: Memory, id: str) -> Record:
    entry = memory.get(id)
    if entry.kind is not Kind.VAULT:
        raise NotFoundError("The vault has no such entry")
    return entry
