"""Short numbers in heard speech that nothing accounts for. Whisper loses cues more than digits."""

from lapel.privacy.secrets import lookalikes
from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.secrets.runs import DigitRun
from lapel.privacy.secrets.tokens import Shape
from lapel.privacy.secrets.words import cues, grammar, measures

_REACH = 10
_POSSESSIVES = frozenset({"my", "your", "his", "her"})
_OF_QUANTITIES = (measures.NUMBERED, measures.AMOUNTING, measures.QUANTITIES)


def is_unexplained(reading: ParsedLine, run: DigitRun) -> bool:
    """Neither its form, nor the words beside it, nor its sentence make it an everyday number."""
    if not run.numeric or _is_part_of_a_name(reading, run):
        return False
    if _is_oddly_grouped(reading, run):
        return True
    if lookalikes.is_amount(reading, run) and not _is_too_precise(reading, run):
        return False
    small = run.digits <= 5 or max(int(group.characters) for group in run.groups) < 200
    if len(run.groups) == 2 and small and not _is_too_precise(reading, run):
        return False  # a score, or two numbers
    if _is_a_price(reading, run):
        return False
    first, stop = _sentence_around(reading, run)
    return not any(words.within(reading.tokens, first, stop) for words in _OF_QUANTITIES)


def _is_oddly_grouped(reading: ParsedLine, run: DigitRun) -> bool:
    """As no score, range or amount is: "5-813" and "36-14-8"."""
    gaps = {reading.tokens[group.first].gap for group in run.groups[1:]}
    spaced = gaps == {" "} and run.sizes == (1, 3)
    if gaps != {"-"} and not spaced:
        return False
    return len(run.groups) > 2 or abs(run.sizes[0] - run.sizes[1]) > 1


def _is_too_precise(reading: ParsedLine, run: DigitRun) -> bool:
    """Whisper makes "5.926" of four digits. Speech seldom has three decimals."""
    return len(run.groups) == 2 and "." in reading.written(run.first, run.stop) and run.sizes[1] > 2


def _is_part_of_a_name(reading: ParsedLine, run: DigitRun) -> bool:
    """Such as "United 2318", "the 1147" and "4090 card"."""
    tokens = reading.tokens
    before, after = tokens[run.first - 1], tokens[run.stop]
    joined = not tokens[run.first].after_pause
    proper = before.text[:1].isupper() and not before.after_pause
    if tokens[run.first].glued:
        return True
    if joined and (proper or before.word in ("the", "a", "an")) and len(run.groups) == 1:
        return True
    goes_on = after.word in grammar.FUNCTION_WORDS or any(
        words.at(tokens, run.stop) for words in (grammar.NAMING, cues.OPENING, cues.AFTER_CODES)
    )
    return after.shape is Shape.WORD and not (after.after_pause or goes_on)


def _is_a_price(reading: ParsedLine, run: DigitRun) -> bool:
    """Something "was 1349", or ends as prices do. A code is mostly spoken of in the present."""
    if len(run.groups) > 1 or not lookalikes.is_quantity(run):
        return False
    before = reading.tokens[grammar.FILLERS.skip_back(reading.tokens, run.first, 2) - 1].word
    subject = reading.tokens[max(run.first - _REACH, 0) : run.first]
    owned = any(token.word in _POSSESSIVES for token in subject)
    marked = run.digits == 4 and run.characters.endswith(("49", "75", "95", "99"))
    stated = before in ("is", "are", "'s") and marked and not owned
    return stated or before in ("was", "were", "wants", "want") or before in grammar.OBJECTS


def _sentence_around(reading: ParsedLine, run: DigitRun) -> tuple[int, int]:
    tokens, first, stop = reading.tokens, run.first, run.stop
    while first > max(run.first - _REACH, 0) and not tokens[first].after_stop:
        first -= 1
    while stop < min(run.stop + _REACH, reading.size) and not tokens[stop].after_pause:
        stop += 1
    return first, stop
