"""Calendar events, as they are handed in and as they are listed.

One record stands for an event with all its repeats. Its words are in its text alone, so that a
mask, an edit or an erasure of the text reaches its title, place and people too.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, tzinfo
from typing import Any, Self

from lapel.types.inputs import NAME_MASK
from lapel.types.kinds import Episode, Occurrence, Schedule
from lapel.types.records import Record

_PLACE, _PEOPLE = "Where: ", "With: "  # the gate would take "Place: Room 4" for an address


@dataclass(frozen=True, slots=True)
class CalendarEntry:
    """An event or a series as a calendar states it, before the gate."""

    uid: str
    times: Sequence[Occurrence]
    """Empty if it is cancelled or declined."""
    title: str = field(default="", repr=False)
    place: str = field(default="", repr=False)
    people: Sequence[str] = field(default=(), repr=False)
    notes: str = field(default="", repr=False)
    all_day: bool = False
    private: bool = False
    revision: int = 0
    replaces: int | None = None
    """For an exception to a series, the start of the occurrence that it stands in for."""
    is_unread: bool = False
    """The calendar has it, but damaged. What is stored of it stays as it is."""

    @property
    def text(self) -> str:
        title, place, people = (
            " ".join(each.split()) for each in (self.title, self.place, ", ".join(self.people))
        )
        lines = [title or "Untitled event", place and _PLACE + place, people and _PEOPLE + people]
        return "\n".join(filter(None, [*lines, self.notes and f"\n{self.notes}"]))


@dataclass(frozen=True, slots=True)
class Event:
    """One occurrence of a calendar event."""

    title: str
    start: datetime
    end: datetime
    """Exclusive: an all-day event ends at the next midnight."""
    place: str
    people: tuple[str, ...]
    """Those invited, except the wearer and whoever declined."""
    all_day: bool
    record: Record = field(repr=False)
    """What to cite, dated as this occurrence. The repeats of an event share its id."""

    @classmethod
    def of(cls, record: Record, time: Occurrence, zone: tzinfo) -> Self:
        start, end = (datetime.fromtimestamp(each, zone) for each in time)
        title, *lines = record.text.partition("\n\n")[0].split("\n")
        place, names = (
            next((each.removeprefix(label) for each in lines if each.startswith(label)), "")
            for label in (_PLACE, _PEOPLE)
        )
        people = tuple(each for each in names.split(", ") if each and NAME_MASK not in each)
        assert isinstance(record.fields, Episode)
        dated = replace(record, at=start, fields=replace(record.fields, ended=end))
        return cls(title, start, end, place, people, schedule_of(record).all_day, dated)

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.record.id,
            "title": self.title,
            "start": self.start.isoformat(),
            "end": self.end.isoformat(),
            "all_day": self.all_day,
            "place": self.place,
            "people": list(self.people),
            "private": self.record.private,
        }


def schedule_of(record: Record) -> Schedule:
    schedule: Schedule | None = record.schedule
    at = int(record.at.timestamp())
    return schedule or Schedule(record.id, ((at, int(record.until.timestamp())),))


def with_times(record: Record, schedule: Schedule, zone: tzinfo | None) -> Record:
    """The record with that schedule, and dated as its first occurrence."""
    times = tuple(sorted(schedule.times))
    start, end = (datetime.fromtimestamp(each, zone) for each in times[0])
    length = timedelta(seconds=max(until for _, until in times) - times[0][0])
    schedule = replace(schedule, times=times, spread=length > Schedule.COMPACT)
    assert isinstance(record.fields, Episode)
    return replace(record, at=start, fields=replace(record.fields, ended=end, schedule=schedule))


def overlapping(record: Record, since: float, until: float) -> Iterator[Occurrence]:
    times = schedule_of(record).times
    return ((start, end) for start, end in times if start < until and since < max(end, start + 1))
