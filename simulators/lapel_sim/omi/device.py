"""The kind of device `omi-sim`: the hub's own Omi code, with a simulator in place of Bluetooth."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, cast

from bleak import BleakClient

from lapel import InputError
from lapel_edge.devices import Feed, Found
from lapel_edge.devices.omi.device import CONNECT_SECONDS, Omi
from lapel_sim.extras import needing
from lapel_sim.omi.radio import HOST, PORT

_ADDRESS = re.compile(r"(?:(?:127\.0\.0\.1|localhost):)?([1-9]\d{0,4})")


class SimulatedOmi(Omi):
    notice = (
        "It waits for `lapel sim pendant` or `lapel sim glasses` on this machine. What they play "
        "goes into this hub's memory, so set LAPEL_HOME to a folder for trials."
    )

    def __init__(self, address: str, options: Mapping[str, str]) -> None:
        super().__init__(address, options)
        with needing("bumble", "A simulated Omi device"):
            from lapel_sim.omi.backend import BumbleBackend
        self._backend = BumbleBackend
        self.time: float | None = None
        """The simulation's time, as of the latest packet."""

    @classmethod
    def checked_address(cls, address: str) -> str:
        match = _ADDRESS.fullmatch(address or str(PORT))
        if match is None or int(match[1]) > 65_535:
            raise InputError(f"Give the address that `lapel sim` prints, such as {HOST}:{PORT}")
        return f"{HOST}:{match[1]}"

    @classmethod
    def scan(cls, seconds: float) -> list[Found]:
        return []

    async def client(self, on_lost: Callable[[BleakClient], None]) -> BleakClient:
        return BleakClient(
            self.address,
            on_lost,
            timeout=CONNECT_SECONDS,
            backend=self._backend,
            port=int(self.address.partition(":")[2]),
            on_time=self._on_time,
        )

    def run(self, feed: Feed) -> None:
        super().run(cast(Feed, _InSimulatedTime(feed, self)))

    def _on_time(self, now: float) -> None:
        self.time = now


class _InSimulatedTime:
    """A feed that dates capture by the simulation's clock, which may run faster than the hub's."""

    clock_is_set = True

    def __init__(self, feed: Feed, device: SimulatedOmi) -> None:
        self._feed = feed
        self._device = device
        self._zone = feed.now().tzinfo

    def now(self) -> datetime:
        if self._device.time is None:
            return self._feed.now()
        return datetime.fromtimestamp(self._device.time, self._zone)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._feed, name)
