"""Words that make another slot of one: a favourite drink "in summer", a price "for kids"."""

import re

from lapel.reasoning.local.cues import FIRST_PERSON, any_of
from lapel.reasoning.local.labels import ClauseLabel
from lapel.reasoning.local.terms import Terms, terms
from lapel.text.word_lists import word_lists
from lapel.types.kinds import Fact

_LISTS = word_lists(__file__, "words")["qualifiers"]
_PLAIN: dict[str, Terms] = {
    predicate: terms(f"{_LISTS['anywhere']} {words}")
    for predicate, words in _LISTS["by_predicate"].items()
}
_ENDS = any_of(
    "ends?|finish(?:es)?|clos(?:es?|ing)|shuts?|arriv(?:es?|al)|lands?|returns?"
    "|(?:comes?|gets?) (?:back|in)"
)
_NOT_NOW = any_of(r"(?:will|\w+'ll|going to) (?:be|turn)|turning|nearly|almost|was|when")
_PURPOSE = any_of(
    r"(?:for|with|without|to) (?!(?:an?|the|each|per|now|me|us)\b)[a-z]+|overnight|extra|off-peak"
    r"|return|round trip|one way"
)


def is_narrower(later: Fact, texts: tuple[str, str], *, changed: bool) -> bool:
    """The two speak of different sides of one matter, so neither is a new value of the other."""
    if later.predicate == ClauseLabel.SCHEDULED and len({bool(_ENDS.search(t)) for t in texts}) > 1:
        return True
    if later.predicate == ClauseLabel.AGE and _NOT_NOW.search(texts[1]):
        return True
    # The words are English, and so is the order in which they lead up to a value.
    if changed or later.predicate not in _PLAIN or not _is_english(texts[1]):
        return False
    if later.predicate == ClauseLabel.COSTS and _purposes(texts[0]) != _purposes(texts[1]):
        return True
    lead = re.split(re.escape(later.object), texts[1], maxsplit=1, flags=re.IGNORECASE)[0]
    known = terms(f"{texts[0]} {later.subject} {later.alias} {later.aspect} {later.condition}")
    return bool(terms(lead) - known - _PLAIN[later.predicate])


def _is_english(text: str) -> bool:
    return bool(
        FIRST_PERSON.search(text) or re.search(r"(?i)\b(?:the|is|are|on|at|costs?)\b", text)
    )


def _purposes(text: str) -> Terms:
    """What follows the amount, and says what it is paid for."""
    after = re.split(r"\d", text)[-1] if re.search(r"\d", text) else ""
    return terms(" ".join(_PURPOSE.findall(after)))
