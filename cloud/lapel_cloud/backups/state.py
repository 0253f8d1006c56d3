"""What a cloud knows of its own backups. It is in the directory, which every process reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from lapel.maintenance.backup.recovery_key import key_id
from lapel.maintenance.backup.schedule import is_due
from lapel.memory.ledger.backup_log import Backup, BackupState
from lapel.settings import BackupSettings
from lapel.store.database import Database
from lapel_cloud.backups.contents import recipient_of

SAME_DISK = "The backup is on the same disk as the cloud: copy it to another"
NO_KEY = "Scheduled backups are waiting for a key: run `lapel cloud recovery-key`"

_STATE = "backups"


class CloudBackupState(BackupState):
    schedule: BackupSettings | None = None
    """As it was last given to a process."""
    failed_at: datetime | None = None
    """It stays after a success, which clears `error`."""
    begun: Backup | None = None
    """Noted before it is written, so that it counts if its process dies just after that."""

    @property
    def scheduled_folder(self) -> Path | None:
        return Path(self.schedule.to) if self.schedule and self.schedule.to else None

    def finish(self, backup: Backup) -> None:
        self.add(backup)
        self.begun = None
        if backup.path.parent == self.scheduled_folder:
            self.error = None


def load_state(directory: Database) -> CloudBackupState:
    stored = directory.value("SELECT value FROM meta WHERE key = ?", _STATE)
    return CloudBackupState.model_validate_json(stored or "{}")


@contextmanager
def editing(directory: Database) -> Iterator[CloudBackupState]:
    with directory.transaction():
        yield (state := load_state(directory))
        clear_state(directory)
        sql = "INSERT INTO meta (key, value) VALUES (?, ?)"
        directory.run(sql, _STATE, state.model_dump_json())


def clear_state(directory: Database) -> None:
    directory.run("DELETE FROM meta WHERE key = ?", _STATE)


def is_backup_due(directory: Database, schedule: BackupSettings, now: datetime) -> bool:
    recipient = recipient_of(directory)
    if not (recipient and schedule.to):
        return False
    last = load_state(directory).last_in(Path(schedule.to))
    return is_due(last, key_id(recipient.public), now, schedule.interval)


def next_backup(state: CloudBackupState) -> datetime | None:
    last = state.last_in(state.scheduled_folder) if state.scheduled_folder else None
    return last.at + state.schedule.interval if last and state.schedule else None


def warnings_of(directory: Database, now: datetime, *, embedded: bool) -> list[str]:
    state, recipient = load_state(directory), recipient_of(directory)
    due, warnings = next_backup(state), []
    if state.last is None:
        warnings.append("There is no backup yet")
    elif recipient and state.last.key_id != key_id(recipient.public):
        warnings.append("No backup opens with the new recovery key yet")
    if state.last and state.last.same_disk and embedded:
        warnings.append(SAME_DISK)
    if state.schedule and not recipient:
        warnings.append(NO_KEY)
    elif state.error:
        warnings.append(f"The scheduled backup failed, and will be tried again: {state.error}")
    elif state.schedule and due and now - due > state.schedule.interval:
        warnings.append("The scheduled backup is overdue: check that the cloud has --backup-to")
    return warnings
