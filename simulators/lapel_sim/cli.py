"""`lapel demo`."""

from typing import Annotated

import typer

app = typer.Typer(add_completion=False)


@app.command()
def demo(
    check: Annotated[
        bool, typer.Option("--check", help="Verify the outcome and exit, with 1 if it is wrong.")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print only the checks, as JSON. Implies --check.")
    ] = False,
) -> None:
    """Play a simulated day from the glasses to the dashboard, in a folder of its own."""
    from lapel_sim.demo.show import run

    if not run(check=check or as_json, as_json=as_json):
        raise typer.Exit(1)
