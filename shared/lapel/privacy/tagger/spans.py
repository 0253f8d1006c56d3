"""Makes findings of the tagger's chances: where a secret starts and ends, and what it is."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from lapel.privacy.secrets import Finding, Label
from lapel.privacy.secrets.codes import finding_for
from lapel.privacy.secrets.cues import WORDY
from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.secrets.runs import DigitRun
from lapel.privacy.secrets.shapes import CODES
from lapel.privacy.secrets.spelling import PieceKind, piece_at
from lapel.privacy.secrets.tokens import Shape
from lapel.privacy.tagger.network import TAGS
from lapel.types.vectors import Vector

_SURE = 0.4
_VERY_SURE = 0.97
"""The chance needed for a digit or two, and for plain words where nobody speaks of passwords."""
_PART, _PART_OF_A_PHRASE = 0.25, 0.01
"""The chance needed by a unit next to a sure one."""
_PLAUSIBLE = 0.02
"""The chance needed to keep a tentative finding of the rules."""
_SURE_OF_LABEL = 0.6
_SHORTEST = 3
_WORDS = re.compile(r"[^\W\d_]+(?:[ —–]+[^\W\d_]+)*")


@dataclass(frozen=True, slots=True)
class _Unit:
    """What is masked whole or not at all: a word, a run of digits, or a jumble with no space."""

    start: int
    end: int
    run: DigitRun | None = None
    is_mask: bool = False


def findings_in(
    line: ParsedLine, chances: Vector, *, password_expected: Callable[[int], bool]
) -> Iterator[Finding]:
    """The secrets that the tagger found. `chances` has a row for each character of the line.

    `password_expected` takes an offset in the line.
    """
    units = list(_units(line))
    rows = [chances[unit.start : unit.end].sum(axis=0) for unit in units]
    tagged = np.array([row / max(row.sum(), 1e-6) for row in rows]).reshape(-1, len(TAGS))
    secret = tagged[:, 1:].sum(axis=1) * [not unit.is_mask for unit in units]
    for positions in _stretches(secret, range(len(units)), _PART_OF_A_PHRASE):
        is_a_phrase = _label(tagged[positions]) in WORDY
        for part in [positions] if is_a_phrase else _stretches(secret, positions, _PART):
            own, label = [units[position] for position in part], _label(tagged[part])
            written = line.text[own[0].start : own[-1].end]
            is_words = label in WORDY and _WORDS.fullmatch(written)
            plain = is_words and not password_expected(own[0].start)
            bar = _VERY_SURE if plain or _is_short(own, label) else _SURE
            if secret[part].max() >= bar and len(written) > 1:
                yield _finding(line, own, label)


def is_plausible(finding: Finding, chances: Vector) -> bool:
    return bool(chances[finding.start : finding.end, 1:].sum(axis=1).max() >= _PLAUSIBLE)


def _stretches(secret: Vector, positions: Iterable[int], least: float) -> list[list[int]]:
    groups = groupby(positions, lambda position: secret[position] >= least)
    return [list(group) for is_part, group in groups if is_part]


def _units(line: ParsedLine) -> Iterator[_Unit]:
    runs = {index: run for run in line.runs for index in range(run.first, run.stop)}
    index = 0
    while index < line.size:
        token, run = line.tokens[index], runs.get(index)
        piece = piece_at(line, index) if token.shape in (Shape.WORD, Shape.DIGITS) else None
        if piece and piece.sort is PieceKind.OPAQUE and (run is None or run.stop <= piece.stop):
            yield _Unit(piece.start, piece.end)
            index = piece.stop
        elif run:
            yield _Unit(token.start, line.tokens[run.stop - 1].end, run)
            index = run.stop
        else:
            yield _Unit(token.start, token.end, is_mask=token.shape in (Shape.MASK, Shape.ME))
            index += 1


def _label(tagged: Vector) -> Label:
    """The likeliest label, or a general one if the tagger is unsure of the kind of secret."""
    totals = tagged[:, 1:].sum(axis=0)
    shares: dict[Label, float] = dict(zip(filter(None, TAGS), totals / totals.sum(), strict=True))
    best = max(shares, key=shares.__getitem__)
    if shares[best] >= _SURE_OF_LABEL or best is Label.ADDRESS:
        return best
    return Label.PASSWORD if best in WORDY else Label.CODE if best in CODES else Label.NUMBER


def _is_short(units: Sequence[_Unit], label: Label) -> bool:
    if label is Label.ADDRESS:
        return len(units) == 1
    if label in WORDY:
        return units[-1].end - units[0].start <= _SHORTEST
    sizes = (len(unit.run.characters) if unit.run else unit.end - unit.start for unit in units)
    return sum(sizes) < _SHORTEST


def _finding(line: ParsedLine, units: Sequence[_Unit], label: Label) -> Finding:
    if len(units) == 1 and units[0].run and (label not in WORDY or units[0].run.digits > 2):
        return finding_for(line, units[0].run, label)
    start, end = units[0].start, units[-1].end
    return Finding(line.index, start, end, label, line.text[start:end])
