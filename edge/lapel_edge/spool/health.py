"""The health that a running hub saves in the store for other processes. It quotes no memory."""

from enum import StrEnum

from pydantic import BaseModel

from lapel import Memory

_KEY = "health"


class DeviceState(StrEnum):
    CONNECTING = "connecting"
    CONNECTED = "connected"
    FAILING = "failing"
    STOPPED = "stopped"


class DeviceHealth(BaseModel):
    state: DeviceState = DeviceState.CONNECTING
    battery: int | None = None
    error: str | None = None
    warning: str | None = None
    paused: str | None = None
    """Why what it captures is being dropped."""
    last_seen: float | None = None
    accounted: float | None = None
    """The time up to which its gaps are in the store. None until it has first connected."""


class ServiceHealth(BaseModel):
    url: str | None = None
    devices: dict[str, DeviceHealth] = {}
    trouble: str | None = None
    """Why the worker cannot take in what is waiting."""
    sync_error: str | None = None

    @classmethod
    def load(cls, memory: Memory) -> "ServiceHealth":
        return cls.model_validate_json(memory.state.get(_KEY) or "{}")

    def save(self, memory: Memory) -> None:
        memory.state.set(_KEY, self.model_dump_json(exclude_defaults=True))

    @property
    def digest(self) -> str:
        """To spot a change. It omits the running times, which are not worth an SD card write."""
        return self.model_dump_json(exclude={"devices": {"__all__": {"last_seen", "accounted"}}})
