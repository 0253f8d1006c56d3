"""What each kind of number looks like, and how the vault writes it."""

from lapel.privacy.secrets import lookalikes
from lapel.privacy.secrets.cues import Cue, Strength
from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.secrets.runs import DigitRun
from lapel.privacy.secrets.unexplained import is_unexplained
from lapel.privacy.secrets.words import cues, grammar, measures
from lapel.types.secret_labels import Label

CODES = frozenset(
    {
        Label.PIN,
        Label.DOOR_CODE,
        Label.ALARM_CODE,
        Label.SAFE_CODE,
        Label.LOCK_CODE,
        Label.ONE_TIME_CODE,
        Label.CODE,
        Label.CARD_SECURITY_CODE,
        Label.PASSWORD,
        Label.WIFI_PASSWORD,
        Label.PASSPHRASE,
    }
)
"""Secrets that are keyed in, and may be short."""

FULL_LENGTH = {
    Label.CARD_NUMBER: 16,
    Label.BANK_ACCOUNT: 22,
    Label.PHONE_NUMBER: 10,
    Label.ID_NUMBER: 9,
    Label.PASSPORT_NUMBER: 9,
    Label.NUMBER: 16,
    Label.ONE_TIME_CODE: 6,
    Label.CARD_SECURITY_CODE: 3,
}
"""With fewer characters than this, more may follow. Other codes are complete with four."""

_LEADING_UP = (grammar.LEAD_INS, cues.ENTERING, cues.LOCKED)
_LONGEST_PIN = 12
_UNEXPLAINED = 8
"""So many digits are masked even with no cue."""


def fits(line: ParsedLine, run: DigitRun, cue: Cue, *, afar: bool = False) -> bool:
    """Has the run the length and the look of what the cue announces?"""
    size = len(run.characters)
    # What ends a turn may go on in the next one.
    open_ended = run.stop == line.size and cue.strength is Strength.NAMED
    if cue.label is Label.RECOVERY_PHRASE:
        return False
    garbled = run.stop == line.size and line.heard and cue.label in CODES
    if (open_ended or garbled) and line.runs_on and not cue.implied:
        return True
    if cue.label is Label.API_KEY:
        return size >= 8
    if cue.label is Label.CARD_SECURITY_CODE:
        return run.numeric and 3 <= size <= 6
    if cue.label not in CODES:
        return _fits_a_long_number(line, run, cue, afar=afar, open_ended=open_ended)
    if size == 2:
        return open_ended and not afar and len(run.groups) == 2 and run.numeric
    # "The lock is 917", but not "the lock is 12.99".
    lock = not afar and line.tokens[cue.stop - 1].word.endswith("lock")
    priced = lookalikes.ends_like_a_price(run) or (len(run.groups) > 1 and not line.heard)
    return _fits_a_code(run, cue, on_a_dial=lock and not priced)


def _fits_a_code(run: DigitRun, cue: Cue, *, on_a_dial: bool) -> bool:
    size = len(run.characters)
    if cue.label is Label.CODE and not run.spoken and _holds_a_word(run):
        return False
    if cue.label is Label.PIN and not run.numeric and size > _LONGEST_PIN:
        return False
    dialled = cue.label is Label.LOCK_CODE and run.spoken and run.sizes != (1, 2)
    short = run.numeric and (cue.strength is Strength.NAMED or dialled or on_a_dial)
    return size >= (3 if short else 4) and run.digits >= 2


def _fits_a_long_number(
    line: ParsedLine, run: DigitRun, cue: Cue, *, afar: bool, open_ended: bool
) -> bool:
    terse = cue.strength is Strength.TERSE
    if terse and lookalikes.is_quantity(run) and run.digits < _UNEXPLAINED and len(run.groups) == 1:
        # "Wire 250000 by noon" and "the account is 482913 in the red" are sums.
        return run.digits >= 6 and line.tokens[run.stop].after_pause
    lettered = len(run.characters) >= 7 and run.digits >= 3 and cue.label is not Label.PHONE_NUMBER
    if run.digits >= 6 or lettered:
        return not lookalikes.is_amount(line, run) or not run.characters.endswith("00")
    if not afar and cue.label is not Label.NUMBER and _is_called_a_number(line, cue):
        return is_distinctive(run) or (open_ended and run.digits == 3)
    if not afar and not terse and cue.label is Label.ID_NUMBER and is_distinctive(run):
        return True
    if cue.label is Label.CARD_NUMBER:
        return open_ended and afar and run.digits == 4 and is_distinctive(run)
    return open_ended and run.digits >= 3 and len(run.groups) >= 3


def _holds_a_word(run: DigitRun) -> bool:
    """Whether the run has a word in it, as shops' codes do ("FREESHIP50") and locks' do not."""
    return any(not group.numeric and len(group.characters) > 3 for group in run.groups)


def is_distinctive(run: DigitRun) -> bool:
    """Whether it looks like a code: dictated, or neither round nor a year."""
    if not 4 <= run.digits <= 20 or len(run.characters) > run.digits + 2:
        return False
    if not run.numeric and not (run.spoken or run.characters.isupper()):
        return False
    dictated = run.sizes.count(1) >= 3
    rounded = run.characters.endswith(("00", "50") if run.digits < 6 else "00")
    return dictated or not (lookalikes.is_recent_year(run) or rounded)


