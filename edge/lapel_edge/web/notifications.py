"""The Notifications page, and the calendar feed of to-dos."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from lapel import InputError, Memory
from lapel_edge.notifications.addresses import Notifications
from lapel_edge.notifications.feed import PATH, ToDoFeed
from lapel_edge.notifications.schedule import LONGEST_LEAD, OFF, WEEKDAYS, Schedule
from lapel_web.pages.csrf import FormText
from lapel_web.pages.form_errors import FORM_ERRORS, form_with_error
from lapel_web.pages.render import render
from lapel_web.pages.sessions import CsrfChecked, LoggedIn

_DONE = {
    "added": ("addresses", "Added. Send a test to see that it arrives."),
    "removed": ("addresses", "Removed. Nothing more is sent there."),
    "tested": ("addresses", "The test message was sent."),
    "saved": ("schedule", "Saved."),
    "revoked": ("feed", "The feed has ended."),
}

router = APIRouter()


def feed_router(memory: Memory) -> APIRouter:
    feed = APIRouter()

    @feed.api_route(PATH, methods=["GET", "HEAD"], include_in_schema=False)
    def to_do_feed(secret: str) -> Response:
        if (calendar := ToDoFeed(memory).read(secret)) is None:
            raise HTTPException(404, "There is no such feed")
        return Response(calendar, media_type="text/calendar")

    return feed


@router.get("/notifications")
def notifications_page(request: Request, user: LoggedIn, done: str = "") -> Response:
    part, notice = _DONE.get(done, ("", ""))
    return _page(request, user, part=part, notice=notice)


@router.post("/notifications/add")
def add_address(
    request: Request, user: CsrfChecked, address: FormText = "", name: FormText = ""
) -> Response:
    try:
        Notifications(user.account.memory).add(address, name, may_read_files=False)
    except FORM_ERRORS as error:
        return form_with_error(error, partial(_page, request, user, part="addresses"))
    return _done("added")


@router.post("/notifications/remove")
def remove_address(user: CsrfChecked, name: FormText = "") -> Response:
    Notifications(user.account.memory).remove(name)
    return _done("removed")


@router.post("/notifications/test")
def send_test(request: Request, user: CsrfChecked, name: FormText = "") -> Response:
    notifications = Notifications(user.account.memory)
    if notifications.test(notifications.named(name)).problem:
        error = InputError("The test message was not sent")
        return form_with_error(error, partial(_page, request, user, part="addresses"))
    return _done("tested")


@router.post("/notifications/schedule")
def reschedule(
    request: Request,
    user: CsrfChecked,
    on: Annotated[list[str], Form(default_factory=list)],
    digest: FormText = "",
    week: FormText = "",
    reminders: FormText = "",
    brief: FormText = "",
) -> Response:
    typed = {"digest": digest, "week": week, "reminders": reminders, "brief": brief}
    try:
        Notifications(user.account.memory).reschedule(
            **{kind: text if kind in on else OFF for kind, text in typed.items()}
        )
    except FORM_ERRORS as error:
        return form_with_error(error, partial(_page, request, user, part="schedule"))
    return _done("saved")


@router.post("/notifications/feed")
def create_feed(request: Request, user: CsrfChecked, url: FormText = "") -> Response:
    try:
        address = ToDoFeed(user.account.memory).create(url)
    except FORM_ERRORS as error:
        return form_with_error(error, partial(_page, request, user, part="feed"))
    return _page(request, user, feed_address=address)


@router.post("/notifications/feed/revoke")
def revoke_feed(user: CsrfChecked) -> Response:
    ToDoFeed(user.account.memory).revoke()
    return _done("revoked")


def _done(what: str) -> Response:
    return RedirectResponse(f"/notifications?done={what}#{_DONE[what][0]}", 303)


def _page(
    request: Request,
    user: LoggedIn,
    problem: str = "",
    *,
    part: str = "",
    notice: str = "",
    feed_address: str = "",
) -> Response:
    """`part` is the section that shows the problem or the notice."""
    memory = user.account.memory
    notifications = Notifications(memory)
    return render(
        "notifications",
        user=user,
        part=part,
        problem=problem,
        notice=notice,
        zone=memory.zone,
        addresses=notifications.addresses(),
        schedule=notifications.schedule().to_json(),
        usual=Schedule().to_json(),
        weekdays=WEEKDAYS,
        longest_lead=LONGEST_LEAD,
        messages=notifications.preview(),
        has_feed=ToDoFeed(memory).is_on,
        feed_address=feed_address,
        hub_address=str(request.base_url).rstrip("/"),
    )
