"""A digest of a day or a week, short enough for a phone's screen.

Unlike a recap, it loads none of the turns of a conversation.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import groupby, zip_longest
from typing import Any

from lapel.errors import InputError
from lapel.recall.gist import cut, gist, joined, main_decisions
from lapel.recall.recap import named_day
from lapel.store import Selection, Store
from lapel.store.calendar import events_between, likely_event
from lapel.store.people import Directory
from lapel.store.timeline import Timeline
from lapel.store.to_dos import ToDoFilter, ToDos, list_order
from lapel.text.dates import spelled_range
from lapel.types.calendar import Event
from lapel.types.display import due_label, readable, shown, task, who
from lapel.types.duplicates import is_twin
from lapel.types.generated import is_generated
from lapel.types.inputs import ASSISTANT, CAPTURE_YEARS, ME, NAME_MASK, UNKNOWN
from lapel.types.kinds import EventType, Kind
from lapel.types.records import Author, Record
from lapel.types.references import speaker_reference

MOST_LINES = 30

_DAY = timedelta(days=1)
_WEEK = timedelta(days=7)
_LINE_LENGTH = 90
_MOST_LOADED = 300
_MOST_PEOPLE = 8
_NOBODY = (ME, UNKNOWN, ASSISTANT, NAME_MASK)
_SHARES = {
    "conversations": (7, 12),
    "mine": (4, 8),
    "ahead": (3, 8),
    "decisions": (3, 5),
    "theirs": (2, 5),
    "notes": (1, 5),
    "facts": (1, 3),
}
"""How many items a section gets in each round of sharing out the lines, and in all."""


@dataclass(frozen=True, slots=True)
class Item:
    record: Record = field(repr=False)
    text: str
    label: str = ""
    """What comes before it: a time, a day or an owner."""
    remark: str = ""
    """What comes after it, such as its due date."""
    gist: str = ""

    @property
    def lines(self) -> list[str]:
        line = " ".join(filter(None, [self.label, self.text, self.remark and f"({self.remark})"]))
        return [f"• {line}", *[f"  {self.gist}"] * bool(self.gist)]

    def to_json(self) -> dict[str, Any]:
        parts = {"label": self.label, "text": self.text, "remark": self.remark, "gist": self.gist}
        return {"id": self.record.id, **parts, "private": self.record.private}


@dataclass(frozen=True, slots=True)
class Section:
    key: str
    heading: str
    items: list[Item]
    more: int = 0
    """How many there was no room for."""

    @property
    def title(self) -> str:
        shown = len(self.items)
        return f"{self.heading} ({shown} of {shown + self.more})" if self.more else self.heading

    @property
    def lines(self) -> list[str]:
        return ["", self.title, *(line for item in self.items for line in item.lines)]

    def first(self, count: int) -> "Section":
        left_out = max(len(self.items) - count, 0)
        return replace(self, items=self.items[:count], more=self.more + left_out)

    def to_json(self) -> dict[str, Any]:
        items = [each.to_json() for each in self.items]
        return {"key": self.key, "heading": self.heading, "items": items, "more": self.more}


@dataclass(frozen=True, slots=True)
class Digest:
    first: date
    day: date
    """The last day that it covers."""
    people: list[str]
    """Those who spoke in its conversations."""
    sections: list[Section]
    """Only those that have something."""
    remembered: bool
    """Whether anything was captured on these days."""

    @property
    def days(self) -> str:
        return spelled_range(self.first, self.day)

    @property
    def title(self) -> str:
        if self.first == self.day:
            return f"{self.day:%A} {self.days}"
        return f"The week of {self.days}"

    @property
    def text(self) -> str:
        lines = (line for section in self.sections for line in section.lines)
        return "\n".join([self.title, *filter(None, [self._opening()]), *lines])

    def to_json(self) -> dict[str, Any]:
        return {
            "first": self.first.isoformat(),
            "day": self.day.isoformat(),
            "title": self.title,
            "people": self.people,
            "sections": [each.to_json() for each in self.sections],
            "text": self.text,
        }

    def _opening(self) -> str:
        names = [cut(who(each), _LINE_LENGTH) for each in self.people]
        if len(names) > _MOST_PEOPLE + 1:
            names[_MOST_PEOPLE:] = [f"{len(names) - _MOST_PEOPLE} others"]
        if names:
            return f"With {joined(names)}"
        if not self.remembered:
            return "Nothing was remembered."
        return "" if self.sections else "No conversations, notes or to-dos."


def digest(store: Store, zone: tzinfo, named: date | str | None, *, week: bool) -> Digest:
    today = store.clock().astimezone(zone).date()
    day = named_day(named, today, zone)
    if day.year not in CAPTURE_YEARS:
        raise InputError(f"Give a day from {CAPTURE_YEARS[0]} to {CAPTURE_YEARS[-1]}")
    return _Period(store, zone, day, _WEEK if week else _DAY, today).digest()


def event_item(event: Event, day: str = "") -> Item:
    label = f"{day} {'' if event.all_day else f'{event.start:%H:%M}'}".strip()
    remarks = ["all day" * event.all_day, cut(event.place, _LINE_LENGTH // 2)]
    title = cut(event.title, _LINE_LENGTH)
    return Item(event.record, title, label, ", ".join(filter(None, remarks)))


class _Period:
    def __init__(self, store: Store, zone: tzinfo, day: date, length: timedelta, today: date):
        self._store, self._zone, self._day, self._today = store, zone, day, today
        self._length, self._is_week = length, length > _DAY
        self._until = datetime.combine(day + _DAY, time(), zone)
        self._since = self._until - length

    def digest(self) -> Digest:
        summaries = self._select(Selection(event_type=EventType.CONVERSATION))
        made = self._select(Selection(event_type=EventType.COMMITMENT))
        notes = Timeline(self._store).notes(self._since, self._until, _MOST_LOADED)
        conversations = self._conversations(summaries)
        # A week has no room for these beside its conversations.
        is_full = self._is_week and summaries
        details = [] if is_full else [self._notes(notes, made), self._facts(notes)]
        sections = [
            conversations,
            self._decisions(summaries, " ".join(each.gist for each in conversations.items)),
            *details,
            self._to_dos(made, mine=True),
            self._to_dos(made, mine=False),
            self._ahead(),
        ]
        anything = Selection(since=self._since, until=self._until, events=False)
        return Digest(
            self._since.date(),
            self._day,
            self._people(summaries),
            [_in_order(each) for each in _fitted(sections)],
            bool(Timeline(self._store).count(anything, 1)),
        )

    def _select(self, selection: Selection) -> list[Record]:
        """Newest first."""
        within = replace(selection, since=self._since, until=self._until)
        return [each for each in self._store.page(within, _MOST_LOADED).items if not is_twin(each)]

    def _conversations(self, summaries: Sequence[Record]) -> Section:
        longest = sorted(summaries, key=lambda each: each.until - each.at, reverse=True)
        items = [self._conversation(each) for each in longest]
        if self._is_week:
            items.sort(key=self._day_of)
            items = [_whole_day(day, list(own)) for day, own in groupby(items, self._day_of)]
        return Section("conversations", "Conversations", items)

    def _conversation(self, summary: Record) -> Item:
        title, remark = readable(summary.title), ""
        event = likely_event(self._store, summary.at, summary.until, self._zone)
        if event and summary.author is not Author.USER:
            title, remark = event.title, "likely"
        about = "" if self._is_week and title else gist(summary)
        if not title or (title[-1] == "…" and title[:-1] in about):
            title, about = about, ""
        return Item(summary, cut(title, _LINE_LENGTH), f"{summary.at:%H:%M}", remark, about)

    def _day_of(self, item: Item) -> date:
        return item.record.at.astimezone(self._zone).date()

    def _decisions(self, summaries: Sequence[Record], gists: str) -> Section:
        found = main_decisions(self._select(Selection(event_type=EventType.DECISION)), summaries)
        unsaid = [each for each in found if f"{shown(each)}." not in gists] or found
        return Section("decisions", "Decisions", [_plain(each) for each in unsaid])

    def _notes(self, notes: Sequence[Record], to_dos: Sequence[Record]) -> Section:
        """Not those that are nothing but a to-do, which is listed as one."""
        tasks = {each.text.rstrip(".") for each in to_dos if not each.done}
        kept = [each for each in reversed(notes) if each.text.rstrip(".") not in tasks]
        return Section("notes", "Notes", [_plain(each) for each in kept])

    def _facts(self, notes: Sequence[Record]) -> Section:
        """Not those of a note, which says them itself, nor the small talk of long conversations."""
        noted = {each.id for each in notes}
        items = [
            _plain(each)
            for each in self._select(Selection(kinds=(Kind.SEMANTIC,)))
            if not is_generated(each) and noted.isdisjoint(source.id for source in each.sources)
        ]
        return Section("facts", "New facts", items)

    def _to_dos(self, made: Sequence[Record], *, mine: bool) -> Section:
        """The day's own come first. Overdue ones take turns with those that were overheard."""
        to_dos = ToDos(self._store)
        pressing = ToDoFilter(mine=mine, due_to=self._day, made_until=self._until)
        count = to_dos.count(pressing)
        due = to_dos.listed(pressing, _MOST_LOADED, max(count - _MOST_LOADED, 0))[::-1]
        new = [
            each
            for each in made
            if not each.done
            and (each.owner == ME) == mine
            and (not each.due or each.due > self._day + self._length)
        ]
        new.sort(key=lambda each: each.speaker != ME)
        first = [each for each in due if each.due == self._day]
        first += [each for each in new if each.due or not is_generated(each)]
        rest = ([each for each in group if each not in first] for group in (due, new))
        ranked = [*first, *(each for pair in zip_longest(*rest) for each in pair if each)]
        items = [self._to_do(each) for each in ranked]
        key, heading = ("mine", "Your to-dos") if mine else ("theirs", "Waiting on others")
        return Section(key, heading, items, count - len(due))

    def _to_do(self, to_do: Record) -> Item:
        owner = "" if to_do.owner == ME else f"{cut(who(to_do.owner), _LINE_LENGTH // 2)}:"
        return Item(to_do, cut(task(to_do), _LINE_LENGTH), owner, due_label(to_do, self._today))

    def _ahead(self) -> Section:
        """The calendar's events and the to-dos of the next day, or of the next week."""
        first, last = self._day + _DAY, self._day + self._length
        events = events_between(self._store, self._until, self._until + self._length, self._zone)
        falling = ToDoFilter(due_from=first, due_to=last, made_until=self._until)
        to_dos = [self._to_do(each) for each in ToDos(self._store).listed(falling, _MOST_LOADED)]
        if self._is_week:
            dated = [(max(each.start.date(), first), each) for each in events]
            entries = [(day, event_item(each, f"{day:%a}")) for day, each in dated]
            entries += [(each.record.due, each) for each in to_dos]
            items = [item for _, item in sorted(entries, key=lambda each: each[0])]
            return Section("ahead", "The week ahead", items)
        items = [
            replace(event_item(each), label="") if each.start < self._until else event_item(each)
            for each in events
        ]
        items += [replace(e, remark="its day is a guess" * e.record.due_guessed) for e in to_dos]
        names = {self._today: "Today", self._today + _DAY: "Tomorrow"}
        return Section("ahead", names.get(first, f"Next day, {first:%A}"), items)

    def _people(self, summaries: Sequence[Record]) -> list[str]:
        """Each under one name, and those with the most conversations first."""
        said = [(name, each) for each in summaries[::-1] for name in each.participants]
        if not (said := [each for each in said if each[0] not in _NOBODY]):
            return []
        directory = Directory.of(self._store)
        names = [
            person.name if (person := directory.meant(speaker_reference(name), summary)) else name
            for name, summary in said
        ]
        return sorted(dict.fromkeys(names), key=names.count, reverse=True)


