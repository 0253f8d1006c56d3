"""The kinds of device that are installed, and the devices that a hub has been given."""

import json
import re
from dataclasses import asdict, dataclass, field
from importlib.metadata import entry_points

from lapel import InputError, LapelError, NotFoundError
from lapel.store import Store
from lapel.store.intervals import FOREVER
from lapel.write import pending_erasures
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


def added(store: Store) -> list[DeviceEntry]:
    return [DeviceEntry(**each) for each in json.loads(store.meta(_KEY) or "[]")]


def add(store: Store, new: DeviceEntry) -> None:
    """A running hub starts it within a few seconds."""
    if not _NAME.fullmatch(new.name):
        raise InputError("A device's name is up to 40 letters, digits, dashes and underscores")
    new.device()
    with store.transaction():
        for each in (present := added(store)):
            if each.name == new.name or (each.kind, each.address) == (new.kind, new.address):
                raise InputError(f"There is a device {each.name} already: remove it first")
        _save(store, [*present, new])


def remove(store: Store, name: str) -> None:
    with store.transaction():
        present = added(store)
        if name not in (each.name for each in present):
            raise NotFoundError(f"No device is named {name!r}: see `lapel devices list`")
        _save(store, [each for each in present if each.name != name])
        pending_erasures.note_collected(store, name, FOREVER)
        saved = saved_key(name, "")
        store.database.run("DELETE FROM meta WHERE substr(key, 1, ?) = ?", len(saved), saved)


def note_storing(store: Store) -> None:
    """Tell `forget` which devices may hold capture, since it knows nothing of their kinds."""
    names = json.dumps([each.name for each in added(store) if _stores_capture(each)])
    if names != (store.meta(pending_erasures.STORING) or "[]"):
        store.set_meta(pending_erasures.STORING, names)


def saved_key(name: str, key: str) -> str:
    """Where the store's `meta` keeps what a device saves."""
    return f"device/{name}/{key}"


def _save(store: Store, devices: list[DeviceEntry]) -> None:
    store.set_meta(_KEY, json.dumps([asdict(each) for each in devices]))
    note_storing(store)


def _stores_capture(device: DeviceEntry) -> bool:
    try:
        return device_class(device.kind).stores_capture
    except LapelError:  # its plug-in is missing for now
        return True
