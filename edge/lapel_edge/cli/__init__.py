"""The `lapel` command. Other packages add theirs through the `lapel.commands` entry points."""

import sys
from importlib.metadata import entry_points, version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from lapel import LapelError
from lapel.system.systemd import adopt_credentials
from lapel_edge.cli import (
    backups,
    calendar,
    chat,
    config,
    corrections,
    devices,
    doctor,
    export,
    ingest,
    keys,
    knowledge,
    mcp,
    models,
    mute,
    notify,
    pack,
    people,
    recall,
    run,
    service,
    setup,
    status,
    sync,
    tokens,
    vault,
    voices,
)
from lapel_edge.cli.output import complain

_PLUGINS = "lapel.commands"


class _Commands(TyperGroup):
    """Loads another package's command only when it is asked for."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _hide_flag_types(self)
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: Any) -> list[str]:
        return [*super().list_commands(ctx), *sorted(entry_points(group=_PLUGINS).names)]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in self.commands:
            for plugin in entry_points(group=_PLUGINS, name=cmd_name):
                command = typer.main.get_command(plugin.load())
                command.name = cmd_name
                _hide_flag_types(command)
                return command
        return super().get_command(ctx, cmd_name)


def _hide_flag_types(command: Any) -> None:
    """Typer's help has `<bool>` after a flag, as if it took a value."""
    for parameter in command.get_params(typer.Context(command)):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for child in getattr(command, "commands", {}).values():
        _hide_flag_types(child)


# Typer's own tracebacks could print local variables, and so memories.
app = typer.Typer(cls=_Commands, no_args_is_help=True, pretty_exceptions_enable=False)
_HUB = (setup, status, doctor, backups, run, mute, tokens)
_MEMORY = (ingest, recall, chat, knowledge, corrections, export, mcp)
for module in (*_HUB, *_MEMORY, sync):
    app.add_typer(module.app)
app.add_typer(keys.locking)
_GROUPS = (people, pack, calendar, notify, devices, voices, vault, keys, config, models, service)
for group in _GROUPS:
    app.add_typer(group.app, name=group.__name__.rpartition(".")[2])


def _print_version(asked: bool) -> None:
    if asked:
        print(f"lapel {version('lapel')}")
        raise typer.Exit


@app.callback()
def _lapel(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Long-term memory for AI pins and glasses, on a hub you own."""


def main() -> None:
    try:
        adopt_credentials()
        app(prog_name="lapel")
    except LapelError as error:
        complain(str(error))
        sys.exit(1)
