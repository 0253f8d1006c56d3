"""`lapel token` and `lapel login-link`: the ways in to a hub's REST and pages."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from lapel import InputError
from lapel_edge.cli.options import AsJson, open_memory
from lapel_edge.cli.output import print_json, say, show_pairs
from lapel_edge.cli.run import DEFAULT_PORT

if TYPE_CHECKING:
    from lapel_edge.web.logins import HubLogins

app = typer.Typer()
_tokens = typer.Typer(invoke_without_command=True)
app.add_typer(_tokens, name="token")


@_tokens.callback()
def token(
    context: typer.Context,
    name: Annotated[str | None, typer.Option(help="What to call it, such as esp32.")] = None,
    push_only: Annotated[
        bool, typer.Option("--push-only", help="It can send audio and frames, and read nothing.")
    ] = False,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="It can search, ask and list, and change nothing.")
    ] = False,
    private: Annotated[
        bool, typer.Option("--private", "--mcp-private", help="It gets core and private records.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Make an API token for this hub."""
    if context.invoked_subcommand is not None:
        return
    if push_only and read_only:
        raise InputError("Give --push-only or --read-only, not both")
    from lapel_web.auth.api_tokens import TokenScope

    scope = TokenScope.PUSH if push_only else TokenScope.READ if read_only else TokenScope.WRITE
    with _logins() as logins:
        made, secret = logins.add_token(name, scope, private=private)
    if as_json:
        print_json({"token": secret})
        return
    print(secret, flush=True)  # alone on standard output, so that a script can take it
    advice = f"It is not shown again. To end it: lapel token revoke {made.name}"
    say(f"This token {made.power}. {advice}", err=True)


@_tokens.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the tokens by name."""
    with _logins() as logins:
        tokens = logins.tokens()
    if as_json:
        print_json([asdict(each) for each in tokens])
    elif tokens:
        show_pairs([(each.name, each.power) for each in tokens])
    else:
        say("No tokens yet: `lapel token` makes one.")


@_tokens.command()
def revoke(
    name: Annotated[str, typer.Argument(help="A token, or `browsers` to log every browser out.")],
    as_json: AsJson = False,
) -> None:
    """End a token at once, and those that it made."""
    with _logins() as logins:
        logins.revoke(name)
    if as_json:
        print_json({"revoked": name})
    else:
        say(f"Revoked {name}.")


@app.command()
def login_link(
    url: Annotated[
        str | None, typer.Option(help="The hub's address, if not the one it last served on.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print a link, and its QR code, that sets or resets the password of this hub's pages."""
    from lapel_edge.spool.health import ServiceHealth
    from lapel_edge.web.logins import HubLogins
    from lapel_web.auth.login_links import print_link

    with open_memory() as memory:
        base = url or ServiceHealth.load(memory).url or f"http://127.0.0.1:{DEFAULT_PORT}"
        link = HubLogins(memory).password_link(base)
    if as_json:
        print_json({"url": link})
    else:
        print_link(link, "Open it within an hour, while `lapel run` runs, to choose a password.")


@contextmanager
def _logins() -> Iterator["HubLogins"]:
    from lapel_edge.web.logins import HubLogins  # FastAPI is slow to import

    with open_memory() as memory:
        yield HubLogins(memory)
