"""Finding an Omi device, and staying connected to it for as long as the link lasts."""

import asyncio
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from bleak import BleakAdapter, BleakClient, BleakScanner
from bleak.exc import BleakBluetoothNotAvailableError, BleakDeviceNotFoundError, BleakError

from lapel import InputError
from lapel_bridge.gatt import PHOTO_PERIODS, SERVICE_UUID
from lapel_edge.devices.interface import Device, DeviceError, Feed, Found
from lapel_edge.devices.omi.connection import TICK, OmiConnection

CONNECT_SECONDS = 20.0

# macOS hides a device's address behind a UUID.
_ADDRESS = re.compile(r"([0-9A-F]{2}:){5}[0-9A-F]{2}|[0-9A-F]{8}(-[0-9A-F]{4}){3}-[0-9A-F]{12}")
_PHOTO_PERIOD = 30
_DISCONNECT_SECONDS = 1.0
_AWAY = "Out of range, switched off, or connected to a phone. The hub keeps trying"
_NO_BLUETOOTH = "Bluetooth is missing or switched off: see `lapel doctor`"


class Omi(Device):
    stores_capture = True
    notice = (
        "Its Bluetooth link is neither paired nor encrypted: anyone nearby can listen in, or "
        "connect while the hub does not. It takes one connection, so the hub displaces the phone "
        "app. Out of range a pendant keeps recording, and its button reaches no one: mute that "
        "time, before or after, with `lapel mute --since T --until T`."
    )

    def __init__(self, address: str, options: Mapping[str, str]) -> None:
        super().__init__(self.checked_address(address), options)
        if unknown := sorted(options.keys() - {"photos"}):
            raise InputError(f"An Omi device has no option {unknown[0]!r}: there is only photos")
        self._photo_period = _photo_period(options.get("photos", str(_PHOTO_PERIOD)))

    @classmethod
    def checked_address(cls, address: str) -> str:
        if not _ADDRESS.fullmatch(address.upper()):
            raise InputError(
                "Give a Bluetooth address such as C4:7A:10:2B:9E:51: see `lapel devices scan`"
            )
        return address.upper()

    @classmethod
    def scan(cls, seconds: float) -> list[Found]:
        return asyncio.run(find(seconds))

    async def client(self, on_lost: Callable[[BleakClient], None]) -> BleakClient:
        """BlueZ keeps the link of a hub that was killed, and no scan finds a connected device."""
        try:
            held = await (await BleakAdapter.get()).get_connected_devices([SERVICE_UUID])
        except NotImplementedError:
            held = []
        found = next((each for each in held if each.address.upper() == self.address), None)
        return BleakClient(found or self.address, on_lost, timeout=CONNECT_SECONDS)

    def run(self, feed: Feed) -> None:
        asyncio.run(self._until_stopped(feed))

    async def _until_stopped(self, feed: Feed) -> None:
        capturing = asyncio.create_task(self._capture(feed))
        while not (feed.stopping or capturing.done()):
            await asyncio.wait([capturing], timeout=TICK)
        capturing.cancel()
        with suppress(asyncio.CancelledError):
            await capturing

    async def _capture(self, feed: Feed) -> None:
        lost = asyncio.Event()
        with _bluetooth_errors(_NO_BLUETOOTH):
            client = await self.client(lambda _: lost.set())
            await client.connect()
        try:
            with _bluetooth_errors(_AWAY):
                await OmiConnection(client, feed, self._photo_period).serve(lost)
        finally:
            with suppress(BleakError, OSError, EOFError):
                await asyncio.wait_for(client.disconnect(), _DISCONNECT_SECONDS)
        raise DeviceError(_AWAY)


async def find(seconds: float, **bleak_options: Any) -> list[Found]:
    """Owners rename their devices, so it goes by the service. The nearest comes first."""
    with _bluetooth_errors(_NO_BLUETOOTH):
        seen = await BleakScanner.discover(
            seconds, return_adv=True, service_uuids=[SERVICE_UUID], **bleak_options
        )
    return [
        Found(device.address, f"{signal.local_name or device.name or 'Omi'}, {signal.rssi} dBm")
        for device, signal in sorted(seen.values(), key=lambda each: -each[1].rssi)
    ]


@contextmanager
def _bluetooth_errors(system_fault: str) -> Iterator[None]:
    try:
        yield
    except BleakBluetoothNotAvailableError as error:
        raise DeviceError(_NO_BLUETOOTH) from error
    except (BleakDeviceNotFoundError, TimeoutError) as error:
        raise DeviceError(_AWAY) from error
    except BleakError as error:
        raise DeviceError(
            f"Bluetooth failed ({error}): if that lasts, see `lapel doctor`"
        ) from error
    except (OSError, EOFError) as error:  # from the system's bus
        raise DeviceError(system_fault) from error


def _photo_period(option: str) -> int | None:
    if option == "off":
        return None
    if option not in map(str, PHOTO_PERIODS):
        raise InputError("The option photos is `off`, or the seconds between photos, from 5 to 127")
    return int(option)
