"""`lapel devices`."""

import typer

app = typer.Typer(no_args_is_help=True, help="Find, add and remove devices.")
