"""The timeline."""

from fastapi import APIRouter, Response

from lapel.kinds import EventType, Kind
from lapel_web.pages.paging import page_of
from lapel_web.pages.rendering import render
from lapel_web.pages.sessions import LoggedIn
from lapel_web.pages.timeline import by_day, moments, pictured, silences_on

router = APIRouter()


@router.get("/episodic")
def episodic(visitor: LoggedIn, only: EventType | None = None, cursor: str = "") -> Response:
    page = page_of(visitor, Kind.EPISODIC, cursor, event_type=only)
    memory = visitor.account.memory
    silent = silences_on(page, cursor, memory) if not only else []
    return render(
        "episodic",
        visitor=visitor,
        page=page,
        cursor=cursor,
        only=only,
        days=by_day(moments(memory.store, page.items), silent),
        pictured=pictured(memory, page.items),
    )
