"""`lapel voices`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lapel import InputError, Memory
from lapel.text.spans import opening
from lapel.types.inputs import ME, UNKNOWN
from lapel_edge.cli.options import AsJson, open_memory
from lapel_edge.cli.output import counted, plain, print_json, say

if TYPE_CHECKING:
    from lapel_edge.voices.roster import NamingResult, Roster, Voice

app = typer.Typer(no_args_is_help=True, help="Teach the hub whose voices it hears.")

_QUOTE_LENGTH = 70
_UNNAMED_SHOWN = 20


@contextmanager
def _opened() -> Iterator[tuple[Memory, "Roster"]]:
    from lapel_edge.voices.roster import Roster

    with open_memory() as memory:
        yield memory, Roster(memory)


@app.command()
def enroll(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Recordings of you alone; half a minute is plenty.")
    ] = None,
    device: Annotated[str | None, typer.Option(help="Listen through this device.")] = None,
    turn: Annotated[str | None, typer.Option(help="The id of a turn that you spoke.")] = None,
    seconds: Annotated[
        int, typer.Option(min=5, max=120, help="How long to listen through the device.")
    ] = 30,
    earlier: Annotated[
        bool, typer.Option("--earlier", help="Also claim the stored turns that sound like you.")
    ] = False,
    anyway: Annotated[
        bool, typer.Option("--anyway", help="Even if it is unlike the voice enrolled before.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Learn the wearer's voice. Each further enrolment adds to what is known."""
    from lapel_edge.voices.enrolment import ENOUGH_SECONDS, sample_of_files
    from lapel_edge.voices.live_enrolment import listen
    from lapel_edge.voices.roster import NamingResult

    sources = sum(map(bool, (files, device, turn)))
    if sources > 1 or not (sources or earlier):
        raise InputError("Give one of: a recording of your voice, --device NAME, or --turn ID")
    with _opened() as (memory, roster):
        if turn:
            learned = roster.enrol_turn(turn, anyway=anyway)
        elif device:
            heard = listen(memory, device, seconds, lambda line: say(line, err=True))
            learned = roster.enrol(*heard, anyway=anyway)
        elif files:
            learned = roster.enrol(sample_of_files(files), anyway=anyway)
        else:
            learned = NamingResult(ME, 0, 0.0)
        if earlier:
            learned = replace(learned, relabelled=learned.relabelled + roster.claim_earlier())
        unclaimed = len(roster.unclaimed())
    _show(learned, as_json)
    if 0 < learned.seconds < ENOUGH_SECONDS:
        say("That is little to go by: enroll more speech to be recognised more often.", err=True)
    if unclaimed:
        claim = "`lapel voices enroll --earlier` makes them yours"
        say(f"Stored turns that sound like you: {unclaimed:,}. {claim}.", err=True)


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the voices that have prints, each with its last turn."""
    with _opened() as (_, roster):
        voices = roster.voices()
    if as_json:
        print_json([voice.to_json() for voice in voices])
        return
    shown = sum(voice.recognised for voice in voices) + _UNNAMED_SHOWN
    for voice in voices[:shown]:
        _show_voice(voice)
    if older := voices[shown:]:
        say(f"--json also lists {counted(len(older), 'earlier voice')}.")
    if not any(voice.name == ME and voice.recognised for voice in voices):
        say("The wearer is not enrolled: see `lapel voices enroll --help`.")


@app.command()
def name(
    who: Annotated[str, typer.Argument(help="A speaker, such as voice-3, or a turn's id.")],
    name: Annotated[str, typer.Argument(help="A person's name, `me` or `unknown`.")],
    as_json: AsJson = False,
) -> None:
    """Name a voice. Its turns are relabelled and filed again, and it is known from now on."""
    with _opened() as (_, roster):
        _show(roster.name(who, name), as_json)


@app.command()
def delete(
    who: Annotated[str | None, typer.Argument(help="A speaker: `me`, a name or a label.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every voice print.")] = False,
    as_json: AsJson = False,
) -> None:
    """Erase voice prints. What was said stays: `lapel forget --person` erases that too."""
    if (who is not None) == everyone:
        raise InputError("Give a speaker from `lapel voices list`, or --all")
    with _opened() as (_, roster):
        count = roster.delete_all() if who is None else roster.delete(who)
    if as_json:
        print_json({"deleted": count})
    else:
        say(f"Erased {counted(count, 'voice print')}.")


def _show(naming: "NamingResult", as_json: bool) -> None:
    if as_json:
        print_json(asdict(naming) | {"seconds": round(naming.seconds, 1)})
        return
    whose = "your" if naming.name == ME else f"{naming.name}'s"
    if naming.seconds:
        say(f"Learned {whose} voice from {naming.seconds:.0f} seconds of speech.")
    if naming.relabelled or not naming.seconds:
        say(f"Relabelled {counted(naming.relabelled, 'turn')} as {naming.name}.")


def _show_voice(voice: "Voice") -> None:
    state = "recognised" if voice.recognised else "not recognised"
    notes = [state] * (voice.name != UNKNOWN) + [counted(voice.turns, "recent turn")]
    say(plain(voice.name, "bold"), plain(f"({'; '.join(notes)})", "dim"))
    if last := voice.last:
        quote = last.text[slice(*opening(last.text, _QUOTE_LENGTH))]
        say(plain(f"  {last.id} {last.at:%Y-%m-%d %H:%M}", "dim"), quote)
