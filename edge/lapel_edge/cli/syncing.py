"""Syncing with the cloud by hand, and seeing what would go."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from lapel_edge.cli.options import AsJson, open_memory
from lapel_edge.cli.output import counted, list_records, print_json, say

if TYPE_CHECKING:
    from lapel.sync.messages import Change

app = typer.Typer()


@app.command()
def sync(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what would leave; all of it with --json.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Sync both ways until nothing is pending."""
    from lapel_edge import uplink

    with open_memory() as memory:
        if dry_run:
            _show(uplink.preview(memory), as_json)
            return
        report = uplink.sync(memory)
    if as_json:
        print_json({"sent": report.sent, "received": report.received})
    else:
        say(f"In sync: sent {counted(report.sent, 'change')}, and received {report.received:,}.")


def _show(changes: "list[Change]", as_json: bool) -> None:
    from lapel.sync import Put
    from lapel.sync.sharing import record_of

    if as_json:
        print_json([json.loads(change.encode()) for change in changes])
        return
    for change in changes:
        if isinstance(change, Put):
            list_records([record_of(change.record)])
        else:
            say(f"{change.id} {change.op}")
    say(f"{counted(len(changes), 'change')} would leave the hub. Nothing was sent.")
