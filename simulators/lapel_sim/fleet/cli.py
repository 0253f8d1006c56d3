"""`lapel sim fleet`. It imports what it needs."""

import math
import os
import secrets
import signal
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from lapel import InputError
from lapel_edge.cli.options import AsJson
from lapel_edge.cli.output import counted, print_json, say
from lapel_sim.fleet.plan import FleetPlan

if TYPE_CHECKING:
    from lapel_cloud.accounts.directory import Directory
    from lapel_sim.fleet.driver import FleetReport

app = typer.Typer()


@app.command()
def fleet(
    url: Annotated[
        str | None, typer.Argument(help="A running cloud; by default, one is started for the run.")
    ] = None,
    data: Annotated[
        Path | None, typer.Option(help="That cloud's folder, in which to make the accounts.")
    ] = None,
    database: Annotated[
        str | None, typer.Option(help="That cloud's PostgreSQL URL; or LAPEL_CLOUD_DATABASE.")
    ] = None,
    ca: Annotated[
        Path | None, typer.Option(help="The PEM certificate of that cloud's private CA.")
    ] = None,
    hubs: Annotated[int, typer.Option(min=1, max=2000, help="How many.")] = 200,
    per_account: Annotated[int, typer.Option(min=1, help="Hubs that share an account.")] = 1,
    records: Annotated[int, typer.Option(min=1, help="The turns that each hub says.")] = 50,
    seconds: Annotated[
        float, typer.Option(min=0, help="Over which they are said; 0 for all at once.")
    ] = 60,
    patience: Annotated[
        float, typer.Option(min=1, help="Seconds for which a hub retries a sync that fails.")
    ] = 120,
    as_json: AsJson = False,
) -> None:
    """Sync many hubs with one cloud, and check that nothing is lost or crosses accounts."""
    if not math.isfinite(seconds + patience):
        raise InputError("--seconds and --patience are numbers of seconds")
    if url is None and (data or database or ca):
        raise InputError("Give the URL of the cloud too, such as http://127.0.0.1:8600")
    plan = FleetPlan(f"fleet-{secrets.token_hex(4)}", hubs, per_account, records, seconds, patience)
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it tidies up
    try:
        report = _run(plan, url, data, database, ca)
    finally:
        signal.signal(signal.SIGTERM, before)
    if as_json:
        print_json(asdict(report))
    else:
        _show(report)
    if not report.ok:
        raise typer.Exit(1)


def _run(
    plan: FleetPlan, url: str | None, data: Path | None, database: str | None, ca: Path | None
) -> "FleetReport":
    from lapel_cloud.service.manager import running_cloud
    from lapel_sim.fleet.driver import drive

    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="lapel-fleet-")))
        if url is None:
            cloud = stack.enter_context(running_cloud(folder / "cloud"))
            url, directory = cloud.url, cloud.directory
        else:
            directory = stack.enter_context(_directory(data, database))
        return drive(plan, directory, url.strip(), folder, ca=ca, note=partial(say, err=True))


def _directory(data: Path | None, database: str | None) -> "Directory":
    from lapel_cloud.accounts.directory import Directory
    from lapel_cloud.storage.folder import KEY_FILE_VARIABLE, KEY_NAME

    # Any other folder would be made into a new cloud's.
    key = data and Path(os.environ.get(KEY_FILE_VARIABLE) or data / KEY_NAME).expanduser()
    if not (data and data.expanduser().is_dir() and key and key.exists()):
        raise InputError("Give that cloud's folder with --data, so that accounts can be made in it")
    return Directory(data, database=database or os.environ.get("LAPEL_CLOUD_DATABASE") or None)


def _show(report: "FleetReport") -> None:
    say(
        f"{counted(report.hubs, 'hub')} synced {counted(report.records, 'record')} in "
        f"{report.seconds:.1f} s: {report.records_per_second:,.0f} a second."
    )
    if lag := report.lag_seconds:
        say(f"Lag: median {lag.median:.2f} s, p95 {lag.p95:.2f} s, worst {lag.worst:.2f} s.")
    if report.retries:
        say(f"{counted(report.retries, 'sync')} failed and had to be tried again.")
    for error in report.errors:
        say(f"A hub gave up: {error}")
    faults = report.faults
    say(f"Lost {faults.lost:,}, doubled {faults.doubled:,}, in another account {faults.crossed:,}.")
