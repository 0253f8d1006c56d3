"""Recognises a secret that is already in the vault, however it is spelled this time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from lapel.gate.secrets import lookalikes
from lapel.gate.secrets.codes import finding_for
from lapel.gate.secrets.findings import Finding, Known
from lapel.gate.secrets.numerals import Numeral, read_numerals
from lapel.gate.secrets.reading import Reading
from lapel.gate.secrets.runs import Run
from lapel.gate.secrets.tokens import Shape, Token, tokenise
from lapel.gate.secrets.words import numbers, streets

_SHORTEST = 3
_MOST_WORDS = 12
_RECOVERY_PHRASES = (15, 18, 21, 24)
_MOST_ATOMS = 40
_MOST_GLUED = 160
_LONG = 7
"""No price or year is mistaken for a secret of this many digits."""


@dataclass(frozen=True, slots=True)
class _Atom:
    """A word or a number, at `tokens[first:stop]`, in the form in which it is compared."""

    first: int
    stop: int
    form: str


def canonical(value: str) -> str:
    """The form of a secret that all its spellings share: "Forty-eight 21" gives "4821"."""
    tokens = tokenise(value)
    return "".join([atom.form for atom in _atoms(tokens, read_numerals(tokens))]) or value


def _atoms(tokens: Sequence[Token], numerals: Mapping[int, Numeral]) -> list[_Atom]:
    atoms = []
    index = 0
    while index < len(tokens) - 1:
        word = tokens[index].word
        if numeral := numerals.get(index):
            atoms.append(_Atom(index, numeral.stop, numeral.digits))
        elif index and (symbol := numbers.SYMBOLS.starting(tokens, index)):
            atoms.append(_Atom(index, symbol[0], ""))
        else:
            form = streets.ABBREVIATIONS.get(word) or word.replace("'", "")
            atoms.append(_Atom(index, index + 1, form))
        index = atoms[-1].stop
    return atoms


def find_repeats(reading: Reading, known: Known) -> Iterator[Finding]:
    """The findings may overlap."""
    run_at = {group.first: run for run in reading.runs for group in run.groups}
    atoms = _atoms(reading.tokens, reading.numerals)
    start = 0
    while start < len(atoms):
        match = _longest_from(reading, atoms, start, run_at, known)
        if match is None:
            start += 1
        else:
            start, finding = match
            yield finding
    # Radio letters and hesitations are not part of a value, so runs are tried whole as well.
    for run in reading.runs:
        if len(run.groups) > 1 and len(run.characters) > _SHORTEST:
            label = known(run.characters.lower())
            if label is not None and not _is_coincidence(reading, run, run.characters):
                yield finding_for(reading, run, label)


def _longest_from(
    reading: Reading, atoms: Sequence[_Atom], start: int, run_at: Mapping[int, Run], known: Known
) -> tuple[int, Finding] | None:
    """The longest known secret that starts with this atom, and the atom after it."""
    tokens, first = reading.tokens, atoms[start].first
    if not atoms[start].form:
        return None
    best = None
    for stop, form in _windows(tokens, atoms, start):
        if (label := known(form)) is not None:
            best = stop, form, label
    if best is None:
        return None
    stop, form, label = best
    if not form.isdigit():
        return stop, _with_symbols(reading, reading.finding(first, atoms[stop - 1].stop, label))
    run = run_at.get(first)
    if run is not None and _is_coincidence(reading, run, form):
        return None
    if run is not None and (run.first, run.stop) == (first, atoms[stop - 1].stop):
        return stop, finding_for(reading, run, label)
    return stop, reading.finding(first, atoms[stop - 1].stop, label, form)


def _windows(
    tokens: Sequence[Token], atoms: Sequence[_Atom], start: int
) -> Iterator[tuple[int, str]]:
    """Each stretch from `start` that could be a whole secret: where it stops, and its form."""
    form, words, parts = "", 0, 0
    # A long key is tried whole from its first character, so its inside needs no such reach.
    inside = tokens[atoms[start].first].gap == "" and start > 0
    for stop in range(
        start + 1, min(start + (_MOST_ATOMS if inside else _MOST_GLUED), len(atoms)) + 1
    ):
        atom = atoms[stop - 1]
        token = tokens[atom.first]
        if token.shape is Shape.MASK:
            return
        form += atom.form
        if not token.glued or token.shape is Shape.CHARACTER or stop == start + 1:
            parts += 1
            words += token.shape is Shape.WORD and len(atom.form) > 2
        if parts > _MOST_ATOMS or words > _RECOVERY_PHRASES[-1]:
            return
        if (
            len(form) >= _SHORTEST
            and atom.form
            and (words <= _MOST_WORDS or words in _RECOVERY_PHRASES)
        ):
            yield stop, form


def _with_symbols(reading: Reading, found: Finding) -> Finding:
    """The comparison ignores symbols, but those that end a password are part of it."""
    tail = reading.text[found.end : found.end + 8]
    symbols = tail[: len(tail) - len(tail.lstrip("!@#$%^&*"))]
    if found.value.replace(" ", "").isalpha() or tail[len(symbols) :][:1].isalnum():
        return found
    return replace(found, end=found.end + len(symbols), value=found.value + symbols)


def _is_coincidence(reading: Reading, run: Run, form: str) -> bool:
    """A price or a year that equals a code. Masking it would give the code away, not hide it."""
    if len(form) >= _LONG or not form.isdigit():
        return False
    if len(form) < run.digits and (len(form) == _SHORTEST or lookalikes.is_series(run)):
        return True
    if len(run.groups) >= 4 and not lookalikes.is_dated(reading, run):
        return False
    return (
        lookalikes.is_measure(reading, run)
        or lookalikes.is_dated(reading, run)
        or lookalikes.is_numbered(reading, run)
    )
