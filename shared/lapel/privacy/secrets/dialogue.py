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
from lapel.privacy.secrets.spelling import PieceKind, SpelledPiece, spelled_out
from lapel.privacy.secrets.tokens import Shape
from lapel.privacy.secrets.words import cues, grammar, measures, remarks
from lapel.types.secret_labels import Finding, Label

ANSWER_WITHIN_LINES = 4
"""For how many lines a question waits for its answer."""
_CUES_KEPT = 3
_NAMED_WITHIN = 2
_TAIL = 25
_SHORT_LINE = 8
_LONGEST_AMOUNT = 6
_MOST_IN_A_TAIL = 4


def with_run_ons(lines: Sequence[ParsedLine]) -> Iterator[ParsedLine]:
    """Marks the lines whose number goes on in the next. A short pause is enough to end a turn."""
    for line, following in pairwise(lines):
        spans = [(run.first, run.stop) for run in following.runs]
        digits = len(spans) == 1 and spans[0][1] == following.size
        digits = digits and spans[0][0] <= grammar.GOING_ON.skip(following.tokens, 0)
        runs_on = digits and following.may_be_by(line.speaker)
        yield replace(line, runs_on=True) if runs_on else line
    yield from lines[-1:]


def open_cues(line: ParsedLine, findings: Sequence[Finding]) -> list[Cue]:
    """The cues near the end of a line that later lines may answer, strongest first.

    A question stays NAMED, and takes any value. A mere mention, or a cue that has had its value,
    becomes TERSE, and takes only what looks like a secret.
    """
    tokens = line.tokens
    masks = [token.start for token in tokens if token.shape is Shape.MASK]
    answered = max([*masks, *(finding.start for finding in findings)], default=-1)
    found = []
    for cue in line.cues:
        if line.size - cue.stop > _TAIL:
            continue
        named = cue.strength is Strength.NAMED
        if tokens[cue.first].start < answered:
            found += [replace(cue, strength=Strength.TERSE, wordy=False)] * named
        elif _is_invitation(line, cue):
            # "What's the wifi?" asks for its password.
            wifi = cue.label is Label.WIFI_PASSWORD and tokens[cue.stop].after_pause
            found.append(replace(cue, strength=Strength.NAMED) if wifi else cue)
        elif named or (cue.implied and not cue.wordy):
            found.append(replace(cue, strength=Strength.TERSE))
    return sorted(found, key=lambda cue: -cue.strength)[:_CUES_KEPT]


def _is_invitation(line: ParsedLine, cue: Cue) -> bool:
    """Whether the line asks for the secret, or breaks off just before it."""
    tokens = line.tokens
    if tokens[cue.first].word in cues.VAGUE_PASSWORDS or cue.label is Label.NUMBER:
        return False
    return (
        any("?" in token.gap for token in tokens[cue.stop : cue.stop + 7])
        or grammar.ASKING.within(tokens, cue.first - 7, cue.stop + 4)
        or grammar.COPULAS.before(tokens, grammar.FILLERS.skip_back(tokens, line.size))
        or (cue.stop == line.size and cue.strength is Strength.NAMED and _is_a_prompt(line))
        or _is_a_heading(line, cue)
    )


def _is_a_heading(line: ParsedLine, cue: Cue) -> bool:
    """Whether the line only names the secret: "so, the password for the booking system"."""
    tokens = line.tokens
    opening = grammar.TRAILING.skip(tokens, 0)
    named = cue.strength is Strength.NAMED and not cue.implied and cue.first - opening <= 2
    if not named or tokens[opening].word not in grammar.DETERMINERS:
        return False
    owner = tokens[cue.stop : line.size]
    small = [token.word for token in owner if token.word in grammar.FUNCTION_WORDS]
    owned = 2 <= len(owner) <= 4 and owner[0].word in grammar.PREPOSITIONS
    return owned and grammar.DETERMINERS.issuperset(small[1:]) and not owner[-1].word.endswith("ed")


def _is_a_prompt(line: ParsedLine) -> bool:
    """Whether a short line prompts for the secret: "and the security code".

    A misheard question counts too: "Watch the password."
    """
    if line.heard and 3 < line.size <= 6:
        return not any(token.word in grammar.TELLERS for token in line.tokens)
    return line.size <= 3 or (line.size <= 5 and line.tokens[0].word in ("and", "now"))


def public_digits_asked(line: ParsedLine) -> int:
    """How many digits the answer may have, if the line asks for a flight or an order number."""
    tokens, first = line.tokens, line.size - _SHORT_LINE
    if line.runs or any(cue.strength is Strength.NAMED for cue in line.cues):
        return 0
    if measures.HOW_MUCH.within(tokens, first - _SHORT_LINE, line.size):
        return max(_LONGEST_AMOUNT, public_digits(line, first, line.size))
    asks = measures.NUMBER_SIGNS.within(tokens, first, line.size) or grammar.ASKING.within(
        tokens, first, line.size
    )
    return public_digits(line, first, line.size) if asks else 0


def public_digits_named(lines: Sequence[ParsedLine], index: int) -> int:
    """Like `public_digits_asked`, for a line that the next one explains: "that's my flight"."""
    for line in lines[index + 1 : index + 2]:
        if line.heard and grammar.POINTING_BACK.at(line.tokens, 0) and not line.cues:
            return min(public_digits(line, 0, min(line.size, 6)), _LONGEST_AMOUNT)
    return 0


