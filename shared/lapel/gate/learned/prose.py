"""Tells everyday words from a password made of words, which the tagger alone cannot.

To the tagger, "warm bulbs" in a description looks much like "purple monkey" after "type in".
"""

import re
from collections.abc import Iterator, Sequence

from lapel.gate.learned.units import Form, Unit
from lapel.gate.secrets import Label, lookalikes
from lapel.gate.secrets.cues import WORDY
from lapel.gate.secrets.reading import Reading
from lapel.gate.secrets.runs import Run
from lapel.gate.secrets.words import numbers, streets

_OF_PASSWORDS = re.compile(
    r"\b(?:(?:de|en)crypt|unlock|(?:log|sign)\w* ?[io]n\b|wi-?fi|network|router|hotspot|pass ?w"
    r"|wallet|(?:magic|backup|seed) word)",
    re.IGNORECASE,
)
_ORDINAL_OR_DECADE = re.compile(r"\d+(?:st|nd|rd|th|s)\b")
_DIGITS_OF_A_COUNT = 2
_REACH = 120  # characters: a sentence or two


def speaks_of_passwords(reading: Reading) -> bool:
    return next(_mentions(reading), None) is not None


def is_prose(
    reading: Reading, units: Sequence[Unit], label: Label, neighbours: Sequence[Reading]
) -> bool:
    """Words, perhaps with a count, a time or a year, and no talk of passwords near them."""
    words = [reading.tokens[unit.first].word for unit in units if unit.form is Form.WORD]
    if label is Label.ADDRESS:
        return len(words) == len(units) and streets.STREETS.isdisjoint(words)
    # A count comes before its noun, while a password's number comes last.
    rest = [u for u in units if u is units[-1] or not u.run or u.run.digits > _DIGITS_OF_A_COUNT]
    if reading.heard and rest != list(units) and any(w in numbers.SOUND_ALIKES for w in words):
        return False  # "6 to 8" may be 628
    if not words or not all(_is_everyday(reading, unit) for unit in rest):
        return False
    near = range(units[0].start - _REACH, units[-1].end + _REACH)
    in_line = any(place in near for place in _mentions(reading))
    return not (in_line or any(map(speaks_of_passwords, neighbours)))


def reads_as_harmless(reading: Reading, run: Run) -> bool:
    """The tagger sees no digits, so it cannot tell that they count upwards or make a date."""
    uses = (lookalikes.is_measure, lookalikes.is_numbered, lookalikes.is_dated)
    in_order = len(run.groups) > 2 and lookalikes.is_series(run)
    return in_order or lookalikes.is_isbn(run) or any(use(reading, run) for use in uses)


def _is_everyday(reading: Reading, unit: Unit) -> bool:
    if unit.run:
        return lookalikes.is_year(unit.run) or reads_as_harmless(reading, unit.run)
    written = _ORDINAL_OR_DECADE.sub("", reading.text[unit.start : unit.end])
    return not any(map(str.isdigit, written))


def _mentions(reading: Reading) -> Iterator[int]:
    """Where in the line a password is spoken of."""
    for cue in reading.cues:
        if cue.wordy or cue.label in WORDY:
            yield reading.tokens[cue.first].start
    yield from (match.start() for match in _OF_PASSWORDS.finditer(reading.text))
