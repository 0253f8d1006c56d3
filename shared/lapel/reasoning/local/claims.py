"""Turns the statements that state facts into claims, and guards what is said of the wearer."""

import re
from collections.abc import Callable
from dataclasses import asdict, replace

from lapel.reasoning.interface import Claim
from lapel.reasoning.local import cues
from lapel.reasoning.local.clauses import Clause
from lapel.reasoning.local.health import HealthChances
from lapel.reasoning.local.introductions import own_name
from lapel.reasoning.local.labels import (
    FACTS,
    HEALTH,
    PERSONAL,
    WORKS_AS,
    ClauseLabel,
    MentionType,
    Stance,
    WordRole,
)
from lapel.reasoning.local.rewrite import as_name, dated
from lapel.reasoning.local.slots import DIETS, units_in
from lapel.reasoning.local.stance import belongs_in_core, is_asserted
from lapel.reasoning.local.subjects import ENTITY_TYPES, PlacedClause, Subject, canonical_name
from lapel.reasoning.local.terms import terms
from lapel.text.dates import Prefer
from lapel.types.inputs import ME
from lapel.types.kinds import Block, CoreFact, EntityType, Fact

SURE = 0.55
"""How likely it must be that a clause states some fact."""
PLAUSIBLE = 0.2
RISK = 0.3
"""The chance of exposure that makes a turn private. It is well under a half: a miss is a leak,
while a false alarm only keeps a turn on the hub."""

_TOPICS = {
    **dict.fromkeys(PERSONAL, "identity"),
    **dict.fromkeys(HEALTH, "health"),
    **dict.fromkeys((ClauseLabel.LIVES_IN, ClauseLabel.COMES_FROM), "home"),
    **dict.fromkeys((ClauseLabel.PARKED_AT, ClauseLabel.LOCATED_AT), "whereabouts"),
    **dict.fromkeys((ClauseLabel.PARTNER, ClauseLabel.RELATIVE, ClauseLabel.CONTACT), "people"),
    **dict.fromkeys((ClauseLabel.STUDIES, ClauseLabel.SPEAKS), "education"),
    ClauseLabel.INSTRUCTION: "assistant",
    ClauseLabel.WORKS_AT: "work",
    ClauseLabel.SCHEDULED: "schedule",
    ClauseLabel.COSTS: "money",
    ClauseLabel.DRIVES: "travel",
    ClauseLabel.PET: "nature",
    ClauseLabel.DIET: "food",
}
_RETIRING = {
    ClauseLabel.LIVES_IN: cues.any_of("(?:lives?|living) in|(?:moved|relocated) (?:\\w+ )?to"),
    ClauseLabel.WORKS_AT: cues.any_of("work(?:s|ing)? (?:at|for|as)|job|promoted"),
    ClauseLabel.DRIVES: cues.any_of("drives?|car"),
    ClauseLabel.PARTNER: cues.any_of(
        "married|dating|engaged|(?:boy|girl)friend|partner|wife|husband"
    ),
}
"""Predicates that readily retire older facts, and words that confirm a doubtful prediction."""
_VEHICLE = cues.any_of(r"\w*bike|bicycle|scooter|van|truck|motorcycle")
_PARKING = cues.any_of(r"park\w*|car|bay|spot|space|level|garage|lot|row")
_NEED_NO_OBJECT = frozenset(
    {ClauseLabel.INSTRUCTION, ClauseLabel.WORKS_AT, ClauseLabel.STUDIES, ClauseLabel.PET, *HEALTH}
)
_EMPTY = cues.any_of("it|that|this|them|those|these|you|him|her|one|there|here|so")
_ADDRESSED = cues.any_of("you|your|answers|replies|responses|summaries|reminders")
_OTHER_DOERS = re.compile(
    r"(?:(?!(?:when\w*|if|unless|always|never|don't|me)\b)\S+\s+){0,4}"
    r"(?:we|let's|they|he|she|everyone|agreed|decided)\b(?!.*\b(?:want|like|need) you to\b)",
    re.IGNORECASE,
)
"""Matches a sentence whose subject is other people, which is then no order to the assistant."""
_ONGOING = re.compile(r"(?!going forward|starting)\w{3,}ing\b", re.IGNORECASE)
_MONEY = re.compile(r"[$€£]|\b(?:dollars|euros|pounds|bucks)\b")
_CHARGE = cues.any_of("rent|mortgage|fares?|fees?|bill|price|subscription|premium|tuition")
_RESUMES = cues.any_of("(?:went|gone|moved|am|i'm|is) back to|(?:took|taken) up")
_HOME = re.compile(r"\b(?:moved (?:in)?to|lives? in) ([^,.!]+)")
_SECRET = re.compile(r"\[vault: [^\]]*\]")


