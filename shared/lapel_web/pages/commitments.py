"""The to-do list: what was promised, to tick off and to edit."""

import re
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import groupby
from typing import Annotated, Literal
from urllib.parse import parse_qsl, quote, urlencode

from fastapi import APIRouter, Form, Query, Response
from fastapi.responses import RedirectResponse

from lapel import Memory
from lapel.errors import InputError
from lapel.memory import Keep, ToDoFilter, list_order, to_do_fields
from lapel.privacy.cloud_consent import ConsentError
from lapel.types.display import Due, shown, who
from lapel.types.inputs import ME
from lapel.types.kinds import EventType
from lapel.types.records import WEARER_SCOPE, Record
from lapel_web.pages.csrf import FormText
from lapel_web.pages.render import render
from lapel_web.pages.sessions import CsrfChecked, LoggedIn, WebUser
from lapel_web.views.calendar import Calendar

PAGE_SIZE = 30

Show = Literal["open", "mine", "theirs", "overdue", "today", "done"]

_OWN_PAGE = re.compile(r"/(?:[\w%-][\w%/.-]*)?", re.ASCII)
_NOTICES = {
    "saved": "Saved.",
    "private": "Saved. It is private now, so it stays on the hub and leaves the cloud.",
    "masked": "Saved. A secret in it was masked.",
}
_CONFLICT = "This to-do changed while you were editing. Save again to replace what it says now."

router = APIRouter()


@dataclass(frozen=True, slots=True)
class Shortlist:
    to_dos: list[Record]
    more: int


@dataclass(frozen=True, slots=True)
class _Typed:
    text: str
    owner: str
    due: str

    @classmethod
    def of(cls, to_do: Record) -> "_Typed":
        owner = "Me" if to_do.owner == ME else who(to_do.owner)
        return cls(shown(to_do).replace("\r\n", "\n").strip(), owner, str(to_do.due or ""))


