"""Checking the hub's parts, and measuring its board."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from lapel import InputError
from lapel.settings import Settings, default_home
from lapel_edge.checkup.reach import describe_reach
from lapel_edge.cli.options import AsJson, open_memory, passphrase
from lapel_edge.cli.output import complain, plain, print_json, say, show_pairs

if TYPE_CHECKING:
    from lapel_edge.checkup.verdict import Outlook

__all__ = ["app", "describe_reach"]

app = typer.Typer()

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@app.command()
def doctor(
    speed: Annotated[
        bool, typer.Option("--speed", help="Measure the board instead, and recommend a profile.")
    ] = False,
    fetch: Annotated[
        bool, typer.Option("--fetch", help="First download the models that are missing.")
    ] = False,
    repair: Annotated[
        bool,
        typer.Option("--repair", help="Rebuild the indexes instead, and salvage a damaged store."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check the key, store, models, LLM, Bluetooth, clock and cloud. Exits with 1 on a failure."""
    if repair:
        from lapel_edge.cli.repairing import repair_store

        if speed or fetch:
            raise InputError("--repair goes with neither --speed nor --fetch: run it by itself")
        repair_store(as_json)
        return
    fetched = _fetch(Settings.load(default_home())) if fetch or speed else True
    passed = _measure(as_json) if speed else _check(as_json)
    if not (passed and (fetched or speed)):
        raise typer.Exit(1)


def _fetch(settings: Settings) -> bool:
    from lapel.errors import ModelError
    from lapel.models.cache import is_present
    from lapel_edge.checkup.models import models_for

    fetched = True
    for model in models_for(settings):
        if not is_present(model.name):
            say(f"Fetching the {model.role} model, {model.name}.", err=True)
        try:
            model.fetch()
        except ModelError as error:
            complain(str(error))
            fetched = False
    return fetched


def _check(as_json: bool) -> bool:
    from lapel_edge.checkup.checks import State, check_up

    checks = []
    for check in check_up(passphrase, open_memory):
        checks.append({**asdict(check), "ok": check.state is not State.FAILED})
        if not as_json:
            say(plain(check.state.ljust(7), _COLOURS[check.state]), f"{check.name}: {check.detail}")
    if as_json:
        print_json(checks)
    return all(check["ok"] for check in checks)


def _measure(as_json: bool) -> bool:
    from lapel_edge.checkup import trial, verdict

    settings = Settings.load(default_home())
    if not as_json:
        say(f"Measuring the profile {settings.profile}. A Pi takes a few minutes.", err=True)
    every = verdict.outlooks(settings, trial.measure(settings), verdict.board_megabytes())
    (current,), best = [each for each in every if each.measured], verdict.recommended(every)
    command = None if best is current else f"lapel config set profile {best.profile}"
    if as_json:
        advice = {"day": verdict.DAY, "recommended": best.profile, "command": command}
        print_json({**_as_json(current), **advice, "profiles": [_as_json(e) for e in every]})
    else:
        _show_costs(current)
        say(f"\nA day of {verdict.DAY}:")
        show_pairs([(each.profile, _described(each)) for each in every])
        say(f"\n{_advice(best, command)}")
    return current.keeps_up and current.fits


def _show_costs(outlook: "Outlook") -> None:
    costs = outlook.costs
    show_pairs(
        [
            ("A minute of speech", f"{60 * costs.speech_second:.1f} s"),
            ("A minute of quiet", f"{60 * costs.quiet_second:.2f} s"),
            ("A new view", f"{costs.new_view:.2f} s"),
            ("A repeated frame", f"{costs.repeated_frame:.3f} s"),
            ("Memory", f"{costs.megabytes:,.0f} MB of this board's {outlook.board_megabytes:,.0f}"),
        ]
    )


def _described(outlook: "Outlook") -> str:
    faults = ["falls behind"] * (not outlook.keeps_up) + ["lacks the memory"] * (not outlook.fits)
    return (
        f"{' and '.join(faults) or 'keeps up'}: {outlook.hours:.1f} hours of work, "
        f"{outlook.costs.megabytes:,.0f} MB ({'measured' if outlook.measured else 'estimated'})"
    )


def _advice(best: "Outlook", command: str | None) -> str:
    advice = f"Use the profile {best.profile}" + (
        f": `{command}`." if command else ", as it is set."
    )
    if not best.fits:
        return f"{advice} Even so this board lacks the memory to see as well as hear."
    if not best.keeps_up:
        return f"{advice} Even so a backlog will build up on disk, until the talk or the day ends."
    return advice


def _as_json(outlook: "Outlook") -> dict[str, object]:
    return {
        **asdict(outlook),
        "hours_of_work": outlook.hours,
        "keeps_up": outlook.keeps_up,
        "fits": outlook.fits,
    }
