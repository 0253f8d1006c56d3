"""The commands for accounts."""

import json
import sys
from dataclasses import asdict
from typing import Annotated

import typer

from lapel import InputError
from lapel_cloud.cli.options import (
    DEFAULT_PORT,
    AsJson,
    Data,
    DatabaseUrl,
    Name,
    opened,
    show_outcome,
    show_secret,
    show_table,
)

app = typer.Typer()


@app.command()
def add_account(
    name: Name, data: Data, database: DatabaseUrl = None, as_json: AsJson = False
) -> None:
    """Make an account for one wearer, and print its API token."""
    with opened(data, database) as directory:
        token = directory.add_account(name)
    show_secret("token", token, as_json, "This is the account's API token. It is not shown again.")


@app.command()
def login_link(
    name: Name,
    data: Data,
    url: Annotated[
        str | None, typer.Option(help="The manager's address, if not the one it last served on.")
    ] = None,
    database: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Print a link, and its QR code, that sets or resets an account's password."""
    from lapel_web.auth.login_links import print_link

    with opened(data, database) as directory:
        base = url or directory.url or f"http://127.0.0.1:{DEFAULT_PORT}"
        link = directory.password_link(name, base)
    if as_json:
        print(json.dumps({"url": link}))
    else:
        print_link(link, f"Open it within an hour, to choose a password for {name}.")


@app.command()
def accounts(data: Data, database: DatabaseUrl = None, as_json: AsJson = False) -> None:
    """List the accounts, with their usage and last sync."""
    with opened(data, database) as directory:
        rows = [asdict(each) for each in directory.usage()]
    show_table(rows, as_json, "No accounts yet: `lapel cloud add-account` makes one.")


@app.command()
def delete_account(
    name: Name,
    data: Data,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    database: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Erase an account for good: its memories in the cloud, its tokens and its hubs' logins."""
    with opened(data, database) as directory:
        directory.id_of(name)
        if not yes:
            if as_json or not sys.stdin.isatty():
                raise InputError(f"This erases the account {name!r} for good: add --yes to do it")
            typer.confirm(f"Erase the account {name!r} for good?", abort=True, err=True)
        directory.delete_account(name)
    show_outcome({"deleted": name}, as_json, f"Erased {name}. Its hubs keep their own memories.")
