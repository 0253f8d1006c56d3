"""Judges whether the words in a password's place are the password, or a remark about it."""

from collections.abc import Sequence
from enum import Enum, auto

from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.secrets.spelling import PieceKind, SpelledPiece, piece_at
from lapel.privacy.secrets.tokens import Shape
from lapel.privacy.secrets.words import cues, grammar, measures, remarks
from lapel.types.secret_labels import Label

_EVERYDAY = grammar.FUNCTION_WORDS | remarks.WORDS
_MOST_PIECES = 60
_MOST_WORDS = 8
_SHORTEST = 4
_SHORTEST_RECOVERY_PHRASE = 11


class Certainty(Enum):
    """How firmly the position says that a value stands here."""

    STATED = auto()
    """After "the password is"."""
    ANSWER = auto()
    """At the start of a reply, or after "it's"."""
    HINTED = auto()
    """After a weak cue, as in "the wifi is". Plain words need a number or a hint on spelling."""
    NEARBY = auto()
    """Anywhere near the cue. Only something that is no word will do."""


def value_at(
    line: ParsedLine, first: int, label: Label, certainty: Certainty
) -> list[SpelledPiece]:
    """The pieces of the value that starts at this token, if one does."""
    head = piece_at(line, first)
    if head is None:
        return []
    if certainty is Certainty.NEARBY or (label is Label.API_KEY and head.sort is PieceKind.OPAQUE):
        return [head] if _is_odd(line, head, label) else []
    whole = clause_at(line, first, label)
    hinted = remarks.SPELLING_HINTS.at(line.tokens, whole[-1].stop)
    # On a sign, the value runs to the end of its line.
    captioned = line.seen and certainty is Certainty.STATED and ":" in line.tokens[first].gap
    hinted = hinted or (captioned and whole[0].word not in remarks.ON_SIGNS)
    if certainty is not Certainty.HINTED and _is_phrase(whole, label, certainty, hinted=hinted):
        return whole
    pieces = _up_to_grammar(line, whole)
    if line.heard and pieces and _is_garbled_end(whole[len(pieces) :]):
        pieces = whole
    if certainty is Certainty.HINTED:
        marked = any(piece.sort is not PieceKind.WORD for piece in pieces)
        if any(map(is_remark, pieces)) or not (marked or hinted):
            return []
    return pieces if is_value(line, pieces, label, certainty) else []


def _is_garbled_end(rest: Sequence[SpelledPiece]) -> bool:
    """Whether the rest is a dictation in which Whisper heard a small word: "T7K9 for MXP"."""
    if not 2 <= len(rest) <= 3 or rest[0].word not in grammar.INSIDE_DICTATION:
        return False
    return not any(map(is_grammar, rest[1:])) and (
        rest[-1].sort is not PieceKind.WORD or rest[-1].text.isupper()
    )


def _is_odd(line: ParsedLine, piece: SpelledPiece, label: Label) -> bool:
    """Whether the piece is no word, and not the name of a network or an account either."""
    shortest = 8 if label is Label.API_KEY else 6
    if piece.sort is not PieceKind.OPAQUE or len(piece.text) < shortest:
        return False
    named = grammar.COPULAS.skip_back(line.tokens, piece.first, 1)
    mixed = not piece.text.replace("-", "").replace("_", "").isalpha()
    is_place = line.tokens[piece.first - 1].word in grammar.BEFORE_NAMES
    return mixed and not is_place and not cues.PUBLIC_NAMES.before(line.tokens, named)


def clause_at(line: ParsedLine, first: int, label: Label) -> list[SpelledPiece]:
    """The pieces from `first` to the end of the clause."""
    tokens = line.tokens
    pieces: list[SpelledPiece] = []
    while len(pieces) < _MOST_PIECES and (piece := piece_at(line, first)):
        if (
            pieces
            and piece.sort is not PieceKind.LETTER
            and remarks.SPELLING_HINTS.at(tokens, first)
        ):
            break
        if pieces and tokens[first].after_pause and not _goes_on(line, pieces[-1], piece, label):
            break
        pieces.append(piece)
        first = piece.stop
        while tokens[first].word in grammar.HESITATIONS and first - piece.stop < 3:
            first += 1
        # "sunflower followed by 42", "sunflower with a 7 on the end"
        appended = remarks.APPENDING.starting(tokens, first)
        if appended and (tail := piece_at(line, appended[0])) and _is_appendix(line, tail):
            first = appended[0]
    return pieces


