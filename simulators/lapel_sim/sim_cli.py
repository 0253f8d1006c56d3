"""`lapel sim`."""

import typer

from lapel_sim.fleet import cli as fleet
from lapel_sim.omi import cli as omi
from lapel_sim.players import cli as players

app = typer.Typer(no_args_is_help=True, add_completion=False)
app.add_typer(omi.app)
app.add_typer(players.app)
app.add_typer(fleet.app)


@app.callback()
def sim() -> None:
    """Play a scenario, or your own recordings, as a device; or play a fleet of hubs."""
