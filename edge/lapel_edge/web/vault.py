"""The vault's page. A value, or audio that says one, is only in the answer to a password form."""

from base64 import b64encode
from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from lapel import InputError, Kind, Memory, NotFoundError, Record
from lapel.memory import Selection
from lapel.memory.audio import AUDIO_TYPE, says_a_secret
from lapel_edge.web.logins import BROWSERS, HubLogins
from lapel_web.auth.session_tokens import Purpose
from lapel_web.pages.csrf import FormText
from lapel_web.pages.form_errors import FORM_ERRORS, form_with_error
from lapel_web.pages.render import render
from lapel_web.pages.sessions import CsrfChecked, LoggedIn, WebUser, confirm_password

PAGE_SIZE = 100

_SHOWN_SECONDS = 60
_PLAYED_MINUTES = 3
_MOST_PLAYED = 5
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
            _check_reveal(logins, request, user, ticket, password)
        except FORM_ERRORS as error:
            return form_with_error(error, partial(reveal_form, user, entry))
        page = render("reveal", user=user, entry=entry, value=memory.vault.reveal(id))
        page.headers["Refresh"] = f"{_SHOWN_SECONDS}; url=/vault"
        return page

    router.include_router(_listen_router(memory, logins))
    return router


def _listen_router(memory: Memory, logins: HubLogins) -> APIRouter:
    router = APIRouter()

    def listen_form(user: WebUser, record: Record, problem: str) -> Response:
        ticket = logins.session_tokens.issue(Purpose.REVEAL, BROWSERS)
        return render("listen", user=user, record=record, ticket=ticket, problem=problem)

    @router.get("/vault/{id}/listen")
    def ask_before_listening(user: LoggedIn, id: str) -> Response:
        """`id` is that of an entry, or of a turn that says one."""
        record, _ = _heard(memory, id)
        return listen_form(user, record, "")

    @router.post("/vault/{id}/listen")
    def listen(
        request: Request, user: CsrfChecked, id: str, ticket: FormText = "", password: FormText = ""
    ) -> Response:
        record, turns = _heard(memory, id)
        try:
            _check_reveal(logins, request, user, ticket, password)
        except FORM_ERRORS as error:
            return form_with_error(error, partial(listen_form, user, record))
        return _played_once(user, memory, record, turns)

    return router


def _check_reveal(
    logins: HubLogins, request: Request, user: WebUser, ticket: str, password: str
) -> None:
    if not logins.session_tokens.spend(Purpose.REVEAL, ticket):
        raise InputError("A secret is shown once: type your password again")
    confirm_password(request, user, password)


def _heard(memory: Memory, id: str) -> tuple[Record, list[Record]]:
    record = memory.get(id)
    turns = memory.audio.turns_behind(record)
    is_secret = record.kind is Kind.VAULT or (turns == [record] and says_a_secret(record))
    if not (turns and is_secret):
        raise NotFoundError("No audio of such a secret is kept")
    return record, turns[:_MOST_PLAYED]


def _played_once(user: WebUser, memory: Memory, record: Record, turns: list[Record]) -> Response:
    """The audio is in the page, so that it has no address from which to get it again."""
    files = memory.audio.reveal([turn.id for turn in turns])
    page = render(
        "listen",
        user=user,
        record=record,
        turns=turns,
        sounds=[f"data:{AUDIO_TYPE};base64,{b64encode(file).decode()}" for file in files],
        value=memory.vault.reveal(record.id) if record.kind is Kind.VAULT else None,
        minutes=_PLAYED_MINUTES,
    )
    page.headers["Refresh"] = f"{60 * _PLAYED_MINUTES}; url=/vault"
    return page


def _entry(memory: Memory, id: str) -> Record:
    entry = memory.get(id)
    if entry.kind is not Kind.VAULT:
        raise NotFoundError("The vault has no such entry")
    return entry
