"""One memory: reading it, and editing, restoring and forgetting it."""

from dataclasses import replace
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Form, Query, Response
from fastapi.responses import RedirectResponse

from lapel.errors import InputError
from lapel.memory import entity_key
from lapel.memory.erasures import Erasure, Target
from lapel.privacy.cloud_consent import ConsentError
from lapel.privacy.redaction import is_summary
from lapel.sync.messages import ForgetRequest
from lapel.types.display import shown
from lapel.types.inputs import ME
from lapel.types.kinds import Kind
from lapel.types.records import Record
from lapel_web.pages.csrf import FormText
from lapel_web.pages.memory_detail import MemoryDetail
from lapel_web.pages.render import render
from lapel_web.pages.sessions import CsrfChecked, LoggedIn, WebUser
from lapel_web.views.forget_requests import request_statuses
from lapel_web.views.timeline import pictured, thumbnail

_SECRET = "[vault: "
_MOST_TICKS = 900  # a form may have 1,000 fields
_NOTICES = {
    "edited": "Saved. The earlier words are in its history.",
    "vaulted": "Saved. A secret in it was moved to the vault.",
    "dropped": "Saved. A secret in it was masked and not kept, since the cloud has no vault.",
    "relabelled": "The speaker was changed, and the turn filed again. The Voices page can undo it.",
    "restored": "Restored.",
    "both": "Restored. Both facts hold.",
    "released": "It is no longer private, and goes with the next sync.",
}
_WITHDRAWN = (
    "Its words now make it private: it stays on this hub, and leaves the cloud at the next sync."
)
_EDIT_CONFLICT = (
    "This memory changed while you were editing. Save again to replace what it says now."
)

Count = Annotated[int, Query(ge=0, le=10**9)]

router = APIRouter()


def _unticked(
    offered: FormText = "", erase: Annotated[list[str] | None, Form()] = None
) -> list[str]:
    ticked = set(erase or ())
    return [id for id in offered.split() if id not in ticked]


Unticked = Annotated[list[str], Depends(_unticked)]
"""The ids of the records that the user unticked in a preview, and so keeps."""


@router.get("/memories/{id}")
def one_memory(
    user: LoggedIn, id: str, page: Count = 0, did: str = "", withdrawn: bool = False
) -> Response:
    notice = f"{_NOTICES.get(did, '')} {_WITHDRAWN * withdrawn}"
    return render_memory(user, id, page, notice=notice.strip())


def render_memory(
    user: WebUser, id: str, page: int = 0, *, notice: str = "", problem: str = ""
) -> Response:
    memory = user.account.memory
    detail = MemoryDetail.of(memory, id, page)
    records = [detail.record, *(cited.record for cited in detail.sources)]
    return render(
        "memory",
        400 if problem else 200,
        user=user,
        detail=detail,
        page=page,
        editable=_editable(detail.record),
        pictured=pictured(memory, records),
        notice=notice,
        problem=problem,
    )


def _editable(record: Record) -> bool:
    """Not a summary, whose page shows its parts, nor a vault entry, which has its own page."""
    return record.kind is not Kind.VAULT and not (is_summary(record) or record.is_dismissed)


def _back_to(id: str, did: str, withdrawn: bool = False) -> Response:
    query = f"did={did}{'&withdrawn=1' * withdrawn}"
    return RedirectResponse(f"/memories/{quote(id, safe='')}?{query}", 303)


@router.get("/memories/{id}/thumbnail")
def picture(user: LoggedIn, id: str) -> Response:
    return thumbnail(user.account.memory, id)


@router.get("/memories/{id}/edit")
def edit_form(user: LoggedIn, id: str) -> Response:
    record = user.account.memory.get(id)
    if record.owner:
        own = quote(id, safe="")
        return RedirectResponse(f"/commitments/{own}/edit?back=/memories/{own}", 303)
    return _render_edit_form(user, record, shown(record)) if _editable(record) else _back_to(id, "")


@router.post("/memories/{id}/edit")
def edit(
    user: CsrfChecked,
    id: str,
    text: FormText = "",
    version: FormText = "",
    keep_in_cloud: Annotated[bool, Form()] = False,
) -> Response:
    memory = user.account.memory
    old, text = memory.get(id), text.replace("\r\n", "\n").strip()
    if text == shown(old).replace("\r\n", "\n").strip():
        return _back_to(id, "")
    if version != str(old.version):
        return _render_edit_form(user, old, text, _EDIT_CONFLICT, 409)
    try:
        if not keep_in_cloud:
            memory.check_edit_for_cloud(old, text)
        new = memory.edit(id, text)
    except ConsentError as error:
        return _render_edit_form(user, old, text, status=409, sensitive=error.topic)
    except InputError as error:
        return _render_edit_form(user, old, text, str(error), 400)
    withdrawn = old.may_sync and new.private
    if new.text.count(_SECRET) > text.count(_SECRET):
        return _back_to(id, "vaulted" if user.on_hub else "dropped", withdrawn)
    return _back_to(id, "edited", withdrawn)


