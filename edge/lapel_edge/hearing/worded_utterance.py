"""An utterance with its words, while hearing may still split it or join it to another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lapel_edge.hearing.speech import Command, Speech
from lapel_edge.hearing.transcriber import Word, text_of
from lapel_edge.hearing.utterances import Utterance

_SLACK = 0.25  # seconds by which a word's time may be off


@dataclass(frozen=True, slots=True)
class Said:
    utterance: Utterance
    words: Sequence[Word]
    language: str
    command: Command | None = None

    @property
    def text(self) -> str:
        return text_of(self.words)

    def split(self, words: int) -> tuple["Said", "Said"]:
        """Into that many words and the others."""
        between = (self.words[words - 1].end + self.words[words].start) / 2
        breath = self.utterance.longest_breath(between - _SLACK, between + _SLACK)
        head, tail = self.utterance.split(breath)
        return (
            Said(head, timed_within(self.words[:words], 0, head.seconds), self.language),
            Said(tail, timed_within(self.words[words:], head.seconds, tail.seconds), self.language),
        )

    def joined(self, later: "Said") -> "Said":
        whole = self.utterance.joined(later.utterance)
        moved = timed_within(later.words, later.utterance.seconds - whole.seconds, whole.seconds)
        return Said(whole, [*self.words, *moved], self.language)

    def as_speech(self) -> Speech:
        utterance = self.utterance
        return Speech(utterance.at, self.text, utterance.samples, (*self.words,), self.command)


def timed_within(words: Sequence[Word], start: float, seconds: float) -> list[Word]:
    """The words, with their times counted in a stretch that has this start and length."""

    def within(time: float) -> float:
        return min(max(time - start, 0.0), seconds)

    return [replace(word, start=within(word.start), end=within(word.end)) for word in words]
