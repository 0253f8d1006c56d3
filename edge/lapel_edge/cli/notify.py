"""`lapel notify`: digests, reminders and briefs that come to you, and the feed of to-dos."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

from lapel import InputError
from lapel_edge.cli.options import AsJson, at_a_terminal, open_memory
from lapel_edge.cli.output import plain, print_json, say, show_pairs
from lapel_edge.cli.run import DEFAULT_PORT
from lapel_edge.notifications.addresses import Address, Notifications
from lapel_edge.notifications.schedule import OFF, Schedule

app = typer.Typer(help="Have the digest, reminders and briefs sent to you.", no_args_is_help=True)

_NAME = "As `lapel notify list` shows it."
_NO_ADDRESS = "Nothing is sent until `lapel notify add` gives it an address"


@app.command()
def add(
    address: Annotated[
        str | None,
        typer.Argument(help="As Apprise writes it. Leave it out to keep it from the history."),
    ] = None,
    name: Annotated[str, typer.Option(help="What to call it, such as phone.")] = "",
    as_json: AsJson = False,
) -> None:
    """Send notifications to an address, such as ntfys://ntfy.sh/TOPIC, while `lapel run` runs."""
    if address is None and at_a_terminal():
        address = typer.prompt("The address", hide_input=True, err=True)
    with _notifications() as notifications:
        added = notifications.add(address or sys.stdin.readline(), name)
        schedule = notifications.schedule()
    if as_json:
        print_json(added.to_json())
        return
    say(plain(f"Added {added.name}. Whoever runs that service can read what it is sent."))
    _show_schedule(schedule)
    say("`lapel notify test` tries it, and `lapel notify preview` shows what it would get.")


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the addresses by name, and how the last message to each went."""
    with _notifications() as notifications:
        _show(notifications.addresses(), as_json)


@app.command()
def remove(name: Annotated[str, typer.Argument(help=_NAME)], as_json: AsJson = False) -> None:
    """Stop sending to an address, and erase it."""
    with _notifications() as notifications:
        notifications.remove(name)
    if as_json:
        print_json({"removed": name})
    else:
        say(plain(f"Removed {name}."))


@app.command()
def schedule(
    digest: Annotated[str | None, typer.Option(help="A time, such as 20:30, or off.")] = None,
    week: Annotated[str | None, typer.Option(help="The day of the week's digest, or off.")] = None,
    reminders: Annotated[str | None, typer.Option(help="A time on the due day, or off.")] = None,
    brief: Annotated[str | None, typer.Option(help="Minutes before an event, or off.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show or change what is sent when."""
    with _notifications() as notifications:
        new = notifications.reschedule(digest=digest, week=week, reminders=reminders, brief=brief)
        is_off = not notifications.addresses()
    if as_json:
        print_json(new.to_json())
        return
    _show_schedule(new)
    if is_off:
        say(f"{_NO_ADDRESS}.")


@app.command()
def preview(as_json: AsJson = False) -> None:
    """Show the next message of each kind, as it stands now. Nothing is sent."""
    with _notifications() as notifications:
        messages = notifications.preview()
    if as_json:
        print_json([each.to_json() for each in messages])
        return
    for message in messages:
        say(plain(message.title, "bold"))
        for line in (*message.body.splitlines(), ""):
            say(plain(line))
    if not messages:
        say("There is nothing to send just now.")


@app.command()
def test(
    name: Annotated[str | None, typer.Argument(help=f"{_NAME} All of them by default.")] = None,
    as_json: AsJson = False,
) -> None:
    """Send a test message, which holds no memory."""
    with _notifications() as notifications:
        addresses = [notifications.named(name)] if name else notifications.addresses()
        if not addresses:
            raise InputError(_NO_ADDRESS)
        tried = [notifications.test(each) for each in addresses]
    _show(tried, as_json)
    if any(each.problem for each in tried):
        raise typer.Exit(1)


@app.command()
def feed(
    url: Annotated[
        str | None, typer.Option(help="The hub's address, if not the one it last served on.")
    ] = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="End it, and make no new one.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make the address of a calendar of your to-dos, for a phone. Any earlier one ends."""
    from lapel_edge.notifications.feed import ToDoFeed
    from lapel_edge.spool.health import ServiceHealth

    with open_memory() as memory:
        if revoke:
            ToDoFeed(memory).revoke()
        hub = url or ServiceHealth.load(memory).url or f"http://127.0.0.1:{DEFAULT_PORT}"
        address = None if revoke else ToDoFeed(memory).create(hub)
    if as_json:
        print_json({"url": address})
    elif address:
        print(address, flush=True)
        say("It is not shown again. To end it: lapel notify feed --revoke", err=True)
    else:
        say("The feed has ended.")


def _show(addresses: Sequence[Address], as_json: bool) -> None:
    if as_json:
        print_json([each.to_json() for each in addresses])
        return
    for each in addresses:
        sent = f"last sent {each.last_sent.astimezone():%F %H:%M}" if each.last_sent else "unused"
        say(plain(each.name, "bold"), plain(f"{each.service}, {each.problem or sent}"))
    if not addresses:
        say(f"{_NO_ADDRESS}.")


def _show_schedule(schedule: Schedule) -> None:
    digest, week, reminders, brief = schedule.to_json().values()
    show_pairs(
        [
            ("The day's digest", f"at {digest}" if digest else OFF),
            ("The week's", f"on {week} at {schedule.digest_hour:%H:%M}" if week else OFF),
            ("Reminders", f"at {reminders} on the due day" if reminders else OFF),
            ("A brief", f"{brief} min before each event" if brief else OFF),
        ]
    )


@contextmanager
def _notifications() -> Iterator[Notifications]:
    with open_memory() as memory:
        yield Notifications(memory)
