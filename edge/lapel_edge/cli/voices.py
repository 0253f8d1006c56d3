"""`lapel voices`."""

import typer

app = typer.Typer(no_args_is_help=True, help="Teach the hub whose voices it hears.")
