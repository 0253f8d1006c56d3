"""Running the hub, and dealing with what it has set aside."""

import logging
import signal
import time
from pathlib import Path
from typing import Annotated

import typer

from lapel_edge.cli.options import AsJson, at_a_terminal, open_memory
from lapel_edge.cli.output import complain, counted, print_json, say

DEFAULT_PORT = 8700

_STOPS = (signal.SIGINT, signal.SIGTERM)

app = typer.Typer()
spool = typer.Typer(no_args_is_help=True, help="Retry or discard capture that was set aside.")
app.add_typer(spool, name="spool")


@app.command()
def run(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="For the pages, REST and pushed capture.")
    ] = DEFAULT_PORT,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    cert: Annotated[Path | None, typer.Option(help="A PEM certificate, for TLS.")] = None,
    key: Annotated[Path | None, typer.Option(help="The certificate's PEM key.")] = None,
    allow_plain_text: Annotated[
        bool, typer.Option("--allow-plain-text", help="Listen off loopback, without TLS.")
    ] = False,
) -> None:
    """Capture from the added devices, and serve the pages and REST, until it is interrupted."""
    stops: list[int] = []  # a signal handler may take no lock, so this is not an Event
    with open_memory() as memory:
        for number in _STOPS:
            signal.signal(number, lambda caught, _: stops.append(caught))
        from lapel_edge.devices import registry
        from lapel_edge.service.hub import running_hub
        from lapel_web.tls import Tls

        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
        logging.getLogger("lapel_edge").setLevel(logging.INFO)
        with running_hub(
            memory, host=host, port=port, allow_plain_text=allow_plain_text, tls=Tls.load(cert, key)
        ) as hub:
            print(f"The hub is at {hub.url}. `lapel login-link` opens its pages.", flush=True)
            if not registry.added(memory.store):
                print("It has no devices yet: see `lapel devices add --help`.", flush=True)
            while not stops:
                time.sleep(0.25)
            for number in _STOPS:  # a second one ends it at once, which the spool can bear
                signal.signal(number, signal.SIG_DFL)


@spool.command()
def retry(as_json: AsJson = False) -> None:
    """Have the hub try again to take in what it set aside."""
    from lapel_edge.service.spool import SpoolFolder
    from lapel_edge.service.upkeep import ask_for_retry

    with open_memory() as memory:
        count = len(SpoolFolder.of(memory).aside.files())
        ask_for_retry(memory.store)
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
    from lapel_edge.service.spool import SpoolFolder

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
