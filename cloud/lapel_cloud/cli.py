"""The `lapel cloud` commands. Each imports what it needs, so that `lapel --help` stays quick."""

import signal
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lapel import InputError
from lapel_cloud.logs import start_logging
from lapel_cloud.printing import Row, show_outcome, show_secret, show_table
from lapel_cloud.scopes import Scope

if TYPE_CHECKING:
    from lapel_cloud.directory import Directory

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


@app.command()
def add_account(name: Name, data: Data, as_json: AsJson = False) -> None:
    """Make an account for one wearer, and print its API token."""
    with _open(data) as directory:
        token = directory.add_account(name)
    show_secret("token", token, as_json, "This is the account's API token. It is not shown again.")


@app.command()
def invite(name: Name, data: Data, as_json: AsJson = False) -> None:
    """Print a code that pairs one hub with an account."""
    with _open(data) as directory:
        code, url = directory.invite(name), directory.url or "URL"
    show_secret(
        "code", code, as_json, f"Within 15 minutes, run on the hub: lapel pair {url} {code}"
    )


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
    with _open(data) as directory:
        base = url or directory.url or f"http://127.0.0.1:{DEFAULT_PORT}"
        link = directory.login_link(name, base)
    show_secret("url", link, as_json, "This link works once, within an hour.")


@app.command()
def accounts(data: Data, as_json: AsJson = False) -> None:
    """List the accounts, with their usage and last sync."""
    with _open(data) as directory:
        rows = [asdict(each) for each in directory.usage()]
    show_table(rows, as_json, "No accounts yet: `lapel cloud add-account` makes one.")


@app.command()
def delete_account(
    name: Name,
    data: Data,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Erase an account for good: its memories in the cloud, its tokens and its hubs' logins."""
    with _open(data) as directory:
        directory.id_of(name)
        if not yes:
            if as_json or not sys.stdin.isatty():
                raise InputError(f"This erases the account {name!r} for good: add --yes to do it")
            typer.confirm(f"Erase the account {name!r} for good?", abort=True, err=True)
        directory.delete_account(name)
    show_outcome({"deleted": name}, as_json, f"Erased {name}. Its hubs keep their own memories.")


@app.command()
def hubs(
    data: Data,
    name: Annotated[str | None, typer.Argument(help="An account. By default, all.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the paired hubs."""
    with _open(data) as directory:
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
    with _open(data) as directory:
        directory.hubs.revoke(id)
    show_outcome({"revoked": id}, as_json, f"Revoked the hub {id}.")


@app.command()
def add_token(
    name: Name,
    data: Data,
    scope: Annotated[Scope, typer.Option(help="`write` also edits and erases.")] = Scope.READ,
    token_name: Annotated[str | None, typer.Option("--name", help="What to call it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make another API token for an account."""
    with _open(data) as directory:
        token, secret = directory.tokens.add(directory.id_of(name), scope, token_name)
    advice = f"This is the {scope} token named {token.name}. It is not shown again."
    show_secret("token", secret, as_json, advice)


@app.command()
def tokens(name: Name, data: Data, as_json: AsJson = False) -> None:
    """List an account's API tokens by name."""
    with _open(data) as directory:
        every = directory.tokens.of(directory.id_of(name))
    rows = [{"name": token.name, "scope": token.scope} for token in every]
    show_table(rows, as_json, "No tokens: `lapel cloud add-token` makes one.")


@app.command()
def revoke_token(
    name: Name,
    token: Annotated[str, typer.Argument(help="The token's name, from `lapel cloud tokens`.")],
    data: Data,
    as_json: AsJson = False,
) -> None:
    """End an API token at once."""
    with _open(data) as directory:
        directory.tokens.revoke(directory.id_of(name), token)
    show_outcome({"revoked": token}, as_json, f"Revoked the token {token}.")


@app.command()
def metrics_token(data: Data, as_json: AsJson = False) -> None:
    """Make the token that reads /metrics, in place of any earlier one."""
    with _open(data) as directory:
        secret = directory.tokens.renew_for_metrics()
    show_secret("token", secret, as_json, "This token reads /metrics. It is not shown again.")


def _open(data: Path) -> "Directory":
    from lapel_cloud.directory import Directory

    return Directory(data)
