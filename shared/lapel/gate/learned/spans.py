"""Makes findings of the tagger's chances: where a secret starts and ends, and what it is."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from lapel.gate.learned.prose import is_prose, reads_as_harmless
from lapel.gate.learned.tagger import TAGS
from lapel.gate.learned.units import Form, Unit
from lapel.gate.secrets import Finding, Label, lookalikes
from lapel.gate.secrets.codes import finding_for
from lapel.gate.secrets.cues import WORDY
from lapel.gate.secrets.reading import Reading
from lapel.gate.secrets.shapes import CODES
from lapel.models.embedder import Vector

_SURE_IF_TYPED, _SURE_IF_HEARD = 0.65, 0.15
"""Garbling lowers every chance, and a miss costs more than a number that is masked in vain."""
_SURE_OF_TYPED_WORDS, _SURE_OF_HEARD_WORDS = 0.8, 0.45
"""A word that is taken for a password is masked wherever it comes again, so that costs more."""
_PART_IF_TYPED, _PART_IF_HEARD = 0.3, 0.15
"""Enough for a unit that adjoins a sure one."""
_SURE_OF_LABEL = 0.75
_SHORTEST = 3


def findings_in(
    reading: Reading, units: Sequence[Unit], tagged: Vector, neighbours: Sequence[Reading]
) -> Iterator[Finding]:
    secret = 1 - tagged[:, 0]
    least = _PART_IF_HEARD if reading.heard else _PART_IF_TYPED

    def may_be_part(index: int) -> bool:
        return secret[index] >= least and units[index].form not in (Form.MASK, Form.END)

    for is_part, group in groupby(range(len(units)), may_be_part):
        if is_part:
            places = _without_asides(reading, units, list(group), secret)
            own, label = [units[place] for place in places], _label(tagged[places])
            if is_prose(reading, own, label, neighbours):
                continue
            if _could_be(own, label) and secret[places].max() >= _bar(reading, own):
                yield _finding(reading, own, label)


def _without_asides(
    reading: Reading, units: Sequence[Unit], places: list[int], secret: Vector
) -> list[int]:
    """It takes more to reach across a comma for a word: "Yes, 4821, thanks"."""

    def is_aside(place: int, after_gap: int) -> bool:
        parted = reading.tokens[units[after_gap].first].after_pause
        return parted and units[place].form is Form.WORD and secret[place] < _SURE_OF_TYPED_WORDS

    if len(places) > 1 and is_aside(places[0], places[1]):
        places = places[1:]
    return places[:-1] if len(places) > 1 and is_aside(places[-1], places[-1]) else places


def _label(tagged: Vector) -> Label:
    """A vague one, where the tagger is sure of a secret and not of its kind."""
    totals = tagged[:, 1:].sum(axis=0)
    shares: dict[Label, float] = dict(zip(filter(None, TAGS), totals / totals.sum(), strict=True))
    best = max(shares, key=shares.__getitem__)
    if shares[best] >= _SURE_OF_LABEL or best is Label.ADDRESS:
        return best
    return Label.PASSWORD if best in WORDY else Label.CODE if best in CODES else Label.NUMBER


def _could_be(units: Sequence[Unit], label: Label) -> bool:
    if label in WORDY:
        return sum(unit.end - unit.start for unit in units) > _SHORTEST
    if label is Label.ADDRESS:
        return len(units) > 1
    digits = sum(unit.run.digits for unit in units if unit.run)
    return digits + len(units) > _SHORTEST or any(unit.form is Form.OPAQUE for unit in units)


def _bar(reading: Reading, units: Sequence[Unit]) -> float:
    if all(unit.form is Form.WORD for unit in units):
        return _SURE_OF_HEARD_WORDS if reading.heard else _SURE_OF_TYPED_WORDS
    if len(units) == 1 and units[0].run and reads_as_harmless(reading, units[0].run):
        # Whisper writes codes as dates and times too, but "in 2019" is a year.
        in_doubt = reading.heard and not lookalikes.is_year(units[0].run)
        return _SURE_OF_TYPED_WORDS if in_doubt else math.inf
    return _SURE_IF_HEARD if reading.heard else _SURE_IF_TYPED


def _finding(reading: Reading, units: Sequence[Unit], label: Label) -> Finding:
    if len(units) == 1 and units[0].run:
        return finding_for(reading, units[0].run, label)
    start, end = units[0].start, units[-1].end
    return Finding(reading.index, start, end, label, reading.text[start:end])
