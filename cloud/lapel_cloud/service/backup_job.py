"""Backs a running cloud up on its schedule. Of several processes, one makes each backup."""

import logging
import time
from collections.abc import Callable

from lapel.maintenance.backup.schedule import Schedule, ScheduledBackup
from lapel.memory import Clock, system_clock
from lapel.settings import BackupSettings
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.backups import state
from lapel_cloud.backups.contents import recipient_of
from lapel_cloud.backups.create import back_up_if_due

_log = logging.getLogger(__name__)


class BackupSchedule(Schedule):
    def __init__(
        self,
        directory: Directory,
        url: str | None,
        settings: BackupSettings,
        clock: Clock = system_clock,
        uptime: Callable[[], float] = time.monotonic,
    ) -> None:
        super().__init__(uptime)
        self._data, self._database, self._url = directory.data, directory.database, url
        self._given, self._clock = settings, clock
        self._is_noted = False

    def _settings(self) -> BackupSettings:
        return self._given

    def _back_up_if_due(self, stopping: Callable[[], bool]) -> ScheduledBackup | None:
        if not self._is_noted:
            self._note_schedule()
        if not state.is_backup_due(self._database, self._given, self._clock()):
            return None
        made = back_up_if_due(self._data, self._url, self._given, self._clock, stopping)
        return ScheduledBackup(made.path, made.warnings) if made else None

    def _note_schedule(self) -> None:
        """For `backup-status`, which is not given the options of `serve`."""
        with state.editing(self._database) as noted:
            if noted.schedule and noted.schedule.to != self._given.to:
                noted.error = None
            noted.schedule = self._given
        self._is_noted = True
        if recipient_of(self._database) is None:
            _log.warning(state.NO_KEY)

    def _note_failure(self, error: str) -> None:
        with state.editing(self._database) as noted:
            noted.error, noted.failed_at = error, self._clock()
