"""Episodic records, arranged as the days and conversations that a person remembers."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from lapel.kinds import EventType
from lapel.records import Record
from lapel.store import Selection, Store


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


def by_day(newest_first: Iterable[Moment]) -> dict[date, list[Moment]]:
    days: dict[date, list[Moment]] = {}
    for moment in newest_first:
        days.setdefault(moment.start.at.date(), []).append(moment)
    return days


def _moment(store: Store, group: list[Record]) -> Moment:
    first = group[0]
    if len(group) == 1:
        return Moment(first, [])
    selection = Selection(event_type=EventType.CONVERSATION, conversation=first.conversation)
    # A replica may get the turns before their summary.
    return Moment(next(iter(store.select(selection)), first), group)
