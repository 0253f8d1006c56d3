"""The wearer's days and months. A day begins at the midnight of wherever the wearer then was."""

import calendar
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from itertools import pairwise

from lapel.errors import InputError
from lapel.memory import IntervalKind, Memory, Selection, micros
from lapel.sync.mutes import RANGE
from lapel.types.inputs import CAPTURE_YEARS
from lapel.types.records import Record

PARTS = {"morning": 0, "afternoon": 12, "evening": 18}
"""The hour at which each begins."""

_DAY = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class CalendarDay:
    date: date
    since: datetime
    until: datetime

    @property
    def zone(self) -> tzinfo:
        assert self.since.tzinfo
        return self.since.tzinfo

    def narrow(self, selection: Selection) -> Selection:
        return replace(selection, since=self.since, until=self.until)


@dataclass(frozen=True, slots=True)
class Month:
    first: date
    activity: dict[date, list[str]]
    """For each day, the `PARTS` in which anything was remembered."""
    muted: set[date]
    """The days that a muted range touches."""

    @property
    def previous(self) -> date | None:
        return _if_in_range(self.first - _DAY)

    @property
    def next(self) -> date | None:
        return _if_in_range(max(self.activity) + _DAY)


class Calendar:
    """Finds days and their bounds. Each call is a few index look-ups, however full the days are."""

    def __init__(self, memory: Memory) -> None:
        self._timeline = memory.timeline
        self._coverage = memory.coverage
        self._zone = memory.zone
        self.now = memory.now().astimezone(self._zone)

    @property
    def today(self) -> date:
        return self.now.date()

    def local(self, wall_time: datetime) -> datetime:
        """Give a naive time the wearer's UTC offset: that of the nearest record within a day."""
        guess = wall_time.replace(tzinfo=self._zone)
        if (nearest := self._timeline.nearest_time(guess, _DAY)) is None:
            return guess
        offset = nearest.utcoffset() or timedelta()
        # At home, prefer the zone to a fixed offset, since it knows when the clocks change.
        at_home = nearest.astimezone(self._zone).utcoffset() == offset
        return guess if at_home else guess.replace(tzinfo=timezone(offset))

    def day(self, day: date) -> CalendarDay:
        if not _if_in_range(day):
            raise InputError(f"Give a day from {CAPTURE_YEARS[0]} to {CAPTURE_YEARS[-1]}")
        return CalendarDay(day, self._midnight(day), self._midnight(day + _DAY))

    def day_of(self, record: Record) -> CalendarDay:
        """The day that holds a record: its own date, or the one beside it if the offset changed."""
        day = self.day(record.at.date())
        step = (micros(record.at) >= micros(day.until)) - (micros(record.at) < micros(day.since))
        return self.day(day.date + step * _DAY) if step else day

    def latest(self) -> CalendarDay:
        """Today, or the last day before it on which anything was remembered."""
        today = self.day(self.today)
        return self._day_or_none(self._timeline.last_before(today.until)) or today

    def before(self, day: CalendarDay) -> CalendarDay | None:
        """The nearest earlier day on which anything was remembered."""
        return self._day_or_none(self._timeline.last_before(day.since))

    def after(self, day: CalendarDay) -> CalendarDay | None:
        return self._day_or_none(self._timeline.first_from(day.until))

    def month(self, day: date) -> Month:
        first, length = day.replace(day=1), calendar.monthrange(day.year, day.month)[1]
        midnights = [self._midnight(first + n * _DAY) for n in range(length + 1)]
        days = list(pairwise(midnights))
        mutes = self._coverage.within(IntervalKind.MUTED, midnights[0], midnights[-1], RANGE)
        muted = {a.date() for a, b in days if any(m.since < b and a < m.until for m in mutes)}
        return Month(first, {a.date(): self._active_parts(a, b) for a, b in days}, muted)

    def _midnight(self, day: date) -> datetime:
        return self.local(datetime.combine(day, time()))

    def _day_or_none(self, record: Record | None) -> CalendarDay | None:
        return self.day_of(record) if record else None

    def _active_parts(self, since: datetime, until: datetime) -> list[str]:
        edges = [*(since + timedelta(hours=hour) for hour in PARTS.values()), until]
        found = self._timeline.any_between(edges)
        return [part for part, has_any in zip(PARTS, found, strict=True) if has_any]


def parse_day(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise InputError("Write a day as year, month and day, such as 2026-03-14") from None


def _if_in_range(day: date) -> date | None:
    return day if day.year in CAPTURE_YEARS else None
