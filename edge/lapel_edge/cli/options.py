"""What several commands share: their options, and opening the hub's memory."""

import os
import sys
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from lapel import InputError, Memory
from lapel.folder import is_in_use, refuse_if_lost
from lapel.inputs import CAPTURE_YEARS
from lapel.keys import KeyFile
from lapel.settings import default_home
from lapel.swap import finish_swap

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
Id = Annotated[str, typer.Argument(help="A memory's id, as `list` and `search` show it.")]
TIME_HELP = "ISO 8601, such as 2026-03-14T09:30; the wearer's local time unless it has an offset."


def at_a_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def passphrase() -> str | None:
    """The key's passphrase: from the environment, or else asked for if the key has one."""
    given = os.environ.get("LAPEL_PASSPHRASE")
    if not given and at_a_terminal() and _has_passphrase():
        return str(typer.prompt("Passphrase", hide_input=True, err=True))
    return given


def new_passphrase(variable: str = "LAPEL_PASSPHRASE") -> str:
    if given := os.environ.get(variable):
        return given
    if not at_a_terminal():
        raise InputError(f"With no terminal to ask at, put the new passphrase in {variable}")
    return str(typer.prompt("New passphrase", hide_input=True, confirmation_prompt=True, err=True))


def is_locked() -> bool:
    """Whether the key has a passphrase that is neither given nor can be asked for."""
    at_hand = os.environ.get("LAPEL_PASSPHRASE") or at_a_terminal()
    return not at_hand and _has_passphrase()


def _has_passphrase() -> bool:
    finish_swap(home := default_home())  # a restore that was cut short may yet bring another key
    return KeyFile.for_home(home).has_passphrase


def open_memory(given: str | None = None) -> Memory:
    """`given` is the key's passphrase, if the caller has it."""
    memory = Memory.open(passphrase=given or passphrase())
    memory.after_erasing.append(partial(_purge_spool, memory))
    return memory


def require_store(home: Path) -> Path:
    """For a command that would mean nothing on a store that a mistyped LAPEL_HOME made just now."""
    finish_swap(home)
    refuse_if_lost(home)
    if not is_in_use(home):
        raise InputError(f"There is no store in {home}: run `lapel init`, or set LAPEL_HOME")
    return home


def _purge_spool(memory: Memory) -> None:
    from lapel_edge.service.purging import purge

    purge(memory)


def parse_time(text: str | None, memory: Memory) -> datetime | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"{text!r} is not a time: write it as 2026-03-14T09:30") from None
    if moment.year not in CAPTURE_YEARS:
        raise InputError(
            f"Give a time from {CAPTURE_YEARS[0]} to {CAPTURE_YEARS[-1]}, or leave it out"
        )
    return moment if moment.tzinfo else moment.replace(tzinfo=memory.settings.zone)


def local_time(moment: datetime, memory: Memory) -> str:
    return f"{moment.astimezone(memory.settings.zone):%Y-%m-%d %H:%M}"


def secret_input(secret: str | None) -> str:
    """A secret that was left off the command line is asked for, or read from standard input."""
    if secret is not None:
        return secret
    if at_a_terminal():
        return str(typer.prompt("Secret", hide_input=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")
