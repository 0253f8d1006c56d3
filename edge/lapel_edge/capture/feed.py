"""The hub's side of `Feed`: it buffers a device's capture for its `CaptureSource`.

It also keeps the device's health, and records the time in which it was disconnected as a gap.
"""

import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

from lapel import Document, StoreError
from lapel.types.inputs import CAPTURE_YEARS
from lapel_bridge import Audio, Frame
from lapel_edge.capture.source import HUB_OFF, SHORTEST_GAP, UNREACHABLE, CaptureSource
from lapel_edge.devices import DeviceError
from lapel_edge.devices.registry import saved_key
from lapel_edge.spool import mutes
from lapel_edge.spool.context import HubContext
from lapel_edge.spool.health import DeviceHealth, DeviceState
from lapel_edge.spool.queue import SpoolFullError
from lapel_edge.spool.recorder import Capture
from lapel_edge.spool.segments import CaptureChannel
from lapel_edge.spool.spans import Span

_log = logging.getLogger(__name__)

_RECORDED_BATCH = 1_000_000  # bytes
_MOST_UNWRITTEN = 30_000_000  # bytes
_STALLED = "the disk did not keep up"


class _Recording(NamedTuple):
    ref: str | None
    track: str | None


class HubFeed:
    """See `lapel_edge.devices.Feed`. The hub calls `flush` each second, and `account` at times.

    While the hub is locked it takes live capture, and whatever needs the store waits.
    """

    def __init__(
        self, context: HubContext, name: str, speaker: str | None, last: DeviceHealth | None
    ) -> None:
        """`last` is the device's health as the hub's previous run saved it."""
        self.name = name
        self.stop = threading.Event()
        self.captures_live = True
        self.takes_recordings = context.locked is None
        self.health = DeviceHealth()
        self._context = context
        self._source = CaptureSource(context, CaptureChannel(source=name, speaker=speaker))
        self.gaps = self._source.gaps
        self._state_lock = threading.Lock()
        self._live_lock, self._recorded_lock = threading.Lock(), threading.Lock()
        self._live: list[Audio | Frame] = []
        self._recorded: list[tuple[_Recording, Capture]] = []
        self._live_bytes = self._recorded_bytes = 0
        self._refilled: Span | None = None
        """The time that the device's own storage has covered since it connected."""
        self._restore_health(last)

    def move_to(self, context: HubContext, last: DeviceHealth | None) -> None:
        """The hub is unlocked. `last` matters for a device that has not connected meanwhile."""
        with self._state_lock:
            self._source.move_to(context)
            self._context, self.takes_recordings = context, True
            if self.health.accounted is None:
                self._restore_health(last)

    def _restore_health(self, last: DeviceHealth | None) -> None:
        if last:
            self.health.battery, self.health.last_seen = last.battery, last.last_seen
        if last and last.accounted:
            self.health.accounted = self._source.downtime_start(last.accounted)
            self._account(HUB_OFF)

    def now(self) -> datetime:
        return self._context.clock_corrector.now()

    @property
    def clock_is_set(self) -> bool:
        return self._context.clock_corrector.is_set

    @property
    def muted(self) -> bool:
        with self._pinned_context() as context:
            return context.excluded.at(self.now())

    def is_muted_within(self, since: datetime, until: datetime) -> bool:
        return bool(
            self._wait_for_unlock().excluded.within(Span(since.timestamp(), until.timestamp()))
        )

    @property
    def stopping(self) -> bool:
        return self.stop.is_set()

    def wait(self, seconds: float) -> bool:
        return not self._context.clock_corrector.clock.wait(self.stop, seconds)

    def put(self, event: Audio | Frame) -> None:
        _check(event)
        with self._state_lock:
            if self._live_bytes > _MOST_UNWRITTEN:
                self._source.drop([event], _STALLED)
                self.health.paused = self._source.paused
            else:
                self._live.append(event)
                self._live_bytes += _size(event)

    def put_recorded(
        self, event: Capture, ref: str | None = None, *, recording: str | None = None
    ) -> None:
        _check(event)
        self._wait_for_unlock()
        with self._state_lock:
            self._recorded.append((_Recording(ref, recording), event))
            self._recorded_bytes += _size(event)
        if self._recorded_bytes >= min(_RECORDED_BATCH, self._context.spool.limit // 4):
            self.commit()

    def commit(self) -> None:
        try:
            self._flush_live()
            while not self._try_commit():
                if self.stop.wait(1):
                    raise DeviceError("The hub stopped before it could write what was handed over")
        except Exception:
            # The device may hand it over again, and two copies in one batch would both be kept.
            with self._recorded_lock, self._state_lock:
                self._recorded, self._recorded_bytes = [], 0
            raise
        if refilled := self._refilled:
            self.recovered(*refilled.moments)

    def recovered(self, since: datetime, until: datetime) -> None:
        self._wait_for_unlock()
        self.gaps.fill(Span(since.timestamp(), until.timestamp()))

    def collected(self, until: datetime) -> None:
        with suppress(StoreError):  # the device says so again
            self._wait_for_unlock().memory.erasures.note_collected(self.name, until)

    def connected(self) -> None:
        if self.health.state is not DeviceState.CONNECTED:
            _log.info("%s is connected", self.name)
        self.become(DeviceState.CONNECTED)
        self._refilled = None

    def missed(self, since: datetime, until: datetime, reason: str) -> None:
        self.gaps.note(Span(since.timestamp(), until.timestamp()), reason)

    def report(self, *, battery: int | None = None, warning: str | None = None) -> None:
        if battery is not None:
            self.health.battery = battery
        if warning is not None:
            self.health.warning = warning or None

    def mark(self, at: datetime) -> None:
        with self._pinned_context() as context:
            if not context.excluded.at(at):
                with context.memory.transaction():
                    context.clock_corrector.note([context.memory.mark(at).id])

    def toggle_mute(self) -> bool:
        with self._pinned_context() as context:
            if context.locked:
                context.locked.set_mute(not self.muted)
            else:
                change = mutes.unmute if self.muted else mutes.mute
                change(context.memory, self.now())
            return self.muted

    def recall(self, key: str) -> Any:
        return json.loads(
            self._wait_for_unlock().memory.state.get(saved_key(self.name, key)) or "null"
        )

    def save(self, key: str, value: Any) -> None:
        memory = self._wait_for_unlock().memory
        if value is None:
            memory.state.drop(saved_key(self.name, key))
        else:
            memory.state.set(saved_key(self.name, key), json.dumps(value))

    def become(self, state: DeviceState, error: str | None = None) -> None:
        with self._state_lock:
            self._account()
            self.health.state, self.health.error = state, error
            self._account()

    def account(self, correction: float = 0.0) -> None:
        """Bring its gaps up to now. `correction` is by how much the clock has just been set."""
        with self._state_lock:
            if self.health.accounted:
                self.health.accounted += correction
            self._account()

    def flush(self) -> None:
        self._flush_live()
        self._flush_recorded(wait=False)

    @contextmanager
    def _pinned_context(self) -> Iterator[HubContext]:
        """The context, which an unlock cannot replace until the block ends."""
        locked = self._context.locked
        with locked.handover if locked else nullcontext():
            yield self._context

    def _wait_for_unlock(self) -> HubContext:
        while self._context.locked:
            if self.stop.wait(0.2):
                raise DeviceError("The hub stopped while it was locked")
        return self._context

    def _account(self, reason: str = UNREACHABLE) -> None:
        health, now = self.health, self._context.clock_corrector.seconds()
        if health.state is DeviceState.CONNECTED:
            health.last_seen = now
            health.accounted = now if self.captures_live else None
        elif health.accounted and now - health.accounted >= SHORTEST_GAP:
            self.gaps.note(Span(health.accounted, now), reason)
            health.accounted = now

    def _flush_live(self) -> None:
        with self._pinned_context(), self._live_lock:
            with self._state_lock:
                live, self._live, self._live_bytes = self._live, [], 0
            # One medium at a time: a filling spool refuses frames long before it refuses speech.
            for medium in (Audio, Frame):
                if events := [each for each in live if isinstance(each, medium)]:
                    try:
                        self._source.add_live(events)
                    except (SpoolFullError, StoreError) as error:
                        self._source.drop(events, str(error))
                    self.health.paused = self._source.paused

    def _try_commit(self) -> bool:
        """Keeps the batch if the store is busy or failing: some devices cannot send it again."""
        with suppress(StoreError):  # `flush` raises the same error, which the hub logs
            return self._flush_recorded()
        return False

    def _flush_recorded(self, *, wait: bool = True) -> bool:
        """False if it has to be tried again."""
        if not self._recorded_lock.acquire(wait):
            return False
        try:
            for recording, group in groupby(list(self._recorded), key=lambda each: each[0]):
                self._record(recording, [event for _, event in group])
        except SpoolFullError:
            return False
        finally:
            self._recorded_lock.release()
        return True

    def _record(self, recording: _Recording, events: list[Capture]) -> None:
        self._source.add_recorded(events, recording.ref, recording.track)
        with self._state_lock:
            del self._recorded[: len(events)]
            self._recorded_bytes -= sum(map(_size, events))
        if recording.ref is None and (
            audio := [each for each in events if isinstance(each, Audio)]
        ):
            # A device records nothing while all is quiet, so the holes between are no gaps.
            start = self._refilled.start if self._refilled else audio[0].at.timestamp()
            self._refilled = Span(start, audio[-1].at.timestamp() + audio[-1].seconds)


def _check(event: Capture) -> None:
    """Reject a bad event on its device's thread, before it reaches the threads that all share."""
    if not isinstance(event, Audio | Frame | Document):
        raise DeviceError(f"It gave a {type(event).__name__}, not Audio, a Frame or a Document")
    if event.at and (event.at.utcoffset() is None or event.at.year not in CAPTURE_YEARS):
        raise DeviceError("It gave a capture time with no time zone, or outside 1900 to 2200")


def _size(event: Capture) -> int:
    if isinstance(event, Document):
        return len(event.text)
    return len(event.pcm if isinstance(event, Audio) else event.jpeg)
