"""When a hub or a cloud backs itself up, and how it tries again."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from lapel.errors import reason_for
from lapel.maintenance.backup.retention import on_same_disk
from lapel.memory.ledger.backup_log import Backup
from lapel.settings import BackupSettings

_log = logging.getLogger(__name__)

LOOK_SECONDS = 60.0
_FIRST_DELAY = 300.0
_LONGEST_DELAY = 3600.0
"""A try that fails late has read the whole store, so it is not repeated often."""


@dataclass(frozen=True, slots=True)
class ScheduledBackup:
    path: Path
    warnings: Sequence[str]


class Schedule(ABC):
    """It keeps no record of its own of what is due, so a restart skips and repeats nothing."""

    def __init__(self, uptime: Callable[[], float]) -> None:
        self._uptime = uptime
        self._seen: BackupSettings | None = None
        self._look_at, self._delay = 0.0, _FIRST_DELAY
        self._logged: str | None = None

    @abstractmethod
    def _settings(self) -> BackupSettings: ...

    @abstractmethod
    def _back_up_if_due(self, stopping: Callable[[], bool]) -> ScheduledBackup | None: ...

    @abstractmethod
    def _note_failure(self, error: str) -> None: ...

    def tick(self, stopping: Callable[[], bool] = lambda: False) -> None:
        settings = self._settings()
        if self._uptime() < self._look_at and settings == self._seen:
            return
        self._seen, self._look_at = settings, self._uptime() + LOOK_SECONDS
        try:
            made = self._back_up_if_due(stopping)
        except Exception as error:  # noqa: BLE001  (no fault may end the schedule unreported)
            if not stopping():
                self._fail(reason_for(error))
            return
        self._delay, self._logged = _FIRST_DELAY, None
        if made:
            _log.info("Backed up to %s", made.path)
            for warning in made.warnings:
                _log.warning("%s", warning)

    def _fail(self, error: str) -> None:
        self._look_at = self._uptime() + self._delay
        self._delay = min(2 * self._delay, _LONGEST_DELAY)
        if error != self._logged:
            _log.warning("The backup failed, and will be tried again: %s", error)
        self._logged = error
        self._note_failure(error)


def is_due(last: Backup | None, key_id: str, now: datetime, interval: timedelta) -> bool:
    if last is None or last.key_id != key_id:
        return True
    # A backup dated in the future must not put off all the others.
    return abs(now - last.at) >= interval


def seems_unplugged(last: Backup | None, folder: Path, home: Path) -> bool:
    """An unplugged disk leaves its mount point behind, and backups there would fill `home`'s."""
    nearest = folder if folder.exists() else folder.parent
    return last is not None and not last.same_disk and on_same_disk(nearest, home)
