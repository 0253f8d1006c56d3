"""Tells from the user's own words whether they want the memory changed. No model has a say."""

import re
from dataclasses import dataclass

_POLITE = r"\s*(?:(?:ok(?:ay)?|oh|and|also|now|actually|please|lapel|(?:can|could) you)\b[\s,]*)*"
_REMEMBER = re.compile(
    rf"{_POLITE}(?:remember|note|keep in mind|don['’]?t forget|do not forget)"
    r"(?: that\b| this:|[:,]|(?= (?!wh(?:at|en|ere|o|y|ich)\b|how\b|if\b)))[\s:,]*(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
# "Forget it" and "forget about it" mean "never mind", and erase nothing.
_FORGET = re.compile(
    rf"{_POLITE}(?:no[\s,]+)?(?:forget that(?P<rest> \w.*?)??|(?:forget|erase|delete) th(?:at|is))"
    r"(?:[\s,]*\bplease)?[\s.!?]*",
    re.IGNORECASE | re.DOTALL,
)
_WRONG = re.compile(
    r"\s*(?:no(?:pe)?\b[\s,.!]*)?(?:actually[\s,]*)?(?:(?:that|this|it)(?:['’]?s| is) )?"
    r"(?:wrong|incorrect|not (?:right|true|correct)|out of date)"
    r"(?:[\s.!]*$|\s*[,.:;!—–-]+\s*|\s+(?=it(?:['’]?s| is)\b))(?:actually[\s,]*)?(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
_IT_IS = r"(?:it(?:['’]?s| is| was| should be)|they(?:['’]re| are))(?: actually| now)? "
_NO_IT_IS = re.compile(rf"\s*(?:no(?:pe)?|actually)[\s,.!]+(?P<rest>{_IT_IS}.+)", re.IGNORECASE)
_STATEMENT = re.compile(r"(?:(?i:i|we|my|our|she|he|they|the)|[A-Z]\w+)\b(?:['’]\w+)? \w+ \w+")
_ABOUT_THE_CHAT = re.compile(
    r"\b(?:again|you|your|said|say|asked|asking|meant|told|answer|question|different|else|another)\b",
    re.IGNORECASE,
)
_NOT_A_VALUE = re.compile(r"(?:not|fine|ok|okay|alright|all right|nothing|good|wrong)\b", re.I)


@dataclass(frozen=True, slots=True)
class Remember:
    text: str


@dataclass(frozen=True, slots=True)
class Correct:
    text: str
    """Empty if the user only said that the answer is wrong."""
    whole: bool
    """It is a sentence, rather than the words that take the place of the answer."""


@dataclass(frozen=True, slots=True)
class Forget:
    statement: str
    """Empty for the last answer."""


Order = Remember | Correct | Forget


def order_in(message: str, *, disputed: bool = False) -> Order | None:
    """`disputed` means that the message before said no more than "that's wrong"."""
    polite = re.match(r"\s*(?:can|could) you\b", message, re.IGNORECASE)
    if message.rstrip().endswith("?") and not polite:
        return None
    if match := _FORGET.fullmatch(message):
        return Forget((match["rest"] or "").strip())
    if (match := _REMEMBER.fullmatch(message)) and (not polite or " that " in message):
        text = re.sub(r"^to ", "I need to ", match["rest"].strip().rstrip("?"))
        # A first word that is a password keeps its case.
        return Remember(re.sub(r"^(?:my|the|i|we|our)\b", lambda word: word[0].title(), text))
    if match := _WRONG.fullmatch(message) or _NO_IT_IS.fullmatch(message):
        return _correction(match["rest"].strip())
    if disputed and re.match(_IT_IS, message, re.IGNORECASE):
        return _correction(message)
    return None


def _correction(rest: str) -> Correct:
    """Only "it's …", a place or a statement gives new words. Anything else is just a complaint."""
    complaint = Correct("", whole=False)
    if _ABOUT_THE_CHAT.search(rest):
        return complaint
    if lead := re.match(_IT_IS, rest, re.IGNORECASE):
        value = rest[lead.end() :]
        return complaint if _NOT_A_VALUE.match(value) else Correct(value, whole=False)
    if _place(rest):
        return Correct(rest, whole=False)
    return Correct(rest, whole=True) if _STATEMENT.match(rest) else complaint


def _place(words: str) -> bool:
    return bool(re.match(r"(?:in|on|at|under|behind|near|by|next|inside)\b", words, re.IGNORECASE))
