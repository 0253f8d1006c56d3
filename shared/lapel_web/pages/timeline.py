"""Episodic records, arranged as the days and conversations that a person remembers."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime

from lapel.kinds import EventType
from lapel.memory import Memory
from lapel.records import Page, Record
from lapel.store import Selection, Store
from lapel.store.rows import EPOCH, micros
from lapel_web.silences import Silence, silences


@dataclass(frozen=True, slots=True)
class Moment:
    """A conversation with some of its turns, or a lone turn, sighting or commitment."""

    record: Record
    turns: list[Record]

    @property
    def start(self) -> Record:
        """A conversation may have begun on another day or page than these turns."""
        return self.turns[0] if self.turns else self.record


def moments(store: Store, newest_first: Iterable[Record]) -> list[Moment]:
    groups: dict[tuple[date, str], list[Record]] = {}
    for record in reversed(list(newest_first)):
        if record.event_type is not EventType.CONVERSATION:
            shared = record.conversation if record.event_type is EventType.UTTERANCE else None
            groups.setdefault((record.at.date(), shared or record.id), []).append(record)
    return [_moment(store, group) for group in reversed(groups.values())]


def silences_on(page: Page, cursor: str, memory: Memory) -> list[Silence]:
    """Those that began between this page's oldest record and the page before, or now."""
    since, now = page.items[-1].at if page.next else EPOCH, memory.store.clock()
    until = int(cursor.partition("_")[0]) if cursor else micros(now)
    return [s for s in silences(memory, since, now) if micros(since) <= micros(s.since) < until]


def by_day(
    newest_first: Iterable[Moment], silent: Iterable[Silence] = ()
) -> dict[date, list[Moment | list[Silence]]]:
    """Gaps with nothing between them stay together, since a weak link makes hundreds."""
    entries: list[Moment | Silence] = [*newest_first, *silent]
    entries.sort(key=lambda entry: _start(entry).timestamp(), reverse=True)
    days: dict[date, list[Moment | list[Silence]]] = {}
    for entry in entries:
        day = days.setdefault(_start(entry).date(), [])
        if isinstance(entry, Moment):
            day.append(entry)
        elif day and isinstance(day[-1], list) and day[-1][0].kind is entry.kind:
            day[-1].append(entry)
        else:
            day.append([entry])
    return days


def pictured(memory: Memory, records: Iterable[Record]) -> set[str]:
    """The ids of those that have a thumbnail."""
    sightings = (record.id for record in records if record.event_type is EventType.SIGHTING)
    return set(filter(memory.thumbnail, sightings))


def _start(entry: Moment | Silence) -> datetime:
    return entry.start.at if isinstance(entry, Moment) else entry.since


def _moment(store: Store, group: list[Record]) -> Moment:
    first = group[0]
    if len(group) == 1:
        return Moment(first, [])
    selection = Selection(event_type=EventType.CONVERSATION, conversation=first.conversation)
    # A replica may get the turns before their summary.
    return Moment(next(iter(store.select(selection)), first), group)
