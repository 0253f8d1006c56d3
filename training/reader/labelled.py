"""Questions on real and on invented talk, in the formats that training/README.md gives."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lapel.recall.answers.prompts import Line
from lapel.recall.answers.pronouns import ONESELF
from lapel.recall.answers.questions import content
from lapel.types.inputs import ME
from training.talk import labelled
from training.talk.labelled import Labelled, Span

_FOLDER = Path(__file__).parent
_SPEAKER = re.compile(r"@([A-Z])\b")
_SHARED = re.compile(r"\b(?:we|us|our|too)\b", re.IGNORECASE)
_KEPT_ONE_IN, _MIXED = 8, 0.5
_NAMES = """
Aisha Alan Amara Anita Ben Bruno Carla Chen Clare Colin Daniel Dev Diana Elena Emma Felix Fiona
Frank George Grace Hannah Hugo Ines Ivan Jack Jade Joanna Karim Kate Keith Lena Leo Lucy Luis Maria
Mark Maya Mei Nadia Neil Nina Olga Omar Oscar Paul Petra Priya Rosa Ruth Sara Simon Sofia Tara Theo
Tom Vera Victor Wendy Yusuf Zoe
"""
NAMES = _NAMES.split()


@dataclass(frozen=True, slots=True)
class Asked:
    question: str
    answer: str
    """Empty if the talk does not answer it. The wearer is `ME`."""
    evidence: range
    """The lines that answer it, or that seem to."""


@dataclass(frozen=True, slots=True)
class Scene:
    """Speakers other than the wearer are `@A`, `@B`…"""

    name: str
    lines: list[Line]
    asked: list[Asked]
    is_real: bool = False

    def named(self, names: Sequence[str]) -> "Scene":
        """With the first of `names` for `@A`, and so on."""

        def filled(text: str) -> str:
            return _SPEAKER.sub(lambda letter: names[ord(letter[1]) - ord("A")], text)

        lines = [Line(*map(filled, line)) for line in self.lines]
        asked = [Asked(filled(e.question), filled(e.answer), e.evidence) for e in self.asked]
        return Scene(self.name, lines, asked, self.is_real)

    def with_mix_ups(self, chance: random.Random) -> "Scene":
        """With some questions asked again about the wrong speaker, and so unanswerable."""
        swapped = filter(None, map(self._about_another, self.asked))
        return replace(self, asked=[*self.asked, *(e for e in swapped if chance.random() < _MIXED)])

    def _about_another(self, asked: Asked) -> Asked | None:
        """The question about another speaker, if its answer is what one says of themselves."""
        named, words = {*_SPEAKER.findall(asked.question)}, content(asked.answer)
        lines = [self.lines[at] for at in asked.evidence]
        told = max(lines, key=lambda line: len(content(line.text) & words), default=None)
        if not told or len(named) != 1 or not words & content(told.text):
            return None
        others = sorted({each.speaker for each in lines} - {told.speaker, ME})
        is_their_own = ONESELF.search(told.text) and not _SHARED.search(told.text)
        if not (others and is_their_own and told.speaker == f"@{named.pop()}"):
            return None
        return Asked(asked.question.replace(told.speaker, others[0]), "", asked.evidence)


def real(data: Path, *, kept: bool) -> list[Scene]:
    talks = [
        *labelled.everyday(data, held_out=kept),
        *labelled.meetings(data, held_out=False),
    ]
    by_name = {talk.name: talk for talk in talks}
    file = _FOLDER / ("kept.txt" if kept else "questions.txt")
    return [_on_talk(by_name, *block) for block in _blocks(file)]


def invented(sort: str, *, kept: bool) -> list[Scene]:
    """`sort` is `chats` or `notes`."""
    blocks = enumerate(_blocks(_FOLDER / f"{sort}.txt"))
    return [
        _written(f"{sort} {n}", rows) for n, (_, rows) in blocks if (n % _KEPT_ONE_IN == 0) == kept
    ]


def _blocks(path: Path) -> Iterator[tuple[str, list[str]]]:
    for block in path.read_text("utf-8").split("===")[1:]:
        heading, *rows = block.splitlines()
        yield heading.strip(), list(filter(None, rows))


def _on_talk(talks: dict[str, Labelled], heading: str, rows: Sequence[str]) -> Scene:
    name, wearer = heading.split()
    talk, asked = talks[name], []
    for row in rows:
        places, question, answer = row.split(" | ")
        ends = (map(int, each.split(":")) for each in places.split())
        first, last = talk.sentence_at(Span(turn, at, at + 1) for turn, at in ends)
        if first is not None and last is not None:
            asked.append(Asked(question, answer.removesuffix("-"), range(first, last + 1)))
    lines = [Line(ME if e.speaker == wearer else f"@{e.speaker}", e.text) for e in talk.sentences]
    return Scene(name, lines, asked, is_real=True)


def _written(name: str, rows: Sequence[str]) -> Scene:
    said = (row.split(": ", 1) for row in rows if not row.startswith("?"))
    lines = [Line(ME if speaker == "ME" else speaker, text) for speaker, text in said]
    pairs = (row[2:].split(" | ") for row in rows if row.startswith("?"))
    return Scene(name, lines, [Asked(q, a.removesuffix("-"), range(len(lines))) for q, a in pairs])
