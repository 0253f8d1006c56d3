"""Finds street addresses, in the orders that different countries write them."""

import re
from collections.abc import Iterator

from lapel.gate.secrets.findings import Finding, Label
from lapel.gate.secrets.reading import Reading
from lapel.gate.secrets.runs import Run
from lapel.gate.secrets.tokens import Shape, Token
from lapel.gate.secrets.words import grammar, measures, streets

_LONGEST_NAME = 4
_CUE_REACH = 9
_POSTAL_CODE = re.compile(
    r"\d{4,6}|\d{8,9}|[A-Z]{1,2}\d[A-Z\d]?\d[A-Z]{2}|(?:[A-Z]\d){3}|\d{4}[A-Z]{2}"
)
_HOUSE = re.compile(r"\d{1,5}[A-Z]?|\d{1,5}\d{1,3}(?:ST|ND|RD|TH)")


def find_addresses(reading: Reading, *, asked: bool) -> Iterator[Finding]:
    """`asked` says that an earlier line asked for an address."""
    if not reading.runs:
        return
    finder = _Finder(reading, asked=asked)
    done = 0
    for run in reading.runs:
        if run.first >= done and (span := finder.around(run)):
            first, done = finder.with_flat(span[0], done), finder.with_town(span[1])
            yield reading.finding(first, done, Label.ADDRESS, _value(reading, first, done))


def asks_for_address(reading: Reading) -> bool:
    tokens = reading.tokens
    start = max(reading.size - 12, 0)
    return streets.NAMED.within(tokens, start, reading.size) or any(
        token.word == "live" for token in tokens[start:]
    )


def _value(reading: Reading, first: int, stop: int) -> str:
    """The address as it stands, with spoken numbers in digits."""
    value = ""
    index, after_numeral = first, False
    while index < stop:
        token, numeral = reading.tokens[index], reading.numerals.get(index)
        spoken = numeral is not None and token.shape is not Shape.DIGITS
        if index > first and not (spoken and after_numeral):
            value += token.gap
        value += numeral.digits if numeral and spoken else token.text
        index, after_numeral = numeral.stop if numeral else index + 1, spoken
    return value


