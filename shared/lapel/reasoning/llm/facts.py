"""Extracting facts, each with its triple, for semantic and for core memory."""

from dataclasses import asdict
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from lapel.reasoning.interface import Claim, Scene
from lapel.reasoning.llm import grounding
from lapel.reasoning.llm.client import Llm, LlmReply
from lapel.reasoning.llm.tasks import Quote
from lapel.reasoning.llm.transcript import PREAMBLE, cited, transcript
from lapel.reasoning.local import cues
from lapel.reasoning.local.labels import FACTS, PERSONAL, ClauseLabel
from lapel.reasoning.local.rewrite import dated
from lapel.reasoning.local.terms import terms
from lapel.text.dates import Prefer
from lapel.types.inputs import ME
from lapel.types.kinds import Block, CoreFact, EntityType, Fact
from lapel.types.records import Record

if TYPE_CHECKING:
    Predicate = ClauseLabel
else:  # both reasoners use the same predicates, so that their facts can update each other
    Predicate = StrEnum("Predicate", sorted(FACTS))

_CORE_PREDICATES = frozenset({*PERSONAL, ClauseLabel.INSTRUCTION})
_WEARER = frozenset({ME, "i", "[me]", "wearer", "the wearer", "user", "the user"})

_RULES = """For each, give:
turn: the number of the turn that states it.
text: one sentence that stands alone, in the speaker's own words. Put names for pronouns, but keep
the wearer's "I". Keep every condition, negation and degree. Add no word that was not said.
subject: whom or what it is about; "me" for the wearer.
predicate, aspect and object: for "Ana's favourite colour is green", favourite, colour and green.
aspect is empty unless the predicate needs narrowing.
Leave out small talk, questions, wishes, suppositions, and all that is only in <earlier>."""
_SEMANTIC = f"{PREAMBLE}List the lasting facts and preferences in the numbered turns. {_RULES}"
_CORE = (
    f"{PREAMBLE}List what the wearer says in the numbered turns of their own name, identity and "
    f"health, and their standing instructions to you. {_RULES}"
)

_Name = Annotated[str, Field(max_length=80)]


class Triple(LlmReply):
    subject: _Name
    subject_type: EntityType
    predicate: Predicate
    aspect: _Name
    object: _Name
    object_type: EntityType
    negated: bool


class Statement(Triple, Quote):
    pass


class Statements(LlmReply):
    facts: Annotated[list[Statement], Field(max_length=10)]


def extract_facts(llm: Llm, scene: Scene, *, core: bool) -> list[Claim]:
    reply = llm.ask(_CORE if core else _SEMANTIC, transcript(scene), Statements)
    return [claim for statement in reply.facts if (claim := _grounded(statement, scene))]


def _grounded(statement: Statement, scene: Scene) -> Claim | None:
    turn = cited(scene, statement.turn)
    source = turn and grounding.locate(f"{statement.text} {statement.object}", turn)
    if not turn or not source:
        return None
    said, fact = grounding.words_of(source, turn), fact_of(statement, statement.text)
    if not _may_state(fact, said, turn):
        return None
    # The subject may come from before; what is said of it has to be in the sentence itself.
    before = [*scene.earlier, *scene.turns[: statement.turn]]
    unnamed = terms(fact.subject) - terms(f"{said} {turn.speaker}")
    context = grounding.explanations(unnamed, before)
    known = [said, fact.subject, turn.speaker]
    if context is None or not grounding.supported(f"{statement.text} {fact.object}", known):
        return None
    text = statement.text if grounding.keeps_the_sense(statement.text, said) else said
    ahead = fact.predicate in (ClauseLabel.SCHEDULED, ClauseLabel.PLANS)
    text = dated(text, turn.at, Prefer.FUTURE if ahead else Prefer.PAST)
    return Claim(text, fact, (source, *context))


def is_wearer(name: str) -> bool:
    return name.strip().lower() in _WEARER


def fact_of(triple: Triple, text: str) -> Fact:
    mine = is_wearer(triple.subject)
    fact = Fact(
        subject=ME if mine else triple.subject.strip(),
        predicate=str(triple.predicate),
        object=triple.object.strip(),
        aspect=triple.aspect.strip().lower() if terms(triple.aspect) <= terms(text) else "",
        negated=triple.negated,
        subject_type=EntityType.PERSON if mine else triple.subject_type,
        object_type=None if triple.object_type is EntityType.THING else triple.object_type,
    )
    if mine and fact.predicate in _CORE_PREDICATES:
        block = Block.PERSONA if fact.predicate == ClauseLabel.INSTRUCTION else Block.HUMAN
        return CoreFact(**asdict(fact), block=block)
    return fact


def _may_state(fact: Fact, said: str, turn: Record) -> bool:
    if not terms(fact.object) or cues.QUESTION.search(said) or cues.UNREAL.search(said):
        return False
    if fact.predicate == ClauseLabel.INSTRUCTION:
        return fact.subject == ME
    if fact.subject in (ME, turn.speaker):
        named = fact.subject != ME and terms(fact.subject) <= terms(said)
        return named or (bool(cues.FIRST_PERSON.search(said)) and not cues.REPORTING.search(said))
    return bool(terms(fact.subject))
