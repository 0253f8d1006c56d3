"""Collecting what a pendant recorded while it was away, and setting its clock.

A kill may come at any point, so the order matters. How far the clock had drifted is saved before
the clock is set. Records are released after they are durable. Nothing notes how far a transfer
got: it starts again from what the pendant still has, and the hub drops what it has had.
"""

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from lapel_bridge import Audio, gatt, ring
from lapel_bridge.clock import ClockLog, ClockProbe, Reading, Spell, time_setting
from lapel_bridge.recorded import RecordedAudio
from lapel_edge.devices.interface import Feed
from lapel_edge.devices.omi.peripheral import Peripheral, Warnings

_LOG = "clock"
_BATCH = 128
"""Records in one read, about 12 s of audio. Some firmware releases records by itself two seconds
into a read, so a read should be over by then."""
_SILENCE_SECONDS = 5.0
_RETRY_SECONDS = 1.0
_MAX_RETRY_SECONDS = 60.0
_MAX_FAILURES = 8
_PROBES = 25
_PROBE_SECONDS = 0.05

_LOST = "the device overwrote what it had stored"
_NOT_SPOKEN = (
    "What it records out of range is left on it, since its storage protocol ({}) is not "
    "supported: update its firmware to 3.0.20 or later, if it can take that"
)
_NO_CLOCK = (
    "The hub's clock is not set, so the device's is not set either, and what it stored stays on "
    "it: see `lapel doctor`"
)
_NOT_READY = "Its storage does not answer properly; the hub keeps trying"
_UNSURE = "Its clock was restarted or changed while it was away, so stored audio may be misdated"
_UNDATED = "Stored audio with no time was left out, since it might have been muted"


