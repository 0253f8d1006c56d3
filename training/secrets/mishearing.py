"""Garbles text as Whisper does: words that sound alike, lost or joined words, stray marks."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable

_SOUNDS = str.maketrans("bvfdgcqxzjm", "ppptkkkkssn", "aeiouyhw'")
_OFTEN_LOST = {
    "pin": (
        "pen",
        "PDIN",
        "P-I-N",
        "p. I n",
        "pean",
        "key IN",
        "PN",
        "bin",
        "pinned",
        "PIM",
        "P-VIN",
        "PI in",
        "pin's",
    ),
    "code": ("coat", "cold", "cord", "called", "coast", "co", "card", "codes", "goat", "quote"),
    "password": ("past word", "passwords", "pass what", "passward", "passport", "bus word"),
    "to": ("two", "too", "the"),
    "do": ("due", "to", "due to"),
    "um": ("on", "am", "om", "I'm", "and", "arm"),
    "uh": ("a", "are", "or", "the", "of"),
    "is": ("as", "his", "it's", "us", "has", "as a"),
    "underscore": ("and the score", "under score", "on the score"),
}


def sound_of(word: str) -> str:
    """The consonants, with those that Whisper confuses made one."""
    return re.sub(r"(.)\1+", r"\1", re.sub("c(?=[eiy])", "s", word).translate(_SOUNDS))


class Mishearing:
    def __init__(self, vocabulary: Iterable[str], chance: random.Random) -> None:
        self._chance = chance
        self._alike: dict[str, list[str]] = defaultdict(list)
        for word in sorted(set(vocabulary)):
            self._alike[sound_of(word)].append(word)

    def garble(self, text: str, share: float) -> str:
        """About this `share` of the words come out wrong, and more of those that often do."""

        def heard(match: re.Match[str]) -> str:
            word = match[0]
            if word.lower() in _OFTEN_LOST and self._chance.random() < 2 * share:
                return self._chance.choice(_OFTEN_LOST[word.lower()])
            if self._chance.random() >= share:
                return word
            wrong = self._misheard(word.lower())
            return wrong.title() if word.istitle() or self._chance.random() < 0.1 else wrong

        def between(_: re.Match[str]) -> str:
            stray = self._chance.random() < share / 2
            return self._chance.choice((", ", ", ", ", ", ". ", "-", "")) if stray else " "

        return re.sub(r"(?<=\w) (?=\w)", between, re.sub("[A-Za-z]{2,}", heard, text))

    def _misheard(self, word: str) -> str:
        chance = self._chance
        way = chance.random()
        if len(word) > 6 and way < 0.4:
            cut = chance.randrange(3, len(word) - 2)
            return f"{self._like(word[:cut])} {self._like(word[cut:])}"
        if way < 0.75:
            return self._like(word)
        place = chance.randrange(len(word))
        return word[:place] + chance.choice([*"aeioustnrdl", ""]) + word[place + 1 :]

    def _like(self, word: str) -> str:
        alike = self._alike.get(sound_of(word)) or [word]
        # Of a few, the one that shares most letters.
        return max(self._chance.choices(alike, k=4), key=lambda each: len(set(each) & set(word)))
