"""What several commands share: their options, and opening the hub's memory."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from datetime import datetime, tzinfo
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from lapel import InputError, LapelError, Memory
from lapel.settings import default_home
from lapel.store.home import refuse_if_lost, store_exists
from lapel.store.keys import KeyFile
from lapel.system.atomic_rename import finish_swap
from lapel.types.inputs import CAPTURE_YEARS

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
Id = Annotated[str, typer.Argument(help="A memory's id, as `list` and `search` show it.")]
TIME_HELP = "ISO 8601, such as 2026-03-14T09:30; the wearer's local time unless it has an offset."

_shared = ContextVar[Memory | None]("shared", default=None)


def at_a_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def passphrase() -> str | None:
    """The passphrase from the environment. Without one, it asks if the hub is new or is locked."""
    if (given := os.environ.get("LAPEL_PASSPHRASE")) or not at_a_terminal():
        return given
    if is_new_hub():
        return create_key()
    return ask_passphrase() if key_file().is_locked else None


def ask_passphrase() -> str:
    """Ask for the passphrase, and unlock the key for the commands that follow."""
    given = str(typer.prompt("Passphrase", hide_input=True, err=True))
    key_file().unlock(given)
    return given


def actual_passphrase() -> str | None:
    """The passphrase itself, even if the key is unlocked: wrapping keys anew needs it."""
    given = os.environ.get("LAPEL_PASSPHRASE")
    return given or (ask_passphrase() if at_a_terminal() and key_file().has_passphrase else None)


def after_new_key_file(new: str | None) -> None:
    """End any earlier unlock, and unlock again if the user has just typed the new passphrase."""
    key_file().lock()
    if new and at_a_terminal() and not os.environ.get("LAPEL_PASSPHRASE"):
        key_file().unlock(new)
    with suppress(LapelError), Memory.open(passphrase=new) as memory:
        _catch_up(memory)


def is_new_hub() -> bool:
    if key_file().path.exists():
        return False
    refuse_if_lost(home := default_home())
    return not store_exists(home)


def create_key() -> str:
    typer.echo(
        f"This makes a new hub in {default_home()}. Choose a passphrase, so that a stolen card "
        "gives nothing.\nTo go without, press Ctrl-C and run `lapel init --no-passphrase`.",
        err=True,
    )
    new = new_passphrase()
    key_file().load_or_create(new)
    key_file().unlock(new)
    return new


def new_passphrase(variable: str = "LAPEL_PASSPHRASE") -> str:
    if given := os.environ.get(variable):
        return given
    if not at_a_terminal():
        raise InputError(f"With no terminal to ask at, put the new passphrase in {variable}")
    return str(typer.prompt("New passphrase", hide_input=True, confirmation_prompt=True, err=True))


def is_locked() -> bool:
    """Whether the key is locked, and its passphrase is neither given nor can be asked for."""
    return not at_a_terminal() and needs_passphrase()


def needs_passphrase() -> bool:
    return not os.environ.get("LAPEL_PASSPHRASE") and key_file().is_locked


def key_file() -> KeyFile:
    finish_swap(home := default_home())  # a restore that was cut short may yet bring another key
    return KeyFile.for_home(home)


class _HubMemory(Memory):
    def close(self) -> None:
        """Run `_catch_up`, then close.

        The command may have changed the devices or the mutes, which a locked hub must know.
        """
        try:
            _catch_up(self)
        finally:
            super().close()


def open_memory(given: str | None = None) -> Memory:
    """`given` is the key's passphrase, if the caller has it."""
    memory = _HubMemory.open(passphrase=given or passphrase())
    memory.after_erasing.append(partial(_purge_spool, memory))
    _catch_up(memory)
    # Not on closing too: by then the settings that this process read may be out of date.
    with suppress(LapelError):
        memory.audio.drop_expired()
    return memory


def memory_to_read() -> AbstractContextManager[Memory]:
    """The running hub's own, where that answers the command. Otherwise it opens one."""
    return nullcontext(memory) if (memory := _shared.get()) is not None else open_memory()


@contextmanager
def shared_memory(memory: Memory) -> Iterator[None]:
    """In this thread, `memory_to_read` gives this memory, and leaves it open."""
    token = _shared.set(memory)
    try:
        yield
    finally:
        _shared.reset(token)


def _catch_up(memory: Memory) -> None:
    from lapel_edge.spool.clock import Clock
    from lapel_edge.spool.standby import catch_up

    with suppress(LapelError):  # a full disk must not keep anyone from reading
        catch_up(memory, Clock())


def require_store(home: Path) -> Path:
    """Return `home`, or raise if it has no store.

    Otherwise a mistyped LAPEL_HOME would make an empty store, on which the command means nothing.
    """
    finish_swap(home)
    refuse_if_lost(home)
    if not store_exists(home):
        raise InputError(f"There is no store in {home}: run `lapel init`, or set LAPEL_HOME")
    return home


def _purge_spool(memory: Memory) -> None:
    from lapel_edge.spool.purge import purge

    purge(memory)


def parse_time(text: str | None, memory: Memory) -> datetime | None:
    return parse_time_in(text, memory.settings.zone)


def parse_time_in(text: str | None, zone: tzinfo) -> datetime | None:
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
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def local_time(moment: datetime, memory: Memory) -> str:
    return f"{moment.astimezone(memory.settings.zone):%Y-%m-%d %H:%M}"


def secret_input(secret: str | None) -> str:
    """A secret that was left off the command line is asked for, or read from standard input."""
    if secret is not None:
        return secret
    if at_a_terminal():
        return str(typer.prompt("Secret", hide_input=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")
