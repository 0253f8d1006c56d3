"""Finds the words that announce a secret, and works out which kind they announce."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from enum import IntEnum

from lapel.privacy.secrets.tokens import Shape, Token
from lapel.privacy.secrets.words import cues, grammar, measures
from lapel.types.inputs import Origin
from lapel.types.secret_labels import Label

_VAGUE = frozenset({Label.CODE, Label.PASSWORD, Label.PIN, Label.LOCK_CODE, Label.DOOR_CODE})
WORDY = frozenset(
    {Label.PASSWORD, Label.PASSPHRASE, Label.WIFI_PASSWORD, Label.RECOVERY_PHRASE, Label.API_KEY}
)
_COMPLETE = frozenset({Label.PIN, Label.CARD_SECURITY_CODE, Label.ONE_TIME_CODE, Label.ID_NUMBER})
_CARD_WORDS = frozenset({"card", "visa", "mastercard", "amex", "back", "expiry", "expires"})
_EVERYDAY = frozenset({"code", "codes", "pin", "pins", "combo", "combination"})
_OWNED = frozenset({"my", "his", "her", "our", "secret", "security", "house", "room"})
_TOPIC_REACH = 10
_QUALIFIER_REACH = 7
_ENTERING_REACH = 14
_SIMILAR = 0.8
_PASS = "[pbf]a(?:ss?|th|us)(?:t|ed?)?"
_SOUNDS = {
    Label.PASSWORD: re.compile(rf"{_PASS}(?:wh?|b)[aeiou]+[rl]?[dt]h?s?"),
    Label.PASSPHRASE: re.compile(rf"{_PASS}(?:ph|f)r[aeiy]+[szc]e?s?"),
    Label.PIN: re.compile(rf"{_PASS}[ckg]o[aeu]?l?[dt]e?s?"),
}
"""How the long cues sound, however they are spelled: "past what", "pass frays", "pascote"."""


class Strength(IntEnum):
    TERSE = 1
    """An everyday or misheard word, which needs its value straight after it."""
    NAMED = 2


@dataclass(frozen=True, slots=True)
class Cue:
    """The words at `tokens[first:stop]` say that a secret of this kind is near."""

    first: int
    stop: int
    label: Label
    strength: Strength
    wordy: bool = False
    """Its value may be made of words, as a password's may."""
    implied: bool = False
    """It names the lock ("the garage") and not the secret."""


def find_cues(tokens: Sequence[Token], origin: Origin) -> list[Cue]:
    found: list[Cue] = []
    index = 0
    while index < len(tokens) - 1:
        harmless = cues.HARMLESS.starting(tokens, index)
        cue = None if harmless else _named(tokens, index, origin) or _implied(tokens, index, origin)
        if cue is not None and found and _completes(found[-1], cue):
            found[-1] = replace(found[-1], stop=cue.stop)
        elif cue is not None:
            found.append(cue)
        index = cue.stop if cue else harmless[0] if harmless else index + 1
    return found


def _completes(earlier: Cue, cue: Cue) -> bool:
    """Whether `cue` only extends the one before, as "code" does in "CVV code"."""
    named = earlier.strength is Strength.NAMED and not earlier.implied
    return (
        named
        and cue.label is Label.CODE
        and earlier.stop == cue.first
        and earlier.label in _COMPLETE
    )


def _named(tokens: Sequence[Token], first: int, origin: Origin) -> Cue | None:
    named = cues.NAMES.starting(tokens, first) or _misspelled(tokens, first)
    if named is None and origin is Origin.HEARD:
        named = _by_sound(tokens, first)
    if named is None or (
        tokens[first].word == "p"
        and tokens[first - 1].shape is Shape.DIGITS
        and not tokens[first].gap
    ):
        return None  # the letters of "737P W/4FT" are no "p/w"
    stop, label = named
    before = tokens[first - 1].word
    is_code = label in (Label.CODE, Label.PIN, Label.LOCK_CODE)
    if is_code and before in cues.HARMLESS_KINDS and not tokens[first].after_pause:
        return None
    if is_code and stop == first + 1 and _has_another_sense(tokens, first):
        return None
    wordy = label in WORDY or tokens[first].word in ("passcode", "pass")
    return Cue(first, stop, _sharpen(tokens, first, stop, label), Strength.NAMED, wordy)


