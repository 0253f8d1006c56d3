"""One memory: reading it, and editing, restoring and forgetting it."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Form, Query, Response
from fastapi.responses import RedirectResponse

from lapel.errors import InputError
from lapel.memory import entity_key
from lapel.memory.erasures import Erasure, Target
from lapel.privacy.cloud_consent import ConsentError
from lapel.privacy.redaction import is_summary
from lapel.sync.messages import ForgetRequest
from lapel.types.inputs import ME
from lapel.types.kinds import Kind
from lapel.types.records import Record
from lapel_web.pages.memory_detail import MemoryDetail
from lapel_web.pages.render import render
from lapel_web.pages.sessions import LoggedIn, Posted, Visitor
from lapel_web.views.forget_requests import progress
from lapel_web.views.thumbnails import thumbnail
from lapel_web.views.timeline import pictured

_SECRET = "[vault: "
_NOTICES = {
    "edited": "Saved. The earlier words are in its history.",
    "vaulted": "Saved. A secret in it was moved to the vault.",
    "dropped": "Saved. A secret in it was masked and not kept, since the cloud has no vault.",
    "restored": "Restored.",
    "released": "It is no longer private, and goes with the next sync.",
}
_OVERTAKEN = "This memory changed while you were editing. Save again to replace what it says now."

Count = Annotated[int, Query(ge=0, le=10**9)]
Typed = Annotated[str, Form()]

router = APIRouter()


@router.get("/memories/{id}")
def one_memory(visitor: LoggedIn, id: str, page: Count = 0, did: str = "") -> Response:
    return _story(visitor, id, page, notice=_NOTICES.get(did, ""))


def _story(
    visitor: Visitor, id: str, page: int = 0, *, notice: str = "", problem: str = ""
) -> Response:
    memory = visitor.account.memory
    story = MemoryDetail.of(memory, id, page)
    shown = [story.record, *(cited.record for cited in story.sources)]
    return render(
        "memory",
        400 if problem else 200,
        visitor=visitor,
        story=story,
        page=page,
        editable=_editable(story.record),
        pictured=pictured(memory, shown),
        notice=notice,
        problem=problem,
    )


def _editable(record: Record) -> bool:
    """A summary is shown by its parts, and a vault entry has a page of its own."""
    return record.kind is not Kind.VAULT and not is_summary(record)


def _back_to(id: str, did: str) -> Response:
    return RedirectResponse(f"/memories/{quote(id, safe='')}?did={did}", 303)


@router.get("/memories/{id}/thumbnail")
def picture(visitor: LoggedIn, id: str) -> Response:
    return thumbnail(visitor.account.memory, id)


@router.get("/memories/{id}/edit")
def edit_form(visitor: LoggedIn, id: str) -> Response:
    record = visitor.account.memory.get(id)
    return _form(visitor, record, record.text) if _editable(record) else _back_to(id, "")


@router.post("/memories/{id}/edit")
def edit(
    visitor: Posted,
    id: str,
    text: Typed = "",
    version: Typed = "",
    keep_in_cloud: Annotated[bool, Form()] = False,
) -> Response:
    memory = visitor.account.memory
    old, text = memory.get(id), text.replace("\r\n", "\n").strip()
    if text == old.text.replace("\r\n", "\n").strip():
        return _back_to(id, "")
    if version != str(old.version):
        return _form(visitor, old, text, _OVERTAKEN, 409)
    try:
        if not keep_in_cloud:
            memory.check_edit_for_cloud(old, text)
        new = memory.edit(id, text)
    except ConsentError as error:
        return _form(visitor, old, text, status=409, sensitive=error.topic)
    except InputError as error:
        return _form(visitor, old, text, str(error), 400)
    if new.text.count(_SECRET) > text.count(_SECRET):
        return _back_to(id, "vaulted" if visitor.on_hub else "dropped")
    return _back_to(id, "edited")


def _form(
    visitor: Visitor,
    record: Record,
    text: str,
    problem: str = "",
    status: int = 200,
    sensitive: str = "",
) -> Response:
    return render(
        "edit",
        status,
        visitor=visitor,
        record=record,
        text=text,
        problem=problem,
        sensitive=sensitive,
        overtaken=problem == _OVERTAKEN,
    )


@router.post("/memories/{id}/restore")
def restore(visitor: Posted, id: str, step: Annotated[int | None, Form()] = None) -> Response:
    try:
        restored = visitor.account.memory.restore(id, step)
    except InputError as error:
        return _story(visitor, id, problem=str(error))
    return _back_to(restored.id, "restored")


@router.get("/memories/{id}/forget")
def what_would_go(visitor: LoggedIn, id: str) -> Response:
    memory = visitor.account.memory
    record, erasure = memory.get(id), memory.forget(id, dry_run=True)
    return rehearsal(visitor, erasure, record=record)


def rehearsal(
    visitor: Visitor,
    erasure: Erasure,
    *,
    record: Record | None = None,
    person: str = "",
    request: ForgetRequest | None = None,
) -> Response:
    """A summary goes with any of its parts and is made again, so it is no loss to list."""
    memory = visitor.account.memory
    return render(
        "forget",
        visitor=visitor,
        record=record,
        whole=record and is_summary(record),
        person=person,
        request=request,
        zone=memory.zone,
        spooled=person and memory.erasures.may_cover_capture(Target(person=person)),
        erased=[each for each in erasure.erased if not is_summary(each)],
        blanked=erasure.blanked,
        summaries=sum(map(is_summary, erasure.erased)),
    )


@router.post("/memories/{id}/forget")
def forget(visitor: Posted, id: str) -> Response:
    erasure = visitor.account.memory.forget(id)
    return done(erasure)


@router.get("/forget")
def ask_about_person(visitor: LoggedIn, person: str) -> Response:
    return render("forget_person", visitor=visitor, person=_another(person))


@router.post("/forget/rehearsal")
def what_would_go_with(visitor: Posted, person: Typed = "") -> Response:
    """It reads every record while other writers wait, so no mere link may set it off."""
    erasure = visitor.account.memory.forget(person=_another(person), dry_run=True)
    return rehearsal(visitor, erasure, person=person)


@router.post("/forget")
def forget_person(visitor: Posted, person: Typed = "") -> Response:
    erasure = visitor.account.memory.forget(person=_another(person))
    return done(erasure)


def _another(person: str) -> str:
    if entity_key(person) == ME:
        raise InputError("That is you: forget single memories or conversations instead")
    return person


def done(erasure: Erasure) -> Response:
    erased, blanked = sum(not is_summary(each) for each in erasure.erased), len(erasure.blanked)
    return RedirectResponse(f"/forgotten?erased={erased}&blanked={blanked}", 303)


@router.get("/forget-requests")
def forget_requests(visitor: LoggedIn, declined: bool = False) -> Response:
    memory = visitor.account.memory
    shown = {"requests": progress(memory)[::-1], "zone": memory.zone, "declined": declined}
    return render("forget_requests", 200, visitor=visitor, **shown)


@router.get("/forgotten")
def forgotten(visitor: LoggedIn, erased: Count = 0, blanked: Count = 0) -> Response:
    return render("forgotten", visitor=visitor, erased=erased, blanked=blanked)
