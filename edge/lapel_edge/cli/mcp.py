"""`lapel mcp`: the memory as tools for an assistant on this machine."""

from contextlib import nullcontext
from typing import Annotated

import typer

from lapel_edge.cli.options import open_memory

app = typer.Typer()


@app.command()
def mcp(
    write: Annotated[bool, typer.Option("--write", help="Offer the tool `remember` too.")] = False,
    private: Annotated[
        bool,
        typer.Option(
            "--private", help="Let the client's model read core and private records. Never secrets."
        ),
    ] = False,
) -> None:
    """Serve MCP on standard input and output, for a client that starts this command."""
    with open_memory() as memory, memory.filing.in_background() if write else nullcontext():
        from lapel_edge.web.logins import BROWSERS, HubLogins
        from lapel_web import Account
        from lapel_web.mcp.server import serve_stdio

        reader = HubLogins(memory).reads.assistant(BROWSERS, "stdio", "lapel mcp")
        serve_stdio(Account("Your hub", memory, may_write=write, private=private, reader=reader))
