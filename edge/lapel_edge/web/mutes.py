"""Muting the hub from now, and unmuting it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Form, Response
from fastapi.responses import RedirectResponse
from pydantic import Field

from lapel import Memory
from lapel.memory import FOREVER, Interval, IntervalKind
from lapel_edge.spool.mutes import ExcludedTime, mute_anew, unmute
from lapel_edge.spool.purge import purge
from lapel_web.logins import Bearer
from lapel_web.pages.csrf import FormText
from lapel_web.pages.render import render
from lapel_web.pages.sessions import CsrfChecked, LoggedIn
from lapel_web.rest.inputs import RequestModel, body

_YEAR = 365 * 24 * 60 * 60
_AHEAD_SHOWN = 20

router = APIRouter()


@dataclass(frozen=True, slots=True)
class MuteState:
    muted: bool
    until: datetime | None
    """None if it is not muted, or muted until it is unmuted."""
    quiet_hours: str | None


class MuteRequest(RequestModel):
    seconds: Annotated[float, Field(ge=1, le=_YEAR)] | None = None
    """Without it, until the hub is unmuted."""


def _state(memory: Memory) -> MuteState:
    until = ExcludedTime(memory.coverage, memory.settings).until(memory.now())
    hours = memory.settings.capture.quiet_hours
    return MuteState(until is not None, None if until == FOREVER else until, hours)


def _mute(memory: Memory, seconds: float | None) -> None:
    mute_anew(memory, memory.now(), seconds)
    purge(memory)


@router.get("/mute")
def mute_page(user: LoggedIn) -> Response:
    memory = user.account.memory
    now = memory.now()
    mutes = memory.coverage.within(IntervalKind.MUTED, now)
    ranges = memory.coverage.muted_ranges(now)
    return render(
        "mute",
        user=user,
        state=_state(memory),
        by_hand=any(each.since <= now for each in mutes),
        zone=memory.zone,
        ahead=[each for each in ranges if each.since > now][:_AHEAD_SHOWN],
    )


@router.post("/mute")
def mute_form(
    user: CsrfChecked, minutes: Annotated[int | None, Form(ge=1, le=_YEAR // 60)] = None
) -> Response:
    _mute(user.account.memory, minutes and minutes * 60)
    return RedirectResponse("/mute", 303)


@router.post("/unmute")
def unmute_form(user: CsrfChecked, mute: FormText = "") -> Response:
    """With the id of a `mute`, it cancels what is left of that range."""
    memory = user.account.memory
    now = memory.now()
    if mute:
        memory.coverage.cancel_range(mute, Interval(now, FOREVER))
    else:
        unmute(memory, now)
    return RedirectResponse("/mute", 303)


@router.get("/api/v1/mute", tags=["hub"])
def mute_state(account: Bearer) -> MuteState:
    """Whether the hub is muted now, by hand or by its quiet hours."""
    return _state(account.memory)


@router.put("/api/v1/mute", tags=["hub"])
def mute_now(account: Bearer, request: Annotated[MuteRequest, body(MuteRequest)]) -> MuteState:
    """Store nothing from any device, from now. It takes the place of an earlier such mute."""
    _mute(account.memory, request.seconds)
    return _state(account.memory)


@router.delete("/api/v1/mute", tags=["hub"])
def unmute_now(account: Bearer) -> MuteState:
    """End the mute that holds now. Later ranges and quiet hours stay."""
    unmute(account.memory, account.memory.now())
    return _state(account.memory)
