"""How the `lapel cloud` commands print, for people and for programs."""

import json
import sys
from collections.abc import Mapping, Sequence
from datetime import datetime

Row = Mapping[str, str | int | datetime | None]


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
