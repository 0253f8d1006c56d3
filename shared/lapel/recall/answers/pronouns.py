"""Puts another speaker's "I" in the third person, so that an answer says whose it is."""

import re

from lapel.reasoning.local.rewrite import ADVERBS, third_person
from lapel.types.inputs import ME, UNKNOWN

FIRST_PERSON = re.compile(r"\b(?:I|me|my|mine|myself|we|us|our|ours)\b(?!\])", re.IGNORECASE)
SECOND_PERSON = re.compile(r"\b(?:you|your|yours|yourself)\b|\[me\]", re.IGNORECASE)
THIRD_PERSON = re.compile(r"\b(?:he|she|his|her)\b", re.IGNORECASE)
ONESELF = re.compile(r"\b(?:I|my)\b", re.IGNORECASE)

_WEARER = re.compile(r"\[me\](['’]s\b)?")
_OWN = re.compile(
    rf"\b(?:I (?P<adverbs>(?:(?:{ADVERBS}) )*)(?P<verb>[a-z'’]+)"
    r"|I['’](?P<short>\w+)|I|(?P<owns>[Mm]y)|me)\b(?!-)"
)
_THEIRS = {
    "I'm": "they're",
    "I am": "they are",
    "I was": "they were",
    "I": "they",
    "my": "their",
    "me": "them",
}
_VERBS = {"m": " is", "ve": " has", "ll": " will", "d": " would"}


def as_asked_by_the_wearer(question: str) -> str:
    """With "I" and "my" for the wearer's masked name."""
    return _WEARER.sub(lambda match: "my" if match[1] else "I", question)


def reported(words: str, speaker: str) -> str:
    """Puts another speaker's words in the third person: "my aunt" becomes "Ana's aunt"."""
    first = _OWN.search(words)
    if speaker in (ME, UNKNOWN) or first is None:
        return words
    if first["verb"]:
        named = f"{speaker} {first['adverbs']}{third_person(first['verb'])}"
    else:
        named = speaker + ("'s" if first["owns"] else _VERBS.get(first["short"], ""))
    rest = re.sub(
        r"\b(?:I['’]m|I am|I was|I|my|me)\b",
        lambda m: _THEIRS[m[0].replace("’", "'")],
        words[first.end() :],
    )
    return words[: first.start()] + named + rest
