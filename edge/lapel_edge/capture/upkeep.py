"""Each second's tasks, locked or not: follow the clock and settings, and save its health."""

import logging
import time
from contextlib import suppress

from lapel import SettingsError
from lapel.settings import FILE_NAME, Settings
from lapel_edge.capture.supervisor import Supervisor
from lapel_edge.spool.context import HubContext
from lapel_edge.spool.health import DeviceHealth, ServiceHealth

_log = logging.getLogger(__name__)

_REPORT_SECONDS = 60.0


class CaptureUpkeep:
    def __init__(self, context: HubContext, supervisor: Supervisor) -> None:
        self._context = context
        self._memory = context.memory
        self._supervisor = supervisor
        self._settings_written = self._settings_time()
        self._digest, self._reported = "", 0.0

    def report(self, *, at_once: bool = False) -> None:
        feeds = self._supervisor.feeds
        health = self._health({feed.name: feed.health for feed in feeds})
        late = feeds and time.monotonic() - self._reported >= _REPORT_SECONDS
        if at_once or late or health.digest != self._digest:
            digest = health.digest
            for feed in feeds:
                feed.account()
                feed.gaps.write()
            health.save(self._memory)
            self._digest, self._reported = digest, time.monotonic()

    def _health(self, devices: dict[str, DeviceHealth]) -> ServiceHealth:
        return ServiceHealth(devices=devices)

    def _follow_clock(self) -> bool:
        """Whether past times were corrected."""
        if self._context.clock_corrector.step():
            self.report(at_once=True)  # store the gaps first, so that the correction moves them
        if correction := self._context.clock_corrector.check():
            for feed in self._supervisor.feeds:
                feed.account(correction)
            self.report(at_once=True)
        return bool(correction)

    def _follow_settings(self) -> None:
        """Settings for backups, capture, hearing and sync apply at once; the rest at a restart."""
        if (written := self._settings_time()) == self._settings_written:
            return
        self._settings_written, memory = written, self._context.memory
        try:
            new = Settings.load(memory.home)
        except SettingsError as error:
            _log.warning("The settings stay as they were: %s", error)
            return
        changes = {name: getattr(new, name) for name in ("backup", "capture", "hearing", "sync")}
        memory.settings = self._context.excluded.settings = memory.settings.model_copy(
            update=changes
        )
        self._context.spool.limit = new.capture.spool_bytes

    def _settings_time(self) -> int | None:
        with suppress(OSError):
            return (self._context.memory.home / FILE_NAME).stat().st_mtime_ns
        return None
