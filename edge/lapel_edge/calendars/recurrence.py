"""The times at which an event takes place. dateutil expands the rules, on the wall clock."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import islice
from typing import Any

from dateutil.rrule import rrulestr
from icalendar import Component, vRecur

from lapel.errors import InputError
from lapel.types.inputs import CAPTURE_YEARS
from lapel.types.kinds import Occurrence

YEARS_AHEAD = 2
MOST_OCCURRENCES = 1500
_LONGEST = timedelta(days=20_000)
_MOST_STEPS = 100_000
_CYCLE = 400  # years, after which dates fall on the same weekdays again
_TOO_OFTEN = "repeats more often than Lapel follows, which is hourly"


@dataclass(frozen=True, slots=True)
class Clock:
    """How a calendar's times are read."""

    zone: tzinfo
    """The wearer's, for all-day events."""
    floating: tzinfo
    """For times that name no zone."""
    now: datetime

    @property
    def month(self) -> datetime:
        """Repeats are counted from here, so that a series changes monthly and not daily."""
        return datetime(self.now.year, self.now.month, 1, tzinfo=self.zone)

    def moment(self, value: date, zone_name: str | None = None) -> datetime:
        if not isinstance(value, datetime):
            return datetime.combine(value, time(), self.zone)
        if value.tzinfo is None and zone_name:
            raise InputError("has a time zone that neither Lapel nor the file defines")
        return value if value.tzinfo else value.replace(tzinfo=self.floating)

    def of(self, event: Component, name: str) -> datetime:
        if name not in event:
            raise InputError(f"has no {name} that can be read")
        return self.moment(event.get(name).dt, event[name].params.get("TZID"))


def is_all_day(event: Component) -> bool:
    by_outlook = str(event.get("X-MICROSOFT-CDO-ALLDAYEVENT", "")).upper() == "TRUE"
    return by_outlook or not isinstance(event.get("DTSTART").dt, datetime)


def listed(event: Component, name: str) -> list[Any]:
    """A property that may be given any number of times."""
    value = event.get(name, [])
    return value if isinstance(value, list) else [value]


def occurrences(event: Component, clock: Clock) -> list[Occurrence]:
    """Up to `YEARS_AHEAD`, and of a longer series the `MOST_OCCURRENCES` nearest to now."""
    first = clock.of(event, "DTSTART")
    if first.year not in CAPTURE_YEARS and "RRULE" not in event:
        raise InputError("is not in the years 1900 to 2200")
    horizon = clock.month.replace(year=clock.month.year + YEARS_AHEAD)
    starts = [
        first,
        *(e for rule in listed(event, "RRULE") for e in _repeats(rule, first, horizon)),
    ]
    extra = list(_dates(event, "RDATE", first, clock))
    excluded = {start.timestamp() for start, _ in _dates(event, "EXDATE", first, clock)}
    days_off = {e.dt for each in listed(event, "EXDATE") for e in each.dts if type(e.dt) is date}
    length = _Length.of(event, first, clock)
    found = {
        int(start.timestamp()): int(end.timestamp()) if end else length.after(start)
        for start, end in (*((each, None) for each in starts), *extra)
        if start.timestamp() not in excluded and start.date() not in days_off
        if start.year in CAPTURE_YEARS
    }
    middle = clock.month.timestamp()
    nearest = sorted(found, key=lambda start: abs(start - middle))[:MOST_OCCURRENCES]
    return [(e, min(max(e, found[e]), e + int(_LONGEST.total_seconds()))) for e in sorted(nearest)]


@dataclass(frozen=True, slots=True)
class _Length:
    """Days are counted on the wall clock, and seconds as they pass: a day may have 23 hours."""

    days: int
    seconds: int

    @classmethod
    def of(cls, event: Component, first: datetime, clock: Clock) -> "_Length":
        if "DURATION" in event and "DTEND" not in event:
            length: timedelta = event.get("DURATION").dt
            if length > _LONGEST:
                raise InputError("lasts too long")
            return cls(length.days, length.seconds)
        end = clock.of(event, "DTEND") if "DTEND" in event else first
        if end - first > _LONGEST:
            raise InputError("lasts too long")
        if is_all_day(event):
            return cls(max((end.date() - first.date()).days, 1), 0)
        return cls(0, int(end.timestamp() - first.timestamp()))

    def after(self, start: datetime) -> int:
        return int((start + timedelta(days=self.days)).timestamp()) + self.seconds


def _dates(
    event: Component, name: str, first: datetime, clock: Clock
) -> Iterator[tuple[datetime, datetime | None]]:
    """Each with its end, if it is given as a period. What it leaves unsaid is as for `first`."""
    for line in listed(event, name):
        for each in line.dts:
            start, end = each.dt if isinstance(each.dt, tuple) else (each.dt, None)
            if not isinstance(start, datetime):
                start = datetime.combine(start, first.time())
            start = start if start.tzinfo else start.replace(tzinfo=first.tzinfo)
            yield start, start + end if isinstance(end, timedelta) else end and clock.moment(end)


def _repeats(rule: vRecur, first: datetime, horizon: datetime) -> Iterator[datetime]:
    """dateutil looks for the next match until the year 9999, even if there can be none, as for 30
    February. So the rule is run some whole cycles later, where that search soon ends.
    """
    last = min(horizon, _until(rule, first) or horizon)
    shift = (date.max.year - max(first.year, horizon.year) - 1) // _CYCLE * _CYCLE
    start = first.replace(year=first.year + shift, tzinfo=None)
    matches = iter(rrulestr(_checked(rule), dtstart=start))
    for match in islice(matches, _MOST_STEPS):
        moment = match.replace(year=match.year - shift, tzinfo=first.tzinfo)
        if moment > last:
            return
        yield moment
    if next(matches, None):
        raise InputError(_TOO_OFTEN)


def _checked(rule: vRecur) -> str:
    """The rule without its UNTIL, whose zone dateutil is stricter about than calendars are."""
    (frequency,) = rule["FREQ"]
    is_finer = any(len(rule.get(part, ())) > 1 for part in ("BYMINUTE", "BYSECOND"))
    if frequency in ("SECONDLY", "MINUTELY") or is_finer:
        raise InputError(_TOO_OFTEN)
    if int(rule.get("INTERVAL", [1])[0]) < 1 or (frequency == "HOURLY" and "BYSETPOS" in rule):
        raise InputError("has a rule for its repeats that cannot be followed")
    parts = {name: value for name, value in rule.items() if name != "UNTIL" and name[:2] != "X-"}
    text: str = vRecur(parts).to_ical().decode()  # type: ignore[no-untyped-call]
    return text


def _until(rule: vRecur, first: datetime) -> datetime | None:
    if "UNTIL" not in rule:
        return None
    until = rule["UNTIL"][0]
    moment = until if isinstance(until, datetime) else datetime.combine(until, time.max)
    return moment if moment.tzinfo else moment.replace(tzinfo=first.tzinfo)
