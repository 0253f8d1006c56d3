"""Episodic records, arranged as the days and conversations that a person remembers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from fastapi import Response

from lapel.errors import NotFoundError
from lapel.memory import Memory, Selection, micros
from lapel.types.calendar import Event
from lapel.types.display import shown
from lapel.types.inputs import ME
from lapel.types.kinds import EventType, Kind
from lapel.types.records import WEARER_SCOPE, Record, Role
from lapel.types.sightings import THUMBNAIL_TYPE
from lapel_web.views.calendar import CalendarDay
from lapel_web.views.gaps import Uncaptured, quiet_hours, uncaptured_times

PAGE_SIZE = 40

_HAPPENINGS = (EventType.UTTERANCE, EventType.SIGHTING, EventType.MARK)
_MOST_HOPS = 4


@dataclass(frozen=True, slots=True)
class Moment:
    """A conversation with some of its turns, or a note, lone turn, sighting, mark or to-do."""

    record: Record
    turns: list[Record]
    is_note: bool = False
    likely: Event | None = None
    """The calendar event that a conversation probably was."""
    note: Record | None = None
    """The note that says just what this to-do says, and is not listed beside it."""

    @property
    def start(self) -> Record:
        """A conversation may have begun on another day or page than these turns."""
        return self.turns[0] if self.turns else self.record


Entry = Moment | list[Uncaptured]
"""An item of a day's page. Consecutive gaps are one item, since a weak link makes hundreds."""


@dataclass(frozen=True, slots=True)
class DayPage:
    entries: list[Entry]
    """Newest first."""
    pictured: set[str]
    earlier: str | None
    """The cursor of the next page, if there is one."""
    later: str | None
    """The cursor of the page before: "" if that is the first, and None on the first itself."""


def day_page(
    memory: Memory, day: CalendarDay, cursor: str = "", only: EventType | None = None
) -> DayPage:
    selection = _selection(day, only)
    page = memory.page(selection, PAGE_SIZE, cursor)
    since = micros(page.items[-1].at if page.next else day.since)
    until = _position(cursor)[0] if cursor else micros(day.until)
    gaps = [] if only else uncaptured_on(memory, day)
    gaps = [each for each in gaps if since <= micros(each.since) < until]
    return DayPage(
        _interleaved(_without_repeats(moments(memory, page.items)), gaps),
        pictured(memory, page.items),
        earlier=page.next,
        later=memory.timeline.cursor_above(selection, _position(cursor), PAGE_SIZE)
        if cursor
        else None,
    )


def cursor_to(memory: Memory, day: CalendarDay, record: Record) -> str:
    """The cursor of a page that shows the record: the first, or one with it in the middle."""
    position = memory.timeline.position(record)
    selection = _selection(day, None)
    on_first_page = not memory.timeline.cursor_above(selection, position, PAGE_SIZE)
    return (
        ""
        if on_first_page
        else memory.timeline.cursor_above(selection, position, PAGE_SIZE // 2 or 1)
    )


def origin(memory: Memory, record: Record) -> Record | None:
    """The moment that a memory came from. A document has none, and nor has an agent's memory."""
    for _ in range(_MOST_HOPS):
        if record.scope != WEARER_SCOPE:
            return None
        stating_first = sorted(record.sources, key=lambda source: source.role is not Role.STATES)
        source = next(filter(None, (memory.find(each.id) for each in stating_first)), None)
        if record.event_type in _HAPPENINGS or source is None:
            break
        record = source
    return (
        record if record.event_type not in (None, EventType.CONVERSATION, EventType.EVENT) else None
    )


def moments(memory: Memory, newest_first: Iterable[Record]) -> list[Moment]:
    groups: dict[str, list[Record]] = {}
    for record in reversed(list(newest_first)):
        if record.event_type is not EventType.CONVERSATION:
            shared = record.conversation if record.event_type is EventType.UTTERANCE else None
            groups.setdefault(shared or record.id, []).append(record)
    found = [each for group in groups.values() for each in _moments(memory, group)]
    return sorted(found, key=lambda each: micros(each.start.at))[::-1]


def uncaptured_on(memory: Memory, day: CalendarDay) -> list[Uncaptured]:
    """A day's gaps, mutes and quiet hours. One that began on an earlier day is cut at midnight."""
    found = [
        *uncaptured_times(memory, day.since, day.until),
        *quiet_hours(memory, day.since, day.until),
    ]
    return [
        replace(
            each,
            since=max(each.since, day.since, key=micros).astimezone(day.zone),
            until=each.until and each.until.astimezone(day.zone),
        )
        for each in found
    ]


def pictured(memory: Memory, records: Iterable[Record]) -> set[str]:
    """The ids of those that have a thumbnail."""
    sightings = (record.id for record in records if record.event_type is EventType.SIGHTING)
    return set(filter(memory.thumbnail, sightings))


def thumbnail(memory: Memory, id: str) -> Response:
    """A sighting's picture, for REST or for a page."""
    if (picture := memory.thumbnail(id)) is None:
        raise NotFoundError("No memory with that id has a picture")
    return Response(picture, media_type=THUMBNAIL_TYPE)


def _selection(day: CalendarDay, only: EventType | None) -> Selection:
    return day.narrow(
        Selection(event_type=only) if only else Selection(kinds=[Kind.EPISODIC], events=False)
    )


def _position(cursor: str) -> tuple[int, ...]:
    """Parse a cursor. It needs no check, since the store has accepted it already."""
    return tuple(map(int, cursor.split("_")))


def _without_repeats(found: list[Moment]) -> list[Moment]:
    notes = {each.record.id: each.record for each in found if each.is_note}

    def with_note(moment: Moment) -> Moment:
        to_do = moment.record
        if to_do.event_type is EventType.COMMITMENT and to_do.sources:
            note = notes.get(to_do.sources[0].id)
            if note and shown(note).rstrip(".") == shown(to_do).rstrip("."):
                return replace(moment, note=notes.pop(note.id))
        return moment

    merged = [with_note(each) for each in found]
    return [each for each in merged if not each.is_note or each.record.id in notes]


def _interleaved(newest_first: Iterable[Moment], gaps: Iterable[Uncaptured]) -> list[Entry]:
    every: list[Moment | Uncaptured] = [*newest_first, *gaps]
    entries: list[Entry] = []
    for each in sorted(every, key=lambda each: micros(_start(each)), reverse=True):
        if isinstance(each, Moment):
            entries.append(each)
        elif entries and isinstance(entries[-1], list) and entries[-1][0].kind is each.kind:
            entries[-1].append(each)
        else:
            entries.append([each])
    return entries


def _start(entry: Moment | Uncaptured) -> datetime:
    return entry.start.at if isinstance(entry, Moment) else entry.since


def _moments(memory: Memory, group: list[Record]) -> list[Moment]:
    first = group[0]
    if first.event_type is not EventType.UTTERANCE:
        return [Moment(first, [])]
    summary = memory.timeline.summary_of(first)
    if summary is None and all(turn.speaker == ME for turn in group):
        return [Moment(turn, [], is_note=True) for turn in group]
    # A replica may get the turns before their summary.
    if len(group) == 1:
        return [Moment(first, [])]
    return [Moment(summary or first, group, likely=memory.calendar.likely(summary or first))]
