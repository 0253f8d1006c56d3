"""The time that must not be stored: muted by hand, in quiet hours, or forgotten in advance."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from lapel import InputError, Memory
from lapel.memory import FOREVER, Interval, IntervalKind
from lapel.memory.coverage import Coverage
from lapel.settings import Settings
from lapel.sync.mutes import RANGE
from lapel_edge.spool.spans import Span, merged

AT_ONCE = "at once"
"""The source of a mute that began when it was asked for, and so by the hub's clock."""
_INSTANT = timedelta(microseconds=1)
_UNMUTED = "unmuted"
_UNMUTES_KEPT = 100


def mute(memory: Memory, now: datetime, seconds: float | None = None) -> None:
    """From now, for a time or until `unmute`. It shortens no other mute."""
    until = FOREVER if seconds is None else now.astimezone(UTC) + timedelta(seconds=seconds)
    memory.coverage.add(IntervalKind.MUTED, Interval(now, until, AT_ONCE))


def mute_anew(memory: Memory, now: datetime, seconds: float | None = None) -> None:
    """Like `mute`, but it replaces an earlier `mute`. Muted ranges stay."""
    with memory.transaction():
        memory.coverage.remove(IntervalKind.MUTED, Interval(now, FOREVER, AT_ONCE))
        mute(memory, now, seconds)


def mute_as_spoken(memory: Memory, at: datetime, seconds: float | None) -> Interval:
    """A spoken mute. It may be transcribed late, so it ends at any `unmute` given since `at`."""
    until = FOREVER if seconds is None else at.astimezone(UTC) + timedelta(seconds=seconds)
    later = (
        datetime.fromtimestamp(each, UTC) for each in _unmutes(memory) if each > at.timestamp()
    )
    muted = Interval(at, min([until, *later]), AT_ONCE)
    memory.coverage.add(IntervalKind.MUTED, muted)
    return muted


def _unmutes(memory: Memory) -> list[float]:
    return list(json.loads(memory.state.get(_UNMUTED) or "[]"))


def unmute(memory: Memory, now: datetime) -> None:
    """End each mute that holds now. Later ranges and quiet hours stay."""
    with memory.transaction():
        for since, until, id in memory.coverage.muted_ranges(now):
            if since <= now:
                memory.coverage.cancel_range(id, Interval(now, until))
        for each in memory.coverage.within(IntervalKind.MUTED, now, now + _INSTANT):
            memory.coverage.remove(IntervalKind.MUTED, Interval(now, each.until, each.source))
        # An `AT_ONCE` mute that starts in the future was set before the clock went back.
        memory.coverage.remove(IntervalKind.MUTED, Interval(now, FOREVER, AT_ONCE))
        earlier = [each for each in _unmutes(memory) if each < now.timestamp()]
        memory.state.set(_UNMUTED, json.dumps([*earlier, now.timestamp()][-_UNMUTES_KEPT:]))


def unmute_range(memory: Memory, since: datetime, until: datetime) -> None:
    with memory.transaction():
        for source in (AT_ONCE, RANGE):
            memory.coverage.remove(IntervalKind.MUTED, Interval(*_ordered(since, until), source))


def _ordered(since: datetime, until: datetime) -> tuple[datetime, datetime]:
    if since.timestamp() >= until.timestamp():
        raise InputError("The range ends before it starts")
    return since, until


@dataclass(slots=True)
class ExcludedTime:
    """Reads the store at each call, so that it follows what other processes do."""

    coverage: Coverage
    settings: Settings

    def within(self, span: Span) -> list[Span]:
        """The excluded parts of a span, in order."""
        since, until = span.moments
        stored = [
            *self._stored(IntervalKind.MUTED, span),
            *self._stored(IntervalKind.FORGOTTEN, span),
        ]
        clipped = (each.clipped(span) for each in [*stored, *self._quiet(since, until)])
        return merged(each for each in clipped if each.seconds > 0)

    def cuts(self, span: Span, arrived: float | None) -> list[Span]:
        """What to cut from capture. See `SegmentHeader.arrived`.

        Audio that is dated ahead is muted by its time of arrival, so a later mute spares it.
        """
        if arrived is None:
            return self.within(span)
        if self.within(Span.instant(arrived)):
            return [span]
        return merged(each.clipped(span) for each in self._stored(IntervalKind.FORGOTTEN, span))

    def summary(self) -> object:
        """A value that changes whenever the excluded time does."""
        return self.coverage.summary(
            IntervalKind.MUTED, IntervalKind.FORGOTTEN
        ), self.settings.capture

    def at(self, moment: datetime) -> bool:
        return bool(self.within(Span.instant(moment.timestamp())))

    def until(self, now: datetime) -> datetime | None:
        """When the muted time around `now` ends; FOREVER past a year. None if it is not muted."""
        ahead = Span(now.timestamp(), now.timestamp() + 366 * 86400)
        if not self.at(now):
            return None
        end = self.within(ahead)[0].end
        return FOREVER if end == ahead.end else datetime.fromtimestamp(end, self.settings.zone)

    def _stored(self, kind: IntervalKind, span: Span) -> Iterator[Span]:
        return map(Span.of, self.coverage.within(kind, *span.moments))

    def _quiet(self, since: datetime, until: datetime) -> Iterator[Span]:
        if not (ranges := self.settings.capture.quiet):
            return
        zone = self.settings.zone
        day = since.astimezone(zone).date() - timedelta(days=1)
        while day <= until.astimezone(zone).date():
            for start, end in ranges:
                last_day = day + timedelta(days=end < start)
                yield Span(
                    datetime.combine(day, start, zone).timestamp(),
                    datetime.combine(last_day, end, zone).timestamp(),
                )
            day += timedelta(days=1)
