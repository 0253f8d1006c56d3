"""The command that moves an embedded cloud to PostgreSQL."""

import sys
from dataclasses import asdict

import typer

from lapel import InputError
from lapel_cloud.cli.options import AsJson, Data, DatabaseUrl, show_outcome

app = typer.Typer()


@app.command()
def migrate(data: Data, database: DatabaseUrl = None, as_json: AsJson = False) -> None:
    """Move a stopped embedded cloud to an empty PostgreSQL database. Its hubs go on syncing."""
    if not database:
        raise InputError("Name the database to move to: add --database postgresql://…")
    from lapel_cloud.storage.move import move

    moved = move(data.expanduser(), database, lambda name: print(f"Copied {name}", file=sys.stderr))
    show_outcome(
        asdict(moved),
        as_json,
        f"Moved to PostgreSQL. Accounts: {moved.accounts:,}, hubs: {moved.hubs:,}, "
        f"records: {moved.records:,}. Pass --database from now on.\n"
        f"The old directory.db and accounts/ stay in {data}, and keep whatever is erased later: "
        "delete them once all is well. Keep the key.",
    )
