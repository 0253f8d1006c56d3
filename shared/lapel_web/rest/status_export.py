"""The routes for the memory as a whole: its status, and its export."""

from importlib.metadata import version
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse

from lapel.exports import FORMATS, export
from lapel.types.kinds import Kind
from lapel_web.logins import Bearer, on_hub
from lapel_web.pages.poll import complete_until
from lapel_web.rest.inputs import Private
from lapel_web.rest.records import ResponseModel, Stamp

router = APIRouter(tags=["memories"])


class Status(ResponseModel):
    server: Literal["hub", "cloud"]
    version: str
    account: str
    may_write: bool
    """Whether this token may."""
    now: Stamp
    """In the wearer's zone."""
    records: dict[Kind, int]
    """How many current ones there are of each kind."""
    complete_until: Stamp | None
    """Nothing from before then is still on its way. Null until every hub has said."""
    backlog_seconds: float
    """Of audio that is not yet in memory."""
    unsynced: int
    """The changes that hubs still have to send."""
    muted: bool
    """Whether any hub is."""


@router.get("/status")
def get_status(request: Request, account: Bearer) -> Status:
    """What is stored, and what is still on its way. The cloud goes by its hubs' last reports."""
    memory, hubs = account.memory, account.health()
    zone, until = memory.zone, complete_until(hubs)
    return Status(
        server="hub" if on_hub(request) else "cloud",
        version=version("lapel"),
        account=account.name,
        may_write=account.may_write,
        now=memory.now().astimezone(zone).isoformat(),
        records=memory.counts(),
        complete_until=until.astimezone(zone).isoformat() if until else None,
        backlog_seconds=sum(hub.backlog_seconds for hub in hubs),
        unsynced=sum(hub.pending for hub in hubs),
        muted=any(hub.muted for hub in hubs),
    )


@router.get(
    "/export",
    response_class=StreamingResponse,
    responses={200: {"content": {each.media_type: {} for each in FORMATS.values()}}, 403: {}},
)
def export_memory(
    account: Bearer,
    format: Annotated[str, Query(json_schema_extra={"enum": [*FORMATS]})] = "jsonl",
    private: Private = False,
) -> StreamingResponse:
    """JSON Lines that import again, a ZIP of Markdown, or commitments as iCalendar. No vault."""
    if private:
        account.require_private()
    pieces = export(account.memory, format, private=private)
    saved_as = {"Content-Disposition": f'attachment; filename="{FORMATS[format].file_name}"'}
    return StreamingResponse(pieces, media_type=FORMATS[format].media_type, headers=saved_as)
