"""A secret that is said again a moment later. Whisper seldom garbles it twice in the same way.

A keyed hash knows only the exact value, so these are compared with the few that were just given.
"""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from lapel.privacy.secrets.codes import finding_for
from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.secrets.repeats import atoms_of, canonical, is_coincidence
from lapel.privacy.secrets.words import grammar
from lapel.types.secret_labels import Finding, RecentSecret

_ALIKE = 0.75
_FEWEST_DIGITS = 4
_FEWEST_CHARACTERS = 8
_LONGEST_VALUE = 60
_LONGEST_LINE = 200  # tokens
_MOST_WORDS = 10


def find_garbled_repeats(reading: ParsedLine, recent: Sequence[RecentSecret]) -> Iterator[Finding]:
    if not reading.heard or reading.size > _LONGEST_LINE:
        return
    for given in recent:
        form = canonical(given.value)
        if len(form) <= _LONGEST_VALUE:
            yield from _its_digits(reading, given, "".join(filter(str.isdigit, form)))
            if len(form) >= _FEWEST_CHARACTERS and not form.isdigit():
                yield from _its_words(reading, given, form)


def _its_digits(reading: ParsedLine, given: RecentSecret, digits: str) -> Iterator[Finding]:
    """All of them but one or so, or a part of a long number."""
    for run in reading.runs if len(digits) >= _FEWEST_DIGITS else ():
        own = "".join(filter(str.isdigit, run.characters))
        part = len(own) >= _FEWEST_DIGITS and own in digits
        alike = part or SequenceMatcher(None, own, digits).ratio() >= _ALIKE
        if alike and not is_coincidence(reading, run, own):
            yield finding_for(reading, run, given.label)


def _its_words(reading: ParsedLine, given: RecentSecret, form: str) -> Iterator[Finding]:
    atoms = atoms_of(reading.tokens, reading.numerals)
    matcher = SequenceMatcher(None, b=form, autojunk=False)
    best: tuple[float, int, int] | None = None
    for start, first in enumerate(atoms):
        said, telling = "", False
        for last in atoms[start : start + _MOST_WORDS]:
            said += last.form
            telling = telling or last.form not in grammar.FUNCTION_WORDS
            matcher.set_seq1(said)
            if telling and matcher.quick_ratio() >= _ALIKE and (ratio := matcher.ratio()) >= _ALIKE:
                best = max(best or (0, 0, 0), (ratio, first.first, last.stop))
    if best:
        yield reading.finding(best[1], best[2], given.label)
