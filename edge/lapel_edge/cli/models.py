"""Preparing the models, so that a hub needs no network."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from lapel.models.cache import cache_folder
from lapel.settings import Settings, default_home
from lapel_edge.cli.options import AsJson
from lapel_edge.cli.output import plain, print_json, say

if TYPE_CHECKING:
    from lapel_edge.doctor.models import ModelStatus, NeededModel

app = typer.Typer(help="Fetch and verify the models that the settings need.", no_args_is_help=True)


@app.command()
def fetch(as_json: AsJson = False) -> None:
    """Download and convert all that the hub needs to work offline, and replace what is damaged."""
    from lapel_edge.doctor import models

    found = []
    for model in _needed():
        if not models.status_of(model).ok:
            say(f"Fetching the {model.role} model, {model.name}.", err=True)
        found.append(models.fetch(model))
    _report([*models.drop_originals(found), *models.packaged(thorough=True)], as_json)


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """Show which are here, and the room that they take."""
    from lapel_edge.doctor import models

    _show([*map(models.status_of, _needed()), *models.packaged(thorough=False)], as_json)


@app.command()
def verify(as_json: AsJson = False) -> None:
    """Check every file's checksum, with no network. Exits with 1 unless all are ready."""
    from lapel_edge.doctor import models

    _report([*map(models.verify, _needed()), *models.packaged(thorough=True)], as_json)


def _needed() -> list["NeededModel"]:
    from lapel_edge.doctor.models import models_for

    return models_for(Settings.load(default_home()))


def _report(models: list["ModelStatus"], as_json: bool) -> None:
    _show(models, as_json)
    if not all(model.ok for model in models):
        raise typer.Exit(1)
    if not as_json:
        say("With these settings, the hub needs no network.")


def _show(models: list["ModelStatus"], as_json: bool) -> None:
    if as_json:
        print_json([{**asdict(model), "ok": model.ok} for model in models])
        return
    for model in models:
        state = plain(model.state.ljust(7), "green" if model.ok else "red")
        say(state, f"{model.role:<14} {model.bytes / 1e6:>6,.0f} MB  {model.name}")
        if model.detail:
            say(f"        {model.detail}")
    say(f"They are kept in {cache_folder()}.")
