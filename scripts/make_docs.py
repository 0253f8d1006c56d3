"""Rewrites the reference of commands, and checks that of settings against the code.

With --check it writes nothing, and exits with 1 if either page is out of date.
"""

import re
import sys
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import typer

from lapel.settings import Settings
from lapel_edge.cli import app

ROOT = Path(__file__).resolve().parent.parent
REFERENCE = ROOT / "docs/reference"
COMMANDS, SETTINGS = REFERENCE / "commands.md", REFERENCE / "settings.md"
SOURCE = ("shared", "edge", "cloud/lapel_cloud", "simulators")
INTRODUCTION = """\
# Commands

<!-- scripts/make_docs.py writes this page from the commands' own help. -->

Each takes `--help`. With `--json`, it prints one JSON value and nothing else to standard output.
[Settings](settings.md) has the folders and the environment variables.

`lapel --install-completion` sets up Tab completion for the next shell, and `lapel --version` prints
the version.
"""


def commands_page() -> str:
    root = typer.main.get_command(app)
    tops = sorted(_children(root))
    index = [f"| [`{name}`](#lapel-{name}) | {_summary(command)} |" for name, command in tops]
    lines = [INTRODUCTION, "| Command | Does |", "|---|---|", *index]
    for name, command in tops:
        lines += _section(f"lapel {name}", command)
    return "\n".join(lines) + "\n"


def _children(group: Any) -> Iterator[tuple[str, Any]]:
    context = typer.Context(group)
    own = distribution("lapel").entry_points.select(group="lapel.commands").names
    for name in group.list_commands(context):
        # Another package's plugin is no part of this manual.
        if name in group.commands or name in own:
            command = group.get_command(context, name)
            if not command.hidden:
                yield name, command


def _section(path: str, command: Any) -> Iterator[str]:
    yield from ("", f"{'##' if path.count(' ') == 1 else '###'} {path}", "")
    if hasattr(command, "commands"):
        yield _cell(command.help)
        for name, child in sorted(_children(command)):
            yield from _section(f"{path} {name}", child)
        return
    shown = [each for each in command.params if not each.hidden]
    yield f"`{' '.join([path, *map(_in_usage, sorted(shown, key=_is_option))])}`"
    yield from ("", _cell(command.help))
    if rows := [_row(each) for each in shown if each.opts != ["--json"]]:
        yield from ("", "| | Meaning | Default |", "|---|---|---|", *rows)


def _is_option(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "option")


def _written(parameter: Any) -> str:
    if not _is_option(parameter):
        return parameter.name.strip("_").upper() + "…" * (parameter.nargs < 0)
    names = " / ".join([*parameter.opts, *parameter.secondary_opts])
    value = parameter.metavar or parameter.opts[0].rpartition("-")[2].upper()
    return names if parameter.is_flag else f"{names} {value}"


def _in_usage(parameter: Any) -> str:
    return _written(parameter) if parameter.required else f"[{_written(parameter)}]"


def _row(parameter: Any) -> str:
    value = parameter.default
    defaults = [f"`${parameter.envvar}`"] if parameter.envvar else []
    if value is not None and value is not False and value != "" and not callable(value):
        shipped = isinstance(value, Path) and value.is_relative_to(ROOT)
        defaults.append("Lapel's own" if shipped else f"`{value}`")
    return (
        f"| `{_cell(_written(parameter))}` | {_cell(parameter.help)} | {', or '.join(defaults)} |"
    )


def _summary(command: Any) -> str:
    return re.split(r"(?<=\.) ", _cell(command.help))[0]


def _cell(text: str | None) -> str:
    return " ".join((text or "").split()).replace("|", r"\|")


def faults_of_settings(page: str) -> Iterator[str]:
    rows = dict(re.findall(r"^\| `([a-z_.]+)` \| (.*?) \|", page, re.MULTILINE))
    defaults = Settings().flat()
    for name in sorted(rows.keys() ^ {*defaults, "name", "llm.api_key"}):
        yield f"{name} is no setting" if name in rows else f"{name} has no row"
    for name in sorted(rows.keys() & defaults.keys()):
        if not _is_default(name, rows[name].strip("`")):
            yield f"the default of {name} is {defaults[name]}, not {rows[name]}"
    files = (file for folder in SOURCE for file in (ROOT / folder).rglob("*.py"))
    used = {name for file in files for name in _variables(file.read_text("utf-8"))}
    for name in sorted(used ^ _variables(page)):
        yield f"{name} has no row" if name in used else f"nothing reads {name}"


def _is_default(name: str, written: str) -> bool:
    """A default that depends on something else is None, and is given in words."""
    default = Settings().flat()[name]
    if default is None:
        return written[:1].isupper()
    return bool(Settings().changed({name: written}, ROOT).flat()[name] == default)


def _variables(text: str) -> set[str]:
    return set(re.findall(r"\bLAPEL_[A-Z_]+", text))


def main(check: bool) -> int:
    faults = [f"settings.md: {f}" for f in faults_of_settings(SETTINGS.read_text("utf-8"))]
    if not check:
        COMMANDS.write_text(commands_page(), "utf-8")
    elif COMMANDS.read_text("utf-8") != commands_page():
        faults.append("commands.md is out of date: run .venv/bin/python scripts/make_docs.py")
    for fault in faults:
        print(fault, file=sys.stderr)
    return bool(faults)


if __name__ == "__main__":
    if sys.argv[1:] not in ([], ["--check"]):
        sys.exit(__doc__)
    sys.exit(main(check=bool(sys.argv[1:])))
