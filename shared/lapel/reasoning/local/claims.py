"""Turns the statements that state facts into claims, and guards what is said of the wearer."""

import re
from dataclasses import asdict, replace

from lapel.dates import Prefer
from lapel.inputs import ME
from lapel.kinds import Block, CoreFact, EntityType, Fact
from lapel.reasoning.local import cues
from lapel.reasoning.local.clauses import Clause
from lapel.reasoning.local.labels import (
    FACTS,
    HEALTH,
    PERSONAL,
    Label,
    Mention,
    Role,
    Stance,
)
from lapel.reasoning.local.subjects import ENTITY_TYPES, Statement, Subject, owned
from lapel.reasoning.local.wording import as_name, dated
from lapel.reasoning.reading import Claim

SURE = 0.55
"""How likely it must be that a clause states some fact."""

_TOPICS = {
    **dict.fromkeys(PERSONAL, "identity"),
    **dict.fromkeys(HEALTH, "health"),
    **dict.fromkeys((Label.LIVES_IN, Label.COMES_FROM), "home"),
    **dict.fromkeys((Label.PARKED_AT, Label.LOCATED_AT), "whereabouts"),
    **dict.fromkeys((Label.PARTNER, Label.RELATIVE, Label.CONTACT), "people"),
    **dict.fromkeys((Label.STUDIES, Label.SPEAKS), "education"),
    Label.INSTRUCTION: "assistant",
    Label.WORKS_AT: "work",
    Label.SCHEDULED: "schedule",
    Label.COSTS: "money",
    Label.DRIVES: "travel",
    Label.PET: "nature",
    Label.DIET: "food",
}
_NEED_NO_OBJECT = frozenset({Label.INSTRUCTION, Label.WORKS_AT, Label.STUDIES, Label.PET, *HEALTH})
_EMPTY = cues.any_of("it|that|this|them|those|these|you|him|her|one|there|here|so")
_SECRET = re.compile(r"\[vault: [^\]]*\]")


def claim(statement: Statement) -> Claim | None:
    clause, subject = statement.clause, statement.subject
    label = max(FACTS, key=lambda each: (clause.chances[each], each))
    if subject is None or sum(clause.chances[each] for each in FACTS) < SURE:
        return None
    if label is Label.INSTRUCTION:
        return _instruction(statement)
    mine = subject.name == ME
    if not is_asserted(clause, firmly=subject.name == statement.turn.speaker):
        return None
    fact = _fact(statement, subject, label)
    if not _says_something(fact, label, clause):
        return None
    if mine and label in PERSONAL:
        fact = CoreFact(**asdict(fact))
    ahead = label in {Label.SCHEDULED, Label.PLANS}
    text = dated(statement.text, statement.turn.at, Prefer.FUTURE if ahead else Prefer.PAST)
    return Claim(text, fact, statement.sources)


def is_asserted(clause: Clause, firmly: bool) -> bool:
    """Not asked or supposed; and, `firmly`, not quoted or put in someone else's mouth either."""
    text = clause.text
    if cues.QUESTION.search(text) or cues.UNREAL.search(text):
        return False
    if not firmly:
        return True
    value = clause.roles.get(Role.OBJECT, clause.span)
    reported = cues.REPORTING.search(clause.turn, clause.span.start, value.end)
    quoted = any(cues.FIRST_PERSON.search(each) for each in cues.QUOTATION.findall(text))
    return not reported and not quoted


def _instruction(statement: Statement) -> Claim | None:
    if statement.turn.speaker != ME or cues.QUOTATION.match(statement.clause.text):
        return None
    clause = statement.clause
    fact = CoreFact(
        ME,
        Label.INSTRUCTION.value,
        clause.part(Role.OBJECT),
        condition=clause.part(Role.CONDITION),
        subject_type=EntityType.PERSON,
        topic=_TOPICS[Label.INSTRUCTION],
        block=Block.PERSONA,
    )
    return Claim(clause.text, fact, (statement.source,))


def _fact(statement: Statement, subject: Subject, label: Label) -> Fact:
    clause = statement.clause
    mention, value = clause.mention_in(Role.OBJECT), clause.part(Role.OBJECT)
    entity = ENTITY_TYPES.get(mention) if mention is not Mention.KIN else None
    named = [span.of(clause.turn) for kind, span in clause.mentions if kind is mention]
    if value not in named and label not in {Label.LIVES_IN, Label.WORKS_AT}:
        entity = None  # "a trip to Rome" mentions a place, but is not one
    if label is Label.WORKS_AT and value:
        entity = EntityType.ORGANISATION
    fact = Fact(
        subject=subject.name,
        predicate=label.value,
        object=as_name(value) if (entity and value in named) or label is Label.NAME else value,
        aspect=clause.part(Role.ASPECT).lower(),
        condition=clause.part(Role.CONDITION),
        negated=clause.stance is Stance.NEGATED,
        ended=clause.stance is Stance.ENDED,
        alias=subject.alias,
        subject_type=subject.type,
        object_type=None if label is Label.NAME else entity,
        topic=_TOPICS.get(label, clause.topic),
    )
    return _in_usual_form(fact, label)


def _in_usual_form(fact: Fact, label: Label) -> Fact:
    """Wordings that mean the same get the same subject and predicate, so that they can meet."""
    if label is Label.PARKED_AT:
        vehicle = fact.aspect or "car"
        if fact.subject_type is EntityType.PERSON:
            name = owned(f"my {vehicle}", fact.subject, person=False) or vehicle
            fact = replace(fact, subject=name, subject_type=EntityType.THING, alias="")
        return replace(fact, predicate=Label.LOCATED_AT.value, aspect="")
    if label is Label.WORKS_AT and fact.aspect and not fact.object:
        return replace(fact, predicate="works_as", object=fact.aspect, aspect="")
    if label is Label.NAME and fact.aspect:
        return replace(fact, predicate=Label.IDENTITY.value)  # a nickname is not the name
    return fact


def _says_something(fact: Fact, label: Label, clause: Clause) -> bool:
    if _SECRET.search(clause.text) and (not fact.object or _SECRET.search(fact.object)):
        return False
    if "[me]" in fact.object and label is Label.NAME:
        return False
    if _EMPTY.fullmatch(fact.object):
        return False
    return bool(fact.object or fact.aspect or fact.ended or fact.negated) or (
        label in _NEED_NO_OBJECT
    )
