"""The first page."""

from typing import Annotated

from fastapi import APIRouter, Form, Response
from fastapi.responses import RedirectResponse

from lapel import Memory
from lapel.errors import InputError, LapelError, ModelError, StoreError
from lapel.memory import Selection
from lapel.privacy.cloud_consent import ConsentError
from lapel.types.inputs import Turn
from lapel.types.kinds import SYNCED_KINDS, EventType, Kind
from lapel.types.records import Record
from lapel_web.pages.commitments import most_pressing
from lapel_web.pages.poll import Poll
from lapel_web.pages.render import render
from lapel_web.pages.sessions import LoggedIn, Posted, Visitor
from lapel_web.views.calendar import Calendar
from lapel_web.views.day_summary import DaySummary
from lapel_web.views.timeline import moments, pictured

_COMMITMENTS = 6
_MOMENTS = 3
_RECORDS = 16
"""That are read to find the latest moments."""

router = APIRouter()


@router.get("/")
def today(visitor: LoggedIn, ticked: str = "", noted: str = "") -> Response:
    note = visitor.account.memory.find(noted) if noted.isalnum() else None
    return _today(visitor, ticked=ticked, note=note)


@router.post("/notes")
def add_note(
    visitor: Posted,
    text: Annotated[str, Form()] = "",
    keep_in_cloud: Annotated[bool, Form()] = False,
) -> Response:
    text = text.replace("\r\n", "\n")
    if not text.strip():
        return _today(visitor, 400, problem="Write something first.")
    try:
        if not keep_in_cloud:
            visitor.account.memory.check_for_cloud([Turn(text.strip())])
        added = visitor.account.memory.note(text.strip())
    except ConsentError as error:
        return _today(visitor, 409, sensitive=error.topic, typed=text)
    except (StoreError, ModelError):
        problem = "The memory cannot be reached just now: try again in a moment."
        return _today(visitor, 503, problem=problem, typed=text)
    except LapelError as error:
        status = 400 if isinstance(error, InputError) else 409
        return _today(visitor, status, problem=str(error), typed=text)
    return RedirectResponse("/?" + "".join(f"noted={turn.id}" for turn in added.turns[:1]), 303)


def _today(
    visitor: Visitor,
    status: int = 200,
    *,
    ticked: str = "",
    note: Record | None = None,
    problem: str = "",
    typed: str = "",
    sensitive: str = "",
) -> Response:
    memory = visitor.account.memory
    calendar = Calendar(memory)
    pulse, day = Poll.of(visitor, calendar.now), calendar.latest()
    episodes = memory.page(day.narrow(Selection(kinds=[Kind.EPISODIC])), _RECORDS).items
    # Commitments have a list of their own.
    episodes = [each for each in episodes if each.event_type is not EventType.COMMITMENT]
    latest = moments(memory, episodes)[:_MOMENTS]
    return render(
        "today",
        status,
        visitor=visitor,
        pulse=pulse,
        today=calendar.today,
        day=day,
        glance=DaySummary.of(memory, day),
        commitments=most_pressing(memory, _COMMITMENTS, ticked),
        moments=latest,
        pictured=pictured(memory, (moment.record for moment in latest)),
        newest={kind: _newest(memory, kind) for kind in SYNCED_KINDS},
        ticked=ticked,
        note=note,
        problem=problem,
        typed=typed,
        sensitive=sensitive,
    )


def _newest(memory: Memory, kind: Kind) -> Record | None:
    return next(iter(memory.page(Selection(kinds=[kind]), 1).items), None)
