"""What a hub's store knows of its own backups, beside which its ledger lies."""

from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from lapel.store import Store
from lapel.store.outbox import LAST_BACKUP

SUFFIX = ".lapel-backup"
RECOVERY_KEY = "recovery_key"
"""In `meta`: its public half."""

_LOGBOOK = "backups"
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

    def save(self, store: Store) -> None:
        store.set_meta(_LOGBOOK, self.model_dump_json())

    @property
    def last(self) -> Backup | None:
        return self.backups[-1] if self.backups else None

    def last_in(self, folder: Path) -> Backup | None:
        folder = folder.resolve()
        return next((each for each in self.backups if each.path.parent == folder), None)

    def add(self, backup: Backup) -> None:
        others = [each for each in self.backups if each.path.parent != backup.path.parent]
        self.backups = [*others, backup][-_FOLDERS_KEPT:]


def last_backup(store: Store) -> datetime | None:
    at = store.meta(LAST_BACKUP)
    return datetime.fromisoformat(at) if at else None


def public_key(store: Store) -> bytes | None:
    return bytes.fromhex(store.meta(RECOVERY_KEY) or "") or None
