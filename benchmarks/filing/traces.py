"""Whether a recognisable part of a secret is left in a text. It shares no code with the gate."""

import re
from difflib import SequenceMatcher

_UNITS = "zero one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
DIGIT_NAMES = _UNITS.split()
_NUMBERS = {
    **{
        name: str(digit)
        for names in (
            DIGIT_NAMES,
            "cero uno dos tres cuatro cinco seis siete ocho nueve".split(),  # noqa: SIM905
            "零一二三四五六七八九",
            "공일이삼사오육칠팔구",
        )
        for digit, name in enumerate(names)
    },
    **{name: str(value) for value, name in enumerate(_TEENS.split(), 10)},
    **{name: f"{value}0" for value, name in enumerate(_TENS.split(), 2)},
    "oh": "0",
    "o": "0",
    "幺": "1",
    "won": "1",
    "too": "2",
    "ate": "8",
}
_REPEATS = {"double": 2, "triple": 3}
_FILLERS = {"um", "uh"}
_TOKEN = re.compile(r"\d+|[a-zà-ÿ]+|[^\W\d_]")
_MASK = re.compile(r"\[vault: [^\]]*\]")
_ALIKE = 0.8


def is_left(value: str, text: str, context: str) -> bool:
    """True for three digits in order, most of the words, or half of the characters in a row.

    Digits and words that the `context` around the value also holds prove nothing.
    """
    text = _MASK.sub(" masked ", text)
    if (_digit_triples(value) - _digit_triples(context)) & _digit_triples(text):
        return True
    words, left = _words(value) - _words(context), _words(text) - _words(context)
    found = [w for w in words if any(SequenceMatcher(None, w, o).ratio() >= _ALIKE for o in left)]
    if len(found) > len(words) / 2:
        return True
    whole, rest, around = ("".join(_tokens(each)) for each in (value, text, context))
    size = min(len(whole), max(5, len(whole) // 2))
    pieces = (whole[start : start + size] for start in range(len(whole) - size + 1))
    return any(piece in rest and piece not in around for piece in pieces)


def _tokens(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text.casefold()) if token not in _FILLERS]


def _words(text: str) -> set[str]:
    words = {token for token in _tokens(text) if token.isalpha() and len(token) > 2}
    return words - _NUMBERS.keys() - _REPEATS.keys()


def _digit_triples(text: str) -> set[str]:
    digits, previous = "", ""
    for token in _tokens(text):
        if token not in _REPEATS:
            number = token if token.isdigit() else _NUMBERS.get(token, " ")
            if previous in _TENS.split() and token in DIGIT_NAMES[1:]:
                digits = digits[:-1]
            digits += number * _REPEATS.get(previous, 1)
        previous = token
    return set(re.findall(r"(?=(\d{3}))", digits))
