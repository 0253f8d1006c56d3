"""The `lapel cloud` commands. Each imports what it needs, so that `lapel --help` stays quick."""

import typer

from lapel_cloud.cli import (
    accounts,
    backups,
    exporting,
    hubs,
    limits,
    moving,
    refinement,
    service,
    serving,
    tokens,
)

app = typer.Typer(
    help="Run and manage a cloud manager.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_DATA = (moving, backups, exporting)
for module in (serving, service, accounts, hubs, tokens, refinement, limits, *_DATA):
    app.add_typer(module.app)
