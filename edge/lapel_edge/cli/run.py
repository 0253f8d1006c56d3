"""Running the hub, and dealing with what it has set aside."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from lapel_edge.cli.options import AsJson, at_a_terminal, open_memory
from lapel_edge.cli.output import complain, counted, print_json, say

DEFAULT_PORT = 8700

app = typer.Typer()
spool = typer.Typer(no_args_is_help=True, help="Retry or discard capture that was set aside.")
app.add_typer(spool, name="spool")


@app.command()
def run(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="For the pages, REST and pushed capture.")
    ] = DEFAULT_PORT,
    host: Annotated[
        str | None, typer.Option(help="The address to listen on: 127.0.0.1, or with --lan all.")
    ] = None,
    lan: Annotated[
        bool, typer.Option("--lan", help="Serve the local network, over TLS of the hub's own.")
    ] = False,
    allow_host: Annotated[
        list[str] | None, typer.Option(help="Another name that it is reached by. Repeatable.")
    ] = None,
    cert: Annotated[Path | None, typer.Option(help="A PEM certificate, for TLS.")] = None,
    key: Annotated[Path | None, typer.Option(help="The certificate's PEM key.")] = None,
    allow_plain_text: Annotated[
        bool, typer.Option("--allow-plain-text", help="Listen off loopback, without TLS.")
    ] = False,
) -> None:
    """Capture from the added devices, and serve the pages and REST, until it is interrupted."""
    from lapel_edge.cli.startup import ServerOptions, serve

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("lapel_edge").setLevel(logging.INFO)
    serve(
        ServerOptions.of(
            host, port, lan, allow_host or [], cert, key, allow_plain_text=allow_plain_text
        )
    )


@spool.command()
def retry(as_json: AsJson = False) -> None:
    """Have the hub try again to take in what it set aside."""
    from lapel_edge.service.housekeeping import ask_for_retry
    from lapel_edge.spool.queue import SpoolFolder

    with open_memory() as memory:
        count = len(SpoolFolder.of(memory).aside.files())
        ask_for_retry(memory)
    if as_json:
        print_json({"queued": count})
    else:
        say(f"The hub will try {counted(count, 'item')} again, now or when it next runs.")


@spool.command()
def discard(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete what the hub set aside. It stays a gap."""
    from lapel_edge.spool.queue import SpoolFolder

    with open_memory() as memory:
        files = SpoolFolder.of(memory).aside.files()
    if files and not yes:
        if not at_a_terminal():
            complain(f"This would delete {counted(len(files), 'item')} for good: add --yes")
            raise typer.Exit(1)
        typer.confirm(f"Delete {counted(len(files), 'item')} for good?", abort=True, err=True)
    for path in files:
        path.unlink(missing_ok=True)
    if as_json:
        print_json({"discarded": len(files)})
    else:
        say(f"Discarded {counted(len(files), 'item')}.")
