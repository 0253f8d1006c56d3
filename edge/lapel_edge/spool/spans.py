"""Arithmetic on spans of time, in seconds since 1970, and on the audio that fills them."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from lapel.memory import Interval
from lapel_bridge import SAMPLE_RATE

_INSTANT = 0.001


class Span(NamedTuple):
    start: float
    end: float

    @classmethod
    def instant(cls, at: float) -> "Span":
        """The span of a frame, or of any single moment."""
        return cls(at, at + _INSTANT)

    @classmethod
    def of_audio(cls, at: float, size: int) -> "Span":
        return cls(at, at + size / 2 / SAMPLE_RATE)

    @classmethod
    def of(cls, interval: Interval) -> "Span":
        return cls(interval.since.timestamp(), interval.until.timestamp())

    @property
    def moments(self) -> tuple[datetime, datetime]:
        return datetime.fromtimestamp(self.start, UTC), datetime.fromtimestamp(self.end, UTC)

    @property
    def seconds(self) -> float:
        return self.end - self.start

    def clipped(self, to: "Span") -> "Span":
        return Span(max(self.start, to.start), min(self.end, to.end))

    def without(self, cuts: Iterable["Span"]) -> list["Span"]:
        left, start = [], self.start
        for cut in merged(cuts):
            left.append(Span(start, min(cut.start, self.end)))
            start = max(start, cut.end)
        return [each for each in [*left, Span(start, self.end)] if each.seconds > 0]

    def bytes_of(self, part: "Span") -> slice:
        """Where a part of this span lies in its audio."""
        return slice(*(2 * round((at - self.start) * SAMPLE_RATE) for at in part.clipped(self)))

    def interval(self, source: str, reason: str = "") -> Interval:
        return Interval(*self.moments, source, reason)


def merged(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start <= joined[-1].end:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end))
        else:
            joined.append(span)
    return joined


def silenced(pcm: bytes, span: Span, cuts: Iterable[Span]) -> bytes:
    audio = bytearray(pcm)
    for cut in cuts:
        if cut.clipped(span).seconds > 0:
            place = span.bytes_of(cut)
            audio[place] = bytes(len(audio[place]))
    return bytes(audio)
