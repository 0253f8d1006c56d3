"""What follows a street in an address, and which words can name either."""

import re

from lapel.privacy.secrets import lookalikes
from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.secrets.runs import DigitRun
from lapel.privacy.secrets.tokens import Shape
from lapel.privacy.secrets.words import grammar, measures, remarks, streets

ORDINAL = ("st", "nd", "rd", "th")
_LONGEST_TOWN = 5
_POSTAL_CODE = re.compile(
    r"[A-Z]{0,3}(?:\d{4,6}|\d{8,9}|\d{4}[A-Z]{2}|[A-Z]\d[A-Z\d]?\d[A-Z]{2}|(?:[A-Z]\d){3})"
)


class Towns:
    """Extends a street and house to the flat, the town, the region and the postal code."""

    def __init__(self, reading: ParsedLine) -> None:
        self._reading = reading
        self._tokens = reading.tokens
        self._run_at = {group.first: run for run in reading.runs for group in run.groups}
        self._run_to = {run.stop: run for run in reading.runs}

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
        index, words, limit = stop, 0, min(stop + 40, self._reading.size)
        while index < limit and words <= _LONGEST_TOWN and not self._ends_sentence(index):
            token, run = tokens[index], self._run_at.get(index)
            if run is not None and self._belongs(run, index):
                index = stop = run.stop
            elif token.word in streets.FLATS or token.text in streets.BEFORE_TOWNS:
                index += 1
                # "apartment B"
                stop = index + 1 if token.word in streets.FLATS and self._is_letter(index) else stop
            elif run is None and (is_name(self._reading, index) or self._is_region(index)):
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
        """The run is the number of the flat, or the postal code."""
        tokens = self._tokens
        if tokens[index - 1].word in streets.FLATS or "#" in tokens[index].gap:
            return True
        if lookalikes.is_measure(self._reading, run) or lookalikes.is_dated(self._reading, run):
            return tokens[run.stop].word in streets.FLATS
        return ":" not in tokens[index].gap and bool(_POSTAL_CODE.fullmatch(run.characters.upper()))

    def _is_town(self, first: int, stop: int) -> bool:
        """Capitals show a town; without them, only its place at the end of the clause does."""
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


def is_name(reading: ParsedLine, index: int) -> bool:
    """The token could be part of the name of a street or a town."""
    tokens, token = reading.tokens, reading.tokens[index]
    if token.shape is Shape.DIGITS:
        return tokens[index + 1].word in ORDINAL or tokens[index - 1].word in streets.DIRECTIONS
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
