"""What a hub knows of its backups and its recovery key, and whether they would save it."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from lapel.maintenance.backup.recovery_key import RecoveryKey, key_id
from lapel.store import Store
from lapel.sync.health import LAST_BACKUP

if TYPE_CHECKING:
    from lapel.memory import Memory

# What a hub's store knows of its own backups and its recovery key. None of it is secret.

_LOGBOOK = "backups"
_RECOVERY_KEY = "recovery_key"
_FOLDERS_KEPT = 8


class Backup(BaseModel):
    path: Path
    at: datetime
    key_id: str
    same_disk: bool


class BackupState(BaseModel):
    owner: str = ""
    """The hub's name in the names of its backups."""
    backups: list[Backup] = []
    """The last in each folder, the newest last."""
    error: str | None = None
    """Why the last scheduled backup failed."""

    @classmethod
    def load(cls, store: Store) -> "BackupState":
        return cls.model_validate_json(store.meta(_LOGBOOK) or "{}")

    @property
    def last(self) -> Backup | None:
        return self.backups[-1] if self.backups else None

    def last_in(self, folder: Path) -> Backup | None:
        folder = folder.resolve()
        return next((each for each in self.backups if each.path.parent == folder), None)

    def add(self, backup: Backup) -> None:
        others = [each for each in self.backups if each.path.parent != backup.path.parent]
        self.backups = [*others, backup][-_FOLDERS_KEPT:]


@contextmanager
def editing(store: Store) -> Iterator[BackupState]:
    with store.transaction():
        book = BackupState.load(store)
        book.owner = book.owner or _new_owner()
        yield book
        store.set_meta(_LOGBOOK, book.model_dump_json())


def spare_backups(store: Store) -> Path | None:
    """Begin a new series, so that none made so far is rotated away. Returns the last of them."""
    if last := BackupState.load(store).last:
        with editing(store) as book:
            book.owner = _new_owner()
    return last.path if last else None


def last_backup(store: Store) -> datetime | None:
    at = store.meta(LAST_BACKUP)
    return datetime.fromisoformat(at) if at else None


def public_key(store: Store) -> bytes | None:
    return bytes.fromhex(store.meta(_RECOVERY_KEY) or "") or None


def current_key_id(store: Store) -> str | None:
    public = public_key(store)
    return key_id(public) if public else None


def set_recovery_key(store: Store, key: RecoveryKey) -> None:
    store.set_meta(_RECOVERY_KEY, key.public.hex())


def first_recovery_key(store: Store) -> RecoveryKey | None:
    """A key for a store that has none. The caller must show it, since it is kept nowhere."""
    with store.transaction():
        if public_key(store):
            return None
        set_recovery_key(store, key := RecoveryKey.new())
        return key


def _new_owner() -> str:
    return secrets.token_hex(3)


# Whether a hub's backups would save it, and what to do if not.

SAME_DISK = "on the same disk as the hub's memory, and would be lost with it: use another disk"
_RECENT = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class BackupStatus:
    at: datetime | None
    recent: bool
    key_id: str | None
    book: BackupState
    warnings: list[str]


def backup_standing(memory: "Memory") -> BackupStatus:
    store, settings = memory.store, memory.settings.backup
    at, key_id, book = (
        last_backup(store),
        current_key_id(store),
        BackupState.load(store),
    )
    allowed = max(_RECENT, 2 * settings.interval) if settings.to else _RECENT
    recent = at is not None and abs(store.clock() - at) <= allowed
    command = "`lapel backup`" if settings.to else "`lapel backup --to FOLDER`"
    warnings = []
    if at is None:
        warnings.append(f"There is no backup yet: run {command}")
    elif not recent:
        day = f"{at.astimezone(memory.settings.zone):%Y-%m-%d}"
        warnings.append(f"There is no recent backup, the last being of {day}: run {command}")
    elif book.last and book.last.key_id != key_id:
        warnings.append(f"No backup opens with the new recovery key yet: run {command}")
    if book.last and book.last.same_disk:
        warnings.append(f"The last backup is {SAME_DISK}")
    if settings.to and not key_id:
        warnings.append("Scheduled backups are waiting for a key: run `lapel recovery-key`")
    elif settings.to and book.error:
        warnings.append(f"The scheduled backup failed, and will be tried again: {book.error}")
    return BackupStatus(at, recent, key_id, book, warnings)
