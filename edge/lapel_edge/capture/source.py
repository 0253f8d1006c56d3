"""The one path from a source of capture to the spool.

Every way in is an adapter over `CaptureSource`: `feed.py` for devices, `http_feed.py` for pushes.
A source dates what has no time of its own, and records a gap for what had to be dropped. The
`Recorder` behind it cuts out muted time and duplicates, and writes the rest to the spool.
"""

import logging
import math
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from lapel import Memory, StoreError
from lapel.memory import Interval, IntervalKind
from lapel_bridge import Audio, Frame
from lapel_edge.spool.arrivals import NETWORK_DELAY
from lapel_edge.spool.context import HubContext
from lapel_edge.spool.queue import SpoolFullError
from lapel_edge.spool.recorder import Capture
from lapel_edge.spool.segments import BYTES_A_SECOND, CaptureChannel, Medium
from lapel_edge.spool.spans import Span

_log = logging.getLogger(__name__)

UNREACHABLE = "the device was out of reach"
HUB_OFF = "the hub was not running"
SHORTEST_GAP = 2.0
"""Seconds. A shorter outage, or what is left of one, may be only the error of a device's clock."""

_MOST_UNWRITTEN_GAPS = 1000


@dataclass(frozen=True, slots=True)
class PushResult:
    at: datetime
    """The capture time that it was given."""
    muted: bool
    """All of it was dropped, as it falls in muted time."""


class CaptureSource:
    """One device, or one sender of pushes.

    What a call adds is durable on return. If it raises `SpoolFullError`, none of it is kept.
    The adapter must not let two calls of one method overlap: neither would see the other's
    capture, and both copies of a resend would be kept.
    """

    def __init__(self, context: HubContext, channel: CaptureChannel) -> None:
        self.gaps = GapTracker(context.memory, channel.source)
        self.paused: str | None = None
        """Why live capture is being dropped."""
        self._context = context
        self._channel = channel
        self._dropped_until: dict[type, float] = {}
        self._audio_end: float | None = None
        """Where undated audio ends so far, in seconds of uptime, which no clock step moves."""

    def move_to(self, context: HubContext) -> None:
        """Switch from the locked hub's context to the unlocked one's."""
        self._context = context
        self.gaps.move_to(context.memory)

    def add_live(self, events: Sequence[Audio | Frame], arrived: float | None = None) -> None:
        """Add events of one type, dated by the hub's clock. See `SegmentHeader.arrived`."""
        self._context.recorder.record(self._channel, events, arrived)
        if self._dropped_until.pop(type(events[-1]), None) and not self._dropped_until:
            _log.info("Capture from %s goes on", self._channel.source)
            self.paused = None

    def add_recorded(
        self, events: Sequence[Capture], ref: str | None = None, track: str | None = None
    ) -> None:
        """Add what another clock dated, less any time that the hub has had from the same origin."""
        origin = {"recorded": True, "ref": ref, "track": track or self._channel.track}
        self._context.recorder.record(self._channel.model_copy(update=origin), events)

    def add_undated_frame(self, jpeg: bytes) -> PushResult:
        now = self._context.clock_corrector.now()
        self.add_live([Frame(now, jpeg)])
        return PushResult(now, self._context.excluded.at(now))

    def add_undated_audio(self, pcm: bytes) -> PushResult:
        """Add live audio that ends as it arrives, or that continues the previous piece."""
        corrector, seconds = self._context.clock_corrector, len(pcm) / BYTES_A_SECOND
        now = corrector.now()
        arrived = now.timestamp()
        booted = arrived - corrector.clock.uptime()
        if self._audio_end is None:
            previous_end = self._context.recorder.latest(self._channel, Medium.AUDIO)
        else:
            previous_end = booted + self._audio_end
        start = self._start_of(seconds, arrived, previous_end)
        at = datetime.fromtimestamp(start, now.tzinfo)
        if muted := self._context.excluded.at(now):
            # Muted audio reserves no future time, or later speech would be dated ahead.
            end = max(arrived, previous_end or 0)
        else:
            self._add_or_refuse(Audio(at, pcm), arrived)
            end = start + seconds
        self._audio_end = end - booted
        return PushResult(at, muted)

    def add_burst_piece(self, pcm: bytes) -> PushResult:
        """Add audio from a sender that gathers it, and posts it in a burst of short pieces."""
        now = self._context.clock_corrector.now()
        arrived, muted = now.timestamp(), self._context.excluded.at(now)
        span = Span(arrived - len(pcm) / BYTES_A_SECOND, arrived)
        # Silence keeps a muted piece's place, by which the rest of its burst is dated.
        audio = Audio(
            datetime.fromtimestamp(span.start, now.tzinfo), bytes(len(pcm)) if muted else pcm
        )
        try:
            self._context.recorder.gather(self._channel, audio, arrived)
        except SpoolFullError as error:
            self._refuse(span, error)
            raise
        if self._dropped_until.pop(Audio, None) and not self._dropped_until:
            self.paused = None
        return PushResult(audio.at, muted)

    def drop(self, events: Sequence[Audio | Frame], reason: str) -> None:
        """Record a gap for live events of one type that could not be added."""
        last = events[-1]
        end = last.at.timestamp() + (last.seconds if isinstance(last, Audio) else 1)
        self._pause(type(last), Span(events[0].at.timestamp(), end), reason)

    def is_all_muted(self, event: Audio | Frame) -> bool:
        at = event.at.timestamp()
        span = Span.of_audio(at, len(event.pcm)) if isinstance(event, Audio) else Span.instant(at)
        return not span.without(self._context.excluded.within(span))

    def downtime_start(self, accounted: float, before: float = math.inf) -> float:
        """When the hub's previous run stopped capturing from this source.

        `accounted` is from that run's last report. After a kill, the spool holds later capture.
        """
        latest = self._context.recorder.latest(self._channel, *Medium, before=before)
        return max(accounted, latest or 0)

    def _start_of(self, seconds: float, arrived: float, previous_end: float | None) -> float:
        """Audio is taken to end on arrival, unless it would then overlap the previous piece."""
        start = arrived - seconds
        if previous_end is not None and abs(start - previous_end) <= NETWORK_DELAY:
            return previous_end
        # A new stream's start is a guess, so it is put after any mute rather than cut by it.
        muted = self._context.excluded.within(Span(start, arrived))
        return max(start, previous_end or start, *(each.end for each in muted))

    def _add_or_refuse(self, audio: Audio, arrived: float) -> None:
        """Not every client resends what was refused, so that is a gap until a resend fills it."""
        span = Span.of_audio(audio.at.timestamp(), len(audio.pcm))
        was_paused = Audio in self._dropped_until
        try:
            self.add_live([audio], arrived if span.end > arrived + NETWORK_DELAY else None)
        except SpoolFullError as error:
            self._refuse(Span(span.start, max(span.start, arrived)), error)
            raise
        if was_paused:
            with suppress(StoreError):
                self.gaps.remove(span)

    def _refuse(self, span: Span, error: SpoolFullError) -> None:
        self._pause(Audio, span, str(error))
        with suppress(StoreError):  # the disk may be full; a later push writes it
            self.gaps.write()

    def _pause(self, medium: type, dropped: Span, reason: str) -> None:
        """The gap runs on from the previous drop, until capture of this medium is added again."""
        reason = reason if medium is Audio else f"no pictures: {reason}"
        if medium not in self._dropped_until:
            _log.warning("Capture from %s is paused: %s", self._channel.source, reason)
        start = self._dropped_until.get(medium, dropped.start)
        self.gaps.note(Span(start, dropped.end), reason.partition(";")[0])
        self._dropped_until[medium], self.paused = dropped.end, reason


