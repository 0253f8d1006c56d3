"""Asks the tagger about the turns that could hold a secret."""

import re
from collections.abc import Iterable, Sequence
from functools import partial

from lapel.models.embedder import Embedder
from lapel.models.runner import in_threads
from lapel.privacy.secrets import Finding, Label
from lapel.privacy.secrets.cues import WORDY
from lapel.privacy.secrets.detector import merge_overlaps
from lapel.privacy.secrets.lookalikes import is_date
from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.secrets.phrases import word_set
from lapel.privacy.secrets.spelling import PieceKind, piece_at
from lapel.privacy.secrets.tokens import Shape
from lapel.privacy.secrets.words import streets
from lapel.privacy.tagger.network import Tagger, load_tagger
from lapel.privacy.tagger.spans import findings_in, is_plausible
from lapel.reasoning.local.languages import is_written_in, weight_set_for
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
    """Revises the rules' findings with the tagger, which is loaded only once a turn needs it.

    The `embedder` is used only to recognise English words.
    """

    def __init__(self, embedder: Embedder, tagger: Tagger | None = None) -> None:
        self._embedder = embedder
        self._tagger = tagger or load_tagger()

    def __call__(
        self, lines: Sequence[ParsedLine], first_new: int, ruled: list[list[Finding]]
    ) -> list[list[Finding]]:
        """The revised findings of each line.

        Stored lines are tagged again only if a new one is near enough to name a secret in them.
        """
        asked = [
            line for line in lines[max(first_new - _LINES_AFTER, 0) :] if self._asks(lines, line)
        ]
        opinions = in_threads(lambda line: self._revised(lines, line, ruled[line.index]), asked)
        revised = [*ruled]
        for line, findings in zip(asked, opinions, strict=True):
            revised[line.index] = findings
        return revised

    def _asks(self, lines: Sequence[ParsedLine], line: ParsedLine) -> bool:
        before, after = _around(lines, line)
        neighbours = [*before, *after]
        return is_worth_asking(line, neighbours) and self._is_english(line, neighbours)

    def _revised(
        self, lines: Sequence[ParsedLine], line: ParsedLine, ruled: list[Finding]
    ) -> list[Finding]:
        before, after = _around(lines, line)
        earlier, later = ([each.text for each in side] for side in (before, after))
        chances = self._tagger.tag(earlier, line.text, later, heard=line.heard)
        expected = partial(_is_password_expected, line, [*before, *after])
        tagged = findings_in(line, chances, password_expected=expected)
        return _merged(line, ruled, tagged, chances)

    def _is_english(self, line: ParsedLine, neighbours: Sequence[ParsedLine]) -> bool:
        """Whether the line is English. A multilingual hub also requires a common English word.

        A word or two could otherwise be in any language.
        """
        if any(token.shape is Shape.CHARACTER for token in line.tokens):
            return False
        words = {token.word for each in (line, *neighbours) for token in each.tokens}
        expected = weight_set_for(self._embedder.model).languages == _ENGLISH
        if not expected and words.isdisjoint(_ONLY_ENGLISH):
            return False
        return is_written_in(line.text, _ENGLISH, self._embedder.knows)


def _around(
    lines: Sequence[ParsedLine], line: ParsedLine
) -> tuple[Sequence[ParsedLine], Sequence[ParsedLine]]:
    at = line.index
    return lines[max(at - _LINES_BEFORE, 0) : at], lines[at + 1 : at + 1 + _LINES_AFTER]


def _merged(
    line: ParsedLine, ruled: list[Finding], tagged: Iterable[Finding], chances: Vector
) -> list[Finding]:
    """The rules' findings, less the tentative ones that the tagger rejects, plus the tagger's.

    In typed text the rules know best where a value ends. In speech they may see only a part of it,
    so the tagger can extend it.
    """
    kept = [each for each in ruled if not each.tentative or is_plausible(each, chances)]

    def is_settled(found: Finding) -> bool:
        return any(each.start < found.end and found.start < each.end for each in kept)

    added = (f for f in tagged if (line.heard or not is_settled(f)) and not _is_a_date(line, f))
    return merge_overlaps(line, [*kept, *added])


def _is_a_date(line: ParsedLine, found: Finding) -> bool:
    """The tagger takes the date in "call Ana on 2026-03-29" for her number."""
    return found.label is Label.PHONE_NUMBER and is_date(line.text[found.start : found.end])


def is_worth_asking(line: ParsedLine, neighbours: Sequence[ParsedLine]) -> bool:
    """Whether the line has a number, a street or a non-word, or secrets are talked about nearby."""
    if line.seen:
        return False
    for run in line.runs:
        # "One" and "two" are everywhere, but seldom end a clause as they do a password.
        if run.digits > 1 or not run.spoken or line.tokens[run.stop].after_pause:
            return True
    kinds = streets.STREETS | streets.MAYBE_STREETS if line.runs else streets.STREETS
    if any(token.word in kinds for token in line.tokens):
        return True
    joined = (index - 1 for index, token in enumerate(line.tokens) if token.glued)
    if any((p := piece_at(line, index)) and p.sort is PieceKind.OPAQUE for index in joined):
        return True
    return any(map(_speaks_of_secrets, (line, *neighbours)))


def _speaks_of_secrets(line: ParsedLine) -> bool:
    return bool(line.cues or _OF_SECRETS.search(line.text)) or _speaks_of_passwords(line)


def _is_password_expected(line: ParsedLine, neighbours: Sequence[ParsedLine], offset: int) -> bool:
    """Whether passwords are talked about near `offset`. In a long text, a cue must be close by."""
    if len(line.text) <= _LONGEST_REMARK:
        return any(map(_speaks_of_passwords, (line, *neighbours)))
    starts = (line.tokens[cue.stop - 1].start for cue in line.cues if cue.label in WORDY)
    return any(abs(start - offset) <= _CLOSE for start in starts)


def _speaks_of_passwords(line: ParsedLine) -> bool:
    cued = any(cue.wordy or cue.label in WORDY for cue in line.cues)
    return cued or _OF_PASSWORDS.search(line.text) is not None
