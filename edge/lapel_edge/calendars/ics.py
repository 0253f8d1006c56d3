"""Reads an iCalendar file into entries. Nothing here touches a memory."""

import html
import re
import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from unicodedata import normalize

from icalendar import Calendar, Component, vCalAddress
from icalendar.timezone import tzp

from lapel.errors import InputError
from lapel.types.calendar import CalendarEntry
from lapel_edge.calendars.recurrence import Clock, is_all_day, listed, occurrences
from lapel_edge.media.text import plain_text

MAX_BYTES = 20 * 2**20
TOO_LARGE = f"over the {MAX_BYTES >> 20} MB allowed for a calendar"
_MOST_SECONDS = 120  # of this thread's processor time, for expanding one calendar's rules
_LONGEST_LINE, _LONGEST_NOTES, _MOST_PEOPLE = 300, 2000, 30
_INVITATIONS = ("REQUEST", "CANCEL", "ADD")
_ANSWERS = ("REPLY", "COUNTER", "DECLINECOUNTER", "REFRESH")
_INHERITED = ("SUMMARY", "LOCATION", "DESCRIPTION", "ATTENDEE", "ORGANIZER", "CLASS")
_TIMES = ("DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID")
_UNREADABLE = (ValueError, TypeError, KeyError, AttributeError, OverflowError, IndexError)
_FOLD = re.compile(rb"\r*\n[ \t]")
_ZONE = re.compile(r"^BEGIN:VTIMEZONE.*?(?:^END:VTIMEZONE|\Z)", re.I | re.M | re.S)
_ODD_ZONE_RULE = re.compile(r"FREQ=(?!YEARLY)|BY(?:HOUR|MINUTE|SECOND)=\d+,", re.I)
_CALLED_OFF = re.compile(r"(?:cancell?ed|declined)(?: event)?:", re.IGNORECASE)
_TAG = re.compile(r"</?(?:a|b|i|u|p|br|ul|ol|li|div|span|html|body|strong|em)\b[^<>]*>", re.I)
_QUERY = re.compile(r"(https?://[^\s?#<>]+)[?#][^\s<>]*")
_ONLINE = re.compile(r"zoom\.|teams\.(?:microsoft|live)\.|meet\.google\.|webex\.", re.IGNORECASE)
_DIAL_IN = re.compile(r"\d,,|\+\d[\d ().-]{8}|(?:meeting|conference) (?:id|number)|^[\W_]+$", re.I)


@dataclass(slots=True)
class CalendarFile:
    name: str
    is_whole: bool
    """False for an invitation."""
    entries: list[CalendarEntry] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Each says which event, and quotes none of it."""


def is_calendar(opening: str) -> bool:
    return opening.lstrip("\ufeff \t\r\n")[:15].upper() == "BEGIN:VCALENDAR"


def read_calendar(
    data: bytes, zone: tzinfo, now: datetime, me: Collection[str] = ()
) -> CalendarFile:
    """`me` has the wearer's names and addresses, by which a declined event is told."""
    calendars = _parsed(data)
    calendars = [e for e in calendars if str(e.get("METHOD", "")).upper() not in _ANSWERS]
    methods = {str(each.get("METHOD", "")).upper() for each in calendars}
    names = (str(e.get("X-WR-RELCALID") or e.get("X-WR-CALNAME", "")) for e in calendars)
    found = CalendarFile(" ".join(names), bool(calendars) and methods.isdisjoint(_INVITATIONS))
    deadline = time.thread_time() + _MOST_SECONDS
    for calendar in calendars:
        floating = tzp.timezone(str(calendar.get("X-WR-TIMEZONE") or "-")) or zone
        reader = _Reader(calendar, Clock(zone, floating, now), me)
        for uid, (number, events) in _by_uid(calendar).items():
            if time.thread_time() > deadline:
                raise InputError("its repeats take too long to work out")
            try:
                found.entries += reader.series(uid, events)
            except (InputError, *_UNREADABLE) as error:
                why = error if isinstance(error, InputError) else "has a time that cannot be read"
                found.problems.append(f"event {number:,} {why}")
                found.entries += [CalendarEntry(uid, (), is_unread=True)]
    found.entries = list({(each.uid, each.replaces): each for each in found.entries}.values())
    return found


