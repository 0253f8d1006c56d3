"""Changing the passphrase, and the keys that it wraps."""

from pathlib import Path
from typing import Annotated

import typer

from lapel import Memory, folder
from lapel.aside import aside_warnings
from lapel.keys import KeyFile
from lapel.settings import default_home
from lapel_edge.cli.options import AsJson, new_passphrase, passphrase, require_store
from lapel_edge.cli.output import counted, print_json, say, warn

app = typer.Typer(help="Change the passphrase, or replace the keys.", no_args_is_help=True)

_NEW = "LAPEL_NEW_PASSPHRASE"
_TELL_OTHERS = "Give it to whatever starts Lapel with LAPEL_PASSPHRASE, such as a service."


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
    with folder.among_others(home):
        if new:
            key_file.set_passphrase(new, old)
        elif had_one:
            key_file.remove_passphrase(old)
    warn(aside_warnings(home))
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
    from lapel_edge.service.rekeying import rekey

    home, old = _unlocked()
    done = rekey(home, old, new_passphrase(_NEW) if with_passphrase else None)
    key_file = KeyFile.for_home(home)
    warn(aside_warnings(home))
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
    """A wrong passphrase, or another store's key, has to stop it before a new one is asked for."""
    home = require_store(default_home())
    given = passphrase()
    Memory.open(home, passphrase=given).close()
    return home, given
