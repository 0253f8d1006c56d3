"""What devices hand over goes to the spool, less the muted time and what the hub has had."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice

from lapel import Document
from lapel.memory import IntervalKind
from lapel_bridge import Audio, Frame
from lapel_edge.spool.clock_correction import ClockCorrector
from lapel_edge.spool.mutes import ExcludedTime
from lapel_edge.spool.queue import Lane, Spool, SpoolItem
from lapel_edge.spool.segments import BYTES_A_SECOND, CaptureChannel, Medium, Segment, SegmentHeader
from lapel_edge.spool.spans import Span

Capture = Audio | Frame | Document

_LONGEST_HOLE = 0.5
"""Seconds of lost audio that become silence, so that what follows keeps its time."""
_JITTER = 0.05
_SCRAP = 0.002


class Recorder:
    def __init__(self, spool: Spool, barred: ExcludedTime, dating: ClockCorrector) -> None:
        """`barred` should have its own connection: the worker's may be waiting for a lock."""
        self._spool = spool
        self._barred = barred
        self._dating = dating

    def record(
        self, channel: CaptureChannel, captured: Sequence[Capture], arrived: float | None = None
    ) -> None:
        """Durable on return, or `SpoolFullError` and none kept. See `SegmentHeader.arrived`."""
        entries = [
            kept for each in self._joined(channel, captured, arrived) for kept in self._kept(each)
        ]
        if entries:
            self._spool.append(entries)

    def latest(
        self, channel: CaptureChannel, *media: Medium, before: float = math.inf
    ) -> float | None:
        """Where a channel's live capture ends. Of frames, it knows only those in the spool."""

        spooled = [
            end
            for lane in self._spool.lanes()
            if lane[0] in media and _origin(lane[1]) == _origin(channel) and not lane[1].recorded
            for end in islice(self._ends(lane, before), 1)
        ]
        name = delivery(Medium.AUDIO, channel, self._spool.folder.key)
        stored = self._barred.coverage.last(IntervalKind.DELIVERED, name)
        return max([*spooled, *([stored.timestamp()] if stored else [])], default=None)

    def _ends(self, lane: Lane, before: float) -> Iterator[float]:
        """Of the segments that began before a time, the last first."""
        spans = map(self._dating.reckoning.span, reversed(self._spool.waiting(lane)))
        return (span.end for span in spans if span.start < before)

    def _joined(
        self, channel: CaptureChannel, captured: Iterable[Capture], arrived: float | None
    ) -> Iterator[SpoolItem]:
        """Audio comes in packets of milliseconds; the spool takes it in runs."""
        run, label = bytearray(), None
        for each in captured:
            if not isinstance(each, Audio):
                yield self._entry(channel, each)
                continue
            hole = each.at.timestamp() - (label.at.timestamp() if label else 0)
            hole -= len(run) / BYTES_A_SECOND
            if label is None or not -_JITTER < hole < _LONGEST_HOLE:
                if label:
                    yield SpoolItem(Medium.AUDIO, self._stamped(label), bytes(run))
                run, label = (
                    bytearray(),
                    SegmentHeader(channel=channel, at=each.at, arrived=arrived),
                )
            elif hole >= _JITTER:
                run += bytes(2 * round(hole * BYTES_A_SECOND / 2))
            run += each.pcm[: len(each.pcm) // 2 * 2]
        if label:
            yield SpoolItem(Medium.AUDIO, self._stamped(label), bytes(run))

    def _entry(self, channel: CaptureChannel, item: Frame | Document) -> SpoolItem:
        if isinstance(item, Frame):
            label = SegmentHeader(channel=channel, at=item.at, quarter_turns=item.quarter_turns)
            return SpoolItem(Medium.FRAME, self._stamped(label), item.jpeg)
        at: datetime = item.at or self._dating.now()
        named = {"speaker": item.speaker or channel.speaker, "ref": item.ref or channel.ref}
        label = SegmentHeader(channel=channel.model_copy(update=named), at=at, title=item.title)
        return SpoolItem(Medium.DOCUMENT, label, item.text.encode(errors="replace"))

    def _stamped(self, label: SegmentHeader) -> SegmentHeader:
        return label if label.channel.recorded else self._dating.stamped(label)

    def _kept(self, entry: SpoolItem) -> Iterator[SpoolItem]:
        if not entry.content:
            return
        if entry.medium is Medium.DOCUMENT:
            yield entry  # nobody's speech, and its id keeps it from being stored twice
            return
        at, audio = entry.label.at.timestamp(), entry.medium is Medium.AUDIO
        span = Span.of_audio(at, len(entry.content)) if audio else Span.instant(at)
        cuts = self._barred.cuts(span, entry.label.arrived)
        if entry.label.channel.recorded:
            cuts += self.had(entry.medium, entry.label.channel, span)
        if not cuts:
            yield entry
        elif audio:
            for part in span.without(cuts):
                if part.seconds > _SCRAP:
                    label = entry.label.later(part.start - span.start)
                    yield SpoolItem(entry.medium, label, entry.content[span.bytes_of(part)])

    def had(
        self, medium: Medium, channel: CaptureChannel, span: Span, before: Segment | None = None
    ) -> list[Span]:
        """What of that time the hub has had from this origin, or had `before` a segment."""
        # The spool first: the worker notes a delivery in the store before it removes the segment.
        spooled: list[Segment] = [
            segment
            for lane in self._spool.lanes()
            if lane[0] is medium and _origin(lane[1]) == _origin(channel)
            for segment in self._spool.waiting(lane)
            if before is None or segment.name < before.name
        ]
        asked = span.stretch(delivery(medium, channel, self._spool.folder.key))
        stored = self._barred.coverage.within(
            IntervalKind.DELIVERED, asked.since, asked.until, asked.source
        )
        had = [
            *map(self._dating.reckoning.span, spooled),
            *map(Span.of, stored),
        ]
        return [each for each in had if each.clipped(span).seconds > 0]


def delivery(medium: Medium, channel: CaptureChannel, key: bytes) -> str:
    """The name under which the store notes what it has had. It does not give a file's name away."""
    named = repr((medium.value, *_origin(channel))).encode()
    return hashlib.blake2b(named, key=key, digest_size=8, person=b"delivery").hexdigest()


def _origin(channel: CaptureChannel) -> tuple[str | None, ...]:
    """Capture of one origin and one time is the same capture."""
    return channel.source, channel.ref, *([channel.track] if channel.track else [])
