"""Turns what an English speaker says of themselves into the same of someone else.

Pairs that differ only in whom they concern teach the line between private and not.
"""

import random
import re
from dataclasses import replace

from lapel.reasoning.local.labels import FACTS, About, ClauseLabel
from lapel.reasoning.local.rewrite import ADVERBS, third_person
from training.markup import Template

_OPENING = re.compile(rf"I(?:('m|'ve|'d|'ll)| ((?:(?:{ADVERBS}) )*)([a-z']+))(?= )|[Mm]y(?= )")
_PEOPLE = (
    *("<@N>", "<@N>", "<@N>", "<she>", "<he>", "<my @kin>", "<my @kin>", "<@N's @kin>"),
    *("(my @kin) <@N>", "(my @kin) <@N>", "(our @kin) <@N>", "<@N>, (my @kin),"),
)


def of_another(template: Template, chance: random.Random) -> Template | None:
    """None if the clause is too intricate to be changed by rule."""
    opening = _OPENING.match(template.markup)
    rest = template.markup[opening.end() :] if opening else ""
    if (
        opening is None
        or template.about is not About.SPEAKER
        or template.label not in {*FACTS, ClauseLabel.PROMISE, ClauseLabel.SENSITIVE}
        or template.label in {ClauseLabel.INSTRUCTION, ClauseLabel.NAME}
        or re.search(r"\b(I|we|us|our|you|your|myself)\b", rest)
    ):
        return None
    draw = chance.random()
    if draw < 0.15 and template.label is not ClauseLabel.PROMISE:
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
    return f"{person} {adverbs}{third_person(verb)}"
