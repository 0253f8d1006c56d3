"""`lapel doctor`: checking the hub's parts, measuring its board, and repairing its store."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from lapel import InputError
from lapel.maintenance.repair.repair import Losses, Repair, repair
from lapel.settings import Settings, default_home
from lapel_edge.cli.options import AsJson, open_memory, passphrase, require_store
from lapel_edge.cli.output import complain, counted, plain, print_json, say, show_pairs

if TYPE_CHECKING:
    from lapel_edge.doctor.speed import Outlook


_TABLE_CONTENTS = {
    "records": "memories",
    "sources": "links from facts to their turns, which `forget` follows",
    "echoes": "links from facts to private turns, which `forget` follows",
    "history": "earlier versions",
    "tombstones": "erasures, so that an import or a sync may bring forgotten records back",
    "jobs": "work that was waiting (see `lapel refile`)",
    "secrets": "vault values",
    "fingerprints": "the hashes by which a secret is known again",
    "masks": "the exact words under masks, which `lapel vault unmask` puts back",
    "dismissed": "what you said is no secret, or not your name",
    "circumstances": "which turns were overheard, and which you said are not private",
    "meta": "the pairing, the devices, the recovery key and the LLM's key (see `lapel status`)",
    "stretches": "muted and forgotten times, and gaps (see `lapel status`)",
    "bookmarks": "which recordings were taken in already",
    "tokens": "API tokens",
    "passwords": "the login password",
    "thumbnails": "thumbnails",
    "picture_vectors": "what pictures are found by",
    "wearer_prints": "the wearer's voice (see `lapel voices`)",
    "turn_prints": "other people's voices",
    "namings": "what `lapel voices undo` could undo",
    "packs": "other people's packs (add them again)",
    "pack_entries": "the records of other people's packs (fetch or add them again)",
    "named_turns": "what `lapel voices undo` could undo",
}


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
        if speed or fetch:
            raise InputError("--repair goes with neither --speed nor --fetch: run it by itself")
        _repair_store(as_json)
        return
    fetched = _fetch(Settings.load(default_home())) if fetch or speed else True
    passed = _measure(as_json) if speed else _check(as_json)
    if not (passed and (fetched or speed)):
        raise typer.Exit(1)


def _repair_store(as_json: bool) -> None:
    done = repair(require_store(default_home()), passphrase())
    if as_json:
        print_json(_repair_as_json(done))
    else:
        for line in _repair_report(done):
            say(line)


def _repair_report(done: Repair) -> Iterator[str]:
    yield f"Found: {'; '.join(done.found) or 'no damage'}."
    if done.original is None:
        yield f"The indexes of {counted(done.records, 'record')} were made anew. Nothing was lost."
        return
    yield f"A new store holds all that could be read: {counted(done.records, 'record')}."
    losses = list(_losses(done.lost))
    yield from losses or ["Nothing was lost."]
    if losses and done.paired:
        yield "`lapel sync` brings back what had synced: no vault, core or private record."
    if done.backup:
        yield f"To go back to the last backup instead, run `lapel restore {done.backup} --replace`."
        yield "The backups made so far are no longer rotated: delete them when you are sure."
    elif losses:
        yield "To go back to a backup instead, run `lapel restore BACKUPS --replace`."
    yield (
        f"The damaged files are unchanged in {done.original}. They keep text that you forget "
        "from now on, so delete that folder once you no longer need it."
    )


def _losses(lost: Losses) -> Iterator[str]:
    if lost.records:
        span = ""
        if lost.since and lost.until:
            span = f", from {lost.since:%Y-%m-%d %H:%M} to {lost.until:%Y-%m-%d %H:%M} UTC"
        yield f"Lost: at least {counted(lost.records, 'record')}{span}."
    for id in lost.vault_values:
        yield f"Lost: the value of a vault entry. Give it again with `lapel vault set {id}`."
    if lost.tables:
        yield "Some of these may be missing:"
        yield from (
            f"  {_TABLE_CONTENTS[table]}" for table in lost.tables if table in _TABLE_CONTENTS
        )
        if others := [table for table in lost.tables if table not in _TABLE_CONTENTS]:
            yield f"  bookkeeping ({', '.join(others)})"


def _repair_as_json(done: Repair) -> dict[str, object]:
    since, until = (each and each.isoformat() for each in (done.lost.since, done.lost.until))
    return {
        **asdict(done),
        "lost": {**asdict(done.lost), "since": since, "until": until},
        "original": done.original and str(done.original),
        "backup": done.backup and str(done.backup),
    }


def _fetch(settings: Settings) -> bool:
    from lapel.errors import ModelError
    from lapel.models.cache import is_present
    from lapel_edge.doctor.models import models_for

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
    from lapel_edge.doctor.checks import CheckState, run_checks

    checks = []
    for check in run_checks(passphrase, open_memory):
        checks.append({**asdict(check), "ok": check.state is not CheckState.FAILED})
        if not as_json:
            say(plain(check.state.ljust(7), _COLOURS[check.state]), f"{check.name}: {check.detail}")
    if as_json:
        print_json(checks)
    return all(check["ok"] for check in checks)


def _measure(as_json: bool) -> bool:
    from lapel_edge.doctor.speed import DAY, board_megabytes, measure, outlooks, recommended

    settings = Settings.load(default_home())
    if not as_json:
        say(f"Measuring the profile {settings.profile}. A Pi takes a few minutes.", err=True)
    every = outlooks(settings, measure(settings), board_megabytes())
    (current,), best = [each for each in every if each.measured], recommended(every)
    command = None if best is current else f"lapel config set profile {best.profile}"
    if as_json:
        advice = {"day": DAY, "recommended": best.profile, "command": command}
        print_json({**_as_json(current), **advice, "profiles": [_as_json(e) for e in every]})
    else:
        _show_costs(current)
        say(f"\nA day of {DAY}:")
        show_pairs([(each.profile, _described(each)) for each in every])
        say(f"\n{_advice(best, command)}")
    return current.keeps_up and current.fits


def _show_costs(outlook: "Outlook") -> None:
    costs = outlook.costs
    show_pairs(
        [
            ("A minute of speech", f"{60 * costs.speech_second:.1f} s"),
            ("Consolidating it", f"{60 * costs.consolidated_second:.1f} s"),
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
