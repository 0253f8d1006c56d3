"""Collecting what a pendant recorded while it was away, and setting its clock.

A kill may come at any point, so the order matters. How far the clock had drifted is saved before
the clock is set. Each read is made durable, then noted in the log, then released. Firmware that
releases records as it sends them cannot be asked twice: all that is intact is kept, and whatever
lies between the log and the pendant's oldest record is a gap.
"""

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import groupby

from lapel_bridge import Audio, gatt, ring
from lapel_bridge.clock import (
    LONGEST_READ,
    AwayPeriod,
    ClockLog,
    ClockProbe,
    ClockReading,
    time_setting,
)
from lapel_bridge.recorded import AfterJump, RecordedAudio, Undated
from lapel_edge.devices.interface import Feed
from lapel_edge.devices.omi.peripheral import Peripheral, Warnings

_LOG = "clock"
_SHORT_READ = 32
"""Records in a read that cannot be repeated. A kill loses one such read, about 3 s of speech."""
_LONGEST_AWAY = 30 * 86_400
"""Seconds that a pendant which the hub has never seen is taken to have been recording for."""
_SILENCE_SECONDS = 5.0
_SEEN_SECONDS = 60.0
_RETRY_SECONDS = 1.0
_MAX_RETRY_SECONDS = 60.0
_MAX_FAILURES = 8
_PROBES = 25
_PROBE_SECONDS = 0.05

_LOST = "stored audio was overwritten, or lost on its way"
_LEFT_OUT = "stored audio had no sure time, and might have been muted"
_UNSUPPORTED = (
    "What it records out of range is left on it, since its storage protocol ({}) is not "
    "supported: update its firmware to 3.0.20 or later, if it can take that"
)
_NO_CLOCK = (
    "The hub's clock is not set, so the device's is not set either, and what it stored stays on "
    "it: see `lapel doctor`"
)
_NOT_READY = "Its storage does not answer properly; the hub keeps trying"
_UNSURE = "Its clock was restarted or changed while it was away, so stored audio may be misdated"
_UNDATED = "Stored audio with no sure time was left out, since it might have been muted"


