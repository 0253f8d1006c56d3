"""How common English words are in talk, and which of them are nouns."""

import math
import re
from functools import cache
from pathlib import Path

from lapel.reasoning.local.terms import Terms, terms
from lapel.text.spans import PLACEHOLDER
from lapel.text.stopwords import STOPWORDS

TABLE = Path(__file__).with_name("frequencies.txt")
WORDS_COUNTED = 1_000_000
DETERMINERS = frozenset(
    {"the", "a", "an", "my", "your", "our", "their", "his", "some", "any", "of"}
)
_RARE = 3
"""The rate of a word that the table lacks."""
_CHATTY = 1000
"""A word that is at least this common says nothing of a topic: "think", "got", "really"."""
_EVERYWHERE = 2000
_ENGLISH_SHARE = 0.25


def words_of(text: str) -> list[str]:
    return re.findall(r"\d+(?:[,.:]\d+)+|[^\W_]+", PLACEHOLDER.sub(" ", text))


def rate(word: str) -> int:
    """Its uses in a million words."""
    return _table().get(word.lower(), (_RARE, False))[0]


def rarity(word: str) -> float:
    """Zero or less for a word that is said everywhere."""
    return math.log(_EVERYWHERE / rate(word))


def is_common(word: str) -> bool:
    return word.lower() in STOPWORDS or word.lower() in _table()


def is_noun(word: str) -> bool:
    """A word that is too rare for the table counts as one, unless its ending says otherwise."""
    plain = word.lower()
    if plain in _table():
        return _table()[plain][1]
    return plain not in STOPWORDS and not plain.endswith(("ly", "ed", "ing", "ive", "ous", "ble"))


def is_telling(word: str) -> bool:
    return word.lower() not in STOPWORDS and rate(word) < _CHATTY and len(word) > 1


def content(text: str) -> Terms:
    """The terms of its words that mean something by themselves."""
    return terms(" ".join(word for word in words_of(text) if is_telling(word) or word[0].isdigit()))


def is_english(text: str) -> bool:
    """About half the words of English talk are stop words, and a tenth of its neighbours' are."""
    words = words_of(text.lower())
    letters = sum(map(len, words))
    latin = sum(len(word) for word in words if word.isascii()) >= letters / 2
    return latin and sum(word in STOPWORDS for word in words) >= _ENGLISH_SHARE * len(words)


@cache
def _table() -> dict[str, tuple[int, bool]]:
    rows = (line.split() for line in TABLE.read_text("utf-8").splitlines() if line[0] != "#")
    return {word.lower(): (int(n), word[0].isupper()) for n, *words in rows for word in words}