class StoredAudio:
    def __init__(self, device: Peripheral, feed: Feed, warnings: Warnings) -> None:
        self._device = device
        self._feed = feed
        self._warnings = warnings
        self._log = ClockLog()
        self._exchange: ring.Exchange | None = None
        self._answered = asyncio.Event()
        self._dropped = 0
        self._audio: RecordedAudio | None = None
        self._next: int | None = None
        self._stamp: int | None = None
        self._lost = 0
        """How many records are gone from just before the next one."""
        self._doubt = ""

    async def look_after(self) -> None:
        """Runs until it is cancelled, when the connection ends."""
        self._log = ClockLog.from_json(await asyncio.to_thread(self._feed.recall, _LOG))
        if not await self._is_ring():
            await self._trusted_reading()
            await self._write_time()
            await asyncio.Event().wait()
        await self._device.subscribe(gatt.STORAGE_UUID, self._on_notification)
        delay = _RETRY_SECONDS
        while not await self._collect():
            await self._warnings.set("storage", _NOT_READY)
            await asyncio.sleep(delay)
            delay = min(2 * delay, _MAX_RETRY_SECONDS)
        await self._warnings.set("storage", self._doubt)
        try:
            await asyncio.Event().wait()
        finally:
            await self._save(replace(self._log, seen=self._now()))

    async def _is_ring(self) -> bool:
        if not self._device.has(gatt.STORAGE_UUID):
            return False
        firmware = await self._device.read(gatt.FIRMWARE_UUID)
        protocol = gatt.storage_protocol(
            firmware, await self._device.read(gatt.STORAGE_STATUS_UUID)
        )
        if protocol is not gatt.Storage.RING:
            await self._warnings.set("storage", _NOT_SPOKEN.format(protocol.value))
        return protocol is gatt.Storage.RING

    async def _collect(self) -> bool:
        """Whether it got all. The pendant stores nothing while it is connected."""
        enquiry = ring.Enquiry()
        await self._ask(enquiry)
        if (info := enquiry.info) is None:
            return False
        if info.record_bytes != ring.RECORD_BYTES:
            self._doubt = _NOT_SPOKEN.format(f"records of {info.record_bytes} bytes")
            return True
        if self._next is None:
            await self._set_clock(info)
        else:
            self._lost += max(info.unread.start - self._next, 0)  # released unasked
        self._audio, self._next = None, info.unread.start
        count, failures = _BATCH, 0
        while (spell := self._log.spell_of(self._next)) and failures < _MAX_FAILURES:
            taken = await self._take(spell, self._next, min(count, spell.end - self._next))
            self._next += taken
            count, failures = min(max(2 * taken, 1), _BATCH), 0 if taken else failures + 1
        return failures < _MAX_FAILURES

    async def _set_clock(self, info: ring.Info) -> None:
        reading = await self._trusted_reading()
        log = self._log.returned(info.unread, reading, self._now())
        if log.dropped is None or log.dropped > info.dropped:
            log = replace(log, dropped=info.dropped)
        self._dropped, self._lost = info.dropped, info.dropped - (log.dropped or 0)
        await self._save(log)
        await self._save(replace(log, settings=(await self._write_time(),)))

    async def _trusted_reading(self) -> Reading | None:
        """The device's clock against the hub's, once the hub's is right."""
        if not self._device.has(gatt.TIME_UUID):
            return None
        was_set = self._feed.clock_is_set
        reading = await self._read_time()
        if was_set or self._log.confirms(reading):
            return reading
        await self._warnings.set("clock", _NO_CLOCK)
        while not self._feed.clock_is_set:
            await asyncio.sleep(_RETRY_SECONDS)
        await self._warnings.set("clock", "")
        return await self._read_time()

    async def _read_time(self) -> Reading | None:
        probe = ClockProbe()
        for _ in range(_PROBES):
            asked = self._now()
            probe.feed(await self._device.read(gatt.TIME_UUID), asked, self._now())
            if probe.done:
                break
            await asyncio.sleep(_PROBE_SECONDS)
        return probe.reading

    async def _write_time(self) -> Reading:
        value, setting = time_setting(self._now())
        if self._device.has(gatt.TIME_UUID):
            await self._device.write(gatt.SET_TIME_UUID, value)
        return setting

    async def _take(self, spell: Spell, start: int, count: int) -> int:
        """One read: how many records are durable now."""
        transfer = ring.Transfer(start, count, self._stamp)
        try:
            await self._ask(transfer)
        finally:
            # Even if the link is gone, for the pendant may have released them unasked.
            if records := transfer.records():
                await asyncio.to_thread(self._keep, spell, records)
        if records:
            self._stamp = records[-1].stamp
            await self._ask(ring.Advance(start + len(records)))
            if self._audio and not spell.steady:
                await self._save(self._log.collected(spell, self._audio.reached))
        return len(records)

    def _keep(self, spell: Spell, records: list[ring.Record]) -> None:
        if self._audio is None or self._audio.spell.end != spell.end:
            self._audio = RecordedAudio(spell)
        heard = self._audio.feed(records)
        for audio in heard:
            self._feed.put_recorded(audio)
        self._feed.commit()
        if self._lost and heard:
            self._note_lost(spell, heard)
        if self._audio.undated:
            self._doubt = _UNDATED
        elif spell.before and not spell.steady:
            self._doubt = self._doubt or _UNSURE

    def _note_lost(self, spell: Spell, heard: list[Audio]) -> None:
        """Their stamps went with them: they lasted at least as long as that many records do."""
        until = heard[0].at
        seconds = self._lost * sum(audio.seconds for audio in heard) / len(heard)
        since = max(until.timestamp() - seconds, spell.since)
        if since < until.timestamp():
            self._feed.missed(datetime.fromtimestamp(since, UTC), until, _LOST)
        self._log = replace(self._log, dropped=self._dropped)
        self._lost = 0
        self._feed.save(_LOG, self._log.to_json())

    async def _ask(self, exchange: ring.Exchange) -> None:
        """Until it is done, or the pendant falls silent."""
        self._exchange = exchange
        await self._device.write(gatt.STORAGE_UUID, exchange.command)
        with suppress(TimeoutError):
            while not exchange.done:
                self._answered.clear()
                async with asyncio.timeout(_SILENCE_SECONDS):
                    await self._answered.wait()

    def _on_notification(self, notification: bytes) -> None:
        if self._exchange and not self._exchange.done:
            self._exchange.feed(notification)
            self._answered.set()

    async def _save(self, log: ClockLog) -> None:
        self._log = log
        await asyncio.to_thread(self._feed.save, _LOG, log.to_json())

    def _now(self) -> float:
        return self._feed.now().timestamp()
