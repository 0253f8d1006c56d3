"""Asks the tagger about the turns that could hold a secret."""

import re
from collections.abc import Iterable, Sequence
from functools import partial

from lapel.models.embedder import Embedder
from lapel.privacy.secrets import Finding
from lapel.privacy.secrets.cues import WORDY
from lapel.privacy.secrets.detector import settle
from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.secrets.phrases import word_set
from lapel.privacy.secrets.spelling import Sort, piece_at
from lapel.privacy.secrets.tokens import Shape
from lapel.privacy.secrets.words import streets
from lapel.privacy.tagger.network import Tagger, load_tagger
from lapel.privacy.tagger.spans import findings_in, is_plausible
from lapel.reasoning.local.languages import edition_for, is_written_in
from lapel.types.vectors import Vector

_LINES_BEFORE, _LINES_AFTER = 4, 2
_LONGEST_REMARK, _CLOSE = 600, 100  # characters
_ENGLISH = frozenset({"en"})
_ONLY_ENGLISH = word_set("the is it that my your our and to for with at you what 's")
_OF_PASSWORDS = re.compile(
    r"\b(?:(?:de|en)crypt|unlock|(?:log|sign)\w* ?[io]n\b|wi-?fi|network|router|hotspot|pass ?w"
    r"|wallet|locked|phrase|(?:magic|backup|seed|secret|security) word|capital"
    r"|lower ?case|one word)",
    re.IGNORECASE,
)
_OF_SECRETS = re.compile(r"\b(?:typ(?:e|ed|ing)|account|bitcoin|crypto)\b", re.IGNORECASE)


class SecondOpinion:
    """Runs no model until a turn is worth it. The `embedder` only tells English words."""

    def __init__(self, embedder: Embedder, tagger: Tagger | None = None) -> None:
        self._embedder = embedder
        self._tagger = tagger or load_tagger()

    def __call__(
        self, readings: Sequence[ParsedLine], first_new: int, ruled: list[list[Finding]]
    ) -> list[list[Finding]]:
        """Stored lines are looked at again only where a new one is near enough to name them."""
        revised = [*ruled]
        for reading in readings[max(first_new - _LINES_AFTER, 0) :]:
            before = readings[max(reading.index - _LINES_BEFORE, 0) : reading.index]
            after = readings[reading.index + 1 : reading.index + 1 + _LINES_AFTER]
            neighbours = [*before, *after]
            if is_worth_asking(reading, neighbours) and self._is_english(reading, neighbours):
                earlier, later = ([each.text for each in side] for side in (before, after))
                chances = self._tagger.tag(earlier, reading.text, later, heard=reading.heard)
                expected = partial(_is_password_expected, reading, neighbours)
                tagged = findings_in(reading, chances, password_expected=expected)
                revised[reading.index] = _merged(reading, ruled[reading.index], tagged, chances)
        return revised

    def _is_english(self, reading: ParsedLine, neighbours: Sequence[ParsedLine]) -> bool:
        """A word or two could be any language, so a hub that hears several wants a sign of it."""
        if any(token.shape is Shape.CHARACTER for token in reading.tokens):
            return False
        words = {token.word for each in (reading, *neighbours) for token in each.tokens}
        expected = edition_for(self._embedder.model).languages == _ENGLISH
        if not expected and words.isdisjoint(_ONLY_ENGLISH):
            return False
        return is_written_in(reading.text, _ENGLISH, self._embedder.knows)


def _merged(
    reading: ParsedLine, ruled: list[Finding], tagged: Iterable[Finding], chances: Vector
) -> list[Finding]:
    """The rules know best where a typed value ends. Of a spoken one they may see only a part."""
    kept = [each for each in ruled if not each.tentative or is_plausible(each, chances)]

    def is_settled(found: Finding) -> bool:
        return any(each.start < found.end and found.start < each.end for each in kept)

    return settle(reading, [*kept, *(f for f in tagged if reading.heard or not is_settled(f))])


def is_worth_asking(reading: ParsedLine, neighbours: Sequence[ParsedLine]) -> bool:
    """It has a number, a street or a token that is no word, or there is talk of secrets."""
    if reading.seen:
        return False
    for run in reading.runs:
        # "One" and "two" are everywhere, but seldom end a clause as they do a password.
        if run.digits > 1 or not run.spoken or reading.tokens[run.stop].after_pause:
            return True
    kinds = streets.STREETS | streets.MAYBE_STREETS if reading.runs else streets.STREETS
    if any(token.word in kinds for token in reading.tokens):
        return True
    joined = (index - 1 for index, token in enumerate(reading.tokens) if token.glued)
    if any((p := piece_at(reading, index)) and p.sort is Sort.OPAQUE for index in joined):
        return True
    return any(map(_speaks_of_secrets, (reading, *neighbours)))


def _speaks_of_secrets(reading: ParsedLine) -> bool:
    return bool(reading.cues or _OF_SECRETS.search(reading.text)) or _speaks_of_passwords(reading)


def _is_password_expected(
    reading: ParsedLine, neighbours: Sequence[ParsedLine], place: int
) -> bool:
    """In an essay, only a password that is named close by counts."""
    if len(reading.text) <= _LONGEST_REMARK:
        return any(map(_speaks_of_passwords, (reading, *neighbours)))
    starts = (reading.tokens[cue.stop - 1].start for cue in reading.cues if cue.label in WORDY)
    return any(abs(start - place) <= _CLOSE for start in starts)


def _speaks_of_passwords(reading: ParsedLine) -> bool:
    cued = any(cue.wordy or cue.label in WORDY for cue in reading.cues)
    return cued or _OF_PASSWORDS.search(reading.text) is not None
