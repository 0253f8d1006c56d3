"""Correcting who is who: renaming, merging and splitting a person."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Response
from fastapi.responses import RedirectResponse

from lapel import InputError, Person
from lapel_web.pages.csrf import FormText
from lapel_web.pages.form_errors import form_with_error
from lapel_web.pages.render import render
from lapel_web.pages.sessions import CsrfChecked, LoggedIn, WebUser

_MOST_RECORDS = 200

Ticked = Annotated[list[str] | None, Form()]

router = APIRouter()


@router.get("/identity/{id}")
def identity(user: LoggedIn, id: str) -> Response:
    return _page(user, id)


@router.post("/identity/{id}/rename")
def rename(user: CsrfChecked, id: str, name: FormText = "") -> Response:
    return _changed(user, id, "renamed", lambda: user.account.memory.people.rename(id, name))


@router.post("/identity/{id}/merge")
def merge(user: CsrfChecked, id: str, other: FormText = "") -> Response:
    return _changed(user, id, "merged", lambda: user.account.memory.people.merge(id, other))


@router.post("/identity/{id}/split")
def split(
    user: CsrfChecked, id: str, names: Ticked = None, records: Ticked = None, to: FormText = ""
) -> Response:
    def change() -> Person:
        if not (names or records):
            raise InputError("Tick what belongs to the other person")
        people = user.account.memory.people
        return people.split(id, *names or (), records=records or (), to=to.strip() or None)

    return _changed(user, id, "split", change)


def _changed(user: WebUser, id: str, did: str, change: Callable[[], Person]) -> Response:
    try:
        person = change()
    except InputError as error:
        return form_with_error(error, partial(_page, user, id))
    return RedirectResponse(f"/people/{person.id}?did={did}", 303)


def _page(user: WebUser, id: str, problem: str = "") -> Response:
    people = user.account.memory.people
    person = people.get(id)
    records = people.records(person.id, limit=_MOST_RECORDS + 1)[::-1]
    return render(
        "identity",
        user=user,
        person=person,
        others=person.could_be or [each for each in people.all() if each.id != person.id],
        records=records[:_MOST_RECORDS],
        has_more=len(records) > _MOST_RECORDS,
        problem=problem,
    )
