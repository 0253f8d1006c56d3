"""Mem0's update step, for semantic and core memory alike: ADD, UPDATE, DELETE or NOOP."""

from dataclasses import replace
from datetime import datetime

from lapel.graph import names_of
from lapel.inputs import ASSISTANT, ME, UNKNOWN
from lapel.kinds import CoreFact, Fact, Kind
from lapel.managers.desk import Desk
from lapel.models.embedder import Vector
from lapel.reasoning.local import relate
from lapel.reasoning.reading import Claim, Relation
from lapel.records import Author, Operation, Record, Role
from lapel.store import Store
from lapel.store.mentions import Part, entity_key

SIMILAR = 10
_RECENT = 300


def admissible(claim: Claim, speaker: str) -> Claim | None:
    """The guards on who may say what, whichever reasoner proposed the claim."""
    fact = claim.fact
    if speaker.lower() == ASSISTANT or not fact.subject.strip():
        return None
    if speaker == ME:
        return claim
    if isinstance(fact, CoreFact) or entity_key(fact.subject) == ME:
        return None
    owner, _, owned = fact.subject.partition(" ")
    if owner.lower() not in ("my", "our"):
        return claim
    if speaker == UNKNOWN:
        return None
    return replace(claim, fact=replace(fact, subject=f"{speaker}'s {owned}"))


def file_claim(desk: Desk, claim: Claim) -> None:
    stated, *context = claim.sources
    if desk.resting_on(stated, Fact):
        return
    kind = Kind.CORE if isinstance(claim.fact, CoreFact) else Kind.SEMANTIC
    sources = [stated, *(replace(source, role=Role.EXPLAINS) for source in context)]
    new = desk.draft(kind, claim.text, claim.fact, sources)
    similar = similar_facts(desk.store, claim.fact, desk.vectors[claim.text], new.scope)

    kept = _merge(desk, new, similar)
    if kept is None:
        kept = desk.put(new, Operation.ADD, "a new fact", stated)
    for other in similar:
        if other.id != kept.id:
            kept = _settle(desk, kept, other, new)


def similar_facts(store: Store, fact: Fact, vector: Vector, scope: str) -> list[Record]:
    """The facts about the same subject that are most like this one, retired ones included.

    Those with the same predicate are ranked apart, so that no crowd of others hides them.
    """
    numbers: set[int] = set()
    names = names_of(store, fact)
    for predicate in (fact.predicate, None):
        about = [
            n for name in names for n in store.mentions.of(name, Part.SUBJECT, predicate, _RECENT)
        ]
        scores = store.vectors.similarity(vector, about)
        numbers.update(sorted(about, key=lambda n: -scores.get(n, 1.0))[:SIMILAR])
    return [record for record in store.numbered(numbers).values() if record.scope == scope]


def _merge(desk: Desk, new: Record, similar: list[Record]) -> Record | None:
    """The known fact that `new` repeats or refines, after taking that in."""
    for known in similar:
        if known.valid_until and known.valid_until <= new.at:
            continue  # true again after a time of not being so: that is a new fact
        relation = _relation(known, new)
        if relation is Relation.REPEATS:
            desk.repeat(known, new)
            return desk.store.get(known.id)
        same_home = (known.kind, known.private) == (new.kind, new.private)
        if relation is Relation.REFINES and same_home and known.author is not Author.USER:
            sources = (*new.sources, *known.sources)
            refined = replace(known, text=new.text, fields=new.fields, sources=sources)
            return desk.put(refined, Operation.UPDATE, "said again, with more", new.sources[0])
    return None


def _settle(desk: Desk, kept: Record, other: Record, new: Record) -> Record:
    """If the two cannot both hold, retire the one that was last said first. Returns `kept`."""
    if other.valid_until and other.valid_until <= new.at:
        return kept
    kept_at, other_at = max(new.at, _last_said(desk.store, kept)), _last_said(desk.store, other)
    if kept_at >= other_at:
        if _relation(other, new) is Relation.REPLACES:
            _retire(desk, other, kept, new.at if new.at >= other_at else kept_at, new)
        return kept
    until = other.at if other.at > kept_at else other_at
    sooner = kept.valid_until is None or until < kept.valid_until
    if sooner and _relation(new, other) is Relation.REPLACES:
        return _retire(desk, kept, other, until, new)
    return kept


def _retire(desk: Desk, old: Record, successor: Record, at: datetime, new: Record) -> Record:
    retired = replace(old, valid_until=at, replaced_by=successor.id)
    return desk.put(retired, Operation.DELETE, "a later fact contradicts it", new.sources[0])


def _relation(earlier: Record, later: Record) -> Relation:
    assert isinstance(earlier.fields, Fact) and isinstance(later.fields, Fact)
    # The two are known to be about one entity, though perhaps under two names.
    before = replace(earlier.fields, subject=later.fields.subject)
    return relate(before, later.fields, earlier.text, later.text)


def _last_said(store: Store, fact: Record) -> datetime:
    ids = [source.id for source in fact.sources if source.role is not Role.EXPLAINS]
    return max([fact.at, *(turn.at for turn in store.get_all(ids))]) if len(ids) > 1 else fact.at
