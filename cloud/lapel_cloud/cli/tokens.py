"""The commands for tokens."""

from typing import Annotated

import typer

from lapel_cloud.accounts.scopes import CloudTokenScope
from lapel_cloud.cli.options import (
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
def add_token(
    name: Name,
    data: Data,
    scope: Annotated[
        CloudTokenScope, typer.Option(help="`write` also edits and erases.")
    ] = CloudTokenScope.READ,
    token_name: Annotated[str | None, typer.Option("--name", help="What to call it.")] = None,
    database: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Make another API token for an account."""
    with opened(data, database) as directory:
        token, secret = directory.tokens.add(directory.id_of(name), scope, token_name)
    advice = f"This is the {scope} token named {token.name}. It is not shown again."
    show_secret("token", secret, as_json, advice)


@app.command()
def tokens(name: Name, data: Data, database: DatabaseUrl = None, as_json: AsJson = False) -> None:
    """List an account's API tokens by name."""
    with opened(data, database) as directory:
        every = directory.tokens.of(directory.id_of(name))
    rows = [{"name": token.name, "scope": token.scope} for token in every]
    show_table(rows, as_json, "No tokens: `lapel cloud add-token` makes one.")


@app.command()
def revoke_token(
    name: Name,
    token: Annotated[str, typer.Argument(help="The token's name, from `lapel cloud tokens`.")],
    data: Data,
    database: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """End an API token at once."""
    with opened(data, database) as directory:
        directory.tokens.revoke(directory.id_of(name), token)
    show_outcome({"revoked": token}, as_json, f"Revoked the token {token}.")


@app.command()
def metrics_token(data: Data, database: DatabaseUrl = None, as_json: AsJson = False) -> None:
    """Make the token that reads /metrics, in place of any earlier one."""
    with opened(data, database) as directory:
        secret = directory.tokens.renew_for_metrics()
    show_secret("token", secret, as_json, "This token reads /metrics. It is not shown again.")
