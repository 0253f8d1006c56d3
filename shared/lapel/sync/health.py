"""What a hub says of itself with each sync. It holds no memory."""

from typing import Annotated

from pydantic import AwareDatetime, Field

from lapel.store import Store
from lapel.sync.base import Count, Label, Message

MAX_DEVICES = 100


class DeviceReport(Message):
    name: Label
    state: Label
    battery: int | None = None
    last_seen: AwareDatetime | None = None


class Health(Message):
    """Its times are by the hub's clock."""

    running: bool = False
    """Whether `lapel run` is."""
    backlog_seconds: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0
    """Of audio that is not yet in memory."""
    pending: Count = 0
    """The changes that the hub still has to send."""
    muted: bool = False
    devices: Annotated[tuple[DeviceReport, ...], Field(max_length=MAX_DEVICES)] = ()
    last_backup: AwareDatetime | None = None
    complete_until: AwareDatetime | None = None
    """Nothing that reached the hub from before this time is still on its way to the cloud."""


class HealthReport(Health):
    at: AwareDatetime
    """When it arrived, by the cloud's clock."""


def reported(store: Store) -> dict[str, HealthReport]:
    """The last report of each hub, by its id. A revoked hub's stays."""
    reports = store.replica.reports()
    return {hub: HealthReport.model_validate_json(report) for hub, report in reports.items()}


def keep_report(store: Store, hub: str, health: Health) -> None:
    store.replica.put_report(hub, HealthReport(at=store.clock(), **dict(health)).model_dump_json())
