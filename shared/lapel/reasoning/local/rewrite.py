"""The few changes that make a clause stand alone. Everything else stays as it was said."""

import re
from datetime import datetime

from lapel.reasoning.local import cues
from lapel.text.dates import DateMention, Prefer, find_dates, spelled_range
from lapel.types.inputs import readable_voices

ADVERBS = (
    "just|really|also|still|now|always|never|usually|only|actually|absolutely|finally|recently"
    "|currently|no longer|often|mostly|normally|totally|sometimes|rarely|generally|quite|kind of"
    "|even|already|once|(?!apply|reply|rely|supply)[a-z]{3,}ly"
)
_OPENING = re.compile(
    rf"(?:I(?:['’](m|ve|d|ll)| ((?:(?:{ADVERBS}) )*)([a-z'’]+))|my)(?= )", re.IGNORECASE
)
PAST = (
    r"\w*[^\We]ed|had|got|took|went|left|quit"
    r"|sold|bought|gave|grew|broke|lost|found|met|ran|won|made|came|began|became|did|was|put|saw"
    r"|spent|wrote|built|fell|tore|threw|drove|flew|taught|kept|paid|swam|sang|hurt|caught|split"
    r"|cut|lent|sent|told|said|felt|thought|brought|read|ate|drank|drew|rode|wore|chose|held|led"
    r"|heard|knew|set|shot|spoke|hid|hit|let|slept|stood|sat|woke|forgot|agreed|learnt"
)
_UNCHANGED = re.compile(rf"{PAST}|.*n't|can|cannot|will|must|should|would|could|might|may|gotta")
_IRREGULAR = {"am": "is", "have": "has", "don't": "doesn't", "haven't": "hasn't"}
_CONTRACTED = {"m": "is", "ve": "has", "d": "would", "ll": "will"}
_NAME_PARTICLES = frozenset({"and", "of", "the", "de", "da", "van", "von", "bin", "al"})


def third_person(verb: str) -> str:
    verb = verb.lower().replace("’", "'")
    if verb in _IRREGULAR or _UNCHANGED.fullmatch(verb):
        return _IRREGULAR.get(verb, verb)
    verb = re.sub(r"(?<=[^aeiou])y$", "ie", verb)
    return verb + ("es" if verb.endswith(("o", "ch", "sh", "ss", "x")) else "s")


def attributed(text: str, speaker: str) -> str:
    """Attributes a text: "Ana lives in Porto" if that is easy, else "Ana: I live with my cat"."""
    opening, speaker = _OPENING.match(text), readable_voices(speaker)
    rest = text[opening.end() :] if opening else text
    if not opening or cues.FIRST_PERSON.search(rest) or re.search(r"\b(and|but|or)\b", rest):
        return f"{speaker}: {text}"
    contraction, adverbs, verb = opening.groups()
    if contraction:
        return f"{speaker} {_CONTRACTED[contraction.lower()]}{rest}"
    return f"{speaker} {adverbs}{third_person(verb)}{rest}" if verb else f"{speaker}'s{rest}"


def as_name(words: str) -> str:
    """Restores the capitals that a transcript may lack."""
    if not words.islower():
        return words
    return " ".join(each if each in _NAME_PARTICLES else each.title() for each in words.split())


def dated(text: str, at: datetime, prefer: Prefer) -> str:
    """Follows "yesterday" and its like with the date that they meant then."""
    for mention in reversed(find_dates(text, at, prefer)):
        if mention.relative:
            text = f"{text[: mention.end]} ({_spelled(mention)}){text[mention.end :]}"
    return text


def _spelled(mention: DateMention) -> str:
    first, last = mention.first, mention.last
    if first == last:
        return first.isoformat()
    if (first.month, first.day, last.month, last.day) == (1, 1, 12, 31):
        return str(first.year)
    if first.day == 1 and last.day >= 28 and first.month == last.month:
        return first.isoformat()[:7]
    return spelled_range(first, last)
