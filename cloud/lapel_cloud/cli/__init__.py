"""The `lapel cloud` commands. Each imports what it needs, so that `lapel --help` stays quick."""

import typer

from lapel_cloud.cli import (
    accounts,
    backups,
    export,
    hubs,
    limits,
    move,
    refinement,
    serve,
    service,
    tokens,
)

app = typer.Typer(
    help="Run and manage a cloud manager.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (serve, service, accounts, hubs, tokens, refinement, limits, move, backups, export):
    app.add_typer(module.app)
