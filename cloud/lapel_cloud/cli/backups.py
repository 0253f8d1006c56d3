"""The commands that back a cloud up and bring it back, and its recovery key."""

import json
import os
import sys
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.filesize import decimal

from lapel import InputError, LockedError
from lapel_cloud.cli.options import AsJson, Data, DatabaseUrl, opened, show_outcome, show_secret

if TYPE_CHECKING:
    from lapel.maintenance.backup.recovery_key import RecoveryKey
    from lapel_cloud.backups.restore import RestoredCloud
    from lapel_cloud.backups.state import CloudBackupState

KEY_VARIABLE = "LAPEL_CLOUD_RECOVERY_KEY"

app = typer.Typer()

GivenKey = Annotated[
    str | None,
    typer.Option(
        "--recovery-key",
        help=f"Other users can see a command line: rather let it ask, or set {KEY_VARIABLE}.",
    ),
]


@app.command()
def recovery_key(
    data: Data,
    check: Annotated[
        bool, typer.Option("--check", help="Only test that your copy is the current key.")
    ] = False,
    given: GivenKey = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Replace it without asking.")] = False,
    database: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Make or replace the key that opens the cloud's backups, and print it once."""
    from lapel.maintenance.backup.recovery_key import RecoveryKey, key_id
    from lapel_cloud.backups.contents import keep_recovery_key, recipient_of

    with opened(data, database) as directory:
        old = recipient_of(directory.database)
        if check or given:
            _check_key(old.public if old else None, given, as_json)
            return
        if old and not yes:
            if as_json or not sys.stdin.isatty():
                raise InputError("This cloud has a recovery key: add --yes to replace it")
            typer.confirm("Replace the recovery key?", abort=True, err=True)
        keep_recovery_key(directory.database, (key := RecoveryKey.new()).public)
    advice = (
        f"This key (id {key_id(key.public)}) opens the cloud's backups, and nothing else does. "
        "It is not shown again: keep it away from this machine and from the backups."
    )
    if old:
        advice += f"\nOlder backups need the old key (id {key_id(old.public)}). Back up now."
    show_secret("recovery_key", key.text, as_json, advice)


@app.command()
def backup(
    data: Data,
    to: Annotated[Path, typer.Option(help="A folder on another disk.")],
    keep: Annotated[
        int | None,
        typer.Option(min=1, help="Then remove all but this many of this cloud's backups there."),
    ] = None,
    database: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Write an encrypted copy of the cloud, which only the recovery key opens. It may run."""
    from lapel_cloud.backups.create import back_up

    saved = back_up(data.expanduser(), database, to.expanduser().absolute(), keep)
    for warning in saved.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    if as_json:
        print(json.dumps(asdict(saved) | {"warnings": saved.warnings}, default=str))
        return
    print(f"Backed up to {saved.path} ({decimal(saved.bytes)}), and read it back.")
    if saved.removed:
        print(f"Older backups removed: {len(saved.removed):,}.")


@app.command()
def backup_status(data: Data, database: DatabaseUrl = None, as_json: AsJson = False) -> None:
    """Show the last backup, the schedule, and the last failure."""
    from lapel.memory import system_clock
    from lapel_cloud.backups.state import load_state, next_backup, warnings_of

    if not data.expanduser().is_dir():
        raise InputError(f"{data} holds no cloud: check --data")
    with opened(data, database) as directory:
        state = load_state(directory.database)
        warnings = warnings_of(directory.database, system_clock(), embedded=not database)
    if as_json:
        status = {
            "last_success": state.last and state.last.at,
            "path": state.last and str(state.last.path),
            "schedule": state.schedule and state.schedule.model_dump(),
            "next": next_backup(state),
            "last_failure": state.failed_at,
            "error": state.error,
            "warnings": warnings,
        }
        print(json.dumps(status, default=datetime.isoformat))
        return
    _show_status(state, next_backup(state))
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)


@app.command()
def restore(
    source: Annotated[Path, typer.Argument(help="A backup, or a folder of them for the newest.")],
    data: Annotated[
        Path | None, typer.Option(envvar="LAPEL_CLOUD_DATA", help="The folder to restore into.")
    ] = None,
    given: GivenKey = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Set aside the cloud that the folder holds.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Only read the backup through; change nothing.")
    ] = False,
    database: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Bring a cloud back, into a folder or an empty database. It needs only the recovery key."""
    from lapel.maintenance.backup.retention import backups_at, newest_checked
    from lapel_cloud.backups.restore import check_backup, restore_backup

    if not (data or check):
        raise InputError("Name the folder to restore into: add --data DIR")
    groups, key = backups_at(source.expanduser(), "cloud"), _read_recovery_key(given)
    path, made = newest_checked(key, groups, check_backup)
    described = f"{path} (of {made.astimezone():%Y-%m-%d %H:%M %Z})"
    if check or data is None:
        outcome = {"path": str(path), "at": made.isoformat(), "whole": True}
        print(json.dumps(outcome) if as_json else f"{described} is whole, and this key opens it.")
        return
    restored = restore_backup(path, key, data.expanduser(), database, replace=replace)
    if as_json:
        details = {"path": path, "at": made.isoformat(), **asdict(restored)}
        print(json.dumps(details, default=str))
    else:
        _show_restore(described, restored)


def _read_recovery_key(given: str | None) -> "RecoveryKey":
    from lapel.maintenance.backup.recovery_key import RecoveryKey

    text = given or os.environ.get(KEY_VARIABLE)
    if not (text or sys.stdin.isatty()):
        raise InputError(f"With no terminal to ask at, put the recovery key in {KEY_VARIABLE}")
    return RecoveryKey.parse(text or typer.prompt("Recovery key", hide_input=True, err=True))


def _check_key(current: bytes | None, given: str | None, as_json: bool) -> None:
    from lapel.maintenance.backup.recovery_key import key_id

    if current is None:
        raise InputError("This cloud has no recovery key yet: run `lapel cloud recovery-key`")
    id = key_id(current)
    if (public := _read_recovery_key(given).public) != current:
        raise LockedError(
            f"That key (id {key_id(public)}) is not this cloud's (id {id}): "
            "if yours is lost, run `lapel cloud recovery-key` and back up again"
        )
    sentence = f"That is this cloud's recovery key (id {id})."
    show_outcome({"key_id": id, "current": True}, as_json, sentence)


def _show_status(state: "CloudBackupState", due: datetime | None) -> None:
    def when(at: datetime) -> str:
        return f"{at.astimezone():%Y-%m-%d %H:%M %Z}"

    last, plan = state.last, state.schedule
    print(f"Last backup: {when(last.at)}, {last.path}" if last else "Last backup: none")
    if plan:
        print(f"Schedule: every {plan.every_hours:g} hours to {plan.to}, keeping {plan.keep:,}")
    else:
        print("Schedule: none. Give `lapel cloud serve` the option --backup-to FOLDER")
    if due:
        print(f"Next due: {when(due)}")
    print(f"Last failure: {when(state.failed_at) if state.failed_at else 'none'}")


def _show_restore(described: str, restored: "RestoredCloud") -> None:
    print(f"Restored {described}.")
    print(
        f"Accounts: {restored.accounts:,}, hubs: {restored.hubs:,}, records: {restored.records:,}."
    )
    if restored.aside:
        print(f"The cloud from before is now in {restored.aside}; delete it when you are sure.")
    if restored.ledger:
        print("What was deleted, revoked or erased after the backup stays so.")
    else:
        print(
            "No ledger lies beside the backup. Before serving, delete again the accounts, and "
            "revoke again the hubs and tokens, that were ended after it."
        )
    print("Hubs refill the rest at their next sync.")
