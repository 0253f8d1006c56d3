"""The commands for an account's hubs."""

import json
import math
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from lapel_cloud.cli.options import (
    AsJson,
    Data,
    DatabaseUrl,
    Name,
    Row,
    opened,
    show_outcome,
    show_secret,
    show_table,
)

if TYPE_CHECKING:
    from lapel.sync.health import HealthReport
    from lapel_cloud.accounts.hubs import PairedHub

app = typer.Typer()


@app.command()
def invite(name: Name, data: Data, database: DatabaseUrl = None, as_json: AsJson = False) -> None:
    """Print a code that pairs one hub with an account."""
    with opened(data, database) as directory:
        code, url = directory.invite(name), directory.url or "URL"
    show_secret(
        "code", code, as_json, f"Within 15 minutes, run on the hub: lapel pair {url} {code}"
    )


@app.command()
def hubs(
    data: Data,
    name: Annotated[str | None, typer.Argument(help="An account. By default, all.")] = None,
    database: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """List the paired hubs, and how each last said that it was."""

    with opened(data, database) as directory:
        names = directory.names() if name is None else {directory.id_of(name): name}
        listed: list[tuple[Row, HealthReport | None]] = []
        for id, account in names.items():
            paired = directory.hubs.of(id)
            reports = directory.account(id).memory.sync.reports() if paired else {}
            listed += ((_row(hub, account), reports.get(hub.channel.hub)) for hub in paired)
    if as_json:
        rows = [{**row, "health": report and report.model_dump()} for row, report in listed]
        print(json.dumps(rows, default=datetime.isoformat))
    else:
        if_none = "No hubs yet: `lapel cloud invite` prints a code to pair one."
        show_table([{**row, **_health(report)} for row, report in listed], False, if_none)


def _row(hub: "PairedHub", account: str) -> Row:
    return {
        "id": hub.channel.hub,
        "account": account,
        "paired": hub.paired,
        "last_sync": hub.last_sync,
        "rejected": hub.rejected,
    }


def _health(report: "HealthReport | None") -> Row:
    if report is None:
        return dict.fromkeys(["state", "backlog", "pending", "complete_until", "backup", "devices"])
    devices = (
        f"{each.name} {each.state}" + ("" if each.battery is None else f" {each.battery}%")
        for each in report.devices
    )
    return {
        "state": "muted" if report.muted else "running" if report.running else "stopped",
        "backlog": f"{math.ceil(report.backlog_seconds / 60):,} min",
        "pending": report.pending,
        "complete_until": report.complete_until,
        "backup": report.last_backup,
        "devices": "".join(filter(str.isprintable, ", ".join(devices))),
    }


@app.command()
def revoke_hub(
    id: Annotated[str, typer.Argument(help="The hub's id, from `lapel cloud hubs`.")],
    data: Data,
    database: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Cut a hub off at once. What it has sent stays in the account."""
    with opened(data, database) as directory:
        directory.hubs.revoke(id)
    show_outcome({"revoked": id}, as_json, f"Revoked the hub {id}.")
