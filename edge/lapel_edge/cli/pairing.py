"""Pairing with a cloud manager."""

from typing import Annotated

import typer

from lapel_edge.cli.options import AsJson, open_memory
from lapel_edge.cli.output import counted, print_json, say

app = typer.Typer()


@app.command()
def pair(
    url: Annotated[str, typer.Argument(help="The manager's address.")],
    code: Annotated[str, typer.Argument(help="The code from `lapel cloud invite`.")],
    as_json: AsJson = False,
) -> None:
    """Pair this hub with an account of a cloud manager."""
    from lapel_edge import uplink

    with open_memory() as memory:
        pairing = uplink.pair(memory, url, code)
        pending = uplink.pending(memory)
    if as_json:
        print_json({"cloud": pairing.url, "unsynced": pending})
        return
    say(f"Paired with {pairing.url}. `lapel sync` will send {counted(pending, 'change')}.")
    say(
        "Episodic, semantic, procedural and resource memories will leave the hub, and whoever "
        "runs the cloud can read them. The vault, core and private records stay here."
    )
