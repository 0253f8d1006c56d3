"""The thread that takes in the spool: live speech first, then recordings, documents, pictures."""

import logging
import math
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial

from lapel import StoreError
from lapel.memory import IntervalKind
from lapel_edge.pipeline.audio_stream import SpooledAudioStream
from lapel_edge.pipeline.streams import DocumentStream, FrameStream, OvertakenError, SpoolStream
from lapel_edge.spool.arrivals import MAYBE_MUTED
from lapel_edge.spool.context import HubContext
from lapel_edge.spool.queue import Lane
from lapel_edge.spool.retry import Backoff, described, is_the_hubs
from lapel_edge.spool.segments import Medium, Segment

_log = logging.getLogger(__name__)

TRIES = 3
"""How often a segment may fail by itself before it is set aside."""

_MOST_STREAMS = 8
_LONGEST_DELAY = 300.0
_CATCH_UP_SECONDS = 30.0
SET_ASIDE = "it could not be taken in, and was set aside"
_STREAMS: dict[Medium, Callable[[HubContext, Lane], SpoolStream]] = {
    Medium.AUDIO: SpooledAudioStream,
    Medium.DOCUMENT: DocumentStream,
    Medium.FRAME: FrameStream,
}


@dataclass(slots=True)
class _Trouble:
    """A lane's failures. Kept in memory only, so a killed process does not count as one."""

    reason: str = ""
    not_before: float = 0.0
    backoff: Backoff = field(default_factory=partial(Backoff, _LONGEST_DELAY))
    suspects: list[Segment] = field(default_factory=list)
    """The segments being read at a failure. Each is now taken in alone, to find the faulty one."""
    failures: int = 0


class PipelineWorker:
    def __init__(
        self, context: HubContext, free: Callable[[Collection[Lane]], list[Lane]] = list
    ) -> None:
        """`free` picks the lanes that need not wait for anything."""
        self.hurry = threading.Event()
        """While this is set, a stream stores what it holds without waiting for more."""
        self.is_idle = False
        """Whether it found nothing to do when it last looked."""
        self._context = context
        self._spool = context.spool
        self._free = free
        self._streams: dict[Lane, SpoolStream] = {}
        self._troubles: dict[Lane, _Trouble] = {}
        self._next_catch_up = 0.0

    @property
    def trouble(self) -> str | None:
        return next((each.reason for each in list(self._troubles.values())), None)

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            self._spool.grown.clear()
            if not self.step():
                self._spool.grown.wait(1)

    def step(self) -> bool:
        """Do the most urgent small piece of work. False if there is none."""
        if time.monotonic() >= self._next_catch_up:
            self._catch_up()
        for each in filter(self._is_gathering, self._spool.lanes()):
            self._guarded(each, partial(self._date_bursts, each))
        lanes = self._free(self._spool.lanes())
        lane = min(filter(self._has_work, lanes), key=self._rank, default=None)
        self.is_idle = lane is None
        if lane is None:
            return False
        if lane not in self._streams and len(self._streams) >= _MOST_STREAMS:
            resting = min(self._streams.values(), key=lambda stream: stream.last_read)
            self._guarded(resting.lane, resting.finish)
            self._streams.pop(resting.lane, None)
        else:
            self._guarded(lane, partial(self._work_on, lane))
        return True

    def _is_gathering(self, lane: Lane) -> bool:
        """Whether its oldest unread segment waits for its burst to be dated."""
        trouble, stream = self._troubles.get(lane), self._streams.get(lane)
        if trouble and time.monotonic() < trouble.not_before:
            return False
        return isinstance(stream, SpooledAudioStream) and stream.awaits_burst

    def _date_bursts(self, lane: Lane) -> None:
        now = math.inf if self.hurry.is_set() else self._context.clock_corrector.seconds()
        for span in self._context.recorder.date_bursts(lane, now):
            gap = span.interval(lane[1].source, MAYBE_MUTED)
            self._context.memory.coverage.add(IntervalKind.MISSED, gap)

    def _catch_up(self) -> None:
        """Filing that a kill cut off, or that failed, must not wait for somebody to speak."""
        try:
            if self._context.memory.filing.is_behind:
                self._context.memory.catch_up()
        except Exception as error:  # noqa: BLE001 (the turns are safe, and capture goes on)
            _log.warning("Filing will be tried again: %s", described(error))
        self._next_catch_up = time.monotonic() + _CATCH_UP_SECONDS

    def _has_work(self, lane: Lane) -> bool:
        if trouble := self._troubles.get(lane):
            if time.monotonic() < trouble.not_before:
                return False
            if trouble.suspects:
                return True
        stream = self._streams.get(lane)
        return stream is None or bool(stream.unread()) or stream.is_due() or self._hurries(stream)

    def _hurries(self, stream: SpoolStream) -> bool:
        return self.hurry.is_set() and stream.holds

    def _rank(self, lane: Lane) -> tuple[int, bool, str]:
        first = self._spool.after(lane, None)
        return list(Medium).index(lane[0]), lane[1].recorded, first.name if first else ""

    def _work_on(self, lane: Lane) -> None:
        if lane not in self._streams:
            self._streams[lane] = _STREAMS[lane[0]](self._context, lane)
        stream, trouble = self._streams[lane], self._troubles.get(lane)
        if trouble and trouble.suspects:
            self._spool.close(lane[1])
            while stream.unread() is trouble.suspects[0]:
                stream.read(trouble.suspects[0])
            stream.finish()
            trouble.suspects, trouble.failures = trouble.suspects[1:], 0
        elif segment := stream.unread():
            stream.read(segment)
        elif self._hurries(stream):
            stream.finish()
        else:
            stream.release()
        if trouble and not trouble.suspects and stream.has_stored:
            del self._troubles[lane]

    def _guarded(self, lane: Lane, work: Callable[[], None]) -> None:
        try:
            work()
        except OvertakenError:
            del self._streams[lane]
        except Exception as error:  # noqa: BLE001 (whatever one recording does, the hub goes on)
            self._fail(lane, self._streams.pop(lane, None), error)
        if self._spool.after(lane, None) is None:
            self._troubles.pop(lane, None)

    def _fail(self, lane: Lane, stream: SpoolStream | None, error: Exception) -> None:
        trouble = self._troubles.setdefault(lane, _Trouble())
        reason, waiting = described(error), self._spool.waiting(lane)
        if reason != trouble.reason:
            _log.warning("Could not take in %s from %s: %s", lane[0], lane[1].source, reason)
        trouble.reason = reason
        trouble.suspects = [each for each in trouble.suspects if each in waiting]
        if is_the_hubs(error) or stream is None:
            trouble.not_before = time.monotonic() + trouble.backoff.next()
        elif not trouble.suspects:
            trouble.suspects = waiting[: stream.in_hand + 1]
        elif (failures := trouble.failures + 1) < TRIES:
            trouble.failures, trouble.not_before = failures, time.monotonic() + failures
        else:
            trouble.failures = 0
            self._set_aside(trouble)

    def _set_aside(self, trouble: _Trouble) -> None:
        segment = trouble.suspects[0]
        source = segment.header.channel.source
        gap = self._context.clock_corrector.clock_state.span(segment).interval(source, SET_ASIDE)
        try:
            self._context.memory.coverage.add(IntervalKind.MISSED, gap)
            self._spool.remove([segment], aside=True)
        except (StoreError, OSError) as error:
            trouble.reason = described(error)
            trouble.not_before = time.monotonic() + trouble.backoff.next()
        else:
            del trouble.suspects[0]
            _log.warning("Set aside %s from %s; see `lapel status`", segment.medium, source)
