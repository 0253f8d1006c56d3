"""When nothing was captured, and when nothing is to be."""

from typing import Annotated, Literal

from fastapi import APIRouter

from lapel.memory import EPOCH, FOREVER, IntervalKind
from lapel_web.logins import Bearer
from lapel_web.rest.inputs import Moment, RequestModel, body
from lapel_web.rest.records import ResponseModel, Stamp
from lapel_web.views.gaps import uncaptured_times

router = APIRouter(tags=["capture"])


class Gap(ResponseModel):
    kind: Literal[IntervalKind.MISSED, IntervalKind.MUTED]
    since: Stamp
    until: Stamp | None
    """Null for a mute with no end."""
    source: str
    """The device that has the gap. A mute covers them all."""
    reason: str


class Gaps(ResponseModel):
    items: list[Gap]


class Mute(RequestModel):
    since: Moment
    until: Moment


class Range(ResponseModel):
    since: Stamp
    until: Stamp


@router.get("/gaps")
def list_gaps(account: Bearer, since: Moment | None = None, until: Moment | None = None) -> Gaps:
    """The missed and muted times that overlap a range, newest first."""
    found = uncaptured_times(account.memory, since or EPOCH, until or FOREVER)
    return Gaps.model_validate({"items": [each.to_json() for each in found]})


@router.post("/mutes", status_code=201)
def mute_time(account: Bearer, range: Annotated[Mute, body(Mute)]) -> Range:
    """Store nothing that is captured in that time. In the cloud, it mutes every hub."""
    account.memory.coverage.mute_range(range.since, range.until)
    return Range(since=range.since.isoformat(), until=range.until.isoformat())


@router.delete("/mutes")
def unmute_time(account: Bearer, since: Moment, until: Moment) -> Range:
    """Cancel the muted ranges within that time."""
    account.memory.coverage.lift_range(since, until)
    return Range(since=since.isoformat(), until=until.isoformat())
