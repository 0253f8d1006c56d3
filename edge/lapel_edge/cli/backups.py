"""Backing the hub up, bringing it back, and the recovery key."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal

from lapel import InputError, LockedError, Memory
from lapel.maintenance.backup import state
from lapel.maintenance.backup.create import (
    BackupResult,
    Manifest,
    back_up,
    make_folder,
    prepare_scheduled_folder,
    scheduled_folder,
)
from lapel.maintenance.backup.recovery_key import RecoveryKey, key_id
from lapel.maintenance.backup.restore import Restored, check_vacant
from lapel.maintenance.backup.restore import check as check_backup
from lapel.maintenance.backup.restore import restore as restore_backup
from lapel.maintenance.backup.retention import SPARED, backups_at, newest_checked
from lapel.maintenance.backup.state import SAME_DISK
from lapel.settings import default_home
from lapel_edge.cli.options import (
    AsJson,
    after_new_key_file,
    at_a_terminal,
    new_passphrase,
    open_memory,
    require_store,
)
from lapel_edge.cli.output import complain, counted, print_json, say, warn
from lapel_edge.cli.setup import show_recovery_key

_NO_LEDGER = (
    "No ledger lies beside the backup, so what was forgotten, made private or revoked after it is "
    "back: a paired hub learns of that at its next sync, and on any other, do it again"
)

app = typer.Typer()

GivenKey = Annotated[
    str | None,
    typer.Option(
        "--recovery-key",
        help="Other users can see a command line: rather let it ask, or set LAPEL_RECOVERY_KEY.",
    ),
]


@app.command()
def backup(
    to: Annotated[
        str | None,
        typer.Option(help="A folder on another disk, or a new file. By default, backup.to."),
    ] = None,
    keep: Annotated[
        int | None,
        typer.Option(min=1, help="Then remove all but this many of this hub's backups there."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write an encrypted copy of the hub, which only the recovery key opens. The hub may run."""
    require_store(default_home())
    with open_memory() as memory:
        scheduled = scheduled_folder(memory)
        if to:
            target = Path(to).expanduser().resolve()
        elif scheduled:
            prepare_scheduled_folder(memory, target := scheduled)
        else:
            raise InputError("Say where: add --to FOLDER, or `lapel config set backup.to FOLDER`")
        if to and to.endswith(os.sep):
            make_folder(target)
        made = back_up(memory, target, keep or (memory.settings.backup.keep if not to else None))
    _show_backup(made, as_json)


