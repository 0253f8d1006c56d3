"""Asking the running hub to answer a command, since it has the engine and the models loaded.

Every command imports this module, so it imports nothing that is slow.
"""

import json
import os
import socket
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from lapel.system.files import default_home

_PATIENCE = {"status": 10.0, "search": 60.0, "ask": 300.0}
"""The commands that a hub answers, and the seconds after which it counts as stuck.

They only read, so one that gets no answer can safely be run again here.
"""
_VARIABLES = ("LAPEL_PASSPHRASE", "LAPEL_KEYRING", "LAPEL_LLM_API_KEY")


@dataclass(frozen=True, slots=True)
class Request:
    """A command line, and all else that decides what it would print if it were run here."""

    arguments: list[str]
    home: str
    key_file: str | None
    variables: dict[str, str]
    consoles: list[dict[str, Any]]
    """The options of Rich's consoles for standard output and standard error."""


@dataclass(frozen=True, slots=True)
class Reply:
    out: str
    err: str
    status: int


def socket_path(home: Path) -> Path:
    return home / "commands" / "socket"


def run_in_hub(arguments: list[str]) -> int | None:
    """Print the hub's answer and return the exit status. None if the caller must run it instead."""
    if not (arguments and arguments[0] in _PATIENCE and (reply := _reply(arguments))):
        return None
    print(reply.err, end="", file=sys.stderr, flush=True)
    try:
        print(reply.out, end="", flush=True)
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at the exit
        return 1
    return reply.status


def _reply(arguments: list[str]) -> Reply | None:
    home = default_home()
    path = socket_path(home)
    try:
        if path.lstat().st_uid != os.geteuid():  # another user has another keyring
            return None
        with socket.socket(socket.AF_UNIX) as hub:
            hub.settimeout(_PATIENCE[arguments[0]])
            hub.connect(str(path))
            hub.sendall(json.dumps(asdict(_request(arguments, home))).encode() + b"\n")
            with hub.makefile("rb") as answer:
                return Reply(**json.load(answer))
    except (OSError, ValueError, TypeError):  # no hub runs, or it hung up without an answer
        return None


def _request(arguments: list[str], home: Path) -> Request:
    from rich.console import Console

    key_file = os.environ.get("LAPEL_KEY_FILE")
    return Request(
        arguments,
        str(home),
        str(Path(key_file).expanduser().absolute()) if key_file else None,
        {name: os.environ[name] for name in _VARIABLES if os.environ.get(name)},
        [
            {"color_system": each.color_system, "no_color": each.no_color}
            for each in (Console(), Console(stderr=True))
        ],
    )