def _has_another_sense(tokens: Sequence[Token], index: int) -> bool:
    """Whether a word such as "code" or "pin" is used of shopping, faults or food, not of a lock."""
    if tokens[index].word not in _EVERYDAY or tokens[index].text == "PIN":
        return False
    if tokens[index - 1].word in _OWNED or cues.NAMES.before(tokens, index):
        return False
    near = index - _TOPIC_REACH, index + _TOPIC_REACH
    # People do state a PIN over lunch, so only a "pin" with no verb is in doubt.
    if tokens[index].word == "pin" and grammar.COPULAS.within(tokens, index, near[1]):
        return False
    if cues.LOCKED.within(tokens, *near) or cues.OPENING.within(tokens, *near):
        return False
    return cues.HARMLESS_TOPICS.within(tokens, *_clause_around(tokens, index))


def _clause_around(tokens: Sequence[Token], index: int) -> tuple[int, int]:
    def opens(token: Token) -> bool:
        # A menu or a poster has one topic, over all its lines.
        stops = token.after_stop and "\n" not in token.gap
        stops = stops or (token.after_pause and token.word in grammar.DETERMINERS)
        return stops or token.shape is Shape.END or token.word in grammar.CLAUSE_OPENERS

    first, stop = index, index + 1
    while first > max(index - _TOPIC_REACH, 0) and not opens(tokens[first]):
        first -= 1
    while stop < index + _TOPIC_REACH and not opens(tokens[stop]):
        stop += 1
    return first, stop


def _misspelled(tokens: Sequence[Token], index: int) -> tuple[int, Label] | None:
    word, stop = tokens[index].word, index + 1
    if word in ("pass", "past") and stop + 1 < len(tokens) and grammar.COPULAS.at(tokens, stop + 1):
        # "My pass board is…"
        word, stop = word + tokens[stop].word, stop + 1
    if not 7 <= len(word) <= 12 or not word.startswith(("pa", "combi", "bas")):
        return None
    for name, label in cues.LONG_NAMES.items():
        if SequenceMatcher(None, word, name).ratio() >= _SIMILAR:
            return stop, label
    return None


def _by_sound(tokens: Sequence[Token], first: int) -> tuple[int, Label] | None:
    """Matches a misheard cue by its sound, after a determiner only: "my email past what"."""
    if not tokens[first].word.startswith(("pa", "ba", "fa")):
        return None
    if not any(token.word in grammar.DETERMINERS for token in tokens[max(first - 3, 0) : first]):
        return None
    for stop in range(first + 1, min(first + 3, len(tokens))):
        said = "".join(token.word for token in tokens[first:stop])
        if label := next((each for each, sound in _SOUNDS.items() if sound.fullmatch(said)), None):
            return stop, label
    return None


def _sharpen(tokens: Sequence[Token], first: int, stop: int, label: Label) -> Label:
    """Makes "code" a door code, and "password" a wifi password, by what is named nearby."""
    if label not in _VAGUE:
        return label
    if label is Label.CODE and "security" in (tokens[first - 1].word, tokens[first].word):
        nearby = {token.word for token in tokens[max(first - 14, 0) : stop + _QUALIFIER_REACH]}
        if nearby & _CARD_WORDS:
            return Label.CARD_SECURITY_CODE
    thing = _locked_thing(tokens, first, stop)
    if thing is None or (thing is Label.PIN and label is not Label.CODE):
        return label
    if label is Label.PIN and thing is Label.WIFI_PASSWORD:
        return label
    # Chinese and Korean call a door's code its password.
    if label is Label.PASSWORD and thing is not Label.WIFI_PASSWORD:
        return thing if tokens[first].shape is Shape.CHARACTER else label
    return thing


