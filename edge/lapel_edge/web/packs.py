"""The Packs pages: making a memory pack, and adding other people's."""

import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import Annotated, TypeVar

from fastapi import APIRouter, Depends, Form, Response, UploadFile
from fastapi.responses import RedirectResponse

from lapel import InputError, Memory, NotFoundError
from lapel.memory import Selection
from lapel.memory.packs import Draft, MadePack, Offer
from lapel.packs.choice import Choice
from lapel.packs.format import MAX_FILE_BYTES
from lapel.packs.hosting import CANNOT_RECALL
from lapel.types.kinds import EventType
from lapel_edge.uplink.packs import CloudPacks
from lapel_web.pages.csrf import FormText
from lapel_web.pages.form_errors import FORM_ERRORS, form_with_error
from lapel_web.pages.render import render
from lapel_web.pages.sessions import CsrfChecked, LoggedIn
from lapel_web.views.calendar import Calendar, parse_day

BODY_LIMITS = {"/packs/open": MAX_FILE_BYTES + 100_000}
_ERRORS = (*FORM_ERRORS, NotFoundError)
_WAIT_SECONDS = 1800

_T = TypeVar("_T")
Ticked = Annotated[bool, Form()]


@dataclass(frozen=True, slots=True)
class NewPackForm:
    """The form, as it was typed."""

    title: FormText = ""
    maker: FormText = ""
    kinds: Annotated[tuple[str, ...], Form()] = ()
    search: FormText = ""
    topic: FormText = ""
    person: FormText = ""
    conversation: FormText = ""
    since: FormText = ""
    until: FormText = ""
    """The last day that counts."""
    others: Ticked = False
    outdated: Ticked = False
    to: FormText = ""
    cloud: FormText = ""
    """Empty, "host" or "publish"."""

    def choice(self, calendar: Calendar) -> Choice:
        return Choice(
            kinds=tuple(self.kinds),
            topic=self.topic.strip() or None,
            person=self.person.strip() or None,
            conversation=self.conversation.strip() or None,
            since=calendar.day(parse_day(self.since)).since if self.since else None,
            until=calendar.day(parse_day(self.until)).until if self.until else None,
            search=self.search.strip() or None,
            others=self.others,
            outdated=self.outdated,
        )


@dataclass(frozen=True, slots=True)
class _ToCreate:
    draft: Draft
    form: NewPackForm


@dataclass(frozen=True, slots=True)
class _ToAdd:
    offer: Offer
    subscribe: bool = False
    passphrase: str | None = field(default=None, repr=False)


class _Waiting:
    """What a page has shown, until the user confirms it. Only the latest is kept, in memory."""

    def __init__(self) -> None:
        self._kept: dict[str, object] = {}

    def keep(self, value: object) -> str:
        self._kept = kept = {(token := secrets.token_hex(16)): value}
        expiry = threading.Timer(_WAIT_SECONDS, kept.clear)
        expiry.daemon = True
        expiry.start()
        return token

    def get(self, token: str, kind: type[_T]) -> _T:
        if isinstance(value := self._kept.get(token), kind):
            return value
        raise InputError("That page is out of date, and nothing was changed: start again")

    def take(self, token: str, kind: type[_T]) -> _T:
        value = self.get(token, kind)
        self._kept.clear()
        return value


def packs_router() -> APIRouter:
    router = APIRouter()
    for part in (_overview_router(), _adding_router(_Waiting()), _making_router(_Waiting())):
        router.include_router(part)
    return router


def _overview_router() -> APIRouter:
    router = APIRouter()

    @router.get("/packs")
    def packs_page(user: LoggedIn) -> Response:
        return _overview(user)

    @router.get("/packs/contents")
    def contents_page(user: LoggedIn, name: str) -> Response:
        packs = user.account.memory.packs
        return render("pack", user=user, pack=packs.named(name), records=packs.records(name))

    @router.post("/packs/remove")
    def remove(user: CsrfChecked, name: FormText = "") -> Response:
        return _done(user, lambda memory: memory.packs.remove(name))

    @router.post("/packs/discard")
    def discard(user: CsrfChecked, id: FormText = "") -> Response:
        return _done(user, lambda memory: memory.packs.drop_made(_title_of(id, memory)))

    @router.post("/packs/withdraw")
    def withdraw(user: CsrfChecked, id: FormText = "") -> Response:
        return _done(user, lambda memory: CloudPacks(memory).withdraw(_title_of(id, memory)))

    @router.post("/packs/fetch")
    def fetch(user: CsrfChecked) -> Response:
        return _done(user, lambda memory: CloudPacks(memory).fetch_all())

    return router


