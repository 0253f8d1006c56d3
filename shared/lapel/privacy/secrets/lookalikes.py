"""Recognises the numbers of everyday life: prices, times, years, rooms, counting."""

import re
from collections.abc import Sequence
from itertools import pairwise

from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.secrets.runs import DigitRun
from lapel.privacy.secrets.tokens import Shape, Token
from lapel.privacy.secrets.words import cues, grammar, measures

_CLOCK = re.compile(r"[0-2]?\d:[0-5]\d")
_DATE = re.compile(
    r"(?:19|20)\d\d([-/.])[01]?\d\1[0-3]?\d(?!\d)|[0-3]?\d([-/.])[0-3]?\d\2(?:19|20)\d\d(?!\d)"
    r"|[0-3]?\d/[0-3]?\d(?:/\d\d)?$"
)
_AMOUNT = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d{1,3}(?:\.\d{3})+(?:,\d+)?|\d+\.\d+")
_PRICE = re.compile(r"(?<![\d.])\d+\.\d\d(?![\d.])")
_DOTTED = re.compile(r"[vV]?\d{1,3}(?:\.\d{1,5}){2,3}(?::\d+)?")
_NOTATION = re.compile(
    r"0x\w+|(?:19|20)\d\d(?:0\d|1[0-2])[0-3]\d|[0-3]?\d [0-3]?\d (?:19|20)\d\d"
    r"|\d{1,2}\.\d{3,8},? -?\d{1,3}\.\d{3,8}"
    r"|(?:[0-2]\d[0-5]\d ){2,20}[0-2]\d[0-5]\d|[A-Z]{2}\d{9}[A-Z]{2}"
)
"""Hexadecimal, dates with no marks, coordinates, a row of a timetable and a parcel's number."""
_TIMES_AND_PLACES = frozenset({"at", "for", "gate", "a", "an", "las", "um"})


def is_measure(line: ParsedLine, run: DigitRun) -> bool:
    """Whether its sign or unit makes it an amount or a time, whatever cue is near."""
    before, after = line.tokens[run.first], line.tokens[run.stop]
    if not measures.CURRENCY_SIGNS.isdisjoint(before.gap[-2:] + after.gap[:2]):
        return True
    if after.gap.startswith(("%", "°")):
        return True
    if after.word in ("by", "x") and line.tokens[run.stop + 1].shape is Shape.DIGITS:
        return run.digits <= 4 and len(run.groups) == 1
    last = run.groups[-1]
    if run.digits <= 4 and len(run.groups) == 2 and last.characters.lower() in measures.SUFFIXES:
        return not last.characters.isupper() or len(last.characters) > 1
    if run.sizes[:2] == (4, 1) and run.groups[1].characters == "s":
        return True
    if after.after_pause or not measures.UNITS.at(line.tokens, run.stop):
        return False
    # Nobody counts days digit by digit.
    return len(run.groups) < 4 and not (run.characters[0] == "0" and run.digits > 4)


def is_numbered(line: ParsedLine, run: DigitRun) -> bool:
    """Whether it is the public number or amount of the thing named before: "the rent is 1200"."""
    tokens = line.tokens
    if tokens[run.first].after_stop or (
        tokens[run.first].gap == ", " and tokens[run.first - 1].word not in ("number", "is")
    ):
        return False
    stop = grammar.FILLERS.skip_back(tokens, run.first, 3)
    stop = grammar.FILLERS.skip_back(tokens, grammar.COPULAS.skip_back(tokens, stop, 2), 2)
    thing = measures.NUMBERED.ending(tokens, stop) or measures.NUMBERED.ending(
        tokens, measures.NUMBER_SIGNS.skip_back(tokens, stop, 1)
    )
    return thing is not None and run.digits <= thing[1]


