"""What the `lapel cloud` commands have in common."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from lapel_cloud.directory import Directory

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


def opened(data: Path, database: str | None = None) -> "Directory":
    from lapel_cloud.directory import Directory

    return Directory(data, database=database)
