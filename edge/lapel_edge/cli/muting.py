"""`lapel mute` and `lapel unmute`."""

import re
from datetime import datetime
from typing import Annotated

import typer

from lapel import InputError, Memory
from lapel.store import Selection
from lapel.store.stretches import FOREVER
from lapel_edge.cli.options import TIME_HELP, AsJson, local_time, open_memory, parse_time
from lapel_edge.cli.output import counted, print_json, say

app = typer.Typer()

Since = Annotated[str | None, typer.Option(help=f"The start of a range. {TIME_HELP}")]
Until = Annotated[str | None, typer.Option(help="Its end.")]

_LONGEST = 100 * 365 * 86400
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d{1,6}(?:\.\d+)?) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) ?"


@app.command()
def mute(
    duration: Annotated[
        str | None, typer.Argument(help="Such as 30m or 1h30m. Without it, until `lapel unmute`.")
    ] = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
) -> None:
    """Store nothing from any device: from now, or for a past or future range."""
    from lapel_edge.service import muting
    from lapel_edge.service.purging import purge

    if duration and until:
        raise InputError("Give a duration or --until, not both")
    seconds = None if duration is None else _seconds(duration)
    with open_memory() as memory:
        store, now = memory.store, memory.store.clock()
        start, end = parse_time(since, memory), parse_time(until, memory)
        if start and seconds:
            end = datetime.fromtimestamp(start.timestamp() + seconds, start.tzinfo)
        if end:
            muting.mute_range(store, start or now, end)
        elif start:
            muting.mute(store, start)
        else:
            muting.mute_anew(store, now, seconds)
        purge(memory)
        stored = sum(store.counts(Selection(since=start, until=end)).values()) if start else 0
        if start and not as_json:
            to = f"to {local_time(end, memory)}" if end else "on"
            say(f"Nothing captured from {local_time(start, memory)} {to} will be stored.")
        if start and stored and not as_json:
            range = f"--since {start.isoformat()}" + (f" --until {end.isoformat()}" if end else "")
            say(f"{counted(stored, 'record')} of that time came in before. To erase them:")
            say(f"  lapel forget {range}")
        if as_json or not start:
            _show(memory, as_json, already_stored=stored)


@app.command()
def unmute(since: Since = None, until: Until = None, as_json: AsJson = False) -> None:
    """End the mute that holds now, or cancel a range. What was dropped does not come back."""
    from lapel_edge.service import muting

    with open_memory() as memory:
        now = memory.store.clock()
        if since or until:
            start, end = parse_time(since, memory), parse_time(until, memory)
            muting.unmute_range(memory.store, start or now, end or FOREVER)
        else:
            muting.unmute(memory.store, now)
        _show(memory, as_json)


def describe_mute(until: datetime, memory: Memory) -> str:
    return "until `lapel unmute`" if until == FOREVER else f"until {local_time(until, memory)}"


def mute_as_json(until: datetime | None) -> dict[str, object]:
    end = until.isoformat() if until and until != FOREVER else None
    return {"muted": until is not None, "muted_until": end}


def _show(memory: Memory, as_json: bool, **more: object) -> None:
    from lapel_edge.service.muting import Barred

    until = Barred(memory.store, memory.settings).until(memory.store.clock())
    if as_json:
        print_json(mute_as_json(until) | more)
    elif until:
        hours = memory.settings.capture.quiet_hours
        say(f"Muted {describe_mute(until, memory)}." + f" Quiet hours are {hours}." * bool(hours))
    else:
        say("Not muted.")


def _seconds(duration: str) -> float:
    text = duration.strip().lower()
    parts = re.findall(_PART, text) if re.fullmatch(f"(?:{_PART}){{1,4}}", text) else []
    seconds: float = sum(float(count) * _UNITS[unit[0]] for count, unit in parts)
    if not seconds:
        raise InputError(f"{duration!r} is not a duration: write it as 45s, 30m, 2h or 1h30m")
    if seconds > _LONGEST:
        raise InputError("That is too long: leave the duration out to mute until `lapel unmute`")
    return seconds
