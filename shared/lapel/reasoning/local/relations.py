"""Decides how a later fact stands to an earlier one. In doubt, both stay."""

import re

from lapel.reasoning.interface import Relation
from lapel.reasoning.local.cues import any_of
from lapel.reasoning.local.labels import WORKS_AS, ClauseLabel
from lapel.reasoning.local.slots import compete, same_field
from lapel.reasoning.local.terms import Terms, terms
from lapel.text.word_lists import word_lists
from lapel.types.kinds import EntityType, Fact

_NEGATION = any_of(r"not|no|never|\w+n't|cannot|nunca|nicht|keine?n?|pas", "不|没|안 |않|못")
_ENDING = any_of(
    "any ?more|no longer|quit|stopped|sold|gave|given|rid|broke|broken|split|divorced|fired"
    "|left(?! work| early| the office)|redundant|sacked|unemployed|notice"
    "|laid off|let go|resigned|retired|lost(?! at| to)|cancell?ed|off|died|passed away"
    "|ended|over|gone|dropped|finished|graduated|recovered|outgr[eo]wn?|done|cleared|scrapped"
    "|moved (?:out|away)|packed|jacked|cut out|kicked|walked out"
    "|ya no|dejé|dejó|vendí|nicht mehr|gekündigt|verkauft|plus|arrêté|quitté|vendu",
    "不再|辞|戒|卖|分手|离|取消|不.*了|그만|끊|팔았|헤어|퇴사|취소|이상|이제",
)
_LONG_AGO = any_of(
    r"as a (?:kid|child|student|teen\w*|boy|girl)|when i was|back in|growing up|years ago"
    r"|in my (?:teens|twenties|thirties|youth)|in (?:college|19\d\d|20[01]\d)"
    r"|in school(?! \w)|once(?! an? )",
    "小时候|어릴|어렸",
)
_BYGONE = re.compile(r"(?i)(?<!ve )(?<!has )(?<!['’]s )\b(?:lived|worked|drove|used to)\b")
_GIVEN_UP = frozenset(
    {
        ClauseLabel.DOES,
        ClauseLabel.USES,
        ClauseLabel.IS,
        ClauseLabel.WORKS_AT,
        ClauseLabel.DIET,
        ClauseLabel.MEDICATION,
        ClauseLabel.OWNS,
        ClauseLabel.STUDIES,
    }
)
"""Predicates that can end one another, since "I quit X" does not show which of them X was."""
_DOING = re.compile(r"(?i)(?:\b(?:am|is|are|been|started)|['’](?:m|s|re)) (\w+ing)\b")
_STOPPED = re.compile(r"(?i)\b(?:stopped|quit|finished|gave up|given up|no longer) (\w+ing)\b")
_WORDS_FOR: dict[str, str] = word_lists(__file__, "words")["relations"]


_LIMITED = any_of(
    r"without|with|for|when|if|unless|in the|at the|on (?:my|a|the)|from"
    r"|(?:like|love|hate) my \w+'s"
)
_PART_OF_THE_DAY = any_of(
    r"(?:after|before|with) (?:breakfast|lunch|dinner|meals|bed|dark|noon|\d\d? ?[ap]m)|at night"
    r"|(?:in|on|at|during) (?:the )?(?:mornings?|afternoons?|evenings?|week(?:day|end)?s)"
)
"""Giving up coffee after lunch is not giving up coffee."""
_WHOLE_SLOT = frozenset(
    {ClauseLabel.WORKS_AT, WORKS_AS, ClauseLabel.DRIVES, ClauseLabel.PARTNER, ClauseLabel.SCHEDULED}
)


def relate(earlier: Fact, later: Fact, earlier_text: str, later_text: str) -> Relation:
    """How `later` relates to `earlier`. Both must have the same subject."""
    if _plain(earlier_text) == _plain(later_text):
        return Relation.REPEATS
    if not same_field(earlier, later):
        quits = later.ended and {earlier.predicate, later.predicate} <= _GIVEN_UP
        quits = quits or (later.ended and _same_activity(earlier_text, later_text))
        named = quits and _value(later) and _value(later) <= _value(earlier)
        ended = named and _contradicts(earlier, later, earlier_text, later_text)
        return Relation.REPLACES if ended else Relation.UNRELATED
    if _contradicts(earlier, later, earlier_text, later_text):
        return Relation.REPLACES
    bygone = _LONG_AGO.search(later_text) or _BYGONE.search(later_text)
    current = _holds(earlier) and _holds(later) and not bygone
    if current and compete(earlier, later, earlier_text, later_text):
        return Relation.REPLACES
    return _overlap(earlier, later, earlier_text, later_text)


