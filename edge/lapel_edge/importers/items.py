"""What every format is read into."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum

from lapel.text.word_lists import word_lists
from lapel.types.inputs import ME, UNKNOWN, after

_SPEAKER = "|".join(word_lists(__file__, "labels")["speaker"].split())
_NUMBERED = re.compile(rf"(?:(?:unknown[ _])?(?:{_SPEAKER})[ _-]?)?0*(\d{{1,6}})", re.IGNORECASE)
_ATTACHMENTS = {
    "sticker": r"STK-.*|\d+-STICKER-.*",
    "voice note": r".*\.(?:opus|ogg|m4a|aac|mp3|amr|wav|caf)",
    "photo": r".*\.(?:jpe?g|png|hei[cf]|webp)",
    "video": r".*\.(?:mp4|mov|3gp)",
}
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True, slots=True)
class ImportedLine:
    """What one speaker said."""

    text: str = field(repr=False)
    speaker: str | None = None
    """None if the file gives no label at all."""
    offset: float | None = None
    """Seconds from the conversation's start, if the file says."""
    until: float | None = None
    """The same, for its end."""

    def ended(self, began: datetime) -> datetime | None:
        """None too if the file gives an end that cannot be right."""
        if self.offset is None or self.until is None or not 0 < self.until - self.offset < 3600:
            return None
        return after(began, self.until - self.offset)


@dataclass(frozen=True, slots=True)
class ImportedConversation:
    lines: Sequence[ImportedLine]
    key: str | None = None
    """An identifier that is the same in every export. Without one, it is known by its words."""
    start: datetime | None = None
    end: datetime | None = None
    from_midnight: bool = False
    """Its offsets are times of day."""
    may_be_elapsed: bool = False
    """Its stamps, read as hours and minutes, could also be minutes and seconds from the start."""
    member: str | None = None
    """Set if it is the whole of a file that people edit: the path in its archive, or else ""."""
    title: str = field(default="", repr=False)
    summary: str = field(default="", repr=False)
    """Both as the other product wrote them."""
    names_wearer: bool = False
    """The wearer's turns are marked only by the wearer's name."""


class DateOrder(StrEnum):
    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"
    YEAR_FIRST = "ymd"


@dataclass(frozen=True, slots=True)
class ChatMessage:
    sender: str
    text: str = field(repr=False)
    """Its words, or its file's caption."""
    has_file: bool = False
    file_name: str | None = None
    """None too if the file was left out of the export."""
    edited: bool = False
    """An earlier export may have other words for it."""
    has_seconds: bool = False
    line: int = 0
    written_date: str = ""
    times: Mapping[DateOrder, datetime] = field(default_factory=dict)
    """By the phone's clock, for each order in which its date can be read."""


@dataclass(frozen=True, slots=True)
class ImportedChat:
    """A messenger's chat, which may span years."""

    messages: Sequence[ChatMessage]
    orders: Sequence[DateOrder]
    """Those that fit all of its dates."""
    files: Mapping[str, Callable[[], bytes]] = field(default_factory=dict)
    """Reads each file that came with it, by name, or raises `InputError`."""


@dataclass(frozen=True, slots=True)
class ImportedNote:
    """A fact about the wearer, as another product worded it."""

    key: str
    text: str = field(repr=False)
    at: datetime | None = None
    confirmed: bool = True
    retracted: bool = False
    until: datetime | None = None
    """When it was retracted, if the file says."""


@dataclass(frozen=True, slots=True)
class ToDo:
    key: str
    text: str = field(repr=False)
    at: datetime | None = None
    due: date | None = None
    done: bool = False


@dataclass(frozen=True, slots=True)
class OwnExport:
    """Lapel's own JSON Lines."""

    lines: Iterator[str]


@dataclass(frozen=True, slots=True)
class ImportedCalendar:
    """An ICS file, which is read once the wearer's names and the time are known."""

    data: bytes = field(repr=False)
    member: str = ""
    """Its path in its archive."""


@dataclass(frozen=True, slots=True)
class Skipped:
    """Left out on purpose."""

    what: str
    """A noun that takes a plain plural: "discarded conversation"."""


@dataclass(frozen=True, slots=True)
class Problem:
    """A part that could not be read. The reason says where it is, and quotes none of it."""

    reason: str


Item = (
    ImportedConversation
    | ImportedChat
    | ImportedNote
    | ToDo
    | OwnExport
    | ImportedCalendar
    | Skipped
    | Problem
)


def attachment_kind(name: str) -> str:
    kinds = (kind for kind, form in _ATTACHMENTS.items() if re.fullmatch(form, name, re.I))
    return next(kinds, "other file")


def tidied(text: str) -> str:
    """Remove the invisible differences that copying makes: colour codes, NBSP and Unicode forms."""
    return unicodedata.normalize("NFC", _COLOUR.sub("", text).replace("\xa0", " "))


def is_numbered(label: str) -> bool:
    """Whether it is `Speaker 1` or the like. A bare number may be anything."""
    return not label.isdigit() and bool(_NUMBERED.fullmatch(label))


def speaker_named(label: str) -> str:
    """`SPEAKER_01`, `speaker 1` and `1` are all `Speaker 1`."""
    label = " ".join(tidied(label).split())
    if numbered := _NUMBERED.fullmatch(label):
        return f"Speaker {numbered[1]}"
    if label.lower() in ("", UNKNOWN, "unknown speaker", "unidentified speaker"):
        return UNKNOWN
    return ME if label.lower() == ME else label
