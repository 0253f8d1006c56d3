"""What a batch holds. These types have no place for a core, vault or private record.

Any change to them, or to the fields of a synced kind, needs a new `envelope.FORMAT`.
"""

from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from lapel.kinds import Episode, Fact, Kind, Procedure, Resource
from lapel.records import Author, Role

MAX_CHANGES = 500
FULL_BYTES = 256 * 1024
"""A batch takes no further change once it is this large."""

Id = Annotated[str, Field(pattern=r"^[0-9A-Za-z_-]{1,64}$")]
Count = Annotated[int, Field(ge=0, lt=2**53)]
# Microseconds since 1970, from about the year 70 to the year 9900.
Moment = Annotated[int, Field(gt=-6 * 10**16, lt=25 * 10**16)]


class Message(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        ser_json_bytes="base64",
        val_json_bytes="base64",
        hide_input_in_errors=True,
    )

    def encode(self) -> bytes:
        return self.model_dump_json(exclude_defaults=True).encode()


class _Shared(Message):
    id: Id
    text: str
    speaker: str
    at: Moment
    utc_offset: Annotated[int, Field(gt=-86_400, lt=86_400)] = 0
    conversation: str | None = None
    ref: str | None = None
    sources: tuple[tuple[Id, Count, Count, Role], ...] = ()
    valid_from: Moment | None = None
    valid_until: Moment | None = None
    redactions: Count = 0
    author: Author


class _Episodic(_Shared):
    kind: Literal[Kind.EPISODIC]
    fields: Episode


class _Semantic(_Shared):
    kind: Literal[Kind.SEMANTIC]
    fields: Fact


class _Procedural(_Shared):
    kind: Literal[Kind.PROCEDURAL]
    fields: Procedure


class _Resource(_Shared):
    kind: Literal[Kind.RESOURCE]
    fields: Resource


Shared = Annotated[_Episodic | _Semantic | _Procedural | _Resource, Field(discriminator="kind")]
"""As much of a record as other replicas may know."""


class Put(Message):
    """A record as it now stands."""

    op: Literal["put"]
    record: Shared
    version: Count
    """The sender's own count."""
    vector: Annotated[bytes, Field(max_length=8192)] | None = None
    base: Count = 0
    """Going up: the cloud's version on which this one builds, or 0 for none."""
    base_redactions: Count = 0
    by_user: bool = False
    """Going up: the user has changed it since `base`."""
    refill: bool = False
    """Going up: it is sent in case the cloud lacks it, and yields to anything newer."""

    @property
    def id(self) -> str:
        return self.record.id


class Erase(Message):
    op: Literal["erase"]
    id: Id


class Withdraw(Message):
    """The record turned out to be private: `hub` keeps it, and every other replica purges it."""

    op: Literal["withdraw"]
    id: Id
    hub: Id


Change = Annotated[Put | Erase | Withdraw, Field(discriminator="op")]


class Batch(Message):
    changes: Annotated[tuple[Change, ...], Field(max_length=MAX_CHANGES)] = ()
    vector_model: str | None = None
    cursor: Count = 0
    """The place in the account's change log that the hub has, or has after this reply."""


class Request(Batch):
    """From the hub: its next changes, and a call for the cloud's."""

    acknowledged: Count = 0
    """The last batch for which the hub has had a reply."""


class Verdict(StrEnum):
    COMMITTED = "committed"
    HUB_BEHIND = "hub behind"
    """The batch's number is used up: it is a replay, or the hub was restored or cloned."""
    CLOUD_BEHIND = "cloud behind"
    """The cloud lacks a batch that it once acknowledged: it was restored."""


class Reply(Batch):
    """From the cloud: the acknowledgement of one request, and the next changes for that hub."""

    verdict: Verdict
    sequence: Count = 0
    """The last batch that the cloud has taken from this hub."""
    versions: dict[Id, Count] = Field(default_factory=dict)
    """The cloud's version of each record that it took as it was sent."""
    more: bool = False


def fill(changes: Iterable[Change]) -> tuple[Change, ...]:
    """As many of the first changes as make one batch. The first always fits."""
    taken: list[Change] = []
    size = 0
    for change in changes:
        taken.append(change)
        size += len(change.encode())
        if size >= FULL_BYTES or len(taken) == MAX_CHANGES:
            break
    return tuple(taken)
