"""Transcribed speech: as hearing works on it, and as it gives it out in batches."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from lapel.types.inputs import after
from lapel_bridge import SAMPLE_RATE
from lapel_edge.hearing.transcriber import Word, text_of
from lapel_edge.hearing.utterances import Utterance
from lapel_edge.hearing.vad import Samples

_SLACK = 0.25  # seconds by which a word's time may be off


class CommandKind(StrEnum):
    REMEMBER = "remember"
    FORGET = "forget"
    MUTE = "mute"


@dataclass(frozen=True, slots=True)
class Command:
    """Speech that is addressed to Lapel. Only the wearer's is obeyed."""

    order: CommandKind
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
    late: float = 0.0
    """The seconds by which `at` is after it was spoken, if overlapping channels delayed it."""

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE

    @property
    def ended(self) -> datetime:
        return after(self.at, self.seconds)


@dataclass(frozen=True, slots=True)
class SpeechBatch:
    """Speech of one conversation, in order; perhaps none."""

    speech: list[Speech]
    through: datetime
    """All the audio before this time is accounted for, here or in an earlier batch."""


@dataclass(frozen=True, slots=True)
class WordedUtterance:
    """An utterance with its words, while hearing may still split it or join it to another."""

    utterance: Utterance
    words: Sequence[Word]
    language: str
    command: Command | None = None

    @property
    def text(self) -> str:
        return text_of(self.words)

    def split(self, words: int) -> tuple["WordedUtterance", "WordedUtterance"]:
        """Split it after that many words, at the quietest moment between the two parts."""
        between = (self.words[words - 1].end + self.words[words].start) / 2
        breath = self.utterance.longest_breath(between - _SLACK, between + _SLACK)
        head, tail = self.utterance.split(breath)
        return (
            WordedUtterance(head, timed_within(self.words[:words], 0, head.seconds), self.language),
            WordedUtterance(
                tail, timed_within(self.words[words:], head.seconds, tail.seconds), self.language
            ),
        )

    def joined(self, later: "WordedUtterance") -> "WordedUtterance":
        whole = self.utterance.joined(later.utterance)
        moved = timed_within(later.words, later.utterance.seconds - whole.seconds, whole.seconds)
        return WordedUtterance(whole, [*self.words, *moved], self.language)

    def as_speech(self) -> Speech:
        utterance = self.utterance
        return Speech(utterance.at, self.text, utterance.samples, (*self.words,), self.command)


def timed_within(words: Sequence[Word], start: float, seconds: float) -> list[Word]:
    """The words, with their times counted in a stretch that has this start and length."""

    def within(time: float) -> float:
        return min(max(time - start, 0.0), seconds)

    return [replace(word, start=within(word.start), end=within(word.end)) for word in words]
