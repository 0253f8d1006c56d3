"""Puts names in place of "I" and "you", since a model cannot know who was talking."""

import re
from dataclasses import dataclass

from lapel.reasoning.local.rewrite import ADVERBS, third_person
from lapel.types.inputs import ME, UNKNOWN

FIRST_PERSON = re.compile(r"\b(?:I|me|my|mine|myself|we|us|our|ours)\b(?!\])", re.IGNORECASE)
SECOND_PERSON = re.compile(r"\b(?:you|your|yours|yourself)\b|\[me\]", re.IGNORECASE)

_PRONOUN = re.compile(
    r"(?P<wearer>\[me\])|\b(?:(?P<first>I|me|my|we|our)|you|your)\b(?:['’](?P<verb>m|re|ve|ll|d)\b)?",
    re.IGNORECASE,
)
_OWN = re.compile(
    rf"\b(?:I (?P<adverbs>(?:(?:{ADVERBS}) )*)(?P<verb>[a-z'’]+)|I(?:['’]\w+)?|[Mm]y|me)\b"
)
_THEIRS = {
    "I'm": "they're",
    "I am": "they are",
    "I was": "they were",
    "I": "they",
    "my": "their",
    "me": "them",
}
_VERBS = {"m": " is", "re": " is", "ve": " has", "ll": " will", "d": " would"}
_WEARERS_VERBS = _VERBS | {"m": " am", "re": " am", "ve": " have"}


@dataclass(frozen=True, slots=True)
class Reworded:
    text: str
    origins: tuple[tuple[int, int], ...]
    """For each character of `text`, the span of the original that it stands for."""

    def original(self, start: int, end: int) -> tuple[int, int]:
        return self.origins[start][0], self.origins[end - 1][1]


def voiced(text: str, speaker: str, listener: str) -> Reworded:
    """Replaces "I" and "you" with the names of the speaker and the listener.

    The wearer becomes "I", as in the wearer's questions. Pronouns for unknown people are kept.
    """
    parts, origins, at = [], list[tuple[int, int]](), 0
    for match in _PRONOUN.finditer(text):
        person = ME if match["wearer"] else speaker if match["first"] else listener
        if person == UNKNOWN or (person == ME and match["first"]):
            continue
        owns, verb = match[0].lower() in ("my", "our", "your"), (match["verb"] or "").lower()
        if person == ME:
            words = "my" if owns else "I" + _WEARERS_VERBS.get(verb, "")
        else:
            words = person + ("'s" if owns else _VERBS.get(verb, ""))
        parts += [text[at : match.start()], words]
        origins += [(each, each + 1) for each in range(at, match.start())]
        origins += [match.span()] * len(words)
        at = match.end()
    origins += [(each, each + 1) for each in range(at, len(text))]
    return Reworded("".join(parts) + text[at:], tuple(origins))


def reported(words: str, speaker: str) -> str:
    """Puts another speaker's words in the third person: "my aunt" becomes "Ana's aunt"."""
    first = _OWN.search(words)
    if speaker in (ME, UNKNOWN) or first is None:
        return words
    if first["verb"]:
        named = f"{speaker} {first['adverbs']}{third_person(first['verb'])}"
    else:
        named = voiced(first[0], speaker, UNKNOWN).text
    rest = re.sub(
        r"\b(?:I['’]m|I am|I was|I|my|me)\b",
        lambda m: _THEIRS[m[0].replace("’", "'")],
        words[first.end() :],
    )
    return words[: first.start()] + named + rest


def vocative(name: str) -> re.Pattern[str]:
    """A pattern for the name where it only addresses someone, as in "Thanks, Ana!"."""
    called = re.escape(name)
    return re.compile(
        rf", {called}(?=[,.!?]| [-–—]|$)|^{called}[,!]"
        rf"|(?:^|(?<=[.!?] ))[\w']+ {called}(?=[,!.]| [-–—])"
    )
