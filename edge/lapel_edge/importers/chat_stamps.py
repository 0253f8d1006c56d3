"""The date and time that begin each message of a chat, as the phone's locale writes them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import pairwise

from lapel.text.word_lists import word_lists
from lapel_edge.importers.items import DateOrder

_PERIODS = {
    word: period
    for period, words in word_lists(__file__, "whatsapp")["periods"].items()
    for word in words.split()
}
_DATE = (
    r"(?P<a>\d{1,4})(?P<mark>[-/.年]) ?(?P<b>\d\d?)[-/.月] ?(?P<c>\d{1,4})[.日]?"
    r"(?: (?:BE|[гр]\.))?"
)
_WORDS = r"[^\d\[\]:,،]{1,20}?"
_CLOCK = (
    rf"(?P<before>{_WORDS})??(?P<hour>\d\d?)(?:[:.]| ?h ?)(?P<minute>\d\d)"
    rf"(?:(?:[:.]| min )(?P<second>\d\d))?(?P<after>{_WORDS})??"
)
_FORMS = [
    re.compile(form.replace("STAMP", stamp))
    for form in (r"(?P<bracket>\[)STAMP\] ?", r"STAMP [-–](?: |$)", r"STAMP(?<=\d\d|[AP]M): ")
    for stamp in (rf"{_DATE}[,،]? {_CLOCK}", rf"{_CLOCK},? {_DATE}")
]
_ISO = re.compile(r"\[?\d{4}-\d\d-\d\d,? [\d:]+(?: ?[AP]M)?\W+", re.IGNORECASE)
_YEARS = range(2009, 2100)
_BUDDHIST_ERA = 543


@dataclass(frozen=True, slots=True)
class Stamp:
    fields: tuple[str, str, str]
    """The date's numbers, in the order in which they are written."""
    clock: time | None
    """None if there is no such time."""
    form: int
    mark: str
    """What stands between the date's numbers."""
    in_brackets: bool
    has_seconds: bool
    is_iso: bool
    end: int

    def day(self, order: DateOrder) -> date | None:
        written = dict(zip(order.value, self.fields, strict=True))
        year = int(written["y"])
        year += 2000 if year < 100 else -_BUDDHIST_ERA if year > 2500 else 0
        try:
            return date(year, int(written["m"]), int(written["d"])) if year in _YEARS else None
        except ValueError:
            return None

    def time(self, order: DateOrder) -> datetime | None:
        """By the phone's clock, whose zone is not written."""
        day = self.day(order)
        return datetime.combine(day, self.clock) if day and self.clock is not None else None


def stamp_of(line: str, like: Stamp | None = None) -> Stamp | None:
    """The stamp that begins the line. A phone has one form, so any other is `like`'s quotation."""
    for number, form in enumerate(_FORMS):
        if (like is None or like.form == number) and (match := form.match(line)):
            words = (re.sub(r"[\s.'’]", "", match[each] or "") for each in ("before", "after"))
            before, after = (each.lower() for each in words)
            period = _PERIODS.get(after) or _PERIODS.get(before)
            return Stamp(
                (match["a"], match["b"], match["c"]),
                _clock(match, period) if period or after in ("", "uhr", "h", "น", "ч") else None,
                number,
                match["mark"],
                line.startswith("["),
                bool(match["second"]),
                bool(_ISO.fullmatch(match[0])),
                match.end(),
            )
    return None


def _clock(match: re.Match[str], period: str | None) -> time | None:
    hour = int(match["hour"])
    if period and hour <= 12:
        hour %= 12
        is_late = {"am": False, "pm": True, "midday": hour < 6, "night": hour >= 6}[period]
        hour += 12 * is_late
    try:
        return time(hour, int(match["minute"]), int(match["second"] or 0))
    except ValueError:
        return None


def possible_orders(
    stamps: Sequence[Stamp], named_days: Sequence[tuple[Stamp, date]]
) -> list[DateOrder]:
    """The orders that fit the whole chat best. `named_days` are those in its files' names."""

    def steps_back(order: DateOrder) -> int:
        days = filter(None, (stamp.day(order) for stamp in dates))
        return sum(later < earlier for earlier, later in pairwise(days))

    dates = [*stamps[:1], *(b for a, b in pairwise(stamps) if a.fields != b.fields)]
    orders = _best(list(DateOrder), lambda order: sum(not each.day(order) for each in dates))
    orders = _best(orders, lambda order: -sum(each.day(order) == day for each, day in named_days))
    orders = _best(orders, steps_back)
    # Few phones begin with a year of two digits. It shows as a first number that never changes.
    firsts, _, lasts = ({each.fields[n] for each in dates} for n in range(3))
    if len(firsts) > 1 or len(lasts) == 1:
        orders = _best(orders, lambda order: order is DateOrder.YEAR_FIRST)
    # No locale writes the month first with dots.
    return _best(orders, lambda order: order is DateOrder.MONTH_FIRST and dates[0].mark == ".")


def _best(orders: list[DateOrder], faults: Callable[[DateOrder], int]) -> list[DateOrder]:
    counts = {order: faults(order) for order in orders}
    return [order for order in orders if counts[order] == min(counts.values())]
