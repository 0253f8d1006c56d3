"""What a reasoner is shown, and what it reports. It proposes; the managers decide."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from enum import Enum, auto
from typing import Protocol

from lapel.types.kinds import Fact, Procedure
from lapel.types.records import Operation, Record, Source


@dataclass(frozen=True, slots=True)
class Scene:
    """Turns that have passed the gate, in order, with the ones just before them."""

    turns: Sequence[Record]
    earlier: Sequence[Record] = ()
    """Up to ten turns of the same conversation that have been read already."""
    summary: str = ""
    """The conversation so far."""
    overheard: frozenset[str] = frozenset()
    """The ids of the turns that were not addressed to Lapel."""


@dataclass(frozen=True, slots=True)
class Decision:
    """What an LLM would do with a claim, given the memories most like it."""

    operation: Operation
    target: str | None = None
    """The id of the memory that the claim repeats, updates or retires."""


@dataclass(frozen=True, slots=True)
class Claim:
    """A fact that a turn states.

    The first source is the span that states it. Any further ones are the spans that were needed
    to understand it, such as the name behind a pronoun.
    """

    text: str
    fact: Fact
    """A `CoreFact` if it belongs in core."""
    sources: tuple[Source, ...]
    decision: Decision | None = None


@dataclass(frozen=True, slots=True)
class HowTo:
    """A whole procedure. If it began in the earlier turns, their spans come first."""

    procedure: Procedure
    sources: tuple[Source, ...]


@dataclass(frozen=True, slots=True)
class Commitment:
    text: str
    owner: str
    due: date | None
    sources: tuple[Source, ...]


@dataclass(frozen=True, slots=True)
class Reading:
    """All that a scene's `turns` hold. Small talk adds nothing to it."""

    claims: Sequence[Claim] = ()
    how_tos: Sequence[HowTo] = ()
    commitments: Sequence[Commitment] = ()


@dataclass(frozen=True, slots=True)
class Disclosure:
    """What a text gives away about the wearer."""

    private: bool
    """It states the wearer's identity or health, or may do so."""
    name: str | None = None
    """The name that the speaker gave as their own."""


class Relation(Enum):
    """How a later fact stands to an earlier one about the same subject."""

    UNRELATED = auto()
    """Both can be true: a second hobby, or another attribute altogether."""
    REPEATS = auto()
    """It says nothing new."""
    REFINES = auto()
    """It says all that the earlier one does, and more."""
    REPLACES = auto()
    """Both cannot be true now."""


class Reasoner(Protocol):
    def read(self, scene: Scene) -> Reading: ...


@dataclass(frozen=True, slots=True)
class Cited:
    """Generated words, with a span of every turn that they were made from."""

    text: str
    sources: tuple[Source, ...]
    """The first is the span that states it."""


@dataclass(frozen=True, slots=True)
class ConversationReading:
    """What a whole conversation holds. An item that was said twice appears once."""

    title: Cited | None = None
    summary: Sequence[Cited] = ()
    """Its sentences, in order."""
    decisions: Sequence[Cited] = ()
    reading: Reading = field(default_factory=Reading)
    """Its facts, how-tos and to-dos. A to-do's `owner` is who is to do it."""
    unverified: Sequence[Source] = ()
    """Where it found something that failed its checks. An earlier reading of these spans stands."""
    lacked_model: str = ""
    """A model that could not be downloaded. The conversation is read again once it is here."""


class ConversationReader(Protocol):
    def read(self, turns: Sequence[Record]) -> ConversationReading:
        """`turns` have passed the gate, and are in order. It may take many seconds."""
