"""What the `lapel cloud` commands have in common: their options, and how they print."""

import json
import sys
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from lapel_cloud.accounts.directory import Directory

DEFAULT_PORT = 8600

Data = Annotated[Path, typer.Option(envvar="LAPEL_CLOUD_DATA", help="The cloud's folder.")]
DatabaseUrl = Annotated[
    str | None,
    typer.Option(
        "--database",
        envvar="LAPEL_CLOUD_DATABASE",
        metavar="URL",
        help="postgresql://… to keep everything but the key and the settings there.",
    ),
]
Name = Annotated[str, typer.Argument(help="The account's name.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]

Row = Mapping[str, str | int | datetime | None]


def opened(data: Path, database: str | None = None) -> "Directory":
    from lapel_cloud.accounts.directory import Directory

    return Directory(data, database=database)


def show_secret(key: str, value: str, as_json: bool, advice: str) -> None:
    """Standard output gets the value alone, so that a script can take it."""
    if as_json:
        print(json.dumps({key: value}))
    else:
        print(value, flush=True)
        print(advice, file=sys.stderr)


def show_outcome(row: Row, as_json: bool, sentence: str) -> None:
    print(json.dumps(row) if as_json else sentence)


def show_table(rows: Sequence[Row], as_json: bool, if_none: str) -> None:
    if as_json:
        print(json.dumps(rows, default=datetime.isoformat))
    elif not rows:
        print(if_none)
    else:
        heading = [key.replace("_", " ").upper() for key in rows[0]]
        lines = [heading, *([_cell(value) for value in row.values()] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            print("  ".join(map(str.ljust, line, widths)).rstrip())


def _cell(value: str | int | datetime | None) -> str:
    match value:
        case datetime():
            return f"{value.astimezone():%Y-%m-%d %H:%M}"
        case int():
            return f"{value:,}"
        case _:
            return value or "-"
