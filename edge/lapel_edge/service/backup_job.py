"""Backs a running hub up on its schedule, and keeps its ledger up to date."""

import logging
from collections.abc import Callable
from pathlib import Path

from lapel import LapelError, Memory
from lapel.maintenance.backup import state
from lapel.maintenance.backup.create import back_up, prepare_scheduled_folder, scheduled_folder
from lapel.maintenance.backup.retention import SPARED
from lapel.maintenance.backup.state import SAME_DISK
from lapel_edge.spool.clock import Clock

_log = logging.getLogger(__name__)

_LOOK_SECONDS = 60.0
_FIRST_DELAY = 300.0
_LONGEST_DELAY = 3600.0
"""A try that fails late has read the whole store, so it is not repeated often."""


class BackupSchedule:
    def __init__(self, memory: Memory, clock: Clock) -> None:
        self._memory, self._uptime = memory, clock.uptime
        self._settings = memory.settings.backup
        self._look_at, self._delay = 0.0, _FIRST_DELAY
        self._ledger_at = 0.0

    def tick(self, stopping: Callable[[], bool] = lambda: False) -> None:
        if self._uptime() >= self._ledger_at:
            self._ledger_at = self._uptime() + _LOOK_SECONDS
            self._memory.keep_ledger()
        settings = self._memory.settings.backup
        if self._uptime() < self._look_at and settings == self._settings:
            return
        self._settings, self._look_at = settings, self._uptime() + _LOOK_SECONDS
        folder = scheduled_folder(self._memory)
        if folder is None or not self._is_due(folder):
            return
        try:
            prepare_scheduled_folder(self._memory, folder)
            made = back_up(self._memory, folder, settings.keep, stopping)
        except LapelError as error:
            if not stopping():
                self._fail(str(error))
        else:
            self._delay = _FIRST_DELAY
            _log.info("Backed up to %s", made.backup.path)
            if made.backup.same_disk:
                _log.warning("The backup is %s", SAME_DISK)
            for path in made.rotation.spared:
                _log.warning("%s %s", path, SPARED)

    def _is_due(self, folder: Path) -> bool:
        status = state.backup_status(self._memory)
        if not status.key_id:
            return False  # nobody is here to be shown a new key; `status` asks for one
        last = status.book.last_in(folder)
        if last is None or last.key_id != status.key_id:
            return True
        # A backup dated in the future must not put off all the others.
        return abs(self._memory.now() - last.at) >= self._settings.interval

    def _fail(self, error: str) -> None:
        self._look_at = self._uptime() + self._delay
        self._delay = min(2 * self._delay, _LONGEST_DELAY)
        if error != state.backup_status(self._memory).book.error:
            _log.warning("The backup failed, and will be tried again: %s", error)
            state.note_failure(self._memory, error)