def claim(
    statement: PlacedClause, health: Callable[[str], HealthChances], *, overheard: bool
) -> Claim | None:
    clause, subject = statement.clause, statement.subject
    name = own_name(clause, overheard=overheard)
    label = ClauseLabel.NAME if name else stated(clause)
    if subject is None or label is None:
        return None
    if label is ClauseLabel.INSTRUCTION:
        return _instruction(statement)
    mine = subject.name == ME
    if not is_asserted(clause, firmly=subject.name == statement.turn.speaker):
        return None
    label = _corrected(label, clause)
    fact = _fact(statement, subject, label)
    if not _says_something(fact, label, clause):
        return None
    if mine and label in PERSONAL:
        if clause.exposes_speaker < RISK and not name:
            return None  # the heads disagree, and a core fact must never rest on a public turn
        if not name and (
            fact.predicate == ClauseLabel.NAME
            or (overheard and not belongs_in_core(clause, label, health))
        ):
            return None
        fact = CoreFact(**asdict(fact))
    ahead = label in {ClauseLabel.SCHEDULED, ClauseLabel.PLANS}
    text = dated(statement.text, statement.turn.at, Prefer.FUTURE if ahead else Prefer.PAST)
    return Claim(text, fact, statement.sources)


def stated(clause: Clause) -> ClauseLabel | None:
    """The likeliest predicate, if the clause states a fact at all."""
    chances = clause.chances
    label = max(sorted(FACTS), key=chances.__getitem__)
    chance = sum(chances[each] for each in FACTS)
    if label in PERSONAL and chances[label] >= PLAUSIBLE:
        chance += chances[ClauseLabel.SENSITIVE]  # the two labels are easily confused
    return label if chance >= SURE else None


def _corrected(label: ClauseLabel, clause: Clause) -> ClauseLabel:
    """Corrects the network's label where the wording or the kind of value shows a better one."""
    value, doubtful = clause.part(WordRole.OBJECT), clause.chances[label] < SURE
    if label is ClauseLabel.SCHEDULED and re.search(r"\broom\b", value) and not units_in(value):
        return ClauseLabel.LOCATED_AT
    if label is ClauseLabel.IS and terms(value) and terms(value) <= DIETS:
        return ClauseLabel.DIET
    if label is ClauseLabel.PARKED_AT and doubtful:
        return (
            label
            if _PARKING.search(clause.text) or _VEHICLE.search(clause.text)
            else ClauseLabel.IS
        )
    if not doubtful or label not in {*_RETIRING, ClauseLabel.ATTRIBUTE, ClauseLabel.IS}:
        return label
    borne_out = (
        each
        for each, words in _RETIRING.items()
        if clause.chances[each] >= PLAUSIBLE and words.search(clause.text)
    )
    # Without such words, keep the fact as IS, which retires nothing.
    return next(borne_out, ClauseLabel.IS if label in _RETIRING else label)


def _instruction(statement: PlacedClause) -> Claim | None:
    if statement.turn.speaker != ME or cues.QUOTATION.match(statement.clause.text):
        return None
    clause = statement.clause
    # It will steer every later answer, so a doubtful one is left out.
    if clause.chances[ClauseLabel.INSTRUCTION] < SURE:
        return None
    if cues.FIRST_PERSON.match(clause.text) and not _ADDRESSED.search(clause.text):
        return None
    if not _is_an_order(clause):
        return None
    fact = CoreFact(
        ME,
        ClauseLabel.INSTRUCTION.value,
        clause.part(WordRole.OBJECT),
        condition=clause.part(WordRole.CONDITION),
        subject_type=EntityType.PERSON,
        topic=_TOPICS[ClauseLabel.INSTRUCTION],
        block=Block.PERSONA,
    )
    return Claim(clause.text, fact, (statement.source,))


def _is_an_order(clause: Clause) -> bool:
    """Whether the clause gives an order, and does not just report one or a decision."""
    sentence = cues.SENTENCE_END.split(clause.turn[: clause.span.start])[-1]
    starts = (sentence + clause.text).lstrip(), clause.text
    reported = any(map(_OTHER_DOERS.match, starts)) or cues.REPORTING.search(sentence)
    return not (reported or _ONGOING.match(clause.text))


def _fact(statement: PlacedClause, subject: Subject, label: ClauseLabel) -> Fact:
    clause = statement.clause
    mention, value = clause.mention_in(WordRole.OBJECT), clause.part(WordRole.OBJECT)
    entity = ENTITY_TYPES.get(mention) if mention is not MentionType.KIN else None
    named = [span.of(clause.turn) for kind, span in clause.mentions if kind is mention]
    if value not in named and label not in {ClauseLabel.LIVES_IN, ClauseLabel.WORKS_AT}:
        entity = None  # "a trip to Rome" mentions a place, but is not one
    if label is ClauseLabel.WORKS_AT and value:
        entity = EntityType.ORGANISATION
    fact = Fact(
        subject=subject.name,
        predicate=label.value,
        object=as_name(value)
        if (entity and value in named) or label is ClauseLabel.NAME
        else value,
        aspect=clause.part(WordRole.ASPECT).lower(),
        condition=clause.part(WordRole.CONDITION),
        negated=clause.stance is Stance.NEGATED,
        ended=clause.stance is Stance.ENDED and not _RESUMES.search(clause.text),
        alias=subject.alias,
        subject_type=subject.type,
        object_type=None if label is ClauseLabel.NAME else entity,
        topic=_TOPICS.get(label, clause.topic),
    )
    return _in_usual_form(_completed(fact, label, clause), label)