class _Finder:
    def __init__(self, reading: Reading, *, asked: bool) -> None:
        self._reading = reading
        self._tokens = reading.tokens
        self._asked = asked
        self._run_at = {group.first: run for run in reading.runs for group in run.groups}
        self._run_to = {run.stop: run for run in reading.runs}

    def around(self, run: Run) -> tuple[int, int] | None:
        """The tokens of the street and the house, if the run is a house number."""
        tokens = self._tokens
        if box := streets.POST_BOXES.ending(tokens, run.first):
            return box[0], run.stop
        if not measures.CURRENCY_SIGNS.isdisjoint(tokens[run.first].gap) or run.digits > 9:
            return None
        if ":" in self._reading.written(run.first, run.stop):
            return None
        if stop := self._street_after(run) or self._french_street_after(run):
            return run.first, stop
        if (first := self._street_before(run)) is not None:
            return first, run.stop
        return self._only_named(run)

    def _is_cued(self, first: int) -> bool:
        return self._asked or streets.CUES.within(self._tokens, first - _CUE_REACH, first)

    def _street_after(self, run: Run) -> int | None:
        """42 Maple Street, 350 5th Avenue"""
        tokens = self._tokens
        if not any(group.numeric for group in run.groups[:2]) or _is_ordinal(run):
            return None
        named = len(run.groups) > 2 and run.groups[-1].characters.lower() in measures.SUFFIXES
        for index in range(run.stop, min(run.stop + _LONGEST_NAME + 2, self._reading.size)):
            token = tokens[index]
            if token.after_stop and tokens[index - 1].word not in {"st", *streets.DIRECTIONS}:
                return None
            if (named or token.word == "broadway") and self._is_street(run, index):
                return index + 1
            if not _is_name(tokens, index) and not (named and token.word in measures.SUFFIXES):
                return None
            named = True
        return None

    def _is_street(self, run: Run, index: int) -> bool:
        tokens = self._tokens
        token, following = tokens[index], tokens[index + 1]
        if following.word in streets.STREETS | streets.MAYBE_STREETS and following.gap == " ":
            return False
        if measures.NUMBERED.before(tokens, run.first) and not self._is_cued(run.first):
            return tokens[run.first - 1].word in streets.FLATS and token.word in streets.STREETS
        capitals = all(not each.text.islower() for each in tokens[run.stop : index + 1])
        if token.word in streets.STREETS:
            counted = run.characters == "1" and run.spoken
            return capitals or not counted or self._is_cued(run.first)
        return token.word in streets.MAYBE_STREETS and (
            capitals
            or self._is_cued(run.first)
            or following.word in streets.FLATS
            or tokens[run.first - 1].word == "at"
            and run.digits > 1
        )

    def _french_street_after(self, run: Run) -> int | None:
        """12 rue de la Paix"""
        tokens = self._tokens
        index = run.stop + (tokens[run.stop].word in ("bis", "ter"))
        kind = streets.STREETS_FIRST.starting(tokens, index)
        if kind is None or tokens[index].after_stop or not _HOUSE.fullmatch(run.characters.upper()):
            return None
        stop = self._name_from(kind[0])
        if stop == kind[0]:
            return None
        if tokens[index].word in streets.ALSO_ENGLISH:
            particle = tokens[kind[0]].word in streets.PARTICLES | {"of"}
            if not (particle and tokens[stop - 1].text.istitle() or self._is_cued(run.first)):
                return None
        return stop

    def _name_from(self, first: int) -> int:
        tokens = self._tokens
        stop = first
        for index in range(first, min(first + _LONGEST_NAME + 2, self._reading.size)):
            if index > first and tokens[index].after_pause or index in self._run_at:
                break
            if (
                tokens[index].word in streets.PARTICLES
                or tokens[index].word in ("of", "the")
                and index < first + 2
            ):
                continue
            if not _is_name(tokens, index):
                break
            if stop > first and tokens[stop - 1].text.istitle() and tokens[index].text.islower():
                break
            stop = index + 1
        return stop

    def _street_before(self, run: Run) -> int | None:
        """Hauptstraße 12; Calle Mayor, número 5"""
        tokens = self._tokens
        if not run.groups[0].numeric or measures.UNITS.at(tokens, run.stop):
            return None
        stop = run.first - (tokens[run.first - 1].word in streets.FLATS)
        if stop > 0 and streets.STREET_ENDINGS.before(tokens, stop):
            first = stop - 1
            separate = len(tokens[first].word) <= 7 and first > 0 and _is_name(tokens, first - 1)
            first -= separate and (
                tokens[first - 1].text.istitle()
                or tokens[first].text.islower()
                and tokens[first - 1].word.endswith("er")
            )
            while first > max(stop - 5, 0) and tokens[first].gap == "-":
                first -= 1
            return first
        for first in range(stop - 2, max(stop - _LONGEST_NAME - 3, -1), -1):
            kind = streets.STREETS_FIRST.starting(tokens, first)
            if kind is None or self._name_from(kind[0]) != stop or kind[0] == stop:
                continue
            proper = tokens[first].text.istitle() and tokens[stop - 1].text.istitle()
            if (
                tokens[first].word not in streets.ALSO_ENGLISH
                or proper
                or self._is_cued(first)
                and tokens[first].word == "via"
            ):
                return first
        return None

    def _only_named(self, run: Run) -> tuple[int, int] | None:
        """ "My address is 12 Willowbank", with no word for a street, or a garbled one."""
        tokens = self._tokens
        stop = grammar.LEAD_INS.skip_back(tokens, run.first)
        named = (
            streets.NAMED.before(tokens, stop) and tokens[stop - 2].word not in streets.NOT_POSTAL
        )
        lives = tokens[stop - 1].word == "at" and tokens[stop - 2].word in ("live", "lives")
        if not (named or lives or (self._asked and stop == 0)) or measures.UNITS.at(
            tokens, run.stop
        ):
            return None
        end = self._name_from(run.stop)
        return (run.first, end) if end > run.stop else None

    def with_flat(self, first: int, floor: int) -> int:
        """Takes in "Flat 3," before the house number."""
        if run := self._run_to.get(first):
            first = run.first if self._tokens[run.first - 1].word in streets.FLATS else first
        is_flat = first > floor and self._tokens[first - 1].word in streets.FLATS
        return max(first - is_flat, floor)

    def with_town(self, stop: int) -> int:
        """Takes in the flat, the town, the region and the postal code that follow the street."""
        tokens = self._tokens
        if tokens[stop].word in streets.DIRECTIONS and not tokens[stop].after_pause:
            stop += 1
        index, words = stop, 0
        while index < min(stop + 8, self._reading.size) and words <= 5:
            token = tokens[index]
            abbreviated = len(tokens[index - 1].word) <= 4 and token.gap.startswith(".")
            if (
                token.after_stop
                and "\n" not in token.gap
                and not (
                    abbreviated
                    and "," in token.gap
                    or abbreviated
                    and (token.word in streets.FLATS or index in self._run_at)
                )
            ):
                break
            if run := self._run_at.get(index):
                if not self._belongs(run, index):
                    break
                index = stop = run.stop
            elif token.word in streets.FLATS or token.word in ("in", "à", "en"):
                index += 1
            elif _is_name(tokens, index) or token.text.isupper() and len(token.text) == 2:
                index, words = index + 1, words + 1
                stop = index if self._is_town(stop, index) else stop
            else:
                break
        return stop

    def _belongs(self, run: Run, index: int) -> bool:
        tokens = self._tokens
        if measures.UNITS.at(tokens, run.stop) and not tokens[run.stop].after_pause:
            return False
        if tokens[index - 1].word in streets.FLATS or "#" in tokens[index].gap:
            return True
        if tokens[index - 1].word == "in" or ":" in tokens[index].gap:
            return False
        code = run.characters.upper()
        return bool(
            _POSTAL_CODE.fullmatch(code)
            or len(code) > 6
            and _POSTAL_CODE.fullmatch(code[2:].lstrip("W"))
        ) and run.sizes != (3, 3, 4)

    def _is_town(self, first: int, stop: int) -> bool:
        """Capitals show a town; without them, only its place at the end of the clause does."""
        tokens = self._tokens
        if (
            "\n" in tokens[first].gap
            or any(mark in tokens[stop].gap for mark in ":'’")
            or tokens[stop].word == "'s"
        ):
            return False
        if all(
            not token.text.islower() or token.word in ("in", "a", "en")
            for token in tokens[first:stop]
        ):
            return True
        caseless = tokens[first - 1].text.islower() or tokens[first - 1].shape is Shape.DIGITS
        return (
            caseless
            and stop - first <= 3
            and tokens[stop].after_pause
            and tokens[stop - 1].word not in grammar.TALK
        )


def _is_ordinal(run: Run) -> bool:
    return len(run.groups) == 2 and run.groups[1].characters.lower() in ("st", "nd", "rd", "th")


def _is_name(tokens: list[Token], index: int) -> bool:
    token = tokens[index]
    if token.shape is Shape.DIGITS:
        return (
            tokens[index + 1].word in ("st", "nd", "rd", "th")
            or tokens[index - 1].word in streets.DIRECTIONS
        )
    if token.word == "'s" or token.shape is Shape.ME:
        return True
    if token.shape is not Shape.WORD:
        return False
    if token.word in grammar.FUNCTION_WORDS:
        return token.text.istitle() and len(token.text) > 1 and not token.after_pause
    if token.text.istitle() and token.word not in ("am", "pm"):
        return True
    return token.word not in streets.NOT_NAMES and (
        token.word == "second" or not measures.UNITS.at(tokens, index)
    )
