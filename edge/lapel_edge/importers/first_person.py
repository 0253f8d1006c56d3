"""Other products write of "the user". The gate and the reasoner know the wearer as "I"."""

import re

_ADVERB = r"(?:\w+ly|often|always|never|also|sometimes|still|now) "
_OWNER = re.compile(r"(?:the )?user['’]s\b", re.IGNORECASE)
_SUBJECT = re.compile(rf"(?:the )?user ({_ADVERB})?([a-z]+)\b", re.IGNORECASE)
_IMPLIED = re.compile(
    rf"({_ADVERB})?(is|has|was|does|likes|loves|hates|dislikes|enjoys|prefers|lives|works|owns"
    r"|wants|takes|uses|drinks|eats|speaks|studies|suffers)(?= [a-z])",
    re.IGNORECASE,
)
_IRREGULAR = {"is": "am", "has": "have", "was": "was", "doesn": "don", "hasn": "haven"}


def in_first_person(fact: str) -> str:
    """Only the opening changes: "The user lives in Porto" becomes "I live in Porto"."""
    if owner := _OWNER.match(fact):
        return f"My{fact[owner.end() :]}"
    if opening := _SUBJECT.match(fact) or _IMPLIED.match(fact):
        adverb, verb = (opening[1] or "").lower(), opening[2].lower()
        return f"I {adverb}{_plain(verb)}{fact[opening.end() :]}"
    return fact


def _plain(verb: str) -> str:
    if verb in _IRREGULAR:
        return _IRREGULAR[verb]
    if len(verb) > 4 and verb.endswith("ies"):
        return f"{verb[:-3]}y"
    return re.sub(r"(?:(?<=ss|sh|ch)es|(?<=[xo])es|(?<!s)s)$", "", verb)
