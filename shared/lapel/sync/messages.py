"""What a batch holds. These types have no place for a core, vault or private record.

Any change to them, or to the fields of a synced kind, needs a new `envelope.FORMAT`.
"""

from dataclasses import dataclass, field
from datetime import tzinfo
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from lapel.privacy.drafts import MAX_NAME_LENGTH, MAX_THUMBNAIL_BYTES
from lapel.store.ancestry import FIRST, REMEMBERED, Ancestry
from lapel.store.intervals import IntervalKind
from lapel.store.keys import KEY_BYTES
from lapel.store.rows import moment
from lapel.sync.base import Count, Id, Label, Message, Moment
from lapel.sync.health import Health
from lapel.types.kinds import SYNCED_KINDS, Episode, Fact, Kind, Procedure, Resource
from lapel.types.records import Author, Role

MAX_CHANGES = 500
FULL_BYTES = 256 * 1024
"""A batch takes no further change once it is this large, and a larger change goes in parts."""
MAX_RECORD_BYTES = 32 * 1024 * 1024
MAX_MUTES = 40_000
MAX_PERSON_CHOICES = 10_000
MAX_FORGET_REQUESTS = 100
MAX_KEPT = 1000
MAX_KNOWN_AS = 100

Marks = tuple[Annotated[str, Field(pattern=r"^[0-9]{1,16}-[0-9a-f]{8}$")], ...]
"""Which erasures of words a record has had: see `lapel.store.redaction_ids`."""
RevisionIds = Annotated[
    tuple[Annotated[str, Field(pattern=r"^[0-9]{1,30}-[0-9A-Za-z_-]{1,12}$")], ...],
    Field(max_length=REMEMBERED),
]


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
    replaced_by: Id | None = None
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
    revisions: Annotated[RevisionIds, Field(min_length=1)] = (FIRST,)
    edits: RevisionIds = ()
    vector: Annotated[bytes, Field(max_length=8192)] | None = None
    thumbnail: Annotated[bytes, Field(max_length=MAX_THUMBNAIL_BYTES)] | None = None
    marks: Marks = ()
    refill: bool = False
    """Going up: it is sent in case the cloud lacks it, and may be an old copy."""

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def ancestry(self) -> Ancestry:
        return Ancestry(self.revisions, self.edits)


class Erase(Message):
    op: Literal["erase"]
    id: Id


class Withdraw(Message):
    """The record turned out to be private: `hub` keeps it, and every other replica purges it."""

    op: Literal["withdraw"]
    id: Id
    hub: Id


class Blank(Message):
    """Going up: blank all of the record's words in the cloud.

    It has lost some, but its kind no longer syncs, so the hub may not send its new text.
    """

    op: Literal["blank"]
    id: Id
    redactions: Count
    marks: Marks


Change = Annotated[Put | Erase | Withdraw | Blank, Field(discriminator="op")]


class Part(Message):
    """Some bytes of a `Put` that is too large for one batch."""

    tag: Id
    """The same in all parts of it."""
    place: Count
    total: Count
    content: Annotated[bytes, Field(min_length=1, max_length=FULL_BYTES)]
    key: Annotated[bytes, Field(min_length=KEY_BYTES, max_length=KEY_BYTES)] | None = None
    """Going up, with the last part: the key that the whole record is sealed with."""

    @property
    def end(self) -> int:
        return self.place + len(self.content)


class Silence(Message):
    """A gap in capture, or a muted time."""

    kind: Literal[IntervalKind.MISSED, IntervalKind.MUTED]
    source: Label = ""
    since: Moment
    until: Moment
    reason: Label = ""


class Silences(Message):
    """How a hub's silences have changed."""

    afresh: bool = False
    """Whether the cloud is first to drop all that it has of this hub's."""
    removed: tuple[Silence, ...] = ()
    added: tuple[Silence, ...] = ()


class Mute(Message):
    """A muted range or, if `lifted`, a cancelled part of the one that has this id."""

    id: Id
    since: Moment
    until: Moment
    lifted: bool = False


class PersonChoice(Message):
    """As much of a `lapel.store.person_choices.Choice` as other replicas may know."""

    id: Annotated[str, Field(pattern=r"^[0-9]{8}-[0-9a-f]{16}$")]
    name: Label = ""
    references: tuple[tuple[Label, Label], ...] = ()
    shared: tuple[tuple[Label, Label], ...] = ()
    places: tuple[Label, ...] = ()
    since: Moment | None = None


class People(Message):
    """A replica's merges, splits and renames."""

    choices: Annotated[tuple[PersonChoice, ...], Field(max_length=MAX_PERSON_CHOICES)] = ()
    replaced: tuple[Id, ...] = ()
    """The choices that no longer hold."""
    unnamed: tuple[Id, ...] = ()
    """Those whose name was forgotten, or stays on a hub."""


class Digests(Message):
    """Of a hub's muted ranges and people: see `lapel.sync.digests`."""

    mutes: Id | None = None
    people: Id | None = None


