"""What the writer is shown. Training builds its examples with the same code."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby

from lapel.reasoning.local.terms import terms
from lapel.reasoning.talk.tidy import TalkSentence
from lapel.reasoning.talk.topics import Subject, recurring
from lapel.reasoning.talk.verify import has_a_form_in

NONE = "none"
"""The writer's answer for a sentence that holds no item, or none that the excerpt makes clear."""
TAGS = "XYZ"
"""Speakers are letters in a prompt, and X says the sentence. All further speakers share Z."""
_WORDS_BEFORE, _WORDS_AFTER, _LONGEST = 68, 16, 45
_SUBJECTS = 4


class Item(StrEnum):
    """Each is one word piece, with which the writer's answer begins."""

    TODO = "task"
    DECISION = "decision"
    FACT = "fact"


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A sentence, with those around it."""

    before: Sequence[TalkSentence]
    line: TalkSentence
    after: Sequence[TalkSentence]
    people: Sequence[str] = ()
    """All who speak in the conversation."""
    subjects: Sequence[Subject] = ()
    """What the conversation is about, which its speakers often just call "it"."""

    @property
    def lines(self) -> list[TalkSentence]:
        return [*self.before, self.line, *self.after]

    @property
    def words(self) -> str:
        """All that the writer is shown of the talk."""
        return " ".join(
            [*(each.text for each in self.subjects), *(each.text for each in self.lines)]
        )

    def lines_of_subjects_in(self, text: str) -> list[TalkSentence]:
        """Where the subjects were said that `text` has, and that the lines here lack."""
        borrowed = terms(text) - terms(" ".join(each.text for each in self.lines))
        return [
            each.sentence
            for each in self.subjects
            if each.terms & borrowed or any(has_a_form_in(term, each.terms) for term in borrowed)
        ]

    @property
    def tags(self) -> dict[str, str]:
        """Each speaker's letter. Y is whoever answers, or else whoever spoke last."""
        order = dict.fromkeys(each.speaker for each in (self.line, *self.after, *self.before[::-1]))
        return {speaker: TAGS[min(at, len(TAGS) - 1)] for at, speaker in enumerate(order)}

    @property
    def prompt(self) -> str:
        about = " ".join(each.text for each in self.subjects)
        line = " ".join(self.line.text.split()[:_LONGEST])
        reply = f" ({self.line.reply})" if self.line.reply else ""
        return (
            f"({about}) {self._dialogue(self.before)} X: ** {line} **{reply}"
            f" {self._dialogue(self.after)} Write a note."
        )

    def _dialogue(self, lines: Sequence[TalkSentence]) -> str:
        tags, turns = self.tags, groupby(lines, key=lambda each: each.speaker)
        return " ".join(f"{tags[who]}: {' '.join(e.text for e in said)}" for who, said in turns)


class Excerpts:
    """The excerpt around each sentence of a conversation."""

    def __init__(self, sentences: Sequence[TalkSentence]) -> None:
        self._sentences = sentences
        self._people = tuple(dict.fromkeys(each.speaker for each in sentences))
        self._subjects = recurring(sentences, _SUBJECTS)

    def __iter__(self) -> Iterator[Excerpt]:
        return (self[at] for at in range(len(self._sentences)))

    def __getitem__(self, at: int) -> Excerpt:
        lines = self._sentences
        before = fitting(lines[max(at - _WORDS_BEFORE, 0) : at][::-1], _WORDS_BEFORE)[::-1]
        after = fitting(lines[at + 1 : at + _WORDS_AFTER], _WORDS_AFTER)
        return Excerpt(before, lines[at], after, self._people, self._subjects)


def fitting(lines: Sequence[TalkSentence], words: int) -> Sequence[TalkSentence]:
    """The nearest line always fits."""
    for count, line in enumerate(lines):
        words -= len(line.text.split())
        if words < 0:
            return lines[: max(count, 1)]
    return lines
