"""Pairing with a cloud and unpairing, syncing by hand, and seeing what would go."""

import json
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lapel.memory import FOREVER, moment
from lapel_edge.cli.corrections import requests_notice
from lapel_edge.cli.options import AsJson, at_a_terminal, local_time, open_memory
from lapel_edge.cli.output import counted, list_records, print_json, say
from lapel_edge.cli.setup import asked_name

if TYPE_CHECKING:
    from lapel import Memory
    from lapel.sync.health import Health
    from lapel.sync.messages import Change, Mute, People, Silences


app = typer.Typer()


@app.command()
def sync(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what would leave; all of it with --json.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Sync both ways until nothing is pending."""
    from lapel_edge import uplink

    with open_memory() as memory:
        if dry_run:
            _show_what_would_leave(memory, as_json)
            return
        report, warning = uplink.sync(memory), uplink.held_back(memory)
        waiting = requests_notice(memory)
    if warning:
        typer.echo(f"Warning: {warning}", err=True)
    if waiting:
        typer.echo(f"Waiting: {waiting}", err=True)
    if as_json:
        print_json({"sent": report.sent, "received": report.received})
    else:
        say(f"In sync: sent {counted(report.sent, 'change')}, and received {report.received:,}.")


@app.command()
def pair(
    url: Annotated[str, typer.Argument(help="The manager's address.")],
    code: Annotated[str, typer.Argument(help="The code from the cloud's Devices page.")],
    ca: Annotated[
        Path | None, typer.Option(help="The PEM certificate of the cloud's private CA.")
    ] = None,
    allow_plain_text: Annotated[
        bool, typer.Option("--allow-plain-text", help="Pair and sync off loopback, without TLS.")
    ] = False,
    name: Annotated[
        str | None, typer.Option(help="What the cloud calls this hub, such as Kitchen.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Pair this hub with an account of a cloud manager, in place of any earlier pairing."""
    from lapel.sync import what_leaves
    from lapel_edge import uplink

    with open_memory() as memory:
        if (
            at_a_terminal()
            and not (as_json or memory.privacy.wearer_names())
            and (wearer := asked_name())
        ):
            memory.set_name(wearer)
        pairing = uplink.pair(
            memory, url, code, ca=ca, allow_plain_text=allow_plain_text, name=name
        )
        pending, leaving = uplink.pending(memory), what_leaves(memory.settings)
    if as_json:
        print_json({"cloud": pairing.url, "name": pairing.name, "unsynced": pending})
        return
    say(f"Paired with {pairing.url} as the hub {pairing.hub}, named {pairing.name}.")
    say(f"`lapel sync` will send {counted(pending, 'change')}.")
    for line in leaving.splitlines():
        say(line)


@app.command()
def unpair(as_json: AsJson = False) -> None:
    """Stop syncing with the cloud. Nothing is erased, here or there."""
    from lapel_edge import uplink

    with open_memory() as memory:
        told, former = uplink.unpair(memory), memory.sync.latest_pairing()
        pending = uplink.pending(memory)
    assert former
    if as_json:
        print_json({"cloud": former.url, "told": told, "unsynced": pending})
        return
    say(f"Unpaired from {former.url}. This hub keeps all its memories.")
    if not told:
        say(
            f"The cloud has not ended the login of the hub {former.hub}: unless a copy of this "
            "card uses it, run this again later, or revoke it on the cloud's Devices page."
        )
    say("What it sent stays in the cloud, until you forget it there or delete the account.")
    if pending:
        say(f"{counted(pending, 'change')}, erasures included, had yet to reach the cloud.")
    say("If you pair with that account again, it gets all changes and erasures made meanwhile.")


def _show_what_would_leave(memory: "Memory", as_json: bool) -> None:
    from lapel_edge import uplink

    preview = uplink.preview(memory)
    if as_json:
        print_json(
            {
                "changes": [json.loads(change.encode()) for change in preview.changes],
                "health": json.loads(preview.health.encode()),
                "silences": json.loads(preview.silences.encode()),
                "mutes": [json.loads(mute.encode()) for mute in preview.mutes],
                "people": json.loads(preview.people.encode()),
            }
        )
        return
    for change in preview.changes:
        _show_change(change)
    _show_silences(preview.silences, memory)
    _show_mutes(preview.mutes, memory)
    _show_people(preview.people)
    _show_health(preview.health, memory)
    changes = counted(len(preview.changes), "change")
    say(f"{changes} would leave the hub, with its health. Nothing was sent.")


def _show_change(change: "Change") -> None:
    from lapel.sync import WORDS_OF, Put
    from lapel.sync.serialize import record_of

    if change.id.startswith(WORDS_OF) and change.op == "erase":
        say(f"{change.id.removeprefix(WORDS_OF)} forget its words, in turns that are elsewhere")
        return
    if not isinstance(change, Put):
        say(f"{change.id} {change.op}")
        return
    list_records([record_of(change.record)])
    if change.thumbnail:
        say(f"  with its thumbnail, of {len(change.thumbnail):,} bytes")


def _show_silences(silences: "Silences", memory: "Memory") -> None:
    for heading, listed in (("No longer so", silences.removed), ("Silence", silences.added)):
        for each in listed:
            since, until = moment(each.since), moment(each.until)
            end = "on" if until == FOREVER else f"to {local_time(until, memory)}"
            cause = f", {each.source}: {each.reason}" if each.source else ""
            say(f"{heading}: {each.kind} from {local_time(since, memory)} {end}{cause}")


def _show_mutes(mutes: "tuple[Mute, ...]", memory: "Memory") -> None:
    for each in mutes:
        since, until = moment(each.since), moment(each.until)
        end = "on" if until == FOREVER else f"to {local_time(until, memory)}"
        heading = "Cancelled mute" if each.lifted else "Muted range"
        say(f"{heading}: from {local_time(since, memory)} {end}")


def _show_people(people: "People") -> None:
    for each in people.choices:
        said = [f"{role} {name}".strip() for name, role in each.references]
        places = counted(len(each.places), "place")
        said += [f"{role} {name} in {places}".strip() for name, role in each.shared]
        say(f"One person{f', called {each.name}' if each.name else ''}: {', '.join(said)}")
    if ended := len(people.replaced) + len(people.unnamed):
        say(f"People: the ids of {counted(ended, 'correction')}, replaced or with a withheld name")


def _show_health(health: "Health", memory: "Memory") -> None:
    def when(time: datetime | None) -> str:
        return local_time(time, memory) if time else "never"

    say(
        f"Health: {'running' if health.running else 'not running'}, "
        f"{'muted' if health.muted else 'not muted'}, {health.backlog_seconds:g} s of backlog, "
        f"{health.pending:,} pending, complete until {when(health.complete_until)}, "
        f"last backup {when(health.last_backup)}"
    )
    for each in health.devices:
        battery = "" if each.battery is None else f", battery {each.battery}%"
        say(f"Device: {each.name}, {each.state}{battery}, last seen {when(each.last_seen)}")
