"""What a locked hub has to know, and so keeps unencrypted: devices, mutes and senders.

The store is the source of truth, and `standby.json` is a copy of part of it. `mute-orders.json`
lists the mutes asked for while the store was shut, until a process that can open it applies them.
"""

import re
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Self

from filelock import FileLock
from pydantic import AwareDatetime, BaseModel, TypeAdapter, ValidationError

from lapel import InputError, LapelError, Memory, StoreError
from lapel.memory import FOREVER, Interval, IntervalKind
from lapel.settings import Settings
from lapel.store.keys import KEY_BYTES, KeyFile
from lapel.system.files import write_private
from lapel_edge.devices import Device, registry
from lapel_edge.devices.registry import DeviceEntry
from lapel_edge.spool import mutes
from lapel_edge.spool.clock import Clock
from lapel_edge.spool.clock_correction import ClockState

STANDBY, ORDERS = "standby.json", "mute-orders.json"

_EXCLUDING = (IntervalKind.MUTED, IntervalKind.FORGOTTEN)
_PLAIN_ADDRESS = re.compile(r"(?!.*://)[^@?]*")
_OUR_PACKAGES = ("lapel_edge.", "lapel_sim.")


class MuteOrder(BaseModel):
    """One `lapel mute` or `lapel unmute`, or a press of a device's button."""

    mute: bool
    at: AwareDatetime
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    seconds: float | None = None
    boot: str | None = None
    """Set, with `booted`, if `at` is by a clock that may yet be corrected."""
    booted: float = 0.0

    def by(self, clock: Clock) -> Self:
        if clock.synchronised():
            return self
        return self.model_copy(update={"boot": clock.boot, "booted": clock.wall() - clock.uptime()})

    def corrected(self, booted: dict[str, float]) -> Self:
        """`booted` gives the time at which each boot is now known to have begun."""
        if self.boot not in booted:
            return self
        at = self.at + timedelta(seconds=booted[self.boot] - self.booted)
        return self.model_copy(update={"at": at, "booted": booted[self.boot]})

    def carry_out(self, memory: Memory) -> None:
        if self.mute and self.until:
            memory.coverage.mute_range(self.since or self.at, self.until)
        elif self.mute and self.since:
            mutes.mute(memory, self.since)
        elif self.mute:
            mutes.mute_anew(memory, self.at, self.seconds)
        elif self.since or self.until:
            mutes.unmute_range(memory, self.since or self.at, self.until or FOREVER)
        else:
            mutes.unmute(memory, self.at)


_Orders = TypeAdapter(list[MuteOrder])


class Sender(BaseModel):
    """A token that may push. Tokens are random, so its hash does not give it away."""

    name: str
    scope: str


class Standby(BaseModel):
    devices: list[DeviceEntry] = []
    barred: list[tuple[IntervalKind, Interval]] = []
    """The muted and forgotten intervals that had not ended when the file was written."""
    senders: dict[str, Sender] = {}
    """By the token's hash, in hex."""

    @classmethod
    def load(cls, home: Path) -> Self:
        """A missing or damaged file lists no devices, so nothing is captured without its mutes."""
        with suppress(OSError, ValidationError):
            return cls.model_validate_json((home / STANDBY).read_bytes())
        return cls()


def catch_up(memory: Memory, clock: Clock) -> None:
    """Carry out the orders that wait, and bring the readable copy up to date."""
    home = memory.home
    if not (home / ORDERS).exists():
        publish(memory)
        return
    with _orders_lock(home):
        booted = ClockState.load(memory).booted | {clock.boot: clock.wall() - clock.uptime()}
        with memory.transaction():
            _carry_out(_orders(home), memory, booted)
        publish(memory)
        (home / ORDERS).unlink(missing_ok=True)


def publish(memory: Memory) -> None:
    path = memory.home / STANDBY
    if not KeyFile.for_home(memory.home).has_passphrase:
        with suppress(OSError):
            path.unlink()
        return
    now = memory.now()
    tokens = memory.login_tables.rows("SELECT hash, name, scope FROM tokens WHERE scope != 'read'")
    standby = Standby(
        devices=[each for each in registry.added(memory) if starts_locked(each)],
        barred=[(kind, each) for kind in _EXCLUDING for each in memory.coverage.within(kind, now)],
        senders={hash.hex(): Sender(name=name, scope=scope) for hash, name, scope in tokens},
    )
    if standby != Standby.load(memory.home):
        try:
            write_private(path, standby.model_dump_json().encode())
        except OSError:  # a full disk: an old copy could miss a mute
            with suppress(OSError):
                path.unlink()


def starts_locked(device: DeviceEntry) -> bool:
    """Whether a locked hub runs it: only if it captures live, and its entry holds no password.

    A URL may hold one, and so may the options of a third party's device.
    """
    try:
        kind = _device_class(device.kind)
    except LapelError:
        return False
    known_options = not device.options or kind.__module__.startswith(_OUR_PACKAGES)
    return kind.captures_live and known_options and bool(_PLAIN_ADDRESS.fullmatch(device.address))


@cache
def _device_class(kind: str) -> type[Device]:
    """Looking through the entry points is too slow to do each second."""
    return registry.device_class(kind)


def give_order(home: Path, order: MuteOrder) -> None:
    with _orders_lock(home):
        write_private(home / ORDERS, _Orders.dump_json([*_orders(home), order]))


def correct_orders(home: Path, booted: dict[str, float]) -> None:
    """Write a clock correction into the orders, since the shut store cannot learn of it."""
    with _orders_lock(home):
        if orders := [each.corrected(booted) for each in _orders(home)]:
            write_private(home / ORDERS, _Orders.dump_json(orders))


def copy_mutes(home: Path, memory: Memory, booted: dict[str, float]) -> None:
    """Copy the mutes of both files into `memory`, which stands in for the locked store."""
    orders = _orders(home)  # first: `catch_up` deletes them only once the copy has them
    with memory.transaction():
        memory.coverage.clear(*_EXCLUDING)
        for kind, each in Standby.load(home).barred:
            memory.coverage.add(kind, each)
        _carry_out(orders, memory, booted)


@contextmanager
def mutes_while_locked(home: Path, settings: Settings, clock: Clock) -> Iterator[Memory]:
    """A temporary memory that holds only the mutes."""
    with tempfile.TemporaryDirectory() as folder:
        path, key = Path(folder, "mutes.db"), secrets.token_bytes(KEY_BYTES)
        with Memory.open_file(path, key, settings) as memory:
            copy_mutes(home, memory, {clock.boot: clock.wall() - clock.uptime()})
            yield memory


def _carry_out(orders: list[MuteOrder], memory: Memory, booted: dict[str, float]) -> None:
    for order in orders:
        with suppress(InputError):  # a range that ended before the corrected time of its order
            order.corrected(booted).carry_out(memory)


def _orders(home: Path) -> list[MuteOrder]:
    """A damaged file may have held a mute, so it counts as a mute from when it was written."""
    path = home / ORDERS
    try:
        written = datetime.fromtimestamp(path.stat().st_mtime).astimezone()
        return _Orders.validate_json(path.read_bytes())
    except FileNotFoundError:
        return []
    except ValidationError:
        return [MuteOrder(mute=True, at=written)]


@contextmanager
def _orders_lock(home: Path) -> Iterator[None]:
    try:
        with FileLock(home / "mute-orders.lock", mode=0o600):
            yield
    except OSError as error:
        raise StoreError(
            f"Cannot change {home / ORDERS} ({error.strerror}): "
            "check that the disk is writable and has room"
        ) from None