def _is_appendix(line: ParsedLine, piece: SpelledPiece) -> bool:
    counted = measures.UNITS.at(line.tokens, piece.stop) or not (
        ends_clause(line, piece.stop) or line.tokens[piece.stop].word in grammar.FUNCTION_WORDS
    )
    return piece.sort in (PieceKind.NUMBER, PieceKind.SYMBOL) and not counted


def _goes_on(line: ParsedLine, last: SpelledPiece, piece: SpelledPiece, label: Label) -> bool:
    """Whether the value goes on past a pause.

    Whisper puts commas and full stops inside a value: "Purple, monkey. Dishwasher".
    """
    token = line.tokens[piece.first]
    if label is Label.RECOVERY_PHRASE:
        return (
            not token.after_stop or PieceKind.NUMBER in (last.sort, piece.sort) or "\n" in token.gap
        )
    # Between commas, "A" and "I" are letters.
    spelled = piece.sort is PieceKind.LETTER and line.tokens[piece.stop].after_pause
    if "\n" in token.gap or (is_grammar(piece) and not spelled) or is_remark(piece):
        return False
    if last.sort is PieceKind.OPAQUE and not line.heard:
        return False
    if piece.sort is not PieceKind.WORD:
        return piece.sort is PieceKind.LETTER or not measures.UNITS.at(line.tokens, piece.stop)
    ahead = line.tokens[piece.stop : piece.stop + 3]
    if token.after_stop:
        rest = line.tokens[piece.first : min(piece.first + 4, line.size)]
        plain = not any(each.word in _EVERYDAY for each in rest)
        return line.heard and (ahead[0].after_pause or (plain and len(rest) <= 3))
    return any(each.after_pause for each in ahead)


def _is_phrase(
    pieces: Sequence[SpelledPiece], label: Label, certainty: Certainty, *, hinted: bool
) -> bool:
    """Is the whole clause the value, small words and all, as in "tulips in spring"?"""
    small = [piece for piece in pieces if is_grammar(piece)]
    remarked = sum(map(is_remark, pieces))
    content = len(pieces) - len(small) - remarked
    opening = pieces[0]
    if label is Label.API_KEY or (opening.word in remarks.OPENERS and not hinted):
        return False
    if label is Label.RECOVERY_PHRASE:
        return len(pieces) >= _SHORTEST_RECOVERY_PHRASE and len(small) * 3 <= len(pieces)
    if len(pieces) > _MOST_WORDS or (opening.sort is PieceKind.OPAQUE and len(pieces) > 1):
        return False
    if hinted:
        return remarked < len(pieces) and not (opening.word in remarks.OPENERS and content == 0)
    remarking = is_remark(opening) and opening.word not in remarks.ALSO_IN_PASSWORDS
    if certainty is not Certainty.STATED or not small or is_grammar(pieces[-1]) or remarking:
        return False
    if any(piece.word not in grammar.INSIDE_PHRASES for piece in small):
        return False
    if label is Label.PASSPHRASE:
        return content >= 2 and content > remarked * 2 and not is_possession(pieces)
    if is_grammar(opening):
        numbered = pieces[-1].sort is PieceKind.NUMBER and content >= 2 and not remarked
        saying = opening.word == "the" and content >= 3 and not remarked
        short = len(pieces) <= 5 and (numbered or opening.word in ("i", "let"))
        return short or (saying and not is_possession(pieces))
    # A longer one may be a value and then another clause: "tulip and the user is Sam".
    single = content >= 3 and not {"and", "is", "are", "i", "you"} & {p.word for p in small}
    brief = len(pieces) <= 4 or (single and len(pieces) <= 6 and opening.sort is PieceKind.WORD)
    return brief and not any(piece.word in remarks.WORDS for piece in pieces[1:])


def is_possession(pieces: Sequence[SpelledPiece]) -> bool:
    """Such as "my first dog's name"."""
    return any(piece.text.endswith(("'s", "’s")) for piece in pieces)


