"""Audio and frames that a client sends to the hub, usually with no time of their own."""

import logging
import threading
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from lapel import StoreError
from lapel.memory import Interval, IntervalKind
from lapel_bridge import Audio, Frame
from lapel_edge.spool.context import HubContext
from lapel_edge.spool.queue import SpoolFullError
from lapel_edge.spool.segments import BYTES_A_SECOND, CaptureChannel, Medium
from lapel_edge.spool.spans import Span

__all__ = ["HttpFeeds", "PushResult", "SpoolFullError"]

_log = logging.getLogger(__name__)

_SOURCES_KEPT = 100
_LATE = 1.5
"""Seconds by which the network may delay audio that follows on from the last."""


@dataclass(frozen=True, slots=True)
class PushResult:
    at: datetime
    """The capture time that it was given."""
    muted: bool
    """All of it was dropped, as it falls in muted time."""


class HttpFeeds:
    """Each call returns once the data is durable, or raises `SpoolFullError` and keeps none.

    Each `sender` is a source of its own, even if another gives the same `source` as its name.
    """

    def __init__(self, context: HubContext) -> None:
        self._memory = context.memory
        self._recorder = context.recorder
        self._excluded = context.excluded
        self._clock_corrector = context.clock_corrector
        self._refused: dict[CaptureChannel, Interval] = {}
        """The gap of each source whose latest audio found no room."""
        self._turn = threading.Lock()
        self._ends: dict[CaptureChannel, float] = {}
        """Where each source's audio ends, muted audio included, in seconds of uptime."""

    def audio(
        self, source: str, pcm: bytes, at: datetime | None = None, sender: str | None = None
    ) -> PushResult:
        """With `at` it is a recording, of which the hub takes no second copy."""
        channel, seconds = CaptureChannel(source=source, track=sender), len(pcm) / BYTES_A_SECOND
        if at:
            return self._recorded(channel, Audio(at, pcm), Span.of_audio(at.timestamp(), len(pcm)))
        with self._turn:
            now = self._clock_corrector.now()
            booted = now.timestamp() - self._clock_corrector.clock.uptime()
            known = self._ends.get(channel)
            previous = (
                self._recorder.latest(channel, Medium.AUDIO) if known is None else booted + known
            )
            start = self._start(previous, now.timestamp(), seconds)
            receipt = PushResult(datetime.fromtimestamp(start, now.tzinfo), self._excluded.at(now))
            if not receipt.muted:
                self._live(channel, Audio(receipt.at, pcm), now.timestamp())
            # Muted audio takes up no time to come, or it would push later speech ahead.
            end = max(now.timestamp(), previous or 0) if receipt.muted else start + seconds
            self._ends.pop(channel, None)
            self._ends = dict([*self._ends.items(), (channel, end - booted)][-_SOURCES_KEPT:])
        return receipt

    def frame(
        self, source: str, jpeg: bytes, at: datetime | None = None, sender: str | None = None
    ) -> PushResult:
        channel = CaptureChannel(source=source, track=sender)
        if at:
            return self._recorded(channel, Frame(at, jpeg), Span.instant(at.timestamp()))
        now = self._clock_corrector.now()
        self._recorder.record(channel, [Frame(now, jpeg)])
        return PushResult(now, self._excluded.at(now))

    def _live(self, channel: CaptureChannel, audio: Audio, now: float) -> None:
        """Not every client sends again what was refused, so that is a gap until audio fills it."""
        span = Span.of_audio(audio.at.timestamp(), len(audio.pcm))
        arrived = now if span.end > now + _LATE else None
        try:
            self._recorder.record(channel, [audio], arrived)
        except SpoolFullError as error:
            self._refuse(channel, Span(span.start, now), str(error))
            raise
        if gap := self._refused.pop(channel, None):
            with suppress(StoreError), self._memory.transaction():
                self._memory.coverage.add(IntervalKind.MISSED, gap)
                self._memory.coverage.remove(IntervalKind.MISSED, span.interval(channel.source))

    def _refuse(self, channel: CaptureChannel, span: Span, reason: str) -> None:
        if earlier := self._refused.get(channel):
            span = Span(earlier.since.timestamp(), span.end)
        else:
            _log.warning("Capture from %s is paused: %s", channel.source, reason)
        self._refused[channel] = span.interval(channel.source, reason.partition(";")[0])
        with suppress(StoreError):  # the disk may be full; a later push writes it
            self._memory.coverage.add(IntervalKind.MISSED, self._refused[channel])

    def _recorded(self, channel: CaptureChannel, event: Audio | Frame, span: Span) -> PushResult:
        with self._turn:
            self._recorder.record(channel.model_copy(update={"recorded": True}), [event])
        return PushResult(event.at, not span.without(self._excluded.within(span)))

    def _start(self, previous: float | None, now: float, seconds: float) -> float:
        """It is taken to end as it arrives, unless that would overlap the audio before it."""
        start = now - seconds
        if previous is not None and abs(start - previous) <= _LATE:
            return previous
        # It does not run on from the last, so nothing says that it was captured during a mute.
        muted = self._excluded.within(Span(start, now))
        return max(start, previous or start, *(each.end for each in muted))
