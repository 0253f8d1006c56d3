"""Which facts fill a slot that holds one value at a time: a home does, a hobby does not."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from lapel.reasoning.local.cues import FIRST_PERSON, IS_DENSE, any_of
from lapel.reasoning.local.labels import WORKS_AS, ClauseLabel
from lapel.reasoning.local.terms import Terms, terms
from lapel.text.word_lists import word_lists
from lapel.types.kinds import EntityType, Fact

_CHANGE = any_of(
    "now|nowadays|these days|new|moved?|moving|relocated|switch(?:ed)?|changed?|instead|no longer"
    "|slipped|delayed|put back"
    "|any ?more|rescheduled|pushed|postponed|bumped|shifted|brought forward|went (?:up|down)"
    "|gone (?:up|down)|(?:up|down) to|extended|raised|dropped|lowered|upped|increased|reduced"
    "|promoted|became|become|retrained|hired"
    "|replaced|different|again|(?:got|took|landed|accepted) an? (?:job|post|position|role)"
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
    {ClauseLabel.LIKES, ClauseLabel.DISLIKES},
    {ClauseLabel.LIKES, ClauseLabel.DOES, ClauseLabel.DIET},
    {ClauseLabel.WORKS_AT, WORKS_AS},
    {ClauseLabel.DRIVES, ClauseLabel.OWNS, ClauseLabel.USES},
    {ClauseLabel.DOES, ClauseLabel.USES, ClauseLabel.MEDICATION},
    {ClauseLabel.CONDITION, ClauseLabel.ALLERGY, ClauseLabel.TREATMENT},
    {ClauseLabel.PARTNER, ClauseLabel.RELATIVE, ClauseLabel.CONTACT},
    {
        ClauseLabel.ATTRIBUTE,
        ClauseLabel.USES,
        ClauseLabel.CONTACT,
        ClauseLabel.MEASURE,
        ClauseLabel.DOES,
    },
)
"""Predicates that can speak of the same matter."""

_PASSING = any_of(
    r"travell?ing|touring|backpacking|trip|on (?:holiday|vacation)"
    r"|staying|visiting|this week\w*|today|tonight|for (?:a few|the|a|\w+) (?:days?|week\w*|summer)"
)
_BUSY = any_of(r"(?:\w+'m|am|is|are|\w+'re) (?!living|residing|renting|lodging)[\w-]+ing")
"""Matches temporary activities: to be house-sitting or filming somewhere is not to live there."""
_NOT_YET = any_of(
    r"offered|offer from|interview\w*|appl(?:y|ied|ying)|thinking|considering|hoping|planning|dream"
    r"|wants? to|looking (?:at|for|to)|next (?:week|month|year|spring|summer|autumn|fall|winter)"
)
_OCCASION = any_of(
    r"\w+days|week(?:end|day)s?|nights?|evenings?|mornings?|summers?|winters?|at (?:work|home)"
    r"|sometimes|occasionally"
)
_MOVED_A_THING = any_of("moved (?:the|my|our|it) (?!family|home)\\w+ to")
_SECOND_HOME = any_of("holiday|vacation|cabin|cottage|dorm")
_BESIDE_A_JOB = any_of(
    r"club|society|choir|committee|band|work\w* (?:with|on|from)|volunteer\w*|freelanc\w+|shifts"
    r"|mentor\w*"
)
_AS_A_JOB = any_of(r"work\w*|job|role|title|position|living")
_EMPLOYED = any_of(
    r"work\w*|job|role|position|employ\w+|teach\w*|intern\w*|runs?|manages?|am|is|are|\w+'(?:m|s|re)"
    r"|trabaj\w+|arbeite\w*|travaille\w*",
    IS_DENSE.pattern,
)
_WITHIN_A_FIRM = any_of(
    "team|ward|department|dept|division|unit|desk|counter|floor|branch|office|section|project|wing"
)
_NOT_OWNED = any_of(
    "learn(?:ed|t|ing)|rent(?:ed|al|ing)|hired?|borrow(?:ed|ing)|drove|test|loaner|courtesy"
    "|(?:for|on|in|of) (?:the|my|our) (?:car|van|truck)|drives? my \\w+'s"
)
_OWNED = any_of(
    r"driv\w+|is|'s|have|has|got|owns?|bought|leas\w+|picked up|conduzco|fahre|conduis",
    IS_DENSE.pattern,
)
_A_COUPLE = terms("wife husband spouse partner girlfriend boyfriend fiancé fiancée fiance fiancee")
_OTHER_VEHICLE = any_of(r"\w*bike|motorcycle|scooter|van|camper\w*|truck|tractor|bus|forklift")
_PERIOD = re.compile(r"\b(?:an?|per|each|every) (hour|day|night|week|month|term|year)\b")
_NEARBY = any_of("near|next to|close to|beside|opposite")
_PLACED = any_of("put|parked|hid|hung|stuck|keep|keeping|found|locked|stored|stashed|tucked")
_DOSE = re.compile(r"(?i)((?:\S+ ){0,3}?\S+?) ?(?:mg|mcg|ml|(?:milli|micro)grams?|units)\b")
_PHONE = any_of("i?phone|pixel|galaxy|samsung|android|motorola|oneplus")
_ONE_OF_MANY = any_of("(?:have|got|there's|there is|has) an?")
_SEVERAL = terms(
    "friend mate colleague coworker neighbour neighbor cousin client teacher student goal hobby"
)
"""People have several of these, so "my friend" need not be the same one twice."""
_IGNORED_ADJECTIVES = terms("new different current regular usual family")
"""Adjectives that are ignored: "my regular doctor" is "my doctor"."""
_ONE_EACH = terms("phone laptop bank gym browser carrier provider insurer work commute")
DIETS = terms("vegan vegetarian pescatarian")
_MEAT = terms("meat beef chicken pork steak everything")
_SETTINGS = tuple(map(terms, word_lists(__file__, "words")["slots"]["settings"]))


_QUALIFIERS = word_lists(__file__, "words")["qualifiers"]
_PLAIN: dict[str, Terms] = {
    predicate: terms(f"{_QUALIFIERS['anywhere']} {words}")
    for predicate, words in _QUALIFIERS["by_predicate"].items()
}
_ENDS = any_of(
    "ends?|finish(?:es)?|clos(?:es?|ing)|shuts?|arriv(?:es?|al)|lands?|returns?"
    "|(?:comes?|gets?) (?:back|in)"
)
_RANKED = any_of("(?:least|second|third|former|old|childhood|previous)(?=[ -]favou?rite)")
_OF_ALL_TIME = any_of("all[- ]time|ever")
_AT_PRESENT = any_of("current|present|latest|lately|moment")
_NOT_NOW = any_of(r"(?:will|\w+'ll|going to) (?:be|turn)|turning|nearly|almost|was|when")
_PURPOSE = any_of(
    r"(?:for|with|without|to) (?!(?:an?|the|each|per|now|me|us)\b)[a-z]+|overnight|extra|off-peak"
    r"|return|round trip|one way"
)


class PlaceSize(Enum):
    """Places of different sizes may be one place, as Berlin and Kreuzberg are."""

    COUNTRY = auto()
    REGION = auto()
    CITY = auto()
    """Large enough for people to name the district that they live in."""
    BOROUGH = auto()
    ROOM = auto()
    FLOOR = auto()
    COMPARTMENT = auto()
    SPOT = auto()
    """A town, a district, a drawer: whatever is not known to be larger."""


def _listed(names: str, dense: str = "") -> re.Pattern[str]:
    return any_of("|".join(names.split()).replace("_", " "), "|".join(dense.split()))


class TimeUnit(Enum):
    """Times in different units may be one time: "in June", "on a Saturday" and "at two"."""

    MONTH = auto()
    DATE = auto()
    WEEKDAY = auto()
    HOUR = auto()


_ON_THE_MAP = {
    PlaceSize[size]: _listed(**lists)
    for size, lists in word_lists(__file__, "words")["places"].items()
}
_INDOORS = {
    PlaceSize.ROOM: re.compile(
        r"(?i)\b(?:\w*room|garage|kitchen|attic|loft|basement|cellar|shed|study|office|hall(?:way)?"
        r"|garden|house|home|car|car park|lot|building|upstairs|downstairs)$"
    ),
    PlaceSize.FLOOR: any_of("floor|level|deck|storey"),
    PlaceSize.COMPARTMENT: any_of(
        "the (?:in\\w+|front|side|back|top|zip\\w*) (?:pocket|compartment)"
    ),
}


_UNIT_WORDS = {
    TimeUnit.MONTH: any_of(
        r"week|month|jan(?:uary)?|feb(?:ruary)?|march|april|may|june|july|aug(?:ust)?"
        r"|sept?(?:ember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?",
        r"\d[月월]",
    ),
    TimeUnit.DATE: any_of(
        r"\d+(?:st|nd|rd|th)|(?!month)\w+(?:teen|ie|[rfxn]|eigh)th|first|second|third",
        r"\d[일号日]",
    ),
    TimeUnit.WEEKDAY: any_of(
        r"\w+days?|tomorrow|tonight|weekends?|lunes|martes|miércoles|jueves|viernes|sábados?"
        r"|domingos?|\w+tags?|mittwochs?|(?:lun|mar|mercre|jeu|vendre|same)di|dimanche",
        r"요일|내일|周.|星期.|明天",
    ),
    TimeUnit.HOUR: re.compile(
        r"\d:\d\d|\d ?[ap]\.?m|noon|midnight|o.clock|\bhalf |quarter|[点시]|uhr|\dh"
        r"|(?:^|\b(?:at|las) )(?:\d\d?|one|two|three|four|five|six|seven|eight|nine|ten|eleven"
        r"|twelve)\b(?! (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))",
        re.IGNORECASE,
    ),
}


@dataclass(frozen=True, slots=True)
class _Pair:
    earlier: Fact
    later: Fact
    earlier_text: str
    later_text: str

    @property
    def changed(self) -> bool:
        # Leave the value out, so that the "new" of New York does not count as a change.
        name = re.escape(self.later.object) if self.later.object_type else "$^"
        return bool(_CHANGE.search(re.sub(name, "", self.later_text, flags=re.IGNORECASE)))

    @property
    def values(self) -> tuple[Terms, Terms]:
        return terms(self.earlier.object), terms(self.later.object)

    @property
    def aspects(self) -> tuple[Terms, Terms]:
        old, new = (terms(each.aspect) - _IGNORED_ADJECTIVES for each in (self.earlier, self.later))
        named = terms(self.earlier.aspect.rpartition(" ")[2]) <= terms(self.later_text)
        measured = self.later.predicate == ClauseLabel.MEASURE and self.values[0] & self.values[1]
        unmarked = not new and self.changed and (named or measured)
        return old, old if unmarked else new

    @property
    def differs(self) -> bool:
        return _differ(*self.values, self.changed)

    @property
    def names_the_old(self) -> bool:
        """Whether the text names the old value as replaced: "I switched from tea to coffee"."""
        old, (before, _, after) = self.values[0], self.later_text.partition(" instead of ")
        if old and old <= terms(after) - terms(before):
            return True
        left = self.differs and old <= terms(before) and not old < self.values[1]
        return left and bool(_INSTEAD.search(self.later_text))

    @property
    def texts(self) -> tuple[str, str]:
        return self.earlier_text, self.later_text

    def agree(self, pattern: re.Pattern[str]) -> bool:
        """Whether both texts hold the same words of this kind, or neither holds any."""
        old, new = (terms(" ".join(pattern.findall(text))) for text in self.texts)
        return old == new

    @property
    def units(self) -> tuple[frozenset[TimeUnit], frozenset[TimeUnit]]:
        return units_in(self.earlier.object), units_in(self.later.object)


def same_field(earlier: Fact, later: Fact) -> bool:
    predicates = {earlier.predicate, later.predicate}
    return len(predicates) == 1 or any(predicates <= field for field in _FIELDS)


def compete(earlier: Fact, later: Fact, earlier_text: str, later_text: str) -> bool:
    """Whether two facts that both claim to hold give one slot different values."""
    pair = _Pair(earlier, later, earlier_text, later_text)
    if _ADDITION.search(later_text):
        return False
    if pair.names_the_old:
        return True
    if not _same_occasion(pair) or _is_narrower(later, pair.texts, changed=pair.changed):
        return False
    rule = _RULES.get(later.predicate)
    kindred = {earlier.predicate, later.predicate} <= {ClauseLabel.WORKS_AT, WORKS_AS}
    if earlier.predicate != later.predicate and not kindred:
        return all(pair.aspects) and pair.changed and _by_aspect(pair)
    return rule is not None and rule(pair)


def _size_on_the_map(place: str) -> PlaceSize:
    return next(
        (size for size, names in _ON_THE_MAP.items() if names.search(place)), PlaceSize.SPOT
    )


def _size_indoors(place: str) -> PlaceSize:
    return next((size for size, words in _INDOORS.items() if words.search(place)), PlaceSize.SPOT)


def _is_narrower(later: Fact, texts: tuple[str, str], *, changed: bool) -> bool:
    """Whether the two texts are about different sides of one matter, so that both can hold.

    A qualifier makes a slot of its own: a favourite drink "in summer", a price "for kids".
    """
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


def units_in(time: str) -> frozenset[TimeUnit]:
    return frozenset(unit for unit, words in _UNIT_WORDS.items() if words.search(time))


def _same_occasion(pair: _Pair) -> bool:
    """Whether both facts apply at the same times.

    A job on Saturdays, or one that is only on offer, does not replace the present one.
    """
    earlier, later = pair.earlier, pair.later
    if terms(earlier.condition) != terms(later.condition):
        return later.predicate == ClauseLabel.MEDICATION and pair.changed and not later.condition
    if later.predicate in {ClauseLabel.SCHEDULED, ClauseLabel.COSTS}:
        return True
    if _NOT_YET.search(pair.later_text) and "accepted" not in pair.later_text:
        return False
    alike = later.predicate == ClauseLabel.FAVOURITE or pair.agree(_OCCASION)
    return pair.changed or (alike and not terms(later.subject) & _SEVERAL)


def _differ(old: Terms, new: Terms, changed: bool) -> bool:
    """Whether two values differ.

    One that only adds detail does not, unless a change is announced.
    """
    if not old or not new or old == new:
        return False
    return (changed and old < new) or not (old < new or new < old)


def _by_aspect(pair: _Pair) -> bool:
    old, new = pair.aspects
    return old == new and not new & _SEVERAL and pair.differs


def _named_aspect(pair: _Pair) -> bool:
    return all(pair.aspects) and _by_aspect(pair)


def _favourite(pair: _Pair) -> bool:
    """A favourite of the moment leaves the favourite of all time as it is."""
    passing = _OF_ALL_TIME.search(pair.earlier_text) and _AT_PRESENT.search(pair.later_text)
    return _named_aspect(pair) and pair.agree(_RANKED) and not passing


def _home(pair: _Pair) -> bool:
    places = [each.object_type is EntityType.PLACE for each in (pair.earlier, pair.later)]
    sizes = {_size_on_the_map(each.object) for each in (pair.earlier, pair.later)}
    if not pair.agree(_SECOND_HOME) or _MOVED_A_THING.search(pair.later_text):
        return False
    if _PASSING.search(pair.later_text) and not re.search("(?i)mov|reloc", pair.later_text):
        return False
    if pair.changed and (pair.later.object_type or not places[0]):
        return pair.differs
    settled = not _BUSY.search(pair.later_text)
    return settled and all(places) and len(sizes) == 1 and pair.differs


def _job(pair: _Pair) -> bool:
    (old_role, old_firm), (role, firm) = (
        (terms(each.object), terms(""))
        if each.predicate == WORKS_AS
        else (terms(each.aspect), terms(each.object))
        for each in (pair.earlier, pair.later)
    )
    # To work "in" something names a field or a town, which any employer or trade may go with.
    fields = {
        bool(re.search(rf"(?i) in (?!an? |the ){re.escape(fact.object)}", text))
        for fact, text in _both(pair)
    }
    alike = len(fields) == 1
    if any(map(_BESIDE_A_JOB.search, pair.texts)):
        return False
    if not pair.changed and (
        _PASSING.search(pair.later_text) or not _EMPLOYED.search(pair.later_text)
    ):
        return False
    if len({bool(_WITHIN_A_FIRM.search(fact.object)) for fact, _ in _both(pair)}) > 1 and firm:
        return False
    if old_firm and firm and not (old_firm <= firm or firm <= old_firm):
        # "A bank" may be the Halden Bank, and "the hospital" St Mary's.
        vague = {bool(re.match("(?:an?|the) ", each.object)) for each in (pair.earlier, pair.later)}
        return alike and (pair.changed or len(vague) == 1)
    # One can be a nurse and be a photographer; working as each is less likely.
    employed = alike and all(map(_AS_A_JOB.search, pair.texts))
    return _differ(old_role, role, pair.changed) and (pair.changed or employed)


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


def _price(pair: _Pair) -> bool:
    two_rates = all(map(_PERIOD.search, pair.texts)) and not pair.agree(_PERIOD)
    return _same_thing(pair) and pair.differs and (pair.changed or not two_rates)


def _whereabouts(pair: _Pair) -> bool:
    """Whether a thing has moved. Keys can be in the kitchen, the bowl and on a lanyard at once."""
    places = pair.earlier.object, pair.later.object
    described = any(re.match(r"\w+ an? ", place) for place in places)
    towns = {each.object_type is EntityType.PLACE for each in (pair.earlier, pair.later)}
    comparable = len(set(map(_size_indoors, places))) == len(towns) == 1 and not described
    placed = _PLACED.search(pair.later_text) and not _NEARBY.search(pair.later_text)
    moved = pair.changed or bool(placed)
    return _same_thing(pair) and pair.differs and (moved or comparable)


def _schedule(pair: _Pair) -> bool:
    if not _same_thing(pair) or (_ONE_OF_MANY.search(pair.later_text) and not pair.changed):
        return False
    old, new = pair.units
    days = old - {TimeUnit.HOUR} and new - {TimeUnit.HOUR}
    untold = not (old | new) - {TimeUnit.HOUR}
    return pair.differs and bool(old & new or untold or (days and pair.changed))


def _partner(pair: _Pair) -> bool:
    people = {each.object_type for each in (pair.earlier, pair.later)}
    single = terms("single") in pair.values
    # A tennis partner and an ex leave a marriage as it is.
    couple = all(aspect <= _A_COUPLE or not " ".join(aspect).isascii() for aspect in pair.aspects)
    return pair.differs and couple and (len(people) == 1 or single)


def _car(pair: _Pair) -> bool:
    old, new = pair.values
    if _NOT_OWNED.search(pair.later_text) or new <= terms("car"):
        return False
    if not (pair.changed or _OWNED.search(pair.later_text)):
        return False
    if not pair.agree(_OTHER_VEHICLE) and not re.search(r"(?i)\bdriv", pair.later_text):
        return False
    return pair.differs and (
        pair.changed or not (old & new or _ONE_OF_MANY.search(pair.later_text))
    )


def _uses(pair: _Pair) -> bool:
    old, new = pair.aspects
    if pair.changed and all(map(_PHONE.search, pair.texts)) and (old | new) <= terms("phone"):
        return pair.differs
    return _named_aspect(pair) and (pair.changed or bool(old & new & _ONE_EACH))


def _dose(pair: _Pair) -> bool:
    old, new = pair.values
    doses = [
        {term for term in terms(" ".join(_DOSE.findall(text))) if re.match(r"\d", term)}
        for text in pair.texts
    ]
    return bool(old) and old == new and all(doses) and doses[0] != doses[1]


def _diet(pair: _Pair) -> bool:
    old, new = pair.values
    return (
        pair.differs
        and bool((old | new) & DIETS)
        and all(value & (DIETS | _MEAT) for value in pair.values)
    )


def _instruction(pair: _Pair) -> bool:
    old, new = terms(pair.earlier_text), terms(pair.later_text)
    brief = terms("short brief concise")
    if (old & brief and new & brief) or re.search(r"(?i)\b(?:never|not|don.t)\b", pair.later_text):
        return False
    return any(old & each and new & each and not old & new & each for each in _SETTINGS)


def _is_english(text: str) -> bool:
    return bool(
        FIRST_PERSON.search(text) or re.search(r"(?i)\b(?:the|is|are|on|at|costs?)\b", text)
    )


def _purposes(text: str) -> Terms:
    """What follows the amount, and says what it is paid for."""
    after = re.split(r"\d", text)[-1] if re.search(r"\d", text) else ""
    return terms(" ".join(_PURPOSE.findall(after)))


_RULES: dict[str, Callable[[_Pair], bool]] = {
    ClauseLabel.NAME: lambda pair: (
        pair.differs and (pair.changed or "name" in pair.later_text.lower())
    ),
    ClauseLabel.AGE: lambda pair: (
        pair.differs and all(any(map(str.isdigit, v)) for v in pair.values)
    ),
    ClauseLabel.BIRTHDAY: lambda pair: (
        pair.differs and all(TimeUnit.MONTH in u for u in pair.units)
    ),
    ClauseLabel.RELIGION: lambda pair: (
        pair.differs and (pair.changed or "convert" in pair.later_text)
    ),
    ClauseLabel.IDENTITY: _named_aspect,
    ClauseLabel.MEASURE: _named_aspect,
    ClauseLabel.MEDICATION: _dose,
    ClauseLabel.INSTRUCTION: _instruction,
    ClauseLabel.LIVES_IN: _home,
    ClauseLabel.WORKS_AT: _job,
    WORKS_AS: _job,
    ClauseLabel.STUDIES: lambda pair: (
        pair.changed and (pair.differs or _differ(*pair.aspects, True))
    ),
    ClauseLabel.LOCATED_AT: _whereabouts,
    ClauseLabel.SCHEDULED: _schedule,
    ClauseLabel.COSTS: _price,
    ClauseLabel.DRIVES: _car,
    ClauseLabel.FAVOURITE: _favourite,
    ClauseLabel.PARTNER: _partner,
    ClauseLabel.CONTACT: _by_aspect,
    ClauseLabel.USES: _uses,
    ClauseLabel.DOES: _named_aspect,
    ClauseLabel.DIET: _diet,
    ClauseLabel.ATTRIBUTE: _named_aspect,
}