def _is_called_a_number(line: ParsedLine, cue: Cue) -> bool:
    tokens = line.tokens
    return measures.NUMBER_SIGNS.before(tokens, cue.stop) or measures.NUMBER_SIGNS.at(
        tokens, cue.stop
    )


def label_by_shape(line: ParsedLine, run: DigitRun) -> Label | None:
    """What a run is when no cue says so. Speech recognition loses cues more often than digits."""
    if _is_iban(run):
        return Label.BANK_ACCOUNT
    if run.digits < 4 or lookalikes.is_everyday(line, run) or lookalikes.is_isbn(run):
        return None
    if lookalikes.is_phone_shaped(line, run) and not _is_listed(line, run, reach=2):
        return Label.PHONE_NUMBER
    if run.numeric and run.sizes == (3, 2, 4):
        return Label.ID_NUMBER
    card = run.numeric and 15 <= run.digits <= 16 and run.characters[0] in "3456"
    reach = 9 if run.digits > 6 and not card else 4
    if lookalikes.is_series(run) or _is_listed(line, run, reach=reach):
        return None
    if card:
        return Label.CARD_NUMBER
    if run.digits >= _UNEXPLAINED:
        return Label.NUMBER if _is_one_number(line, run) else None
    dictated = run.numeric and set(run.sizes) <= {1, 2} and run.sizes.count(1) >= 4
    doubled = line.tokens[run.first].word in ("double", "triple") and run.numeric
    # "United four four one seven" belongs to the word before it, unless that is a garbled cue.
    free = line.heard or _leads_up(line, run)
    if doubled or (dictated and free and _is_evenly_parted(line, run)):
        return Label.NUMBER
    lost = line.heard and is_distinctive(run) and _is_evenly_parted(line, run)
    return Label.NUMBER if lost and is_unexplained(line, run) else None


def _leads_up(line: ParsedLine, run: DigitRun) -> bool:
    """Whether what comes before the run only introduces it, without saying what it is."""
    before = line.tokens[run.first - 1]
    return (
        line.tokens[run.first].after_pause
        or not before.word.isascii()
        or before.word in grammar.FUNCTION_WORDS
        or any(each.before(line.tokens, run.first) for each in _LEADING_UP)
    )


def _is_iban(run: DigitRun) -> bool:
    text = run.characters
    if len(text) - run.digits > 8:
        return False
    return 15 <= len(text) <= 34 and text[:2].isalpha() and text[2:4].isdigit() and run.digits >= 12


def _is_listed(line: ParsedLine, run: DigitRun, *, reach: int) -> bool:
    """Whether a thing with a public number was just named: "the tracking number for it is…"."""
    first = run.first
    while run.first - first < reach and first > 0 and not line.tokens[first].after_stop:
        first -= 1
    return run.digits <= public_digits(line, first, run.first)


def public_digits(line: ParsedLine, first: int, stop: int) -> int:
    """The most digits in the public number of a thing named in `tokens[first:stop]`, or 0."""
    things = (measures.NUMBERED.starting(line.tokens, i) for i in range(max(first, 0), stop))
    return max((thing[1] for thing in things if thing), default=0)


def _is_evenly_parted(line: ParsedLine, run: DigitRun) -> bool:
    """Whether the groups are spaced as dictation is, and not as scores ("6-4, 6-3") or ranges."""
    gaps = [line.tokens[group.first].gap for group in run.groups[1:]]
    words = {line.tokens[group.first].word for group in run.groups}
    paired = (
        len(gaps) > 2
        and len(set(gaps)) > 1
        and len(set(gaps[::2])) == 1
        and len(set(gaps[1::2])) == 1
    )
    paired = paired and {gap.strip() for gap in gaps} != {"."}
    return not paired and "to" not in words and "/" not in gaps


def _is_one_number(line: ParsedLine, run: DigitRun) -> bool:
    """Whether the run is not an amount, a list, or part of a name or a link."""
    opening = line.tokens[run.first]
    in_a_name = opening.glued and opening.gap not in (":", "=", "")
    if in_a_name or len(run.characters) > run.digits + 4:
        return False
    if lookalikes.is_amount(line, run):
        return line.heard and run.digits >= 10 and not run.characters.endswith("000")
    if len(run.groups) == 1:
        return not run.characters.endswith("000" if lookalikes.is_quantity(run) else "0000")
    gaps = {line.tokens[group.first].gap for group in run.groups[1:]}
    if lookalikes.is_a_draw(run) and "-" not in gaps and not line.heard:
        return False
    if max(run.sizes) == 1:
        return run.digits >= 10 or _is_evenly_parted(line, run)
    return ", " not in gaps or max(run.sizes) >= 4 or (line.heard and run.digits >= 10)


def value_of(line: ParsedLine, run: DigitRun, label: Label) -> str:
    """The value for the vault. Typed numbers and dial stops (36-24-8) keep their separators."""
    characters = run.characters
    half = len(characters) // 2
    said_twice = half >= 4 and characters[:half] == characters[half:] and len(run.groups) > 1
    if label in CODES and said_twice:
        return characters[:half]
    if line.heard or run.spoken:
        return characters
    grouped = len(run.groups) < 3 or max(run.sizes) == 1
    if label in CODES and run.numeric and grouped:
        return characters
    return line.written(run.first, run.stop)
