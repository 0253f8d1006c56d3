"""What hearing gives: speech with its text, in batches."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from lapel_edge.hearing.transcriber import Word
from lapel_edge.hearing.vad import Samples


class Order(StrEnum):
    REMEMBER = "remember"
    FORGET = "forget"
    MUTE = "mute"


@dataclass(frozen=True, slots=True)
class Command:
    """Speech that is addressed to Lapel. Only the wearer's is obeyed."""

    order: Order
    text: str = field(default="", repr=False)
    """What to remember."""
    seconds: float | None = None
    """How long to mute for, if that was said."""


@dataclass(frozen=True, slots=True)
class Speech:
    at: datetime
    text: str = field(repr=False)
    samples: Samples = field(repr=False)
    words: tuple[Word, ...] = field(default=(), repr=False)
    """They join to `text`, and their times are seconds from `at`."""
    command: Command | None = None


@dataclass(frozen=True, slots=True)
class Heard:
    """Speech of one conversation, in order; perhaps none."""

    speech: list[Speech]
    through: datetime
    """All the audio before this time is accounted for, here or in an earlier batch."""
