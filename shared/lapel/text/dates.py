"""Finds the dates that a text mentions, and resolves each to a range of days.

English is covered in depth. Korean, Chinese, Spanish, German and French have the everyday forms:
the days around today, weekdays, last and next week, month and year, and a day of a named month.
"""

import calendar
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from enum import IntEnum
from functools import cache


class Prefer(IntEnum):
    """Which way to look when the words do not say, as with "on Friday"."""

    PAST = -1
    FUTURE = 1


@dataclass(frozen=True, slots=True)
class DateMention:
    """The characters `start:end` mean the days from `first` to `last`, both included."""

    start: int
    end: int
    first: date
    last: date
    relative: bool
    """It would mean other days if it were said a week or a month later, as "yesterday" would."""
    guessed: bool = False
    """People also mean another day by these words, as by "next Friday" on a Wednesday."""


def find_dates(text: str, now: datetime | date, prefer: Prefer = Prefer.PAST) -> list[DateMention]:
    """The dates in `text`, in order. `now` is when it was said, in the speaker's own time zone."""
    today = now.date() if isinstance(now, datetime) else now
    # Unlike `lower` on the whole text, this keeps every character in its place.
    lowered = text.replace("İ", "i").replace("’", "'").lower()
    found: list[DateMention] = []
    for rule in _rules() if _hint().search(lowered) else ():
        for match in rule.pattern.finditer(lowered):
            if any(match.start() < each.end and each.start < match.end() for each in found):
                continue
            try:
                first, last = rule.resolve(match, today, prefer)
            except (ValueError, OverflowError):  # "February 30th" is no date
                continue
            guessed = rule.resolve is _weekday and _skips_a_week(match, today)
            found.append(DateMention(*match.span(), first, last, rule.relative, guessed))
    return sorted(found, key=lambda mention: mention.start)


def is_guess(day: date | None, text: str, now: datetime | date) -> bool:
    """Whether `text` names the day only in words that could mean another."""
    naming = [each for each in find_dates(text, now, Prefer.FUTURE) if each.last == day]
    return bool(naming) and all(each.guessed for each in naming)


def spelled_day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def spelled_range(first: date, last: date) -> str:
    """As in "21 to 27 December 2026", or for whole months "June to August 2027"."""
    months = first.day == 1 and last == _months(last.year, last.month)[1]
    start, end = (f"{each:%B %Y}" if months else spelled_day(each) for each in (first, last))
    if start == end:
        return end
    if (first.year, first.month) == (last.year, last.month):
        return f"{first.day} to {end}"
    return f"{start.rpartition(' ')[0] if first.year == last.year else start} to {end}"


SPELLED_OUT = re.compile(
    rf" \((?:\d{{4}}[\d-]*(?: to [\d-]+)?"
    rf"|(?:(?:\d{{1,4}}|{'|'.join(calendar.month_name[1:])}) ){{1,3}}"
    rf"to (?:\d\d? )?(?:{'|'.join(calendar.month_name[1:])}) \d{{4}})\)"
)
"""What a fact has in brackets after "yesterday" or "next week", in this release or an earlier."""


def _table(rows: str, start: int = 0) -> dict[str, int]:
    """Words by the number of their row. Semicolons separate rows, and `_` stands for a space."""
    numbered = enumerate(rows.split(";"), start)
    return {word.replace("_", " "): number for number, row in numbered for word in row.split()}


