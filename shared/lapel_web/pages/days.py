"""The timeline: a month, one of its days, and muting a range of time."""

from datetime import date, datetime, time, timedelta
from typing import Annotated
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from lapel.errors import InputError
from lapel.memory import IntervalKind, micros
from lapel.sync.mutes import RANGE
from lapel.types.inputs import CAPTURE_YEARS
from lapel.types.kinds import EventType
from lapel_web.pages.poll import Poll
from lapel_web.pages.render import render
from lapel_web.pages.sessions import LoggedIn, Posted, Visitor
from lapel_web.views.calendar import Calendar, named_day
from lapel_web.views.timeline import cursor_to, day_page, origin

_MOST_MUTES = 10

router = APIRouter()

Typed = Annotated[str, Form()]


@router.get("/timeline")
def timeline(
    visitor: LoggedIn,
    day: str = "",
    only: EventType | None = None,
    cursor: str = "",
    moment: str = "",
    done: str = "",
) -> Response:
    named = named_day(day) if day else None
    return _timeline(visitor, named, only=only, cursor=cursor, moment=moment, done=done)


@router.get("/episodic")
def episodic(request: Request) -> Response:
    """Each kind has an address of its name."""
    return RedirectResponse(request.url.replace(scheme="", netloc="", path="/timeline"), 303)


@router.get("/moments/{id}")
def find_moment(visitor: LoggedIn, id: str) -> Response:
    """Worked out when a link is followed, so that a list of links costs nothing."""
    memory = visitor.account.memory
    if (moment := origin(memory, memory.get(id))) is None:
        return RedirectResponse(f"/memories/{quote(id, safe='')}", 303)
    day = Calendar(memory).day_of(moment)
    query = {"day": day.date, "cursor": cursor_to(memory, day, moment), "moment": moment.id}
    given = urlencode({name: value for name, value in query.items() if value})
    return RedirectResponse(f"/timeline?{given}#m-{quote(moment.id, safe='')}", 303)


@router.post("/timeline/mute")
def mute(visitor: Posted, day: Typed = "", since: Typed = "", until: Typed = "") -> Response:
    memory = visitor.account.memory
    calendar = Calendar(memory)
    try:
        start, end = _time(calendar, since), _time(calendar, until)
        memory.coverage.mute_range(start, end)
    except InputError as error:
        shown = named_day(day) if day else None
        return _timeline(visitor, shown, problem=str(error), typed=(since, until))
    return RedirectResponse(f"/timeline?day={start.date()}&done=muted", 303)


@router.post("/timeline/unmute")
def unmute(visitor: Posted, since: Typed = "", until: Typed = "") -> Response:
    memory = visitor.account.memory
    calendar = Calendar(memory)
    start, end = _time(calendar, since), _time(calendar, until)
    # What has passed was muted, and the timeline goes on saying so.
    if micros(calendar.now) < micros(end):
        memory.coverage.lift_range(max(start, calendar.now, key=micros), end)
    day = start.astimezone(calendar.now.tzinfo).date()
    return RedirectResponse(f"/timeline?day={day}&done=unmuted", 303)


def _time(calendar: Calendar, text: str) -> datetime:
    try:
        given = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError("Give both a start and an end, each with its day and time") from None
    if given.year not in CAPTURE_YEARS:
        raise InputError(f"Give times from {CAPTURE_YEARS[0]} to {CAPTURE_YEARS[-1]}")
    return given if given.tzinfo else calendar.local(given)


def _an_hour_of(day: date, now: datetime) -> tuple[str, str]:
    """What the form offers."""
    start = datetime.combine(day, now.time() if day == now.date() else time(9))
    return start.isoformat("T", "minutes"), (start + timedelta(hours=1)).isoformat("T", "minutes")


def _timeline(
    visitor: Visitor,
    named: date | None,
    *,
    only: EventType | None = None,
    cursor: str = "",
    moment: str = "",
    done: str = "",
    problem: str = "",
    typed: tuple[str, str] | None = None,
) -> Response:
    memory = visitor.account.memory
    calendar = Calendar(memory)
    pulse = Poll.of(visitor, calendar.now)
    day = calendar.day(named) if named else calendar.latest()
    ahead = memory.coverage.within(IntervalKind.MUTED, calendar.now, source=RANGE)
    return render(
        "timeline",
        400 if problem else 200,
        visitor=visitor,
        pulse=pulse,
        now=calendar.now,
        day=day,
        named=named,
        month=calendar.month(day.date),
        before=calendar.before(day),
        after=calendar.after(day),
        page=day_page(memory, day, cursor, only),
        only=only,
        cursor=cursor,
        moment=moment,
        # One with no end was set by a command, and is cancelled by one.
        mutes_ahead=[each for each in ahead if each.until.year in CAPTURE_YEARS][:_MOST_MUTES],
        done=done,
        problem=problem,
        typed=typed or _an_hour_of(day.date, calendar.now),
    )
