"""What stands in for the radio: HCI packets over TCP, each with the simulation's time.

The time lets a hub date what it hears at any speed. An empty packet is a tick, which the hub
returns, so that the simulation never runs far ahead of what the hub has seen.
"""

import asyncio
import struct
from collections.abc import Callable
from typing import cast

HOST = "127.0.0.1"
PORT = 8790
ADDRESS = "F0:F1:F2:F3:F4:F5"
"""The simulated device's Bluetooth address."""
TICK = b""

_HEADER = struct.Struct("<dH")


class Radio(asyncio.Protocol):
    """One end of the TCP connection that carries the HCI packets."""

    def __init__(
        self,
        now: Callable[[], float],
        receive: Callable[[float, bytes], None],
        opened: Callable[["Radio"], None] = lambda _: None,
        lost: Callable[["Radio"], None] = lambda _: None,
    ) -> None:
        self.closed = asyncio.Event()
        self._now = now
        self._receive = receive
        self._opened = opened
        self._lost = lost
        self._transport: asyncio.Transport | None = None
        self._buffer = bytearray()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._opened(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()
        self._lost(self)

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        while len(self._buffer) >= _HEADER.size:
            now, length = _HEADER.unpack_from(self._buffer)
            if len(self._buffer) < (end := _HEADER.size + length):
                return
            packet = bytes(self._buffer[_HEADER.size : end])
            del self._buffer[:end]
            self._receive(now, packet)

    def on_packet(self, packet: bytes) -> None:
        """Send a packet. Bumble requires this name of a sink."""
        if self._transport and not self._transport.is_closing():
            self._transport.write(_HEADER.pack(self._now(), len(packet)) + packet)

    def close(self) -> None:
        if self._transport:
            self._transport.close()
