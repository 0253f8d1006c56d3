"""Running the cloud under systemd."""

import os
from pathlib import Path
from typing import Annotated

import typer

from lapel import InputError
from lapel.system.service_command import Credentials, Into, Print, User, Writable, deliver, parsed
from lapel.system.systemd import (
    SECRETS,
    UNIT_FOLDER,
    ServiceUnit,
    check_owner,
    named_credentials,
    service_user,
)
from lapel_cloud.cli import serve
from lapel_cloud.cli.options import AsJson, Data

app = typer.Typer()
service = typer.Typer(help="Run the cloud as a systemd service.", no_args_is_help=True)
app.add_typer(service, name="service")

_MODELS = Path("/var/cache/lapel-cloud")
_REACH = (
    f"CacheDirectory={_MODELS.name}",
    "RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK",
    "PrivateDevices=yes",
    "ProtectClock=yes",
)
_VARIABLES = (*SECRETS, "LAPEL_CLOUD_PUBLIC_URL", "LAPEL_CLOUD_BROKER_CA")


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
    # A credential is read only at the start, so a stand-in lets the other options be checked.
    broker = ["--broker", "mqtts://broker"] if "LAPEL_CLOUD_BROKER" in credentials else []
    values = parsed(command, f"lapel cloud {command.__name__}", [*broker, *given])
    unit = ServiceUnit(
        name="lapel-worker.service" if worker else "lapel-cloud.service",
        description="Lapel sync worker" if worker else "Lapel cloud manager",
        user=owner.pw_name,
        arguments=["cloud", command.__name__, *given],
        environment={
            "LAPEL_MODELS": _MODELS,
            "HF_XET_CACHE": _MODELS / "xet",
            **({"LAPEL_CLOUD_KEY_FILE": key_file.absolute()} if key_file else {}),
        },
        credentials=credentials,
        needs=[data],
        may_use=[each.expanduser().resolve() for each in writable or []],
        ports=[port for name in ("port", "mqtt_port") if (port := values.get(name))],
        after=["network-online.target", "postgresql.service", "mosquitto.service"],
        wants=["network-online.target"],
        directives=_REACH,
    )
    notes = [
        f"{name} is set here, but the service will not have it: give its option, or --credential."
        for name in _VARIABLES
        if name in os.environ and name not in credentials and name != "LAPEL_PASSPHRASE"
    ]
    deliver(unit, into, notes, printed=printed, as_json=as_json)
