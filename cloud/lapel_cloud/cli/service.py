"""Running the cloud under systemd."""

import os
from pathlib import Path
from typing import Annotated

import typer

from lapel import InputError
from lapel.system.service_command import (
    Credentials,
    Into,
    Print,
    User,
    Writable,
    deliver,
    parsed,
    warnings_for,
)
from lapel.system.systemd import (
    SECRETS,
    UNIT_FOLDER,
    check_owner,
    named_credentials,
    render_unit,
    service_user,
)
from lapel_cloud.cli import serve
from lapel_cloud.cli.options import AsJson, Data

app = typer.Typer()
service = typer.Typer(help="Run the cloud as a systemd service.", no_args_is_help=True)
app.add_typer(service, name="service")

_VARIABLES = (
    *SECRETS,
    *("LAPEL_CLOUD_PUBLIC_URL", "LAPEL_CLOUD_BROKER_CA"),
    *("LAPEL_CLOUD_BACKUP_TO", "LAPEL_CLOUD_BACKUP_EVERY_HOURS", "LAPEL_CLOUD_BACKUP_KEEP"),
)


@service.command()
def install(
    data: Data,
    options: Annotated[
        list[str] | None, typer.Argument(help="After --, options for `lapel cloud serve`.")
    ] = None,
    worker: Annotated[
        bool, typer.Option("--worker", help="Write lapel-worker.service, for `lapel cloud worker`.")
    ] = False,
    user: User = None,
    key_file: Annotated[
        Path | None,
        typer.Option(envvar="LAPEL_CLOUD_KEY_FILE", help="The key, if it is kept apart."),
    ] = None,
    credential: Credentials = None,
    writable: Writable = None,
    into: Into = UNIT_FOLDER,
    printed: Print = False,
    as_json: AsJson = False,
) -> None:
    """Write lapel-cloud.service, which runs the manager confined. It starts nothing."""
    owner, data = service_user(user), data.expanduser().resolve()
    if not data.is_dir():
        raise InputError(f"There is no cloud in {data}: run `lapel cloud add-account` first")
    check_owner(data, owner)
    credentials = named_credentials(credential or [])
    command = serve.worker if worker else serve.serve
    given = ["--data", str(data), *(options or [])]
    # The service reads a credential only as it starts. A stand-in for the broker's lets the other
    # options be checked now.
    broker = ["--broker", "mqtts://broker"] if "LAPEL_CLOUD_BROKER" in credentials else []
    values = parsed(command, f"lapel cloud {command.__name__}", [*broker, *given])
    backups = [Path(values["backup_to"])] if values["backup_to"] else []
    serve.backup_schedule(
        next(iter(backups), None), values["backup_every_hours"], values["backup_keep"]
    )
    may_use = [each.expanduser().resolve() for each in (*backups, *(writable or []))]
    unit_name = "lapel-worker.service" if worker else "lapel-cloud.service"
    unit = render_unit(
        "cloud.service.j2",
        name=unit_name,
        worker=worker,
        user=owner.pw_name,
        arguments=["cloud", command.__name__, *given],
        key_file=key_file and key_file.absolute(),
        credentials=credentials,
        needs=[data],
        may_use=may_use,
        ports=[values.get("port"), values.get("mqtt_port")],
    )
    notes = [
        f"{name} is set here, but the service will not have it: give its option, or --credential."
        for name in _VARIABLES
        if name in os.environ and name not in credentials and name != "LAPEL_PASSPHRASE"
    ]
    if not backups:
        notes.append("It makes no backups: after --, add --backup-to FOLDER.")
    notes += warnings_for(owner.pw_name, [data], may_use)
    deliver(unit, None if printed else into.absolute() / unit_name, notes, as_json=as_json)
