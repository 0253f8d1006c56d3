"""One connection: live audio and photos, the button, the battery, and the stored audio.

Notifications are dated as they arrive, so the event loop must never wait for the hub. Whatever
may touch the disk runs in a thread.
"""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from functools import partial

from bleak import BleakClient

from lapel.types.inputs import after
from lapel_bridge import Audio, Codec, OmiLink, gatt
from lapel_bridge.gatt import Button, Gesture
from lapel_edge.devices.interface import DeviceError, Feed
from lapel_edge.devices.omi.peripheral import Peripheral, Warnings
from lapel_edge.devices.omi.storage import StoredAudio

TICK = 0.2
"""Seconds between two checks of whether the hub is muted or stopping."""

_CHECK_SECONDS = 60.0
_SETTLING_SECONDS = 5.0
_SHORTEST_GAP = 0.25
"""Seconds of lost audio that could have held a word."""
_WEAK_LINK = 30
"""The number of losses between two checks at which the owner is warned."""


class OmiConnection:
    def __init__(self, client: BleakClient, feed: Feed, photo_period: int | None) -> None:
        self._device = Peripheral(client)
        self._feed = feed
        self._photo_period = photo_period
        self._warnings = Warnings(feed)
        self._button = Button()
        # A thread, since losing the link cancels tasks, and a last double tap must still mute.
        self._executor = ThreadPoolExecutor(1, "omi")
        self._submitted: asyncio.Queue[Future[gatt.Buzz | None]] = asyncio.Queue()
        self._open = True
        self._heard_until: datetime | None = None
        self._has_photos = False

    async def serve(self, lost: asyncio.Event) -> None:
        """Returns when the link is lost."""
        try:
            await _first_of(self._capture(), lost.wait())
        finally:
            self._open = False
            await asyncio.to_thread(self._executor.shutdown)

    async def _capture(self) -> None:
        codec = await self._codec()
        link = OmiLink(codec)
        try:
            # First, since a pendant drops its audio between connecting and this subscription.
            await self._device.subscribe(gatt.AUDIO_UUID, partial(self._on_audio, link))
            await self._device.subscribe(gatt.BUTTON_UUID, self._on_button)
            if self._photo_period:
                await self._device.subscribe(gatt.PHOTO_UUID, partial(self._on_photo, link))
            self._submit(self._feed.connected)
            await _first_of(
                self._control_camera(),
                self._buzz_on_results(),
                self._check_health(link, codec),
                StoredAudio(self._device, self._feed, self._warnings).run(),
            )
        finally:
            for event in link.close():
                self._feed.put(event)

    async def _codec(self) -> Codec:
        value = await self._device.read(gatt.CODEC_UUID)
        if not value or not self._device.has(gatt.AUDIO_UUID):
            raise DeviceError(
                "This is not an Omi device: find its address with `lapel devices scan`"
            )
        if value[0] not in list(Codec):
            raise DeviceError(f"Its firmware uses the unknown audio codec {value[0]}: update Lapel")
        return Codec(value[0])

    def _on_audio(self, link: OmiLink, notification: bytes) -> None:
        if self._open and (audio := link.audio.feed(notification, self._feed.now())):
            self._feed.put(audio)
            self._note_hole_before(audio, link.audio.resumed)

    def _note_hole_before(self, audio: Audio, after_loss: bool) -> None:
        since = self._heard_until
        self._heard_until = after(audio.at, audio.seconds)
        # With no loss, a pause is only the microphone asleep.
        if since and after_loss and audio.at.timestamp() - since.timestamp() >= _SHORTEST_GAP:
            self._submit(partial(self._feed.missed, since, audio.at, "Bluetooth lost packets"))

    def _on_photo(self, link: OmiLink, notification: bytes) -> None:
        if self._open and (frame := link.photos.feed(notification, self._feed.now())):
            self._has_photos = True
            self._feed.put(frame)

    def _on_button(self, notification: bytes) -> None:
        now = self._feed.now()
        match self._button.feed(notification, now):
            case Gesture.TAP:
                self._submit(partial(self._feed.mark, now))
            case Gesture.DOUBLE_TAP:
                self._submit(self._toggle_mute)

    def _toggle_mute(self) -> gatt.Buzz:
        return gatt.Buzz.LONG if self._feed.toggle_mute() else gatt.Buzz.SHORT

    def _submit(self, call: Callable[[], gatt.Buzz | None]) -> None:
        if self._open:
            self._submitted.put_nowait(self._executor.submit(call))

    async def _buzz_on_results(self) -> None:
        while True:
            call = await self._submitted.get()
            if buzz := await asyncio.shield(asyncio.wrap_future(call)):
                await self._device.write(gatt.BUZZ_UUID, bytes([buzz]))

    async def _control_camera(self) -> None:
        """omiGlass starts its camera unasked, so even "off" has to be said."""
        if not self._device.has(gatt.CAMERA_UUID):
            await asyncio.Event().wait()
        told = None
        while True:
            muted = await asyncio.to_thread(lambda: self._feed.muted)
            wanted = gatt.CAMERA_OFF if muted else self._photo_period or gatt.CAMERA_OFF
            if wanted != told:
                await self._device.write(gatt.CAMERA_UUID, bytes([wanted]))
                told = wanted
            await asyncio.sleep(TICK)

    async def _check_health(self, link: OmiLink, codec: Codec) -> None:
        """Report the battery and link quality. The reads also detect a link that died silently."""
        pause, losses = _SETTLING_SECONDS, 0
        while True:
            battery = gatt.battery_percent(await self._device.read(gatt.BATTERY_UUID))
            if battery is not None:
                self._submit(partial(self._feed.report, battery=battery))
            await asyncio.sleep(pause)
            earlier, losses = losses, link.audio.losses + link.photos.losses
            weak = "The link loses packets: move the hub closer" * (losses - earlier >= _WEAK_LINK)
            await self._warnings.set("link", self._mtu_warning(codec) or weak)
            pause = _CHECK_SECONDS

    def _mtu_warning(self, codec: Codec) -> str:
        """Old BlueZ understates the MTU, so there is no warning once data has arrived."""
        waiting = self._photo_period and self._device.has(gatt.PHOTO_UUID) and not self._has_photos
        needed = max(
            0 if self._heard_until else gatt.audio_mtu(codec), gatt.PHOTO_MTU if waiting else 0
        )
        if (mtu := self._device.mtu) >= needed:
            return ""
        return f"The link's MTU is {mtu}, and the device needs {needed}: try another adapter"


async def _first_of(*work: Coroutine[None, None, object]) -> None:
    """End as the first one does, once the others have cleaned up."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    next(task for task in reversed(tasks) if task in done).result()
