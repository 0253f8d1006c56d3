"""The first page."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Form, Response
from fastapi.responses import RedirectResponse

from lapel import Memory
from lapel.errors import InputError, LapelError, ModelError, StoreError
from lapel.memory import Selection
from lapel.privacy.cloud_consent import ConsentError
from lapel.recall.digest import Section, event_item
from lapel.types.inputs import Turn
from lapel.types.kinds import SYNCED_KINDS, EventType, Kind
from lapel.types.records import Record
from lapel_web.pages.commitments import most_pressing
from lapel_web.pages.poll import Poll
from lapel_web.pages.render import render
from lapel_web.pages.review import MOST_COUNTED
from lapel_web.pages.sessions import CsrfChecked, LoggedIn, WebUser
from lapel_web.views.calendar import Calendar
from lapel_web.views.timeline import moments, pictured

_MINE, _THEIRS, _EVENTS = 5, 3, 8
_SHOWN_AS_OF_NOW = ("mine", "theirs", "ahead")
"""The digest may be of an earlier day, but to-dos and the calendar are always today's."""
_LISTED_APART = (EventType.COMMITMENT, EventType.DECISION)
_MOMENTS = 3
_RECORDS = 16
"""How many records are read to find the latest moments."""

router = APIRouter()


@router.get("/")
def today(user: LoggedIn, ticked: str = "", noted: str = "", week: bool = False) -> Response:
    note = user.account.memory.find(noted) if noted.isalnum() else None
    return _render_today(user, ticked=ticked, note=note, week=week)


@router.post("/notes")
def add_note(
    user: CsrfChecked,
    text: Annotated[str, Form()] = "",
    keep_in_cloud: Annotated[bool, Form()] = False,
) -> Response:
    text = text.replace("\r\n", "\n")
    if not text.strip():
        return _render_today(user, 400, problem="Write something first.")
    try:
        if not keep_in_cloud:
            user.account.memory.check_for_cloud([Turn(text.strip())])
        added = user.account.memory.note(text.strip())
    except ConsentError as error:
        return _render_today(user, 409, sensitive=error.topic, typed=text)
    except (StoreError, ModelError):
        problem = "The memory cannot be reached just now: try again in a moment."
        return _render_today(user, 503, problem=problem, typed=text)
    except LapelError as error:
        status = 400 if isinstance(error, InputError) else 409
        return _render_today(user, status, problem=str(error), typed=text)
    return RedirectResponse("/?" + "".join(f"noted={turn.id}" for turn in added.turns[:1]), 303)


def _render_today(
    user: WebUser,
    status: int = 200,
    *,
    ticked: str = "",
    week: bool = False,
    note: Record | None = None,
    problem: str = "",
    typed: str = "",
    sensitive: str = "",
) -> Response:
    memory = user.account.memory
    calendar = Calendar(memory)
    poll, day = Poll.of(user, calendar.now), calendar.latest()
    episodes = memory.page(
        day.narrow(Selection(kinds=[Kind.EPISODIC], events=False)), _RECORDS
    ).items
    episodes = [each for each in episodes if each.event_type not in _LISTED_APART]
    latest = moments(memory, episodes)[:_MOMENTS]
    digest = memory.digest(day.date, week=week, zone=day.zone)
    return render(
        "today",
        status,
        user=user,
        poll=poll,
        today=calendar.today,
        day=day,
        week=week,
        digest=digest,
        happened=[each for each in digest.sections if each.key not in _SHOWN_AS_OF_NOW],
        coming_up=_coming_up(memory, calendar, days=7 if week else 1),
        mine=most_pressing(memory, calendar.today, _MINE, ticked, mine=True),
        theirs=most_pressing(memory, calendar.today, _THEIRS, ticked, mine=False),
        moments=latest,
        pictured=pictured(memory, (moment.record for moment in latest)),
        newest={kind: _newest(memory, kind) for kind in SYNCED_KINDS},
        to_review=memory.review.count(MOST_COUNTED),
        ticked=ticked,
        note=note,
        problem=problem,
        typed=typed,
        sensitive=sensitive,
    )


def _coming_up(memory: Memory, calendar: Calendar, days: int) -> list[Section]:
    """The rest of today's events, and those of so many days after it."""
    today = calendar.day(calendar.today)
    events = memory.events(calendar.now, today.until + timedelta(days=days))
    sections = {
        "Later today": [event_item(each) for each in events if each.start < today.until],
        "Tomorrow" if days == 1 else "The week ahead": [
            event_item(each, f"{each.start:%a}" * (days > 1))
            for each in events
            if each.start >= today.until
        ],
    }
    return [Section("ahead", name, own).first(_EVENTS) for name, own in sections.items() if own]


def _newest(memory: Memory, kind: Kind) -> Record | None:
    return next(iter(memory.page(Selection(kinds=[kind]), 1).items), None)