class GapTracker:
    """One source's gaps: the time in which it should have been capturing, and was not.

    `note` only buffers, since the store may be locked or on a full disk. `write` stores them.
    """

    def __init__(self, memory: Memory, source: str) -> None:
        self._memory = memory
        self._source = source
        self._lock = threading.Lock()
        self._unwritten: deque[Interval] = deque(maxlen=_MOST_UNWRITTEN_GAPS)

    def move_to(self, memory: Memory) -> None:
        self._memory = memory

    def note(self, span: Span, reason: str) -> None:
        new = span.interval(self._source, reason)
        with self._lock:
            last = self._unwritten[-1] if self._unwritten else None
            if last and last.reason == reason and last.since <= new.since <= last.until:
                self._unwritten[-1] = Interval(
                    last.since, max(last.until, new.until), last.source, reason
                )
            else:
                self._unwritten.append(new)

    def write(self) -> None:
        with self._lock:
            noted = list(self._unwritten)
        if noted:
            with self._memory.transaction():
                for each in noted:
                    self._memory.coverage.add(IntervalKind.MISSED, each)
            with self._lock:
                left = (each for each in self._unwritten if each not in noted)
                self._unwritten = deque(left, _MOST_UNWRITTEN_GAPS)

    def remove(self, span: Span) -> None:
        """Take this time out of the gaps, whatever their reason."""
        self.write()
        self._memory.coverage.remove(IntervalKind.MISSED, span.interval(self._source))

    def fill(self, span: Span) -> None:
        """Take this time out of the outages: the device has handed over its own recording of it."""
        self.write()
        coverage = self._memory.coverage
        with self._memory.transaction():
            for gap in coverage.within(IntervalKind.MISSED, *span.moments, self._source):
                if gap.reason in (UNREACHABLE, HUB_OFF):
                    coverage.discard(IntervalKind.MISSED, gap)
                    for left in Span.of(gap).without([span]):
                        if left.seconds >= SHORTEST_GAP:
                            remaining = left.interval(self._source, gap.reason)
                            coverage.add(IntervalKind.MISSED, remaining)
