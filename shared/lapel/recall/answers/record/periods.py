"""The time that a question asks about: days, a part of a day, or "three hours ago"."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from lapel.text.dates import DateMention, Prefer, find_dates

Span = tuple[int, int]

_DAY = timedelta(days=1)
_LATELY = timedelta(days=14)
_SLACK = timedelta(minutes=30)
_HOURS = {
    "morning": (4, 12),
    "breakfast": (5, 11),
    "lunch": (11.5, 14.5),
    "lunchtime": (11.5, 14.5),
    "noon": (11.5, 13),
    "midday": (11.5, 13),
    "afternoon": (12, 18),
    "dinner": (17, 22),
    "supper": (17, 22),
    "evening": (17, 24),
    "night": (18, 28),
    "tonight": (17, 28),
}
_AMOUNTS = {"half an": 0.5, "a": 1, "an": 1, "a couple of": 2, "a few": 3, "several": 4} | {
    word: n
    for n, word in enumerate("one two three four five six seven eight nine ten".split(), 1)  # noqa: SIM905
} | {"twelve": 12, "fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50}  # fmt: skip
_AMOUNT = rf"(?P<amount>\d{{1,3}}(?:\.\d)?|{'|'.join(sorted(_AMOUNTS, key=len, reverse=True))})"
_UNIT = r"(?P<unit>h(?:ou)?r|min(?:ute)?)s?"
_AGO = re.compile(rf"\b(?:(?:about|around) )?{_AMOUNT} {_UNIT} (?:ago|back|earlier)\b")
_WITHIN = re.compile(rf"\b(?:last|past) (?:{_AMOUNT} )?{_UNIT}\b")
_JUST = re.compile(r"\bjust now\b|\ba (?:moment|little while) ago\b")
_PART = re.compile(rf"(?<!about )(?<!about the )\b(?:{'|'.join(_HOURS)})\b")
_CLOCK = re.compile(
    r"\b(?:(?:at|around) )?(?P<hour>[01]?\d|2[0-3])"
    r"(?:(?::(?P<minute>[0-5]\d))? ?(?P<half>[ap])\.?m\b\.?|:(?P<exact>[0-5]\d)\b)"
)
_RECENT = re.compile(r"\b(?:recently|lately|the other day)\b(?<!most recently)")
_SOON = re.compile(r"\b(?:coming up|upcoming|soon)\b")
_OWN = re.compile(r"\b(?:my|the) (?P<unit>day|week|weekend|month)\b|\b(?:earlier|later)\b")
_NEAREST = re.compile(r"\btonight\b|\b(?:this|last|my|at|over|during) (?:" + "|".join(_HOURS) + ")")
_BOUND = re.compile(r"\b(since|after|before|by)(?: (?:the|last|this))? $")
_RANGE = re.compile(r"\b(?:between .* and|to|through|until|till)(?: the)? $")


class UnclearTimeError(ValueError):
    """The question names a time that is not one period."""


@dataclass(frozen=True, slots=True)
class Period:
    since: datetime | None
    until: datetime | None
    """Exclusive."""
    name: str
    """As in "on Tuesday 3 March, in the morning"."""
    moment: datetime | None = None
    """Set if the question means one instant, and the period only allows for its vagueness."""

    def overlaps(self, start: datetime, end: datetime) -> bool:
        return (self.since or end) <= end and not (self.until and self.until <= start)

    def has_day(self, day: date) -> bool:
        zone = next(each.tzinfo for each in (self.since, self.until) if each)
        return self.overlaps(
            datetime.combine(day, time(), zone), datetime.combine(day, time.max, zone)
        )


def time_spans(text: str) -> list[Span]:
    """Where the text names a time."""
    lowered = _lowered(text)
    patterns = _AGO, _WITHIN, _JUST, _PART, _CLOCK, _RECENT, _OWN
    spans = [match.span() for pattern in patterns for match in pattern.finditer(lowered)]
    return spans + [(e.start, e.end) for e in _dates(lowered, date(2000, 6, 1), Prefer.PAST)]


def period_in(text: str, now: datetime, prefer: Prefer) -> Period | None:
    """None if it names no time. `prefer` tells which Friday is meant."""
    lowered = _lowered(text)
    period = _near_now(lowered, now) or _named(lowered, now, prefer)
    bounds = {bound[1] for at, _ in time_spans(text) if (bound := _BOUND.search(lowered[:at]))}
    if period is None or not bounds:
        return period
    if len(bounds) > 1:
        raise UnclearTimeError
    return _bounded(period, bounds.pop())


def days(first: date, last: date, now: datetime) -> Period:
    start, end = day_name(first, now), day_name(last, now)
    name = f"on {start}" if first == last else f"from {start} to {end}"
    return Period(_at(first, 0, now), _at(last, 24, now), name)


def day_name(day: date, now: datetime) -> str:
    """As in "Tuesday 3 March", with the year if it is far from now."""
    is_near = abs(day - now.date()) < timedelta(days=150)
    return f"{day:%A} {day.day} {day:%B}" + ("" if is_near else f" {day.year}")


def _lowered(text: str) -> str:
    """With every character in its place."""
    return text.replace("İ", "i").replace("’", "'").lower()


def _dates(lowered: str, today: date, prefer: Prefer) -> list[DateMention]:
    # In "Was I the first to speak?" or "the second in May", an ordinal is no day of the month.
    return [
        each
        for each in find_dates(lowered, today, prefer)
        if lowered[each.start : each.end] not in ("first", "second", "third")
    ]


def _named(lowered: str, now: datetime, prefer: Prefer) -> Period | None:
    mentions = _dates(lowered, now.date(), prefer)
    if not mentions and (own := _OWN.search(lowered)):
        words = {None: "today", "day": "today", "weekend": "at the weekend"}.get(own["unit"])
        (meant,) = find_dates(words or f"this {own['unit']}", now, prefer)
        mentions = [DateMention(*own.span(), meant.first, meant.last, True)]
    if not mentions:
        return _undated(lowered, now, prefer)
    first, last = mentions[0].first, mentions[0].last
    if others := [each for each in mentions if not each.first <= first <= last <= each.last]:
        if others[1:] or not _RANGE.search(lowered[: others[0].start]):
            raise UnclearTimeError
        last = others[0].last
        first -= timedelta(weeks=1) * (first > last)  # "from Friday to Monday"
    if not 1 < first.year <= last.year < date.max.year:
        raise UnclearTimeError
    period = _part_of(first, lowered, now) if first == last else None
    if first != last and (_PART.search(lowered) or _CLOCK.search(lowered)):
        raise UnclearTimeError
    return period or days(first, last, now)


def _near_now(lowered: str, now: datetime) -> Period | None:
    if match := _AGO.search(lowered):
        ago = _length(match)
        slack = max(ago / 3, _SLACK / 2) * (2 if match["amount"] in ("a few", "several") else 1)
        return Period(now - ago - slack, now - ago + slack, match[0], now - ago)
    if match := _WITHIN.search(lowered):
        return Period(now - _length(match), None, f"in the {match[0]}")
    return Period(now - _SLACK, None, "just now", now) if _JUST.search(lowered) else None


def _length(match: re.Match[str]) -> timedelta:
    amount = _AMOUNTS.get(match["amount"] or "a") or float(match["amount"])
    return timedelta(hours=amount) if match["unit"][0] == "h" else timedelta(minutes=amount)


def _undated(lowered: str, now: datetime, prefer: Prefer) -> Period | None:
    today = now.date()
    if part := _part_of(today, lowered, now):
        if not (part.moment or _NEAREST.search(lowered)):  # "How often did we have lunch?"
            raise UnclearTimeError
        is_ahead = prefer is Prefer.PAST and part.since and part.since > now
        return _part_of(today - _DAY, lowered, now) if is_ahead else part
    if _RECENT.search(lowered):
        return days(today - _LATELY, today, now)
    return days(today, today + _LATELY, now) if prefer > 0 and _SOON.search(lowered) else None


def _part_of(day: date, lowered: str, now: datetime) -> Period | None:
    on = f"on {day_name(day, now)}"
    if clock := _CLOCK.search(lowered):
        hour = int(clock["hour"])
        hour = hour % 12 + 12 * (clock["half"] == "p") if clock["half"] else hour
        at = _at(day, hour + int(clock["minute"] or clock["exact"] or 0) / 60, now)
        return Period(at - _SLACK, at + _SLACK, f"{on} at about {at:%H:%M}", at)
    if part := _PART.search(lowered):
        start, end = _HOURS[part[0]]
        word = "evening" if part[0] == "tonight" else part[0]
        at_or_in = "in the" if word in ("morning", "afternoon", "evening") else "at"
        return Period(_at(day, start, now), _at(day, end, now), f"{on} {at_or_in} {word}")
    return None


def _bounded(period: Period, word: str) -> Period:
    ends = re.sub(r"^(?:on|from|in) ", "", period.name.replace(" about ", " ")).split(" to ")
    name = f"{word} {ends[0] if word in ('since', 'before') else ends[-1]}"
    start, end = period.since, period.until
    if word in ("before", "after") and start and end and end - start < _DAY / 2:
        day = days(start.date(), start.date(), start)  # "after lunch on Monday" ends with Monday
        if word == "after":
            return Period(period.moment or end, day.until, name)
        return Period(day.since, period.moment or start, name)
    if word in ("since", "after"):
        return Period(
            period.since if word == "since" else period.moment or period.until, None, name
        )
    return Period(None, period.moment or (period.since if word == "before" else period.until), name)


def _at(day: date, hours: float, now: datetime) -> datetime:
    return datetime.combine(day, time(), now.tzinfo) + timedelta(hours=hours)
