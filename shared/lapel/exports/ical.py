"""Commitments as iCalendar.

Google Calendar and Outlook ignore to-dos, so a commitment with a due date is an all-day event too.
"""

import re
from collections.abc import Iterator
from datetime import UTC, date, timedelta
from typing import TYPE_CHECKING

from lapel.exports.source import ExportSource
from lapel.types.display import readable, shown
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.records import Record, Revision

if TYPE_CHECKING:
    from icalendar import Component

_END = b"END:VCALENDAR\r\n"
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def calendar(source: ExportSource) -> Iterator[bytes]:
    from icalendar import Calendar

    whole = Calendar()
    whole.add("version", "2.0")
    whole.add("prodid", "-//Lapel//Commitments//EN")
    whole.add("x-wr-calname", "Lapel commitments")
    yield whole.to_ical().removesuffix(_END)
    for batch in source.batches(only_commitments=True):
        for commitment in batch:
            history = source.store.history.of(commitment)
            yield b"".join(each.to_ical() for each in _components(commitment, history))
    yield _END


def _components(commitment: Record, history: list[Revision]) -> Iterator["Component"]:
    from icalendar import Event, Todo

    todo = _described(Todo(), f"{commitment.id}@lapel", commitment, history)
    todo.add("status", "COMPLETED" if commitment.done else "NEEDS-ACTION")
    if commitment.due:
        todo.add("due", commitment.due)
    if commitment.done:
        ticked = [step for step in history if step.reason == "ticked off"] or history
        todo.add("completed", ticked[-1].at.astimezone(UTC))
        todo.add("percent-complete", 100)
    yield todo
    if commitment.due and commitment.due < date.max:
        tick = "✓ " * commitment.done
        event = _described(Event(), f"{commitment.id}-due@lapel", commitment, history, tick)
        event.add("dtstart", commitment.due)
        event.add("dtend", commitment.due + timedelta(days=1))
        event.add("transp", "TRANSPARENT")
        yield event


def _described(
    component: "Component", uid: str, commitment: Record, history: list[Revision], tick: str = ""
) -> "Component":
    owner = "" if commitment.owner in (ME, UNKNOWN) else f"{readable(commitment.owner)}: "
    changed = history[-1].at.astimezone(UTC)
    component.add("uid", uid)
    component.add("dtstamp", changed)
    component.add("last-modified", changed)
    component.add("sequence", commitment.version - 1)
    component.add("summary", " ".join(_CONTROLS.sub(" ", tick + owner + shown(commitment)).split()))
    guess = " Its due date is a guess." * commitment.due_guessed
    component.add("description", f"Said on {commitment.at:%Y-%m-%d at %H:%M}.{guess}")
    if commitment.private:
        component.add("class", "PRIVATE")
    return component
