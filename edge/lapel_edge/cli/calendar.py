"""`lapel calendar`: the coming events, and the calendars that the hub follows."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from lapel.recall.answers.record.events import event_line
from lapel.recall.answers.record.wording import counted
from lapel_edge.cli.options import AsJson, open_memory
from lapel_edge.cli.output import plain, print_json, say

if TYPE_CHECKING:
    from lapel_edge.calendars.subscriptions import Subscription, Subscriptions

app = typer.Typer(help="Follow calendars, and list their events.", no_args_is_help=True)


@app.command()
def events(
    days: Annotated[int, typer.Option(min=1, max=730, help="How far ahead to look.")] = 7,
    as_json: AsJson = False,
) -> None:
    """List the coming events."""
    with open_memory() as memory:
        now = memory.now().astimezone(memory.zone)
        found = memory.events(now, now + timedelta(days=days))
    if as_json:
        print_json([each.to_json() for each in found])
        return
    for event in found:
        say(plain(event.record.id, "dim"), plain(event_line(event, now)))
    if not found:
        say(f"No events in the next {counted(days, 'day')}.")


@app.command()
def add(
    address: Annotated[
        str | None,
        typer.Argument(help="https or webcal. Leave it out to keep it from the shell's history."),
    ] = None,
    name: Annotated[str, typer.Option(help="What to call it, such as work.")] = "",
    as_json: AsJson = False,
) -> None:
    """Follow the calendar at an address. `lapel run` fetches it again every half hour."""
    if address is None and sys.stdin.isatty():
        address = typer.prompt("The calendar's address", hide_input=True, err=True)
    with _subscriptions() as subscriptions:
        added = subscriptions.add(address or sys.stdin.readline(), name)
    if as_json:
        print_json(added.to_json())
    else:
        _show([added], as_json=False)


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the calendars that are followed."""
    with _subscriptions() as subscriptions:
        _show(subscriptions.all(), as_json)


@app.command()
def refresh(as_json: AsJson = False) -> None:
    """Fetch them all now."""
    with _subscriptions() as subscriptions:
        fetched = [subscriptions.refresh(each) for each in subscriptions.all()]
    _show(fetched, as_json)
    if any(each.problem for each in fetched):
        raise typer.Exit(1)


@app.command()
def remove(
    name: Annotated[str, typer.Argument(help="As `lapel calendar list` shows it.")],
    as_json: AsJson = False,
) -> None:
    """Stop following a calendar, and remove its events."""
    with _subscriptions() as subscriptions:
        removed = subscriptions.remove(name)
    if as_json:
        print_json({"removed": name, "events": removed})
    else:
        say(plain(f"Removed {name}, with {counted(removed, 'event')}."))


def _show(subscriptions: Sequence["Subscription"], as_json: bool) -> None:
    if as_json:
        print_json([each.to_json() for each in subscriptions])
        return
    for each in subscriptions:
        state = f"{counted(each.events, 'event')}, fetched {each.fetched.astimezone():%F %H:%M}"
        problem = f"; {each.problem}" if each.problem else ""
        say(plain(each.name, "bold"), plain(f"{each.shown}  {state}{problem}"))
    if not subscriptions:
        say("No calendar is followed: `lapel calendar add` adds one.")


@contextmanager
def _subscriptions() -> Iterator["Subscriptions"]:
    from lapel_edge.calendars.subscriptions import Subscriptions  # httpx is slow to import

    with open_memory() as memory:
        yield Subscriptions(memory)
