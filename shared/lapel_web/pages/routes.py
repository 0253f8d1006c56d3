"""The pages behind the login. Each list reads one page of records, however many there are."""

from fastapi import APIRouter, Response

from lapel.kinds import SYNCED_KINDS, EventType, Kind
from lapel.records import Page
from lapel.store import Selection
from lapel_web.pages.rendering import render
from lapel_web.pages.sessions import LoggedIn, Visitor
from lapel_web.pages.shelves import by_subject, whole_resources
from lapel_web.pages.story import Story
from lapel_web.pages.timeline import by_day, moments, pictured, silences_on
from lapel_web.thumbnails import thumbnail

PAGE_SIZE = 100
_HITS = 20

router = APIRouter()


@router.get("/")
def home(visitor: LoggedIn) -> Response:
    memory = visitor.account.memory
    latest = {kind: _page(visitor, kind).items for kind in SYNCED_KINDS}
    return render(
        "home",
        visitor=visitor,
        counts=memory.counts(),
        newest=max((records[0].at for records in latest.values() if records), default=None),
        moments=moments(memory.store, latest[Kind.EPISODIC]),
        facts=latest[Kind.SEMANTIC],
        procedures=latest[Kind.PROCEDURAL],
        resources=whole_resources(latest[Kind.RESOURCE]),
    )


@router.get("/episodic")
def episodic(visitor: LoggedIn, only: EventType | None = None, cursor: str = "") -> Response:
    page = _page(visitor, Kind.EPISODIC, cursor, event_type=only)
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


@router.get("/semantic")
def semantic(visitor: LoggedIn, retired: bool = False, cursor: str = "") -> Response:
    page = _page(visitor, Kind.SEMANTIC, cursor, outdated=retired)
    subjects = by_subject(page.items)
    return render(
        "semantic", visitor=visitor, page=page, cursor=cursor, subjects=subjects, retired=retired
    )


@router.get("/procedural")
def procedural(visitor: LoggedIn, cursor: str = "") -> Response:
    page = _page(visitor, Kind.PROCEDURAL, cursor)
    return render("procedural", visitor=visitor, page=page, cursor=cursor)


@router.get("/resource")
def resource(visitor: LoggedIn, cursor: str = "") -> Response:
    page = _page(visitor, Kind.RESOURCE, cursor)
    resources = whole_resources(page.items)
    return render("resource", visitor=visitor, page=page, cursor=cursor, resources=resources)


@router.get("/search")
def search(visitor: LoggedIn, q: str = "", kind: str = "") -> Response:
    memory, q = visitor.account.memory, q.strip()
    hits = memory.search(q, _HITS, kind or None) if q else []
    answer = memory.ask(q) if q else None
    return render("search", visitor=visitor, q=q, kind=kind, hits=hits, answer=answer)


@router.get("/memories/{id}")
def one_memory(visitor: LoggedIn, id: str) -> Response:
    memory = visitor.account.memory
    story = Story.of(memory, id)
    shown = [story.record, *(cited.record for cited in story.sources)]
    return render("memory", visitor=visitor, story=story, pictured=pictured(memory, shown))


@router.get("/memories/{id}/thumbnail")
def picture(visitor: LoggedIn, id: str) -> Response:
    return thumbnail(visitor.account.memory, id)


def _page(
    visitor: Visitor,
    kind: Kind,
    cursor: str = "",
    *,
    event_type: EventType | None = None,
    outdated: bool = False,
) -> Page:
    selection = Selection(kinds=[kind], event_type=event_type, outdated=outdated)
    return visitor.account.memory.store.page(selection, PAGE_SIZE, cursor)
