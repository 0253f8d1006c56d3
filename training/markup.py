"""Reads the example files. README.md describes their markup."""

import random
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lapel.reasoning.local.labels import (
    PERSONAL,
    About,
    ClauseLabel,
    Exposes,
    MentionType,
    Opening,
    Stance,
    WordRole,
)

EXAMPLES = Path(__file__).parent / "examples"

_OPENERS = {"<": WordRole.SUBJECT, "(": WordRole.ALIAS, "[": WordRole.ASPECT, "{": WordRole.OBJECT}
_MENTIONS = {
    "N": MentionType.NAME,
    "dr": MentionType.NAME,
    "me": MentionType.NAME,
    "city": MentionType.PLACE,
    "org": MentionType.ORGANISATION,
}
_STANCES = {"!": Stance.NEGATED, "-": Stance.ENDED}
_CHOICE = re.compile(r"[\w'@]+(?:/[\w'@]*)+")
_PART = re.compile(r"@[A-Za-z]+|.")


@dataclass(frozen=True, slots=True)
class Template:
    """One clause, still in markup."""

    markup: str
    label: ClauseLabel
    about: About
    stance: Stance = Stance.HOLDS
    opening: Opening = Opening.CLAUSE

    @property
    def exposes(self) -> Exposes:
        if self.label not in PERSONAL and self.label is not ClauseLabel.SENSITIVE:
            return Exposes.NOBODY
        exposed = {About.SPEAKER: Exposes.SPEAKER, About.LISTENER: Exposes.LISTENER}
        return exposed.get(self.about, Exposes.NOBODY)


Example = tuple[Template, ...]


@dataclass(frozen=True, slots=True)
class Letter:
    """A character of a finished text, with the labels that it passes on to its word."""

    character: str
    role: WordRole = WordRole.NONE
    mention: MentionType = MentionType.NONE


def read_examples(language: str) -> list[Example]:
    examples = []
    for path in sorted((EXAMPLES / language).glob("*.txt")):
        if path.name == "slots.txt":
            continue
        heading = ""
        for line in path.read_text("utf-8").splitlines():
            if line.startswith("# "):
                heading = line[2:]
            elif line:
                times = re.match(r"(\d)x ", line)
                parts = line[times.end() if times else 0 :].split(" | ")
                example = tuple(_template(part, heading) for part in parts)
                examples += [example] * (int(times[1]) if times else 1)
    return examples


def _template(markup: str, heading: str) -> Template:
    if own := re.match(r"([a-z_]+(?: [a-z]+)?):: ", markup):
        heading, markup = own[1], markup[own.end() :]
    label, _, subject = heading.partition(" ")
    opening = Opening.SAME_SUBJECT if markup[0] == "+" else Opening.CLAUSE
    markup = markup.removeprefix("+")
    stance = _STANCES.get(markup[0], Stance.HOLDS)
    if subject:
        about = About[subject.upper()]
    elif re.search(r"<(you|@me)>", markup, re.IGNORECASE):
        about = About.LISTENER
    else:
        about = About.PERSON if "<" in markup else About.SPEAKER
    return Template(markup.lstrip("!-"), ClauseLabel(label), about, stance, opening)


@cache
def read_slots(language: str) -> dict[str, list[str]]:
    slots = defaultdict(list, me=["[me]"])
    for line in (EXAMPLES / language / "slots.txt").read_text("utf-8").splitlines():
        name, _, values = line.partition(": ")
        slots[name] += values.split("; ")
    return dict(slots)


def choose(markup: str, chance: random.Random) -> str:
    """Settles each choice of words, written `flat/apartment`."""
    chosen = _CHOICE.sub(lambda choice: chance.choice(choice[0].split("/")), markup)
    return " ".join(chosen.replace("_", " ").split())


def _invented(syllables: list[str], chance: random.Random) -> str:
    """Most names that a wearer says are in no list, and Whisper respells the rest."""
    words = ("".join(chance.choices(syllables, k=chance.choice((2, 2, 3)))) for _ in range(2))
    return " ".join(list(words)[: chance.choice((1, 1, 2))]).title()


def render(markup: str, language: str, chance: random.Random) -> list[Letter]:
    """Fills the slots, and turns the brackets into labels."""
    slots = read_slots(language)
    letters: list[Letter] = []
    role = WordRole.NONE
    for part in _PART.findall(markup):
        if part in _OPENERS:
            role = _OPENERS[part]
        elif part in ">)]}":
            role = WordRole.NONE
        elif part == "~":
            role = WordRole.NONE if role is WordRole.CONDITION else WordRole.CONDITION
        elif part.startswith("@"):
            mention = _MENTIONS.get(part[1:], MentionType.NONE)
            value = chance.choice(slots[part[1:]])
            if part in {"@N", "@city", "@org"} and "syllable" in slots and chance.random() < 0.25:
                value = _invented(slots["syllable"], chance)
            letters += [Letter(each, role, mention) for each in value]
        else:
            letters.append(Letter(part, role))
    return letters
