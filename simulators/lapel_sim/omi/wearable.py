"""A simulated device that a hub can connect to, with the simulation's clock."""

import asyncio
import math
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from lapel import InputError
from lapel_sim.omi.firmware import DeviceModel, Firmware
from lapel_sim.omi.gatt_server import GattServer
from lapel_sim.omi.radio import HOST, TICK, Radio

_STRIDE = 0.25
"""Simulated seconds by which the device may be ahead of a hub that has yet to set its clock."""
_LONG_STRIDE = 20.0
_STEP = 0.02
_BUSY_SECONDS = 0.15


class Wearable:
    """A device whose time runs at `speed` while the hub listens or the device is away.

    It runs no faster than life while the hub has yet to connect, or is talking to the device, since
    those things take the hub real time. Call its methods one at a time.
    """

    def __init__(self, model: DeviceModel, now: float, speed: float = 1.0) -> None:
        self.now = now
        self.speed = speed
        self.firmware = Firmware(model, now)
        self.port = 0
        self.on_time: Callable[[float], None] = lambda _: None
        """Told of each advance, for a hub whose own clock is to follow."""
        self.in_range = True
        self._radio: Radio | None = None
        self._server: GattServer | None = None
        self._echoed = asyncio.Event()
        self._ticked = now
        self._due = time.monotonic()
        self._busy_until = 0.0

    @asynccontextmanager
    async def listening(self, port: int = 0) -> AsyncIterator["Wearable"]:
        try:
            listener = await asyncio.get_running_loop().create_server(self._new_radio, HOST, port)
        except OSError as error:
            reason = os.strerror(error.errno or 0).lower()
            raise InputError(f"Port {port} cannot be used ({reason}): give another") from None
        self.port = listener.sockets[0].getsockname()[1]
        try:
            yield self
        finally:
            listener.close()
            if self._radio:
                self._radio.close()
                await self._radio.closed.wait()

    @property
    def streaming(self) -> bool:
        return bool(self._server and self._server.streaming)

    async def advance(self, until: float, *, slowly: bool = False) -> None:
        while self.now < until:
            await self._keep_link()
            waiting = self.in_range and (not self.streaming or time.monotonic() < self._busy_until)
            speed = min(self.speed, 1.0) if slowly or waiting else self.speed
            settled = not self.in_range or self.firmware.settled
            stride = min(max(_STEP * speed, _STEP), _LONG_STRIDE if settled else _STRIDE)
            later = min(until, self.now + stride)
            if later - self.now > _STRIDE:
                await self._tick()  # so that what was sent does not bear the later time
            await self._pace((later - self.now) / speed)
            self.now = later
            self.on_time(later)
            if later - self._ticked >= min(stride, _STRIDE) / 2:
                await self._tick()

    async def advance_until(
        self, happened: Callable[[], object], seconds: float = math.inf
    ) -> bool:
        """Let time pass no faster than life, for at most `seconds`. Returns whether it happened."""
        deadline = self.now + seconds
        while not happened() and self.now < deadline:
            await self.advance(self.now + _STEP, slowly=True)
        return bool(happened())

    async def hear(self, frame: bytes) -> None:
        await self._send(self.firmware.hear(frame, self.now))

    async def see(self, jpeg: bytes) -> None:
        await self._send(self.firmware.see(jpeg))

    async def press(self, gesture: int) -> None:
        await self._send(self.firmware.press(gesture))

    async def walk(self, *, in_range: bool) -> None:
        await self._tick()  # what was sent arrives first
        self.in_range = in_range
        await self._keep_link()

    async def drop_link(self) -> None:
        in_range = self.in_range
        await self.walk(in_range=False)
        await self.walk(in_range=in_range)

    async def _send(self, packets: list[tuple[str, bytes]]) -> None:
        if self._server:
            await self._server.notify(packets)

    async def _pace(self, seconds: float) -> None:
        now = time.monotonic()
        # In real time it catches up after a delay, to stay with the hub's own clock.
        self._due = (self._due if self.speed == 1 else max(self._due, now - _STEP)) + seconds
        await asyncio.sleep(self._due - now)

    async def _tick(self) -> None:
        self._ticked = self.now
        if self._radio and not self._radio.closed.is_set():
            self._echoed.clear()
            self._radio.on_packet(TICK)
            await self._echoed.wait()

    async def _keep_link(self) -> None:
        if self._radio and self._radio.closed.is_set():
            if self._server:
                await self._server.set_reachable(False)
            self._radio = self._server = None
        if self._server:
            await self._server.set_reachable(self.in_range)

    def _new_radio(self) -> Radio:
        return Radio(lambda: self.now, self._on_packet, self._on_hub, self._on_hub_gone)

    def _on_hub(self, radio: Radio) -> None:
        if self._radio:
            radio.close()  # it takes one connection
            return
        self._radio = radio
        self._server = GattServer(self.firmware, radio, lambda: self.now, self._on_request)

    def _on_hub_gone(self, radio: Radio) -> None:
        if radio is self._radio:
            self._echoed.set()

    def _on_packet(self, _: float, packet: bytes) -> None:
        if packet == TICK:
            self._echoed.set()
        elif self._server:
            self._server.hub_controller.on_packet(packet)

    def _on_request(self) -> None:
        self._busy_until = time.monotonic() + _BUSY_SECONDS