def _parsed(data: bytes) -> list[Calendar]:
    if len(data) > MAX_BYTES:
        raise InputError(TOO_LARGE)
    # A fold may split a character, so in all but UTF-16 it is undone before the decoding.
    text = plain_text(data if b"\0" in data[:8] else _FOLD.sub(b"", data)) or ""
    if not is_calendar(text):
        raise InputError("not a calendar in the ICS format, or a damaged one")
    text = "\n".join(line.rstrip() for line in text.strip().split("\n"))
    if not text.upper().endswith("END:VCALENDAR"):
        raise InputError("the calendar is cut short: it does not end with END:VCALENDAR")
    if any(map(_ODD_ZONE_RULE.search, _ZONE.findall(text))):
        raise InputError("the calendar defines a time zone that changes more often than yearly")
    try:
        calendars = Calendar.from_ical(text.encode(), multiple=True)
    except _UNREADABLE:  # whose message quotes the file
        calendars = []
    if not calendars or any(each.name != "VCALENDAR" for each in calendars):
        raise InputError("the calendar is damaged: export it again")
    return calendars


def _by_uid(calendar: Component) -> dict[str, tuple[int, list[Component]]]:
    """Each series with its exceptions, and the place in the file of the first of them."""
    found: dict[str, tuple[int, list[Component]]] = {}
    for number, event in enumerate(calendar.walk("VEVENT"), 1):
        start = getattr(event.get("DTSTART"), "to_ical", bytes)()
        uid = _line(event, "UID") or f"{start!r} {_line(event, 'SUMMARY')}"
        found.setdefault(uid, (number, []))[1].append(event)
    return found


class _Reader:
    def __init__(self, calendar: Component, clock: Clock, me: Collection[str]) -> None:
        self._clock = clock
        self._is_cancellation = str(calendar.get("METHOD", "")).upper() == "CANCEL"
        own = {*me, _line(calendar, "X-WR-CALNAME"), *_in_every_meeting(calendar)}
        self._me = {each.casefold() for each in own if each}

    def series(self, uid: str, events: Sequence[Component]) -> list[CalendarEntry]:
        if any(name in _TIMES for each in events for name, _ in each.errors):
            raise InputError("has a time that cannot be read")
        latest = {self._replaces(each): each for each in sorted(events, key=_revision)}
        main = latest.pop(None, None)
        series = None if main is None else self._entry(uid, main)
        times = dict(series.times if series else ())
        exceptions: list[CalendarEntry] = []
        for replaces, event in sorted(latest.items(), key=lambda each: -(each[0] or 0)):
            assert replaces is not None
            event.update({e: main[e] for e in _INHERITED if main and e in main and e not in event})
            for name in ("RRULE", "RDATE", "EXDATE"):
                event.pop(name, None)
            entry = replace(self._entry(uid, event), replaces=replaces)
            times.pop(replaces, None)
            if event["RECURRENCE-ID"].params.get("RANGE") == "THISANDFUTURE":
                entry = self._with_later(entry, times)
            is_off = main is not None and self._is_cancelled(main)
            exceptions.append(replace(entry, times=()) if is_off else entry)
        return [*([replace(series, times=sorted(times.items()))] if series else []), *exceptions]

    def _with_later(self, entry: CalendarEntry, times: dict[int, int]) -> CalendarEntry:
        """Takes the later occurrences out of `times`, and moves them as this one was moved."""
        assert entry.replaces is not None
        later = [start for start in times if start > entry.replaces]
        for start in later:
            del times[start]
        moved = [
            (start + first - entry.replaces, start + end - entry.replaces)
            for first, end in entry.times
            for start in later
        ]
        return replace(entry, times=[*entry.times, *moved])

    def _replaces(self, event: Component) -> int | None:
        if "RECURRENCE-ID" not in event:
            return None
        return int(self._clock.of(event, "RECURRENCE-ID").timestamp())

    def _entry(self, uid: str, event: Component) -> CalendarEntry:
        if self._is_cancelled(event) or self._is_declined(event):
            return CalendarEntry(uid, (), revision=_revision(event))
        others = (e for e in _invited(event) if not (self._is_me(e) or _has_declined(e)))
        return CalendarEntry(
            uid,
            occurrences(event, self._clock),
            title=_line(event, "SUMMARY"),
            place=_line(event, "LOCATION"),
            people=list(dict.fromkeys(filter(None, map(_name, others))))[:_MOST_PEOPLE],
            notes=_notes(event),
            all_day=is_all_day(event),
            private=_line(event, "CLASS").upper() not in ("", "PUBLIC"),
            revision=_revision(event),
        )

    def _is_cancelled(self, event: Component) -> bool:
        by_status = _line(event, "STATUS").upper() == "CANCELLED"
        return (
            self._is_cancellation or by_status or bool(_CALLED_OFF.match(_line(event, "SUMMARY")))
        )

    def _is_declined(self, event: Component) -> bool:
        """By the wearer, or by everyone: the only guest of an invitation is whoever got it."""
        guests = listed(event, "ATTENDEE")
        own = [each for each in guests if self._is_me(each)]
        return bool(guests) and all(map(_has_declined, own or guests))

    def _is_me(self, person: vCalAddress) -> bool:
        name = _name(person).casefold()
        return _address(person) in self._me or name in self._me


