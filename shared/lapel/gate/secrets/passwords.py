"""Finds passwords and passphrases, which may be any words at all, by where they stand."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from lapel.gate.secrets.cues import Cue, Strength
from lapel.gate.secrets.findings import Finding, Label
from lapel.gate.secrets.reading import Reading
from lapel.gate.secrets.spelling import Piece, Sort, piece_at, spelled_out
from lapel.gate.secrets.tokens import Shape
from lapel.gate.secrets.words import cues, grammar, measures

_OWNER_REACH = 10
"""How long "for the guest network upstairs" may be."""
_FAR = 30
_MOST_PIECES = 48
_MOST_WORDS = 8
_QUOTED = re.compile(r"[\"“„«「'‘`]\s?([^\"“”«»「」`\n]{2,200}?)[.,]?\s?[\"”“»」'’`](?!\w)")
_PHRASES = (Label.PASSPHRASE, Label.RECOVERY_PHRASE)


class _Place(Enum):
    """How firmly the position says that a value stands here."""

    STATED = auto()
    """After "the password is"."""
    ANSWER = auto()
    """At the start of a reply, or of a later clause."""
    NEARBY = auto()
    """Anywhere near the cue: only something that is no word will do."""


@dataclass(frozen=True, slots=True)
class _Slot:
    first: int
    place: _Place


def find_passwords(
    reading: Reading, awaited: Sequence[Cue], named_next: Cue | None
) -> Iterator[Finding]:
    """`awaited` are unanswered cues of earlier lines; `named_next` is a later "that's the…"."""
    for cue in reading.cues:
        if cue.wordy or cue.label is Label.API_KEY:
            yield from _for_cue(reading, cue)
    for cue in [*awaited, *filter(None, [named_next])]:
        if cue.wordy or cue.label is Label.API_KEY:
            slots = _loose_slots(reading, 0, opening=True)
            if cue.strength is Strength.TERSE:
                slots = [slot for slot in slots if slot.place is _Place.NEARBY]
            yield from _first_value(reading, cue, slots)
            break


def _for_cue(reading: Reading, cue: Cue) -> Iterator[Finding]:
    slots = list(_stated_slots(reading, cue))
    if cue.strength is Strength.NAMED:
        slots += _loose_slots(reading, cue.stop, opening=False)
    found = list(_first_value(reading, cue, slots))
    if not found and cue.strength is Strength.NAMED:
        found = list(_value_before(reading, cue))
    yield from found


def _first_value(reading: Reading, cue: Cue, slots: Sequence[_Slot]) -> Iterator[Finding]:
    """The value in the first slot that holds one, and what the speaker corrects it to."""
    for slot in slots:
        if reading.tokens[slot.first].shape is Shape.MASK:
            return
        if quoted := _quoted(reading, cue, slot):
            yield quoted
            return
        pieces = _value_at(reading, cue, slot)
        if not pieces:
            continue
        yield _finding(reading, cue, pieces)
        after = grammar.SPELLING_HINTS.skip(reading.tokens, pieces[-1].stop)
        corrected = grammar.CORRECTIONS.skip(reading.tokens, after)
        if corrected > after and reading.tokens[after].word not in ("then", "and"):
            slot = _Slot(grammar.LEAD_INS.skip(reading.tokens, corrected), _Place.ANSWER)
            if pieces := _value_at(reading, cue, slot):
                yield _finding(reading, cue, pieces)
        return


def _finding(reading: Reading, cue: Cue, pieces: Sequence[Piece]) -> Finding:
    start, end = pieces[0].start, pieces[-1].end
    return Finding(reading.index, start, end, cue.label, spelled_out(reading, pieces))


def _stated_slots(reading: Reading, cue: Cue) -> Iterator[_Slot]:
    """Where a value would stand after "the password (for…) is", "password:" or "changed it to"."""
    tokens = reading.tokens
    changed = grammar.CHANGING.within(tokens, cue.first - 5, cue.stop + 3)
    start = grammar.FILLERS.skip(tokens, cue.stop)
    owned = grammar.OWNERS.at(tokens, start)
    firm = cue.strength is Strength.NAMED and cue.label is not Label.API_KEY
    firm = (
        firm and not cues.LOCKED.at(tokens, cue.first) or cues.NAMES.at(tokens, cue.first) and firm
    )
    firm = firm and tokens[cue.first].word not in cues.VAGUE_PASSWORDS
    place = _Place.STATED if firm else _Place.NEARBY
    for index in range(cue.stop, min(start + (_OWNER_REACH if owned else 3), reading.size)):
        token = tokens[index]
        if any(mark in token.gap for mark in ":=：") or (index == start and "-" in token.gap):
            marked_pass = tokens[cue.first].word == "pass" and index == cue.stop
            yield _Slot(_past_lead_in(reading, index), _Place.STATED if marked_pass else place)
            return
        if token.after_stop or token.word in grammar.CLAUSE_OPENERS or token.shape is Shape.MASK:
            break
        found = grammar.COPULAS.starting(tokens, index)
        if found and (owned or grammar.LEAD_INS.skip(tokens, cue.stop) > index):
            yield _Slot(_past_lead_in(reading, found[0]), place)
            if token.word != "'s":
                return
        elif changed and token.word in ("to", "as"):
            yield _Slot(_past_lead_in(reading, index + 1), _Place.ANSWER if firm else place)
    # Signs and hurried speech leave the verb out: "password sunflower".
    bare = firm and (cue.label in _PHRASES or _is_heading(reading, cue))
    yield _Slot(start, _Place.ANSWER if bare else _Place.NEARBY)


def _is_heading(reading: Reading, cue: Cue) -> bool:
    """The cue is a caption, or follows a user name, rather than being part of a sentence."""
    tokens = reading.tokens
    first = found[0] if (found := cues.LOCKED.ending(tokens, cue.first)) else cue.first
    if tokens[cue.stop].after_stop:
        return tokens[first].after_pause and "\n" in tokens[cue.stop].gap
    named_user = any(t.word in ("user", "username") for t in tokens[max(first - 5, 0) : first])
    return named_user or (tokens[first].after_pause and first < cue.first)


def _past_lead_in(reading: Reading, first: int) -> int:
    """Skips "um, it's just", but not the start of "just4fun"."""
    first += reading.tokens[first].word == "one" and grammar.COPULAS.at(reading.tokens, first + 1)
    stop = grammar.LEAD_INS.skip(reading.tokens, first)
    while stop > first and reading.tokens[stop].glued and _is_latin(reading, stop - 1):
        if reading.tokens[stop].gap in (":", "="):
            break
        stop -= 1
    return stop


def _is_latin(reading: Reading, index: int) -> bool:
    return reading.tokens[index].shape is Shape.WORD


def _loose_slots(reading: Reading, start: int, *, opening: bool) -> list[_Slot]:
    """The start of a reply, each "it's…" further on, and then every other position."""
    tokens = reading.tokens
    answers, others = [], []
    for index in range(start, min(start + _FAR, reading.size)):
        pointed = tokens[index].word in ("it", "one") and grammar.COPULAS.at(tokens, index + 1)
        begins = opening and (tokens[index].after_pause or tokens[index].word == "try")
        if begins or (pointed and (opening or _was_asked(reading, start))):
            answers.append(_Slot(_past_lead_in(reading, index), _Place.ANSWER))
        if not tokens[index].glued or not _is_latin(reading, index - 1):
            others.append(_Slot(index, _Place.NEARBY))
    return answers + others


def _was_asked(reading: Reading, stop: int) -> bool:
    tokens = reading.tokens
    return (
        "?" in tokens[stop].gap
        or grammar.ASKING.within(tokens, stop - 7, stop)
        or grammar.CHANGING.within(tokens, stop - 6, stop + 2)
        or grammar.LEAD_INS.at(tokens, stop)
    )


def _quoted(reading: Reading, cue: Cue, slot: _Slot) -> Finding | None:
    token = reading.tokens[slot.first]
    if slot.place is _Place.NEARBY or not token.gap.strip():
        return None
    match = _QUOTED.search(reading.text, token.start - min(len(token.gap), 3), token.start + 204)
    if match is None or match.start() >= token.start or "[vault:" in match[1]:
        return None
    return Finding(reading.index, *match.span(1), cue.label, match[1])


def _value_at(reading: Reading, cue: Cue, slot: _Slot) -> list[Piece]:
    """The pieces of the value that starts in the slot, if one does."""
    head = piece_at(reading, slot.first)
    if head is None or (slot.place is _Place.NEARBY and head.sort is not Sort.OPAQUE):
        return _word_and_number(reading, cue, slot, head)
    if head.sort is Sort.OPAQUE and (slot.place is _Place.NEARBY or cue.label is Label.API_KEY):
        shortest = 8 if cue.label is Label.API_KEY else 6
        return [head] if len(head.text) >= shortest and _is_no_name(reading, head) else []
    whole = _clause(reading, slot.first, cue.label)
    if not whole:
        return []
    hinted = grammar.SPELLING_HINTS.at(reading.tokens, whole[-1].stop)
    if _is_sentence_like(whole, cue, slot, hinted=hinted):
        return whole
    pieces = _up_to_grammar(reading, whole)
    return pieces if pieces and _is_value(reading, cue, slot, pieces) else []


def _word_and_number(reading: Reading, cue: Cue, slot: _Slot, head: Piece | None) -> list[Piece]:
    """For "the wifi is sunflower 42": with a weak cue, plain words need a number or a hint."""
    if head is None or not grammar.COPULAS.before(reading.tokens, slot.first):
        return []
    if not 0 < slot.first - cue.stop <= 2:
        return []
    pieces = _up_to_grammar(reading, _clause(reading, slot.first, cue.label))
    if not pieces or any(_is_talk(piece) for piece in pieces):
        return []
    marked = any(piece.sort is not Sort.WORD for piece in pieces)
    hinted = grammar.SPELLING_HINTS.at(reading.tokens, pieces[-1].stop)
    return pieces if (marked or hinted) and _is_value(reading, cue, slot, pieces) else []


def _is_no_name(reading: Reading, piece: Piece) -> bool:
    """Networks and accounts have odd names too."""
    stop = grammar.COPULAS.skip_back(reading.tokens, piece.first, 1)
    return not cues.PUBLIC_NAMES.before(reading.tokens, stop)


def _clause(reading: Reading, first: int, label: Label) -> list[Piece]:
    """The pieces from `first` to the end of the clause. Whisper puts commas inside values."""
    tokens = reading.tokens
    pieces: list[Piece] = []
    while len(pieces) < _MOST_PIECES and (piece := piece_at(reading, first)):
        token = tokens[first]
        if pieces and grammar.SPELLING_HINTS.at(tokens, first) and piece.sort is not Sort.LETTER:
            break
        if pieces and token.after_pause and not _goes_on(reading, pieces[-1], piece, label):
            break
        pieces.append(piece)
        first = piece.stop
        while tokens[first].word in grammar.HESITATIONS and first - piece.stop < 3:
            first += 1
    return pieces


def _goes_on(reading: Reading, last: Piece, piece: Piece, label: Label) -> bool:
    token = reading.tokens[piece.first]
    if label is Label.RECOVERY_PHRASE:
        return not token.after_stop or Sort.NUMBER in (last.sort, piece.sort) or "\n" in token.gap
    if "\n" in token.gap or _is_grammar(piece) or _is_talk(piece):
        return False
    if last.sort is Sort.OPAQUE and not reading.heard:
        return False
    if piece.sort is not Sort.WORD:
        return not measures.UNITS.at(reading.tokens, piece.stop)
    ahead = reading.tokens[piece.stop : piece.stop + 3]
    return not token.after_stop and any(each.after_pause for each in ahead)


def _is_sentence_like(pieces: Sequence[Piece], cue: Cue, slot: _Slot, *, hinted: bool) -> bool:
    """A value such as "let me in" is made of small words, so it needs other evidence."""
    if slot.place is _Place.NEARBY or cue.label is Label.API_KEY:
        return False
    talk = sum(map(_is_talk, pieces))
    content = sum(not _is_grammar(piece) and not _is_talk(piece) for piece in pieces)
    located = pieces[0].word in grammar.WHEREABOUTS
    if cue.label is Label.RECOVERY_PHRASE:
        return len(pieces) >= 11 and content >= 0.6 * len(pieces) and not located
    if (
        located
        or len(pieces) > _MOST_WORDS
        or not _is_grammar(pieces[0])
        and talk == 0
        and not hinted
    ):
        return cue.label is Label.PASSPHRASE and not located and _reads_on(pieces)
    if hinted:
        return content > 0 or talk < len(pieces)
    if slot.place is not _Place.STATED or talk:
        return False
    numbered = pieces[-1].sort is Sort.NUMBER and content >= 2 and len(pieces) <= 5
    return (
        numbered
        or (cue.label is Label.PASSPHRASE and content >= 2)
        or pieces[0].word in ("i", "let")
        and len(pieces) in (3, 4)
        and pieces[1].word in ("love", "like", "hate", "me")
    )


def _reads_on(pieces: Sequence[Piece]) -> bool:
    """A passphrase runs through small words, though not into the next clause."""
    small = [piece.word for piece in pieces if _is_grammar(piece)]
    return (
        len(pieces) <= _MOST_WORDS
        and 0 < len(small) <= 3
        and all(
            word in grammar.PREPOSITIONS or word in ("the", "a", "over", "under", "is", "are")
            for word in small
        )
    )


def _up_to_grammar(reading: Reading, pieces: Sequence[Piece]) -> list[Piece]:
    """The pieces before the first small word, after which the sentence goes on."""
    kept: list[Piece] = []
    for index, piece in enumerate(pieces):
        spelling = any(
            each.sort in (Sort.LETTER, Sort.SYMBOL) for each in pieces[index + 1 : index + 2]
        )
        spoken_at = (
            piece.word in ("at", "and")
            and kept
            and any(
                each.sort in (Sort.NUMBER, Sort.SYMBOL) for each in pieces[index + 1 : index + 2]
            )
            and index + 2 >= len(pieces)
        )
        if _is_grammar(piece) and not (spelling and piece.sort is Sort.LETTER) and not spoken_at:
            break
        if kept and kept[-1].sort is Sort.OPAQUE and piece.sort is Sort.WORD and not reading.heard:
            break
        if kept and piece.sort is Sort.WORD and cues.NAMES.at(reading.tokens, piece.first):
            break
        kept.append(piece)
    return kept


def _is_value(reading: Reading, cue: Cue, slot: _Slot, pieces: Sequence[Piece]) -> bool:
    """Tells "sunflower" from "expired", "case sensitive" and "12 characters long"."""
    sorts = {piece.sort for piece in pieces}
    if sorts <= {Sort.NUMBER, Sort.SYMBOL} or sum(len(piece.text) for piece in pieces) < 4:
        return False
    if any(p.sort is Sort.NUMBER and measures.UNITS.at(reading.tokens, p.stop) for p in pieces[:2]):
        return False
    if pieces[0].sort is Sort.OPAQUE:
        return True
    if cue.label is Label.API_KEY:
        return len(pieces) >= 4 and Sort.NUMBER in sorts
    if cue.label is Label.RECOVERY_PHRASE:
        return len(pieces) >= 4
    content = sum(not _is_talk(piece) for piece in pieces)
    ends_clause = _ends_clause(reading, pieces[-1].stop)
    if _is_talk(pieces[0]):
        # "correct horse battery staple", "welcome 123"
        plain = pieces[0].word in grammar.TALK_IN_PASSWORDS or pieces[0].word not in grammar.TALK
        marked = pieces[-1].sort is not Sort.WORD and ends_clause
        return (
            (content >= 3 and slot.place is _Place.STATED)
            or (
                plain
                and content >= 1
                and (ends_clause or slot.place is _Place.STATED and content >= 2)
            )
            or marked
            and plain
        )
    if slot.place is _Place.STATED:
        return True
    return ends_clause and len(pieces) <= 2 * content and (content > 1 or len(pieces) == 1)


def _ends_clause(reading: Reading, stop: int) -> bool:
    tokens = reading.tokens
    if "?" in tokens[stop].gap:
        return False
    return (
        tokens[stop].after_pause
        or tokens[stop].word in grammar.CLAUSE_OPENERS
        or grammar.FILLERS.at(tokens, stop)
        or grammar.SPELLING_HINTS.at(tokens, stop)
        or tokens[stop].word in ("with", "that", "all")
        or tokens[stop].shape is Shape.CHARACTER
    )


def _value_before(reading: Reading, cue: Cue) -> Iterator[Finding]:
    """For "sunflower42 is the wifi password" and "purple monkey, that's the password"."""
    tokens = reading.tokens
    for stop in range(cue.first - 1, max(cue.first - 7, 0), -1):
        if tokens[stop].word not in ("is", "'s", "was", "as", "for"):
            continue
        pointed = tokens[stop - 1].word in ("that", "this", "which", "it")
        stop -= pointed
        first = stop
        while first > max(stop - 12, 0) and (first == stop or not tokens[first].after_pause):
            if tokens[first - 1].word in grammar.FUNCTION_WORDS and not tokens[first].glued:
                break
            first -= 1
        first = _past_lead_in(reading, first)
        pieces = [p for p in _clause(reading, first, cue.label) if p.stop <= stop]
        if pieces and pieces[-1].sort is Sort.OPAQUE:
            yield _finding(reading, cue, pieces[-1:])
        elif pieces and not any(map(_is_talk, pieces)) and _names_it(reading, cue, stop + pointed):
            if _is_value(reading, cue, _Slot(first, _Place.STATED), pieces):
                yield _finding(reading, cue, pieces)
        return


def _names_it(reading: Reading, cue: Cue, verb: int) -> bool:
    """The sentence is "… is the password", not "Ana is changing the password"."""
    tokens = reading.tokens
    return (
        tokens[verb].word in ("is", "'s")
        and tokens[verb + 1].word in grammar.DETERMINERS - {"a", "an", "new"}
        and cue.first - verb <= 4
        and (_ends_clause(reading, cue.stop) or tokens[cue.stop].word == "for")
    )


def _is_grammar(piece: Piece) -> bool:
    small = piece.word in grammar.FUNCTION_WORDS
    return small and (piece.sort is Sort.WORD or piece.word in ("a", "i"))


def _is_talk(piece: Piece) -> bool:
    """An adjective, participle or adverb of the kind that is said about a password."""
    if piece.sort is not Sort.WORD:
        return False
    word = piece.word
    return word in grammar.TALK or (
        len(word) > 4
        and word.endswith(("ed", "ing", "ly"))
        and word not in grammar.NOUNS_ALL_THE_SAME
    )
