"""What an unlocked hub sees to each second, beyond `CaptureUpkeep`: devices, mutes, the spool."""

from lapel import Memory
from lapel.memory import IntervalKind
from lapel.models.residency import unload_idle
from lapel_edge.capture.supervisor import Supervisor
from lapel_edge.capture.upkeep import CaptureUpkeep
from lapel_edge.devices import registry
from lapel_edge.pipeline.worker import SET_ASIDE, PipelineWorker
from lapel_edge.service.sync_job import Syncer
from lapel_edge.spool import standby
from lapel_edge.spool.context import HubContext
from lapel_edge.spool.health import DeviceHealth, ServiceHealth
from lapel_edge.spool.purge import purge
from lapel_edge.spool.queue import drop_stale_checkpoints
from lapel_edge.voices.print_store import VoiceBook

IDLE_SECONDS = 600.0
"""A model that has not been used for this long is unloaded."""

_RETRY = "retry_aside"
_SWEEP_SECONDS = 3600.0


def ask_for_retry(memory: Memory) -> None:
    """The hub puts what was set aside back in the spool, now or when it next runs."""
    memory.state.set(_RETRY, "yes")


class Housekeeping(CaptureUpkeep):
    def __init__(
        self, context: HubContext, supervisor: Supervisor, worker: PipelineWorker, syncer: Syncer
    ) -> None:
        super().__init__(context, supervisor)
        self.url: str | None = None
        self._worker = worker
        self._syncer = syncer
        self._next_sweep = 0.0
        self._excluded: object = None
        drop_stale_checkpoints(self._memory)
        registry.note_storing(self._memory)

    def tick(self) -> None:
        if self._follow_clock():
            self._context.memory.catch_up()
        hearing = self._memory.settings.hearing
        self._follow_settings()
        if self._memory.settings.hearing != hearing:
            self._next_sweep = 0.0
        standby.catch_up(self._context.memory, self._context.clock_corrector.clock)
        self._supervisor.follow_registry()
        if (excluded := self._context.excluded.summary()) != self._excluded:
            purge(self._context.memory)
            if self._memory.audio.is_on:
                self._memory.catch_up()  # clears the log of the audio that a mute has erased
            self._excluded = excluded
        if self._memory.state.get(_RETRY):
            self._retry_aside()
        self._memory.erasures.drop_finished()
        if sessions := self._context.spool.folder.sessions:
            sessions.drop_unused()
        self.report()
        unload_idle(IDLE_SECONDS)
        if (uptime := self._context.clock_corrector.clock.uptime()) >= self._next_sweep:
            VoiceBook(self._memory).drop_expired()
            self._memory.audio.drop_expired()
            self._next_sweep = uptime + _SWEEP_SECONDS

    def _health(self, devices: dict[str, DeviceHealth]) -> ServiceHealth:
        trouble, sync_error = self._worker.trouble, self._syncer.error
        return ServiceHealth(url=self.url, devices=devices, trouble=trouble, sync_error=sync_error)

    def _retry_aside(self) -> None:
        spool, coverage = self._context.spool, self._memory.coverage
        with self._memory.transaction():
            for gap in coverage.within(IntervalKind.MISSED):
                if gap.reason == SET_ASIDE:
                    coverage.discard(IntervalKind.MISSED, gap)
        for path in spool.folder.aside.files():
            spool.folder.take(path)
            spool.adopt(spool.folder.path / path.name)
        self._memory.state.drop(_RETRY)
