"""The forms in which records are served, which are those of `Record.to_json`."""

from collections.abc import Iterable
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, WithJsonSchema

from lapel.types import records
from lapel.types.inputs import Origin
from lapel.types.kinds import Block, EntityType, EventType, Kind, Sensitivity, Verdict
from lapel.types.records import Author

Stamp = Annotated[str, WithJsonSchema({"type": "string", "format": "date-time"})]
"""A time as the engine wrote it, with the UTC offset that held then."""


class ResponseModel(BaseModel):
    """A reply, or a part of one. Its fields' docstrings go into the OpenAPI document."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class _Common(ResponseModel):
    model_config = ConfigDict(extra="allow")

    id: str
    text: str
    """It may hold the placeholders `[vault: door code]`, `[me]` and `[forgotten]`."""
    speaker: str
    """`me` for the wearer, a name, or `unknown`."""
    at: Stamp
    """The capture time, with the UTC offset that held then."""
    private: bool
    """Whether it stays on the hub."""
    outdated: bool
    """Whether it is retired."""
    refs: list[str]
    """The caller's names for it and for its sources."""
    conversation: str | None
    sources: list[str]
    """The ids of the records that it rests on."""
    valid_from: Stamp
    valid_until: Stamp | None
    version: int
    author: Author


class _Fact(_Common):
    subject: str
    predicate: str
    object: str
    aspect: str
    condition: str
    """When it holds, if not always."""
    negated: bool
    ended: bool
    """It is said to have held once, and to hold no longer."""
    alias: str
    subject_type: EntityType
    object_type: EntityType | None
    """Set when the object is a node of the graph."""
    topic: str
    coexists: bool
    """The user said that it holds beside a fact which contradicts it."""
    verdict: Verdict | None
    """What the user said of it in the review."""


class EpisodicRecord(_Common):
    """A turn, sighting, conversation's summary, commitment, decision, mark or calendar event."""

    kind: Literal[Kind.EPISODIC]
    event_type: EventType
    title: str
    participants: list[str]
    ended: Stamp | None
    due: date | None
    due_guessed: bool
    """Whether the words could mean another day, as "next Friday" can."""
    owner: str
    """Who is to do a commitment: `me` or a name. `speaker` is who said it."""
    verdict: Verdict | None
    done: bool
    via_cloud: bool
    """Whether it was added in the cloud."""
    waiting: bool
    """Whether a conversation has yet to be consolidated. Its title and summary will change."""
    imported_title: bool
    imported_text: bool
    """Whether another product wrote a conversation's title, or its summary."""


class SemanticRecord(_Fact):
    """A fact or a preference, in its speaker's words."""

    kind: Literal[Kind.SEMANTIC]


class ProceduralRecord(_Common):
    """A how-to or a routine."""

    kind: Literal[Kind.PROCEDURAL]
    entry_type: str
    description: str
    steps: list[str]


class ResourceRecord(_Common):
    """One passage of a document, or the text of a picture."""

    kind: Literal[Kind.RESOURCE]
    title: str
    resource_type: str
    summary: str
    passage: int


class CoreRecord(_Fact):
    """The wearer's identity or health, or a standing instruction. Only a hub has these."""

    kind: Literal[Kind.CORE]
    block: Block


class VaultRecord(_Common):
    """A secret's label. Only a hub has these, and no route serves the value."""

    kind: Literal[Kind.VAULT]
    entry_type: str
    sensitivity: Sensitivity
    source: Origin
    verified: bool
    """False for a value that was only heard or seen."""


class _Scored(ResponseModel):
    score: float
    """It orders the hits of one search, and means nothing more."""
    why: dict[str, float]
    """What each signal added to the score."""


class EpisodicHit(_Scored, EpisodicRecord): ...


class SemanticHit(_Scored, SemanticRecord): ...


class ProceduralHit(_Scored, ProceduralRecord): ...


class ResourceHit(_Scored, ResourceRecord): ...


class CoreHit(_Scored, CoreRecord): ...


class VaultHit(_Scored, VaultRecord): ...


AnyRecord = Annotated[
    EpisodicRecord | SemanticRecord | ProceduralRecord | ResourceRecord | CoreRecord | VaultRecord,
    Field(discriminator="kind"),
]
AnyHit = Annotated[
    EpisodicHit | SemanticHit | ProceduralHit | ResourceHit | CoreHit | VaultHit,
    Field(discriminator="kind"),
]

_RECORD: TypeAdapter[AnyRecord] = TypeAdapter(AnyRecord)


def record_model(record: records.Record) -> AnyRecord:
    return _RECORD.validate_python(record.to_json())


def record_models(found: Iterable[records.Record]) -> list[AnyRecord]:
    return [record_model(record) for record in found]


class RecordPage(ResponseModel):
    items: list[AnyRecord]
    next: str | None
    """The `cursor` of the following page, or null on the last."""

    @classmethod
    def of(cls, page: records.Page) -> Self:
        return cls(items=record_models(page.items), next=page.next)
