"""`lapel sim`."""

import typer

app = typer.Typer(no_args_is_help=True, add_completion=False)


@app.callback()
def sim() -> None:
    """Play a scenario, or your own recordings, as a device."""