def _completed(fact: Fact, label: ClauseLabel, clause: Clause) -> Fact:
    """Fills the parts that the wording makes plain and the network left out or mistook."""
    value = clause.part(WordRole.OBJECT)
    if label is ClauseLabel.CONTACT and not fact.aspect and re.search(r"reports? to", clause.text):
        fact = replace(fact, aspect="manager")
    if label is ClauseLabel.WORKS_AT and fact.aspect and not value:
        employer = rf"(?i)\b(?:at|for) ((?:the |an? )?{re.escape(fact.aspect)})"
        if found := re.search(employer, clause.text):  # a workplace that was taken for a trade
            fact = replace(fact, object=found[1], aspect="", object_type=EntityType.ORGANISATION)
    if (
        label is ClauseLabel.WORKS_AT
        and value
        and re.search(rf"\bas an? {re.escape(value)}", clause.text)
    ):
        fact = replace(fact, aspect=fact.aspect or value.lower(), object="", object_type=None)
    if label is ClauseLabel.LIVES_IN and not value and (home := _HOME.search(clause.text)):
        fact = replace(fact, object=home[1])
    if label is ClauseLabel.PARKED_AT and (
        vehicle := _VEHICLE.search(clause.text.replace(value, ""))
    ):
        fact = replace(fact, aspect=fact.aspect or vehicle[0].lower())
    if label is ClauseLabel.SCHEDULED and re.search(r"\bmeets?\b", clause.text) and not fact.alias:
        fact = replace(fact, alias=f"{fact.subject} meeting")
    return fact


def _in_usual_form(fact: Fact, label: ClauseLabel) -> Fact:
    """Normalises subject and predicate, so that facts which mean the same can be compared."""
    if label is ClauseLabel.PARKED_AT:
        vehicle = fact.aspect or "car"
        if fact.subject_type is EntityType.PERSON:
            name = canonical_name(f"my {vehicle}", fact.subject, person=False) or vehicle
            fact = replace(fact, subject=name, subject_type=EntityType.THING, alias="")
        return replace(fact, predicate=ClauseLabel.LOCATED_AT.value, aspect="")
    if label is ClauseLabel.WORKS_AT and fact.aspect and not fact.object:
        return replace(fact, predicate=WORKS_AS, object=fact.aspect, aspect="")
    if label is ClauseLabel.COSTS and _CHARGE.fullmatch(fact.aspect) and fact.aspect != "price":
        return replace(fact, subject=f"{fact.subject} {fact.aspect}", aspect="")
    charged = _CHARGE.search(fact.subject) and any(map(str.isdigit, terms(fact.object)))
    if (
        label is ClauseLabel.ATTRIBUTE
        and not fact.aspect
        and (charged or _MONEY.search(fact.object))
    ):
        return replace(fact, predicate=ClauseLabel.COSTS.value, topic=_TOPICS[ClauseLabel.COSTS])
    if label is ClauseLabel.RELATIVE and _names_a_relative(fact):
        # File it under the relative's name with an alias, so "my sister moved" finds her.
        alias = canonical_name(f"my {fact.aspect}", fact.subject, person=True) or ""
        return replace(fact, subject=fact.object, object=fact.subject, alias=alias)
    if label is ClauseLabel.NAME and fact.aspect:
        return replace(fact, predicate=ClauseLabel.IDENTITY.value)  # a nickname is not the name
    return fact


def _names_a_relative(fact: Fact) -> bool:
    named = fact.object_type is EntityType.PERSON and not (fact.negated or fact.ended)
    kin = cues.FEMALE.search(fact.aspect) or cues.MALE.search(fact.aspect)
    return named and bool(kin) and fact.subject_type is EntityType.PERSON and not fact.alias


def _says_something(fact: Fact, label: ClauseLabel, clause: Clause) -> bool:
    if _SECRET.search(clause.text) and (not fact.object or _SECRET.search(fact.object)):
        return False
    if _EMPTY.fullmatch(fact.object) and not units_in(fact.object):
        return False
    if fact.object or fact.aspect or fact.ended or fact.negated or label in _NEED_NO_OBJECT:
        return True
    return (
        clause.mention_in(WordRole.SUBJECT) is not MentionType.NONE and clause.chances[label] > 0.7
    )
