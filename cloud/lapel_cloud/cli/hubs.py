"""The commands for an account's hubs."""

from typing import Annotated

import typer

from lapel_cloud.cli.options import AsJson, Data, Name, opened
from lapel_cloud.cli.printing import Row, show_outcome, show_secret, show_table

app = typer.Typer()


@app.command()
def invite(name: Name, data: Data, as_json: AsJson = False) -> None:
    """Print a code that pairs one hub with an account."""
    with opened(data) as directory:
        code, url = directory.invite(name), directory.url or "URL"
    show_secret(
        "code", code, as_json, f"Within 15 minutes, run on the hub: lapel pair {url} {code}"
    )


@app.command()
def hubs(
    data: Data,
    name: Annotated[str | None, typer.Argument(help="An account. By default, all.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the paired hubs."""
    with opened(data) as directory:
        names = directory.names() if name is None else {directory.id_of(name): name}
        rows: list[Row] = [
            {
                "id": hub.channel.hub,
                "account": account,
                "paired": hub.paired,
                "last_sync": hub.last_sync,
                "rejected": hub.rejected,
            }
            for id, account in names.items()
            for hub in directory.hubs.of(id)
        ]
    show_table(rows, as_json, "No hubs yet: `lapel cloud invite` prints a code to pair one.")


@app.command()
def revoke_hub(
    id: Annotated[str, typer.Argument(help="The hub's id, from `lapel cloud hubs`.")],
    data: Data,
    as_json: AsJson = False,
) -> None:
    """Cut a hub off at once. What it has sent stays in the account."""
    with opened(data) as directory:
        directory.hubs.revoke(id)
    show_outcome({"revoked": id}, as_json, f"Revoked the hub {id}.")
