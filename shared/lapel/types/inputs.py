"""What a memory takes in: turns of speech, sightings and documents."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING

from lapel.errors import InputError

if TYPE_CHECKING:
    from lapel.types.vectors import Vector

ME = "me"
"""The speaker who wears the device."""

NAME_MASK = "[me]"
"""What stands for their name in the records that may sync."""

UNKNOWN = "unknown"
"""A speaker who has not been identified, and so may be the wearer."""

ASSISTANT = "assistant"
"""A model that talks with the wearer. Its words are kept, and never become facts."""

CAPTURE_YEARS = range(1900, 2201)
"""Near the ends of the calendar, a time could be stored and then not be read back."""


_VOICE = re.compile(r"(?<![\w/-])voice-(\d+)(?![\w-]|\.\w)")


def readable_voices(text: str) -> str:
    """With "Voice 1" for `voice-1`, which is the speaker id of a voice that has no name yet."""
    return _VOICE.sub(r"Voice \1", text)


def speaker_id(name: str) -> str:
    """The inverse of `readable_voices`, since people type what they read."""
    voice = re.fullmatch(r"voice[- ](\d+)", name, re.IGNORECASE)
    return f"voice-{voice[1]}" if voice else name


def is_numbered(speaker: str) -> bool:
    """Whether it is a transcript's "Speaker 1", who is someone else in each conversation."""
    return bool(re.fullmatch(r"Speaker \d+", speaker))


def may_be_wearer(speaker: str) -> bool:
    return speaker in (ME, UNKNOWN) or is_numbered(speaker)


class Origin(StrEnum):
    """How a text reached the hub. Speech recognition and OCR garble; typing does not."""

    TYPED = "typed"
    HEARD = "heard"
    SEEN = "seen"


@dataclass(frozen=True, slots=True)
class Turn:
    """Something that one speaker said or typed.

    `at` is the capture time, with its time zone; it defaults to now. `ref` is the caller's own
    name for the turn, and comes back in the `refs` of every record that rests on it.
    """

    text: str
    speaker: str = ME
    at: datetime | None = None
    ref: str | None = None
    origin: Origin = Origin.TYPED
    told: bool = False
    """It was addressed to Lapel, though it was heard or came with other people's turns."""
    maybe_wearer: bool = False
    """Nobody has said which of the named speakers is the wearer, so this one may be."""
    ended: datetime | None = None
    """When the speaker stopped, if that is known."""
    replies_to: str | None = field(default=None, repr=False)
    """Another's words just before, which are not to be kept. They may show this to be a secret."""


@dataclass(frozen=True, slots=True, eq=False)
class ImageVector:
    """What an image model made of a frame, by which a text can find it."""

    model: str
    values: "Vector" = field(repr=False)


@dataclass(frozen=True, slots=True)
class Sighting:
    """A camera frame that was kept, with the text read from it, one line per line."""

    text: str = ""
    at: datetime | None = None
    ref: str | None = None
    labels: tuple[str, ...] = ()
    """The scene and the things in view."""
    thumbnail: bytes | None = field(default=None, repr=False)
    """A small WebP image. Like the vector, it stays on the hub."""
    vector: ImageVector | None = None


@dataclass(frozen=True, slots=True)
class Document:
    """A text to keep as a resource. With a `speaker`, it is also read as that person's words."""

    text: str
    title: str
    speaker: str | None = None
    at: datetime | None = None
    ref: str | None = None


def after(moment: datetime, seconds: float) -> datetime:
    """Add seconds by timestamp: a timedelta would go wrong on the night that the clocks change."""
    try:
        return datetime.fromtimestamp(moment.timestamp() + seconds, moment.tzinfo)
    except (OverflowError, ValueError, OSError):
        raise InputError("the timestamps are damaged: one is out of range") from None
