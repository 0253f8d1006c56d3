"""The first page."""

from fastapi import APIRouter, Response

from lapel.kinds import SYNCED_KINDS, Kind
from lapel_web.pages.paging import page_of
from lapel_web.pages.rendering import render
from lapel_web.pages.sessions import LoggedIn
from lapel_web.pages.shelves import whole_resources
from lapel_web.pages.timeline import moments

router = APIRouter()


@router.get("/")
def home(visitor: LoggedIn) -> Response:
    memory = visitor.account.memory
    latest = {kind: page_of(visitor, kind).items for kind in SYNCED_KINDS}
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
