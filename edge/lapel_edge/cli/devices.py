"""`lapel devices`."""

import re
import shlex
from dataclasses import asdict
from itertools import count
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lapel import InputError, LapelError
from lapel.privacy.drafts import checked_text
from lapel_edge.cli.options import AsJson, open_memory, secret_input
from lapel_edge.cli.output import complain, print_json, say, show_pairs

if TYPE_CHECKING:
    from lapel_edge.devices.registry import DeviceEntry

app = typer.Typer(no_args_is_help=True, help="Find, add and remove devices.")

_KINDS = "omi, microphone, camera, stream, screen, folder, or one that a package adds."


@app.command()
def scan(
    kind: Annotated[str | None, typer.Argument(help=f"Only this kind: {_KINDS}")] = None,
    seconds: Annotated[float, typer.Option(min=0, max=600, help="How long to listen.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Look for devices within reach."""
    from lapel_edge.devices import registry

    found = []
    for name in [kind] if kind else registry.kinds():
        try:
            found += [(name, each) for each in registry.device_class(name).scan(seconds)]
        except LapelError as error:
            if kind:
                raise
            complain(f"{name}: {error}")
    if as_json:
        print_json([{"kind": name, **asdict(each)} for name, each in found])
        return
    for name, each in found:
        say(f"{each.description}\n  lapel devices add {name} {shlex.quote(each.address)}")
    if not found:
        say("No device was found. A stream or a folder is added by its address.")


@app.command()
def add(
    kind: Annotated[str, typer.Argument(help=_KINDS)],
    address: Annotated[
        str, typer.Argument(help="As `scan` shows it, a URL or a path. Give - to be asked for it.")
    ] = "",
    name: Annotated[str | None, typer.Option(help="What to call it; by default, its kind.")] = None,
    speaker: Annotated[
        str | None, typer.Option(help="Whose speech it all is; `me` is the wearer.")
    ] = None,
    option: Annotated[
        list[str] | None, typer.Option(help="NAME=VALUE, as its kind defines; may be repeated.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add a device. A running hub starts it within a few seconds."""
    from lapel_edge.devices import registry

    if speaker is not None:
        speaker = checked_text(speaker, "speaker").strip()
    options = _options(option or [])
    device = registry.device_class(kind)(secret_input(None) if address == "-" else address, options)
    with open_memory() as memory:
        taken = {each.name for each in registry.added(memory)}
        names = (f"{kind}-{n}" if n > 1 else kind for n in count(1))
        name = next(each for each in names if each not in taken) if name is None else name
        new = registry.DeviceEntry(name, kind, device.address, options, speaker)
        registry.add(memory, new)
    if as_json:
        print_json({**_described(new), "notice": device.notice})
    else:
        say(f"Added {name}. `lapel run` starts it, and `lapel status` shows how it is doing.")
        if device.notice:
            say(device.notice)


@app.command()
def remove(
    name: Annotated[str, typer.Argument(help="As `list` shows it.")], as_json: AsJson = False
) -> None:
    """Remove a device. What it captured stays in memory."""
    from lapel_edge.devices import registry

    with open_memory() as memory:
        registry.remove(memory, name)
    if as_json:
        print_json({"removed": name})
    else:
        say(f"Removed {name}. What it captured stays in memory.")


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the devices that have been added."""
    from lapel_edge.devices import registry

    with open_memory() as memory:
        devices = registry.added(memory)
    if as_json:
        print_json([_described(each) for each in devices])
    elif devices:
        show_pairs([(each.name, _line(each)) for each in devices])
    else:
        say("No devices yet: `lapel devices scan` looks for some.")


def _options(pairs: list[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise InputError("Write an option as NAME=VALUE, such as --option every=5")
    return dict(pair.split("=", 1) for pair in pairs)


def _described(device: "DeviceEntry") -> dict[str, Any]:
    return {**asdict(device), "address": _shown(device.address)}


def _line(device: "DeviceEntry") -> str:
    settings = {**device.options, **({"speaker": device.speaker} if device.speaker else {})}
    parts = [device.kind, _shown(device.address), *(f"{k}={v}" for k, v in settings.items())]
    return "  ".join(filter(None, parts))


def _shown(address: str) -> str:
    """Only a URL's host, since cameras take passwords in the path and the query too."""
    match = re.match(r"(\w+://)(?:[^/]*@)?([^/?#]*)(.*)", address, re.DOTALL)
    return f"{match[1]}{match[2]}{'/…' if match[3].strip('/') else ''}" if match else address