_MONTHS = _table(
    """january jan enero januar janvier; february feb febrero februar février;
    march mar marzo märz mars; april apr abril avril; may mayo mai; june jun junio juni juin;
    july jul julio juli juillet; august aug agosto août;
    september sept sep septiembre septembre; october oct octubre oktober octobre;
    november nov noviembre novembre; december dec diciembre dezember décembre""",
    start=1,
)
_WEEKDAYS = _table(
    """monday lunes montag lundi 월요일 周一 星期一;
    tuesday martes dienstag mardi 화요일 周二 星期二;
    wednesday miércoles mittwoch mercredi 수요일 周三 星期三;
    thursday jueves donnerstag jeudi 목요일 周四 星期四;
    friday viernes freitag vendredi 금요일 周五 星期五;
    saturday sábado samstag samedi 토요일 周六 星期六;
    sunday domingo sonntag dimanche 일요일 周日 周天 星期日 星期天"""
)
_NEAR_DAYS = _table(
    """day_before_yesterday anteayer vorgestern avant-hier 그저께 前天;
    yesterday last_night ayer anoche gestern hier_soir hier_matin 어제 昨天 昨晚;
    today tonight this_morning this_afternoon this_evening end_of_day end_of_the_day eod hoy
    esta_noche esta_tarde esta_mañana heute heute_morgen aujourd'hui ce_soir 오늘 今天 今晚;
    tomorrow mañana morgen demain 내일 明天 明早 明晚;
    day_after_tomorrow pasado_mañana übermorgen après-demain 모레 后天""",
    start=-2,
)
_SHIFTS = _table(
    """last past previous this_past pasado pasada letzte letzten letztes dernier dernière 지난 上;
    this esta este diese diesen dieses cette ce 이번 这 本;
    next coming this_coming próximo próxima que_viene nächste nächsten nächstes prochain prochaine
    다음 下""",
    start=-1,
)
_DAY, _WEEK, _FORTNIGHT, _WEEKEND, _MONTH, _QUARTER, _YEAR = range(7)
_UNITS = _table(
    """day days día días tagen jours 일 天; week weeks semana semanas woche wochen semaine semaines
    주 周 星期; fortnight; weekend weekends fin_de_semana wochenende week-end 주말 周末;
    month months mes meses monat monaten mois 달 月; quarter;
    year years año años jahr jahren an ans année 해 年"""
)
_COUNTS = _table(
    """one a an un una une einer einem 一; two a_couple a_couple_of couple_of dos zwei deux 两;
    three a_few few tres drei trois 三; four 四; five 五; six; seven; eight; nine; ten; eleven;
    twelve; thirteen; fourteen; fifteen""",
    start=1,
) | {"twenty": 20, "thirty": 30}
_ORDINALS = _table(
    """first; second; third; fourth; fifth; sixth; seventh; eighth; ninth; tenth; eleventh; twelfth;
    thirteenth; fourteenth; fifteenth; sixteenth; seventeenth; eighteenth; nineteenth; twentieth;
    twenty_first; twenty_second; twenty_third; twenty_fourth; twenty_fifth; twenty_sixth;
    twenty_seventh; twenty_eighth; twenty_ninth; thirtieth; thirty_first""",
    start=1,
)
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
"""As in the northern hemisphere."""
_HOLIDAYS = {
    (1, 1): "new year'?s day|neujahr|año nuevo|jour de l'an|元旦",
    (1, 26): "australia day",
    (2, 14): "valentine'?s day|valentinstag|san valentín|saint-valentin|발렌타인데이|情人节",
    (3, 17): r"(?:st\.?|saint) (?:patrick|paddy)'?s day",
    (4, 1): "april fool'?s'? day",
    (4, 25): "anzac day",
    (6, 19): "juneteenth",
    (7, 1): "canada day",
    (7, 14): "bastille day",
    (11, 1): "all saints'? day|allerheiligen",
    (11, 5): "bonfire night|guy fawkes (?:night|day)",
    (11, 11): "veterans'? day|remembrance day|armistice day",
    (12, 24): "christmas eve|xmas eve|heiligabend|nochebuena|크리스마스 ?이브|平安夜",
    (12, 25): "christmas day|xmas day|성탄절|圣诞节",
    (12, 26): "boxing day",
    (12, 31): "new year'?s eve|hogmanay|nochevieja",
}
"""Those with one date wherever they are kept, which Independence Day and Mother's Day are not."""
_SHORT_HOLIDAYS = {
    (1, 1): "new year'?s|new year",
    (2, 14): "valentine'?s",
    (5, 1): "may day",
    (10, 31): "hallowe'?en",
    (12, 25): "christmas|xmas|weihnachten|navidad|noël",
    (12, 31): "silvester",
}
"""A date in "by Christmas", but not in "a Christmas card" or "what I got for Christmas"."""

Days = tuple[date, date]
_Resolver = Callable[[re.Match[str], date, Prefer], Days]


def _one(day: date) -> Days:
    return day, day


def _months(year: int, month: int, length: int = 1) -> Days:
    """`month` may lie outside 1 to 12, and then counts on into other years."""
    first, last = divmod(year * 12 + month - 1, 12), divmod(year * 12 + month + length - 2, 12)
    days = calendar.monthrange(last[0], last[1] + 1)[1]
    return date(first[0], first[1] + 1, 1), date(last[0], last[1] + 1, days)


