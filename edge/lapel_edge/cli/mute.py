"""`lapel mute` and `lapel unmute`."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING, Annotated

import typer

from lapel import InputError, Memory
from lapel.memory import FOREVER, Selection
from lapel.settings import Settings, default_home
from lapel_edge.cli.options import TIME_HELP, AsJson, needs_passphrase, open_memory, parse_time_in
from lapel_edge.cli.output import counted, print_json, say

if TYPE_CHECKING:
    from lapel_edge.spool.standby import MuteOrder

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
    from lapel_edge.spool.standby import MuteOrder

    if duration and until:
        raise InputError("Give a duration or --until, not both")
    seconds = None if duration is None else _seconds(duration)
    with _mutes() as mutes:
        memory, zone = mutes.memory, mutes.memory.settings.zone
        start, end = parse_time_in(since, zone), parse_time_in(until, zone)
        if start and seconds:
            end = datetime.fromtimestamp(start.timestamp() + seconds, start.tzinfo)
        mutes.order(MuteOrder(mute=True, at=memory.now(), since=start, until=end, seconds=seconds))
        stored = sum(memory.counts(Selection(since=start, until=end)).values()) if start else 0
        if start and not as_json:
            to = f"to {_local(end, zone)}" if end else "on"
            say(f"Nothing captured from {_local(start, zone)} {to} will be stored.")
        if start and (stored or (mutes.locked and start < memory.now())) and not as_json:
            range = f"--since {start.isoformat()}" + (f" --until {end.isoformat()}" if end else "")
            some = "Records" if mutes.locked else counted(stored, "record")
            came = "may have come" if mutes.locked else "came"
            say(f"{some} of that time {came} in before. To erase them:")
            say(f"  lapel forget {range}")
        if as_json or not start:
            _show(mutes, as_json, already_stored=None if mutes.locked and start else stored)


@app.command()
def unmute(since: Since = None, until: Until = None, as_json: AsJson = False) -> None:
    """End the mute that holds now, or cancel a range. What was dropped does not come back."""
    from lapel_edge.spool.standby import MuteOrder

    with _mutes() as mutes:
        start, end = (parse_time_in(each, mutes.memory.settings.zone) for each in (since, until))
        mutes.order(MuteOrder(mute=False, at=mutes.memory.now(), since=start, until=end))
        _show(mutes, as_json)


@dataclass(frozen=True, slots=True)
class _Mutes:
    memory: Memory
    """The hub's memory, or a stand-in if the hub is locked."""
    order: Callable[["MuteOrder"], None]
    locked: bool = False


@contextmanager
def _mutes() -> Iterator[_Mutes]:
    """Open the mutes.

    Muting must not wait for a passphrase, so a locked hub gets a `MuteOrder` to carry out.
    """
    from lapel_edge.spool import standby
    from lapel_edge.spool.clock import Clock
    from lapel_edge.spool.purge import purge

    def carry_out(order: "MuteOrder") -> None:
        order.carry_out(memory)
        purge(memory)

    def leave(order: "MuteOrder") -> None:
        order.carry_out(memory)  # which checks it
        standby.give_order(home, order.by(clock))

    if needs_passphrase():
        home, clock = default_home(), Clock()
        with standby.mutes_while_locked(home, Settings.load(home), clock) as memory:
            yield _Mutes(memory, leave, locked=True)
    else:
        with open_memory() as memory:
            yield _Mutes(memory, carry_out)


def describe_mute(until: datetime, memory: Memory) -> str:
    return _until(until, memory.settings.zone)


def _until(until: datetime, zone: tzinfo) -> str:
    return "until `lapel unmute`" if until == FOREVER else f"until {_local(until, zone)}"


def _local(moment: datetime, zone: tzinfo) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M}"


def mute_as_json(until: datetime | None) -> dict[str, object]:
    end = until.isoformat() if until and until != FOREVER else None
    return {"muted": until is not None, "muted_until": end}


def _show(mutes: _Mutes, as_json: bool, **more: object) -> None:
    from lapel_edge.spool.mutes import ExcludedTime

    until = ExcludedTime(mutes.memory.coverage, mutes.memory.settings).until(mutes.memory.now())
    if as_json:
        print_json(mute_as_json(until) | more)
    elif until:
        hours, zone = mutes.memory.settings.capture.quiet_hours, mutes.memory.settings.zone
        say(f"Muted {_until(until, zone)}." + f" Quiet hours are {hours}." * bool(hours))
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
