"""Recognises a secret that is already in the vault, however it is spelled this time."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from lapel.privacy.secrets import lookalikes
from lapel.privacy.secrets.codes import finding_for
from lapel.privacy.secrets.numerals import Numeral, read_numerals
from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.secrets.runs import DigitRun
from lapel.privacy.secrets.tokens import Shape, Token, tokenise
from lapel.privacy.secrets.words import cues, grammar, numbers, remarks, streets
from lapel.types.secret_labels import Finding, Known, RecentSecret

_SHORTEST = 3
_MOST_WORDS = 12
_RECOVERY_PHRASES = (15, 18, 21, 24)
_MOST_PARTS = 40
_MOST_ATOMS = 120
_TELLING_DIGITS = 4
_EVERYDAY_WORDS = frozenset(
    word.replace("'", "") for word in grammar.FUNCTION_WORDS | remarks.WORDS
)
_LONG = 7
"""No price or year is mistaken for a secret of this many digits."""


_ALIKE = 0.75
_FEWEST_DIGITS = 4
_FEWEST_CHARACTERS = 8
_LONGEST_VALUE = 60
_LONGEST_LINE = 200  # tokens
_MOST_GARBLED_WORDS = 10


@dataclass(frozen=True, slots=True)
class Atom:
    """A word or a number, at `tokens[first:stop]`, in the form in which it is compared."""

    first: int
    stop: int
    form: str
    apart: bool
    """A secret could start here: after a space, or at any character of an unspaced script."""
    is_word: bool


def canonical(value: str) -> str:
    """The form of a secret that all its spellings share: "Forty-eight 21" gives "4821"."""
    tokens = tokenise(value)
    return "".join([atom.form for atom in atoms_of(tokens, read_numerals(tokens))]) or value


def atoms_of(tokens: Sequence[Token], numerals: Mapping[int, Numeral]) -> list[Atom]:
    atoms = []
    index = 0
    while index < len(tokens) - 1:
        token = tokens[index]
        if numeral := numerals.get(index):
            stop, form = numeral.stop, numeral.digits
        elif index and (symbol := numbers.SYMBOLS.starting(tokens, index)):
            stop, form = symbol[0], ""
        else:
            stop = index + 1
            form = streets.ABBREVIATIONS.get(token.word) or token.word.replace("'", "")
        unspaced = Shape.CHARACTER in (token.shape, tokens[index - 1].shape)
        apart = unspaced or not token.glued or token.gap.startswith(("=", ":", '"'))
        is_word = apart and token.shape is Shape.WORD and not numeral and len(form) > 1
        atoms.append(Atom(index, stop, form, apart, is_word))
        index = stop
    return atoms


def find_repeats(
    line: ParsedLine, known: Known, just_given: Container[str], is_common: Callable[[str], bool]
) -> Iterator[Finding]:
    """Finds known secrets in the line. The findings may overlap.

    A value that is not distinctive counts only if it was `just_given`. Masking it everywhere would
    wreck the text, and give the value away.
    """
    for found in _matches(line, known):
        written = found.value if found.value.isdigit() else line.text[found.start : found.end]
        if canonical(found.value) in just_given or is_distinctive(written, is_common):
            yield found


def is_distinctive(value: str, is_common: Callable[[str], bool]) -> bool:
    """Whether it is unlikely to be said by chance, unlike "999", "she's" or "two or three"."""
    tokens = tokenise(value)
    atoms = atoms_of(tokens, read_numerals(tokens))
    form = "".join(atom.form for atom in atoms)
    if form.isdigit():
        return len(form) >= _TELLING_DIGITS and not (len(form) < _LONG and form.endswith("00"))
    words = [atom.form for atom in atoms if tokens[atom.first].shape is Shape.WORD]
    telling = [word for word in words if word.isalpha() and not _is_everyday(word)]
    digits = sum(map(str.isdigit, form))
    if " " not in value and (digits or len(atoms) > 2) and len(value) > _TELLING_DIGITS:
        return True  # a jumble, or a script without spaces
    if len(telling) == 1 and digits < 2:
        return len(atoms) > _SHORTEST or not is_common(telling[0])
    return bool(telling) or digits > _TELLING_DIGITS or len(atoms) > _TELLING_DIGITS


def is_coincidence(line: ParsedLine, run: DigitRun, form: str) -> bool:
    """Whether it is a price or a year that merely equals a code.

    Masking it would reveal the code.
    """
    if len(form) >= _LONG or not form.isdigit():
        return False
    if len(form) < run.digits and (len(form) == _SHORTEST or lookalikes.is_series(run)):
        return True
    if len(run.groups) >= 4 and not lookalikes.is_dated(line, run):
        return False
    return (
        lookalikes.is_measure(line, run)
        or lookalikes.is_dated(line, run)
        or lookalikes.is_numbered(line, run)
    )


def find_garbled_repeats(line: ParsedLine, recent: Sequence[RecentSecret]) -> Iterator[Finding]:
    """Finds a secret that is repeated a moment later, and garbled differently by Whisper.

    The vault's keyed hash matches only an exact value, so this compares with the `recent` ones.
    """
    if not line.heard or line.size > _LONGEST_LINE:
        return
    for given in recent:
        form = canonical(given.value)
        if len(form) <= _LONGEST_VALUE:
            yield from _its_digits(line, given, "".join(filter(str.isdigit, form)))
            if len(form) >= _FEWEST_CHARACTERS and not form.isdigit():
                yield from _its_words(line, given, form)


def _is_everyday(word: str) -> bool:
    return len(word) < _SHORTEST or word in _EVERYDAY_WORDS


def _matches(line: ParsedLine, known: Known) -> Iterator[Finding]:
    run_at = {group.first: run for run in line.runs for group in run.groups}
    atoms = atoms_of(line.tokens, line.numerals)
    start = 0
    while start < len(atoms):
        match = _longest_from(line, atoms, start, run_at, known)
        if match is None:
            start += 1
        else:
            start, finding = match
            yield finding
    # Radio letters and hesitations are not part of a value, so runs are tried whole as well.
    for run in line.runs:
        if len(run.groups) > 1 and len(run.characters) > _SHORTEST:
            label = known(run.characters.lower())
            if label is not None and not is_coincidence(line, run, run.characters):
                yield finding_for(line, run, label)
        if line.heard:
            yield from _with_a_misheard_digit(line, run, known)


def _with_a_misheard_digit(line: ParsedLine, run: DigitRun, known: Known) -> Iterator[Finding]:
    """Finds a known secret whose first digit was heard as a word: "for 821" is 4821."""
    digit = numbers.SOUND_ALIKES.get(line.tokens[run.first - 1].word)
    label = known(digit + run.characters) if digit and run.digits >= _SHORTEST else None
    if digit and label is not None and not is_coincidence(line, run, run.characters):
        yield line.finding(run.first - 1, run.stop, label, digit + run.characters)


def _longest_from(
    line: ParsedLine,
    atoms: Sequence[Atom],
    start: int,
    run_at: Mapping[int, DigitRun],
    known: Known,
) -> tuple[int, Finding] | None:
    """The longest known secret that starts with this atom, and the atom after it."""
    first = atoms[start].first
    if not atoms[start].form or _is_inside_a_word(line.tokens, first):
        return None
    best = None
    for stop, form in _windows(atoms, start):
        label = known(form)
        if label is not None and not _is_inside_a_word(line.tokens, atoms[stop - 1].stop):
            best = stop, form, label
    if best is None:
        return None
    stop, form, label = best
    if form in _EVERYDAY_WORDS or (stop == start + 1 and cues.NAMES.at(line.tokens, first)):
        return None
    if not form.isdigit():
        return stop, _with_symbols(line, line.finding(first, atoms[stop - 1].stop, label))
    run = run_at.get(first)
    if run is not None and is_coincidence(line, run, form):
        return None
    if run is not None and (run.first, run.stop) == (first, atoms[stop - 1].stop):
        return stop, finding_for(line, run, label)
    return stop, line.finding(first, atoms[stop - 1].stop, label, form)


def _is_inside_a_word(tokens: Sequence[Token], index: int) -> bool:
    """Whether letters or digits touch just before the token, as in "A4821" and "4821st"."""
    pair = tokens[index - 1].shape, tokens[index].shape
    joined = not tokens[index].gap and tokens[index].text[:1].isalnum()
    return joined and {*pair} <= {Shape.WORD, Shape.DIGITS}


def _windows(atoms: Sequence[Atom], start: int) -> Iterator[tuple[int, str]]:
    """Each stretch from `start` that could be a whole secret: where it stops, and its form."""
    form, words, parts = "", 0, 0
    # A long key is tried whole from its first character, so its inside needs no such reach.
    reach = _MOST_ATOMS if atoms[start].apart else _MOST_WORDS
    for stop, atom in enumerate(atoms[start : start + reach], start + 1):
        form += atom.form
        parts += atom.apart
        words += atom.is_word
        if parts > _MOST_PARTS or words > _RECOVERY_PHRASES[-1]:
            return
        whole = words <= _MOST_WORDS or words in _RECOVERY_PHRASES
        if whole and atom.form and len(form) >= _SHORTEST:
            yield stop, form


def _with_symbols(line: ParsedLine, found: Finding) -> Finding:
    """Extends a finding over the symbols that end a password, which the comparison ignores."""
    tail = line.text[found.end : found.end + 8]
    symbols = tail[: len(tail) - len(tail.lstrip("!@#$%^&*"))]
    if found.value.replace(" ", "").isalpha() or tail[len(symbols) :][:1].isalnum():
        return found
    return replace(found, end=found.end + len(symbols), value=found.value + symbols)


def _its_digits(line: ParsedLine, given: RecentSecret, digits: str) -> Iterator[Finding]:
    """Finds runs that nearly match the secret's digits, or are a part of them."""
    for run in line.runs if len(digits) >= _FEWEST_DIGITS else ():
        own = "".join(filter(str.isdigit, run.characters))
        part = len(own) >= _FEWEST_DIGITS and own in digits
        alike = part or SequenceMatcher(None, own, digits).ratio() >= _ALIKE
        if alike and not is_coincidence(line, run, own):
            yield finding_for(line, run, given.label)


def _its_words(line: ParsedLine, given: RecentSecret, form: str) -> Iterator[Finding]:
    atoms = atoms_of(line.tokens, line.numerals)
    matcher = SequenceMatcher(None, b=form, autojunk=False)
    best: tuple[float, int, int] | None = None
    for start, first in enumerate(atoms):
        said, telling = "", False
        for last in atoms[start : start + _MOST_GARBLED_WORDS]:
            said += last.form
            telling = telling or last.form not in grammar.FUNCTION_WORDS
            matcher.set_seq1(said)
            if telling and matcher.quick_ratio() >= _ALIKE and (ratio := matcher.ratio()) >= _ALIKE:
                best = max(best or (0, 0, 0), (ratio, first.first, last.stop))
    if best:
        yield line.finding(best[1], best[2], given.label)
