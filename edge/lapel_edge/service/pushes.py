"""Audio and frames that a client sends to the hub, usually with no time of their own."""

import threading
from dataclasses import dataclass
from datetime import datetime

from lapel_bridge import Audio, Frame
from lapel_edge.service.dating import Dating
from lapel_edge.service.muting import Barred
from lapel_edge.service.recorder import Recorder
from lapel_edge.service.segments import BYTES_A_SECOND, Channel, Medium
from lapel_edge.service.spans import Span
from lapel_edge.service.spool import SpoolFullError

__all__ = ["Pushes", "Receipt", "SpoolFullError"]

_SOURCES_KEPT = 100
_LATE = 1.5
"""Seconds by which the network may delay audio that follows on from the last."""


@dataclass(frozen=True, slots=True)
class Receipt:
    at: datetime
    """The capture time that it was given."""
    muted: bool
    """All of it was dropped, as it falls in muted time."""


class Pushes:
    """Each call returns once the data is durable, or raises `SpoolFullError` and keeps none."""

    def __init__(self, recorder: Recorder, barred: Barred, dating: Dating) -> None:
        self._recorder = recorder
        self._barred = barred
        self._dating = dating
        self._turn = threading.Lock()
        self._ends: dict[str, float] = {}
        """Where each source's audio ends, muted audio included, in seconds of uptime."""

    def audio(self, source: str, pcm: bytes, at: datetime | None = None) -> Receipt:
        """With `at` it is a recording, of which the hub takes no second copy."""
        seconds = len(pcm) / BYTES_A_SECOND
        if at:
            return self._recorded(source, Audio(at, pcm), Span.of_audio(at.timestamp(), len(pcm)))
        with self._turn:
            now = self._dating.now()
            booted = now.timestamp() - self._dating.clock.uptime()
            known = self._ends.get(source)
            previous = (
                self._recorder.latest(source, Medium.AUDIO) if known is None else booted + known
            )
            start = self._start(previous, now.timestamp(), seconds)
            receipt = Receipt(datetime.fromtimestamp(start, now.tzinfo), self._barred.at(now))
            if not receipt.muted:
                arrived = now.timestamp() if start + seconds > now.timestamp() + _LATE else None
                self._recorder.record(Channel(source=source), [Audio(receipt.at, pcm)], arrived)
            # Muted audio takes up no time to come, or it would push later speech ahead.
            end = max(now.timestamp(), previous or 0) if receipt.muted else start + seconds
            self._ends.pop(source, None)
            self._ends = dict([*self._ends.items(), (source, end - booted)][-_SOURCES_KEPT:])
        return receipt

    def frame(self, source: str, jpeg: bytes, at: datetime | None = None) -> Receipt:
        if at:
            return self._recorded(source, Frame(at, jpeg), Span.instant(at.timestamp()))
        now = self._dating.now()
        self._recorder.record(Channel(source=source), [Frame(now, jpeg)])
        return Receipt(now, self._barred.at(now))

    def _recorded(self, source: str, event: Audio | Frame, span: Span) -> Receipt:
        with self._turn:
            self._recorder.record(Channel(source=source, recorded=True), [event])
        return Receipt(event.at, not span.without(self._barred.within(span)))

    def _start(self, previous: float | None, now: float, seconds: float) -> float:
        """It is taken to end as it arrives, unless that would overlap the audio before it."""
        start = now - seconds
        if previous is not None and abs(start - previous) <= _LATE:
            return previous
        # It does not run on from the last, so nothing says that it was captured during a mute.
        muted = self._barred.within(Span(start, now))
        return max(start, previous or start, *(each.end for each in muted))
