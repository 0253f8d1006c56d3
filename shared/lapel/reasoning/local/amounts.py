"""Reads English amounts, so that "five hundred", "0.5k" and "500" compare equal."""

import re
from decimal import Decimal

from lapel.text.word_lists import word_lists

_LISTS = word_lists(__file__, "words")["terms"]
_UNITS, _TENS = _LISTS["units"].split(), _LISTS["tens"].split()
NUMBERS = {
    **{word: n for n, word in enumerate(_UNITS)},
    **{word: n * 10 for n, word in enumerate(_TENS, start=2)},
}
_SCALES = {"thousand": 10**3, "k": 10**3, "grand": 10**3, "million": 10**6}

_SMALL = rf"(?:(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(_UNITS[1:10])})\b)?|{'|'.join(_UNITS)})\b"
_COUNT = rf"(?:{_SMALL}|(?<![.,:])\d{{1,6}}(?:\.\d{{1,3}})?)"
# The lookaheads keep "two hundred and three hundred" two amounts.
_HUNDREDS = rf"(?:{_COUNT} )?hundred\b(?: (?:and )?(?>{_SMALL})(?! hundred))?"
_TIMES = rf"(?:(?:{_HUNDREDS}|{_COUNT}|half(?: a)?) )?"
_THOUSANDS = rf"{_TIMES}thousand\b(?: (?:and )?(?>{_HUNDREDS}|{_SMALL})(?! thousand))?"
_MILLIONS = rf"{_TIMES}million\b(?: (?:and )?(?>{_THOUSANDS}|{_HUNDREDS})(?! million))?"
_GRAND = r" grand\b(?! (?!(?:an?|per|each|for|on|in|to|and|now)\b)\w)"  # not "two grand pianos"
AMOUNT = re.compile(
    rf"\b(?:{_MILLIONS}|{_THOUSANDS}|(?:{_HUNDREDS}|{_COUNT})(?: ?k\b|{_GRAND})|{_HUNDREDS})",
    re.IGNORECASE,
)
"""Matches an amount that has a word such as "hundred" in it."""


def in_figures(text: str) -> str:
    return AMOUNT.sub(lambda amount: f"{_value(amount[0].casefold()).normalize():f}", text)


def _value(amount: str) -> Decimal:
    total = group = Decimal(0)
    for word in re.findall(r"[\d.]+|[a-z]+", amount):
        if word in _SCALES:
            total, group = total + (group or 1) * _SCALES[word], Decimal(0)
        elif word == "hundred":
            group = (group or Decimal(1)) * 100
        elif word == "half":
            group = Decimal("0.5")
        else:
            group += Decimal(word) if word[0].isdigit() else NUMBERS.get(word, 0)
    return total + group
