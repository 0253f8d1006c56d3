"""What a hub's store knows of its own backups and its recovery key. None of it is secret."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from lapel.backups.recovery import RecoveryKey, key_id
from lapel.store import Store
from lapel.sync.health import LAST_BACKUP

_LOGBOOK = "backups"
_RECOVERY_KEY = "recovery_key"
_FOLDERS_KEPT = 8


class Backup(BaseModel):
    path: Path
    at: datetime
    key_id: str
    same_disk: bool


class Logbook(BaseModel):
    owner: str = ""
    """The hub's name in the names of its backups."""
    backups: list[Backup] = []
    """The last in each folder, the newest last."""
    error: str | None = None
    """Why the last scheduled backup failed."""

    @classmethod
    def load(cls, store: Store) -> "Logbook":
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
def editing(store: Store) -> Iterator[Logbook]:
    with store.transaction():
        book = Logbook.load(store)
        book.owner = book.owner or _new_owner()
        yield book
        store.set_meta(_LOGBOOK, book.model_dump_json())


def spare_backups(store: Store) -> Path | None:
    """Begin a new series, so that none made so far is rotated away. Returns the last of them."""
    if last := Logbook.load(store).last:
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
