"""`lapel running`."""

import typer

app = typer.Typer()
