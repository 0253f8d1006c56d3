"""What a running hub sees to each second: the clock, the settings, its devices and its report."""

import logging
import time
from contextlib import suppress

from lapel import SettingsError
from lapel.models.residency import unload_idle
from lapel.settings import FILE_NAME, Settings
from lapel.store import Store
from lapel.store.intervals import IntervalKind
from lapel.write import pending_erasures
from lapel_edge.capture.supervisor import Supervisor
from lapel_edge.devices import registry
from lapel_edge.pipeline.worker import SET_ASIDE, PipelineWorker
from lapel_edge.service.sync_job import Syncer
from lapel_edge.spool import standby
from lapel_edge.spool.context import HubContext
from lapel_edge.spool.health import DeviceHealth, ServiceHealth
from lapel_edge.spool.purge import purge
from lapel_edge.spool.queue import BOOKMARKS
from lapel_edge.voices.book import VoiceBook

_log = logging.getLogger(__name__)

IDLE_SECONDS = 600.0
"""A model that has not been used for this long is unloaded."""

_RETRY = "retry_aside"
_REPORT_SECONDS = 60.0
_SWEEP_SECONDS = 3600.0


def ask_for_retry(store: Store) -> None:
    """The hub puts what was set aside back in the spool, now or when it next runs."""
    store.set_meta(_RETRY, "yes")


class CaptureUpkeep:
    """The part that a locked hub sees to as well."""

    def __init__(self, parts: HubContext, supervisor: Supervisor) -> None:
        self._parts = parts
        self._store = parts.memory.store
        self._supervisor = supervisor
        self._settings_written = self._settings_time()
        self._news, self._reported = "", 0.0

    def report(self, *, at_once: bool = False) -> None:
        feeds = self._supervisor.feeds
        health = self._health({feed.name: feed.health for feed in feeds})
        late = feeds and time.monotonic() - self._reported >= _REPORT_SECONDS
        if at_once or late or health.news != self._news:
            news = health.news
            for feed in feeds:
                feed.account()
                feed.gaps.write()
            health.save(self._store)
            self._news, self._reported = news, time.monotonic()

    def _health(self, devices: dict[str, DeviceHealth]) -> ServiceHealth:
        return ServiceHealth(devices=devices)

    def _follow_clock(self) -> bool:
        """Whether past times were corrected."""
        if self._parts.dating.step():
            self.report(at_once=True)  # so that every gap by the old clock is there to be moved
        if correction := self._parts.dating.check():
            for feed in self._supervisor.feeds:
                feed.account(correction)
            self.report(at_once=True)
        return bool(correction)

    def _follow_settings(self) -> None:
        """Those for capture, sync and backups hold at once. The rest wait for a restart."""
        if (written := self._settings_time()) == self._settings_written:
            return
        self._settings_written, memory = written, self._parts.memory
        try:
            new = Settings.load(memory.home)
        except SettingsError as error:
            _log.warning("The settings stay as they were: %s", error)
            return
        changes = {name: getattr(new, name) for name in ("backup", "capture", "hearing", "sync")}
        memory.settings = self._parts.barred.settings = memory.settings.model_copy(update=changes)
        self._parts.spool.limit = new.capture.spool_bytes

    def _settings_time(self) -> int | None:
        with suppress(OSError):
            return (self._parts.memory.home / FILE_NAME).stat().st_mtime_ns
        return None


class Housekeeping(CaptureUpkeep):
    def __init__(
        self, parts: HubContext, supervisor: Supervisor, worker: PipelineWorker, syncer: Syncer
    ) -> None:
        super().__init__(parts, supervisor)
        self.url: str | None = None
        self._worker = worker
        self._syncer = syncer
        self._next_sweep = 0.0
        self._bars: object = None
        self._drop_stale_bookmarks()
        registry.note_storing(self._store)

    def tick(self) -> None:
        if self._follow_clock():
            self._parts.memory.catch_up()
        self._follow_settings()
        standby.catch_up(self._parts.memory, self._parts.dating.clock)
        self._supervisor.follow_registry()
        if (bars := self._parts.barred.summary()) != self._bars:
            purge(self._parts.memory)
            self._bars = bars
        if self._store.meta(_RETRY):
            self._retry_aside()
        pending_erasures.drop_finished(self._store)
        if sessions := self._parts.spool.folder.sessions:
            sessions.drop_unused()
        self.report()
        unload_idle(IDLE_SECONDS)
        if (uptime := self._parts.dating.clock.uptime()) >= self._next_sweep:
            VoiceBook(self._store).drop_expired()
            self._next_sweep = uptime + _SWEEP_SECONDS

    def _health(self, devices: dict[str, DeviceHealth]) -> ServiceHealth:
        trouble, sync_error = self._worker.trouble, self._syncer.error
        return ServiceHealth(url=self.url, devices=devices, trouble=trouble, sync_error=sync_error)

    def _retry_aside(self) -> None:
        spool, stretches = self._parts.spool, self._store.stretches
        with self._store.transaction():
            for gap in stretches.within(IntervalKind.MISSED):
                if gap.reason == SET_ASIDE:
                    stretches.discard(IntervalKind.MISSED, gap)
        for path in spool.folder.aside.files():
            spool.folder.take(path)
            spool.adopt(spool.folder.path / path.name)
        self._store.database.run("DELETE FROM meta WHERE key = ?", _RETRY)

    def _drop_stale_bookmarks(self) -> None:
        folder = self._parts.spool.folder
        names = {BOOKMARKS + path.stem for path in [*folder.files(), *folder.aside.files()]}
        for name in self._store.bookmarks.under(BOOKMARKS).keys() - names:
            self._store.bookmarks.drop(name)