def is_everyday(line: ParsedLine, run: DigitRun) -> bool:
    """Whether it has an everyday meaning, which only a cue right beside it can overrule."""
    written = line.written(run.first, run.stop)
    return (
        is_measure(line, run)
        or is_numbered(line, run)
        or is_dated(line, run)
        or _is_counted(line, run)
        or (is_quantity(run) and measures.AMOUNTING.before(line.tokens, run.first))
        or (len(run.groups) <= 2 and _is_a_place(line, run))
        or _NOTATION.fullmatch(written) is not None
        or (run.digits <= 6 and _follows_preposition(line, run))
        or is_dotted(line, run)
    )


def is_dotted(line: ParsedLine, run: DigitRun) -> bool:
    """Whether it looks like a version or an IP address."""
    written, tokens = line.written(run.first, run.stop), line.tokens
    bare = tokens[run.first].after_pause or grammar.COPULAS.before(tokens, run.first)
    if line.heard and bare and run.digits <= 6:
        return False  # Whisper puts dots between dictated digits
    return _DOTTED.fullmatch(written) is not None and not is_phone_shaped(line, run)


def is_date(written: str) -> bool:
    return _DATE.fullmatch(written) is not None


def is_dated(line: ParsedLine, run: DigitRun) -> bool:
    tokens, written = line.tokens, line.written(run.first, run.stop)
    if _CLOCK.search(written) or _DATE.match(written):
        return True
    before = tokens[run.first - 1].word
    if run.digits <= 6 and (before in measures.MONTHS or tokens[run.stop].word in measures.MONTHS):
        return "may" not in (before, tokens[run.stop].word) or run.digits != 4
    if cues.ENTERING.before(tokens, run.first):
        # "Punch in 1984"
        return False
    return is_year(run) and measures.ROUGHLY.before(
        tokens, grammar.FILLERS.skip_back(tokens, run.first, 2)
    )


def is_quantity(run: DigitRun) -> bool:
    """Whether it is said or written as one number, and not dictated."""
    # Three groups of three are as often an ID number.
    thousands = run.sizes[0] <= 3 and set(run.sizes[1:]) == {3} and run.digits < 9
    whole = len(run.groups) == 1 or thousands
    return whole and run.numeric and run.characters[0] != "0" and run.digits <= 9


def is_year(run: DigitRun) -> bool:
    return run.numeric and run.digits == 4 and 1500 <= int(run.characters) < 2100


def is_recent_year(run: DigitRun) -> bool:
    """Whether it is a year from 1800 to 2060. An earlier one is seldom said without context."""
    return is_year(run) and 1800 <= int(run.characters) <= 2060


def ends_like_a_price(run: DigitRun) -> bool:
    return run.characters.endswith(("0", "25", "75", "95", "29", "49", "79", "99"))


def could_be_a_time(run: DigitRun) -> bool:
    """Such as "six thirty" or "0715"."""
    if not run.numeric or not 3 <= run.digits <= 4 or len(run.groups) > 3:
        return False
    hours, minutes = divmod(int(run.characters), 100)
    return hours < 24 and minutes < 60 and minutes % 5 == 0


def is_amount(line: ParsedLine, run: DigitRun) -> bool:
    """It is written as amounts are, with a decimal point or thousands separators."""
    written = line.written(run.first, run.stop)
    return bool(_AMOUNT.fullmatch(written) or _PRICE.search(written))


