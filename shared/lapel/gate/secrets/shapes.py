"""What each kind of number looks like, and how the vault writes it."""

from lapel.gate.secrets import lookalikes
from lapel.gate.secrets.cues import Cue, Strength
from lapel.gate.secrets.findings import Label
from lapel.gate.secrets.reading import Reading
from lapel.gate.secrets.runs import Run
from lapel.gate.secrets.words import measures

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

_UNEXPLAINED = 8
"""So many digits are masked even with no cue."""


def fits(reading: Reading, run: Run, cue: Cue, *, afar: bool = False) -> bool:
    """Is the run long enough to be what the cue announces?"""
    size = len(run.characters)
    terse = cue.strength is Strength.TERSE
    # What ends a turn may go on in the next one.
    open_ended = run.stop == reading.size and not terse
    if cue.label is Label.RECOVERY_PHRASE:
        return False
    if cue.label is Label.API_KEY:
        return size >= 8
    if cue.label is Label.CARD_SECURITY_CODE:
        return run.numeric and 3 <= size <= 6
    if cue.label in CODES:
        if size == 2:
            return open_ended and not afar and len(run.groups) == 2 and run.numeric
        dictated = run.spoken and cue.label is Label.LOCK_CODE and run.sizes != (1, 2)
        return (
            size >= (4 if terse and not dictated else 3)
            and (run.numeric or size >= 4)
            and run.digits >= 2
        )
    if run.digits >= 6 or (size >= 7 and run.digits >= 3 and cue.label is not Label.PHONE_NUMBER):
        return not lookalikes.is_amount(reading, run) or not run.characters.endswith("00")
    if not afar and cue.label is not Label.NUMBER and _is_called_a_number(reading, cue):
        return is_distinctive(run) or (open_ended and run.digits == 3)
    if not afar and not terse and cue.label is Label.ID_NUMBER and is_distinctive(run):
        return True
    if cue.label is Label.CARD_NUMBER:
        return open_ended and run.digits == 4 and not lookalikes.is_year(run) and afar
    return open_ended and run.digits >= 3 and len(run.groups) >= 3


def is_distinctive(run: Run) -> bool:
    """It has the look of a code: dictated, or neither round nor a year."""
    if not 4 <= run.digits <= 20 or len(run.characters) > run.digits + 2:
        return False
    if not run.numeric and not (run.spoken or run.characters.isupper()):
        return False
    dictated = run.sizes.count(1) >= 3
    return dictated or not (lookalikes.is_year(run) or run.characters.endswith(("00", "50")))


def _is_called_a_number(reading: Reading, cue: Cue) -> bool:
    tokens = reading.tokens
    return measures.NUMBER_SIGNS.before(tokens, cue.stop) or measures.NUMBER_SIGNS.at(
        tokens, cue.stop
    )


def label_by_shape(reading: Reading, run: Run) -> Label | None:
    """What a run is when no cue says so. Speech recognition loses cues more often than digits."""
    if _is_iban(run):
        return Label.BANK_ACCOUNT
    if run.digits < 4 or lookalikes.is_everyday(reading, run):
        return None
    if lookalikes.is_phone_shaped(reading, run) and not _is_listed(reading, run, reach=3):
        return Label.PHONE_NUMBER
    if run.numeric and run.sizes == (3, 2, 4):
        return Label.ID_NUMBER
    if lookalikes.is_series(run) or _is_listed(reading, run, reach=7 if run.digits > 6 else 2):
        return None
    if run.numeric and 15 <= run.digits <= 16 and run.characters[0] in "3456":
        return Label.CARD_NUMBER
    if run.digits >= _UNEXPLAINED:
        return Label.NUMBER if _is_one_number(reading, run) else None
    dictated = run.numeric and set(run.sizes) <= {1, 2} and run.sizes.count(1) >= 4
    doubled = reading.tokens[run.first].word in ("double", "triple") and run.numeric
    return Label.NUMBER if doubled or (dictated and _is_evenly_parted(reading, run)) else None


def _is_iban(run: Run) -> bool:
    text = run.characters
    if len(text) - run.digits > 8:
        return False
    return 15 <= len(text) <= 34 and text[:2].isalpha() and text[2:4].isdigit() and run.digits >= 12


def _is_listed(reading: Reading, run: Run, *, reach: int) -> bool:
    """Something with a public number was named just before: "the tracking number for it is…"."""
    first = run.first
    while run.first - first < reach and first > 0 and not reading.tokens[first].after_stop:
        first -= 1
    things = (measures.NUMBERED.starting(reading.tokens, i) for i in range(first, run.first))
    return any(thing is not None and run.digits <= thing[1] for thing in things)


def _is_evenly_parted(reading: Reading, run: Run) -> bool:
    """Scores come in pairs ("6-4, 6-3") and ranges have a "to"; dictated digits have neither."""
    gaps = [reading.tokens[group.first].gap for group in run.groups[1:]]
    words = {reading.tokens[group.first].word for group in run.groups}
    paired = len(set(gaps)) > 1 and len(set(gaps[::2])) == 1 and len(set(gaps[1::2])) == 1
    return not paired and "to" not in words and "/" not in gaps


def _is_one_number(reading: Reading, run: Run) -> bool:
    """It is not an amount, a list, or part of a name or a link."""
    opening = reading.tokens[run.first]
    in_a_name = opening.glued and opening.gap not in (":", "=", "")
    if in_a_name or len(run.characters) > run.digits + 4:
        return False
    if lookalikes.is_amount(reading, run):
        return reading.heard and run.digits >= 10 and not run.characters.endswith("000")
    if len(run.groups) == 1:
        return not run.characters.endswith("0000")
    gaps = {reading.tokens[group.first].gap for group in run.groups[1:]}
    if max(run.sizes) == 1:
        return run.digits >= 10 or _is_evenly_parted(reading, run)
    return ", " not in gaps or max(run.sizes) >= 4 or (reading.heard and run.digits >= 10)


def value_of(reading: Reading, run: Run, label: Label) -> str:
    """Typed numbers keep their form, and so do the stops of a dial: 36-24-8. Others are joined."""
    characters = run.characters
    half = len(characters) // 2
    said_twice = half >= 4 and characters[:half] == characters[half:] and len(run.groups) > 1
    if label in CODES and said_twice:
        return characters[:half]
    if reading.heard or run.spoken:
        return characters
    grouped = len(run.groups) < 3 or max(run.sizes) == 1
    if label in CODES and run.numeric and grouped:
        return characters
    return reading.written(run.first, run.stop)
