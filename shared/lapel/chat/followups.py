"""Rewords a follow-up so that it stands alone, from the question before it and its answer."""

import re

from lapel.recall.answers.questions import names_in, thing_in

_ASKS = r"(?:what|which|who|where|when|why|how(?: long| often| many| much)?)"
_BARE = re.compile(rf"(?:and |but |so )?({_ASKS})(?: (?:was|is) that| exactly)?\W*", re.IGNORECASE)
_INSTEAD = re.compile(
    rf"(?:(?:and )?(?:what|how) about|and(?! (?:{_ASKS}|is|are|do|does|did|was)\b)) (.+?)\W*",
    re.IGNORECASE,
)
_PERSON = re.compile(
    r"\b(?:(?P<owns>his|their|her(?= (?!(?:to|on|in|at|for|about)\b)\w))"
    r"|she|he|they|him|her|them)\b",
    re.IGNORECASE,
)
_THING = re.compile(r"\b(?:it|that(?=\W*$))\b", re.IGNORECASE)


def standalone(message: str, asked: str, answered: str) -> str:
    """`answered` is empty if there was no answer."""
    if bare := _BARE.fullmatch(message.strip()):
        rest = re.sub(rf"^{_ASKS}\b", "", asked, flags=re.IGNORECASE)
        return f"{bare[1].capitalize()} {rest.strip()}"
    person, thing = _person(asked, answered), thing_in(asked)
    if instead := _INSTEAD.fullmatch(message.strip()):
        new = _with_person(instead[1], person)
        named = next(iter(names_in(asked)), "")
        old = (named or thing) if new[0].isupper() else (thing or named)
        return asked.replace(old, new, 1) if old else f"{asked.rstrip('?')} {new}?"
    message = re.sub(r"^and ", "", message, flags=re.IGNORECASE)
    if not names_in(message):
        message = _with_person(message, person)
    if answered and re.match(r"where\b", asked, re.IGNORECASE):
        message = re.sub(r"(?<!is )(?<!are )\bthere\b", lambda _: answered, message, count=1)
    meant = thing or answered
    return _THING.sub(lambda _: meant, message, count=1) if meant else message


def _with_person(text: str, person: str) -> str:
    if not person:
        return text
    return _PERSON.sub(lambda match: person + "'s" * bool(match["owns"]), text, count=1)


def _person(asked: str, answered: str) -> str:
    if re.match(r"who\b", asked, re.IGNORECASE) and 0 < len(answered.split()) <= 4:
        return answered
    return next(iter(names_in(asked)), "") or thing_in(asked)
