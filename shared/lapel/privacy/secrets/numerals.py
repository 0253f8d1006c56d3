"""Reads numbers that were written as words: "double seven", "achtundvierzig", "四八二一"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lapel.privacy.secrets.tokens import Shape, Token, fold, tokenise
from lapel.privacy.secrets.words import numbers

_AND = -1
_LONGEST_WORD = 48
_MOST_IN_A_ROW = 200
_GAPS = frozenset({"", " ", "-", ", ", ",", "  ", "、", "，", ". ", "... "})


@dataclass(frozen=True, slots=True)
class Numeral:
    """One number, at `tokens[first:stop]`. "forty eight twenty one" is two."""

    first: int
    stop: int
    digits: str


@dataclass(frozen=True, slots=True)
class _Term:
    """One number word, or one part of a compound."""

    first: int
    stop: int
    value: int


class _Language:
    def __init__(self, code: str, listing: str) -> None:
        self.code = code
        self.values: dict[str, int] = {}
        for position, entry in enumerate(listing.split()):
            names, _, value = entry.partition("=")
            for name in names.split("/") if names != "-" else ():
                self.values[fold(name)] = int(value) if value else numbers.VALUES[position]
        self.openers = {tokenise(name)[0].word for name in self.values}
        if code in numbers.AND:
            self.values[numbers.AND[code]] = _AND
        self._parts = re.compile("|".join(sorted(self.values, key=len, reverse=True)))

    def terms(self, tokens: Sequence[Token], first: int) -> list[_Term]:
        """The number words that follow one another from `first` on."""
        terms: list[_Term] = []
        index = first
        while len(terms) < _MOST_IN_A_ROW and (index == first or tokens[index].gap in _GAPS):
            found = self._terms_at(tokens, index)
            if not found or _is_copula(tokens, index, len(terms)):
                break
            terms += found
            index = found[-1].stop
        while terms and terms[-1].value == _AND:
            terms.pop()
        return terms

    def _terms_at(self, tokens: Sequence[Token], index: int) -> list[_Term]:
        word = tokens[index].word
        if tokens[index].shape is Shape.CHARACTER:
            return self._characters_at(tokens, index)
        if word in self.values:
            return [_Term(index, index + 1, self.values[word])]
        if self.code in numbers.COMPOUNDING and len(word) <= _LONGEST_WORD:
            parts = self._parts.findall(word)
            if "".join(parts) == word and parts and self.values[parts[-1]] != _AND:
                return [_Term(index, index + 1, self.values[part]) for part in parts]
        return []

    def _characters_at(self, tokens: Sequence[Token], index: int) -> list[_Term]:
        for stop in range(min(index + 3, len(tokens) - 1), index, -1):
            name = "".join([token.word for token in tokens[index:stop]])
            if name in self.values:
                return [_Term(index, stop, self.values[name])]
        return []


def _is_copula(tokens: Sequence[Token], index: int, digits: int) -> bool:
    """Whether a Korean 이 means "is" here, and not "two".

    It counts as a digit if a code or a phone number would otherwise be one short.
    """
    if tokens[index].word != "이" or tokens[index].gap or tokens[index + 1].gap:
        return False
    return tokens[index + 1].word in numbers.KOREAN_COPULA_ENDINGS and digits not in (3, 5, 10)


_LANGUAGES = [_Language(code, listing) for code, listing in numbers.NUMBER_WORDS.items()]
_BY_OPENER: dict[str, list[_Language]] = {}
for _language in _LANGUAGES:
    for _opener in _language.openers:
        _BY_OPENER.setdefault(_opener, []).append(_language)
_COMPOUNDING = [language for language in _LANGUAGES if language.code in numbers.COMPOUNDING]
_COMPOUND_OPENER = re.compile("|".join(o for each in _COMPOUNDING for o in sorted(each.openers)))


def read_numerals(tokens: Sequence[Token]) -> dict[int, Numeral]:
    """Every number, in digits or in words, by the index of its first token."""
    found: dict[int, Numeral] = {}
    index = 0
    while index < len(tokens) - 1:
        if tokens[index].shape is Shape.DIGITS:
            row = [Numeral(index, index + 1, tokens[index].word)]
        else:
            row = _spoken_row(tokens, index)
        for numeral in row:
            found[numeral.first] = numeral
        index = row[-1].stop if row else index + 1
    for first in [first for first in found if tokens[first - 1].word in numbers.REPEATS]:
        times, numeral = numbers.REPEATS[tokens[first - 1].word], found.pop(first)
        found[first - 1] = Numeral(first - 1, numeral.stop, _repeat(numeral.digits, times))
    return found


def _repeat(digits: str, times: int) -> str:
    """Whisper writes "double seven oh two" as "double 702", so only one digit is repeated."""
    return digits[0] * times + digits[1:]


def _spoken_row(tokens: Sequence[Token], first: int) -> list[Numeral]:
    word = tokens[first].word
    candidates = _BY_OPENER.get(word)
    if candidates is None:
        if len(word) < 6 or not _COMPOUND_OPENER.match(word):
            return []
        candidates = _COMPOUNDING
    parses = [(language.terms(tokens, first), language.code) for language in candidates]
    terms, code = max(parses, key=lambda parse: len(parse[0]))
    can_stand_alone = (
        code in numbers.AND.keys() | numbers.COMPOUNDING and word not in numbers.AMBIGUOUS
    )
    if len(terms) < (1 if can_stand_alone else 2):
        return []
    if code == "ko" and _inside_a_word(tokens, first, terms):
        return []
    row: list[Numeral] = []
    for numeral in _compose(tokens, terms, code):
        if row and numeral.first < row[-1].stop:
            row[-1] = Numeral(row[-1].first, numeral.stop, row[-1].digits + numeral.digits)
        else:
            row.append(numeral)
    return row


def _inside_a_word(tokens: Sequence[Token], first: int, terms: list[_Term]) -> bool:
    """Whether the digits are syllables of a Korean word: 회사 일이 is "company work", not 4 1 2."""
    return first > 0 and not tokens[first].gap and len(terms) < 4


def _compose(tokens: Sequence[Token], terms: list[_Term], code: str) -> Iterator[Numeral]:
    """Joins the terms that make one number, and starts a new one where they cannot."""
    index = 0
    while index < len(terms):
        first = terms[index]
        index += 1
        if first.value == _AND:
            continue
        total, stop = first.value, first.stop
        while index < len(terms):
            linked = terms[index].value == _AND
            term = terms[index + linked]
            paused = term.first >= stop and tokens[term.first].after_pause
            # "eight hundred five five five" is 800 555, not 805 55
            dictated = code == "en" and total % 100 == 0 and _two_digits(terms[index : index + 2])
            joined = None if paused or dictated else _join(total, term.value, code, linked=linked)
            if joined is None:
                break
            total, stop, index = joined, term.stop, index + linked + 1
        yield Numeral(first.first, stop, str(total))


def _two_digits(terms: list[_Term]) -> bool:
    return len(terms) == 2 and all(0 <= term.value < 10 for term in terms)


def _join(total: int, value: int, code: str, *, linked: bool) -> int | None:
    """The number that `total` makes with the next word, if they make one."""
    if total == 0 or value <= 0:
        return None
    last = total % 100
    if value == 1000:
        return total * 1000 if total < 1000 else None
    if value == 100:
        return total - last + last * 100 if last and total % 1000 < 100 else _add(total, value)
    if value == 10 and code in ("zh", "ko") and 1 < last < 10:
        return total + last * 9
    if code == "fr" and (last, value) == (4, 20):
        return total + 76
    if code == "fr" and last in (60, 80) and value < 20:
        return total + value
    if code in numbers.UNITS_FIRST and last:
        return total + value if linked and last < 10 and value >= 20 else None
    if last == 10 and code not in ("zh", "ko", "fr"):
        return None
    return _add(total, value)


def _add(total: int, value: int) -> int | None:
    """Adds `value` if it fits in the trailing zeros of `total`: 21 does in 300, not in 320."""
    return total + value if total % 10 ** len(str(value)) == 0 else None