def _same_activity(earlier_text: str, later_text: str) -> bool:
    """Whether "is reading" is followed by "stopped reading", whatever their predicates."""
    doing, stopped = _DOING.search(earlier_text), _STOPPED.search(later_text)
    return bool(doing and stopped and doing[1].lower() == stopped[1].lower())


def _plain(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _holds(fact: Fact) -> bool:
    return not fact.negated and not fact.ended


def _value(fact: Fact) -> Terms:
    return terms(fact.object) or terms(fact.aspect)


def _contradicts(earlier: Fact, later: Fact, earlier_text: str, later_text: str) -> bool:
    """Whether the later fact denies or ends just what the earlier one said, or the reverse."""
    if terms(later.condition) and terms(later.condition) != terms(earlier.condition):
        return False
    same = bool(_value(later)) and _value(later) == _value(earlier)
    if {earlier.predicate, later.predicate} == {ClauseLabel.LIKES, ClauseLabel.DISLIKES}:
        alike = same and terms(earlier.condition) == terms(later.condition)
        # "I hate coffee without sugar" leaves room for liking coffee.
        narrower = _LIMITED.search(later_text) or _LIMITED.search(earlier_text)
        return (
            alike
            and not narrower
            and not re.search(r"\b(?:hated|loved|(?:dis)?liked)\b", later_text)
            and _holds(earlier)
            and not later.negated
            and (
                not later.ended
                or bool(_ENDING.search(later_text) and later.predicate == ClauseLabel.DISLIKES)
            )
        )
    if _holds(later):
        return same and not _holds(earlier) and terms(earlier.condition) == terms(later.condition)
    if not _holds(earlier) or _LONG_AGO.search(later_text):
        return False
    if _PART_OF_THE_DAY.search(later_text) and not _PART_OF_THE_DAY.search(earlier_text):
        return False
    if not (later.ended and _ENDING.search(later_text)):
        told = _content(later, later_text) - _content(earlier, earlier_text)
        return same and told <= terms("used not never no can cannot longer any eat drink")
    return _ends(earlier, later, earlier_text) or _gives_up(earlier, later_text)


def _ends(earlier: Fact, later: Fact, earlier_text: str) -> bool:
    """Whether `later` ends `earlier`. "I quit" ends any job; "I left Acme" only the one at Acme."""
    value = _value(later) - terms("job work car")
    if not value:
        return earlier.predicate in _WHOLE_SLOT and later.predicate in _WHOLE_SLOT
    if later.object_type is EntityType.PERSON or earlier.predicate != ClauseLabel.LIKES:
        return value <= terms(earlier_text) or terms(earlier.object) == value
    return value == _value(earlier)


def _gives_up(earlier: Fact, later_text: str) -> bool:
    """Whether the text gives up the earlier value for another: "I left Acme for Initech"."""
    given_up = re.search(r"(?i)\b(?:left|quit|sold) (.+?) (?:for|and) ", later_text)
    old = terms(given_up[1]) if given_up else None
    return bool(old and old <= _value(earlier))


def _content(fact: Fact, text: str) -> Terms:
    return terms(text) - terms(f"{_WORDS_FOR.get(fact.predicate, '')} {fact.subject} {fact.alias}")


def _overlap(earlier: Fact, later: Fact, earlier_text: str, later_text: str) -> Relation:
    stance = (earlier.negated, earlier.ended) == (later.negated, later.ended)
    if not stance or not (_value(earlier) & _value(later)):
        return Relation.UNRELATED
    if earlier.predicate != later.predicate and earlier.predicate != WORKS_AS:
        return Relation.UNRELATED
    denials = {bool(_NEGATION.search(text)) for text in (earlier_text, later_text)}
    if len(denials) > 1 and earlier.predicate != ClauseLabel.DISLIKES:
        return Relation.UNRELATED
    said, says = _content(earlier, earlier_text), _content(later, later_text)
    many = earlier.predicate in {
        ClauseLabel.LIKES,
        ClauseLabel.DISLIKES,
        ClauseLabel.DOES,
        ClauseLabel.OWNS,
        ClauseLabel.DID,
    }
    if many and not _value(earlier) <= _value(later) <= _value(earlier):
        return Relation.UNRELATED  # liking "cat videos" is not more of liking "cats"
    if says <= said:
        # Dropping a condition widens the fact, which is news.
        widened = earlier.condition and not later.condition
        return Relation.UNRELATED if widened else Relation.REPEATS
    narrowed = later.condition and not earlier.condition
    return Relation.REFINES if said <= says and not narrowed else Relation.UNRELATED
