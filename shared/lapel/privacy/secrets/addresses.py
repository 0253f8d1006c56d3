"""Finds street addresses, in the orders that different countries write them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from lapel.privacy.secrets import lookalikes
from lapel.privacy.secrets.parsed_line import ParsedLine, masked_as
from lapel.privacy.secrets.runs import DigitRun
from lapel.privacy.secrets.tokens import Shape
from lapel.privacy.secrets.words import grammar, measures, remarks, streets
from lapel.types.secret_labels import Finding, Label, Line

_LONGEST_NAME = 6
_CUE_REACH = 9
_ANY_STREET = streets.STREETS | streets.MAYBE_STREETS


_ORDINAL = ("st", "nd", "rd", "th")
_LONGEST_TOWN = 5
_POSTAL_CODE = re.compile(
    r"[A-Z]{0,3}(?:\d{4,6}|\d{8,9}|\d{4}[A-Z]{2}|[A-Z]\d[A-Z\d]?\d[A-Z]{2}|(?:[A-Z]\d){3})"
)


_SPLIT_CUE_REACH = 12
_STAND_IN = "1 Main Street"
"""Takes the place of a first part that is masked already."""
_PARTS = streets.STREETS | streets.MAYBE_STREETS | streets.FLATS


def find_addresses(line: ParsedLine, *, asked: bool) -> Iterator[Finding]:
    """`asked` says that an earlier line asked for an address."""
    if not line.runs:
        return
    street, town = _Streets(line, asked=asked), _Towns(line)
    done = 0
    for run in line.runs:
        if run.first >= done and (span := street.around(run)):
            first, done = max(town.flat_before(span[0]), done), town.end_after(span[1])
            found = line.finding(first, done, Label.ADDRESS, _value(line, first, done))
            yield replace(found, tentative=run.spoken and not street.is_cued(run.first))


def asks_for_address(line: ParsedLine) -> bool:
    return streets.ASKING.within(line.tokens, line.size - _CUE_REACH, line.size)


def _is_name(line: ParsedLine, index: int) -> bool:
    """Whether the token could be part of the name of a street or a town."""
    tokens, token = line.tokens, line.tokens[index]
    if token.shape is Shape.DIGITS:
        return tokens[index + 1].word in _ORDINAL or tokens[index - 1].word in streets.DIRECTIONS
    if token.word == "'s":
        return True
    if token.shape is not Shape.WORD or token.word in ("pm", "o"):
        return False
    if token.word in grammar.FUNCTION_WORDS:
        named = token.text.istitle() and token.word in streets.SMALL_NAMES
        return named or (token.word in ("los", "las") and tokens[index + 1].word.endswith("s"))
    if token.text.istitle() or token.word == "second":
        return True
    return token.word not in streets.NOT_NAMES and not measures.UNITS.at(tokens, index)


def find_split_addresses(lines: Sequence[ParsedLine]) -> Iterator[Finding]:
    """Finds an address that a pause cut in two: "I live at 384", and then "Lakeview Drive"."""
    asked = False
    for first, second in pairwise(lines):
        if first.size and second.size and second.may_be_by(first.speaker) and not first.seen:
            yield from _across(first, second, asked=asked)
        asked = asks_for_address(first)


class _Streets:
    """Finds the street that goes with a house number."""

    def __init__(self, line: ParsedLine, *, asked: bool) -> None:
        self._line = line
        self._tokens = line.tokens
        self._asked = asked

    def around(self, run: DigitRun) -> tuple[int, int] | None:
        """The tokens of the street and the house, if the run is a house number."""
        if box := streets.POST_BOXES.ending(self._tokens, run.first):
            return box[0], run.stop
        if run.digits > 10 or not measures.CURRENCY_SIGNS.isdisjoint(self._tokens[run.first].gap):
            return None
        if lookalikes.is_dated(self._line, run) and not self.is_cued(run.first):
            return None
        if stop := self._name_then_kind(run) or self._kind_then_name(run):
            return run.first, stop
        if (first := self._street_before(run)) is not None:
            return first, run.stop
        return self._without_kind(run)

    def is_cued(self, first: int) -> bool:
        return self._asked or streets.CUES.within(self._tokens, first - _CUE_REACH, first)

    def _name_then_kind(self, run: DigitRun) -> int | None:
        """Where an address such as "42 Maple Street" or "350 5th Avenue" stops."""
        tokens, last = self._tokens, run.groups[-1]
        if len(run.groups) == 2 and last.characters.lower() in _ORDINAL:
            return None
        # The run has taken in the name if that is an ordinal, a letter or an abbreviation.
        named = not last.numeric and (len(last.characters) > 1 or tokens[last.first].gap == " ")
        if named and tokens[last.first].word in streets.STREETS and len(run.groups) > 2:
            return None if measures.NUMBERED.before(tokens, run.first) else run.stop
        for index in range(run.stop, min(run.stop + _LONGEST_NAME, self._line.size)):
            if tokens[index].after_stop and not _is_abbreviation(self._line, index - 1):
                return None
            if (named or tokens[index].word == "broadway") and self._is_kind(run, index):
                return index + 1
            if not _is_name(self._line, index):
                return None
            named = True
        return None

    def _is_kind(self, run: DigitRun, index: int) -> bool:
        """Whether the token is the "Street" that ends the name."""
        tokens = self._tokens
        word, following = tokens[index].word, tokens[index + 1]
        if word not in _ANY_STREET or (following.word in _ANY_STREET and following.gap == " "):
            return False
        if self.is_cued(run.first) or following.word in streets.FLATS:
            return True
        before = tokens[run.first - 1].word
        if measures.NUMBERED.before(tokens, run.first) and before not in streets.FLATS:
            return False
        if self._is_counting(run, index):
            return False
        if all(not token.text.islower() for token in tokens[run.stop : index + 1]):
            return True
        if word in streets.STREETS:
            return not (run.spoken and run.characters == "1")
        return before in ("at", "number") and run.digits > 1

    def _is_counting(self, run: DigitRun, kind: int) -> bool:
        """Whether the number counts things: "2 Abbey Road posters", "a 4 Wheel Drive"."""
        tokens = self._tokens
        before = tokens[run.first - 1].word
        if before in ("a", "an", "top") and not tokens[run.first].after_pause:
            return True
        half_named = tokens[run.stop].text.islower() and tokens[kind].text.istitle()
        if half_named and lookalikes.is_plural(tokens, run.stop):
            # "2 stops past King Street"
            return True
        plural = lookalikes.is_plural(tokens, kind + 1) and tokens[kind + 1].text.islower()
        return plural and before not in ("at", "is", "'s")

    def _kind_then_name(self, run: DigitRun) -> int | None:
        """Where an address such as "12 rue de la Paix" stops."""
        tokens = self._tokens
        index = run.stop + (tokens[run.stop].word in ("bis", "ter"))
        kind = streets.STREETS_FIRST.starting(tokens, index)
        if kind is None or tokens[index].after_stop or run.digits > 4:
            return None
        stop = self._name_from(kind[0])
        if tokens[index].word in streets.NUMBERED_STREETS:
            stop = self._past_its_number(stop)
        if stop == kind[0]:
            return None
        foreign = tokens[index].word not in streets.ALSO_ENGLISH
        proper = tokens[stop - 1].text.istitle() and tokens[index].word != "via"
        return stop if foreign or proper or self.is_cued(run.first) else None

    def _past_its_number(self, stop: int) -> int:
        """Extends `stop` over a number in the street's name: "Jalan 7/118", "Jalan Permas 9/5"."""
        own = (run.stop for run in self._line.runs if run.first <= stop < run.stop)
        return stop if self._tokens[stop].after_pause else next(own, stop)

    def _name_from(self, first: int) -> int:
        """Where the name that starts at `first` stops."""
        tokens = self._tokens
        stop = first
        for index in range(first, min(first + _LONGEST_NAME, self._line.size)):
            token = tokens[index]
            if (index > first and token.after_pause) or index in self._line.numerals:
                break
            if token.word in streets.PARTICLES:
                continue
            if not _is_name(self._line, index) or token.word in streets.FLATS:
                break
            if stop > first and tokens[stop - 1].text.istitle() and token.text.islower():
                break
            stop = index + 1
        return stop

    def _street_before(self, run: DigitRun) -> int | None:
        """Where "Hauptstraße 12", "Calle Mayor, número 5" or "Birch Lane, number 14" starts."""
        tokens = self._tokens
        stop = run.first - (tokens[run.first - 1].word in streets.FLATS)
        if stop < 1 or not run.groups[0].numeric or lookalikes.is_measure(self._line, run):
            return None
        if streets.STREET_ENDINGS.before(tokens, stop):
            return self._compound_start(stop - 1)
        if 1 < stop < run.first and tokens[stop - 1].word in streets.STREETS:
            return stop - 2 if _is_name(self._line, stop - 2) else None
        if tokens[stop - 1].word in streets.NUMBERED_STREETS:
            return stop - 1
        for first in range(stop - 2, max(stop - _LONGEST_NAME - 1, -1), -1):
            kind = streets.STREETS_FIRST.starting(tokens, first)
            if kind is not None and kind[0] < stop == self._name_from(kind[0]):
                proper = tokens[first].text.istitle() and tokens[stop - 1].text.istitle()
                foreign = tokens[first].word not in streets.ALSO_ENGLISH
                cued = tokens[first].word != "place" and self.is_cued(first)
                return first if foreign or proper or cued else None
        return None

    def _compound_start(self, last: int) -> int | None:
        """Where "Karl-Marx-Allee" or "Berliner Straße" starts."""
        tokens, first = self._tokens, last
        while first > max(last - _LONGEST_NAME, 0) and tokens[first].gap == "-":
            first -= 1
        if first < last or tokens[last].word not in streets.BARE_ENDINGS:
            return first
        return first - 1 if first > 0 and _is_name(self._line, first - 1) else None

    def _without_kind(self, run: DigitRun) -> tuple[int, int] | None:
        """The span of an address with no word for street: "12 Willowbank", "Am Markt 3".

        Only a cue before it, or a postal code after it, shows that it is an address.
        """
        tokens = self._tokens
        if lookalikes.is_measure(self._line, run):
            return None
        if lookalikes.is_plural(tokens, run.stop) and tokens[run.first - 1].word == "address":
            return None
        if self._is_announced(run.first):
            stop = self._name_from(run.stop)
            return (run.first, stop) if stop > run.stop else None
        first = run.first
        while first > max(run.first - 3, 0) and tokens[first - 1].text.istitle():
            first -= 1
        if first < run.first and run.sizes[0] <= 3 and not lookalikes.is_numbered(self._line, run):
            with_postal_code = run.sizes[1:] == (5,) and tokens[run.stop].text.istitle()
            if with_postal_code or (first > 0 and self._is_announced(first)):
                return first, run.stop
        return None

    def _is_announced(self, first: int) -> bool:
        tokens = self._tokens
        stop = grammar.LEAD_INS.skip_back(tokens, first)
        cue = streets.ANNOUNCING.ending(tokens, stop)
        if cue is None:
            return self._asked and stop == 0
        return tokens[cue[0] - 1].word not in streets.NOT_POSTAL