def is_series(run: DigitRun) -> bool:
    """Counting in even steps, or a list of years, round numbers or measurements of one size."""
    values = [int(group.characters[:9]) for group in run.groups if group.numeric]
    if len(values) < 2:
        return False
    if all(1500 <= value < 2100 for value in values):
        return True
    if all(value and value % 5 == 0 for value in values) and max(values) > 5:
        return True
    # Three groups of a secret are often of one size by chance, so they must be small too.
    ceiling = min(1.5 * min(values), 1000 if len(values) > 3 else 300)
    if len(values) >= 3 and 9 < min(values) < max(values) < ceiling:
        return True
    if _is_rising_list(values) or _is_range(values) or _is_timetable(values):
        return True
    steps = [later - earlier for earlier, later in pairwise(values)]
    if len(steps) < 2 or not steps[0] or max(values) > 200:
        return False
    restarts = sum(value == values[0] for value in values[1:])
    return sum(step != steps[0] for step in steps) <= min(restarts, len(steps) // 2)


def _is_rising_list(values: list[int]) -> bool:
    """Whether the values rise, as lottery numbers do and the digit pairs of a secret seldom do."""
    return len(values) >= 5 and values == sorted(values) and 10 < values[-1] < 100


def _is_timetable(values: list[int]) -> bool:
    """Such as "seven fifteen, seven forty five, eight"."""
    minutes = [value for value in values if value > 12]
    return len(minutes) * 3 >= len(values) > 3 and all(m % 5 == 0 and m < 60 for m in minutes)


def _is_range(values: list[int]) -> bool:
    """Such as "1201-1240"."""
    return len(values) == 2 and values[0] > 99 and 0 < values[1] - values[0] < 100


def is_a_draw(run: DigitRun) -> bool:
    """Five to seven different small numbers, as a lottery draws them."""
    if not run.numeric or max(run.sizes) > 2:
        return False
    values = {int(group.characters) for group in run.groups}
    small = sum(value < 10 for value in values)
    return 5 <= len(values) == len(run.groups) <= 7 and max(values) < 70 and small <= 3


def is_isbn(run: DigitRun) -> bool:
    return run.numeric and run.digits == 13 and run.characters.startswith(("978", "979"))


def is_phone_shaped(line: ParsedLine, run: DigitRun) -> bool:
    if not run.numeric or not 7 <= run.digits <= 15:
        return False
    if line.tokens[run.first].gap.endswith(("+", "+(")) or (
        line.tokens[run.first - 1].word == "plus" and run.digits >= 10
    ):
        return True
    if run.sizes in ((3, 3, 4), (1, 3, 3, 4), (3, 4, 4)):
        return True
    if run.sizes == (3, 4):
        return line.tokens[run.groups[1].first].gap == "-" and not run.characters.endswith("00")
    return run.characters[0] == "0" and 10 <= run.digits <= 12


def _follows_preposition(line: ParsedLine, run: DigitRun) -> bool:
    tokens = line.tokens
    if tokens[run.first].after_pause:
        return False
    before = tokens[run.first - 1].word
    if cues.ENTERING.before(tokens, run.first) or (tokens[run.first - 2].word, before) == (
        "it",
        "in",
    ):
        return False
    if line.heard and before in ("for", "to") and _is_no_sum(run):
        return False  # the first digit, taken for a word
    return before in _TIMES_AND_PLACES or measures.ROUGHLY.before(tokens, run.first)


def _is_no_sum(run: DigitRun) -> bool:
    """Whether it is too long for a time or a year, and too exact for a price."""
    return run.digits >= 5 and run.characters[-1] not in "05" and not ends_like_a_price(run)


def _is_a_place(line: ParsedLine, run: DigitRun) -> bool:
    """Such as "locker 1142"."""
    tokens = line.tokens
    return tokens[run.first - 1].word in cues.PLACES and not tokens[run.first].after_pause


def _is_counted(line: ParsedLine, run: DigitRun) -> bool:
    """Whether a plural follows: "300 chairs"."""
    short = run.digits <= 6 and len(run.groups) <= 2
    return (short or is_quantity(run)) and is_plural(line.tokens, run.stop)


def is_plural(tokens: Sequence[Token], index: int) -> bool:
    """Whether the token is a plural that names what the number before it counts."""
    token = tokens[index]
    return (
        token.shape is Shape.WORD
        and not token.after_pause
        and token.word.endswith("s")
        and token.word not in grammar.FUNCTION_WORDS
        and not grammar.NAMING.at(tokens, index)
        and token.word not in ("gets", "lets", "disarms", "press", "turns", "expires", "cheers")
    )
