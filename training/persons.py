"""Turns what an English speaker says of themselves into the same of someone else.

Pairs that differ only in whom they concern teach the line between private and not.
"""

import random
import re
from dataclasses import replace

from lapel.reasoning.local.labels import FACTS, About, Label
from training.markup import Template

_ADVERBS = (
    "just|really|also|still|now|always|never|usually|only|actually|absolutely|finally|recently"
    "|currently|no longer|often|mostly|normally|totally|sometimes|rarely|generally|quite|kind of"
)
_UNCHANGED = re.compile(
    r".*[^e]ed|.*n't|can|cannot|will|must|should|would|could|might|had|got|took|went|left|quit|sold"
    r"|bought|gave|grew|broke|lost|found|met|ran|won|made|came|began|became|did|was|put|saw|spent"
    r"|wrote|built|fell|tore|threw|drove|flew|taught|kept|paid|swam|sang|hurt|caught|split|cut"
)
_IRREGULAR = {"am": "is", "have": "has", "don't": "doesn't", "haven't": "hasn't"}
_OPENING = re.compile(rf"I(?:('m|'ve|'d|'ll)| ((?:(?:{_ADVERBS}) )*)([a-z']+))(?= )|[Mm]y(?= )")
_PEOPLE = ("<@N>", "<@N>", "<@N>", "<she>", "<he>", "<my @kin>", "<my @kin>") + (
    "(my @kin) <@N>",
    "(my @kin) <@N>",
    "(our @kin) <@N>",
    "<@N>, (my @kin),",
    "<@N's @kin>",
)


def of_another(template: Template, chance: random.Random) -> Template | None:
    """None if the clause is too intricate to be changed by rule."""
    opening = _OPENING.match(template.markup)
    rest = template.markup[opening.end() :] if opening else ""
    if (
        opening is None
        or template.about is not About.SPEAKER
        or template.label not in {*FACTS, Label.PROMISE, Label.SENSITIVE}
        or template.label in {Label.INSTRUCTION, Label.NAME}
        or re.search(r"\b(I|we|us|our|you|your|myself)\b", rest)
    ):
        return None
    draw = chance.random()
    if draw < 0.15 and template.label is not Label.PROMISE:
        start = {"I'm": "<you>'re", "I am": "<you> are", "I was": "<you> were"}.get(opening[0])
        start = start or ("<your>" if opening[0][0] != "I" else f"<you>{opening[0][1:]}")
        return replace(template, markup=start + _own(rest, "your", "you"), about=About.LISTENER)
    person = "<@me>" if draw < 0.25 else chance.choice(_PEOPLE)
    female = person == "<she>" or (person != "<he>" and chance.random() < 0.5)
    rest = _own(rest, "her", "her") if female else _own(rest, "his", "him")
    about = About.LISTENER if person == "<@me>" else About.PERSON
    return replace(template, markup=_start(person, opening, chance) + rest, about=about)


def _own(text: str, my: str, me: str) -> str:
    return re.sub(r"(?<!@)\bme\b", me, re.sub(r"\bmy\b", my, text))


def _start(person: str, opening: re.Match[str], chance: random.Random) -> str:
    contraction, adverbs, verb = opening.groups()
    if contraction:
        full = {"'m": " is", "'ve": " has", "'d": " would", "'ll": " will"}[contraction]
        short = full in {" is", " has"} and person[-1] == ">" and chance.random() < 0.35
        return person + ("'s" if short else full)
    if verb is None:
        return {"<she>": "<her>", "<he>": "<his>"}.get(person, f"{person.rstrip(',')}'s")
    if verb in _IRREGULAR:
        verb = _IRREGULAR[verb]
    elif not _UNCHANGED.fullmatch(verb):
        verb = re.sub(r"(?<=[^aeiou])y$", "ie", verb)
        verb += "es" if verb.endswith(("o", "ch", "sh", "ss", "x")) else "s"
    return f"{person} {adverbs}{verb}"