class _Towns:
    """Extends a street and house to the flat, the town, the region and the postal code."""

    def __init__(self, line: ParsedLine) -> None:
        self._line = line
        self._tokens = line.tokens
        self._run_at = {group.first: run for run in line.runs for group in run.groups}
        self._run_to = {run.stop: run for run in line.runs}

    def flat_before(self, first: int) -> int:
        """Where the address starts, given a "Flat 3," before the house number."""
        stop = first - (self._tokens[first - 1].word == "at")
        if stop in self._run_to and self._run_to[stop].digits > 8:
            return first
        flat = self._run_to[stop].first if stop in self._run_to else first
        return flat - 1 if self._tokens[flat - 1].word in streets.FLATS else first

    def end_after(self, stop: int) -> int:
        tokens = self._tokens
        stop += tokens[stop].word in streets.DIRECTIONS and not tokens[stop].after_pause
        index, words, limit = stop, 0, min(stop + 40, self._line.size)
        while index < limit and words <= _LONGEST_TOWN and not self._ends_sentence(index):
            token, run = tokens[index], self._run_at.get(index)
            if run is not None and self._belongs(run, index):
                index = stop = run.stop
            elif token.word in streets.FLATS or token.text in streets.BEFORE_TOWNS:
                index += 1
                # "apartment B"
                stop = index + 1 if token.word in streets.FLATS and self._is_letter(index) else stop
            elif run is None and (_is_name(self._line, index) or self._is_region(index)):
                index, words = index + 1, words + 1
                stop = index if self._is_town(stop, index) else stop
            else:
                break
        return stop

    def _is_letter(self, index: int) -> bool:
        return len(self._tokens[index].word) == 1 and self._tokens[index].word != "i"

    def _is_region(self, index: int) -> bool:
        return self._tokens[index].text.isupper() and len(self._tokens[index].text) == 2

    def _ends_sentence(self, index: int) -> bool:
        token = self._tokens[index]
        if not token.after_stop or "\n" in token.gap:
            return False
        goes_on = token.word in streets.FLATS or index in self._run_at
        return not (goes_on and len(self._tokens[index - 1].word) <= 4)

    def _belongs(self, run: DigitRun, index: int) -> bool:
        """Whether the run is the number of the flat, or the postal code."""
        tokens = self._tokens
        if tokens[index - 1].word in streets.FLATS or "#" in tokens[index].gap:
            return True
        if lookalikes.is_measure(self._line, run) or lookalikes.is_dated(self._line, run):
            return tokens[run.stop].word in streets.FLATS
        return ":" not in tokens[index].gap and bool(_POSTAL_CODE.fullmatch(run.characters.upper()))

    def _is_town(self, first: int, stop: int) -> bool:
        """Whether the tokens name a town: by capitals, or in caseless text by ending the clause."""
        tokens = self._tokens
        words = [token for token in tokens[first:stop] if token.text not in streets.BEFORE_TOWNS]
        if "\n" in tokens[first].gap or ":" in tokens[stop].gap or tokens[stop].word == "'s":
            return False
        if words[-1].word in measures.MONTHS or words[-1].word.endswith("day"):
            return False
        if not any(token.text.islower() for token in words):
            return True
        caseless = not any(token.text.istitle() for token in tokens[max(first - 3, 0) : first])
        last = tokens[stop].after_pause or tokens[stop].word in grammar.CLAUSE_OPENERS
        return caseless and last and len(words) <= 3 and words[-1].word not in remarks.WORDS


