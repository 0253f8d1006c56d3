"""The last step of every capture: cut out muted time and duplicates, and spool the rest."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice

from lapel import Document
from lapel.memory import IntervalKind
from lapel_bridge import Audio, Frame
from lapel_edge.spool.arrivals import RETRIES, date_burst, finished_burst, place
from lapel_edge.spool.clock_correction import ClockCorrector
from lapel_edge.spool.mutes import ExcludedTime
from lapel_edge.spool.purge import blank
from lapel_edge.spool.queue import Lane, Spool, SpoolItem
from lapel_edge.spool.segments import BYTES_A_SECOND, CaptureChannel, Medium, Segment, SegmentHeader
from lapel_edge.spool.spans import Span

Capture = Audio | Frame | Document

_LONGEST_HOLE = 0.5
"""Seconds of lost audio that become silence, so that what follows keeps its time."""
_JITTER = 0.05
_SHORTEST_PART = 0.002


class Recorder:
    def __init__(
        self, spool: Spool, excluded: ExcludedTime, clock_corrector: ClockCorrector
    ) -> None:
        """`excluded` should have its own connection: the worker's may be waiting for a lock."""
        self._spool = spool
        self._excluded = excluded
        self._clock_corrector = clock_corrector

    def record(
        self, channel: CaptureChannel, captured: Sequence[Capture], arrived: float | None = None
    ) -> None:
        """Durable on return, or `SpoolFullError` and none kept. See `SegmentHeader.arrived`."""
        items = [
            kept for each in self._join(channel, captured, arrived) for kept in self._filter(each)
        ]
        if items:
            self._spool.append(items)

    def gather(self, channel: CaptureChannel, audio: Audio, arrived: float) -> None:
        """Spool a piece of a burst, which ends at `arrived` until `date_bursts` knows better."""
        header = SegmentHeader(channel=channel, at=audio.at, arrived=arrived, gathering=True)
        self._spool.append([SpoolItem(Medium.AUDIO, self._stamp(header), audio.pcm)])

    def date_bursts(self, lane: Lane, now: float) -> list[Span]:
        """Date those that have ended by `now`. Returns what was cut as it may have been muted."""
        clock_state, doubtful = self._clock_corrector.clock_state, []
        gathering = [each for each in self._spool.waiting(lane) if each.header.gathering]
        while found := finished_burst(gathering, clock_state, now):
            burst, span = found
            placed = place(span, self.latest(lane[1], Medium.AUDIO), self._excluded, RETRIES)
            at = placed.span.start
            for segment in burst if placed.cuts else ():
                blank(segment, at, placed.cuts)
                at += segment.seconds
            date_burst(burst, placed.span.start, clock_state)
            doubtful += placed.doubtful
            del gathering[: len(burst)]
        return doubtful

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
        names = self._delivery_names(Medium.AUDIO, channel)
        stored = (self._excluded.coverage.last(IntervalKind.DELIVERED, name) for name in names)
        return max([*spooled, *(each.timestamp() for each in stored if each)], default=None)

    def _delivery_names(self, medium: Medium, channel: CaptureChannel) -> list[str]:
        """Earlier releases named deliveries by the spool's own key."""
        folder = self._spool.folder
        return [delivery(medium, channel, key) for key in (folder.delivery_key, folder.key)]

    def blank_duplicates(self, session: str) -> None:
        """Deduplicate a locked session's recordings: it could not see what the hub had already."""
        for medium, channel in self._spool.lanes():
            for segment in self._spool.waiting((medium, channel)) if channel.recorded else ():
                if segment.name.endswith(session):
                    span = self._clock_corrector.clock_state.span(segment)
                    if cuts := self._delivered(medium, channel, span, before=segment):
                        blank(segment, span.start, cuts)

    def _ends(self, lane: Lane, before: float) -> Iterator[float]:
        """The end times of the segments that began before a time, newest first."""
        dated = (each for each in reversed(self._spool.waiting(lane)) if not each.header.gathering)
        spans = map(self._clock_corrector.clock_state.span, dated)
        return (span.end for span in spans if span.start < before)

    def _join(
        self, channel: CaptureChannel, captured: Iterable[Capture], arrived: float | None
    ) -> Iterator[SpoolItem]:
        """Audio comes in packets of milliseconds; the spool takes it in runs."""
        run, header = bytearray(), None
        for each in captured:
            if not isinstance(each, Audio):
                yield self._item(channel, each)
                continue
            hole = each.at.timestamp() - (header.at.timestamp() if header else 0)
            hole -= len(run) / BYTES_A_SECOND
            if header is None or not -_JITTER < hole < _LONGEST_HOLE:
                if header:
                    yield SpoolItem(Medium.AUDIO, self._stamp(header), bytes(run))
                run, header = (
                    bytearray(),
                    SegmentHeader(channel=channel, at=each.at, arrived=arrived),
                )
            elif hole >= _JITTER:
                run += bytes(2 * round(hole * BYTES_A_SECOND / 2))
            run += each.pcm[: len(each.pcm) // 2 * 2]
        if header:
            yield SpoolItem(Medium.AUDIO, self._stamp(header), bytes(run))

    def _item(self, channel: CaptureChannel, event: Frame | Document) -> SpoolItem:
        if isinstance(event, Frame):
            header = SegmentHeader(channel=channel, at=event.at, quarter_turns=event.quarter_turns)
            return SpoolItem(Medium.FRAME, self._stamp(header), event.jpeg)
        at: datetime = event.at or self._clock_corrector.now()
        named = {"speaker": event.speaker or channel.speaker, "ref": event.ref or channel.ref}
        header = SegmentHeader(channel=channel.model_copy(update=named), at=at, title=event.title)
        return SpoolItem(Medium.DOCUMENT, header, event.text.encode(errors="replace"))

    def _stamp(self, header: SegmentHeader) -> SegmentHeader:
        return header if header.channel.recorded else self._clock_corrector.stamp(header)

    def _filter(self, item: SpoolItem) -> Iterator[SpoolItem]:
        if not item.content:
            return
        if item.medium is Medium.DOCUMENT:
            yield item  # not speech, so not muted; its id keeps it from being stored twice
            return
        at, audio = item.header.at.timestamp(), item.medium is Medium.AUDIO
        span = Span.of_audio(at, len(item.content)) if audio else Span.instant(at)
        cuts = self._excluded.cuts(span, item.header.arrived)
        if item.header.channel.recorded:
            cuts += self._delivered(item.medium, item.header.channel, span)
        if not cuts:
            yield item
        elif audio:
            for part in span.without(cuts):
                if part.seconds > _SHORTEST_PART:
                    header = item.header.later(part.start - span.start)
                    yield SpoolItem(item.medium, header, item.content[span.bytes_of(part)])

    def _delivered(
        self, medium: Medium, channel: CaptureChannel, span: Span, before: Segment | None = None
    ) -> list[Span]:
        """What this origin has delivered around `span`, or had delivered `before` a segment."""
        # The spool first: the worker notes a delivery in the store before it removes the segment.
        spooled: list[Segment] = [
            segment
            for lane in self._spool.lanes()
            if lane[0] is medium and _origin(lane[1]) == _origin(channel)
            for segment in self._spool.waiting(lane)
            if before is None or segment.name < before.name
        ]
        stored = [
            each
            for name in self._delivery_names(medium, channel)
            for each in self._excluded.coverage.within(IntervalKind.DELIVERED, *span.moments, name)
        ]
        spans = [
            *map(self._clock_corrector.clock_state.span, spooled),
            *map(Span.of, stored),
        ]
        return [each for each in spans if each.clipped(span).seconds > 0]


def delivery(medium: Medium, channel: CaptureChannel, key: bytes) -> str:
    """The source name of an origin's `DELIVERED` intervals: a keyed hash, to hide file names."""
    named = repr((medium.value, *_origin(channel))).encode()
    return hashlib.blake2b(named, key=key, digest_size=8, person=b"delivery").hexdigest()


def _origin(channel: CaptureChannel) -> tuple[str | None, ...]:
    """Two captures with the same origin and the same time are duplicates."""
    return channel.source, channel.ref, *([channel.track] if channel.track else [])
