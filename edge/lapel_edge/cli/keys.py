"""Locking and unlocking, changing the passphrase, and replacing the keys that it wraps."""

import os
from pathlib import Path
from typing import Annotated

import typer

from lapel import InputError, LockedError, Memory
from lapel.settings import default_home
from lapel.store.home import shared_lock
from lapel.store.keys import KeyFile
from lapel.store.quarantine import quarantine_warnings
from lapel_edge.cli.options import (
    AsJson,
    actual_passphrase,
    after_new_key_file,
    ask_passphrase,
    at_a_terminal,
    new_passphrase,
    open_memory,
    require_store,
)
from lapel_edge.cli.output import counted, print_json, say, warn

app = typer.Typer(help="Change the passphrase, or replace the keys.", no_args_is_help=True)
locking = typer.Typer()

_NEW = "LAPEL_NEW_PASSPHRASE"
_TELL_OTHERS = (
    "Give it to whatever starts Lapel with LAPEL_PASSPHRASE. If a TPM holds it, "
    "run `lapel service install` again."
)
_LOCK_SECONDS = 120.0


@locking.command()
def unlock(as_json: AsJson = False) -> None:
    """Unlock the hub until the next boot or `lapel lock`. It asks, or reads LAPEL_PASSPHRASE."""
    from lapel_edge.spool.lock import is_running

    home = require_store(default_home())
    key_file, given = KeyFile.for_home(home), os.environ.get("LAPEL_PASSPHRASE")
    if key_file.is_locked:
        if given:
            key_file.unlock(given)
        elif at_a_terminal():
            ask_passphrase()
        else:
            raise InputError("With no terminal to ask at, put the passphrase in LAPEL_PASSPHRASE")
    if key_file.is_locked:
        raise LockedError(
            "This system has nowhere off the disk to keep an unlock: each command will ask, "
            "and a running hub is unlocked at its page /unlock"
        )
    open_memory().close()
    if as_json:
        print_json({"locked": False, "passphrase": key_file.has_passphrase})
    elif not key_file.has_passphrase:
        say("The key has no passphrase, so the hub is never locked: see `lapel keys passphrase`.")
    else:
        say("Unlocked until the next boot, or `lapel lock`.")
        if is_running(home):
            say("The running hub takes in whatever it captured while it was locked.")


@locking.command()
def lock(as_json: AsJson = False) -> None:
    """Need the passphrase again. A running hub shuts its store, and goes on capturing."""
    from lapel_edge.spool.lock import ask_to_lock, is_running

    home = require_store(default_home())
    key_file = KeyFile.for_home(home)
    if not key_file.has_passphrase:
        raise InputError("The key has no passphrase to lock it with: run `lapel keys passphrase`")
    key_file.lock()
    running = is_running(home)
    if running and not ask_to_lock(home, _LOCK_SECONDS):
        raise LockedError(
            "Commands are locked, but the running hub has not confirmed that it shut its store: "
            "stop it to be sure"
        )
    if as_json:
        print_json({"locked": True, "running": running})
        return
    say("Locked. Commands ask for the passphrase again.")
    if running:
        say("The running hub has shut its store and its pages, and seals what it captures.")
    say("Other programs that have the store open, such as `lapel mcp`, keep it until they end.")


@app.command("passphrase")
def change_passphrase(
    remove: Annotated[
        bool, typer.Option("--remove", help="Leave the key file with no passphrase.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Set or change the passphrase. It asks, or reads LAPEL_PASSPHRASE and LAPEL_NEW_PASSPHRASE."""
    home, old = _unlocked()
    key_file = KeyFile.for_home(home)
    new, had_one = None if remove else new_passphrase(_NEW), key_file.has_passphrase
    with shared_lock(home):
        if new:
            key_file.set_passphrase(new, old)
        elif had_one:
            key_file.remove_passphrase(old)
    after_new_key_file(new)
    warn(quarantine_warnings(home))
    if as_json:
        print_json({"key_file": str(key_file.path), "passphrase": bool(new)})
    elif new:
        say(f"{key_file.path} now needs the new passphrase. {_TELL_OTHERS}")
        say("An old copy of that file still opens the store, until you run `lapel keys rotate`.")
    else:
        say(f"{key_file.path} has no passphrase: whoever has it and the store can read all of it.")


@app.command()
def rotate(
    with_passphrase: Annotated[
        bool,
        typer.Option("--passphrase", help=f"Take a new passphrase too; asks, or reads {_NEW}."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Encrypt the store, the vault and the spool under new keys. Stop the hub first."""
    from lapel_edge.service.key_rotation import rekey

    home, old = _unlocked()
    new = new_passphrase(_NEW) if with_passphrase else None
    done = rekey(home, old, new)
    after_new_key_file(new or old)
    key_file = KeyFile.for_home(home)
    warn(quarantine_warnings(home))
    if as_json:
        print_json(
            {
                "key_file": str(key_file.path),
                "passphrase": key_file.has_passphrase,
                "vault_values": done.vault_values,
                "spool_files": done.spool_files,
                "old_key_file": done.old_key and str(done.old_key),
            }
        )
        return
    say(
        f"The store, {counted(done.vault_values, 'vault value')} and "
        f"{counted(done.spool_files, 'spool file')} have new keys, in {key_file.path}."
    )
    say("Your copies of the old key file no longer open the store. Backups are not affected.")
    if with_passphrase:
        say(f"The passphrase is new. {_TELL_OTHERS}")
    if done.old_key:
        say(f"The old key is now {done.old_key}: delete it, unless another folder uses it too.")


def _unlocked() -> tuple[Path, str | None]:
    """The hub's folder and its passphrase, checked by opening the store.

    A wrong passphrase, or another store's key, must stop the command before a new one is asked for.
    """
    home = require_store(default_home())
    given = actual_passphrase()
    Memory.open(home, passphrase=given).close()
    return home, given
