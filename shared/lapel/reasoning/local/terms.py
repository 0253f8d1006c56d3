"""Reduces a phrase to the terms that carry its meaning, so that two wordings can be compared."""

import re
from functools import lru_cache

from lapel.reasoning.local.amounts import NUMBERS, in_figures
from lapel.reasoning.local.word_vectors import DENSE
from lapel.text.word_lists import word_lists

Terms = frozenset[str]

_TOKEN = re.compile(rf"[{DENSE}]|\d+(?:[.:]\d+)?|[^\W\d_{DENSE}]+|[$€£]")
_LISTS = word_lists(__file__, "words")["terms"]
_GRAMMAR = frozenset(_LISTS["grammar"].split())
_NUMBERS = {word: str(n) for word, n in NUMBERS.items()}
_SYNONYMS = {word: row[0] for row in map(str.split, _LISTS["synonyms"]) for word in row}


@lru_cache(maxsize=4096)
def terms(phrase: str) -> Terms:
    # "A" is an article, except in "row A" and "A positive".
    plain = re.sub(r"\ba (?=(?!positive|negative)\w)", "", phrase.casefold())
    plain = re.sub(r"(?<=\d)(?:,(?=\d{3})|st\b|nd\b|rd\b|th\b|:00|\.00\b)", "", plain)
    plain = in_figures(plain)
    plain = re.sub(
        r"\b(row|bay|spot|section|level|gate|vitamin|type|size) ([dimost])\b", r"\1 x\2", plain
    )
    found: list[str] = []
    for token in _TOKEN.findall(plain):
        number = _NUMBERS.get(token)
        if number and len(number) == 1 and found and re.fullmatch("[2-9]0", found[-1]):
            found[-1] = found[-1][0] + number
        elif token not in _GRAMMAR:
            found.append(number or _stem(_SYNONYMS.get(token, token)))
    return frozenset(found)


def _stem(word: str) -> str:
    if len(word) < 4 or not word.isalpha():
        return word
    word = re.sub(r"ies$", "y", word)
    return re.sub(r"(?<=...)(?:ing|ed|es|e|(?<!s)s)$", "", word)