def _up_to_grammar(line: ParsedLine, pieces: Sequence[SpelledPiece]) -> list[SpelledPiece]:
    """The pieces before the first small word, after which the sentence goes on."""
    tokens = line.tokens
    kept: list[SpelledPiece] = []
    for piece, following in zip(pieces, [*pieces[1:], None], strict=True):
        dictated = following is not None and following.sort is not PieceKind.WORD
        # Inside a dictation "a" is a letter, "at" a symbol and "for" a digit.
        in_dictation = dictated and (
            piece.sort is PieceKind.LETTER
            or (
                bool(kept)
                and piece.word in grammar.INSIDE_DICTATION
                and tokens[piece.stop].word not in ("a", "i")
            )
        )
        if is_grammar(piece) and not in_dictation:
            break
        if kept and piece.sort is PieceKind.WORD:
            complete = kept[-1].sort is PieceKind.OPAQUE and not line.heard
            if complete or cues.NAMES.at(line.tokens, piece.first):
                break
        kept.append(piece)
    return kept


def is_value(
    line: ParsedLine, pieces: Sequence[SpelledPiece], label: Label, certainty: Certainty
) -> bool:
    """Tells "sunflower" from "expired", "case sensitive" and "12 characters long"."""
    sorts = {piece.sort for piece in pieces}
    if (
        sorts <= {PieceKind.NUMBER, PieceKind.SYMBOL}
        or sum(len(p.text) for p in pieces) < _SHORTEST
    ):
        return False
    opening = pieces if is_remark(pieces[0]) else pieces[:2]
    if any(p.sort is PieceKind.NUMBER and measures.UNITS.at(line.tokens, p.stop) for p in opening):
        return False
    if pieces[0].sort is PieceKind.OPAQUE:
        return True
    if line.tokens[pieces[-1].stop].word == "than":
        return False
    if label is Label.API_KEY:
        words = sum(piece.sort is PieceKind.WORD for piece in pieces)
        return len(pieces) >= 4 and PieceKind.NUMBER in sorts and words * 2 < len(pieces)
    if label is Label.RECOVERY_PHRASE:
        return len(pieces) >= 4
    content = sum(not is_remark(piece) for piece in pieces)
    complete = ends_clause(line, pieces[-1].stop) or (line.heard and PieceKind.SYMBOL in sorts)
    if is_remark(pieces[0]):
        # "correct horse battery staple", "open sesame", "running shoes 42"
        word = pieces[0].word
        # An adverb grades a remark about the password, and a line by itself holds none.
        endings = ("ed", "ing", "ly") if pieces[0].first == 0 else ("ed", "ing")
        may_open = word in remarks.ALSO_IN_PASSWORDS or (
            word not in remarks.WORDS and word.endswith(endings)
        )
        if word == "password" and len(pieces) == 1:
            return complete and certainty is Certainty.STATED
        if (
            line.heard
            and certainty is Certainty.STATED
            and complete
            and _is_a_noun_phrase(line, pieces)
        ):
            return True
        many = content >= (2 if may_open else 3) and certainty is Certainty.STATED
        return many or (may_open and content >= 1 and complete)
    if certainty is Certainty.STATED:
        return not is_possession(pieces)
    return complete and not (len(pieces) > 1 and pieces[1].word in remarks.WORDS and content == 1)


def _is_a_noun_phrase(line: ParsedLine, pieces: Sequence[SpelledPiece]) -> bool:
    """Whether it reads as a noun phrase: "stupid" may be a remark, but not "stupid monkey"."""
    opening, last = pieces[0].word, pieces[-1]
    graded = opening in grammar.DEGREES or opening in remarks.OPENERS or opening.endswith("ly")
    addressed = line.tokens[last.first].after_pause
    linked = any(map(is_grammar, pieces))
    return len(pieces) > 1 and not (graded or addressed or linked or is_remark(last))


def ends_clause(line: ParsedLine, stop: int) -> bool:
    token = line.tokens[stop]
    return "?" not in token.gap and (
        token.after_pause
        or token.word in grammar.CLAUSE_OPENERS
        or token.word in ("with", "that", "all")
        or token.shape is Shape.CHARACTER
        or grammar.FILLERS.at(line.tokens, stop)
        or remarks.SPELLING_HINTS.at(line.tokens, stop)
    )


def is_grammar(piece: SpelledPiece) -> bool:
    small = piece.word in grammar.FUNCTION_WORDS
    return small and (piece.sort is PieceKind.WORD or piece.word in ("a", "i"))


def is_remark(piece: SpelledPiece) -> bool:
    """An adjective, participle or adverb of the kind that is said about a password."""
    word = piece.word
    if piece.sort is not PieceKind.WORD or word in remarks.NOUNS_ALL_THE_SAME or is_grammar(piece):
        return False
    return word in remarks.WORDS or (len(word) > 4 and word.endswith(remarks.ENDINGS))
