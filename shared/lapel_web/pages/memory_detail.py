"""One memory with all that surrounds it: where it came from and what became of it."""

from dataclasses import dataclass, replace
from typing import Self

from lapel.memory import Memory
from lapel.privacy.redaction import is_summary
from lapel.types import display
from lapel.types.calendar import Event
from lapel.types.edges import Node, edges_of
from lapel.types.kinds import EventType, Fact, Kind
from lapel.types.records import Record, Role
from lapel_web.pages.history import HistoryRow, history_rows
from lapel_web.pages.minutes import Minutes

PAGE_SIZE = 50


@dataclass(frozen=True, slots=True)
class Citation:
    """A source, and the characters `start:end` of it that the memory rests on."""

    record: Record
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class MemoryDetail:
    """Parts, sources and history share one page number: a record rarely has two long ones."""

    record: Record
    history: list[HistoryRow]
    causes: set[str]
    """The ids of the turns that caused its steps, if they are still here."""
    sources: list[Citation]
    parts: list[Record]
    """The turns or passages, if the record stands for a conversation or a document."""
    has_more: bool
    whole: Record | None
    """The conversation or document that the record belongs to."""
    beside: tuple[Record | None, Record | None]
    """The passages before and after it, if it is one."""
    entities: list[Node]
    minutes: Minutes | None
    """If the record stands for a conversation."""
    derived: list[Record]
    replaced: list[Record]
    replacement: Record | None
    likely: Event | None

    @classmethod
    def of(cls, memory: Memory, id: str, page: int = 0) -> Self:
        record = memory.get(id)
        summary, start = is_summary(record), page * PAGE_SIZE
        shown = slice(start, start + PAGE_SIZE)
        # One more than a page, to tell whether there are more.
        parts = memory.timeline.parts_of(record, start, PAGE_SIZE + 1) if summary else []
        cited = [] if summary else list(dict.fromkeys(each.id for each in record.sources))
        steps = [
            replace(each, text=display.shown(record, each.text)) for each in memory.history(id)
        ]
        history = history_rows(steps)
        causes = (step.revision.source for step in history[shown])
        dependents = memory.dependents(id, *(part.id for part in parts[:PAGE_SIZE]))
        is_conversation = record.event_type is EventType.CONVERSATION
        minutes = Minutes.of(memory, record) if is_conversation else None
        outcomes = (*minutes.decisions, *minutes.to_dos) if minutes else ()
        listed = {each.id for each in outcomes}
        return cls(
            record,
            history=history[shown],
            causes={each.id for each in memory.get_all(filter(None, causes))},
            sources=[citation(record, each) for each in memory.get_all(cited[shown])],
            parts=parts[:PAGE_SIZE],
            has_more=max(start + len(parts), len(cited), len(history)) > shown.stop,
            whole=None if summary else _parent_summary(memory, record),
            beside=memory.timeline.passages_beside(record),
            entities=_entities(record),
            likely=memory.calendar.likely(record),
            minutes=minutes,
            derived=[each for each in dependents if not is_summary(each) and each.id not in listed],
            replaced=memory.replaced_by(id),
            replacement=memory.find(record.replaced_by) if record.replaced_by else None,
        )


def _parent_summary(memory: Memory, record: Record) -> Record | None:
    if record.conversation is None:
        return None
    if record.kind is Kind.RESOURCE:
        return memory.browse.summary_of(record)
    return memory.timeline.summary_of(record)


def _entities(record: Record) -> list[Node]:
    if not isinstance(fact := record.fields, Fact) or record.scope:
        return []
    others = (edge.object for edge in edges_of(fact))
    nodes = dict.fromkeys([Node(fact.subject, fact.subject_type), *others])
    return [node for node in nodes if node.name.strip()]


def citation(record: Record, source: Record) -> Citation:
    spans = [s for s in record.sources if s.id == source.id and s.role is not Role.EXPLAINS]
    start = min((span.start for span in spans), default=0)
    return Citation(source, start, max((span.end for span in spans), default=0))
