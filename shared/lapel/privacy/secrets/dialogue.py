"""What carries from one line to the next: open questions, late names and unfinished numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from lapel.privacy.secrets import lookalikes, password_values
from lapel.privacy.secrets.codes import finding_for
from lapel.privacy.secrets.cues import WORDY, Cue, Strength
from lapel.privacy.secrets.parsed_line import ParsedLine, masked_as
from lapel.privacy.secrets.runs import DigitRun
from lapel.privacy.secrets.shapes import CODES, FULL_LENGTH, public_digits
from lapel.privacy.secrets.spelling import Sort, SpelledPiece, spelled_out
from lapel.privacy.secrets.tokens import Shape
from lapel.privacy.secrets.words import cues, grammar, measures, remarks
from lapel.types.secret_labels import Finding, Label

PATIENCE = 4
"""For how many lines a question waits for its answer."""
_CUES_KEPT = 3
_NAMED_WITHIN = 2
_TAIL = 25
_SHORT_LINE = 8
_LONGEST_AMOUNT = 6
_MOST_IN_A_TAIL = 4


def with_run_ons(readings: Sequence[ParsedLine]) -> Iterator[ParsedLine]:
    """Marks the lines whose number goes on in the next. A short pause is enough to end a turn."""
    for reading, following in pairwise(readings):
        spans = [(run.first, run.stop) for run in following.runs]
        digits = len(spans) == 1 and spans[0][1] == following.size
        digits = digits and spans[0][0] <= grammar.GOING_ON.skip(following.tokens, 0)
        runs_on = digits and following.may_be_by(reading.speaker)
        yield replace(reading, runs_on=True) if runs_on else reading
    yield from readings[-1:]


def open_cues(reading: ParsedLine, findings: Sequence[Finding]) -> list[Cue]:
    """The cues near the end of a line, as later lines should take them, the strongest first.

    A question stays NAMED, and takes any value. A mere mention, or a cue that has had its value,
    is TERSE, and takes only what has the look of a secret.
    """
    tokens = reading.tokens
    masks = [token.start for token in tokens if token.shape is Shape.MASK]
    answered = max([*masks, *(finding.start for finding in findings)], default=-1)
    found = []
    for cue in reading.cues:
        if reading.size - cue.stop > _TAIL:
            continue
        named = cue.strength is Strength.NAMED
        if tokens[cue.first].start < answered:
            found += [replace(cue, strength=Strength.TERSE, wordy=False)] * named
        elif _is_invitation(reading, cue):
            # "What's the wifi?" asks for its password.
            wifi = cue.label is Label.WIFI_PASSWORD and tokens[cue.stop].after_pause
            found.append(replace(cue, strength=Strength.NAMED) if wifi else cue)
        elif named or (cue.implied and not cue.wordy):
            found.append(replace(cue, strength=Strength.TERSE))
    return sorted(found, key=lambda cue: -cue.strength)[:_CUES_KEPT]


def _is_invitation(reading: ParsedLine, cue: Cue) -> bool:
    """The line asks for the secret, or breaks off just before it."""
    tokens = reading.tokens
    if tokens[cue.first].word in cues.VAGUE_PASSWORDS or cue.label is Label.NUMBER:
        return False
    return (
        any("?" in token.gap for token in tokens[cue.stop : cue.stop + 7])
        or grammar.ASKING.within(tokens, cue.first - 7, cue.stop + 4)
        or grammar.COPULAS.before(tokens, grammar.FILLERS.skip_back(tokens, reading.size))
        or (cue.stop == reading.size and cue.strength is Strength.NAMED and _is_a_prompt(reading))
        or _is_a_heading(reading, cue)
    )


def _is_a_heading(reading: ParsedLine, cue: Cue) -> bool:
    """The line only names it: "so, the password for the booking system"."""
    tokens = reading.tokens
    opening = grammar.TRAILING.skip(tokens, 0)
    named = cue.strength is Strength.NAMED and not cue.implied and cue.first - opening <= 2
    if not named or tokens[opening].word not in grammar.DETERMINERS:
        return False
    owner = tokens[cue.stop : reading.size]
    small = [token.word for token in owner if token.word in grammar.FUNCTION_WORDS]
    owned = 2 <= len(owner) <= 4 and owner[0].word in grammar.PREPOSITIONS
    return owned and grammar.DETERMINERS.issuperset(small[1:]) and not owner[-1].word.endswith("ed")


def _is_a_prompt(reading: ParsedLine) -> bool:
    """Such as "and the security code", or a question that was misheard: "Watch the password."."""
    if reading.heard and 3 < reading.size <= 6:
        return not any(token.word in grammar.TELLERS for token in reading.tokens)
    return reading.size <= 3 or (reading.size <= 5 and reading.tokens[0].word in ("and", "now"))


def public_digits_asked(reading: ParsedLine) -> int:
    """How many digits the answer may have, if the line asks for a flight or an order number."""
    tokens, first = reading.tokens, reading.size - _SHORT_LINE
    if reading.runs or any(cue.strength is Strength.NAMED for cue in reading.cues):
        return 0
    if measures.HOW_MUCH.within(tokens, first - _SHORT_LINE, reading.size):
        return max(_LONGEST_AMOUNT, public_digits(reading, first, reading.size))
    asks = measures.NUMBER_SIGNS.within(tokens, first, reading.size) or grammar.ASKING.within(
        tokens, first, reading.size
    )
    return public_digits(reading, first, reading.size) if asks else 0


def public_digits_named(readings: Sequence[ParsedLine], index: int) -> int:
    """The same for a line that the next one names: "that's my flight"."""
    for reading in readings[index + 1 : index + 2]:
        if reading.heard and grammar.POINTING_BACK.at(reading.tokens, 0) and not reading.cues:
            return min(public_digits(reading, 0, min(reading.size, 6)), _LONGEST_AMOUNT)
    return 0


def named_later(readings: Sequence[ParsedLine], index: int) -> Cue | None:
    """The cue of a "that's my PIN" that soon follows the line."""
    for reading in readings[index + 1 : index + 1 + _NAMED_WITHIN]:
        if cue := _points_back(reading):
            return cue
        if reading.size > _SHORT_LINE:
            break
    return None


def _points_back(reading: ParsedLine) -> Cue | None:
    tokens = reading.tokens
    for cue in sorted(reading.cues[:_CUES_KEPT], key=lambda cue: -cue.strength):
        following = tokens[cue.stop : cue.stop + 3]
        if cue.first > _TAIL or any(t.shape in (Shape.MASK, Shape.DIGITS) for t in following):
            continue
        if not grammar.POINTING_BACK.within(tokens, cue.first - 7, cue.first):
            continue
        if cue.implied and cues.OPENING.within(tokens, 0, cue.stop):
            return replace(cue, strength=Strength.NAMED, wordy=False)
        if cue.strength is Strength.NAMED or cue.implied:
            # "That's the password" names what was said; "that's a weak password" may not.
            before = tokens[max(cue.first - 3, 0) : cue.first]
            owned = any(token.word in grammar.DETERMINERS for token in before)
            whole = following[0].after_pause or following[0].word in grammar.FUNCTION_WORDS
            return cue if owned and whole else replace(cue, strength=Strength.TERSE)
    # Whatever Whisper made of the name, "that's my…" after a bare number claims it.
    claims = reading.heard and [token.word for token in tokens[:3]] == ["that", "'s", "my"]
    if claims and not public_digits(reading, 3, min(6, reading.size)):
        return Cue(0, 3, Label.CODE, Strength.TERSE)
    return None


@dataclass(frozen=True, slots=True)
class Unfinished:
    """A number with which a line ended, and which may go on."""

    label: Label
    line: int
    speaker: str
    so_far: str | None
    """None if it was masked before this call."""
    tentative: bool = False

    def next_part(self, reading: ParsedLine) -> Finding | None:
        """The digits with which the line opens, if they belong to this number."""
        if rest := self._more_words(reading):
            return rest
        if not reading.runs or not (self.label in CODES or self.label in FULL_LENGTH):
            return None
        run = reading.runs[0]
        if grammar.GOING_ON.skip(reading.tokens, 0) < run.first or len(run.characters) < 2:
            return None
        after = reading.tokens[run.stop]
        alone = after.after_pause or after.word in grammar.FUNCTION_WORDS or run.digits > 2
        if not alone or lookalikes.is_everyday(reading, run):
            return None
        found = replace(finding_for(reading, run, self.label), tentative=self.tentative)
        if reading.may_be_by(self.speaker) and self._lacks(run):
            return replace(found, continues=True)
        # The listener reads a part back, or the speaker says it again.
        return found if run.digits >= 3 else None

    def _more_words(self, reading: ParsedLine) -> Finding | None:
        """The end of a password that a pause cut off: "Purple." and then "Monkey 42."."""
        follows = reading.may_be_by(self.speaker) and reading.index == self.line + 1
        if not (follows and reading.heard and self.label in WORDY and not reading.cues):
            return None
        pieces = password_values.clause_at(reading, 0, self.label)
        if not pieces or not _is_a_tail(reading, pieces):
            return None
        found = reading.finding(0, pieces[-1].stop, self.label, spelled_out(reading, pieces))
        return replace(found, continues=True)

    def _lacks(self, run: DigitRun) -> bool:
        if self.so_far is None:
            # The length of a masked part is unknown. Only a fragment can complete a short code.
            return run.digits < (4 if self.label in CODES else FULL_LENGTH[self.label])
        repeated = run.characters == self.so_far and self.label is not Label.CARD_NUMBER
        return len(self.so_far) < FULL_LENGTH.get(self.label, 4) and not repeated


def _is_a_tail(reading: ParsedLine, pieces: Sequence[SpelledPiece]) -> bool:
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
    if password_values.is_possession(pieces) or measures.UNITS.within(
        reading.tokens, 1, 2 * (len(words) == 1)
    ):
        return False
    # Whisper leaves out the capital where it hears the sentence go on.
    inner = pieces[1:-1] if reading.text[0].isupper() else pieces[:-1]
    small = [piece for piece in words if password_values.is_grammar(piece)]
    linking = grammar.INSIDE_PHRASES - {"is", "are", "has", "have", "i", "you", "me"}
    return len(small) <= 2 and all(piece in inner and piece.word in linking for piece in small)


def unfinished_after(
    reading: ParsedLine, findings: Sequence[Finding], earlier: Unfinished | None
) -> Unfinished | None:
    """The number that may go on after this line, given the one that could before it."""
    waiting = earlier and reading.size <= _SHORT_LINE and reading.index - earlier.line <= 2
    stop = grammar.TRAILING.skip_back(reading.tokens, reading.size)
    last = reading.tokens[stop - 1]
    label, so_far, tentative = masked_as(last), None, False
    if stop and findings and findings[-1].end >= last.end:
        label, so_far = findings[-1].label, "".join(filter(str.isalnum, findings[-1].value))
        tentative = findings[-1].tentative
        if findings[-1].continues and earlier:
            so_far = earlier.so_far and earlier.so_far + so_far
    # Neither "uh huh" nor a read-back interrupts a dictation.
    if (
        earlier
        and waiting
        and label in (None, earlier.label)
        and reading.speaker != earlier.speaker
    ):
        return earlier
    if label is None:
        return earlier if waiting else None
    return Unfinished(label, reading.index, reading.speaker, so_far, tentative)
