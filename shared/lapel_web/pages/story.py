"""One memory with all that surrounds it: where it came from and what became of it."""

from dataclasses import dataclass
from typing import Self

from lapel.memory import Memory
from lapel.records import Record, Revision, Role
from lapel.redaction import is_summary
from lapel.store import Selection


@dataclass(frozen=True, slots=True)
class Citation:
    """A source, and the characters `start:end` of it that the memory rests on."""

    record: Record
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Story:
    record: Record
    history: list[Revision]
    sources: list[Citation]
    parts: list[Record]
    """The turns or passages, if the record stands for a conversation or a document."""
    whole: Record | None
    """The conversation or document that the record belongs to."""
    derived: list[Record]
    replaced: list[Record]
    replacement: Record | None

    @classmethod
    def of(cls, memory: Memory, id: str) -> Self:
        store, record = memory.store, memory.get(id)
        together = _together(memory, record)
        summary = is_summary(record)
        parts = [each for each in together if not each.sources] if summary else []
        dependents = store.dependents(id, *(part.id for part in parts))
        return cls(
            record,
            history=memory.history(id),
            sources=[] if summary else _citations(memory, record),
            parts=parts,
            whole=None if summary else next(filter(is_summary, together), None),
            derived=[each for each in dependents if not is_summary(each)],
            replaced=store.where("replaced_by = ?", id),
            replacement=store.get(record.replaced_by) if record.replaced_by else None,
        )


def _together(memory: Memory, record: Record) -> list[Record]:
    if record.conversation is None:
        return []
    return memory.store.select(Selection(conversation=record.conversation, scope=record.scope))


def _citations(memory: Memory, record: Record) -> list[Citation]:
    citations = []
    for source in memory.store.get_all(each.id for each in record.sources):
        spans = [s for s in record.sources if s.id == source.id and s.role is not Role.EXPLAINS]
        start = min((span.start for span in spans), default=0)
        citations.append(Citation(source, start, max((span.end for span in spans), default=0)))
    return citations
