"""A connected device's characteristics, and what its owner should be told about it."""

import asyncio
from collections.abc import Callable

from bleak import BleakClient

from lapel_bridge.gatt import AUDIO_UUID
from lapel_edge.devices.interface import Feed

_ANSWER_SECONDS = 15.0
_ATT_HEADER = 3


class Peripheral:
    """Models and firmware versions differ in what they have: what is missing is left out."""

    def __init__(self, client: BleakClient) -> None:
        self._client = client

    def has(self, uuid: str) -> bool:
        return self._client.services.get_characteristic(uuid) is not None

    @property
    def mtu(self) -> int:
        # BlueZ gives the MTU only through a characteristic.
        audio = self._client.services.get_characteristic(AUDIO_UUID)
        return audio.max_write_without_response_size + _ATT_HEADER if audio else 0

    async def read(self, uuid: str) -> bytes:
        if not self.has(uuid):
            return b""
        async with asyncio.timeout(_ANSWER_SECONDS):
            return bytes(await self._client.read_gatt_char(uuid))

    async def write(self, uuid: str, value: bytes) -> None:
        if (characteristic := self._client.services.get_characteristic(uuid)) is not None:
            async with asyncio.timeout(_ANSWER_SECONDS):
                answered = "write" in characteristic.properties
                await self._client.write_gatt_char(characteristic, value, answered)

    async def subscribe(self, uuid: str, take: Callable[[bytes], None]) -> None:
        if self.has(uuid):
            async with asyncio.timeout(_ANSWER_SECONDS):
                await self._client.start_notify(uuid, lambda _, data: take(bytes(data)))


class Warnings:
    """`status` has one line for a device, which all its troubles share."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._by_topic: dict[str, str] = {}
        self._shown: str | None = None
        self._lock = asyncio.Lock()

    async def set(self, topic: str, warning: str) -> None:
        """An empty warning clears that topic."""
        async with self._lock:
            self._by_topic[topic] = warning
            line = ". ".join(filter(None, self._by_topic.values()))
            if line != self._shown:
                self._shown = line
                await asyncio.to_thread(self._feed.report, warning=line)