class StoredAudio:
    def __init__(self, device: Peripheral, feed: Feed, warnings: Warnings) -> None:
        self._device = device
        self._feed = feed
        self._warnings = warnings
        self._log = ClockLog()
        self._exchange: ring.RingExchange | None = None
        self._answered = asyncio.Event()
        self._releases = False
        self._is_set = False
        self._oldest = 0
        """The first record that the pendant still had when it was last asked."""
        self._audio: RecordedAudio | None = None
        self._warning = ""

    async def run(self) -> None:
        """Runs until it is cancelled, when the connection ends."""
        while not self._feed.takes_recordings:
            await asyncio.sleep(_RETRY_SECONDS)
        self._log = ClockLog.from_json(await asyncio.to_thread(self._feed.recall, _LOG))
        if not await self._is_ring():
            await self._trusted_reading()
            await self._write_time()
            while True:
                await asyncio.to_thread(self._feed.collected, self._feed.now())
                await asyncio.sleep(_SEEN_SECONDS)
        await self._device.subscribe(gatt.STORAGE_UUID, self._on_notification)
        delay, connected = _RETRY_SECONDS, self._now()
        while not await self._collect():
            await self._warnings.set("storage", _NOT_READY)
            await asyncio.sleep(delay)
            delay = min(2 * delay, _MAX_RETRY_SECONDS)
        await self._warnings.set("storage", self._warning)
        try:
            while True:  # keep saving `seen`, so that it is recent after a kill
                await asyncio.to_thread(self._feed.collected, _datetime(connected))
                connected = self._now()  # reported next round: a lost link is noticed late
                await asyncio.sleep(_SEEN_SECONDS)
                await self._save(replace(self._log, seen=self._now()))
        finally:
            await self._save(replace(self._log, seen=self._now()))

    async def _is_ring(self) -> bool:
        if not self._device.has(gatt.STORAGE_UUID):
            return False
        firmware = await self._device.read(gatt.FIRMWARE_UUID)
        self._releases = gatt.releases_when_read(firmware)
        protocol = gatt.storage_protocol(
            firmware, await self._device.read(gatt.STORAGE_STATUS_UUID)
        )
        if protocol is not gatt.StorageProtocol.RING:
            await self._warnings.set("storage", _UNSUPPORTED.format(protocol.value))
        return protocol is gatt.StorageProtocol.RING

    async def _collect(self) -> bool:
        """Whether it got all. The pendant stores nothing while it is connected."""
        if (info := await self._request_info()) is None:
            return False
        if info.record_bytes != ring.RECORD_BYTES:
            self._warning = _UNSUPPORTED.format(f"records of {info.record_bytes} bytes")
            return True
        if not self._is_set:
            await self._set_clock(info)
        if self._next > info.unread.start:
            await self._run_exchange(ring.AdvanceCommand(self._next))
        count, failures = LONGEST_READ, 0
        while (period := self._log.period_of(self._next)) and failures < _MAX_FAILURES:
            start = self._next
            if start < self._oldest:
                gone = ring.Intact([[], []], min(self._oldest, period.end) - start)
                await asyncio.to_thread(self._commit_read, period, gone)
                continue
            asked = min(_SHORT_READ if self._releases else count, period.end - start)
            await self._take(period, asked)
            if (taken := self._next - start) < asked:
                await self._request_info()
            count, failures = min(max(2 * taken, 1), LONGEST_READ), 0 if taken else failures + 1
        return failures < _MAX_FAILURES

    @property
    def _next(self) -> int:
        return self._log.next or 0

    async def _request_info(self) -> ring.RingInfo | None:
        request = ring.InfoRequest()
        await self._run_exchange(request)
        if request.info:
            self._oldest = request.info.unread.start
        return request.info

    async def _set_clock(self, info: ring.RingInfo) -> None:
        reading = await self._trusted_reading()
        log = self._log.returned(info.unread, reading, self._now())
        await self._save(log)
        await self._save(replace(log, settings=(await self._write_time(),)))
        self._is_set = True

    async def _trusted_reading(self) -> ClockReading | None:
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

    async def _read_time(self) -> ClockReading | None:
        probe = ClockProbe()
        for _ in range(_PROBES):
            asked = self._now()
            probe.feed(await self._device.read(gatt.TIME_UUID), asked, self._now())
            if probe.done:
                break
            await asyncio.sleep(_PROBE_SECONDS)
        return probe.reading

    async def _write_time(self) -> ClockReading:
        value, setting = time_setting(self._now())
        if self._device.has(gatt.TIME_UUID):
            await self._device.write(gatt.SET_TIME_UUID, value)
        return setting

    async def _take(self, period: AwayPeriod, count: int) -> None:
        transfer = ring.Transfer(self._next, count, period.stamps)
        try:
            await self._run_exchange(transfer)
        finally:
            # Even if the link is gone, for the pendant may have released them unasked.
            read = transfer.intact() if self._releases else transfer.numbered()
            if read.count:
                await asyncio.to_thread(self._commit_read, period, read)
        if read.count:
            await self._run_exchange(ring.AdvanceCommand(self._next))

    def _commit_read(self, period: AwayPeriod, read: ring.Intact) -> None:
        if self._audio is None or self._audio.period.end != period.end:
            self._audio = RecordedAudio(period)
        following, holes = self._next + read.count, len(read.runs) - 1
        missing = read.count - sum(map(len, read.runs))
        for index, run in enumerate(read.runs):
            if index:
                period = replace(period, lost=period.lost + max(missing // holes, 1))
                self._audio.skip(1)
            period = self._hand_over(period, self._audio.feed(run, period.end - following))
        self._feed.commit()
        if period.lost and following >= period.end:
            self._note_lost(period, period.until)
        self._log = self._log.collected(period, following)
        self._feed.save(_LOG, self._log.to_json())

    def _hand_over(self, period: AwayPeriod, heard: list[Audio]) -> AwayPeriod:
        """Returns the period, updated with that audio."""
        if not heard:
            return period
        if period.lost:
            self._note_lost(period, heard[0].at.timestamp())
        for audio in self._unmuted(period, heard):
            # It records only while away, so even misdated it is no copy of live audio.
            self._feed.put_recorded(audio, recording=str(period.until))
        if period.before and not period.steady:
            self._warning = self._warning or _UNSURE
        return replace(period, reached=_end(heard[-1]), lost=0)

    def _unmuted(self, period: AwayPeriod, heard: list[Audio]) -> list[Audio]:
        """The hub mutes audio by its date. This drops audio whose true date may be muted."""
        kept: list[Audio] = []
        for may_be_muted, group in groupby(heard, partial(self._may_be_muted, period)):
            run = list(group)
            if may_be_muted:
                self._warning = _UNDATED
                self._feed.missed(run[0].at, _datetime(_end(run[-1])), _LEFT_OUT)
            else:
                kept += run
        if any(isinstance(each, Undated) for each in kept):
            self._warning = self._warning or _UNSURE
        return kept

    def _may_be_muted(self, period: AwayPeriod, audio: Audio) -> bool:
        if isinstance(audio, Undated):  # it may be from any time until the pendant returned
            since = min(
                period.reached or period.since or period.until - _LONGEST_AWAY, period.until
            )
            return self._feed.is_muted_within(_datetime(since), _datetime(period.until))
        if isinstance(audio, AfterJump) or not (other := period.other_date(audio.at.timestamp())):
            return False
        return self._feed.is_muted_within(_datetime(other), _datetime(other + audio.seconds))

    def _note_lost(self, period: AwayPeriod, until: float) -> None:
        """Their stamps are lost too, so the gap is all the time that they may have covered."""
        shortest = until - ring.RECORD_SECONDS
        since = period.reached or period.since or until - period.lost * ring.RECORD_SECONDS
        self._feed.missed(_datetime(min(since, shortest)), _datetime(until), _LOST)

    async def _run_exchange(self, exchange: ring.RingExchange) -> None:
        """Send its command, and wait until it is done or the pendant falls silent."""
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


def _end(audio: Audio) -> float:
    return audio.at.timestamp() + audio.seconds


def _datetime(at: float) -> datetime:
    return datetime.fromtimestamp(at, UTC)
