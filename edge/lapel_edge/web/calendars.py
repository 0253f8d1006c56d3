"""The Calendar page: the coming events, and the calendars that the hub follows."""

from datetime import timedelta
from functools import partial

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from lapel.recall.answers.record.events import event_time
from lapel_edge.calendars.subscriptions import Subscriptions
from lapel_web.pages.csrf import FormText
from lapel_web.pages.form_errors import FORM_ERRORS, form_with_error
from lapel_web.pages.render import render
from lapel_web.pages.sessions import CsrfChecked, LoggedIn

_AHEAD = timedelta(days=14)
_MOST_SHOWN = 200

router = APIRouter()


@router.get("/calendar")
def calendar_page(user: LoggedIn) -> Response:
    return _page(user)


@router.post("/calendar/add")
def add_calendar(user: CsrfChecked, address: FormText = "", name: FormText = "") -> Response:
    try:
        Subscriptions(user.account.memory).add(address, name)
    except FORM_ERRORS as error:
        return form_with_error(error, partial(_page, user))
    return RedirectResponse("/calendar", 303)


@router.post("/calendar/remove")
def remove_calendar(user: CsrfChecked, name: FormText = "") -> Response:
    Subscriptions(user.account.memory).remove(name)
    return RedirectResponse("/calendar", 303)


def _page(user: LoggedIn, problem: str = "") -> Response:
    memory = user.account.memory
    now = memory.now().astimezone(memory.zone)
    events = memory.events(now, now + _AHEAD)[:_MOST_SHOWN]
    return render(
        "calendar",
        user=user,
        problem=problem,
        zone=memory.zone,
        subscriptions=Subscriptions(memory).all(),
        events=[(event_time(each, now), each) for each in events],
    )
