"""The date and time above a transcript, as meeting programs write them in many languages."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache

from lapel.text.word_lists import word_lists
from lapel_edge.media.capture_time import time_in_name

_LISTS = word_lists(__file__, "labels")
_DAY = r"(?<![\d:])(?P<day>\d\d?)(?:st|nd|rd|th|er|º|\.)?"
_MONTH = r"(?P<month>[^\W\d_]{3,14})\.?"
_YEAR = r"(?<!\d)(?P<year>(?:19[89]|20\d)\d)"
_WRITTEN = [
    re.compile(form)
    for form in (
        rf"{_DAY}[ -](?:de |of )?{_MONTH},?[ -](?:del? )?{_YEAR}(?!\d)",
        rf"\b{_MONTH} {_DAY},? {_YEAR}(?!\d)",
        rf"{_YEAR}\.? {_MONTH} {_DAY}(?![\d:])",
        rf"{_YEAR} ?[-/._年년] ?(?P<month>\d\d?) ?[-/._月월] ?(?P<day>\d\d?)(?!\d)",
        rf"{_DAY}\. ?(?P<month>\d\d?)\. ?{_YEAR}(?!\d)",
    )
]
_SLASHED = re.compile(
    r"(?:\b(?P<weekday>Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?(?<![\d/-])"
    r"(?P<one>\d\d?)[/-](?P<other>\d\d?)(?:[/-](?P<year>(?:20)?\d\d))?(?![\d/-])"
)
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_CLOCK = re.compile(
    r"[^\d•·|]{0,12}?(?P<hour>[01]?\d|2[0-3])[:._h](?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?"
    r"(?!\d)(?P<half> ?(?:[AaPp]\.? ?[Mm]\b\.?|dop\.|odp\.|de\.|du\.))?"
    r" ?\(?(?:(?:GMT|UTC)?(?P<offset>[+-](?:1[0-4]|0?\d))(?::?(?P<minutes>[0-5]\d))?(?![\d:])"
    r"|(?P<zone>[A-Z]{2,4}[TC]|Z)\b)?"
)
_AFTERNOON = re.compile(r"(?<![^\W\d])(?:p\.? ?m|odp\.|du\.)|午後|下午|오후", re.IGNORECASE)
_MORNING = re.compile(r"\d ?(?:a\.? ?m|dop\.|de\.)|午前|上午|오전", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Dated:
    days: Sequence[date]
    """Two, if the day and the month could be either way round."""
    after: str
    position: int
    """In its line. A title may name another day, and the meeting's own begins a line."""


def time_in_heading(lines: Sequence[str], zone: tzinfo) -> datetime | None:
    found = sorted(
        (each for line in lines for each in _dates(line) if len(each.days) == 1),
        key=lambda each: each.position,
    )
    stamped = time_in_name("\n".join(lines), zone)
    if not found:
        return stamped
    (day,) = found[0].days
    for each in found:
        if day in each.days and (clock := _CLOCK.match(each.after)):
            return _at(day, clock, zone)
    return stamped if stamped and stamped.date() == day else datetime.combine(day, time(), zone)


def has_ambiguous_date(lines: Sequence[str]) -> bool:
    return any(len(each.days) > 1 for line in lines for each in _dates(line))


def has_date(line: str) -> bool:
    return any(_dates(line))


def _dates(line: str) -> Iterator[_Dated]:
    for match in (each for form in _WRITTEN for each in form.finditer(line)):
        with suppress(ValueError):
            day = date(int(match["year"]), _month(match["month"]), int(match["day"]))
            yield _Dated([day], line[match.end() :], match.start())
    for match in _SLASHED.finditer(line):
        if days := _slashed(match):
            yield _Dated(days, line[match.end() :], match.start())


@cache
def _month(word: str) -> int:
    """0 if it is no month's name."""
    if word.isdigit():
        return int(word)
    import dateparser

    found = dateparser.parse(
        f"15 {word} 2020",
        languages=_LISTS["languages"].split(),
        settings={"STRICT_PARSING": True, "PARSERS": ["absolute-time"]},
    )
    return found.month if found and (found.day, found.year) == (15, 2020) else 0


def _slashed(match: re.Match[str]) -> list[date]:
    """The days that `4/5/26` may be. Otter's `Tue, 4/21` is the latest such Tuesday."""
    one, other, weekday = int(match["one"]), int(match["other"]), match["weekday"]
    tomorrow = datetime.now(UTC).date() + timedelta(days=1)
    if match["year"]:
        year = 2000 + int(match["year"][-2:])
        readings = [(year, one, other), (year, other, one)]
    elif weekday:
        readings = [(tomorrow.year - back, one, other) for back in range(12)]
    else:
        return []
    days = set()
    for reading in readings:
        with suppress(ValueError):
            days.add(date(*reading))
    fitting = sorted(day for day in days if weekday in (None, _WEEKDAYS[day.weekday()]))
    return fitting if match["year"] else [day for day in fitting if day <= tomorrow][-1:]


def _at(day: date, clock: re.Match[str], zone: tzinfo) -> datetime:
    hour = int(clock["hour"])
    if _AFTERNOON.search(clock[0]):
        hour = hour % 12 + 12
    elif hour == 12 and _MORNING.search(clock[0]):
        hour = 0
    at = datetime.combine(day, time(hour, int(clock["minute"]), int(clock["second"] or 0)), zone)
    if offset := clock["offset"]:
        ahead = timedelta(hours=int(offset), minutes=int(offset[0] + (clock["minutes"] or "0")))
        return at.replace(tzinfo=timezone(ahead))
    # The hub's own abbreviation comes first: IST is used in India, Ireland and Israel.
    if clock["zone"] and clock["zone"] != at.tzname():
        import dateparser

        known = dateparser.parse(f"{at:%Y-%m-%d %H:%M} {clock['zone']}", languages=["en"])
        if known and (ahead_of_utc := known.utcoffset()) is not None:
            return at.replace(tzinfo=timezone(ahead_of_utc))
    return at
