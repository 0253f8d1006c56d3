"""The status of capture, read from the store and the spool, whether or not the hub is running."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from lapel import Memory
from lapel.memory import STORE_NAME, Interval, IntervalKind
from lapel_edge.devices import registry
from lapel_edge.spool.health import DeviceHealth, DeviceState, ServiceHealth
from lapel_edge.spool.lock import is_running
from lapel_edge.spool.mutes import ExcludedTime
from lapel_edge.spool.queue import CHECKPOINTS, SpoolFolder, disk_is_full
from lapel_edge.spool.segments import BYTES_A_SECOND, Medium

GAP_DAYS = 7


@dataclass(frozen=True, slots=True)
class DeviceCaptureStatus:
    name: str
    kind: str
    health: DeviceHealth


@dataclass(frozen=True, slots=True)
class SpoolBacklog:
    seconds: float
    """Of audio that is not yet in memory."""
    frames: int
    documents: int
    set_aside: int


@dataclass(frozen=True, slots=True)
class Disk:
    store: int
    spool: int
    free: int
    full: bool


@dataclass(frozen=True, slots=True)
class CaptureStatus:
    running: bool
    url: str | None
    trouble: str | None
    sync_error: str | None
    muted_until: datetime | None
    """`FOREVER` if the mute has no end, and None if the hub is not muted."""
    mutes_ahead: list[Interval]
    devices: list[DeviceCaptureStatus]
    backlog: SpoolBacklog
    gaps: list[Interval]
    """Those of the last `GAP_DAYS`."""
    disk: Disk


def capture_status(memory: Memory) -> CaptureStatus:
    folder = SpoolFolder.of(memory)
    now, running = memory.now(), is_running(memory.home)
    health = ServiceHealth.load(memory)
    return CaptureStatus(
        running=running,
        url=health.url if running else None,
        trouble=health.trouble,
        sync_error=health.sync_error if running else None,
        muted_until=ExcludedTime(memory.coverage, memory.settings).until(now),
        mutes_ahead=[
            each for each in memory.coverage.within(IntervalKind.MUTED, now) if each.since > now
        ],
        devices=[
            DeviceCaptureStatus(
                each.name, each.kind, _health(health.devices.get(each.name), running)
            )
            for each in registry.added(memory)
        ],
        backlog=backlog(memory),
        gaps=memory.coverage.within(IntervalKind.MISSED, now - timedelta(days=GAP_DAYS)),
        disk=Disk(
            _size(list(memory.home.glob(f"{STORE_NAME}*"))),
            _size([*folder.files(), *folder.aside.files(), *folder.uploads.files()]),
            shutil.disk_usage(memory.home).free,
            disk_is_full(memory.home),
        ),
    )


def backlog(memory: Memory) -> SpoolBacklog:
    folder = SpoolFolder.of(memory)
    # Read before the files, so that a segment which the hub finishes meanwhile is not recounted.
    done = memory.checkpoints.under(CHECKPOINTS)
    left = (
        each.size - done.get(CHECKPOINTS + each.name, 0) for each in folder.segments(Medium.AUDIO)
    )
    return SpoolBacklog(
        sum(left) / BYTES_A_SECOND,
        len(folder.files(Medium.FRAME)),
        len(folder.files(Medium.DOCUMENT)) + len(folder.uploads.files()),
        len(folder.aside.files()),
    )


def _health(last: DeviceHealth | None, running: bool) -> DeviceHealth:
    last = last or DeviceHealth()
    stopped = {"state": DeviceState.STOPPED, "error": None, "paused": None}
    return last if running else last.model_copy(update=stopped)


def _size(paths: list[Path]) -> int:
    size = 0
    for path in paths:
        with suppress(FileNotFoundError):
            size += path.stat().st_size
    return size
