"""What a hub knows of its backups and its recovery key, and the warnings about them."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from lapel.maintenance.backup.recovery_key import RecoveryKey, key_id
from lapel.memory import Memory
from lapel.memory.ledger.backup_log import RECOVERY_KEY, BackupState, last_backup, public_key
from lapel.store import Store

SAME_DISK = "on the same disk as the hub's memory, and would be lost with it: use another disk"
_RECENT = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class BackupStatus:
    at: datetime | None
    recent: bool
    key_id: str | None
    book: BackupState
    warnings: list[str]


@contextmanager
def editing(store: Store) -> Iterator[BackupState]:
    with store.transaction():
        state = BackupState.load(store)
        state.owner = state.owner or _new_owner()
        yield state
        state.save(store)


def spare_backups(store: Store) -> Path | None:
    """Begin a new series, so that none made so far is rotated away. Returns the last of them."""
    if last := BackupState.load(store).last:
        with editing(store) as state:
            state.owner = _new_owner()
    return last.path if last else None


def current_key_id(store: Store) -> str | None:
    public = public_key(store)
    return key_id(public) if public else None


def set_recovery_key(store: Store, key: RecoveryKey) -> None:
    store.set_meta(RECOVERY_KEY, key.public.hex())


def replace_recovery_key(memory: Memory) -> RecoveryKey:
    """The caller must show the new key, since it is kept nowhere."""
    set_recovery_key(memory.store, key := RecoveryKey.new())
    return key


def first_recovery_key(memory: Memory) -> RecoveryKey | None:
    """As `replace_recovery_key`, for a hub that has none."""
    with memory.transaction():
        return None if public_key(memory.store) else replace_recovery_key(memory)


def is_recovery_key(memory: Memory, key: RecoveryKey) -> bool:
    return key.public == public_key(memory.store)


def note_failure(memory: Memory, error: str) -> None:
    """Note why a scheduled backup failed, for `backup_status` to report."""
    with editing(memory.store) as state:
        state.error = error


def backup_status(memory: Memory) -> BackupStatus:
    store, settings = memory.store, memory.settings.backup
    at, key_id, state = last_backup(store), current_key_id(store), BackupState.load(store)
    allowed = max(_RECENT, 2 * settings.interval) if settings.to else _RECENT
    recent = at is not None and abs(store.clock() - at) <= allowed
    command = "`lapel backup`" if settings.to else "`lapel backup --to FOLDER`"
    warnings = []
    if at is None:
        warnings.append(f"There is no backup yet: run {command}")
    elif not recent:
        day = f"{at.astimezone(memory.settings.zone):%Y-%m-%d}"
        warnings.append(f"There is no recent backup, the last being of {day}: run {command}")
    elif state.last and state.last.key_id != key_id:
        warnings.append(f"No backup opens with the new recovery key yet: run {command}")
    if state.last and state.last.same_disk:
        warnings.append(f"The last backup is {SAME_DISK}")
    if settings.to and not key_id:
        warnings.append("Scheduled backups are waiting for a key: run `lapel recovery-key`")
    elif settings.to and state.error:
        warnings.append(f"The scheduled backup failed, and will be tried again: {state.error}")
    return BackupStatus(at, recent, key_id, state, warnings)


def _new_owner() -> str:
    return secrets.token_hex(3)
