"""Which facts fill a slot that holds one value at a time: a home does, a hobby does not."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from lapel.kinds import EntityType, Fact
from lapel.reasoning.local.cues import any_of
from lapel.reasoning.local.labels import WORKS_AS, Label
from lapel.reasoning.local.terms import Terms, terms

_CHANGE = any_of(
    "now|nowadays|these days|new|moved?|moving|relocated|switch(?:ed)?|changed?|instead|no longer"
    "|any ?more|rescheduled|pushed|postponed|bumped|shifted|brought forward|went (?:up|down)"
    "|gone (?:up|down)|raised|dropped|lowered|upped|increased|reduced|promoted|became"
    "|become|replaced"
    "|traded|swapped|upgraded|transferred|took over|started|joined|turned|left|settled|correction"
    "|ahora|nuev[oa]|mud\\w+|cambi\\w+|jetzt|neue[nrs]?|\\w*gezogen|verschoben|maintenant"
    "|nouve\\w+|déménagé",
    "现在|搬|换|改|新|涨|이제|지금|이사|바꿨|바뀌|옮|새 |변경|올랐",
)
_ADDITION = any_of(
    "also|too|as well|another|second(?! floor| level| shelf| drawer)|other|additional|in addition"
    "|on the side|side job|part[- ]time|both|one of|extra|también|otr[oa]|auch|aussi",
    "也|还|另|또|[^\\s]도 ",
)
_INSTEAD = any_of("instead|switch(?:ed)?|replaced|swapped|traded|changed")
_FIELDS = (
    {Label.LIKES, Label.DISLIKES},
    {Label.LIKES, Label.DOES, Label.DIET},
    {Label.WORKS_AT, WORKS_AS},
    {Label.DRIVES, Label.OWNS, Label.USES},
    {Label.DOES, Label.USES, Label.MEDICATION},
    {Label.CONDITION, Label.ALLERGY, Label.TREATMENT},
    {Label.PARTNER, Label.RELATIVE, Label.CONTACT},
    {Label.ATTRIBUTE, Label.USES, Label.CONTACT, Label.MEASURE, Label.DOES},
)
"""Predicates that can speak of the same matter."""

_DAY = any_of(
    r"\w+days?|tomorrow|tonight|weekends?|week|month|\d+(?:st|nd|rd|th)|jan\w*|feb\w*|march|april"
    r"|may|june|july|aug\w*|sep\w*|oct\w*|nov\w*|dec\w*|the \w+(?:th|st|nd|rd)"
    r"|lunes|martes|miércoles|jueves|viernes|sábados?|domingos?|\w+tags?|mittwochs?|\w+di|dimanche",
    r"요일|내일|\d+[일号日]|周.|星期.|明天",
)
_HOUR = re.compile(
    r"\d:\d\d|\d ?[ap]\.?m|noon|midnight|o.clock|half past|quarter|[点시]|uhr|\dh"
    r"|(?:^|\b(?:at|las) )(?:\d\d?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)"
    r"\b(?! (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))",
    re.IGNORECASE,
)
_PASSING = any_of(r"staying|visiting|this week\w*|tonight|for (?:a few|the|\w+) (?:days|week\w*)")
_BESIDE_A_JOB = any_of(r"work\w* (?:with|on|from)|interview\w*|appl(?:y|ied|ying)|volunteer\w*")
_NOT_OWNED = any_of("learn(?:ed|t|ing)|rent(?:ed|al|ing)|hired?|borrow(?:ed|ing)|drove|test")
_ONE_OF_MANY = any_of("(?:have|got|there's|there is|has) an?")
_REGION = any_of(
    "america|(?:the )?(?:us|usa|uk|states)|united \\w+|canada|mexico|brazil|argentina|chile|peru"
    "|colombia|england|scotland|wales|ireland|britain|france|spain|portugal|italy|germany|austria"
    "|switzerland|belgium|netherlands|holland|denmark|norway|sweden|finland|poland|czechia|greece"
    "|turkey|ukraine|russia|israel|egypt|morocco|nigeria|kenya|ghana|africa|india|pakistan|china"
    "|japan|korea|taiwan|vietnam|thailand|indonesia|philippines|australia|new zealand|europe|asia"
    "|california|texas|florida|ohio|oregon|colorado|illinois|michigan|massachusetts|arizona"
    "|georgia|virginia|ontario|quebec|bavaria|españa|méxico|deutschland",
    "한국|미국|일본|中国|美国|日本",
)
"""Living in one of these and in a town may be the same home."""
_SEVERAL = terms("friend colleague coworker neighbour neighbor client teacher student goal hobby")
_ONE_EACH = terms("phone laptop bank gym browser carrier provider insurer work commute")
_DIETS = terms("vegan vegetarian pescatarian")
_SETTINGS = tuple(
    map(
        terms,
        (
            "short brief concise detailed long thorough",
            "metric imperial",
            "celsius fahrenheit",
            "formal casual informal",
            "english spanish french german korean chinese mandarin japanese italian portuguese",
        ),
    )
)
"""An instruction that picks one of these overrides one that picked another."""


@dataclass(frozen=True, slots=True)
class _Pair:
    earlier: Fact
    later: Fact
    earlier_text: str
    later_text: str

    @property
    def changed(self) -> bool:
        return bool(_CHANGE.search(self.later_text))

    @property
    def values(self) -> tuple[Terms, Terms]:
        return terms(self.earlier.object), terms(self.later.object)

    @property
    def aspects(self) -> tuple[Terms, Terms]:
        new = terms("new")
        return terms(self.earlier.aspect) - new, terms(self.later.aspect) - new

    @property
    def differs(self) -> bool:
        return _differ(*self.values, self.changed)

    @property
    def names_the_old(self) -> bool:
        """As in "I switched from tea to coffee"."""
        old = self.values[0]
        return bool(old and old <= terms(self.later_text) and _INSTEAD.search(self.later_text))

    def both(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(self.earlier.object) and pattern.search(self.later.object))


def same_field(earlier: Fact, later: Fact) -> bool:
    predicates = {earlier.predicate, later.predicate}
    return len(predicates) == 1 or any(predicates <= field for field in _FIELDS)


def compete(earlier: Fact, later: Fact, earlier_text: str, later_text: str) -> bool:
    """Whether two facts that both claim to hold give one slot different values."""
    pair = _Pair(earlier, later, earlier_text, later_text)
    if _ADDITION.search(later_text):
        return False
    if pair.names_the_old and pair.differs:
        return True
    if terms(earlier.condition) != terms(later.condition):
        return False
    rule = _RULES.get(later.predicate)
    kindred = {earlier.predicate, later.predicate} <= {Label.WORKS_AT, WORKS_AS}
    if earlier.predicate != later.predicate and not kindred:
        return all(pair.aspects) and pair.changed and _by_aspect(pair)
    return rule is not None and rule(pair)


def _differ(old: Terms, new: Terms, changed: bool) -> bool:
    """One value within the other is the same one in more detail, unless a change is announced."""
    if not old or not new or old == new:
        return False
    return (changed and old < new) or not (old < new or new < old)


def _by_aspect(pair: _Pair) -> bool:
    old, new = pair.aspects
    return old == new and not new & _SEVERAL and pair.differs


def _named_aspect(pair: _Pair) -> bool:
    return all(pair.aspects) and _by_aspect(pair)


def _home(pair: _Pair) -> bool:
    places = [each.object_type is EntityType.PLACE for each in (pair.earlier, pair.later)]
    regions = {bool(_REGION.search(each.object)) for each in (pair.earlier, pair.later)}
    if pair.aspects[0] != pair.aspects[1]:
        return False
    if _PASSING.search(pair.later_text) and not re.search("(?i)mov|reloc", pair.later_text):
        return False
    if pair.changed and (pair.later.object_type or not places[0]):
        return pair.differs
    return all(places) and len(regions) == 1 and pair.differs


def _job(pair: _Pair) -> bool:
    (old_role, old_firm), (role, firm) = (
        (terms(each.object), terms(""))
        if each.predicate == WORKS_AS
        else (terms(each.aspect), terms(each.object))
        for each in (pair.earlier, pair.later)
    )
    # To work "in" something names a field or a town, which any employer or trade may go with.
    alike = len({f" in {fact.object}".lower() in text.lower() for fact, text in _both(pair)}) == 1
    if any(_BESIDE_A_JOB.search(text) for _, text in _both(pair)):
        return False
    if old_firm and firm and not (old_firm <= firm or firm <= old_firm):
        # "A bank" may be the Halden Bank, and "the hospital" St Mary's.
        vague = {bool(re.match("(?:an?|the) ", each.object)) for each in (pair.earlier, pair.later)}
        return alike and (pair.changed or len(vague) == 1)
    return _differ(old_role, role, pair.changed) and (pair.changed or alike)


def _both(pair: _Pair) -> tuple[tuple[Fact, str], tuple[Fact, str]]:
    return (pair.earlier, pair.earlier_text), (pair.later, pair.later_text)


def _same_thing(pair: _Pair) -> bool:
    """Tells "the flight to Rome" from "the flight to Oslo", and "leaves" from "arrives"."""
    old, new = (
        terms(" ".join(re.findall(r"\b(?:with|to|for) (?:the |my )?(\w+)", text)))
        - terms(fact.object)
        for fact, text in _both(pair)
    )
    return pair.aspects[0] == pair.aspects[1] and not _differ(old, new - pair.values[0], False)


def _whereabouts(pair: _Pair) -> bool:
    return _same_thing(pair) and pair.differs


def _schedule(pair: _Pair) -> bool:
    if not _same_thing(pair) or (_ONE_OF_MANY.search(pair.later_text) and not pair.changed):
        return False
    days = [bool(_DAY.search(each.object)) for each in (pair.earlier, pair.later)]
    return pair.differs and (all(days) or not any(days) or pair.both(_HOUR))


def _partner(pair: _Pair) -> bool:
    people = {each.object_type for each in (pair.earlier, pair.later)}
    single = terms("single") in pair.values
    return pair.differs and (len(people) == 1 or single)


def _car(pair: _Pair) -> bool:
    old, new = pair.values
    if _NOT_OWNED.search(pair.later_text):
        return False
    return pair.differs and (pair.changed or not old & new)


def _uses(pair: _Pair) -> bool:
    old, new = pair.aspects
    return _named_aspect(pair) and (pair.changed or bool(old & new & _ONE_EACH))


def _dose(pair: _Pair) -> bool:
    old, new = pair.values
    doses = [{term for term in aspect if term[0].isdigit()} for aspect in pair.aspects]
    return bool(old) and old == new and all(doses) and doses[0] != doses[1]


def _instruction(pair: _Pair) -> bool:
    old, new = terms(pair.earlier_text), terms(pair.later_text)
    brief = terms("short brief concise")
    if (old & brief and new & brief) or re.search(r"(?i)\b(?:never|not|don.t)\b", pair.later_text):
        return False
    return any(old & each and new & each and not old & new & each for each in _SETTINGS)


_RULES: dict[str, Callable[[_Pair], bool]] = {
    Label.NAME: lambda pair: pair.differs and (pair.changed or "name" in pair.later_text.lower()),
    Label.AGE: lambda pair: pair.differs and all(any(map(str.isdigit, v)) for v in pair.values),
    Label.BIRTHDAY: lambda pair: pair.differs and pair.both(_DAY),
    Label.RELIGION: lambda pair: pair.differs and (pair.changed or "convert" in pair.later_text),
    Label.IDENTITY: _named_aspect,
    Label.MEASURE: _named_aspect,
    Label.MEDICATION: _dose,
    Label.INSTRUCTION: _instruction,
    Label.LIVES_IN: _home,
    Label.WORKS_AT: _job,
    WORKS_AS: _job,
    Label.STUDIES: lambda pair: pair.changed and (pair.differs or _differ(*pair.aspects, True)),
    Label.LOCATED_AT: _whereabouts,
    Label.SCHEDULED: _schedule,
    Label.COSTS: _whereabouts,
    Label.DRIVES: _car,
    Label.FAVOURITE: _named_aspect,
    Label.PARTNER: _partner,
    Label.CONTACT: _by_aspect,
    Label.USES: _uses,
    Label.DOES: _named_aspect,
    Label.DIET: lambda pair: pair.differs and all(value & _DIETS for value in pair.values),
    Label.ATTRIBUTE: _named_aspect,
}
