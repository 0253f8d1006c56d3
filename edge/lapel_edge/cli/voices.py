"""`lapel voices`."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lapel import InputError, Memory
from lapel.text.spans import opening
from lapel.types.inputs import ME, UNKNOWN
from lapel_edge.cli.options import AsJson, at_a_terminal, open_memory
from lapel_edge.cli.output import counted, plain, print_json, say

if TYPE_CHECKING:
    from lapel_edge.voices.roster import NamingResult, Roster, Voice
    from lapel_edge.voices.suggestions import Suggestion
    from lapel_edge.voices.undo import Naming

app = typer.Typer(no_args_is_help=True, help="Teach the hub whose voices it hears.")

_QUOTE_LENGTH = 70
_UNNAMED_SHOWN = 20
_REASONS = {
    "introduction": "Introduced as",
    "address": "Addressed as",
    "likeness": "Sounds like",
}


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
            learned = roster.enrol(
                sample_of_files(files, memory.settings.models.voice), anyway=anyway
            )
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
    """List the voices that have prints, each with its last turn and any name that is likely."""
    with _opened() as (_, roster):
        voices = roster.voices()
        shown = len(voices) if as_json else sum(each.recognised for each in voices) + _UNNAMED_SHOWN
        listed = [(voice, roster.suggestion(voice)) for voice in voices[:shown]]
    if as_json:
        print_json(
            [v.to_json() | {"suggestion": likely and asdict(likely)} for v, likely in listed]
        )
        return
    for voice, suggestion in listed:
        _show_voice(voice, suggestion)
    if older := voices[shown:]:
        say(f"--json also lists {counted(len(older), 'earlier voice')}.")
    if not any(voice.name == ME and voice.recognised for voice in voices):
        say("The wearer is not enrolled: see `lapel voices enroll --help`.")


@app.command()
def name(
    who: Annotated[str, typer.Argument(help="A speaker, such as voice-3, or a turn's id.")],
    name: Annotated[str, typer.Argument(help="A person's name, `me` or `unknown`.")],
    only: Annotated[
        bool, typer.Option("--only", help="Correct this turn alone, and learn nothing from it.")
    ] = False,
    anyway: Annotated[
        bool, typer.Option("--anyway", help="Take it as `me` even if it is unlike your enrolment.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Name a voice. Its turns are relabelled and filed again, and it is known from now on."""
    with _opened() as (_, roster):
        _show(roster.name(who, name, anyway=anyway, only=only), as_json)


@app.command()
def undo(
    number: Annotated[
        int | None, typer.Argument(help="A naming's number, from --list. Else the latest.")
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="List what can be undone.")] = False,
    as_json: AsJson = False,
) -> None:
    """Undo a naming: its turns get their speakers back, and what it taught is dropped."""
    from lapel_edge.voices.undo import namings
    from lapel_edge.voices.undo import undo as undo_naming

    if listing and number is not None:
        raise InputError("Give a number or --list, not both")
    with _opened() as (memory, _):
        if listing:
            _list_namings(namings(memory), as_json)
            return
        undone = undo_naming(memory, number)
    if as_json:
        print_json({"naming": _naming_json(undone.naming), "relabelled": undone.relabelled})
    else:
        turns = counted(undone.relabelled, "turn")
        say(f"Undid {_described(undone.naming)}, and relabelled {turns}.")


@app.command()
def delete(
    who: Annotated[str | None, typer.Argument(help="A speaker: `me`, a name or a label.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every voice print.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask at a terminal.")] = False,
    as_json: AsJson = False,
) -> None:
    """Erase voice prints. What was said stays: `lapel forget --person` erases that too."""
    if (who is not None) == everyone:
        raise InputError("Give a speaker from `lapel voices list`, or --all")
    with _opened() as (_, roster):
        if at_a_terminal() and not yes:
            what = "every voice print" if who is None else f"the voice prints of {who}"
            typer.confirm(f"Erase {what}? That cannot be undone", abort=True, err=True)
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


def _list_namings(namings: list["Naming"], as_json: bool) -> None:
    if as_json:
        print_json(list(map(_naming_json, namings)))
        return
    for each in namings:
        say(plain(f"{each.number} {each.at:%Y-%m-%d %H:%M}", "dim"), _described(each))
    if not namings:
        say("There is no naming to undo.")


def _naming_json(naming: "Naming") -> dict[str, object]:
    return asdict(naming) | {"at": naming.at.isoformat()}


def _described(naming: "Naming") -> str:
    if not naming.turns:
        return "an enrolment of your voice"
    return f"{naming.was} as {naming.name} ({counted(naming.turns, 'turn')})"


def _show_voice(voice: "Voice", suggestion: "Suggestion | None") -> None:
    state = "recognised" if voice.recognised else "not recognised"
    notes = [state] * (voice.name != UNKNOWN) + [counted(voice.turns, "recent turn")]
    say(plain(voice.name, "bold"), plain(f"({'; '.join(notes)})", "dim"))
    if last := voice.last:
        quote = last.text[slice(*opening(last.text, _QUOTE_LENGTH))]
        say(plain(f"  {last.id} {last.at:%Y-%m-%d %H:%M}", "dim"), quote)
    if suggestion:
        command = f"lapel voices name {voice.name} {shlex.quote(suggestion.name)}"
        say(f"  {_REASONS[suggestion.reason]} {suggestion.name}:", plain(command, "bold"))
