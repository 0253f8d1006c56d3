"""Answers from the calendar: when and where an event is, who is coming, and what is next."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from lapel.recall.answers.questions import content
from lapel.recall.answers.record.periods import (
    Period,
    UnclearTimeError,
    day_name,
    days,
    period_in,
    time_spans,
)
from lapel.recall.answers.record.wording import joined, listed, phrase, shortened
from lapel.store import Selection, Store
from lapel.store.calendar import event_records, events_between
from lapel.text.dates import Prefer
from lapel.types.calendar import Event
from lapel.types.records import Answer, Hit

_REACH = timedelta(days=800)
_RECENT = timedelta(days=90)
_POINTER = r"(?:\b(?:the|my|our|that)|['’]s) "
_MOST_NAMES = 6
_LONGEST_PART = 15  # words
_NOUN = r"appointments?|appts?|meetings?|events?|calls?|sessions?|bookings?|visit|reservation"
_OF_THE_CALENDAR = r"calendar|diary|schedule|agenda"
_ASKS = re.compile(
    r"\b(?:(?P<when>when|what (?:time|day|date)|which day|how long)|(?P<where>where|wh\w+ room)"
    r"|(?P<who>who)|(?P<whether>(?:do|did) i have|have i got|is there|am i (?:seeing|meeting))"
    rf"|(?P<which>^is (?:the|my))|(?P<list>(?:how many|list|show)\b.*\b(?:{_NOUN}))"
    r"|what did i have on"
    rf"|(?:what|which)\b.*\b(?:next|first|last|now|{_OF_THE_CALENDAR})|(?:my )?next (?:{_NOUN}))\b"
)
_FRAME = re.compile(
    rf"\b(?:{_NOUN}|{_OF_THE_CALENDAR}|time|day|date|long|room|next|first|last|now|right|upcoming"
    r"|start\w*|begin\w*|ends?|finish\w*|scheduled|booked|planned|happening|coming|going|attending"
    r"|invited|held|see|seeing|meet|got|go|have|need|due|thing|up|s|again|please|tell|remind|know"
    r"|hey|lapel|anything|any|until|till|list|show|many|still"
    r"|(?:leav|travel|head|driv)\w*(?= (?:to|for) ))\b"
)
_FLYING = re.compile(r"\bfl(?:y|ying|ies)\b")
_PAST = re.compile(r"\b(?:was|were|did i have)\b")
_OF_WHAT_HAPPENED = re.compile(r"\bdid\b(?! i have)|\b(?:about|why|not|say|said|had)\b")


@dataclass(frozen=True, slots=True)
class _Question:
    text: str
    """In lower case, without its times."""
    asks: str | None
    period: Period | None
    looks_back: bool

    def says(self, words: str) -> bool:
        return bool(re.search(rf"\b(?:{words})\b", self.text))

    @property
    def subject(self) -> str:
        return _subject(self.text)


def about_events(store: Store, text: str, now: datetime, within: Selection) -> Answer | None:
    """None unless the calendar has what is asked about, since a note may have it instead."""
    if (question := _parsed(text, now)) is None:
        return None
    period = question.period
    since, until = (now - _REACH, now) if question.looks_back else (now, now + _REACH)
    if period:
        since, until = period.since or since, period.until or until
    if question.says("now"):
        since, until = now, now + timedelta(seconds=1)
    every = events_between(store, since, until, now.tzinfo or UTC, within)
    found = _chosen(question, [each for each in every if _is_meant(question, each)], now)
    if not found:
        return None
    if len(found) == 1:
        said, shown = f"{event_line(found[0], now)}.", 1
    else:
        said, shown = listed(
            f"{len(found)} events in your calendar", [event_line(each, now) for each in found]
        )
    cited = [*found[:shown], *[each for each in found[shown:] if each.record.private][:1]]
    yes = "Yes. " * (question.asks == "whether" and not question.says("what|which"))
    return Answer(True, yes + said, [Hit.of(each.record, 1) for each in cited])


def titled_meeting(
    store: Store, text: str, now: datetime, within: Selection
) -> re.Match[str] | None:
    """Where a question calls a recent meeting by its title: "the budget review"."""
    if not re.search(_POINTER, text, re.IGNORECASE):
        return None
    recent = event_records(store, now - _RECENT, now, within)
    titles = sorted({each.text.partition("\n")[0] for each in recent}, key=len, reverse=True)
    named = (each for each in titles if each.lower() in text.lower())
    found = (re.search(rf"{_POINTER}({re.escape(e)})(?!\w| meeting)", text, re.I) for e in named)
    return next(filter(None, found), None)


def events_in(store: Store, period: Period, now: datetime, within: Selection) -> list[Event]:
    since, until = period.since or now, period.until or now + _REACH
    if period.moment:  # "at 3 pm" is not about what ends at 2:45
        since = period.moment
    return events_between(store, since, until, now.tzinfo or UTC, within)


def event_line(event: Event, now: datetime, *, day: date | None = None, brief: bool = False) -> str:
    """As in "Tuesday 3 March, 10:00: Review, at Room 4, with Ana". `day` goes unsaid."""
    names = [*event.people[:_MOST_NAMES], *["others"] * (len(event.people) > _MOST_NAMES)]
    details = [event.place and f"at {shortened(event.place, _LONGEST_PART)}"]
    details += [f"with {joined(names)}"] * bool(names)
    parts = [shortened(event.title, _LONGEST_PART), *([] if brief else details)]
    return f"{event_time(event, now, day)}: {', '.join(filter(None, parts))}"


def event_time(event: Event, now: datetime, day: date | None = None) -> str:
    first, last = event.start.date(), max(event.start, event.end - timedelta(seconds=1)).date()
    on = "" if first == last == day else f"{day_name(first, now)},"
    if event.all_day and first != last:
        return days(first, last, now).name.removeprefix("from ")
    if event.all_day:
        return f"{on} all day" if on else "All day"
    end = (
        f"–{event.end:%H:%M}" if first == last else f" to {day_name(last, now)}, {event.end:%H:%M}"
    )
    return phrase(on, f"{event.start:%H:%M}{end * (event.end != event.start)}")


def _parsed(question: str, now: datetime) -> _Question | None:
    text = question.replace("İ", "i").replace("’", "'").lower()
    for start, end in time_spans(text):
        if not re.fullmatch("lunch|dinner|breakfast|supper", text[start:end]):
            text = text[:start] + " " * (end - start) + text[end:]
    if (asks := _ASKS.search(text)) is None or _OF_WHAT_HAPPENED.search(text):
        return None
    looks_back = bool(_PAST.search(text))
    undined = re.sub(
        r"(?i)(?<!after )(?<!before )\b(?:lunch|dinner|breakfast|supper)\b", "", question
    )
    try:
        period = period_in(undined, now, Prefer.PAST if looks_back else Prefer.FUTURE)
    except UnclearTimeError:
        return None
    # "Is the review on Friday?" is answered with its time, whichever day that is.
    parsed = _Question(text, asks.lastgroup, None if asks["which"] else period, looks_back)
    is_past = looks_back or (period and period.until and period.until <= now)
    is_of_plans = parsed.says(f"appointments?|appts?|have on|{_OF_THE_CALENDAR}")
    if asks["which"] and not (period and content(parsed.subject)):
        return None
    if is_past and not (is_of_plans or (asks["when"] and content(parsed.subject))):
        return None  # what was recorded says more of a past meeting than what was planned
    if content(parsed.subject):
        return parsed
    is_pointed = parsed.says(_NOUN) and (parsed.asks in ("when", "where", "who") or looks_back)
    is_ordered = parsed.says("next|first|last|now") and (
        parsed.says(f"{_NOUN}|{_OF_THE_CALENDAR}") or (not parsed.asks and parsed.says("next|now"))
    )
    is_a_list = period and (asks["list"] or is_past)
    is_whom_i_meet = parsed.asks == "who" and parsed.says("am i (?:meeting|seeing)")
    return parsed if is_pointed or is_ordered or is_a_list or is_whom_i_meet else None


def _subject(text: str) -> str:
    return _FRAME.sub(" ", _FLYING.sub("flight", text))


def _is_meant(question: _Question, event: Event) -> bool:
    words, title = content(question.subject), content(_subject(event.title.lower()))
    if (question.asks == "where" and not event.place) or (
        question.asks == "who" and not event.people
    ):
        return False
    if not words:
        return not event.all_day or not question.says(f"{_NOUN}|next|first|last")
    if question.says(f"{_NOUN}|{_OF_THE_CALENDAR}|see|seeing|meet|with"):
        return words <= title | content(" ".join((event.place, *event.people)).lower())
    # "Where is the car?" is not about "Car service", nor "Who is Ana?" about "Lunch with Ana".
    return words <= title if question.asks == "when" else words == title


def _chosen(question: _Question, found: Sequence[Event], now: datetime) -> Sequence[Event]:
    if question.says("next"):
        return [each for each in found if each.start >= now][:1]
    if question.says("first"):
        return found[:1]
    if question.says("last") and not question.says("how long"):
        return found[-1:] if question.period or question.looks_back else []
    if question.period:
        return found
    nearest: dict[str, Event] = {}
    for event in reversed(found) if question.looks_back else found:
        nearest.setdefault(event.title, event)
    return list(nearest.values())[: 3 if content(question.subject) else 1]
