"""Backs a running hub up on its schedule, and keeps its ledger up to date."""

from collections.abc import Callable

from lapel import Memory
from lapel.maintenance.backup import state
from lapel.maintenance.backup.create import back_up, prepare_scheduled_folder, scheduled_folder
from lapel.maintenance.backup.retention import SPARED
from lapel.maintenance.backup.schedule import LOOK_SECONDS, Schedule, ScheduledBackup, is_due
from lapel.maintenance.backup.state import SAME_DISK
from lapel.settings import BackupSettings
from lapel_edge.spool.clock import Clock


class BackupSchedule(Schedule):
    def __init__(self, memory: Memory, clock: Clock) -> None:
        super().__init__(clock.uptime)
        self._memory = memory
        self._ledger_at = 0.0

    def tick(self, stopping: Callable[[], bool] = lambda: False) -> None:
        if self._uptime() >= self._ledger_at:
            self._ledger_at = self._uptime() + LOOK_SECONDS
            self._memory.keep_ledger()
        super().tick(stopping)

    def _settings(self) -> BackupSettings:
        return self._memory.settings.backup

    def _back_up_if_due(self, stopping: Callable[[], bool]) -> ScheduledBackup | None:
        memory, settings = self._memory, self._settings()
        if (folder := scheduled_folder(memory)) is None:
            return None
        status = state.backup_status(memory)
        if not status.key_id:
            return None  # nobody is here to be shown a new key; `status` asks for one
        if not is_due(status.book.last_in(folder), status.key_id, memory.now(), settings.interval):
            return None
        prepare_scheduled_folder(memory, folder)
        made = back_up(memory, folder, settings.keep, stopping)
        warnings = [f"The backup is {SAME_DISK}"] * made.backup.same_disk
        warnings += [f"{path} {SPARED}" for path in made.rotation.spared]
        return ScheduledBackup(made.backup.path, warnings)

    def _note_failure(self, error: str) -> None:
        if error != state.backup_status(self._memory).book.error:
            state.note_failure(self._memory, error)
