"""The command that writes an account's memory to a file or a folder."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from lapel.errors import InputError
from lapel_cloud.cli.options import AsJson, Data, DatabaseUrl, Name, opened

app = typer.Typer()


@app.command()
def export(
    name: Name,
    data: Data,
    path: Annotated[
        Path | None,
        typer.Argument(
            help="NAME.jsonl, NAME.ics, a folder or NAME.zip for Markdown, or - to print it.",
            readable=False,
        ),
    ] = None,
    format: Annotated[
        str | None, typer.Option(help="jsonl, markdown or ical, if the name does not tell.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a file that exists.")] = False,
    database: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Export an account's memory. Core, private records and the vault are on its hub."""
    from lapel.exports.save import STANDARD_OUTPUT, ExportTarget, save
    from lapel.exports.source import ExportSource

    target = ExportTarget.chosen(path, format, overwrite=force)
    is_printed = target.path == STANDARD_OUTPUT
    if is_printed and as_json:
        raise InputError("Standard output takes the export or --json, not both: name a file")
    with opened(data, database) as directory:
        saved = save(ExportSource(directory.memory(name)), target)
    if as_json:
        print(json.dumps(saved.to_json()))
    else:
        print(saved.summary, file=sys.stderr if is_printed else sys.stdout)