class ForgetRequest(Message):
    """Something was forgotten in the cloud, and a hub may hold private records of it."""

    id: Id
    asked: Moment
    what: Literal["record", "conversation", "person", "time"]
    subject: Annotated[str, Field(max_length=MAX_NAME_LENGTH)] | None = None
    """The record's or the conversation's id, or the person's name while that is kept."""
    since: Moment | None = None
    until: Moment | None = None
    keep: Annotated[tuple[Id, ...], Field(max_length=MAX_KEPT)] = ()
    """The records that have the person's name, and that the cloud kept as someone else's."""
    known_as: Annotated[tuple[tuple[Label, Label], ...], Field(max_length=MAX_KNOWN_AS)] = ()
    """The person's names, each with a role. Either may be empty. They go when `subject` does."""

    @property
    def nameless(self) -> "ForgetRequest":
        without = {"subject": None, "known_as": ()}
        return self.model_copy(update=without) if self.what == "person" else self

    def describe(self, zone: tzinfo) -> str:
        if self.what == "person":
            name = "".join(filter(str.isprintable, self.subject or ""))
            return f"all about {name or 'a person'}"
        if self.what != "time":
            return "one memory" if self.what == "record" else "a conversation"
        ends = (("from", self.since), ("until", self.until))
        times = (f"{word} {moment(t).astimezone(zone):%Y-%m-%d %H:%M}" for word, t in ends if t)
        return " ".join(["everything", *times])


class Limited(Message):
    """Why the cloud put some changes off."""

    limit: Literal["size", "rate"]
    allowed: Count
    """Megabytes, or records a minute."""
    wait: Annotated[float, Field(ge=0, le=60)] = 0
    """Seconds until the rate allows more."""


class Batch(Message):
    changes: Annotated[tuple[Change, ...], Field(max_length=MAX_CHANGES)] = ()
    part: Part | None = None
    vector_model: str | None = None
    cursor: Count = 0
    """The place in the account's change log that the hub has, or has after this reply."""
    ticket: Id | None = None
    """Random for each reply. A request carries that of the last reply which the hub applied."""


class SyncRequest(Batch):
    """From the hub: its next changes, and a call for the cloud's."""

    acknowledged: Count = 0
    """The last batch for which the hub has had a reply."""
    acknowledged_epoch: Id | None = None
    kinds: tuple[Kind, ...] = SYNCED_KINDS
    thumbnails: bool = False
    gathered: tuple[Id, Count] | None = None
    """The tag of the record that is coming down in parts, and how many of its bytes have come."""
    digests: Digests = Digests()
    mutes: Annotated[tuple[Mute, ...], Field(max_length=MAX_MUTES)] = ()
    people: People | None = None
    health: Health | None = None
    silences: Silences | None = None
    holding: tuple[Id, ...] = ()
    """The forget requests that wait for the hub's owner, whether or not anything matched."""
    answered: tuple[Id, ...] = ()
    """Those that have been confirmed or declined."""


class Verdict(StrEnum):
    COMMITTED = "committed"
    HUB_BEHIND = "hub behind"
    """The batch's number is used up: it is a replay, or the hub was restored or cloned."""
    CLOUD_BEHIND = "cloud behind"
    """The cloud lacks a batch that it once acknowledged, or its reply: it was restored."""


class SyncReply(Batch):
    """From the cloud: the acknowledgement of one request, and the next changes for that hub."""

    verdict: Verdict
    sequence: Count = 0
    """The last batch that the cloud has taken from this hub."""
    taken: tuple[Id, ...] = ()
    """The records that it now has as they were sent."""
    marks: dict[Id, Marks] = Field(default_factory=dict)
    """The redaction ids of those of them that have lost words."""
    declined: tuple[Id, ...] = ()
    """The records that it could not store."""
    put_off: tuple[Id, ...] = ()
    """The records that a limit kept out. `limited` says which limit."""
    stale: tuple[Id, ...] = ()
    """The records to send again once the hub has their turns, which have lost words."""
    limited: Limited | None = None
    gathered: Count = 0
    """How many bytes it has had of the record that is going up in parts."""
    mutes: tuple[Mute, ...] | None = None
    """All of the account's, if their digest is not the hub's. So too `people`."""
    people: People | None = None
    forget_requests: Annotated[
        tuple[ForgetRequest, ...], Field(max_length=MAX_FORGET_REQUESTS)
    ] = ()
    more: bool = False


@dataclass(slots=True)
class EncodedChanges:
    """The changes of one batch, each encoded once."""

    encoded: list[bytes] = field(default_factory=list)
    size: int = 0

    @property
    def is_full(self) -> bool:
        return self.size >= FULL_BYTES or len(self.encoded) >= MAX_CHANGES

    def add(self, encoded: bytes) -> None:
        self.encoded.append(encoded)
        self.size += len(encoded)

    def within(self, batch: Batch) -> bytes:
        """The JSON of `batch`, which must have no changes of its own, with these as its changes."""
        rest = batch.encode()
        if not self.encoded:
            return rest
        comma = b"" if rest == b"{}" else b","
        return b'{"changes":[' + b",".join(self.encoded) + b"]" + comma + rest[1:]
