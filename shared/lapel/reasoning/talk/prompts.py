"""What the writer is shown. Training builds its examples with the same code."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby
from typing import Generic, Protocol, TypeVar

NONE = "none"
"""The writer's answer for a sentence that holds no such item."""
TAGS = "XYZ"
"""Speakers are letters in a prompt, and X says the sentence. All further speakers share Z."""
_WORDS_BEFORE, _WORDS_AFTER, _LONGEST = 50, 12, 45


class Item(StrEnum):
    TODO = "to-do"
    DECISION = "decision"
    FACT = "fact"


class Spoken(Protocol):
    @property
    def speaker(self) -> str: ...
    @property
    def text(self) -> str: ...


_Line = TypeVar("_Line", bound=Spoken)


@dataclass(frozen=True, slots=True)
class Excerpt(Generic[_Line]):
    """A sentence, with those around it."""

    before: Sequence[_Line]
    line: _Line
    after: Sequence[_Line]
    people: Sequence[str] = ()
    """All who speak in the conversation."""

    @property
    def lines(self) -> list[_Line]:
        return [*self.before, self.line, *self.after]

    @property
    def tags(self) -> dict[str, str]:
        """Each speaker's letter. Y is whoever answers, or else whoever spoke last."""
        order = dict.fromkeys(each.speaker for each in (self.line, *self.after, *self.before[::-1]))
        return {speaker: TAGS[min(at, len(TAGS) - 1)] for at, speaker in enumerate(order)}

    def prompt(self, item: Item) -> str:
        line = " ".join(self.line.text.split()[:_LONGEST])
        return (
            f"{self._dialogue(self.before)} X: ** {line} ** {self._dialogue(self.after)} "
            f"Write the {item}."
        ).strip()

    def _dialogue(self, lines: Sequence[_Line]) -> str:
        tags, turns = self.tags, groupby(lines, key=lambda each: each.speaker)
        return " ".join(f"{tags[who]}: {' '.join(e.text for e in said)}" for who, said in turns)


def excerpt(lines: Sequence[_Line], at: int, people: Sequence[str] = ()) -> Excerpt[_Line]:
    before = _fitting(lines[max(at - _WORDS_BEFORE, 0) : at][::-1], _WORDS_BEFORE)[::-1]
    after = _fitting(lines[at + 1 : at + _WORDS_AFTER], _WORDS_AFTER)
    return Excerpt(before, lines[at], after, people)


def _fitting(lines: Sequence[_Line], words: int) -> Sequence[_Line]:
    for count, line in enumerate(lines):
        words -= len(line.text.split())
        if words < 0:
            return lines[:count]
    return lines
