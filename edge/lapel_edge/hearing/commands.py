"""Reads a spoken command from its text: "Lapel, remember…", "Lapel, forget that", "Lapel, mute"."""

import re

from lapel.privacy.secrets.words.numbers import NUMBER_WORDS, VALUES
from lapel_edge.hearing.speech import Command, CommandKind

NAME = "Lapel"

_GREETING = r"\W*(?:(?:hey|hi|a|ok|okay|oh)\W+)?"
_NAME = r"l[aeiouy]+h?[ '’-]?p+[ -]?[aei]+l+e?\b\W*"
_NEAR_NAME = r"[a-z]{0,3}[aeiouy][a-z]{0,2}\W{0,2}[pb]+[ h]?[aeiou]+[lw]+e?(?:['’]?s)?\b\W*"
_PLEASE = r"(?:(?:please|can you|could you)\W+)*"
_REMEMBER = r"remember\b[^\w\s]*(?:\s(?:that(?![\w'’])|this(?=[:,.]))[^\w\s]*)?+"
_SENTENCE_END = r"(?:\W+(?:please|now|thanks))*\s*(?:[.!?]+|$)"


def _pattern(*parts: str) -> re.Pattern[str]:
    return re.compile(_GREETING + "".join(parts), re.IGNORECASE | re.DOTALL)


_NEAR = _pattern(_NEAR_NAME)
_UNFINISHED = _pattern(_NEAR_NAME, rf"(?:{_PLEASE}{_REMEMBER})?\W*$")
_ORDERS = {
    CommandKind.REMEMBER: _pattern(_NAME, _PLEASE, _REMEMBER, r"(?P<rest>(?:\s.*)?)$"),
    # "Forget that I live in Boston" must not erase whatever happened to be said last.
    CommandKind.FORGET: _pattern(
        _NAME,
        _PLEASE,
        r"forg[eo]t\W+(?:about\s)?(?:that|this|it|what I (?:just )?said)",
        _SENTENCE_END,
    ),
    CommandKind.MUTE: _pattern(
        _NAME,
        _PLEASE,
        r"[mn](?:ue?|ew|eu|oo)[td]e?d?(?:\s(?:yourself|it|me|the mic\w*))?",
        r"(?P<rest>\W+(?:for\b|four\b|until\b|till\b|\d)(?:[^.!?]|\.\d)*)?",
        _SENTENCE_END,
    ),
}

_NUMBERS = {
    word: value
    for words, value in zip(NUMBER_WORDS["en"].split(), VALUES, strict=True)
    for word in words.split("/")
    if 0 < value < 100
} | {"couple": 2, "few": 3}
_FRACTIONS = {"half": 0.5, "quarter": 0.25}
_UNITS = {"second": 1, "sec": 1, "minute": 60, "min": 60, "hour": 3600, "day": 86_400}


def may_be_call(text: str) -> bool:
    """Whether the text begins like "Lapel" as Whisper writes it unaided: "The pill", "LaPelle"."""
    return _NEAR.match(text) is not None


def is_unfinished(text: str) -> bool:
    """Whether the text may be the wake word, or "Lapel, remember", with the rest after a pause."""
    return _UNFINISHED.match(text) is not None


def read_command(text: str) -> tuple[Command, int] | None:
    """The command that the text begins with, and how many characters it takes."""
    for order, pattern in _ORDERS.items():
        if not (match := pattern.match(text)):
            continue
        rest = (match.groupdict().get("rest") or "").strip()
        if order is not CommandKind.REMEMBER:
            return Command(order, seconds=_duration(rest)), match.end()
        if re.sub(r"\W", "", rest).lower() not in ("", "to", "that"):
            return Command(order, _as_sentence(rest)), match.end()
    return None


def _as_sentence(text: str) -> str:
    first = text.split()[0]
    if first.lower() == "to":
        return f"Remember to{text[2:]}"
    return text[0].upper() + text[1:] if first.islower() else text


def _duration(text: str) -> float | None:
    """The seconds in "for an hour and a half". None for "until 3" or "the rest of the day"."""
    if re.search(r"\b(?:until|till|rest|whole|all|the day)\b", text.lower()):
        return None
    text = re.sub(r"^\W*(?:for|four|4)\W+(?!(?:sec|min|hour|day))", "", text.lower())
    total, count, unit = 0.0, 0.0, 0
    for word in re.findall(r"\d+(?:\.\d+)?|[a-z]+", text):
        if word[0].isdigit():
            count += float(word)
        elif word.removesuffix("s") in _UNITS:
            unit = _UNITS[word.removesuffix("s")]
            total, count = total + (count or 1) * unit, 0
        elif word == "quarters":
            count /= 4
        else:
            count += _NUMBERS.get(word, 0) + _FRACTIONS.get(word, 0)
    return total + (count if count < 1 else count / 60) * unit or None