def _render_edit_form(
    user: WebUser,
    record: Record,
    text: str,
    problem: str = "",
    status: int = 200,
    sensitive: str = "",
) -> Response:
    return render(
        "edit",
        status,
        user=user,
        record=record,
        text=text,
        problem=problem,
        sensitive=sensitive,
        overtaken=problem == _EDIT_CONFLICT,
    )


@router.post("/memories/{id}/restore")
def restore(
    user: CsrfChecked,
    id: str,
    step: Annotated[int | None, Form()] = None,
    both: Annotated[bool, Form()] = False,
) -> Response:
    old = user.account.memory.get(id)
    try:
        restored = user.account.memory.restore(id, step, both=both)
    except InputError as error:
        return render_memory(user, id, problem=str(error))
    return _back_to(restored.id, "both" if both else "restored", old.may_sync and restored.private)


@router.get("/memories/{id}/forget")
def preview_forget(user: LoggedIn, id: str) -> Response:
    memory = user.account.memory
    record, erasure = memory.get(id), memory.forget(id, dry_run=True)
    return erasure_preview(user, erasure, record=record)


def erasure_preview(
    user: WebUser,
    erasure: Erasure,
    *,
    record: Record | None = None,
    person: str = "",
    label: str = "",
    request: ForgetRequest | None = None,
) -> Response:
    """The page that previews an erasure.

    Summaries are counted but not listed: each goes with any of its parts and is made again.
    """
    memory = user.account.memory
    erased = [each for each in erasure.erased if not is_summary(each)]
    of_a_person = person or (request and request.what == "person")
    told = [each for each in erased if of_a_person and not each.sources]
    tickable = sorted(told, key=lambda each: each.id not in erasure.doubtful)[:_MOST_TICKS]
    ticked = {each.id for each in tickable}
    return render(
        "forget",
        user=user,
        record=record,
        whole=record and is_summary(record),
        person=person,
        request=request,
        zone=memory.zone,
        spooled=person and memory.erasures.may_cover_capture(Target(person=person)),
        label=label,
        tickable=tickable,
        doubtful=erasure.doubtful,
        kept=memory.get_all(erasure.kept),
        erased=[each for each in erased if each.id not in ticked],
        blanked=erasure.blanked,
        reinstated=[replace(e, valid_until=None) for e in memory.get_all(erasure.reinstated)],
        repeats=memory.get_all(erasure.repeats),
        summaries=sum(map(is_summary, erasure.erased)),
    )


@router.post("/memories/{id}/forget")
def forget(
    user: CsrfChecked, id: str, also: Annotated[list[str] | None, Form()] = None
) -> Response:
    """`also` has the ids of the replies that were ticked in the preview."""
    memory = user.account.memory
    first = memory.forget(id)
    replies = [memory.forget(each) for each in first.repeats if each in (also or ())]
    return forgotten_redirect(first, *replies)


@router.get("/forget")
def ask_about_person(user: LoggedIn, person: str) -> Response:
    found = user.account.memory.people.matching(_not_the_wearer(person))
    return render("forget_person", user=user, person=person, found=found)


@router.post("/forget/rehearsal")
def preview_forget_person(user: CsrfChecked, person: FormText = "") -> Response:
    """A POST, not a link: the dry run takes a while for someone who is in many records."""
    erasure = user.account.memory.forget(person=_not_the_wearer(person), dry_run=True)
    found = user.account.memory.people.matching(person)
    return erasure_preview(user, erasure, person=person, label=found[0].label if found else person)


@router.post("/forget")
def forget_person(user: CsrfChecked, keep: Unticked, person: FormText = "") -> Response:
    erasure = user.account.memory.forget(person=_not_the_wearer(person), keep=keep)
    return forgotten_redirect(erasure)


def _not_the_wearer(person: str) -> str:
    if entity_key(person) == ME:
        raise InputError("That is you: forget single memories or conversations instead")
    return person


def forgotten_redirect(*erasures: Erasure) -> Response:
    gone = {each.id for erasure in erasures for each in erasure.erased if not is_summary(each)}
    changed = {each.id for erasure in erasures for each in erasure.blanked}
    erased, blanked = len(gone), len(changed - gone)
    return RedirectResponse(f"/forgotten?erased={erased}&blanked={blanked}", 303)


@router.get("/forget-requests")
def forget_requests(user: LoggedIn, declined: bool = False) -> Response:
    memory = user.account.memory
    values = {"requests": request_statuses(memory)[::-1], "zone": memory.zone, "declined": declined}
    return render("forget_requests", 200, user=user, **values)


@router.get("/forgotten")
def forgotten(user: LoggedIn, erased: Count = 0, blanked: Count = 0) -> Response:
    return render("forgotten", user=user, erased=erased, blanked=blanked)
