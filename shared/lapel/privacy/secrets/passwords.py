"""Finds passwords and passphrases, which may be any words at all, by where they stand."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from lapel.privacy.secrets import password_values
from lapel.privacy.secrets.cues import Cue, Strength
from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.secrets.password_values import Certainty
from lapel.privacy.secrets.spelling import PieceKind, SpelledPiece, spelled_out
from lapel.privacy.secrets.tokens import Shape
from lapel.privacy.secrets.words import cues, grammar, remarks
from lapel.types.secret_labels import Finding, Label

_OWNER_REACH = 10
"""How long "for the guest network upstairs" may be."""
_FAR = 30
_OPENING_QUOTES = ('"', "“", "„", "«", "「", " '", "‘", "`")
_QUOTED = re.compile(r"[\"“„«「'‘`]\s?([^\"“”«»「」`\n]{2,200}?)[.,]?\s?[\"”“»」'’`](?![A-Za-z])")


@dataclass(frozen=True, slots=True)
class _Slot:
    """A token at which a value could start."""

    first: int
    certainty: Certainty


def find_passwords(
    line: ParsedLine, awaited: Sequence[Cue], named_next: Cue | None
) -> Iterator[Finding]:
    """`awaited` are unanswered cues of earlier lines; `named_next` is a later "that's the…"."""
    for cue, following in zip(line.cues, [*line.cues[1:], None], strict=False):
        if cue.wordy:
            # A later cue of the same kind takes over, which also bounds the work per cue.
            replaced = following and following.wordy and following.strength is Strength.NAMED
            limit = following.first if following and replaced else line.size
            yield from _for_cue(line, cue, limit)
    elsewhere = (cue for cue in (named_next, *awaited) if cue is not None and cue.wordy)
    if outside := next(elsewhere, None):
        slots = _nearby_slots(line, 0, line.size)
        if outside.strength is Strength.NAMED:
            slots = chain(_reply_slots(line), slots)
        yield from _first_value(line, outside.label, slots)


def _for_cue(line: ParsedLine, cue: Cue, limit: int) -> list[Finding]:
    slots = _stated_slots(line, cue)
    if cue.strength is Strength.TERSE:
        return list(_first_value(line, cue.label, slots))
    if _is_firm(line, cue):
        slots = chain(slots, _pointed_slots(line, cue, limit))
    slots = chain(slots, _nearby_slots(line, cue.stop, limit))
    found = list(_first_value(line, cue.label, slots))
    return found or _value_before(line, cue) or _value_entered(line, cue)


def _first_value(line: ParsedLine, label: Label, slots: Iterable[_Slot]) -> Iterator[Finding]:
    """The value in the first slot that holds one, and what the speaker corrects it to."""
    tokens = line.tokens
    for slot in slots:
        if tokens[slot.first].shape is Shape.MASK:
            return
        if quoted := _quoted(line, label, slot):
            yield quoted
            return
        pieces = password_values.value_at(line, slot.first, label, slot.certainty)
        if pieces:
            yield _finding(line, label, pieces)
            after = remarks.SPELLING_HINTS.skip(tokens, pieces[-1].stop)
            if (corrected := grammar.CORRECTIONS.skip(tokens, after)) > after:
                first = _past_lead_in(line, corrected)
                if pieces := password_values.value_at(line, first, label, Certainty.ANSWER):
                    yield _finding(line, label, pieces)
            return


def _finding(line: ParsedLine, label: Label, pieces: Sequence[SpelledPiece]) -> Finding:
    start, end = pieces[0].start, pieces[-1].end
    return Finding(line.index, start, end, label, spelled_out(line, pieces))


def _is_firm(line: ParsedLine, cue: Cue) -> bool:
    """Whether the cue names a password outright, so that even plain words after it are one."""
    tokens = line.tokens
    if tokens[cue.first].word in cues.VAGUE_PASSWORDS:
        return cue.label is Label.WIFI_PASSWORD
    return cue.strength is Strength.NAMED and not cue.implied


def _stated_slots(line: ParsedLine, cue: Cue) -> Iterator[_Slot]:
    """Where a value would stand after "the password (for…) is", "password:" or "changed it to"."""
    tokens = line.tokens
    # "A good password is…" is about passwords in general.
    generic = grammar.COPULAS.at(tokens, cue.stop) and any(
        token.word in ("a", "any", "every") for token in tokens[max(cue.first - 2, 0) : cue.first]
    )
    firm = _is_firm(line, cue) and not generic
    changed = grammar.CHANGING.within(tokens, cue.first - 5, cue.stop + 3)
    start = grammar.FILLERS.skip(tokens, cue.stop)
    owned = grammar.OWNERS.at(tokens, start)
    direct = grammar.LEAD_INS.skip(tokens, cue.stop)
    for index in range(cue.stop, min(start + (_OWNER_REACH if owned else 4), line.size)):
        token = tokens[index]
        if any(mark in token.gap for mark in ":=：") or (index == start and " - " in token.gap):
            captioned = index == cue.stop and tokens[cue.first].word == "pass"
            certainty = Certainty.STATED if firm or captioned else Certainty.HINTED
            yield from _after_verb(line, cue, index, certainty)
            return
        new_clause = token.word in grammar.CLAUSE_OPENERS and not (owned and index == start)
        if token.after_stop or new_clause or token.shape is Shape.MASK:
            break
        verb = grammar.COPULAS.starting(tokens, index)
        if verb and (owned or index < direct):
            yield from _after_verb(
                line, cue, verb[0], Certainty.STATED if firm else Certainty.HINTED
            )
            # "for Ana's laptop is…"
            if token.word != "'s":
                return
        elif firm and (token.word == "goes" or (owned and _hides_the_verb(line, index))):
            yield _Slot(_past_lead_in(line, index + 1), Certainty.STATED)
        elif changed and token.word in ("to", "as") and firm:
            yield _Slot(_past_lead_in(line, index + 1), Certainty.ANSWER)
    # Signs and hurried speech leave the verb out: "wifi password sunflower".
    made = firm and cues.MAKING.within(tokens, cue.first - 3, cue.first)
    if made or (firm and _is_caption(line, cue)):
        yield _Slot(start, Certainty.ANSWER)
    elif firm or (line.heard and tokens[cue.first].word == "passwords"):  # for "password's"
        yield _Slot(start, Certainty.HINTED)
    elif entering := cues.LOGGING_IN.starting(tokens, cue.first):
        yield _Slot(entering[0], Certainty.HINTED)
    elif cue.label is not Label.WIFI_PASSWORD:
        yield _Slot(start, Certainty.NEARBY)


def _hides_the_verb(line: ParsedLine, index: int) -> bool:
    """Whether Whisper joined "is" to this word: "for the discus saddle comet parsley"."""
    if not (line.heard and line.tokens[index].word.endswith("s")):
        return False
    rest = password_values.clause_at(line, index + 1, Label.PASSWORD)
    plain = not any(
        password_values.is_grammar(piece) or password_values.is_remark(piece) for piece in rest
    )
    return plain and len(rest) >= 3 and password_values.ends_clause(line, rest[-1].stop)


def _after_verb(line: ParsedLine, cue: Cue, first: int, certainty: Certainty) -> Iterator[_Slot]:
    tokens = line.tokens
    if tokens[first - 1].word == "'s" and first - 1 > cue.stop and tokens[first - 2].word != "it":
        return
    if certainty is Certainty.HINTED and cue.label is Label.WIFI_PASSWORD:
        # "WiFi: Cafe_5G" is the network's name when its password is given too.
        ahead = range(first, min(first + _FAR, line.size))
        if any(cues.NAMES.at(tokens, index) or tokens[index].word == "key" for index in ahead):
            return
    start = _past_lead_in(line, first)
    yield _Slot(start, certainty)
    if (
        start > first
        and certainty is Certainty.STATED
        and remarks.SPELLING_HINTS.within(tokens, start, start + 6)
    ):
        yield _Slot(first, certainty)


def _is_caption(line: ParsedLine, cue: Cue) -> bool:
    """Whether the cue heads a note or follows a user name, and is not part of a sentence."""
    tokens = line.tokens
    first = found[0] if (found := cues.LOCKED.ending(tokens, cue.first)) else cue.first
    if tokens[cue.stop].after_stop:
        # "Ask staff for password" ends a sentence, and heads nothing.
        heading = line.seen and tokens[first - 1].word not in grammar.PREPOSITIONS
        return "\n" in tokens[cue.stop].gap and (tokens[first].after_pause or heading)
    if (
        cue.label in (Label.PASSPHRASE, Label.RECOVERY_PHRASE)
        or tokens[cue.first].shape is Shape.CHARACTER
    ):
        return True
    after_name = cues.PUBLIC_NAMES.within(tokens, first - 5, first)
    return after_name or (tokens[first].after_pause and (first < cue.first or line.seen))


def _past_lead_in(line: ParsedLine, first: int) -> int:
    """Skips "um, it's just", but not the start of "just4fun"."""
    tokens = line.tokens
    stop = grammar.LEAD_INS.skip(tokens, first)
    for index in range(first, stop):
        if tokens[index].gap.endswith(_OPENING_QUOTES):
            return index
    while stop > first and _is_inside_a_word(line, stop):
        stop -= 1
    return stop


def _is_inside_a_word(line: ParsedLine, index: int) -> bool:
    token = line.tokens[index]
    spaced = line.tokens[index - 1].shape in (Shape.WORD, Shape.DIGITS)
    return spaced and token.glued and token.gap not in (":", "=")


def _reply_slots(line: ParsedLine) -> Iterator[_Slot]:
    """The start of each clause of a reply, and what follows each "it's" and "try"."""
    tokens = line.tokens
    for index in range(min(_FAR, line.size)):
        if tokens[index].after_pause or grammar.OFFERING.at(tokens, index):
            offered = grammar.OFFERING.skip(tokens, index, 1)
            first = _past_lead_in(line, offered)
            # A lone word after a remark is more likely a name: "No idea, Tom".
            lone = tokens[min(first + 1, line.size)].after_pause and tokens[first].text.istitle()
            if index == 0 or first > index or tokens[index].after_stop or not lone:
                yield _Slot(first, Certainty.ANSWER)


def _pointed_slots(line: ParsedLine, cue: Cue, limit: int) -> Iterator[_Slot]:
    """The slots later in the sentence, as in "you wanted the password, well, it's sunflower"."""
    tokens = line.tokens
    if "?" in tokens[cue.stop].gap:
        yield _Slot(_past_lead_in(line, cue.stop), Certainty.ANSWER)
    if tokens[cue.stop].gap == ", " and grammar.TELLING.within(tokens, cue.first - 7, cue.first):
        # "I gave her the password, giraffe socks, so that…"
        yield _Slot(_past_lead_in(line, cue.stop), Certainty.ANSWER)
    for index in range(cue.stop, min(cue.stop + _FAR, limit)):
        if tokens[index].word == "is" and tokens[index].gap == tokens[cue.stop].gap == ", ":
            # "My password, and don't laugh, is sunflower."
            yield _Slot(_past_lead_in(line, index), Certainty.STATED)
        elif offered := grammar.OFFERING.starting(tokens, index):
            certainty = Certainty.ANSWER if index - cue.stop <= _OWNER_REACH else Certainty.HINTED
            yield _Slot(_past_lead_in(line, offered[0]), certainty)


def _nearby_slots(line: ParsedLine, start: int, limit: int) -> Iterator[_Slot]:
    for index in range(start, min(start + _FAR, limit)):
        if not _is_inside_a_word(line, index):
            yield _Slot(index, Certainty.NEARBY)


def _quoted(line: ParsedLine, label: Label, slot: _Slot) -> Finding | None:
    token = line.tokens[slot.first]
    if slot.certainty in (Certainty.NEARBY, Certainty.HINTED) or not token.gap.strip():
        return None
    match = _QUOTED.search(line.text, token.start - min(len(token.gap), 3), token.start + 204)
    if match is None or match.start() >= token.start or "[vault:" in match[1]:
        return None
    return Finding(line.index, *match.span(1), label, match[1])


def _value_before(line: ParsedLine, cue: Cue) -> list[Finding]:
    """A value before its cue: "sunflower42 is the wifi password", "monkey, that's the password"."""
    tokens = line.tokens
    verbs = range(cue.first - 1, max(cue.first - 7, 0), -1)
    verb = next((i for i in verbs if tokens[i].word in ("is", "'s", "was", "as", "for")), None)
    if verb is None:
        return []
    stop = verb - (tokens[verb - 1].word in ("that", "this", "which", "it"))
    first = stop
    while first > max(stop - 12, 0) and (first == stop or not tokens[first].after_pause):
        if tokens[first - 1].word in grammar.FUNCTION_WORDS and not tokens[first].glued:
            break
        first -= 1
    pieces = password_values.clause_at(line, _past_lead_in(line, first), cue.label)
    pieces = [piece for piece in pieces if piece.stop <= stop]
    if pieces and pieces[-1].sort is PieceKind.OPAQUE:
        return [_finding(line, cue.label, pieces[-1:])]
    named = _is_firm(line, cue) and _names_it(line, cue, verb)
    if not named or any(map(password_values.is_remark, pieces)):
        return []
    is_value = password_values.is_value(line, pieces, cue.label, Certainty.STATED)
    return [_finding(line, cue.label, pieces)] if is_value else []


def _names_it(line: ParsedLine, cue: Cue, verb: int) -> bool:
    """Whether the sentence is "… is the password", and not "Ana is changing the password"."""
    tokens = line.tokens
    return (
        tokens[verb + 1].word in grammar.DETERMINERS
        and tokens[verb].word != "for"
        and cue.first - verb <= 4
        and (password_values.ends_clause(line, cue.stop) or tokens[cue.stop].word == "for")
    )


def _value_entered(line: ParsedLine, cue: Cue) -> list[Finding]:
    """A value after a verb of entering: "type swordfish when it asks for the password"."""
    tokens = line.tokens
    for index in range(max(cue.first - _OWNER_REACH, 0), cue.first):
        verb = cues.ENTERING.starting(tokens, index)
        if verb is None or not _is_firm(line, cue):
            continue
        pieces = password_values.value_at(line, verb[0], cue.label, Certainty.STATED)
        if (
            not pieces
            or pieces[-1].stop >= cue.first
            or any(map(password_values.is_remark, pieces))
        ):
            continue
        if tokens[pieces[-1].stop].word in ("as", "for", "when"):
            return [_finding(line, cue.label, pieces)]
    return []
