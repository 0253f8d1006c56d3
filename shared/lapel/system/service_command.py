"""What `lapel service install` and `lapel cloud service install` have in common."""

import json
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from lapel.errors import InputError
from lapel.system.systemd import UNIT_FOLDER, ServiceUnit

User = Annotated[str | None, typer.Option(help="Whom it runs as: by default you, also under sudo.")]
Credentials = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=FILE",
        help="A secret for systemd to hand in, by the name of its environment variable. A .cred "
        "file is one from systemd-creds. Repeatable.",
    ),
]
Writable = Annotated[
    list[Path] | None, typer.Option(help="Another folder that it may write to. Repeatable.")
]
Into = Annotated[Path, typer.Option(help="The folder for the unit.")]
Print = Annotated[bool, typer.Option("--print", help="Print the unit, and write nothing.")]

_PASSWORD = re.compile(r"://[^/@]*:[^/]*@|password=")


def parsed(command: Callable[..., None], name: str, options: Sequence[str]) -> dict[str, Any]:
    """Refuses now the options that would otherwise fail at each start of the service."""
    if any(map(_PASSWORD.search, options)):
        raise InputError("Anyone can read a unit: hand in that address with --credential")
    app = typer.Typer(add_completion=False)
    app.command()(command)
    real = typer.main.get_command(app)
    values = real.make_context(name, list(options)).params
    for option in real.params:
        value = values.get(option.name or "")
        if option.name in ("cert", "key", "broker_ca") and value and not Path(value).is_absolute():
            raise InputError(f"A service starts in another folder: give {option.opts[0]} in full")
    return values


def deliver(
    unit: ServiceUnit, into: Path, notes: Sequence[str], *, printed: bool, as_json: bool
) -> None:
    """Write or print the unit, with what the owner should know."""
    notes = [
        *notes,
        *(f"{path} is not there now: make it before the service starts." for path in _absent(unit)),
        *(
            f"{path} is in a temporary folder, which the service cannot see."
            for path in unit.hidden
        ),
        *(["It would run as root: name another with --user."] if unit.user == "root" else []),
    ]
    path = None if printed else unit.write(into.absolute())
    if as_json:
        print(json.dumps({"path": path and str(path), "unit": unit.text, "notes": notes}, indent=2))
        return
    if path:
        known = unit.name if path.parent == UNIT_FOLDER else path
        print(f"Wrote {path}. To start it, now and at each boot:")
        print(f"  sudo systemctl enable {known} && sudo systemctl restart {unit.name}")
    else:
        print(unit.text, end="")
    for note in notes:
        print(note, file=sys.stderr)


def _absent(unit: ServiceUnit) -> list[Path]:
    return [path for path in unit.may_use if not path.is_dir()]