def _in_every_meeting(calendar: Component) -> list[str]:
    """The address of the calendar's owner, if only one is in nearly all of its meetings."""
    meetings = [each for each in calendar.walk("VEVENT") if "ATTENDEE" in each]
    counts = Counter(e for each in meetings for e in set(map(_address, _invited(each))))
    usual = [address for address, count in counts.items() if count >= 0.8 * len(meetings)]
    return usual if len(usual) == 1 and len(meetings) > 2 else []


def _invited(event: Component) -> Iterator[vCalAddress]:
    for each in (*listed(event, "ORGANIZER"), *listed(event, "ATTENDEE")):
        is_a_thing = str(each.params.get("CUTYPE", "")).upper() in ("ROOM", "RESOURCE")
        if not (is_a_thing or _address(each).endswith("calendar.google.com")):
            yield each


def _has_declined(person: vCalAddress) -> bool:
    return str(person.params.get("PARTSTAT", "")).upper() == "DECLINED"


def _address(person: vCalAddress) -> str:
    return str(person).casefold().removeprefix("mailto:")


def _name(person: vCalAddress) -> str:
    """Both "Silva, Ana" and ana.silva@example.com are "Ana Silva"."""
    given = person.params.get("CN") or _address(person)
    name = normalize("NFC", ",".join(given) if isinstance(given, list) else given).strip("'\" ")
    if "@" in name:
        name = re.sub(r"[._\d]+", " ", name.partition("@")[0].partition("+")[0]).title()
    return " ".join(" ".join(reversed(name.split(","))).split())[:_LONGEST_LINE]


def _revision(event: Component) -> int:
    revision = event.get("SEQUENCE", 0)
    return max(revision, 0) if isinstance(revision, int) else 0


def _text(event: Component, name: str) -> str:
    """Without the queries of links, which hold passcodes and tokens under any name."""
    return _QUERY.sub(r"\1", normalize("NFC", str(next(iter(listed(event, name)), ""))))


def _line(event: Component, name: str) -> str:
    return _cut(" ".join(_text(event, name).split()), _LONGEST_LINE)


def _notes(event: Component) -> str:
    """Without a call's dial-in numbers, each of which would become a vault entry."""
    text = _text(event, "DESCRIPTION")
    is_online = _ONLINE.search(text)
    if _TAG.search(text):
        text = html.unescape(_TAG.sub(lambda tag: _in_place_of(tag[0]), text))
    lines = (each.strip() for each in text.splitlines())
    kept = (each for each in lines if each and not (is_online and _DIAL_IN.search(each)))
    return _cut("\n".join(kept), _LONGEST_NOTES)


def _in_place_of(tag: str) -> str:
    return "\n" if re.match(r"</?(?:p|br|li|div)\b", tag, re.IGNORECASE) else ""


def _cut(text: str, most: int) -> str:
    """Never within a word or a number, since the gate may not know half of a secret."""
    if len(text) <= most:
        return text
    return text[:most].rpartition(" ")[0].rstrip("0123456789 -") + "…"
