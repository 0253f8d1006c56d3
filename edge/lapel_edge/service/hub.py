"""The whole hub in one process: devices, the spool, the worker, sync, backups and the web app."""

import logging
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lapel import LapelError, Memory
from lapel.models.residency import share_one_heap
from lapel.store.home import shared_lock
from lapel_edge.calendars.subscriptions import Subscriptions
from lapel_edge.capture.http_feed import HttpFeeds
from lapel_edge.capture.locked import LockedCapture, merge_sessions
from lapel_edge.capture.supervisor import Supervisor
from lapel_edge.devices import Feed
from lapel_edge.notifications.sender import Sender
from lapel_edge.pipeline.upload_job import UploadJob
from lapel_edge.pipeline.worker import PipelineWorker
from lapel_edge.service.backup_job import BackupSchedule
from lapel_edge.service.cloud_mutes import MuteWait
from lapel_edge.service.housekeeping import Housekeeping
from lapel_edge.service.sync_job import Syncer
from lapel_edge.spool import standby
from lapel_edge.spool.clock import Clock
from lapel_edge.spool.context import HubContext, open_context
from lapel_edge.spool.health import ServiceHealth
from lapel_edge.spool.lock import sole_hub
from lapel_edge.spool.retry import described
from lapel_edge.uplink.packs import CloudPacks
from lapel_edge.web import hub_app
from lapel_web.server.run import http_url, listen, serving
from lapel_web.server.tls import Tls

_log = logging.getLogger(__name__)

_FLUSH_SECONDS = 1.0
"""Live capture is written this often: soon enough for a power cut, seldom enough for an SD card."""


@dataclass(frozen=True, slots=True)
class Hub:
    context: HubContext
    pushes: HttpFeeds
    _supervisor: Supervisor
    _worker: PipelineWorker
    _housekeeping: Housekeeping

    @property
    def url(self) -> str | None:
        return self._housekeeping.url

    def feed(self, name: str, speaker: str | None = None) -> Feed:
        """A way in for a source that the caller drives itself."""
        return self._supervisor.feed(name, speaker)

    def drain(self, timeout: float = 600) -> None:
        """Return once all that has been handed over is in memory, or has been set aside.

        It waits for the LLM too, until that has read it or has failed.
        """
        spool, deadline = self.context.spool, time.monotonic() + timeout
        self._supervisor.flush()
        waiting = [segment for lane in spool.lanes() for segment in spool.waiting(lane)]
        self._worker.hurry.set()
        try:
            while waiting := [segment for segment in waiting if segment.path.exists()]:
                if time.monotonic() > deadline:
                    raise LapelError(f"Capture is still waiting: {self._worker.trouble or 'slow'}")
                spool.grown.set()
                time.sleep(0.05)
        finally:
            self._worker.hurry.clear()
        if not self.context.memory.filing.wait_for_background(deadline - time.monotonic()):
            raise LapelError("Capture is in memory, but a model is still reading it")
        self._housekeeping.report(at_once=True)


