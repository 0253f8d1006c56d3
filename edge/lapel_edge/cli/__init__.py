"""The `lapel` command. Other packages add theirs through the `lapel.commands` entry points."""

import gc
import sys
from importlib import import_module
from types import ModuleType
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from lapel import LapelError
from lapel.system.systemd import adopt_credentials
from lapel_edge.cli.socket_client import run_in_hub

# A module of this package, and the commands in its `app`. `--help` has them in this order.
_COMMANDS = {
    "setup": "init",
    "status": "status",
    "doctor": "doctor",
    "backups": "backup restore recovery-key",
    "run": "run spool",
    "mute": "mute unmute",
    "tokens": "login-link token",
    "ingest": "remember ingest consolidate refile",
    "recall": "search ask picture audio list history",
    "chat": "chat recap brief",
    "knowledge": "core commitments graph tree",
    "corrections": "edit reinstate done private forget requests",
    "export": "export",
    "mcp": "mcp",
    "sync": "sync pair unpair",
    "keys:locking": "unlock lock",
}
# The modules whose `app` is one command of the same name, with subcommands.
_GROUPS = (
    "people",
    "pack",
    "calendar",
    "notify",
    "devices",
    "voices",
    "vault",
    "keys",
    "config",
    "models",
    "service",
)
_SOURCES = {name: source for source, names in _COMMANDS.items() for name in names.split()}
_SOURCES |= {name: name for name in _GROUPS}
_PLUGINS = "lapel.commands"


class _Commands(TyperGroup):
    """Imports a command only when it is asked for."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _hide_flag_types(self)
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: Any) -> list[str]:
        self._load(*dict.fromkeys(_SOURCES.values()))
        return [*dict.fromkeys([*_SOURCES, *self.commands]), *sorted(_plugins().names)]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in _SOURCES:
            for plugin in _plugins().select(name=cmd_name):
                command = typer.main.get_command(plugin.load())
                command.name = cmd_name
                _hide_flag_types(command)
                return command
            self.list_commands(ctx)  # for "Did you mean"
        elif cmd_name not in self.commands:
            self._load(_SOURCES[cmd_name])
        return super().get_command(ctx, cmd_name)

    def _load(self, *sources: str) -> None:
        loaded = {_SOURCES.get(name) for name in self.commands}
        holder = typer.Typer(add_completion=False)
        for source in (each for each in sources if each not in loaded):
            module, _, attribute = source.partition(":")
            commands = getattr(_imported(f"{__name__}.{module}"), attribute or "app")
            holder.add_typer(commands, name=source if source in _GROUPS else None)
        group = typer.main.get_group(holder)
        _hide_flag_types(group)
        self.commands.update(group.commands)


def _imported(name: str) -> ModuleType:
    """The engine's objects last until the exit, so the collector need not look through them."""
    if name not in sys.modules:
        gc.disable()
        try:
            import_module(name)
        finally:
            gc.freeze()
            gc.enable()
    return sys.modules[name]


def _plugins() -> Any:
    from importlib.metadata import entry_points  # slow to import

    return entry_points(group=_PLUGINS)


def _hide_flag_types(command: Any) -> None:
    """Typer's help has `<bool>` after a flag, as if it took a value."""
    for parameter in command.get_params(typer.Context(command)):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for child in getattr(command, "commands", {}).values():
        _hide_flag_types(child)


# Typer's own tracebacks could print local variables, and so memories.
app = typer.Typer(cls=_Commands, no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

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
        if (status := run_in_hub(sys.argv[1:])) is not None:
            sys.exit(status)
        app(prog_name="lapel")
    except LapelError as error:
        from lapel_edge.cli.output import complain

        complain(str(error))
        sys.exit(1)
