"""The commands that run the cloud."""

import signal
import time
from pathlib import Path
from typing import Annotated

import typer

from lapel_cloud.cli.options import DEFAULT_PORT, Data
from lapel_cloud.logs import start_logging

app = typer.Typer()


@app.command()
def serve(
    data: Data,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="For the dashboard, REST and pairing.")
    ] = DEFAULT_PORT,
    mqtt_port: Annotated[int, typer.Option(min=0, max=65535, help="For the broker.")] = 1883,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    cert: Annotated[
        Path | None, typer.Option(help="A PEM certificate and its chain: TLS on both ports.")
    ] = None,
    key: Annotated[Path | None, typer.Option(help="The certificate's PEM key.")] = None,
    allow_plain_text: Annotated[
        bool, typer.Option("--allow-plain-text", help="Listen off loopback, without TLS.")
    ] = False,
    rate_limit: Annotated[
        int, typer.Option(min=0, help="Each account's REST requests a minute; 0 for any number.")
    ] = 6000,
    log_json: Annotated[
        bool, typer.Option("--log-json", help="Log JSON, an object a line.")
    ] = False,
) -> None:
    """Run the manager, with its broker, until it is interrupted."""
    stops: list[int] = []  # a signal handler may take no lock, so this is not an Event
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda caught, _: stops.append(caught))
    from lapel_cloud.manager import running_cloud
    from lapel_web.tls import Tls

    start_logging(as_json=log_json)
    tls = Tls.load(cert, key)
    with running_cloud(
        data,
        host=host,
        port=port,
        mqtt_port=mqtt_port,
        allow_plain_text=allow_plain_text,
        tls=tls,
        rate_limit=rate_limit,
    ) as cloud:
        print(f"The cloud is at {cloud.url}, with MQTT on port {cloud.mqtt_port}.", flush=True)
        while not stops:
            time.sleep(0.1)
