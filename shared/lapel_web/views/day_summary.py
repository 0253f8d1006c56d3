"""A day's summary. Unlike `Memory.recap`, it loads no more of a busy day than of a quiet one."""

from dataclasses import dataclass
from typing import Self

from lapel import Memory
from lapel.memory import Selection
from lapel.types.inputs import ASSISTANT, ME, UNKNOWN
from lapel.types.kinds import EventType, Kind
from lapel.types.records import Author, Record
from lapel_web.views.calendar import CalendarDay

_LISTED = 4
_MOST_COUNTED = 99
_NOT_LISTED_AS_PEOPLE = (ME, UNKNOWN, ASSISTANT, f"[{ME}]")
_FACTS = Selection(kinds=[Kind.SEMANTIC])
_CONVERSATIONS = Selection(event_type=EventType.CONVERSATION)
_DECISIONS = Selection(event_type=EventType.DECISION)
_COUNTED = {
    "conversation": _CONVERSATIONS,
    "sighting": Selection(event_type=EventType.SIGHTING),
    "mark": Selection(event_type=EventType.MARK),
    "decision": _DECISIONS,
    "commitment": Selection(event_type=EventType.COMMITMENT),
    "new fact": _FACTS,
    "how-to": Selection(kinds=[Kind.PROCEDURAL]),
}


@dataclass(frozen=True, slots=True)
class DaySummary:
    tallies: list[tuple[str, str]]
    """Such as "3" and "conversations"."""
    conversations: list[Record]
    people: list[str]
    """Those who spoke in these conversations."""
    facts: list[Record]
    decisions: list[Record]
    likely: dict[str, str]
    """By a conversation's id, the title of the calendar event that it probably was."""
    cut_short: set[str]
    """The nouns of which the day has more than a list holds."""

    @classmethod
    def of(cls, memory: Memory, day: CalendarDay) -> Self:
        counts = {noun: _count(memory, day.narrow(each)) for noun, each in _COUNTED.items()}
        notes = memory.timeline.count_notes(day.since, day.until, _MOST_COUNTED + 1)
        counts = {"conversation": 0, "note": notes} | counts
        conversations = memory.page(day.narrow(_CONVERSATIONS), _LISTED).items
        speakers = dict.fromkeys(name for each in conversations for name in each.participants)
        return cls(
            [_tally(count, noun) for noun, count in counts.items() if count],
            conversations,
            [name for name in speakers if name not in _NOT_LISTED_AS_PEOPLE],
            memory.page(day.narrow(_FACTS), _LISTED).items,
            memory.page(day.narrow(_DECISIONS), _LISTED).items,
            {
                each.id: event.title
                for each in conversations
                if each.author is not Author.USER and (event := memory.calendar.likely(each))
            },
            {noun for noun, count in counts.items() if count > _LISTED},
        )


def _count(memory: Memory, selection: Selection) -> int:
    return memory.timeline.count(selection, _MOST_COUNTED + 1)


def _tally(count: int, noun: str) -> tuple[str, str]:
    number = str(count) if count <= _MOST_COUNTED else f"{_MOST_COUNTED}+"
    return number, noun if count == 1 else f"{noun}s"
