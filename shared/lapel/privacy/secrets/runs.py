"""Joins digits, number words and spelled letters into the runs that a secret could be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lapel.privacy.secrets.numerals import Numeral
from lapel.privacy.secrets.tokens import Shape, Token
from lapel.privacy.secrets.words import cues, grammar, measures, numbers, streets

_JOINING_GAPS = frozenset(
    ("", "-", "–", "‑", ".", ",", "/", ")", "(", ")-", "、", "，", "...", "…")
)
_LONGEST_LETTERS = 5


@dataclass(frozen=True, slots=True)
class DigitGroup:
    """Digits or letters that were said or written as one, at `tokens[first:stop]`."""

    first: int
    stop: int
    characters: str
    spoken: bool = False

    @property
    def numeric(self) -> bool:
        return self.characters.isdigit()


@dataclass(frozen=True, slots=True)
class DigitRun:
    """Groups in a row, at least one of them digits: "48-21", "double seven oh two", "X 4729"."""

    groups: tuple[DigitGroup, ...]
    first: int
    stop: int
    characters: str
    digits: int

    @classmethod
    def of(cls, groups: Sequence[DigitGroup]) -> "DigitRun":
        characters = "".join([group.characters for group in groups])
        digits = sum(map(str.isdigit, characters))
        return cls(tuple(groups), groups[0].first, groups[-1].stop, characters, digits)

    @property
    def numeric(self) -> bool:
        return self.digits == len(self.characters)

    @property
    def spoken(self) -> bool:
        return any(group.spoken for group in self.groups)

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(group.characters) for group in self.groups)


def find_runs(tokens: Sequence[Token], numerals: Mapping[int, Numeral]) -> list[DigitRun]:
    runs: list[DigitRun] = []
    row: list[DigitGroup] = []
    index = 0
    while numerals and index < len(tokens) - 1:
        group = _group_at(tokens, numerals, index)
        if group is None:
            index += 1
            continue
        if row and (bridge := _bridge(tokens, row, group)) is not None:
            row += bridge
        elif row:
            runs += _tidy(tokens, row)
            row = []
        row.append(group)
        index = group.stop
    return runs + _tidy(tokens, row)


def letter_at(tokens: Sequence[Token], index: int) -> DigitGroup | None:
    """A spelled letter: "B", "capital B", "bravo" or "B as in Boston"."""
    first, case = index, None
    if found := numbers.CASE_WORDS.starting(tokens, index):
        index, case = found
    token = tokens[index]
    if token.word in numbers.RADIO_ALPHABET:
        letter = token.text[0]
    elif len(token.word) == 1 and token.shape is Shape.WORD and token.word.isascii():
        letter = token.text
    else:
        return None
    stop = index + 1
    if [t.word for t in tokens[stop : stop + 2]] == ["as", "in"] and stop + 3 < len(tokens):
        stop += 3
    if case is not None:
        letter = letter.upper() if case == "upper" else letter.lower()
    return DigitGroup(first, stop, letter, spoken=stop - first > 1 or len(token.word) > 1)


def _group_at(
    tokens: Sequence[Token], numerals: Mapping[int, Numeral], index: int
) -> DigitGroup | None:
    token = tokens[index]
    if numeral := numerals.get(index):
        spoken = token.shape is not Shape.DIGITS
        return DigitGroup(index, numeral.stop, numeral.digits, spoken)
    if token.shape is not Shape.WORD or not token.text.isascii() or not token.text.isalpha():
        return None
    if letter := letter_at(tokens, index):
        return letter
    attached = _attached(tokens, index) or _attached(tokens, index + 1)
    shouted = token.text.isupper() and len(token.text) <= _LONGEST_LETTERS
    if not (attached or shouted) or cues.NAMES.at(tokens, index) or cues.TERSE.at(tokens, index):
        return None
    if not attached and _is_a_word(tokens, index):
        return None
    return DigitGroup(index, index + 1, token.text)


def _attached(tokens: Sequence[Token], index: int) -> bool:
    """Whether a digit and a letter touch just before `index`."""
    return not tokens[index].gap and Shape.DIGITS in (tokens[index].shape, tokens[index - 1].shape)


def _is_a_word(tokens: Sequence[Token], index: int) -> bool:
    """Whether a token in capitals is an ordinary word, as on signs, and not part of a code."""
    return (
        tokens[index].word in grammar.FUNCTION_WORDS
        or measures.NUMBERED.at(tokens, index)
        or cues.LOCKED.at(tokens, index)
        or (len(tokens[index].word) > 2 and streets.STREETS_FIRST.at(tokens, index))
    )


def _bridge(
    tokens: Sequence[Token], row: list[DigitGroup], group: DigitGroup
) -> list[DigitGroup] | None:
    """What links `group` to the row (a misheard digit, mostly nothing), or None if nothing does."""
    last = row[-1]
    between = group.first - last.stop
    if between == 0:
        return [] if _joins(tokens, row, group) else None
    if between > 3 or any("\n" in token.gap for token in tokens[last.stop : group.first + 1]):
        return None
    if numbers.BETWEEN_GROUPS.skip(tokens, last.stop) == group.first:
        return [] if last.numeric or group.numeric else None
    # "Two seven, wait, nine three". After a whole code, "sorry" begins a correction instead.
    halfway = sum(len(each.characters) for each in row) < 4 and len(row) > 1 and last.spoken
    if halfway and group.spoken and grammar.FILLERS.skip(tokens, last.stop) == group.first:
        return []
    if between == 1 and tokens[last.stop].word == "and":
        # Whisper writes the letter N as "and".
        if not row[0].numeric and last.numeric and len(group.characters) > 2 and not group.numeric:
            return [DigitGroup(last.stop, group.first, "N", spoken=True)]
        pairs = last.numeric and group.numeric and len(last.characters + group.characters) <= 4
        remainder = last.characters.endswith("000") and len(group.characters) <= 2 and group.numeric
        return [] if (pairs and len(row) > 1) or remainder else None
    digit = numbers.SOUND_ALIKES.get(tokens[last.stop].word)
    if between == 1 and digit and last.numeric and group.numeric:
        sizes = len(last.characters), len(group.characters)
        if min(sizes) == 1 and max(sizes) <= 2:
            return [DigitGroup(last.stop, group.first, digit, spoken=True)]
    if between == 1 and digit and len(last.characters) == 1 and len(group.characters) > 3:
        # "X for 829173", but not "a to 5000" or "plan B for 2026"
        spelled = last.characters not in "aAiI" and grammar.COPULAS.before(tokens, row[0].first)
        if spelled and group.numeric and cues.NAMES.within(tokens, row[0].first - 5, row[0].first):
            return [DigitGroup(last.stop, group.first, digit, spoken=True)]
    return None


def _joins(tokens: Sequence[Token], row: list[DigitGroup], group: DigitGroup) -> bool:
    token, last = tokens[group.first], row[-1]
    mark = token.gap.strip(" ")
    if token.gap == ":":
        return True
    if mark not in _JOINING_GAPS or len(token.gap) > 4:
        return False
    if not token.after_pause:
        return True
    if last.numeric != group.numeric:
        return len(last.characters) == len(group.characters) == 1
    if token.after_stop:
        return max(len(last.characters), len(group.characters)) <= 2 or (
            len(last.characters) == len(group.characters) <= 4
        )
    return max(len(last.characters), len(group.characters)) <= 8


def _tidy(tokens: Sequence[Token], row: list[DigitGroup]) -> list[DigitRun]:
    """Drops the words that only look like part of the run, and parts it from its neighbours."""
    first, stop = 0, len(row)
    while first < stop and _stray_opening(tokens, row, first):
        first += 1
    while first < stop and _stray_ending(tokens, row[stop - 1]):
        stop -= 1
    row = row[first:stop]
    row = _with_misheard_ends(tokens, row) if row else row
    parts = [row]
    if len(row) > 1 and measures.UNITS.at(tokens, row[-1].stop):
        # "4821, 5 minutes from here"
        last, previous = tokens[row[-1].first], tokens[row[-2].first]
        set_apart = last.after_pause and not previous.gap.startswith(",")
        if set_apart or (len(row[-2].characters) >= 4 and last.gap.endswith(" ")):
            parts = [row[:-1], row[-1:]]
    return [DigitRun.of(part) for part in parts if any(group.numeric for group in part)]


def _with_misheard_ends(tokens: Sequence[Token], row: list[DigitGroup]) -> list[DigitGroup]:
    """Restores the fourth digit of "the PIN is for 821" and "the PIN is 481 to"."""
    size = sum(len(group.characters) for group in row)
    first, stop = row[0].first, row[-1].stop
    alike = [numbers.SOUND_ALIKES.get(token.word) for token in tokens[max(first - 2, 0) : first]]
    half = size == 2 and len(alike) == 2 and all(alike) and all(group.numeric for group in row)
    # "For for eight two" is not English, so both words are digits. "To for" may be English.
    if half and (alike[0] == alike[1] or first == 2 or grammar.LEAD_INS.before(tokens, first - 2)):
        return [DigitGroup(first - 2, first, "".join(map(str, alike)), spoken=True), *row]
    # A run of over three digits may be complete, so it needs a cue: not "the pass is for 2026".
    last = tokens[stop].after_pause or tokens[stop].word in grammar.FUNCTION_WORDS
    cued = size > 3 and last and cues.NAMES.within(tokens, first - 5, first)
    dated = size == 4 and row[0].characters.startswith(("19", "20"))
    if not all(group.numeric for group in row) or not (size == 3 or (cued and not dated)):
        return row
    digit = numbers.SOUND_ALIKES.get(tokens[first - 1].word)
    no_grammar = tokens[first - 1].word not in grammar.FUNCTION_WORDS
    opening = first == 1 and (no_grammar or tokens[stop].shape is Shape.END)
    if digit and (opening or grammar.LEAD_INS.before(tokens, first - 1)):
        return [DigitGroup(first - 1, first, digit, spoken=True), *row]
    digit = numbers.SOUND_ALIKES.get(tokens[stop].word)
    if digit and size == 3 and tokens[stop + 1].after_pause and tokens[stop].word != "too":
        return [*row, DigitGroup(stop, stop + 1, digit, spoken=True)]
    return row


def _stray_opening(tokens: Sequence[Token], row: list[DigitGroup], index: int) -> bool:
    token = tokens[row[index].first]
    following = tokens[row[index].stop]
    if token.word == "oh":
        # "Oh, seven seven four one" opens with a sigh, and "oh, seven, seven, four" with a zero.
        listed = index + 2 < len(row) and tokens[row[index + 2].first].after_pause
        return following.after_pause and not listed
    if token.text in ("a", "I", "i", "o", "e", "y", "é"):
        spelled = index + 1 < len(row) and not row[index + 1].numeric
        return not (spelled or following.glued or token.text == "o")
    return cues.NAMES.before(tokens, row[index].stop) and not row[index].numeric


def _stray_ending(tokens: Sequence[Token], group: DigitGroup) -> bool:
    token = tokens[group.first]
    if group.numeric:
        return token.word == "oh" and token.after_pause and not tokens[group.stop].after_pause
    if not token.gap:
        return False
    if measures.UNITS.at(tokens, group.first) and len(token.word) > 1:
        return True
    is_word = token.text in ("a", "A", "I", "i", "e", "y", "hotel", "Hotel", "p")
    return is_word and not tokens[group.stop].after_pause
