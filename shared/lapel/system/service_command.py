"""What `lapel service install` and `lapel cloud service install` have in common."""

import json
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from lapel.errors import InputError
from lapel.system.systemd import UNIT_FOLDER, write_unit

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
    """Parse the service's options now, so that bad ones do not fail at each of its starts."""
    if any(map(_PASSWORD.search, options)):
        raise InputError("Anyone can read a unit: hand in that address with --credential")
    app = typer.Typer(add_completion=False)
    app.command()(command)
    real = typer.main.get_command(app)
    values = real.make_context(name, list(options)).params
    for option in real.params:
        value = values.get(option.name or "")
        if (
            option.name in ("cert", "key", "broker_ca", "backup_to")
            and value
            and not Path(value).is_absolute()
        ):
            raise InputError(f"A service starts in another folder: give {option.opts[0]} in full")
    return values


def warnings_for(user: str, needs: Sequence[Path], may_use: Sequence[Path]) -> list[str]:
    """The service cannot start without the folders it `needs`; those it `may_use` can be absent."""
    absent = [path for path in may_use if not path.is_dir()]
    hidden = [  # by PrivateTmp
        path
        for path in (Path(sys.executable), *needs, *may_use)
        if path.is_relative_to("/tmp") or path.is_relative_to("/var/tmp")
    ]
    return [
        *(f"{path} is not there now: make it before the service starts." for path in absent),
        *(f"{path} is in a temporary folder, which the service cannot see." for path in hidden),
        *(["It would run as root: name another with --user."] if user == "root" else []),
    ]


def deliver(unit: str, path: Path | None, notes: Sequence[str], *, as_json: bool) -> None:
    """Write the unit, or print it if there is no `path`, with what the owner should know."""
    if path:
        write_unit(path, unit)
    if as_json:
        print(json.dumps({"path": path and str(path), "unit": unit, "notes": notes}, indent=2))
        return
    if path:
        known = path.name if path.parent == UNIT_FOLDER else path
        print(f"Wrote {path}. To start it, now and at each boot:")
        print(f"  sudo systemctl enable {known} && sudo systemctl restart {path.name}")
    else:
        print(unit, end="")
    for note in notes:
        print(note, file=sys.stderr)
