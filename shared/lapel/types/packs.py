"""What a memory pack holds, and what a hub knows of one that it has added."""

import hashlib
import re
from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field

from lapel.errors import InputError
from lapel.types.inputs import ASSISTANT, CAPTURE_YEARS, ME, NAME_MASK, UNKNOWN
from lapel.types.kinds import Episode, EventType, Fact, Fields, Kind, Procedure, Resource
from lapel.types.records import PACK_SCOPE, Record

LONGEST_NAME = 60
LONGEST_TEXT = 20_000

_STEP = re.compile(r"^\d+\. (.+)", re.MULTILINE)
_VAULT_MASK = re.compile(r"\[vault[^\]\n]{0,80}\]")
_KINDS = {"fact": Kind.SEMANTIC, "how-to": Kind.PROCEDURAL, "document": Kind.RESOURCE}

EntryType = Literal[
    "fact", "how-to", "document", "utterance", "sighting", "conversation", "commitment", "decision"
]


def checked_name(name: str, what: str = "A pack's name") -> str:
    """It labels other people's words, so it must not pass for the wearer."""
    name = " ".join(name.split())
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise InputError(f"{what} is 1 to {LONGEST_NAME} printable characters")
    if name.casefold() in (ME, UNKNOWN, ASSISTANT, NAME_MASK, "you"):
        raise InputError(f"{what} cannot be {name!r}")
    return name


def without_vault_labels(text: str) -> str:
    """A label in a pack would read as an entry of its reader's own vault."""
    return _VAULT_MASK.sub("[withheld]", text)


def _readable_time(moment: AwareDatetime) -> AwareDatetime:
    if moment.year not in CAPTURE_YEARS:
        raise ValueError("The year is out of range")
    return moment


Name = Annotated[str, AfterValidator(checked_name)]
Time = Annotated[AwareDatetime, AfterValidator(_readable_time)]
_Line = Annotated[str, Field(max_length=500), AfterValidator(lambda text: " ".join(text.split()))]


class Entry(BaseModel):
    """All that leaves of one record: no id, source, history, vector, picture or sound."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    type: EntryType
    text: Annotated[str, Field(min_length=1, max_length=LONGEST_TEXT)]
    at: Time
    speaker: _Line = ME
    """`me` is the pack's maker."""
    title: _Line = ""
    owner: _Line = ""
    due: date | None = None
    done: bool = False
    retired: Time | None = None

    def as_record(self, pack: str = "", maker: str = ME) -> Record:
        """As it reads in the pack called `pack`. Without one, as its maker reads it."""

        def named(text: str) -> str:
            return without_vault_labels(text.replace(NAME_MASK, maker) if pack else text)

        def person(name: str) -> str:
            if name.casefold() in (ME, NAME_MASK):
                return maker
            return "Someone" if name.casefold() in (UNKNOWN, "") else named(name)

        speaker, text = person(self.speaker), named(self.text)
        return Record(
            id=hashlib.sha256(f"{pack} {self.model_dump_json()}".encode()).hexdigest()[:16],
            kind=_KINDS.get(self.type, Kind.EPISODIC),
            text=text,
            fields=self._fields(
                text, named(self.title), speaker, self.owner and person(self.owner)
            ),
            at=self.at,
            speaker=speaker,
            valid_until=self.retired,
            scope=PACK_SCOPE + pack,
        )

    def _fields(self, text: str, title: str, speaker: str, owner: str) -> Fields:
        match self.type:
            case "fact":
                return Fact(speaker, "note")
            case "how-to":
                return Procedure("how-to", text.partition("\n")[0], tuple(_STEP.findall(text)))
            case "document":
                return Resource(title, "document")
            case event:
                return Episode(
                    EventType(event), title, (speaker,), due=self.due, owner=owner, done=self.done
                )


class Subscription(BaseModel):
    passphrase: Annotated[str | None, Field(repr=False)] = None
    tried: AwareDatetime
    problem: str = ""


class AddedPack(BaseModel):
    id: str
    name: str
    """The owner's name for it, which labels its records."""
    title: str
    maker: str
    """As the maker gave it, which proves nothing. It may be empty."""
    signer: str
    edition: int
    serial: int
    made: AwareDatetime
    records: int
    vector_model: str
    pack_token: str
    edition_token: str
    """These two get tombstones, so that a restore brings back no pack or edition that has gone."""
    subscription: Subscription | None = None

    @property
    def speaker(self) -> str:
        """Who "I" is in it."""
        return self.maker or self.name

    def to_json(self) -> dict[str, object]:
        shown = {"id", "name", "title", "maker", "signer", "edition", "made", "records"}
        followed = self.subscription
        return self.model_dump(mode="json", include=shown) | {
            "subscribed": followed is not None,
            "problem": (followed and followed.problem) or None,
        }