def _locked_thing(tokens: Sequence[Token], first: int, stop: int) -> Label | None:
    """The label of the nearest thing with a lock: in the cue or just before it, else nearby."""
    if found := cues.LOCKED.ending(tokens, first) or cues.LOCKED.ending(tokens, first + 1):
        return found[1]
    for index in range(stop, min(stop + _QUALIFIER_REACH, len(tokens))):
        if tokens[index].after_stop or tokens[index].word in grammar.CLAUSE_OPENERS:
            break
        if found := cues.LOCKED.starting(tokens, index):
            return found[1]
    for index in range(first - 1, max(first - _QUALIFIER_REACH, 0), -1):
        if tokens[index].shape in (Shape.MASK, Shape.DIGITS) and len(tokens[index].word) > 2:
            break
        if found := cues.LOCKED.ending(tokens, index):
            return found[1]
    return None


def _implied(tokens: Sequence[Token], first: int, origin: Origin) -> Cue | None:
    """A cue that does not name the secret: "to get in, punch in…", "the garage is…"."""
    if found := cues.LOGGING_IN.starting(tokens, first):
        return Cue(first, found[0], Label.PASSWORD, Strength.TERSE, wordy=True)
    if thing := cues.LOCKED.starting(tokens, first):
        stop, label = thing
        wordy = label is Label.WIFI_PASSWORD
        entered = cues.ENTERING.within(tokens, first - _ENTERING_REACH, stop + _ENTERING_REACH)
        numbered = cues.NUMBER_FOR.within(tokens, first - 5, first)
        strength = Strength.NAMED if (entered or numbered) and not wordy else Strength.TERSE
        return Cue(first, stop, label, strength, wordy, implied=True)
    if terse := cues.TERSE.starting(tokens, first):
        if _is_qualified(tokens, first):
            return None
        return Cue(first, *terse, Strength.TERSE, wordy=terse[1] in WORDY)
    if found := cues.KEYING.starting(tokens, first):
        return Cue(first, found[0], _sharpen(tokens, first, found[0], Label.CODE), Strength.TERSE)
    if origin is not Origin.SEEN and (misheard := _misheard(tokens, first, origin)):
        stop, label = misheard
        sharpened = _sharpen(tokens, first, stop, label)
        return Cue(first, stop, sharpened, Strength.TERSE)
    return None


def _is_qualified(tokens: Sequence[Token], index: int) -> bool:
    """Whether the word before gives this one an everyday sense: "job id", "season pass"."""
    before = tokens[index - 1].word
    if tokens[index].after_pause:
        return False
    return before in cues.PUBLIC_KINDS or measures.NUMBERED.before(tokens, index)


def _misheard(tokens: Sequence[Token], index: int, origin: Origin) -> tuple[int, Label] | None:
    if found := cues.MISHEARD.starting(tokens, index):
        qualified = cues.LOCKED.before(tokens, index) or tokens[index - 1].word in ("my", "bank")
        # A "quote" has a number of its own.
        heard = origin is Origin.HEARD and not measures.NUMBERED.at(tokens, index)
        return found if heard or qualified else None
    if cues.SPELLED_PIN.at(tokens, index):
        return index + 3, Label.PIN
    # Whisper takes "PIN" for an acronym, and then invents one: "PDIN", "PIAN".
    text = tokens[index].text
    if not (2 <= len(text) <= 7 and text.isupper()):
        return None
    # It also joins the letters to the word before, and hears the last as a word: "USPI and".
    if text.endswith("PI") and text != "API" and tokens[index + 1].word in ("n", "and", "in", "en"):
        return index + 2, Label.PIN
    if len(text) == 3 and text[0] == "C" and "V" in text:
        return index + 1, Label.CARD_SECURITY_CODE
    alike = text.endswith("PIN") or SequenceMatcher(None, text, "PIN").ratio() > 0.65
    return (index + 1, Label.PIN) if alike else None
