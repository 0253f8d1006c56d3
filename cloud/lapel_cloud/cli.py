"""The `lapel cloud` commands. Each imports what it needs, so that `lapel --help` stays quick."""

import json
import logging
import signal
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

DEFAULT_PORT = 8600

app = typer.Typer(
    help="Run and manage a cloud manager.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Data = Annotated[Path, typer.Option(envvar="LAPEL_CLOUD_DATA", help="The cloud's folder.")]
Name = Annotated[str, typer.Argument(help="The account's name.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]


@app.command()
def serve(
    data: Data,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="For the dashboard, REST and pairing.")
    ] = DEFAULT_PORT,
    mqtt_port: Annotated[int, typer.Option(min=0, max=65535, help="For the broker.")] = 1883,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    allow_plain_text: Annotated[
        bool, typer.Option("--allow-plain-text", help="Listen off loopback, without TLS.")
    ] = False,
) -> None:
    """Run the manager, with its broker, until it is interrupted."""
    stops: list[int] = []  # a signal handler may take no lock, so this is not an Event
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda caught, _: stops.append(caught))
    from lapel_cloud.manager import running_cloud

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    with running_cloud(
        data, host=host, port=port, mqtt_port=mqtt_port, allow_plain_text=allow_plain_text
    ) as cloud:
        print(f"The cloud is at {cloud.url}, with MQTT on port {cloud.mqtt_port}.", flush=True)
        while not stops:
            time.sleep(0.1)


@app.command()
def add_account(name: Name, data: Data, as_json: AsJson = False) -> None:
    """Make an account for one wearer, and print its API token."""
    from lapel_cloud.directory import Directory

    with Directory(data) as directory:
        token = directory.add_account(name)
    _show("token", token, as_json, "This is the account's API token. It is not shown again.")


@app.command()
def invite(name: Name, data: Data, as_json: AsJson = False) -> None:
    """Print a code that pairs one hub with an account."""
    from lapel_cloud.directory import Directory

    with Directory(data) as directory:
        code, url = directory.invite(name), directory.url or "URL"
    _show("code", code, as_json, f"Within 15 minutes, run on the hub: lapel pair {url} {code}")


@app.command()
def login_link(
    name: Name,
    data: Data,
    url: Annotated[
        str | None, typer.Option(help="The manager's address, if not the one it last served on.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print a link that logs in to an account's dashboard."""
    from lapel_cloud.directory import Directory

    with Directory(data) as directory:
        base = url or directory.url or f"http://127.0.0.1:{DEFAULT_PORT}"
        link = directory.login_link(name, base)
    _show("url", link, as_json, "This link works once, within an hour.")


def _show(key: str, value: str, as_json: bool, advice: str) -> None:
    """Standard output gets the value alone, so that a script can take it."""
    if as_json:
        print(json.dumps({key: value}))
    else:
        print(value, flush=True)
        print(advice, file=sys.stderr)
