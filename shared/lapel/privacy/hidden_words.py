"""Recovers the words under a placeholder that has no mask row.

Imported records and those from before hub store 4 have none. The vault has the value, but not its
position in the turn or its spelling. A turn's id is a keyed hash of its original text, though, so a
guess can be checked.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product

from lapel.privacy.drafts import Drafter
from lapel.privacy.names import NAME_MASK
from lapel.privacy.secrets import canonical
from lapel.privacy.secrets.words.numbers import NUMBER_WORDS, VALUES
from lapel.store.masks import SPEAKER
from lapel.text.spans import PLACEHOLDER, Edit, apply_edits
from lapel.types.records import Record

_GUESSED_CHARACTERS = 5_000_000
_MOST_DIGITS_RESPELLED, _MOST_LETTERS_RESPELLED = 8, 5
_SAID = {v: words.split("/") for v, words in zip(VALUES, NUMBER_WORDS["en"].split(), strict=True)}


@dataclass(frozen=True, slots=True)
class HiddenWords:
    placeholder: str
    owner: str
    """The id of a vault entry, or one of the wearer's names."""
    words: str


def recover_words(
    record: Record,
    noted: Mapping[int, HiddenWords],
    candidates: Sequence[HiddenWords],
    drafter: Drafter,
) -> dict[int, HiddenWords]:
    """The words under each placeholder, by its offset. Doubtful ones are left out."""
    holes = {found.start(): found[0] for found in PLACEHOLDER.finditer(record.text)}
    if record.speaker == NAME_MASK:
        holes[SPEAKER] = NAME_MASK
    fitting = {
        start: [each for each in candidates if each.placeholder == placeholder]
        for start, placeholder in holes.items()
        if start not in noted
    }
    if not any(fitting.values()):
        return dict(noted)
    options = {
        start: [noted[start]]
        if start in noted
        else _spelled(fitting[start], _is_inside_a_word(record.text, start))
        for start in holes
    }
    return _checked(record, options, drafter) or {
        **_by_order(record, holes, fitting, noted),
        **noted,
    }


def _is_inside_a_word(text: str, start: int) -> bool:
    return start > 0 and text[start - 1].isalnum() and text[start - 1].isascii()


def _checked(
    record: Record, options: Mapping[int, Sequence[HiddenWords]], drafter: Drafter
) -> dict[int, HiddenWords] | None:
    """Tries combinations of `options` until one gives the record's id."""
    tries = 0 if record.sources else _GUESSED_CHARACTERS // (len(record.text) + 100)
    for chosen in islice(product(*options.values()), tries):
        guess = dict(zip(options, chosen, strict=True))
        edits = [
            Edit(start, start + len(each.placeholder), each.words)
            for start, each in guess.items()
            if start != SPEAKER
        ]
        speaker = guess[SPEAKER].words if SPEAKER in guess else record.speaker
        if drafter.was_made_from(record, apply_edits(record.text, edits), speaker):
            return guess
    return None


def _by_order(
    record: Record,
    holes: Mapping[int, str],
    fitting: Mapping[int, Sequence[HiddenWords]],
    noted: Mapping[int, HiddenWords],
) -> dict[int, HiddenWords]:
    """Assigns candidates to placeholders by order, where that is unambiguous.

    It is if only one name or word fits, or if there is exactly one secret for each placeholder. Two
    placeholders and one code may mean that the other code was forgotten.
    """
    found = {}
    placed = {each.owner for each in noted.values()}
    for start, candidates in fitting.items():
        alike = [other for other in fitting if holes[other] == holes[start]]
        unplaced = [each for each in candidates if each.owner not in placed]
        recurs = len(alike) > 1 and all(canonical(each.words).isalpha() for each in unplaced)
        owners = {each.owner for each in candidates}
        if len(owners) == 1 and (holes[start] == NAME_MASK or (recurs and unplaced)):
            found[start] = max(candidates, key=lambda each: len(each.words))
        elif holes[start] != NAME_MASK and len(unplaced) == len(alike):
            own, gap = unplaced[alike.index(start)], " " * _is_inside_a_word(record.text, start)
            found[start] = replace(own, words=gap + own.words)
    return found


def _spelled(candidates: Sequence[HiddenWords], inside_a_word: bool) -> list[HiddenWords]:
    spellings = _across_words if inside_a_word else _spellings
    forms = ((each, words) for each in candidates for words in spellings(each.words))
    return list(dict.fromkeys(replace(each, words=words) for each, words in forms))


def _spellings(value: str) -> Iterator[str]:
    """The ways in which a vault value may have been written in the turn.

    The vault keeps a spoken number as digits, and a repeated value in its first letter case.
    """
    is_short_number = re.fullmatch(rf"[0-9]{{2,{_MOST_DIGITS_RESPELLED}}}", value)
    for words in (value, *(_regrouped(value) if is_short_number else ())):
        yield from (words, words.lower(), words.capitalize())
    yield from (f"{value}-", f"{value.lower()}-")  # a word that was broken off


def _across_words(value: str) -> Iterator[str]:
    """Also spellings that span words. Hub store 3 could mask "she's" within "he's he's"."""
    yield from _spellings(value)
    letters = canonical(value)
    if letters.isalpha() and len(letters) <= _MOST_LETTERS_RESPELLED:
        ways = (
            (c, f"'{c}", f" {c}", f", {c}", *(m + c.upper() for m in (" ", ". ", "? ")))
            for c in letters
        )
        yield from map("".join, product(*ways))


def _regrouped(digits: str) -> Iterator[str]:
    for cuts in product(("", " "), repeat=len(digits) - 1):
        groups = "".join(map("".join, zip(digits, (*cuts, ""), strict=True))).split()
        yield from (mark.join(groups) for mark in (" ", "-", ".", ",", ", ", ":"))
        if all(len(group) == 1 or (len(group) == 2 and group[0] != "0") for group in groups):
            for mark, joiner, zero in product((" ", ", ", "-"), " -", _SAID[0][:3]):
                yield mark.join(_said(int(group), joiner) or zero for group in groups)


def _said(number: int, joiner: str) -> str:
    if number in _SAID:
        return _SAID[number][0] if number else ""
    return _SAID[number // 10 * 10][0] + joiner + _SAID[number % 10][0]
