"""The firmware behind a Bumble GATT server, on a virtual link to one hub's controller."""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial

from bumble import data_types
from bumble.controller import Controller
from bumble.core import UUID, AdvertisingData
from bumble.device import Connection, Device
from bumble.gatt import Characteristic, CharacteristicValue, Service
from bumble.hci import Address
from bumble.link import LocalLink
from bumble.transport.common import AsyncPipeSink

from lapel_sim.glasses import AUDIO
from lapel_sim.omi.firmware import SERVICE, Firmware, Packet
from lapel_sim.omi.radio import ADDRESS, Radio

_ACL_BYTES = 1021  # so that no notification is split
_ADVERTISING_MS = 20


class GattServer:
    """Lives as long as the hub's TCP connection does."""

    def __init__(
        self,
        firmware: Firmware,
        radio: Radio,
        now: Callable[[], float],
        on_request: Callable[[], None],
    ) -> None:
        self.streaming = False
        """Whether the hub has subscribed to the audio."""
        self._firmware = firmware
        self._now = now
        self._on_request = on_request
        self._connection: Connection | None = None
        self._advertising = False
        self._answering: asyncio.Task[None] | None = None
        self._characteristics: dict[str, Characteristic[bytes]] = {}
        link = LocalLink()  # type: ignore[no-untyped-call]
        self.hub_controller = Controller("hub", host_sink=radio, link=link)
        own = Controller("omi", link=link)
        own.le_acl_data_packet_length = _ACL_BYTES
        self._device = Device.with_hci(
            firmware.model.name, Address(ADDRESS), own, AsyncPipeSink(own)
        )
        self._device.gatt_server.max_mtu = firmware.model.mtu
        self._device.on("connection", self._on_connection)
        for uuid, table in firmware.model.services.items():
            made = [self._characteristic(*each) for each in table.items()]
            self._device.add_service(Service(uuid, made))
        self._characteristics[AUDIO].on("subscription", self._on_subscription)

    async def set_reachable(self, reachable: bool) -> None:
        """Advertise when the hub could connect, and end a link that could not last."""
        if not self._device.powered_on:
            await self._device.power_on()
        if self._connection and not reachable:
            connection = self._connection
            self._on_disconnection()
            await connection.disconnect()
        wanted = reachable and self._connection is None
        if wanted and not self._advertising:
            self._advertising = True
            services = data_types.CompleteListOf128BitServiceUUIDs([UUID(SERVICE)])
            name = data_types.CompleteLocalName(self._firmware.model.name)
            await self._device.start_advertising(
                advertising_data=bytes(AdvertisingData([services, name])),
                advertising_interval_min=_ADVERTISING_MS,
                advertising_interval_max=_ADVERTISING_MS,
            )
        elif self._advertising and not reachable:
            self._advertising = False
            await self._device.stop_advertising()

    async def notify(self, packets: Iterable[Packet]) -> None:
        connection = self._connection
        for uuid, data in packets:
            if connection is None or connection is not self._connection:
                return
            await self._device.notify_subscriber(connection, self._characteristics[uuid], data)
            await asyncio.sleep(0)

    def _characteristic(self, uuid: str, access: str) -> Characteristic[bytes]:
        self._characteristics[uuid] = Characteristic(
            uuid,
            Characteristic.Properties.from_string(access),
            Characteristic.READABLE | Characteristic.WRITEABLE,
            CharacteristicValue(partial(self._read, uuid), partial(self._write, uuid)),
        )
        return self._characteristics[uuid]

    def _read(self, uuid: str, _: Connection) -> bytes:
        self._on_request()
        return self._firmware.read(uuid, self._now())

    def _write(self, uuid: str, _: Connection, value: bytes) -> None:
        self._on_request()
        if answer := self._firmware.write(uuid, value, self._now()):
            if self._answering:
                self._answering.cancel()  # a new command ends a transfer
            self._answering = asyncio.create_task(self.notify(answer))

    def _on_connection(self, connection: Connection) -> None:
        self._connection, self._advertising = connection, False
        self._firmware.connect(connection.att_mtu)
        connection.on("connection_att_mtu_update", lambda: self._on_mtu(connection))
        connection.on("disconnection", lambda _: self._on_disconnection(connection))

    def _on_mtu(self, connection: Connection) -> None:
        if connection is self._connection:
            self._firmware.mtu = connection.att_mtu

    def _on_subscription(self, connection: Connection, notifying: bool, _: bool) -> None:
        self.streaming = notifying and connection is self._connection
        self._on_request()

    def _on_disconnection(self, connection: Connection | None = None) -> None:
        if connection in (None, self._connection):
            self._connection, self.streaming = None, False
            self._firmware.disconnect()
