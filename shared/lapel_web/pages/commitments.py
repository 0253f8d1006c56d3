"""What was promised, to tick off."""

import re
from datetime import date
from typing import Annotated
from urllib.parse import parse_qsl, quote, urlencode

from fastapi import APIRouter, Form, Response
from fastapi.responses import RedirectResponse

from lapel import Memory
from lapel.memory import Selection
from lapel.types.kinds import EventType
from lapel.types.records import WEARER_SCOPE, Page, Record
from lapel_web.pages.render import render
from lapel_web.pages.sessions import CsrfChecked, LoggedIn
from lapel_web.views.calendar import Calendar

PAGE_SIZE = 30

_OWN_PAGE = re.compile(r"/(?:[\w%-][\w%/.-]*)?", re.ASCII)

router = APIRouter()


@router.get("/commitments")
def commitments(user: LoggedIn, done: bool = False, cursor: str = "", ticked: str = "") -> Response:
    memory = user.account.memory
    page = _page(memory, done, cursor)
    shown = _with_ticked(memory, page.items, ticked)
    return render(
        "commitments",
        user=user,
        today=Calendar(memory).today,
        commitments=sorted(shown, key=lambda each: each.at, reverse=True),
        older=page.next,
        done=done,
        cursor=cursor,
    )


@router.post("/commitments/{id}")
def tick(
    user: CsrfChecked,
    id: str,
    done: Annotated[bool, Form()] = True,
    back: Annotated[str, Form()] = "/",
) -> Response:
    user.account.memory.complete(id, done)
    path, _, query = back.partition("?")
    new_query = urlencode(dict(parse_qsl(query), ticked=id))
    path = path if _OWN_PAGE.fullmatch(path) else "/"
    return RedirectResponse(f"{path}?{new_query}#tick-{quote(id, safe='')}", 303)


def most_pressing(memory: Memory, count: int, ticked: str = "") -> list[Record]:
    """`count` of the latest open commitments: those due soonest first, and then the newest."""
    latest = _with_ticked(memory, _page(memory, done=False).items, ticked)
    latest.sort(key=lambda each: (each.due or date.max, -each.at.timestamp()))
    return [each for place, each in enumerate(latest) if place < count or each.id == ticked]


def _page(memory: Memory, done: bool, cursor: str = "") -> Page:
    return memory.page(Selection(event_type=EventType.COMMITMENT, done=done), PAGE_SIZE, cursor)


def _with_ticked(memory: Memory, listed: list[Record], ticked: str) -> list[Record]:
    """Add the commitment that was just ticked to a list, so that a slip can be undone."""
    if not ticked.isalnum() or any(each.id == ticked for each in listed):
        return listed
    found = memory.find(ticked)
    if found and found.event_type is EventType.COMMITMENT and found.scope == WEARER_SCOPE:
        return [*listed, found]
    return listed
