"""Finds street addresses, in the orders that different countries write them."""

from collections.abc import Iterator
from dataclasses import replace

from lapel.privacy.secrets import lookalikes
from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.secrets.runs import DigitRun
from lapel.privacy.secrets.tokens import Shape
from lapel.privacy.secrets.towns import ORDINAL, Towns, is_name
from lapel.privacy.secrets.words import grammar, measures, streets
from lapel.types.secret_labels import Finding, Label

_LONGEST_NAME = 6
_CUE_REACH = 9
_ANY_STREET = streets.STREETS | streets.MAYBE_STREETS


def find_addresses(reading: ParsedLine, *, asked: bool) -> Iterator[Finding]:
    """`asked` says that an earlier line asked for an address."""
    if not reading.runs:
        return
    street, town = _Streets(reading, asked=asked), Towns(reading)
    done = 0
    for run in reading.runs:
        if run.first >= done and (span := street.around(run)):
            first, done = max(town.flat_before(span[0]), done), town.end_after(span[1])
            found = reading.finding(first, done, Label.ADDRESS, _value(reading, first, done))
            yield replace(found, tentative=run.spoken and not street.is_cued(run.first))


def asks_for_address(reading: ParsedLine) -> bool:
    return streets.ASKING.within(reading.tokens, reading.size - _CUE_REACH, reading.size)


def _value(reading: ParsedLine, first: int, stop: int) -> str:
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


class _Streets:
    """Finds the street that goes with a house number."""

    def __init__(self, reading: ParsedLine, *, asked: bool) -> None:
        self._reading = reading
        self._tokens = reading.tokens
        self._asked = asked

    def around(self, run: DigitRun) -> tuple[int, int] | None:
        """The tokens of the street and the house, if the run is a house number."""
        if box := streets.POST_BOXES.ending(self._tokens, run.first):
            return box[0], run.stop
        if run.digits > 10 or not measures.CURRENCY_SIGNS.isdisjoint(self._tokens[run.first].gap):
            return None
        if lookalikes.is_dated(self._reading, run) and not self.is_cued(run.first):
            return None
        if stop := self._name_then_kind(run) or self._kind_then_name(run):
            return run.first, stop
        if (first := self._street_before(run)) is not None:
            return first, run.stop
        return self._without_kind(run)

    def is_cued(self, first: int) -> bool:
        return self._asked or streets.CUES.within(self._tokens, first - _CUE_REACH, first)

    def _name_then_kind(self, run: DigitRun) -> int | None:
        """42 Maple Street; 350 5th Avenue"""
        tokens, last = self._tokens, run.groups[-1]
        if len(run.groups) == 2 and last.characters.lower() in ORDINAL:
            return None
        # The run has taken in the name if that is an ordinal, a letter or an abbreviation.
        named = not last.numeric and (len(last.characters) > 1 or tokens[last.first].gap == " ")
        if named and tokens[last.first].word in streets.STREETS and len(run.groups) > 2:
            return None if measures.NUMBERED.before(tokens, run.first) else run.stop
        for index in range(run.stop, min(run.stop + _LONGEST_NAME, self._reading.size)):
            if tokens[index].after_stop and not _is_abbreviation(self._reading, index - 1):
                return None
            if (named or tokens[index].word == "broadway") and self._is_kind(run, index):
                return index + 1
            if not is_name(self._reading, index):
                return None
            named = True
        return None

    def _is_kind(self, run: DigitRun, index: int) -> bool:
        """The token is the "Street" that ends the name."""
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
        """The street describes the things counted: "2 Abbey Road posters", "a 4 Wheel Drive"."""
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
        """12 rue de la Paix"""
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
        """Jalan 7/118; Jalan Permas 9/5"""
        own = (run.stop for run in self._reading.runs if run.first <= stop < run.stop)
        return stop if self._tokens[stop].after_pause else next(own, stop)

    def _name_from(self, first: int) -> int:
        """Where the name that starts at `first` stops."""
        tokens = self._tokens
        stop = first
        for index in range(first, min(first + _LONGEST_NAME, self._reading.size)):
            token = tokens[index]
            if (index > first and token.after_pause) or index in self._reading.numerals:
                break
            if token.word in streets.PARTICLES:
                continue
            if not is_name(self._reading, index) or token.word in streets.FLATS:
                break
            if stop > first and tokens[stop - 1].text.istitle() and token.text.islower():
                break
            stop = index + 1
        return stop

    def _street_before(self, run: DigitRun) -> int | None:
        """Hauptstraße 12; Calle Mayor, número 5; Birch Lane, number 14"""
        tokens = self._tokens
        stop = run.first - (tokens[run.first - 1].word in streets.FLATS)
        if stop < 1 or not run.groups[0].numeric or lookalikes.is_measure(self._reading, run):
            return None
        if streets.STREET_ENDINGS.before(tokens, stop):
            return self._compound_start(stop - 1)
        if 1 < stop < run.first and tokens[stop - 1].word in streets.STREETS:
            return stop - 2 if is_name(self._reading, stop - 2) else None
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
        return first - 1 if first > 0 and is_name(self._reading, first - 1) else None

    def _without_kind(self, run: DigitRun) -> tuple[int, int] | None:
        """12 Willowbank; Am Markt 3. Only what is said before shows that it is an address."""
        tokens = self._tokens
        if lookalikes.is_measure(self._reading, run):
            return None
        if lookalikes.is_plural(tokens, run.stop) and tokens[run.first - 1].word == "address":
            return None
        if self._is_announced(run.first):
            stop = self._name_from(run.stop)
            return (run.first, stop) if stop > run.stop else None
        first = run.first
        while first > max(run.first - 3, 0) and tokens[first - 1].text.istitle():
            first -= 1
        if (
            first < run.first
            and run.sizes[0] <= 3
            and not lookalikes.is_numbered(self._reading, run)
        ):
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


def _is_abbreviation(reading: ParsedLine, index: int) -> bool:
    word = reading.tokens[index].word
    return len(word) == 1 or word in ("st", "jr", "dr", "mt") or word in streets.DIRECTIONS
