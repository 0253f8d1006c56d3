"""Pairing with a cloud manager."""

from pathlib import Path
from typing import Annotated

import typer

from lapel.gate.names import wearer_names
from lapel_edge.cli.options import AsJson, at_a_terminal, open_memory
from lapel_edge.cli.output import counted, print_json, say
from lapel_edge.cli.setup import asked_name

app = typer.Typer()


@app.command()
def pair(
    url: Annotated[str, typer.Argument(help="The manager's address.")],
    code: Annotated[str, typer.Argument(help="The code from `lapel cloud invite`.")],
    ca: Annotated[
        Path | None, typer.Option(help="The PEM certificate of the cloud's private CA.")
    ] = None,
    allow_plain_text: Annotated[
        bool, typer.Option("--allow-plain-text", help="Pair and sync off loopback, without TLS.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Pair this hub with an account of a cloud manager."""
    from lapel.sync import what_leaves
    from lapel_edge import uplink

    with open_memory() as memory:
        if (
            at_a_terminal()
            and not (as_json or wearer_names(memory.store))
            and (name := asked_name())
        ):
            memory.set_name(name)
        pairing = uplink.pair(memory, url, code, ca=ca, allow_plain_text=allow_plain_text)
        pending, leaving = uplink.pending(memory), what_leaves(memory.settings)
    if as_json:
        print_json({"cloud": pairing.url, "unsynced": pending})
        return
    say(f"Paired with {pairing.url} as the hub {pairing.hub}.")
    say(f"`lapel sync` will send {counted(pending, 'change')}.")
    for line in leaving.splitlines():
        say(line)
