"""The command that shows the status of refinement, and runs it."""

from dataclasses import asdict
from typing import Annotated

import typer

from lapel_cloud.cli.options import AsJson, Data, DatabaseUrl, Row, opened, show_table

app = typer.Typer()


@app.command()
def refinement(
    data: Data,
    name: Annotated[str | None, typer.Argument(help="An account. By default, all.")] = None,
    now: Annotated[
        bool, typer.Option("--now", help="First do all that waits, and retry what has failed.")
    ] = False,
    database: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Show what waits to be merged or read by the LLM, and what has failed."""
    from lapel_cloud.refinement import refine_now, refinement_status

    rows: list[Row] = []
    with opened(data, database) as directory:
        names = directory.names() if name is None else {directory.id_of(name): name}
        for id, account in names.items():
            if now:
                refine_now(directory, id)
            rows.append({"account": account, **asdict(refinement_status(directory, id))})
    show_table(rows, as_json, "No accounts yet: make one with `lapel cloud add-account`.")
    if now and any(row["error"] for row in rows):
        raise typer.Exit(1)
