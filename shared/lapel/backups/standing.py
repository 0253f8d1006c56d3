"""Whether a hub's backups would save it, and what to do if not."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from lapel.backups import logbook
from lapel.backups.logbook import Logbook
from lapel.memory import Memory

SAME_DISK = "on the same disk as the hub's memory, and would be lost with it: use another disk"
_RECENT = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class BackupStanding:
    at: datetime | None
    recent: bool
    key_id: str | None
    book: Logbook
    warnings: list[str]


def backup_standing(memory: Memory) -> BackupStanding:
    store, settings = memory.store, memory.settings.backup
    at, key_id, book = (
        logbook.last_backup(store),
        logbook.current_key_id(store),
        Logbook.load(store),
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
    return BackupStanding(at, recent, key_id, book, warnings)
