"""The command that writes the memory to a file or a folder."""

from pathlib import Path
from typing import Annotated

import typer

from lapel import InputError
from lapel_edge.cli.options import AsJson, open_memory
from lapel_edge.cli.output import print_json, say

app = typer.Typer()


@app.command()
def export(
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
    private: Annotated[
        bool, typer.Option("--private", help="Add core and the private records.")
    ] = False,
    vault: Annotated[bool, typer.Option("--vault", help="Add the secrets, readable.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace a file that exists.")] = False,
    as_json: AsJson = False,
) -> None:
    """Export the memory as JSON Lines, as notes for Obsidian, or as a calendar."""
    from lapel.exports.save import STANDARD_OUTPUT, ExportTarget, save
    from lapel.exports.source import ExportSource

    target = ExportTarget.chosen(path, format, overwrite=force)
    is_printed = target.path == STANDARD_OUTPUT
    if is_printed and as_json:
        raise InputError("Standard output takes the export or --json, not both: name a file")
    with open_memory() as memory:
        saved = save(ExportSource(memory, private=private, vault=vault), target)
    if as_json:
        print_json(saved.to_json())
    else:
        say(saved.summary, err=is_printed)
    if added := ["private records"] * private + ["passwords and other secrets"] * vault:
        warning = "Warning: the export is not encrypted. Whoever gets it can read your "
        say(f"{warning}{', and your '.join(added)}.", err=True)
