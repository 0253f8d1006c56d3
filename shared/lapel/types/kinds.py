"""The six kinds of memory, and the fields that each has besides a record's `text`."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from enum import StrEnum
from typing import Annotated, ClassVar

from pydantic import Field

from lapel.types.choices import NamedChoice
from lapel.types.inputs import Origin


class Kind(NamedChoice):
    CORE = "core"
    VAULT = "vault"
    EPISODIC = "episodic"
    SEMANTIC = "semantic"
    PROCEDURAL = "procedural"
    RESOURCE = "resource"


SYNCED_KINDS = (Kind.EPISODIC, Kind.SEMANTIC, Kind.PROCEDURAL, Kind.RESOURCE)


class EventType(StrEnum):
    UTTERANCE = "utterance"
    SIGHTING = "sighting"
    CONVERSATION = "conversation"
    COMMITMENT = "commitment"
    MARK = "mark"
    DECISION = "decision"
    EVENT = "event"
    """Of a calendar."""


class EntityType(StrEnum):
    PERSON = "person"
    PLACE = "place"
    ORGANISATION = "organisation"
    THING = "thing"


class Block(StrEnum):
    HUMAN = "human"
    PERSONA = "persona"


class Sensitivity(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class Verdict(StrEnum):
    """What the user said of a suggested to-do or fact, whose words are still Lapel's."""

    KEPT = "kept"
    DISMISSED = "dismissed"


_Seconds = Annotated[int, Field(gt=-(10**10), lt=10**10)]
Occurrence = tuple[_Seconds, _Seconds]
"""A start and an end, in seconds since 1970."""


@dataclass(frozen=True, slots=True)
class Schedule:
    """When a calendar event takes place."""

    COMPACT: ClassVar[timedelta] = timedelta(days=2)

    key: str
    """A digest of its UID, which stays the same when it changes."""
    times: tuple[Occurrence, ...]
    all_day: bool = False
    series: str = ""
    """The key of the series to which it is an exception, if any."""
    spread: bool = False
    """It lasts or repeats for longer than `COMPACT`, so its record's time does not find it."""


@dataclass(frozen=True, slots=True)
class Episode:
    """Episodic memory. The text is the turn, sighting, summary, to-do, decision or event."""

    event_type: EventType
    title: str = ""
    participants: tuple[str, ...] = ()
    ended: datetime | None = None
    due: date | None = None
    due_guessed: bool = False
    """The words could mean another day, as "next Friday" can, and the user has not set one."""
    owner: str = ""
    """Who is to do a commitment, if that is not its speaker. `Record.owner` gives either."""
    verdict: Verdict | None = None
    done: bool = False
    via_cloud: bool = False
    """The turn entered through the cloud, so a hub that gets it has yet to judge it."""
    waiting: bool = False
    """The conversation has yet to be consolidated, so its title and summary are provisional."""
    imported_title: bool = False
    imported_text: bool = False
    """Another product wrote the conversation's title, or its summary. No reading replaces that."""
    schedule: Schedule | None = None


@dataclass(frozen=True, slots=True)
class Fact:
    """Semantic memory. The text states the fact in the speaker's words; these fields index it.

    `subject`, `predicate` and `aspect` name the slot that `object` fills: for "Ana's favourite
    colour is green" they are "Ana", "favourite" and "colour". The wearer is the subject "me".
    """

    subject: str
    predicate: str
    object: str = ""
    aspect: str = ""
    condition: str = ""
    """When the fact holds, if not always: "on Fridays"."""
    negated: bool = False
    ended: bool = False
    """The fact is said to have held once and to hold no longer."""
    alias: str = ""
    """Another name that was given for the subject: "my sister"."""
    subject_type: EntityType = EntityType.THING
    object_type: EntityType | None = None
    """Set when the object is an entity in its own right, and so a node of the graph."""
    topic: str = "other"
    coexists: bool = False
    """The user said that it holds beside a fact which contradicts it, and which has this too."""
    verdict: Verdict | None = None


OVERHEARD = Fact("Overheard", "note")
"""A fact whose subject the reader could not tell. It never replaces another, nor is replaced."""


@dataclass(frozen=True, slots=True)
class CoreFact(Fact):
    """Core memory: the wearer's identity and health, or an instruction to the assistant."""

    block: Block = Block.HUMAN


@dataclass(frozen=True, slots=True)
class Secret:
    """A vault entry. The text is its label; the value is sealed apart from the record."""

    entry_type: str
    sensitivity: Sensitivity
    source: Origin
    verified: bool
    """False for a value that was only heard or seen, since it may be garbled."""


@dataclass(frozen=True, slots=True)
class Procedure:
    """Procedural memory. The text is the description followed by the numbered steps."""

    entry_type: str
    """"how-to" or "routine"."""
    description: str
    steps: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Resource:
    """Resource memory. The text is one passage of the content."""

    title: str
    resource_type: str
    """"document", or "frame" for text that was read from a picture."""
    summary: str = ""
    passage: int = 0


Fields = Episode | Fact | CoreFact | Secret | Procedure | Resource

FIELDS: dict[Kind, type[Fields]] = {
    Kind.CORE: CoreFact,
    Kind.VAULT: Secret,
    Kind.EPISODIC: Episode,
    Kind.SEMANTIC: Fact,
    Kind.PROCEDURAL: Procedure,
    Kind.RESOURCE: Resource,
}