@app.command()
def restore(
    source: Annotated[Path, typer.Argument(help="A backup, or a folder of them for the newest.")],
    given: GivenKey = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Move the store that is here aside.")
    ] = False,
    with_passphrase: Annotated[
        bool,
        typer.Option("--passphrase", help="Wrap the key; asks for one, or reads LAPEL_PASSPHRASE."),
    ] = False,
    no_passphrase: Annotated[
        bool,
        typer.Option("--no-passphrase", help="Ask for none: a stolen card then gives everything."),
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Only read the backup through; change nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Bring a hub back from a backup. It needs only the recovery key."""
    home, groups = default_home(), backups_at(source.expanduser(), "hub")
    if not check:
        check_vacant(home, replace)
    key = _recovery_key(given)
    path, manifest = newest_checked(key, groups, check_backup)
    if check:
        _show_check(path, manifest, as_json)
        return
    passphrase = None if no_passphrase else os.environ.get("LAPEL_PASSPHRASE")
    if with_passphrase or (at_a_terminal() and not no_passphrase):
        passphrase = new_passphrase()
    restored = restore_backup(path, key, home, passphrase, replace)
    after_new_key_file(passphrase)
    _show_restore(path, restored, bool(passphrase), as_json)


@app.command("recovery-key")
def recovery_key(
    check: Annotated[
        bool, typer.Option("--check", help="Only test that your copy is the current key.")
    ] = False,
    given: GivenKey = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Replace it without asking.")] = False,
    as_json: AsJson = False,
) -> None:
    """Replace the recovery key, and show the new one once. Older backups still need the old one."""
    require_store(default_home())
    with open_memory() as memory:
        old = state.backup_status(memory).key_id
        if check or given:
            _check_key(memory, given, as_json)
            return
        if old and not yes:
            if as_json or not at_a_terminal():
                raise InputError("This hub has a recovery key: add --yes to replace it")
            typer.confirm("Replace the recovery key?", abort=True, err=True)
        key = state.replace_recovery_key(memory)
    if as_json:
        print_json({"recovery_key": key.text, "key_id": key_id(key.public), "replaced": old})
        return
    show_recovery_key(key)
    if old:
        say(f"Older backups open only with the old key (id {old}). Run `lapel backup` now.")


def _recovery_key(given: str | None) -> RecoveryKey:
    if text := given or os.environ.get("LAPEL_RECOVERY_KEY"):
        return RecoveryKey.parse(text)
    if not at_a_terminal():
        raise InputError("With no terminal to ask at, put the recovery key in LAPEL_RECOVERY_KEY")
    while True:
        try:
            return RecoveryKey.parse(typer.prompt("Recovery key", hide_input=True, err=True))
        except LockedError as error:
            complain(str(error))


def _check_key(memory: Memory, given: str | None, as_json: bool) -> None:
    if not (current := state.backup_status(memory).key_id):
        raise InputError("This hub has no recovery key yet: run `lapel recovery-key`")
    if not state.is_recovery_key(memory, key := _recovery_key(given)):
        raise LockedError(
            f"That key (id {key_id(key.public)}) is not this hub's (id {current}): "
            "if yours is lost, run `lapel recovery-key` and back up again"
        )
    if as_json:
        print_json({"key_id": current, "current": True})
    else:
        say(f"That is this hub's recovery key (id {current}).")


def _show_backup(made: BackupResult, as_json: bool) -> None:
    warnings = [f"The backup is {SAME_DISK}"] * made.backup.same_disk
    warnings += [f"{path} {SPARED}" for path in made.rotation.spared]
    warn(warnings)
    if as_json:
        details = {
            "bytes": made.size,
            "removed": [str(path) for path in made.rotation.removed],
            "recovery_key": made.new_key and made.new_key.text,
            "warnings": warnings,
        }
        print_json(made.backup.model_dump(mode="json") | details)
        return
    say(f"Backed up to {made.backup.path} ({decimal(made.size)}), and read it back.")
    if made.rotation.removed:
        say(f"Removed {counted(len(made.rotation.removed), 'older backup')}.")
    if made.new_key:
        show_recovery_key(made.new_key)


def _show_check(path: Path, manifest: Manifest, as_json: bool) -> None:
    if as_json:
        print_json({"path": str(path), "at": manifest.at.isoformat(), "whole": True})
    else:
        say(f"{_described(path, manifest)} is whole, and this key opens it.")


def _show_restore(path: Path, restored: Restored, wrapped: bool, as_json: bool) -> None:
    manifest, home = restored.manifest, default_home()
    unwrapped = "The key had a passphrase, and now has none: run `lapel init --passphrase`"
    warnings = [unwrapped] * (manifest.had_passphrase and not wrapped)
    warnings += [_NO_LEDGER] * (not restored.ledgers)
    if restored.unused_settings:
        warnings.append(
            f"The settings that were here stay. The backup's are in {restored.unused_settings}"
        )
    if restored.capture_aside:
        warnings.append(
            f"{decimal(restored.capture_aside)} of capture waits in {restored.aside}, since only "
            "that store can take it in: `lapel run` with that folder as LAPEL_HOME does so"
        )
    warn(warnings)
    if as_json:
        print_json(
            {
                "path": str(path),
                "at": manifest.at.isoformat(),
                "home": str(home),
                "records": restored.counts,
                "passphrase": wrapped,
                "aside": restored.aside and str(restored.aside),
                "old_key_file": restored.old_key and str(restored.old_key),
                "replayed": asdict(restored.replayed),
                "warnings": warnings,
            }
        )
        return
    say(f"Restored {_described(path, manifest)} into {home}:")
    say("  " + ", ".join(f"{count:,} {kind}" for kind, count in restored.counts.items()))
    if restored.aside:
        say(f"What was there is now in {restored.aside}; delete it when you are sure.")
    if restored.old_key:
        say(f"The old key is now {restored.old_key}: any store that used it needs that file.")
    if restored.ledgers:
        again = restored.replayed
        say(
            f"As after the backup: {again.erased:,} erased, {again.private:,} made private, "
            f"{again.redacted:,} with words taken out, and {again.revoked:,} of the logins revoked."
        )
    say("If the hub is paired, run `lapel sync` now.")
    say("Run only one copy of this hub: both would use its pairing, and rotate its backups.")


def _described(path: Path, manifest: Manifest) -> str:
    return f"{path} (of {manifest.at.astimezone():%Y-%m-%d %H:%M %Z})"
