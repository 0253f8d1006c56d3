"""What the reranker and the reader are shown. Training builds its examples with the same code.

Both models tell people apart by name, so the wearer is given one, which is taken out again after.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from lapel.models.reader import UNANSWERABLE
from lapel.privacy.names import NAME_MASK
from lapel.types.inputs import ME, UNKNOWN, readable_voices

_OR_REFUSE = f'(If the question is unanswerable, say "{UNANSWERABLE}")'
"""As FLAN-T5 was asked when it was first trained."""
_WEARERS_NAMES = ("Sam", "Robin", "Jordan", "Morgan", "Casey", "Quinn")
_AGREEING = {"am": "is", "do": "does", "don't": "doesn't", "have": "has", "haven't": "hasn't"}
_SHORTENED = {"m": " is", "ve": " has", "ll": " will", "d": " would"}
_AUXILIARY = "|".join(_AGREEING)
_WEARER = re.compile(
    rf"\b(?:(?P<before>{_AUXILIARY}) i|i (?P<after>{_AUXILIARY})|i'(?P<short>m|ve|ll|d)"
    r"|(?P<owns>my|mine)|i|me|myself)\b(?![\]'-]|\.\w)",
    re.IGNORECASE,
)


class Line(NamedTuple):
    speaker: str
    """Or a document's title."""
    text: str


@dataclass(frozen=True, slots=True)
class Prompt:
    question: str
    passage: str
    wearer: str
    """The name that stands for the wearer in both."""

    @property
    def text(self) -> str:
        return f"{self.passage} {self.question} {_OR_REFUSE}"

    def addressed(self, answer: str) -> str:
        """The reader's answer, with "you" for the wearer, and "my" where it guessed at "her"."""
        answer = re.sub(rf"\b{self.wearer}'s\b", "your", answer)
        for guessed in re.finditer(r"\b(?:his|her|their) (\w+)", answer):
            if guessed[0] not in self.passage and f"my {guessed[1]}" in self.passage.lower():
                answer = answer.replace(guessed[0], f"my {guessed[1]}")
        return re.sub(rf"\b{self.wearer}\b", "you", answer)


def prompt_for(
    question: str, lines: Sequence[Line], names: Sequence[str] = _WEARERS_NAMES
) -> Prompt:
    """A speaker who was not identified is taken for the wearer."""
    said = " ".join([question, *(part for line in lines for part in line)])
    wearer = next((name for name in names if name not in said), names[-1])
    turns = (
        f"{wearer if who in (ME, UNKNOWN) else readable_voices(who)}: "
        + " ".join(line.text for line in own)
        for who, own in groupby(lines, key=lambda line: line.speaker)
    )
    passage = " ".join(turns).replace(NAME_MASK, wearer).replace("’", "'")
    return Prompt(_in_third_person(question.replace("’", "'"), wearer), passage, wearer)


def _in_third_person(question: str, name: str) -> str:
    def named(match: re.Match[str]) -> str:
        if verb := match["before"]:
            agreeing = _AGREEING[verb.lower()]
            return f"{agreeing.capitalize() if verb.istitle() else agreeing} {name}"
        if verb := match["after"]:
            return f"{name} {_AGREEING[verb.lower()]}"
        return name + (
            "'s" if match["owns"] else _SHORTENED.get((match["short"] or "").lower(), "")
        )

    return _WEARER.sub(named, question).replace(NAME_MASK, name)
