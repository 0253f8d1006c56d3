"""The timeline: a month, one of its days, and muting a range of time."""

from datetime import date, datetime, time, timedelta
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from lapel.errors import InputError
from lapel.memory import FOREVER, Interval
from lapel.types.inputs import CAPTURE_YEARS
from lapel.types.kinds import EventType
from lapel_web.pages.csrf import FormText
from lapel_web.pages.poll import Poll
from lapel_web.pages.render import render
from lapel_web.pages.sessions import CsrfChecked, LoggedIn, WebUser
from lapel_web.views.calendar import Calendar, parse_day
from lapel_web.views.timeline import cursor_to, day_page, origin

router = APIRouter()


@router.get("/timeline")
def timeline(
    user: LoggedIn,
    day: str = "",
    only: EventType | None = None,
    cursor: str = "",
    moment: str = "",
    done: str = "",
) -> Response:
    named = parse_day(day) if day else None
    return _render_timeline(user, named, only=only, cursor=cursor, moment=moment, done=done)


@router.get("/episodic")
def episodic(request: Request) -> Response:
    """Redirect the kind's own name to its page."""
    return RedirectResponse(request.url.replace(scheme="", netloc="", path="/timeline"), 303)


@router.get("/moments/{id}")
def find_moment(user: LoggedIn, id: str) -> Response:
    """Redirect to a memory's place on the timeline.

    The place is found only when a link is followed, so that a list of links costs nothing.
    """
    memory = user.account.memory
    if (moment := origin(memory, memory.get(id))) is None:
        return RedirectResponse(f"/memories/{quote(id, safe='')}", 303)
    day = Calendar(memory).day_of(moment)
    query = {"day": day.date, "cursor": cursor_to(memory, day, moment), "moment": moment.id}
    given = urlencode({name: value for name, value in query.items() if value})
    return RedirectResponse(f"/timeline?{given}#m-{quote(moment.id, safe='')}", 303)


@router.post("/timeline/mute")
def mute(
    user: CsrfChecked, day: FormText = "", since: FormText = "", until: FormText = ""
) -> Response:
    memory = user.account.memory
    calendar = Calendar(memory)
    try:
        start, end = _parse_time(calendar, since), _parse_time(calendar, until)
        memory.coverage.mute_range(start, end)
    except InputError as error:
        shown = parse_day(day) if day else None
        return _render_timeline(user, shown, problem=str(error), typed=(since, until))
    return RedirectResponse(f"/timeline?day={start.date()}&done=muted", 303)


@router.post("/timeline/unmute")
def unmute(user: CsrfChecked, day: FormText = "", mute: FormText = "") -> Response:
    memory, shown = user.account.memory, parse_day(day)
    # Lift only the part that lies ahead: the past part was muted, and the timeline should say so.
    memory.coverage.cancel_range(mute, Interval(memory.now(), FOREVER))
    return RedirectResponse(f"/timeline?day={shown}&done=unmuted", 303)


def _parse_time(calendar: Calendar, text: str) -> datetime:
    try:
        given = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError("Give both a start and an end, each with its day and time") from None
    if given.year not in CAPTURE_YEARS:
        raise InputError(f"Give times from {CAPTURE_YEARS[0]} to {CAPTURE_YEARS[-1]}")
    return given if given.tzinfo else calendar.local(given)


def _suggested_range(day: date, now: datetime) -> tuple[str, str]:
    """The range that the mute form suggests: an hour from now, or from 9:00 on another day."""
    start = datetime.combine(day, now.time() if day == now.date() else time(9))
    return start.isoformat("T", "minutes"), (start + timedelta(hours=1)).isoformat("T", "minutes")


def _render_timeline(
    user: WebUser,
    named: date | None,
    *,
    only: EventType | None = None,
    cursor: str = "",
    moment: str = "",
    done: str = "",
    problem: str = "",
    typed: tuple[str, str] | None = None,
) -> Response:
    memory = user.account.memory
    calendar = Calendar(memory)
    poll = Poll.of(user, calendar.now)
    day = calendar.day(named) if named else calendar.latest()
    ahead = memory.coverage.muted_ranges(calendar.now)
    return render(
        "timeline",
        400 if problem else 200,
        user=user,
        poll=poll,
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
        # Leave out a mute with no end: it was set by a command, and is cancelled by one.
        mutes_ahead=[each for each in ahead if each.until.year in CAPTURE_YEARS],
        done=done,
        problem=problem,
        typed=typed or _suggested_range(day.date, calendar.now),
    )
