"""The report on capture and devices that the hub sends to its cloud."""

from datetime import UTC, datetime

from lapel import Memory
from lapel.maintenance.backup.state import backup_status
from lapel.sync.base import label
from lapel.sync.health import MAX_DEVICES, DeviceReport, Health
from lapel_edge.spool.clock_correction import ClockState
from lapel_edge.spool.queue import SpoolFolder
from lapel_edge.spool.segments import Medium
from lapel_edge.spool.status import DeviceCaptureStatus, capture_status


def build_health_report(memory: Memory) -> Health:
    """Build the report. A device's errors are left out: a plug-in may put anything in them."""
    hub, backup = capture_status(memory), backup_status(memory).at
    return Health(
        running=hub.running,
        backlog_seconds=round(max(0.0, hub.backlog.seconds), 1),
        muted=hub.muted_until is not None,
        devices=tuple(map(_device, hub.devices[:MAX_DEVICES])),
        last_backup=backup.astimezone(UTC) if backup else None,
        complete_until=_taken_in_until(memory),
    )


def _device(device: DeviceCaptureStatus) -> DeviceReport:
    seen = device.health.last_seen
    return DeviceReport(
        name=label(device.name),
        state=str(device.health.state),
        battery=device.health.battery,
        last_seen=datetime.fromtimestamp(round(seen), UTC) if seen else None,
    )


def _taken_in_until(memory: Memory) -> datetime:
    """The start of the oldest capture that is still in the spool, or now if there is none."""
    clock = ClockState.load(memory)
    waiting = SpoolFolder.of(memory).segments(Medium.AUDIO, Medium.FRAME)
    starts = (clock.span(segment).start for segment in waiting)
    return datetime.fromtimestamp(int(min([memory.now().timestamp(), *starts])), UTC)