@router.get("/commitments")
def commitments(
    user: LoggedIn,
    show: Show = "open",
    done: bool = False,
    page: Annotated[int, Query(ge=0, le=10**6)] = 0,
    ticked: str = "",
    did: str = "",
) -> Response:
    memory = user.account.memory
    today, show = Calendar(memory).today, "done" if done else show
    filters = _filters(today)
    counts = {name: memory.to_dos.count(each) for name, each in filters.items()}
    page = min(page, max(counts[show] - 1, 0) // PAGE_SIZE)
    listed = memory.to_dos.listed(filters[show], PAGE_SIZE, page * PAGE_SIZE)
    listed += _just_ticked(memory, listed, ticked)
    return render(
        "commitments",
        user=user,
        today=today,
        groups=_grouped(listed, today, is_done=show == "done"),
        show=show,
        counts=counts,
        page=page,
        has_more=counts[show] > (page + 1) * PAGE_SIZE,
        notice=_NOTICES.get(did, ""),
    )


@router.post("/commitments/{id}")
def tick(
    user: CsrfChecked,
    id: str,
    done: Annotated[bool, Form()] = True,
    back: Annotated[str, Form()] = "/",
) -> Response:
    user.account.memory.complete(id, done)
    return _back(back, id)


@router.get("/commitments/{id}/edit")
def edit_form(user: LoggedIn, id: str, back: str = "/commitments") -> Response:
    to_do_fields(to_do := user.account.memory.get(id))
    return _render_form(user, to_do, _Typed.of(to_do), back)


@router.post("/commitments/{id}/edit")
def edit(
    user: CsrfChecked,
    id: str,
    text: FormText = "",
    owner: FormText = "",
    due: FormText = "",
    version: FormText = "",
    back: FormText = "/commitments",
    keep_in_cloud: Annotated[bool, Form()] = False,
) -> Response:
    memory = user.account.memory
    to_do_fields(old := memory.get(id))
    typed, stored = _Typed(text.replace("\r\n", "\n").strip(), owner.strip(), due), _Typed.of(old)
    if typed != stored and version != str(old.version):
        return _render_form(user, old, typed, back, 409, problem=_CONFLICT)
    new_text = None if typed.text == stored.text else typed.text
    # Saving a guess confirms it, unless new words may name another day.
    keeps_due = typed.due == stored.due and new_text is not None
    try:
        if not keep_in_cloud:
            memory.check_edit_for_cloud(old, new_text)
        new = memory.edit_commitment(
            id,
            text=new_text,
            owner=None if typed.owner == stored.owner else typed.owner,
            due=Keep.KEEP if keeps_due else typed.due,
        )
    except ConsentError as error:
        return _render_form(user, old, typed, back, 409, sensitive=error.topic)
    except InputError as error:
        return _render_form(user, old, typed, back, 400, problem=str(error))
    is_masked = new.text.count("[vault: ") > typed.text.count("[vault: ")
    if new.private > old.private or is_masked:
        did = "masked" if is_masked else "private"
        return RedirectResponse(f"/commitments?did={did}", 303)
    return _back(back, id)


def most_pressing(memory: Memory, today: date, count: int, ticked: str, *, mine: bool) -> Shortlist:
    """By due date. However many are overdue, today's and tomorrow's keep half of the places."""
    every = ToDoFilter(mine=mine)
    soon = replace(every, due_from=today, due_to=today + timedelta(days=1))
    found = (*memory.to_dos.listed(soon, count // 2), *memory.to_dos.listed(every, count))
    listed = list({each.id: each for each in found}.values())[:count]
    listed += [e for e in _just_ticked(memory, listed, ticked) if (e.owner == ME) == mine]
    more = memory.to_dos.count(every) - sum(not each.done for each in listed)
    return Shortlist(sorted(listed, key=list_order), more)


def _filters(today: date) -> dict[Show, ToDoFilter]:
    return {
        "open": ToDoFilter(),
        "mine": ToDoFilter(mine=True),
        "theirs": ToDoFilter(mine=False),
        "overdue": ToDoFilter(due_to=today - timedelta(days=1)),
        "today": ToDoFilter(due_from=today, due_to=today),
        "done": ToDoFilter(done=True),
    }


def _grouped(listed: list[Record], today: date, *, is_done: bool) -> list[tuple[Due, list[Record]]]:
    """One that was just ticked stays under the heading that it had."""
    if is_done:
        newest = sorted(listed, key=lambda each: each.at, reverse=True)
        return [(Due.DONE, newest)] if listed else []

    def heading(to_do: Record) -> Due:
        return Due.of(replace(to_do, fields=replace(to_do_fields(to_do), done=False)), today)

    return [(due, list(own)) for due, own in groupby(sorted(listed, key=list_order), heading)]


def _just_ticked(memory: Memory, listed: list[Record], ticked: str) -> list[Record]:
    """The one that was just ticked or edited stays in view, so that a slip can be undone."""
    if not ticked.isalnum() or any(each.id == ticked for each in listed):
        return []
    found = memory.find(ticked)
    is_a_to_do = found and found.event_type is EventType.COMMITMENT and found.scope == WEARER_SCOPE
    return [found] if found and is_a_to_do else []


def _own_address(address: str, **changes: str) -> str:
    path, _, query = address.partition("?")
    query = urlencode(dict(parse_qsl(query), **changes))
    return (path if _OWN_PAGE.fullmatch(path) else "/") + f"?{query}" * bool(query)


def _back(back: str, id: str) -> Response:
    return RedirectResponse(f"{_own_address(back, ticked=id)}#tick-{quote(id, safe='')}", 303)


def _render_form(
    user: WebUser,
    to_do: Record,
    typed: _Typed,
    back: str,
    status: int = 200,
    *,
    problem: str = "",
    sensitive: str = "",
) -> Response:
    return render(
        "commitment_edit",
        status,
        user=user,
        record=to_do,
        typed=typed,
        names=[each.name for each in user.account.memory.people.all()],
        back=_own_address(back),
        problem=problem,
        sensitive=sensitive,
    )
