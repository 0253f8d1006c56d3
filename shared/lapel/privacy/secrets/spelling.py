"""Reads the pieces of a password as it is typed or dictated: "capital B, lue, underscore, 99"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise

from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.secrets.runs import letter_at
from lapel.privacy.secrets.tokens import UNSPACED, Shape
from lapel.privacy.secrets.words import measures, numbers

_CHUNK = re.compile(
    rf"(?:(?!\[vault: |\[me\]|&\w{{1,20}}=)[^\s{UNSPACED}，。、！？；：「」“”«»]){{1,512}}"
)
_LEADING_SYMBOLS = re.compile(r"[!@#$%^&*+~_]+$")
_HYPHENATED_WORDS = re.compile(r"[^\W\d_]+(?:[-'’/][^\W\d_]+)*")
_MEASURE = re.compile(r"[$€£]?\d[\d.,:/-]*([^\W\d_]*)%?")
_ADDRESS = re.compile(r"://|^www\.|\.(?:com|org|net|io|edu|gov|co|de|fr|uk|txt|pdf|md)\b|^[ap]\.m$")


class PieceKind(Enum):
    WORD = auto()
    NUMBER = auto()
    LETTER = auto()
    SYMBOL = auto()
    OPAQUE = auto()
    """A mix of letters with digits or symbols, which is no word: "latte2024"."""


@dataclass(frozen=True, slots=True)
class SpelledPiece:
    """`tokens[first:stop]`, or `text[start:end]`, standing for the characters in `text`."""

    first: int
    stop: int
    start: int
    end: int
    sort: PieceKind
    text: str
    word: str
    """The folded word, if the piece is a single token."""


def piece_at(line: ParsedLine, first: int) -> SpelledPiece | None:
    tokens = line.tokens
    token = tokens[first]

    def piece(stop: int, sort: PieceKind, text: str) -> SpelledPiece:
        word = token.word if stop == first + 1 else ""
        return SpelledPiece(first, stop, token.start, tokens[stop - 1].end, sort, text, word)

    numeral = line.numerals.get(first)
    if token.shape not in (Shape.WORD, Shape.DIGITS):
        return piece(numeral.stop, PieceKind.NUMBER, numeral.digits) if numeral else None
    written = _written_piece(line, first)
    if written.sort is PieceKind.OPAQUE:
        return written
    if numeral:
        return piece(numeral.stop, PieceKind.NUMBER, numeral.digits)
    if symbol := numbers.SYMBOLS.starting(tokens, first):
        return piece(symbol[0], PieceKind.SYMBOL, symbol[1])
    if letter := letter_at(tokens, first):
        return piece(letter.stop, PieceKind.LETTER, letter.characters)
    return written


def _written_piece(line: ParsedLine, first: int) -> SpelledPiece:
    """Everything up to the next space, less the sentence's own punctuation."""
    tokens, token = line.tokens, line.tokens[first]
    match = _CHUNK.match(line.text, token.start)
    text = (match[0] if match else token.text).rstrip(".,;:?)]}\"'’`…") or token.text
    if text.rstrip("!").isalpha() and (line.heard or text.islower()):
        text = text.rstrip("!")
    stop = first + 1
    while tokens[stop].start < token.start + len(text):
        stop += 1
    lead = found[0] if (found := _LEADING_SYMBOLS.search(token.gap[-8:])) else ""
    sort = PieceKind.OPAQUE if _is_opaque(text, lead) else PieceKind.WORD
    lead = lead if sort is PieceKind.OPAQUE else ""
    word = token.word if stop == first + 1 or tokens[first + 1].word == "'s" else ""
    if sort is PieceKind.WORD and stop == first + 2 and not word:
        # "case-sensitive" and "auto-generated" are judged by their last word.
        word = tokens[first + 1].word
    end = token.start + len(text)
    return SpelledPiece(first, stop, token.start - len(lead), end, sort, lead + text, word)


def _is_opaque(text: str, lead: str) -> bool:
    bare = text.rstrip("!")
    if _HYPHENATED_WORDS.fullmatch(bare):
        humps = sum(a.islower() and b.isupper() for a, b in pairwise(bare))
        chained = bare.count("-") >= 2 and len(bare) > 14
        return bool(lead) or chained or (humps > 0 and len(bare) >= 9)
    if measure := _MEASURE.fullmatch(bare):
        unit = measure[1].lower()
        return len(unit) > 2 and "-" not in bare and unit not in measures.SUFFIXES
    return _ADDRESS.search(bare) is None and any(map(str.isalpha, bare))


def spelled_out(line: ParsedLine, pieces: Sequence[SpelledPiece]) -> str:
    """The password that the pieces stand for. What was typed as words is kept as it was typed."""
    dictated = any(piece.sort is PieceKind.SYMBOL for piece in pieces) or (
        sum(piece.sort is PieceKind.WORD for piece in pieces) * 2 < len(pieces)
    )
    if not (dictated or line.heard):
        return line.text[pieces[0].start : pieces[-1].end]
    value = pieces[0].text
    for previous, piece in pairwise(pieces):
        spaced = not dictated and PieceKind.WORD in (previous.sort, piece.sort)
        value += " " * spaced + piece.text
    return value