def named_later(lines: Sequence[ParsedLine], index: int) -> Cue | None:
    """The cue of a "that's my PIN" that soon follows the line."""
    for line in lines[index + 1 : index + 1 + _NAMED_WITHIN]:
        if cue := _points_back(line):
            return cue
        if line.size > _SHORT_LINE:
            break
    return None


def _points_back(line: ParsedLine) -> Cue | None:
    tokens = line.tokens
    for cue in sorted(line.cues[:_CUES_KEPT], key=lambda cue: -cue.strength):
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
    claims = line.heard and [token.word for token in tokens[:3]] == ["that", "'s", "my"]
    if claims and not public_digits(line, 3, min(6, line.size)):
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

    def next_part(self, line: ParsedLine) -> Finding | None:
        """The digits with which the line opens, if they belong to this number."""
        if rest := self._more_words(line):
            return rest
        if not line.runs or not (self.label in CODES or self.label in FULL_LENGTH):
            return None
        run = line.runs[0]
        if grammar.GOING_ON.skip(line.tokens, 0) < run.first or len(run.characters) < 2:
            return None
        after = line.tokens[run.stop]
        alone = after.after_pause or after.word in grammar.FUNCTION_WORDS or run.digits > 2
        if not alone or lookalikes.is_everyday(line, run):
            return None
        found = replace(finding_for(line, run, self.label), tentative=self.tentative)
        if line.may_be_by(self.speaker) and self._lacks(run):
            return replace(found, continues=True)
        # The listener reads a part back, or the speaker says it again.
        return found if run.digits >= 3 else None

    def _more_words(self, line: ParsedLine) -> Finding | None:
        """The end of a password that a pause cut off: "Purple." and then "Monkey 42."."""
        follows = line.may_be_by(self.speaker) and line.index == self.line + 1
        if not (follows and line.heard and self.label in WORDY and not line.cues):
            return None
        pieces = password_values.clause_at(line, 0, self.label)
        if not pieces or not _is_a_tail(line, pieces):
            return None
        found = line.finding(0, pieces[-1].stop, self.label, spelled_out(line, pieces))
        return replace(found, continues=True)

    def _lacks(self, run: DigitRun) -> bool:
        if self.so_far is None:
            # The length of a masked part is unknown. Only a fragment can complete a short code.
            return run.digits < (4 if self.label in CODES else FULL_LENGTH[self.label])
        repeated = run.characters == self.so_far and self.label is not Label.CARD_NUMBER
        return len(self.so_far) < FULL_LENGTH.get(self.label, 4) and not repeated


def _is_a_tail(line: ParsedLine, pieces: Sequence[SpelledPiece]) -> bool:
    """Whether the line is a few words, numbers or letters that do not form a sentence."""
    words = [piece for piece in pieces if piece.sort is PieceKind.WORD]
    if "?" in line.text or len(words) > _MOST_IN_A_TAIL:
        return False
    mixed = 0 < len(words) < len(pieces) or any(piece.sort is PieceKind.OPAQUE for piece in pieces)
    if pieces[-1].stop < line.size and not mixed:
        return False
    if all(piece.sort is PieceKind.NUMBER for piece in pieces):
        return sum(len(piece.text) for piece in pieces) <= 4 and ":" not in line.text
    if any(
        p.word in remarks.WORDS or p.word.endswith(("ly", "'s")) for p in words[:1] + words[-1:]
    ):
        return False
    if password_values.is_possession(pieces) or measures.UNITS.within(
        line.tokens, 1, 2 * (len(words) == 1)
    ):
        return False
    # Whisper leaves out the capital where it hears the sentence go on.
    inner = pieces[1:-1] if line.text[0].isupper() else pieces[:-1]
    small = [piece for piece in words if password_values.is_grammar(piece)]
    linking = grammar.INSIDE_PHRASES - {"is", "are", "has", "have", "i", "you", "me"}
    return len(small) <= 2 and all(piece in inner and piece.word in linking for piece in small)


def unfinished_after(
    line: ParsedLine, findings: Sequence[Finding], earlier: Unfinished | None
) -> Unfinished | None:
    """The number that may go on after this line, given the one that could before it."""
    waiting = earlier and line.size <= _SHORT_LINE and line.index - earlier.line <= 2
    stop = grammar.TRAILING.skip_back(line.tokens, line.size)
    last = line.tokens[stop - 1]
    label, so_far, tentative = masked_as(last), None, False
    if stop and findings and findings[-1].end >= last.end:
        label, so_far = findings[-1].label, "".join(filter(str.isalnum, findings[-1].value))
        tentative = findings[-1].tentative
        if findings[-1].continues and earlier:
            so_far = earlier.so_far and earlier.so_far + so_far
    # Neither "uh huh" nor a read-back interrupts a dictation.
    if earlier and waiting and label in (None, earlier.label) and line.speaker != earlier.speaker:
        return earlier
    if label is None:
        return earlier if waiting else None
    return Unfinished(label, line.index, line.speaker, so_far, tentative)
