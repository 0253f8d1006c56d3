"""Finds short heard numbers with no everyday explanation. Whisper loses cues more than digits."""

from lapel.privacy.secrets import lookalikes
from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.secrets.runs import DigitRun
from lapel.privacy.secrets.tokens import Shape
from lapel.privacy.secrets.words import cues, grammar, measures

_REACH = 10
_POSSESSIVES = frozenset({"my", "your", "his", "her"})
_OF_QUANTITIES = (measures.NUMBERED, measures.AMOUNTING, measures.QUANTITIES)


def is_unexplained(line: ParsedLine, run: DigitRun) -> bool:
    """Whether neither its form, its neighbours nor its sentence make it an everyday number."""
    if not run.numeric or _is_part_of_a_name(line, run):
        return False
    if _is_oddly_grouped(line, run):
        return True
    if lookalikes.is_amount(line, run) and not _is_too_precise(line, run):
        return False
    small = run.digits <= 5 or max(int(group.characters) for group in run.groups) < 200
    if len(run.groups) == 2 and small and not _is_too_precise(line, run):
        return False  # a score, or two numbers
    if _is_a_price(line, run):
        return False
    first, stop = _sentence_around(line, run)
    return not any(words.within(line.tokens, first, stop) for words in _OF_QUANTITIES)


def _is_oddly_grouped(line: ParsedLine, run: DigitRun) -> bool:
    """Whether it is grouped as no score, range or amount is: "5-813", "36-14-8"."""
    gaps = {line.tokens[group.first].gap for group in run.groups[1:]}
    spaced = gaps == {" "} and run.sizes == (1, 3)
    if gaps != {"-"} and not spaced:
        return False
    return len(run.groups) > 2 or abs(run.sizes[0] - run.sizes[1]) > 1


def _is_too_precise(line: ParsedLine, run: DigitRun) -> bool:
    """Whether it has three decimals, which speech seldom does. Whisper makes "5.926" of a code."""
    return len(run.groups) == 2 and "." in line.written(run.first, run.stop) and run.sizes[1] > 2


def _is_part_of_a_name(line: ParsedLine, run: DigitRun) -> bool:
    """Such as "United 2318", "the 1147" and "4090 card"."""
    tokens = line.tokens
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


def _is_a_price(line: ParsedLine, run: DigitRun) -> bool:
    """Whether it is a price by its ending or its verb ("was 1349"). A code mostly "is"."""
    if len(run.groups) > 1 or not lookalikes.is_quantity(run):
        return False
    before = line.tokens[grammar.FILLERS.skip_back(line.tokens, run.first, 2) - 1].word
    subject = line.tokens[max(run.first - _REACH, 0) : run.first]
    owned = any(token.word in _POSSESSIVES for token in subject)
    marked = run.digits == 4 and run.characters.endswith(("49", "75", "95", "99"))
    stated = before in ("is", "are", "'s") and marked and not owned
    return stated or before in ("was", "were", "wants", "want") or before in grammar.OBJECTS


def _sentence_around(line: ParsedLine, run: DigitRun) -> tuple[int, int]:
    tokens, first, stop = line.tokens, run.first, run.stop
    while first > max(run.first - _REACH, 0) and not tokens[first].after_stop:
        first -= 1
    while stop < min(run.stop + _REACH, line.size) and not tokens[stop].after_pause:
        stop += 1
    return first, stop
