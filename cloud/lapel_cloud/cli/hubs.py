"""The commands for an account's hubs."""

import json
import math
from datetime import UTC, datetime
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

HubId = Annotated[str, typer.Argument(help="The hub's id, from `lapel cloud hubs`.")]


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
            for hub in paired:
                report = reports.get(hub.channel.hub)
                listed.append((_row(hub, account, report), report))
    if as_json:
        rows = [{**row, "health": report and report.model_dump()} for row, report in listed]
        print(json.dumps(rows, default=datetime.isoformat))
    else:
        if_none = "No hubs yet: `lapel cloud invite` prints a code to pair one."
        show_table([{**row, **_health(report)} for row, report in listed], False, if_none)


def _row(hub: "PairedHub", account: str, report: "HealthReport | None") -> Row:
    return {
        "id": hub.channel.hub,
        "name": hub.name,
        "account": account,
        "paired": hub.paired,
        "last_sync": hub.last_sync,
        "rejected": hub.rejected,
        "copy_of": hub.copy_of,
        "state": hub.state(report, datetime.now(UTC)),
    }


def _health(report: "HealthReport | None") -> Row:
    if report is None:
        return dict.fromkeys(["backlog", "pending", "complete_until", "backup", "devices"])
    devices = (
        f"{each.name} {each.state}" + ("" if each.battery is None else f" {each.battery}%")
        for each in report.devices
    )
    return {
        "backlog": f"{math.ceil(report.backlog_seconds / 60):,} min",
        "pending": report.pending,
        "complete_until": report.complete_until,
        "backup": report.last_backup,
        "devices": "".join(filter(str.isprintable, ", ".join(devices))),
    }


@app.command()
def rename_hub(
    id: HubId,
    name: Annotated[str, typer.Argument(help="Its new name, such as Kitchen.")],
    data: Data,
    database: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Give a hub another name."""
    with opened(data, database) as directory:
        name = directory.hubs.rename(id, name)
    show_outcome({"id": id, "name": name}, as_json, f"The hub {id} is now named {name}.")


@app.command()
def confirm_hub(
    id: HubId, data: Data, database: DatabaseUrl = None, as_json: AsJson = False
) -> None:
    """Say that a copy of a hub is the owner's, so that it is not revoked with its original."""
    with opened(data, database) as directory:
        directory.hubs.confirm(id)
    show_outcome({"confirmed": id}, as_json, f"The hub {id} stays until it is revoked itself.")


@app.command()
def revoke_hub(
    id: HubId, data: Data, database: DatabaseUrl = None, as_json: AsJson = False
) -> None:
    """Cut off a hub and its unconfirmed copies at once. What they sent stays in the account."""
    with opened(data, database) as directory:
        hub, *copies = directory.hubs.revoke(id)
    if as_json:
        print(json.dumps({"revoked": id, "copies": [each.channel.hub for each in copies]}))
        return
    for each in (hub, *copies):
        print(f"Revoked the hub {each.channel.hub}, {each.name}.")
