"""A conversation in short: what its page leads with, and the same as text to copy."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from lapel.memory import Memory
from lapel.reasoning.local.terms import terms
from lapel.reasoning.talk.summary import FIRST_TOPIC, NEXT_TOPIC
from lapel.text.spans import sentences
from lapel.types.display import shown
from lapel.types.generated import is_generated
from lapel.types.inputs import ME
from lapel.types.kinds import EventType
from lapel.types.records import Author, Record, Role
from lapel_web.pages import filters

_TOPIC = re.compile(rf"(?:{FIRST_TOPIC}|{NEXT_TOPIC}) (.+)\.")


@dataclass(frozen=True, slots=True)
class Point:
    """A sentence of the summary."""

    text: str
    turn: Record | None
    """The cited turn that has most of its words."""


@dataclass(frozen=True, slots=True)
class Topic:
    """A paragraph of the summary."""

    name: Point | None
    points: list[Point]

    @property
    def text(self) -> str:
        name = [f"{self.name.text}."] if self.name else []
        return " ".join([*name, *(each.text for each in self.points)])


@dataclass(frozen=True, slots=True)
class Minutes:
    summary: Record
    topics: list[Topic]
    decisions: list[Record]
    to_dos: list[Record]

    @classmethod
    def of(cls, memory: Memory, summary: Record) -> Self:
        decisions, to_dos = (
            memory.timeline.outcomes_of(summary, each)
            for each in (EventType.DECISION, EventType.COMMITMENT)
        )
        is_written = is_generated(summary) or summary.author is Author.USER
        points = _points(memory, summary) if is_written and not summary.waiting else []
        return cls(summary, _topics(points), decisions, to_dos)

    @property
    def leaves_out_private(self) -> bool:
        return not all(map(self._is_copied, (*self.decisions, *self.to_dos)))

    def as_text(self, title: str) -> str:
        """For pasting into a message. Private items are in it only if all of it is private."""
        summary = self.summary
        times = dict.fromkeys(map(filters.clock, (summary.at, summary.until)))
        lines = [
            title,
            f"{filters.long_day(summary.at)}, {'–'.join(times)}",
            f"Present: {', '.join(dict.fromkeys(map(_name, summary.participants)))}",
            *_section("Summary", [each.text for each in self.topics]),
            *_section("Decisions", [*map(shown, filter(self._is_copied, self.decisions))]),
            *_section("To-dos", [*map(_to_do, filter(self._is_copied, self.to_dos))]),
        ]
        return "\n".join(lines)

    def _is_copied(self, record: Record) -> bool:
        return self.summary.private or not record.private


def _points(memory: Memory, summary: Record) -> list[Point]:
    stating = [each for each in summary.sources if each.role is Role.STATES]
    turns = {turn.id: turn for turn in memory.get_all(each.id for each in stating)}
    cited = [
        (turn, terms(turn.text[source.start : source.end]))
        for source in stating
        if (turn := turns.get(source.id))
    ]

    def point(text: str) -> Point:
        words = terms(text)
        shared = [(len(words & said), turn) for turn, said in cited]
        count, turn = max(shared, key=lambda each: each[0], default=(0, None))
        return Point(text, turn if count else None)

    text = shown(summary)
    return [point(text[start:end]) for start, end in sentences(text)]


def _topics(points: Sequence[Point]) -> list[Topic]:
    topics: list[Topic] = []
    for point in points:
        if opening := _TOPIC.fullmatch(point.text):
            name = opening[1][0].upper() + opening[1][1:]
            topics.append(Topic(Point(name, point.turn), []))
        elif topics:
            topics[-1].points.append(point)
        else:
            topics.append(Topic(None, [point]))
    return topics


def _section(heading: str, items: Sequence[str]) -> Iterator[str]:
    if items:
        yield from ("", heading, *(f"- {' '.join(each.split())}" for each in items))


def _to_do(record: Record) -> str:
    due = [f"due {filters.short_day(record.due)}"] if record.due else []
    notes = ", ".join([*due, *["done"] * record.done])
    return f"{_name(record.owner)}: {shown(record)}" + (f" ({notes})" if notes else "")


def _name(speaker: str) -> str:
    """Others read the minutes, so the wearer is not "You"."""
    return "Me" if speaker == ME else filters.who(speaker)
