"""Passwords as Whisper leaves them: cut by a pause, or turned into words that nobody said."""

import re
from collections.abc import Iterator, Sequence

from lapel.gate.secrets.findings import Finding, Label
from lapel.gate.secrets.reading import Reading
from lapel.gate.secrets.spelling import Piece, Sort, piece_at
from lapel.gate.secrets.wording import is_grammar, is_possession, is_remark
from lapel.gate.secrets.words import grammar, measures, remarks

_MOST_IN_A_TAIL = 4
_MOST_GARBLED = 7
_JUMBLE = 6  # characters
_BEFORE_TIMES = frozenset({"at", "until", "till", "by", "since", "in", "from", "after", "before"})
_NAME_AND_NUMBER = re.compile(
    r"(?:^|\b(?:with|is|[Ii]t['’]s|[Tt]ry|[Uu]se|[Tt]ype) )((?:[A-Z][a-z]+ ){2,3}\d[\d-]*)[.!]?$"
)


def garbled_at(reading: Reading, first: int) -> list[Piece]:
    """What follows "the password is", unless it speaks of passwords: "a pickle jar, 9"."""
    tokens = reading.tokens
    pieces: list[Piece] = []
    while (piece := piece_at(reading, first)) and not (pieces and _is_over(reading, first)):
        if len(pieces) == _MOST_GARBLED:
            return []
        pieces.append(piece)
        first = piece.stop
    if not pieces or "?" in tokens[first].gap:
        return []
    if _ends_as_passwords_do(reading, pieces):
        return pieces
    if _opens_a_remark(pieces):
        return []
    strange = [piece for piece in pieces if _is_strange(reading, piece)]
    enough = len(strange) >= 2 and len(strange) > sum(map(is_remark, pieces))
    return pieces if enough and any(piece.sort is Sort.WORD for piece in strange) else []


def _ends_as_passwords_do(reading: Reading, pieces: Sequence[Piece]) -> bool:
    """A word or so and then a number that counts nothing: "possible to 6", not "on page 6"."""
    last = pieces[-1]
    if not 2 <= len(pieces) <= _MOST_IN_A_TAIL or is_grammar(pieces[0]) or last.word == "one":
        return False
    if pieces[0].word in remarks.OPENERS or pieces[0].word.endswith("ed"):
        return False
    dated = pieces[-2].word in measures.MONTHS or pieces[-2].word in _BEFORE_TIMES
    numbered = measures.NUMBERED.before(reading.tokens, last.first)
    counts = dated or numbered or measures.UNITS.at(reading.tokens, last.stop)
    return last.sort is Sort.NUMBER and reading.tokens[last.stop].after_pause and not counts


def spelled_at(reading: Reading, first: int) -> list[Piece]:
    """A dictated jumble, which Whisper breaks into several pieces: "XK9 hash MVQ2L"."""
    pieces: list[Piece] = []
    while len(pieces) < _MOST_GARBLED and (piece := piece_at(reading, first)):
        if piece.sort is Sort.WORD or is_grammar(piece):
            break
        pieces.append(piece)
        first = piece.stop
    jumbled = pieces and pieces[0].sort is Sort.OPAQUE and len(pieces) > 1
    return pieces if jumbled and sum(len(piece.text) for piece in pieces) >= _JUMBLE else []


def _is_over(reading: Reading, index: int) -> bool:
    token = reading.tokens[index]
    aside = token.after_pause and token.word in grammar.FUNCTION_WORDS
    return (
        token.after_stop
        or aside
        or token.word in grammar.CLAUSE_OPENERS
        or token.word in ("which", "that", "i")
        or remarks.SPELLING_HINTS.at(reading.tokens, index)
    )


def _opens_a_remark(pieces: Sequence[Piece]) -> bool:
    """It says where the password is, what became of it, or what it was made from."""
    opening = pieces[0]
    placed = opening.word in remarks.OPENERS or opening.word in grammar.PREPOSITIONS
    described = opening.word in grammar.DETERMINERS or opening.text.endswith(("'s", "’s"))
    linked = len(pieces) > 1 and is_grammar(pieces[1])
    if linked and opening.word in remarks.ALSO_IN_PASSWORDS and pieces[1].word == "the":
        return False  # "open the pod bay doors"
    compared = any(piece.word == "than" for piece in pieces)
    return placed or described or compared or (is_remark(opening) and linked)


def _is_strange(reading: Reading, piece: Piece) -> bool:
    if piece.sort is Sort.NUMBER:
        return not measures.UNITS.at(reading.tokens, piece.stop)
    counted = measures.UNITS.at(reading.tokens, piece.first)
    return not (is_grammar(piece) or is_remark(piece) or counted)


def find_named_like_things(reading: Reading) -> Iterator[Finding]:
    """Whisper takes "sleepy badger forty" for a name. It counts where a lock is spoken of."""
    if found := _NAME_AND_NUMBER.search(reading.text):
        words = found[1].lower().split()
        plain = grammar.FUNCTION_WORDS.isdisjoint(words) and words[0] not in remarks.WORDS
        if plain and not _is_numbered(reading, reading.runs[-1].first):
            yield Finding(reading.index, *found.span(1), Label.PASSWORD, found[1])


def _is_numbered(reading: Reading, number: int) -> bool:
    month = reading.tokens[number - 1].word in measures.MONTHS
    return month or measures.NUMBERED.before(reading.tokens, number)


def is_a_tail(reading: Reading, pieces: Sequence[Piece]) -> bool:
    """The line is a few words, numbers or letters, and nothing makes a sentence of them."""
    words = [piece for piece in pieces if piece.sort is Sort.WORD]
    if "?" in reading.text or len(words) > _MOST_IN_A_TAIL:
        return False
    mixed = 0 < len(words) < len(pieces) or any(piece.sort is Sort.OPAQUE for piece in pieces)
    if pieces[-1].stop < reading.size and not mixed:
        return False
    if all(piece.sort is Sort.NUMBER for piece in pieces):
        return sum(len(piece.text) for piece in pieces) <= 4 and ":" not in reading.text
    if any(
        p.word in remarks.WORDS or p.word.endswith(("ly", "'s")) for p in words[:1] + words[-1:]
    ):
        return False
    if is_possession(pieces) or measures.UNITS.within(reading.tokens, 1, 2 * (len(words) == 1)):
        return False
    # Whisper leaves out the capital where it hears the sentence go on.
    inner = pieces[1:-1] if reading.text[0].isupper() else pieces[:-1]
    small = [piece for piece in words if is_grammar(piece)]
    linking = grammar.INSIDE_PHRASES - {"is", "are", "has", "have", "i", "you", "me"}
    return len(small) <= 2 and all(piece in inner and piece.word in linking for piece in small)
