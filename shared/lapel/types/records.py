"""What a memory gives back: records, hits, answers and history."""

import secrets
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from pydantic_core import to_jsonable_python

from lapel.types.inputs import UNKNOWN
from lapel.types.kinds import SYNCED_KINDS, Episode, EventType, Fact, Fields, Kind, Verdict

WEARER_SCOPE = ""
PACK_SCOPE = "pack:"
"""Before the name of the pack that a record is from. No stored record has it."""


def new_id() -> str:
    return secrets.token_hex(8)


class Author(StrEnum):
    USER = "user"
    LOCAL = "local"
    LLM = "llm"


class Role(StrEnum):
    """What a source did for the record that rests on it."""

    STATES = "states"
    REPEATS = "repeats"
    """It said again what was known, and lent the record none of its words."""
    EXPLAINS = "explains"
    """It was needed to understand the statement, as the name behind a pronoun is."""


@dataclass(frozen=True, slots=True)
class Source:
    """The characters `start:end` of the record `id`, on which another record rests."""

    id: str
    start: int = 0
    end: int = 0
    role: Role = Role.STATES

    def overlaps(self, start: int, end: int) -> bool:
        return self.start < end and start < self.end


@dataclass(frozen=True, kw_only=True)
class Record:
    """One memory of any kind. Its kind's own `fields` also read as attributes: `record.steps`."""

    id: str = field(default_factory=new_id)
    kind: Kind
    text: str
    fields: Fields
    at: datetime
    """The capture time, with the UTC offset that held then."""
    speaker: str = UNKNOWN
    private: bool = False
    conversation: str | None = None
    ref: str | None = None
    """The caller's name for this record, if it was handed in rather than derived."""
    refs: tuple[str, ...] = ()
    """Its own `ref` and that of each source; filled in when the record is read."""
    sources: tuple[Source, ...] = ()
    valid_from: datetime | None = None
    """When the fact is first known to have held, if that is before `at`."""
    valid_until: datetime | None = None
    replaced_by: str | None = None
    version: int = 1
    redactions: int = 0
    """How often words were erased from it. When this rises, replicas drop its older versions."""
    author: Author = Author.LOCAL
    scope: str = WEARER_SCOPE

    @property
    def outdated(self) -> bool:
        return self.valid_until is not None

    @property
    def event_type(self) -> EventType | None:
        return self.fields.event_type if isinstance(self.fields, Episode) else None

    @property
    def owner(self) -> str:
        """Who is to do a commitment. Empty for any other record."""
        if isinstance(self.fields, Episode) and self.event_type is EventType.COMMITMENT:
            return self.fields.owner or self.speaker
        return ""

    @property
    def verdict(self) -> Verdict | None:
        return self.fields.verdict if isinstance(self.fields, Episode | Fact) else None

    @property
    def is_dismissed(self) -> bool:
        return self.verdict == Verdict.DISMISSED

    @property
    def pack(self) -> str:
        """The name of the pack that it is from. Empty for the memory's own records."""
        return self.scope.removeprefix(PACK_SCOPE) if self.scope.startswith(PACK_SCOPE) else ""

    @property
    def may_sync(self) -> bool:
        return self.kind in SYNCED_KINDS and not self.private and self.scope == WEARER_SCOPE

    @property
    def until(self) -> datetime:
        """When it ended, if that is known, and otherwise when it began."""
        return (self.fields.ended if isinstance(self.fields, Episode) else None) or self.at

    def __getattr__(self, name: str) -> Any:
        own = self.__dict__.get("fields")
        if name.startswith("_") or not hasattr(own, name):
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")
        return getattr(own, name)

    def to_json(self) -> dict[str, Any]:
        """The flat form that `--json` and the REST API give."""
        flat: dict[str, Any] = to_jsonable_python(
            {
                "id": self.id,
                "kind": self.kind,
                "text": self.text,
                "speaker": self.speaker,
                "at": self.at.isoformat(),
                "private": self.private,
                "outdated": self.outdated,
                "refs": self.refs,
                "conversation": self.conversation,
                "sources": [source.id for source in self.sources],
                "valid_from": (self.valid_from or self.at).isoformat(),
                "valid_until": self.valid_until and self.valid_until.isoformat(),
                "version": self.version,
                "author": self.author,
                **to_jsonable_python(self.fields),
            }
        )
        flat.pop("schedule", None)  # up to thousands of times: `Memory.events` lists them
        flat |= {"pack": self.pack} if self.pack else {}
        return flat | ({"owner": self.owner} if self.event_type else {})


@dataclass(frozen=True, slots=True)
class Reason:
    """What one signal, such as "keywords", added to a hit's score."""

    signal: str
    points: float


@dataclass(frozen=True, kw_only=True)
class Hit(Record):
    """A record that a search found. Scores order the hits of one search and mean nothing more."""

    score: float
    why: tuple[Reason, ...] = ()
    """The parts of the score."""

    @classmethod
    def of(cls, record: Record, score: float, why: tuple[Reason, ...] = ()) -> "Hit":
        values: dict[str, Any] = vars(record) | {"score": score, "why": why}
        return cls(**values)

    def to_json(self) -> dict[str, Any]:
        why = {str(reason.signal): round(reason.points, 4) for reason in self.why}
        return {**super().to_json(), "score": round(self.score, 4), "why": why}


@dataclass(frozen=True, slots=True)
class Answer:
    found: bool
    text: str
    sources: list[Hit]

    def to_json(self) -> dict[str, Any]:
        sources = [hit.to_json() for hit in self.sources]
        return {"found": self.found, "text": self.text, "sources": sources}


@dataclass(frozen=True, slots=True)
class Page:
    """Records, newest first. Pass `next` as the cursor to get the following page."""

    items: list[Record]
    next: str | None


class Operation(StrEnum):
    """Mem0's four outcomes. DELETE retires a fact into history; only the user erases."""

    ADD = "ADD"
    UPDATE = "UPDATE"
    DELETE = "DELETE"
    NOOP = "NOOP"


@dataclass(frozen=True, slots=True)
class Revision:
    """One step in a record's history. `reason` never quotes a memory."""

    id: str
    operation: Operation
    text: str
    """The record's text after this step."""
    at: datetime
    reason: str
    author: Author
    source: str | None = None
    """The id of the turn that caused the step."""

    def to_json(self) -> dict[str, Any]:
        flat: dict[str, Any] = to_jsonable_python(self)
        return flat