def _plain(record: Record) -> Item:
    return Item(record, cut(shown(record).rstrip("."), _LINE_LENGTH))


def _whole_day(day: date, conversations: Sequence[Item]) -> Item:
    """One line for a day's conversations, which come longest first."""
    titles = [each.text + " (likely)" * bool(each.remark) for each in conversations]
    while len(" · ".join(titles)) > _LINE_LENGTH and titles[1:]:
        titles.pop()
    more = len(conversations) - len(titles)
    remark = f"and {more} more" * bool(more)
    return Item(conversations[0].record, " · ".join(titles), f"{day:%a} {day.day}:", remark)


def _fitted(sections: Sequence[Section]) -> Iterator[Section]:
    """Share out the lines in rounds, so that each section has some before any has many."""
    filled = {each.key: each for each in sections if each.items}
    counts = dict.fromkeys(filled, 1)
    room = MOST_LINES - 2 - sum(len(each.first(1).lines) for each in filled.values())
    turns = [key for key, (share, _) in _SHARES.items() if key in filled for _ in range(share)]
    for key in turns * MOST_LINES:
        waiting = filled[key].items[counts[key] : _SHARES[key][1]]
        if waiting and len(waiting[0].lines) <= room:
            room -= len(waiting[0].lines)
            counts[key] += 1
    return (section.first(counts[key]) for key, section in filled.items())


def _in_order(section: Section) -> Section:
    """Items are picked by their worth, and then read by their time or due date."""
    if section.key == "ahead":
        return section
    if section.key in ("mine", "theirs"):
        return replace(section, items=sorted(section.items, key=lambda e: list_order(e.record)))
    return replace(section, items=sorted(section.items, key=lambda each: each.record.at))