def _period(unit: int, shift: int, today: date) -> Days:
    """The calendar week, month or the like that lies `shift` of them from today's."""
    if unit == _DAY:
        return _one(today + timedelta(shift))
    if unit == _MONTH:
        return _months(today.year, today.month + shift)
    if unit == _QUARTER:
        return _months(today.year, (today.month - 1) // 3 * 3 + 1 + 3 * shift, 3)
    if unit == _YEAR:
        return _months(today.year + shift, 1, 12)
    monday = today + timedelta(shift * (14 if unit == _FORTNIGHT else 7) - today.weekday())
    return monday + timedelta(5 if unit == _WEEKEND else 0), monday + timedelta(6)


def _nearest(options: Iterable[Days], today: date, prefer: int) -> Days:
    if prefer > 0:
        return min(days for days in options if days[1] >= today)
    return max(days for days in options if days[0] <= today)


def _valid(year_months: Iterable[tuple[int, int]], day: int) -> list[Days]:
    months = (_months(year, month) for year, month in year_months)
    return [_one(first.replace(day=day)) for first, last in months if day <= last.day]


def _word(match: re.Match[str], group: str) -> str:
    return match.groupdict().get(group) or ""


def _number(word: str, names: dict[str, int]) -> int:
    return names.get(word.replace("-", " ")) or int(word.rstrip("stndrhe."))


def _calendar_day(match: re.Match[str], today: date, prefer: Prefer) -> Days:
    month, day = _number(match["month"], _MONTHS), _number(match["day"], _ORDINALS)
    if year := _word(match, "year"):
        return _one(date(int(year), month, day))
    date(2000, month, day)  # raises unless some year has such a day
    years = range(today.year - 4, today.year + 5)
    return _nearest(_valid(((year, month) for year in years), day), today, prefer)


def _holiday(month: int, day: int) -> _Resolver:
    def resolve(match: re.Match[str], today: date, prefer: Prefer) -> Days:
        if year := _word(match, "year"):
            return _one(date(int(year), month, day))
        if years := _word(match, "years"):
            return _one(date(today.year + _SHIFTS[years], month, day))
        options = _valid(((today.year + each, month) for each in (-1, 0, 1)), day)
        if shift := _SHIFTS.get(_word(match, "shift")):
            return _nearest((days for days in options if days[0] != today), today, shift)
        return _nearest(options, today, prefer)

    return resolve


def _day_of_month(match: re.Match[str], today: date, prefer: Prefer) -> Days:
    day = _number(match["day"], _ORDINALS)
    if shift := _word(match, "shift"):
        return _one(_period(_MONTH, _SHIFTS[shift], today)[0].replace(day=day))
    months = ((today.year, today.month + shift) for shift in range(-2, 3))
    return _nearest(_valid(months, day), today, prefer)


def _part_of_year(match: re.Match[str], today: date, prefer: Prefer) -> Days:
    name, shift = match["month"], _SHIFTS.get(_word(match, "shift"))
    month, length = (_SEASONS[name], 3) if name in _SEASONS else (_number(name, _MONTHS), 1)
    if not 1 <= month <= 12:
        raise ValueError(month)
    if year := _word(match, "year"):
        return _months(int(year), month, length)
    if years := _word(match, "years"):
        return _months(today.year + _SHIFTS[years], month, length)
    options = [_months(today.year + each, month, length) for each in range(-2, 3)]
    if shift:
        options = [days for days in options if not days[0] <= today <= days[1]]
    return _nearest(options, today, shift or prefer)


def _weekday(match: re.Match[str], today: date, prefer: Prefer) -> Days:
    weekday, shift = _WEEKDAYS[match["weekday"]], _SHIFTS.get(_word(match, "shift"))
    way = shift or prefer
    # "On Friday", said on a Friday, means another one: today would be "today".
    days = (weekday - today.weekday()) * way % 7 or (0 if shift == 0 else 7)
    return _one(today + timedelta(days * way + 7 * _skips_a_week(match, today)))


def _skips_a_week(match: re.Match[str], today: date) -> bool:
    """This week's Friday would be "Friday", and tomorrow "tomorrow": "next" is the one after."""
    weekday = _WEEKDAYS[match["weekday"]]
    is_near = weekday > today.weekday() or (weekday - today.weekday()) % 7 == 1
    return is_near and _word(match, "shift") == "next"


def _weekday_of_week(match: re.Match[str], today: date, prefer: Prefer) -> Days:
    monday = _period(_WEEK, _SHIFTS[match["shift"]], today)[0]
    return _one(monday + timedelta(_WEEKDAYS[match["weekday"]]))


def _shifted(match: re.Match[str], today: date, prefer: Prefer) -> Days:
    return _period(_UNITS[match["unit"]], _SHIFTS[match["shift"]], today)


def _edge(match: re.Match[str], today: date, prefer: Prefer) -> Days:
    if _word(match, "month"):
        first, last = _part_of_year(match, today, prefer)
    else:
        unit = _UNITS[match["unit"]]
        first, last = _period(unit, _SHIFTS.get(_word(match, "shift"), 0), today)
        if unit == _WEEK and today <= last - timedelta(2):
            last -= timedelta(2)  # the working week
    return _one(first if _word(match, "edge") in {"start", "beginning"} else last)


def _counted(way: int) -> _Resolver:
    def resolve(match: re.Match[str], today: date, prefer: Prefer) -> Days:
        unit, count = _UNITS[match["unit"]], _number(match["count"], _COUNTS) * way
        if "few" in match["count"] and unit == _DAY:
            near, far = today + timedelta(2 * way), today + timedelta(5 * way)
            return min(near, far), max(near, far)
        if way > 0 and unit in {_WEEK, _FORTNIGHT}:
            return _one(today + timedelta(count * (7 if unit == _WEEK else 14)))
        return _period(unit, count, today)

    return resolve


def _recent(match: re.Match[str], today: date, prefer: Prefer) -> Days:
    days = (1, 7, 14, 7, 30, 91, 365)[_UNITS[match["unit"]]]
    days *= _number(_word(match, "count") or "1", _COUNTS) * _SHIFTS[match["shift"]]
    other = today + timedelta(days)
    return min(today, other), max(today, other)


def _weekend(match: re.Match[str], today: date, prefer: Prefer) -> Days:
    return _nearest((_period(_WEEKEND, shift, today) for shift in (-1, 0)), today, prefer)


def _near_day(match: re.Match[str], today: date, prefer: Prefer) -> Days:
    return _one(today + timedelta(_NEAR_DAYS[match[0]]))


def _near_year(match: re.Match[str], today: date, prefer: Prefer) -> Days:
    shift = {"작": -1, "去": -1, "내": 1, "明": 1}.get(match[0][0], 0)
    return _period(_YEAR, shift, today)


def _year(match: re.Match[str], today: date, prefer: Prefer) -> Days:
    return _months(int(match["year"]), 1, 12)


@dataclass(frozen=True, slots=True)
class _Rule:
    pattern: re.Pattern[str]
    resolve: _Resolver
    relative: bool


def _any(words: Iterable[str]) -> str:
    return "|".join(sorted(words, key=len, reverse=True))


@cache
def _hint() -> re.Pattern[str]:
    """A quick test for any word or digit that a date needs, since most texts hold no date."""
    words = {*_MONTHS, *_WEEKDAYS, *_NEAR_DAYS, *_UNITS, *_SEASONS, *_ORDINALS} - {"an"}
    words |= {*_HOLIDAYS.values(), *_SHORT_HOLIDAYS.values()}
    return re.compile(rf"\d|[^\x00-\u024f]|\b(?:{_any(words)})\b")


def _holiday_patterns(year: str, alone: str) -> Iterator[tuple[str, _Resolver]]:
    which = rf"(?:,? (?:{year}|(?P<years>last|this|next) year))"
    shift = "(?P<shift>last|this|next) "
    leads = ("on", "by", "before", "until", "till", "bis", "an", "antes de", "avant")
    after_a_lead = "|".join(rf"(?<=\b{each} )" for each in leads)
    for day, names in _HOLIDAYS.items():
        yield rf"(?:{shift})?(?:{names}){which}?", _holiday(*day)
    for day, names in _SHORT_HOLIDAYS.items():
        yield rf"(?:{shift}|{after_a_lead})(?:{names}){which}?{alone}", _holiday(*day)


@cache
def _rules() -> list[_Rule]:
    """All patterns with their resolvers. Where two matches overlap, the earlier rule wins."""
    month, year = rf"(?P<month>{_any(_MONTHS)})", r"(?P<year>(?:19|20)\d\d)"
    part = rf"(?P<month>{_any({*_MONTHS, *_SEASONS})})"
    ordinal = _any(_ORDINALS).replace(" ", "[ -]")
    day = rf"(?P<day>\d\d?(?:st|nd|rd|th|er)?|{ordinal})"
    shift, unit = rf"(?P<shift>{_any(_SHIFTS)})", rf"(?P<unit>{_any(_UNITS)})"
    period = rf"(?P<unit>{_any(name for name, each in _UNITS.items() if each != _DAY)})"
    weekday, count = rf"(?P<weekday>{_any(_WEEKDAYS)})", rf"(?P<count>\d+|{_any(_COUNTS)})"
    edge = r"(?P<edge>end|start|beginning) of"
    alone = r"(?= *(?:$|[^\w -])| (?:at|and|or|but|so|i|we|to|for|in|if|by|with|when|then)\b)"
    fixed: list[tuple[str, _Resolver]] = [
        *_holiday_patterns(year, alone),
        (rf"{year}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)", _calendar_day),
        (rf"(?:{year}[年년] ?)?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日号일]", _calendar_day),
        (
            rf"{day}\.? (?:of |de )?{month}(?! (?:be|have|not)\b)(?:,? (?:de )?{year})?",
            _calendar_day,
        ),
        (rf"{month}\.? (?:the )?{day}(?!:\d)(?:,? {year})?", _calendar_day),
        (rf"{part},? (?:of |de )?{year}", _part_of_year),
        (rf"{part} (?:of )?(?P<years>last|this|next) year", _part_of_year),
        (rf"{edge} {part}", _edge),
        (rf"(?:{year}[年년] ?)?(?P<month>\d\d?)[月월]", _part_of_year),
    ]
    relative: list[tuple[str, _Resolver]] = [
        (rf"{day} of {shift} month", _day_of_month),
        (rf"{weekday},? (?:of )?{shift} week", _weekday_of_week),
        (rf"{shift} ?(?:week,? (?:on )?|주 ?|个?(?=[周星])){weekday}", _weekday_of_week),
        (rf"{edge} (?:the )?(?:{shift} )?{period}", _edge),
        (r"(?:(?:fin(?:al|ales)? del?|ende des|fin du) )(?P<unit>mes|monat|mois)s?", _edge),
        (r"(?P<unit>月)底", _edge),
        (rf"{count} ?个?{unit} ?(?:ago|back|前|전)", _counted(-1)),
        (rf"(?:hace|vor|il y a) {count} {unit}", _counted(-1)),
        (rf"(?:in|within|en|dentro de|dans) {count} {unit}", _counted(1)),
        (rf"{count} ?个?{unit} ?(?:from now|from today|后|후|뒤)", _counted(1)),
        (rf"(?P<shift>last|past|next) {count} {unit}", _recent),
        (r"(?<=the )(?P<shift>last|past) (?P<unit>week|month|year)(?! of)", _recent),
        (rf"(?<!la )(?<!guten )(?<!am )(?<!jeden )(?:{_any(_NEAR_DAYS)})", _near_day),
        (rf"{shift} ?{weekday}", _weekday),
        (rf"{weekday} {shift}(?<!this)(?<!next)(?<!last)(?<!past)", _weekday),
        (rf"{shift} ?个?{period}(?! of\b)", _shifted),
        (rf"{period} (?P<shift>pasad[oa]|que viene|derni(?:er|ère)|prochaine?)", _shifted),
        (
            rf"(?P<shift>last|this|next) {part}(?! (?:be|have|not|seem|sound|take|help)\b)",
            _part_of_year,
        ),
        (r"(?:over|at|on|by|for) the weekend", _weekend),
        (r"작년|올해|내년|去年|今年|明年", _near_year),
    ]
    loose: list[tuple[str, _Resolver]] = [
        (rf"(?<!every )(?<!each )(?<!los )(?<!jeden )(?<!每)(?<!매주 ){weekday}", _weekday),
        (rf"(?<=the )(?P<day>\d\d?(?:st|nd|rd|th)|{ordinal}){alone}", _day_of_month),
        (
            rf"(?:in|during|since|until|by|from|of|early|late|mid|en|im) (?:the )?{part}",
            _part_of_year,
        ),
        (rf"(?:in|during|since|until|of|en) {year}(?! ?(?:dollars|euros|pounds|steps))", _year),
        (rf"{year}[年년]", _year),
    ]
    # Korean and Chinese words take particles or have no spaces, so only Latin letters bound one.
    letter = "0-9a-z\u00df-\u024f"
    bounded = rf"(?:(?<![{letter}])|(?![{letter}]))(?:%s)(?:(?![{letter}])|(?<![{letter}]))"
    return [
        _Rule(re.compile(bounded % pattern), resolve, group is relative)
        for group in (fixed, relative, loose)
        for pattern, resolve in group
    ]
