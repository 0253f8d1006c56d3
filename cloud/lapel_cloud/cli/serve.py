"""The commands that run the cloud."""

import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lapel import InputError
from lapel_cloud.cli.options import DEFAULT_PORT, Data, DatabaseUrl
from lapel_cloud.service.logs import start_logging

if TYPE_CHECKING:
    from lapel.settings import BackupSettings

app = typer.Typer()

_MQTT_PORT = 1883
_BROKER = typer.Option(
    envvar="LAPEL_CLOUD_BROKER",
    help="Mosquitto, with its administrator: mqtts://USER:PASSWORD@HOST:PORT, or mqtt://.",
)

BrokerCa = Annotated[
    Path | None,
    typer.Option(envvar="LAPEL_CLOUD_BROKER_CA", help="The PEM certificate of its private CA."),
]
Host = Annotated[str, typer.Option(help="The address to listen on.")]
AllowPlainText = Annotated[
    bool, typer.Option("--allow-plain-text", help="Listen and connect off loopback, without TLS.")
]
Webhook = Annotated[
    str | None,
    typer.Option(envvar="LAPEL_CLOUD_WEBHOOK", help="The URL to which warnings of hubs are sent."),
]
BackupTo = Annotated[
    Path | None,
    typer.Option(envvar="LAPEL_CLOUD_BACKUP_TO", help="A folder on another disk, for backups."),
]
BackupEveryHours = Annotated[
    float | None,
    typer.Option(
        envvar="LAPEL_CLOUD_BACKUP_EVERY_HOURS", help="The time between them: 24 by default."
    ),
]
BackupKeep = Annotated[
    int | None, typer.Option(envvar="LAPEL_CLOUD_BACKUP_KEEP", help="How many stay: 7 by default.")
]
LogJson = Annotated[bool, typer.Option("--log-json", help="Log JSON, an object a line.")]


@app.command()
def serve(
    data: Data,
    database: DatabaseUrl = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="For the dashboard, REST and pairing.")
    ] = DEFAULT_PORT,
    mqtt_port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help="For the embedded broker: 1883, or none with --public-url."
        ),
    ] = None,
    host: Host = "127.0.0.1",
    cert: Annotated[
        Path | None, typer.Option(help="A PEM certificate and its chain: TLS on both ports.")
    ] = None,
    key: Annotated[Path | None, typer.Option(help="The certificate's PEM key.")] = None,
    allow_plain_text: AllowPlainText = False,
    public_url: Annotated[
        str | None,
        typer.Option(
            envvar="LAPEL_CLOUD_PUBLIC_URL",
            help="The address of a reverse proxy in front. Hubs then sync through it too.",
        ),
    ] = None,
    trusted_proxy: Annotated[
        list[str] | None,
        typer.Option(help="The proxy's address or network, if it is not on loopback. Repeatable."),
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(help="Another name that it is reached by. Repeatable.")
    ] = None,
    broker: Annotated[str | None, _BROKER] = None,
    broker_ca: BrokerCa = None,
    hub_broker: Annotated[
        str | None,
        typer.Option(help="Where hubs reach the broker: mqtts://HOST:PORT, wss://HOST/PATH, ..."),
    ] = None,
    no_worker: Annotated[
        bool, typer.Option("--no-worker", help="With --broker, leave sync to `lapel cloud worker`.")
    ] = False,
    webhook: Webhook = None,
    rate_limit: Annotated[
        int,
        typer.Option(
            min=0, help="REST requests a minute, for accounts with no limit set; 0 for any."
        ),
    ] = 6000,
    backup_to: BackupTo = None,
    backup_every_hours: BackupEveryHours = None,
    backup_keep: BackupKeep = None,
    log_json: LogJson = False,
) -> None:
    """Run the manager until it is interrupted."""
    wait_for_stop = _catch_signals()
    from lapel_cloud.service.manager import running_cloud
    from lapel_web.server.tls import Tls

    start_logging(as_json=log_json)
    if mqtt_port is None and not (broker or public_url):
        mqtt_port = _MQTT_PORT
    with running_cloud(
        data,
        host=host,
        port=port,
        mqtt_port=mqtt_port,
        allow_plain_text=allow_plain_text,
        tls=Tls.load(cert, key),
        rate_limit=rate_limit,
        database=database,
        broker=broker,
        broker_ca=broker_ca,
        hub_broker=hub_broker,
        worker=not no_worker,
        public_url=public_url,
        trusted_proxies=trusted_proxy or (),
        allow_hosts=allow_host or (),
        webhook=webhook,
        backup=backup_schedule(backup_to, backup_every_hours, backup_keep),
    ) as cloud:
        mqtt = cloud.broker
        where = f"at {mqtt.broker_url}" if mqtt.mqtt_host else f"on port {mqtt.mqtt_port}"
        behind = f" Point the proxy at port {cloud.port}." if public_url else ""
        print(f"The cloud is at {cloud.url}, with MQTT {where}.{behind}", flush=True)
        wait_for_stop()


@app.command()
def worker(
    data: Data,
    broker: Annotated[str, _BROKER],
    database: DatabaseUrl = None,
    broker_ca: BrokerCa = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="For /healthz and /metrics, if wanted.")
    ] = None,
    host: Host = "127.0.0.1",
    allow_plain_text: AllowPlainText = False,
    webhook: Webhook = None,
    backup_to: BackupTo = None,
    backup_every_hours: BackupEveryHours = None,
    backup_keep: BackupKeep = None,
    log_json: LogJson = False,
) -> None:
    """Take a share of the hubs' batches from Mosquitto, until it is interrupted."""
    wait_for_stop = _catch_signals()
    from lapel_cloud.service.manager import running_worker

    start_logging(as_json=log_json)
    with running_worker(
        data,
        broker,
        database=database,
        broker_ca=broker_ca,
        host=host,
        port=port,
        allow_plain_text=allow_plain_text,
        webhook=webhook,
        backup=backup_schedule(backup_to, backup_every_hours, backup_keep),
    ) as broker_service:
        print(f"The worker takes batches from {broker_service.login}.", flush=True)
        wait_for_stop()


def backup_schedule(
    to: Path | None, every_hours: float | None, keep: int | None
) -> "BackupSettings | None":
    """The `--backup-…` options, with the defaults and the limits of a hub's settings."""
    from pydantic import ValidationError

    from lapel.settings import BackupSettings

    options = {"every_hours": every_hours, "keep": keep}
    given = {name: value for name, value in options.items() if value is not None}
    if to is None:
        if given:
            raise InputError("Scheduled backups need a folder: add --backup-to FOLDER")
        return None
    try:
        return BackupSettings.model_validate({"to": str(to.expanduser().resolve()), **given})
    except ValidationError as error:
        problem = error.errors()[0]
        option = str(problem["loc"][0]).replace("_", "-")
        raise InputError(f"--backup-{option}: {problem['msg']}") from None


def _catch_signals() -> Callable[[], None]:
    """Catch SIGINT and SIGTERM from now on. Returns a function that waits until one has come."""
    stops: list[int] = []  # a signal handler may take no lock, so this is not an Event
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda caught, _: stops.append(caught))

    def wait() -> None:
        while not stops:
            time.sleep(0.1)

    return wait
