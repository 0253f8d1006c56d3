"""The kinds of device that are installed, and the devices that a hub has been given."""

import json
import re
from dataclasses import asdict, dataclass, field
from importlib.metadata import entry_points

from lapel import InputError, LapelError, Memory, NotFoundError
from lapel.memory import FOREVER
from lapel_edge.devices.interface import Device, DeviceError

_GROUP = "lapel.devices"
_KEY = "devices"
_NAME = re.compile(r"[\w-]{1,40}")


@dataclass(frozen=True, slots=True)
class DeviceEntry:
    """Kept in the encrypted store, since a camera's address may hold its password."""

    name: str
    kind: str
    address: str = field(default="", repr=False)
    options: dict[str, str] = field(default_factory=dict)
    speaker: str | None = None
    """Whose speech it all is. None leaves that to the voices."""

    def device(self) -> Device:
        return device_class(self.kind)(self.address, self.options)


def kinds() -> list[str]:
    return sorted(entry_points(group=_GROUP).names)


def device_class(kind: str) -> type[Device]:
    for entry in entry_points(group=_GROUP, name=kind):
        try:
            found: type[Device] = entry.load()
        except (ImportError, AttributeError) as error:
            raise DeviceError(f"The kind {kind} cannot be loaded: {error}") from None
        return found
    raise InputError(f"Unknown kind of device {kind!r}: use one of {', '.join(kinds())}")


def added(memory: Memory) -> list[DeviceEntry]:
    return [DeviceEntry(**each) for each in json.loads(memory.state.get(_KEY) or "[]")]


def add(memory: Memory, new: DeviceEntry) -> None:
    """A running hub starts it within a few seconds."""
    if not _NAME.fullmatch(new.name):
        raise InputError("A device's name is up to 40 letters, digits, dashes and underscores")
    new.device()
    with memory.transaction():
        for each in (present := added(memory)):
            if each.name == new.name or (each.kind, each.address) == (new.kind, new.address):
                raise InputError(f"There is a device {each.name} already: remove it first")
        _save(memory, [*present, new])


def remove(memory: Memory, name: str) -> None:
    with memory.transaction():
        present = added(memory)
        if name not in (each.name for each in present):
            raise NotFoundError(f"No device is named {name!r}: see `lapel devices list`")
        _save(memory, [each for each in present if each.name != name])
        memory.erasures.note_collected(name, FOREVER)
        memory.state.drop_under(saved_key(name, ""))


def note_storing(memory: Memory) -> None:
    """Tell `forget` which devices may hold capture, since it knows nothing of their kinds."""
    memory.erasures.note_storing([each.name for each in added(memory) if _stores_capture(each)])


def saved_key(name: str, key: str) -> str:
    """Where `memory.state` keeps what a device saves."""
    return f"device/{name}/{key}"


def _save(memory: Memory, devices: list[DeviceEntry]) -> None:
    memory.state.set(_KEY, json.dumps([asdict(each) for each in devices]))
    note_storing(memory)


def _stores_capture(device: DeviceEntry) -> bool:
    try:
        return device_class(device.kind).stores_capture
    except LapelError:  # its plug-in is missing for now
        return True
