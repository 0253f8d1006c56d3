"""A bleak backend whose Bluetooth stack is Bumble, and whose controller is a simulator's."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn, TypeVar, cast

from bleak.args import SizedBuffer
from bleak.backends.characteristic import BleakGATTCharacteristic
from bleak.backends.client import BaseBleakClient, NotifyCallback
from bleak.backends.service import BleakGATTService, BleakGATTServiceCollection
from bleak.exc import BleakDeviceNotFoundError, BleakError
from bleak.uuids import normalize_uuid_str
from bumble.core import UUID, BaseBumbleError
from bumble.device import Device, Peer
from bumble.hci import Address
from bumble.host import Host

from lapel_sim.omi.radio import ADDRESS, HOST, TICK, Radio

_T = TypeVar("_T")
_HUB_ADDRESS = "F0:00:00:00:00:01"
_MTU = 517


class Adapter:
    """The hub's Bluetooth adapter: a Bumble host at one end of the simulated radio."""

    def __init__(self, on_time: Callable[[float], None], lost: Callable[[], None]) -> None:
        self._on_time = on_time
        self.radio = Radio(lambda: 0.0, self._on_packet, lost=lambda _: lost())
        self._host = Host(controller_sink=self.radio)
        self.device = Device("hub", Address(_HUB_ADDRESS), host=self._host)

    async def power_on(self, port: int) -> None:
        await asyncio.get_running_loop().create_connection(lambda: self.radio, HOST, port)
        await self.device.power_on()

    def _on_packet(self, now: float, packet: bytes) -> None:
        self._on_time(now)
        if packet == TICK:
            self.radio.on_packet(TICK)
        else:
            self._host.on_packet(packet)


class BumbleBackend(BaseBleakClient):
    def __init__(
        self, address: str, *, port: int, on_time: Callable[[float], None], **options: Any
    ) -> None:
        super().__init__(address, **options)
        self._port = port
        self._adapter = Adapter(on_time, self._on_lost)
        self._peer: Peer | None = None
        self._lost: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

    @property
    def mtu_size(self) -> int:
        return self._connected.connection.att_mtu

    @property
    def is_connected(self) -> bool:
        return self._peer is not None and not self._lost.done()

    async def connect(self, pair: bool, **kwargs: Any) -> None:
        try:
            async with asyncio.timeout(self._timeout):
                await self._unless_lost(self._connect())
        except BaseException as error:
            self._adapter.radio.close()
            if isinstance(error, OSError | BleakError):
                raise BleakDeviceNotFoundError(self.address) from error
            raise

    async def disconnect(self) -> None:
        self._adapter.radio.close()
        await self._adapter.radio.closed.wait()

    async def read_gatt_char(self, characteristic: BleakGATTCharacteristic, **_: Any) -> bytearray:
        return bytearray(await self._unless_lost(self._connected.read_value(characteristic.obj)))

    async def write_gatt_char(
        self, characteristic: BleakGATTCharacteristic, data: SizedBuffer, response: bool
    ) -> None:
        peer = self._connected
        await self._unless_lost(peer.write_value(characteristic.obj, bytes(data), response))

    async def start_notify(
        self, characteristic: BleakGATTCharacteristic, callback: NotifyCallback, **_: Any
    ) -> None:
        peer = self._connected
        await self._unless_lost(
            peer.subscribe(characteristic.obj, lambda v: callback(bytearray(v)))
        )

    async def stop_notify(self, characteristic: BleakGATTCharacteristic) -> None:
        await self._unless_lost(self._connected.unsubscribe(characteristic.obj))

    async def _unsupported(self, *_: Any, **__: Any) -> NoReturn:
        raise BleakError("The simulator has no pairing and no descriptors to use")

    pair = unpair = read_gatt_descriptor = write_gatt_descriptor = _unsupported

    @property
    def _connected(self) -> Peer:
        if self._peer is None or self._lost.done():
            raise BleakError("Not connected")
        return self._peer

    async def _connect(self) -> None:
        await self._adapter.power_on(self._port)
        connection = await self._adapter.device.connect(ADDRESS, timeout=None)
        connection.on("disconnection", lambda _: self._on_lost())
        peer = Peer(connection)
        room = await peer.request_mtu(_MTU) - 3
        self.services = BleakGATTServiceCollection()
        for found in await peer.discover_services():
            service = BleakGATTService(found, found.handle, _uuid_text(found.uuid))
            self.services.add_service(service)
            for each in await found.discover_characteristics():
                access = cast(Any, str(each.properties).lower().split("|"))
                self.services.add_characteristic(
                    BleakGATTCharacteristic(
                        each, each.handle, _uuid_text(each.uuid), access, lambda: room, service
                    )
                )
        self._peer = peer

    async def _unless_lost(self, request: Awaitable[_T]) -> _T:
        """Await the request, and raise `BleakError` if the link ends first.

        Bumble only cancels it, where bleak's callers expect an error.
        """
        task = asyncio.ensure_future(request)
        try:
            await asyncio.wait([task, self._lost], return_when=asyncio.FIRST_COMPLETED)
            if not task.done() or task.cancelled():
                raise BleakError("Not connected")
            return task.result()
        except BaseBumbleError as error:
            raise BleakError(str(error)) from error
        finally:
            task.cancel()

    def _on_lost(self) -> None:
        if not self._lost.done():
            self._lost.set_result(None)
            if self._peer and self._disconnected_callback:
                self._disconnected_callback()


def _uuid_text(uuid: UUID) -> str:
    return normalize_uuid_str(uuid.to_hex_str("-"))