def _value(line: ParsedLine, first: int, stop: int) -> str:
    """The address as it stands, with spoken numbers in digits."""
    value = ""
    index, after_numeral = first, False
    while index < stop:
        token, numeral = line.tokens[index], line.numerals.get(index)
        spoken = numeral is not None and token.shape is not Shape.DIGITS
        if index > first and not (spoken and after_numeral):
            value += token.gap
        value += numeral.digits if numeral and spoken else token.text
        index, after_numeral = numeral.stop if numeral else index + 1, spoken
    return value


def _is_abbreviation(line: ParsedLine, index: int) -> bool:
    word = line.tokens[index].word
    return len(word) == 1 or word in ("st", "jr", "dr", "mt") or word in streets.DIRECTIONS


def _across(first: ParsedLine, second: ParsedLine, *, asked: bool) -> Iterator[Finding]:
    last = first.tokens[first.size - 1]
    masked = masked_as(last) is Label.ADDRESS
    begun = masked or (bool(first.runs) and any(find_addresses(first, asked=asked)))
    if not (
        begun
        or asked
        or streets.CUES.within(first.tokens, first.size - _SPLIT_CUE_REACH, first.size)
    ):
        return
    if not (masked or first.runs or second.runs) or "?" in first.tokens[first.size].gap:
        return
    if not asked and _ends_with_an_hour_or_a_count(first):
        return
    head = _STAND_IN if masked else first.text[: last.end]
    opening = second.tokens[grammar.GOING_ON.skip(second.tokens, 0)]
    joined = ParsedLine.of(0, Line(f"{head} {second.text[opening.start :]}", "", first.origin))
    for found in find_addresses(joined, asked=True):
        end = found.end - len(head) - 1 + opening.start
        if found.start < len(head) < found.end and _adds_a_part(second, end):
            if not masked:
                yield replace(found, line=first.index, end=last.end, value="")
            yield Finding(second.index, opening.start, end, Label.ADDRESS, "", continues=True)


def _ends_with_an_hour_or_a_count(line: ParsedLine) -> bool:
    """Whether the line ends like "I'm home at 6" or "we're staying for 2", unlike "I live at 6"."""
    if not line.runs or (run := line.runs[-1]).stop < line.size:
        return False
    small = run.numeric and run.digits <= 2 and int(run.characters) <= 12
    after = line.tokens[run.first - 1].word
    return after == "for" or (
        small and after == "at" and not streets.ANNOUNCING.before(line.tokens, run.first)
    )


def _adds_a_part(line: ParsedLine, end: int) -> bool:
    """Whether the line up to `end` has a street, a flat or a number.

    A capital is not enough to show a town, since every heard line opens with one.
    """
    following = next(index for index, token in enumerate(line.tokens) if token.start >= end)
    if grammar.COPULAS.at(line.tokens, following) and not line.tokens[following].after_pause:
        return False  # "Church Street is closed"
    return any(
        token.word in _PARTS or index in line.numerals
        for index, token in enumerate(line.tokens)
        if token.start < end
    )