@contextmanager
def running_hub(
    memory: Memory,
    *,
    clock: Clock | None = None,
    host: str = "127.0.0.1",
    port: int | None = None,
    allow_plain_text: bool = False,
    tls: Tls | None = None,
    hosts: Sequence[str] = (),
    listener: socket.socket | None = None,
    locked: LockedCapture | None = None,
) -> Iterator[Hub]:
    """Run a hub in background threads. With a `port`, 0 for any, it serves its pages and REST.

    Or it serves them on a `listener`, which stays its caller's. `hosts` is as for `serving`.
    It takes over the devices of `locked`, which `locked_hub` gave, without stopping them.

    On leaving, all capture is durable. What is not in memory yet is taken in at the next start.
    """
    share_one_heap()
    with ExitStack() as stack:
        if locked is None:
            stack.enter_context(sole_hub(memory.home))
        if port is not None:
            listener = listen(host, port, "--port", allow_plain_text=allow_plain_text, tls=tls)
            stack.enter_context(listener)
        context, supervisor = stack.enter_context(taken_over(memory, clock or Clock(), locked))
        syncer = Syncer(context)
        worker = PipelineWorker(context, MuteWait(context, syncer).free)
        housekeeping = Housekeeping(context, supervisor, worker, syncer)
        housekeeping.url = http_url(listener, tls) if listener else None
        hub = Hub(context, HttpFeeds(context), supervisor, worker, housekeeping)

        # They stop in the opposite order: what brings capture first, what takes it in last.
        stack.enter_context(memory.filing.in_background(lambda: worker.is_idle))
        working = stack.enter_context(_thread("worker", worker.run, wake=context.spool.grown))
        stack.callback(_survive, partial(housekeeping.report, at_once=True))
        stack.enter_context(_thread("spool", partial(_each_second, supervisor.flush)))
        stack.callback(supervisor.stop)
        housekeeping.tick()
        stack.enter_context(_thread("housekeeping", partial(_each_second, housekeeping.tick)))
        stack.enter_context(_thread("sync", partial(_until_stopped, syncer.tick)))
        schedule = BackupSchedule(memory, context.clock_corrector.clock)
        stack.enter_context(_thread("backup", partial(_until_stopped, schedule.tick)))
        calendars = Subscriptions(memory)
        stack.enter_context(_thread("calendar", partial(_until_stopped, calendars.tick)))
        uploads = UploadJob(memory)
        uploads.uploads.drop_partial()
        stack.enter_context(_thread("uploads", partial(_until_stopped, uploads.tick)))
        sender = Sender(memory, context.clock_corrector.clock)
        stack.enter_context(_thread("notify", partial(_until_stopped, sender.tick)))
        stack.enter_context(_thread("packs", partial(_until_stopped, CloudPacks(memory).tick)))
        if listener:
            app = hub_app(memory, hub.pushes, working.is_alive, uploads, context.clock_corrector)
            stack.enter_context(serving(listener, app, tls, hosts=hosts))
        yield hub


@contextmanager
def locked_hub(
    home: Path, public_key: bytes, clock: Clock | None = None
) -> Iterator[LockedCapture]:
    """Capture in background threads, with the store shut."""
    with (
        sole_hub(home),
        shared_lock(home),  # so that the keys are not replaced meanwhile
        closing(LockedCapture(home, public_key, clock or Clock())) as capture,
        _thread("locked-spool", partial(_each_second, capture.flush)),
    ):
        _survive(capture.tick)
        with _thread("locked-housekeeping", partial(_each_second, capture.tick)):
            yield capture


@contextmanager
def taken_over(
    memory: Memory, clock: Clock, locked: LockedCapture | None
) -> Iterator[tuple[HubContext, Supervisor]]:
    """A hub's context, with all that was captured and asked while it was locked."""
    with ExitStack() as stack:
        with locked.handing_over() if locked else nullcontext() as running:
            context = stack.enter_context(open_context(memory, clock))
            merge_sessions(context)
            standby.catch_up(memory, clock)
            last = ServiceHealth.load(memory).devices
            if running:
                running.move_to(context, last)
        yield context, running or Supervisor(context, last)


@contextmanager
def _thread(
    name: str, run: Callable[[threading.Event], None], wake: threading.Event | None = None
) -> Iterator[threading.Thread]:
    stop = threading.Event()
    thread = threading.Thread(target=run, args=[stop], name=f"lapel-{name}", daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        stop.set()
        if wake:
            wake.set()
        thread.join()


def _until_stopped(task: Callable[[Callable[[], bool]], None], stop: threading.Event) -> None:
    """For a task that may take long, and so is told how to see that the hub is stopping."""
    _each_second(partial(task, stop.is_set), stop)


def _each_second(task: Callable[[], None], stop: threading.Event) -> None:
    last_fault = None
    while not stop.wait(_FLUSH_SECONDS):
        last_fault = _survive(task, last_fault)


def _survive(task: Callable[[], None], last_fault: str | None = None) -> str | None:
    try:
        task()
    except Exception as error:  # noqa: BLE001 (a hub is left alone for months, and tries again)
        if (fault := described(error)) != last_fault:
            _log.error("The hub will try again after a fault: %s", fault)
        return fault
    return None