def _adding_router(waiting: _Waiting) -> APIRouter:
    router = APIRouter()

    def preview(user: LoggedIn, opened: Callable[[Memory], _ToAdd]) -> Response:
        try:
            to_add = opened(user.account.memory)
        except _ERRORS as error:
            return form_with_error(error, partial(_overview, user))
        values = {"offer": to_add.offer, "subscribe": to_add.subscribe}
        return render("pack_offer", 200, user=user, token=waiting.keep(to_add), **values)

    @router.post("/packs/open")
    def open_file(
        user: CsrfChecked, file: UploadFile, name: FormText = "", passphrase: FormText = ""
    ) -> Response:
        content = file.file.read(MAX_FILE_BYTES + 1)
        return preview(user, lambda memory: _ToAdd(memory.packs.open(content, name, passphrase)))

    @router.get("/packs/published")
    def published_page(user: LoggedIn) -> Response:
        try:
            listings = CloudPacks(user.account.memory).published()
        except _ERRORS as error:
            return form_with_error(error, partial(_overview, user))
        return render("published_packs", user=user, published=listings)

    @router.post("/packs/subscribe")
    def open_hosted(
        user: CsrfChecked, id: FormText = "", name: FormText = "", passphrase: FormText = ""
    ) -> Response:
        def opened(memory: Memory) -> _ToAdd:
            return _ToAdd(CloudPacks(memory).open(id, name, passphrase), True, passphrase or None)

        return preview(user, opened)

    @router.post("/packs/add")
    def add(user: CsrfChecked, token: FormText = "") -> Response:
        def added(memory: Memory) -> None:
            to_add = waiting.take(token, _ToAdd)
            if to_add.subscribe:
                CloudPacks(memory).subscribe(to_add.offer, to_add.passphrase)
            else:
                memory.packs.add(to_add.offer)

        return _done(user, added)

    return router


def _making_router(waiting: _Waiting) -> APIRouter:
    router = APIRouter()

    @router.get("/packs/new")
    def new_page(user: LoggedIn, title: str = "") -> Response:
        memory = user.account.memory
        return _new(user, _form_of(memory.packs.made_as(title), memory) if title else NewPackForm())

    @router.post("/packs/new")
    def preview(
        user: CsrfChecked, form: Annotated[NewPackForm, Depends()], passphrase: FormText = ""
    ) -> Response:
        memory = user.account.memory
        try:
            if form.cloud:
                CloudPacks(memory).pairing()
            draft = memory.packs.draft(
                form.title,
                form.choice(Calendar(memory)),
                to=form.to.replace(",", " ").split(),
                passphrase=passphrase or None,
                maker=form.maker.strip(),
            )
        except _ERRORS as error:
            return form_with_error(error, partial(_new, user, form))
        token = waiting.keep(_ToCreate(draft, form))
        return render("pack_draft", user=user, draft=draft, cloud=form.cloud, token=token)

    @router.post("/packs/create")
    def create(user: CsrfChecked, token: FormText = "") -> Response:
        memory, form = user.account.memory, NewPackForm()
        try:
            confirmed = waiting.take(token, _ToCreate)
            form = confirmed.form
            made, file = memory.packs.create(confirmed.draft)
            if form.cloud:
                made = CloudPacks(memory).host(made, file, publish=form.cloud == "publish")
        except _ERRORS as error:
            return form_with_error(error, partial(_new, user, form))
        values = {"made": made, "hosted": bool(form.cloud), "token": waiting.keep(file)}
        return render("pack_made", 200, user=user, **values)

    @router.get("/packs/download")
    def download(user: LoggedIn, token: str = "") -> Response:
        """Its name says nothing of it, since browsers keep and sync their lists of downloads."""
        headers = {"Content-Disposition": 'attachment; filename="memories.lapel-pack"'}
        return Response(waiting.get(token, bytes), 200, headers, "application/octet-stream")

    return router


def _done(user: LoggedIn, change: Callable[[Memory], object]) -> Response:
    try:
        change(user.account.memory)
    except _ERRORS as error:
        return form_with_error(error, partial(_overview, user))
    return RedirectResponse("/packs", 303)


def _title_of(id: str, memory: Memory) -> str:
    for each in memory.packs.made():
        if each.id == id:
            return each.title
    raise NotFoundError("That pack has been discarded")


def _overview(user: LoggedIn, problem: str = "") -> Response:
    memory = user.account.memory
    packs = memory.packs
    return render(
        "packs",
        user=user,
        problem=problem,
        added=packs.all(),
        made=[(each, packs.gone_from(each)) for each in packs.made()],
        key=packs.key,
        signer=packs.signer,
        has_cloud=memory.sync.pairing() is not None,
        warning=CANNOT_RECALL,
    )


def _new(user: LoggedIn, form: NewPackForm, problem: str = "") -> Response:
    memory = user.account.memory
    talks = memory.page(Selection(event_type=EventType.CONVERSATION), private=False).items
    return render(
        "pack_new",
        user=user,
        form=form,
        problem=problem,
        topics={topic: topic.capitalize() for topic in memory.tree()},
        conversations={each.conversation: f"{each.at:%F} {each.title}" for each in talks},
        has_cloud=memory.sync.pairing() is not None,
    )


def _form_of(made: MadePack, memory: Memory) -> NewPackForm:
    choice, zone = made.choice or Choice(), memory.zone
    return NewPackForm(
        title=made.title,
        maker=made.maker or "",
        kinds=choice.kinds,
        search=choice.search or "",
        topic=choice.topic or "",
        person=choice.person or "",
        conversation=choice.conversation or "",
        since=f"{choice.since.astimezone(zone):%F}" if choice.since else "",
        until=f"{(choice.until - timedelta.resolution).astimezone(zone):%F}"
        if choice.until
        else "",
        others=choice.others,
        outdated=choice.outdated,
        to="\n".join(made.recipients),
        cloud="publish" if made.published else "host" if made.hosted else "",
    )
