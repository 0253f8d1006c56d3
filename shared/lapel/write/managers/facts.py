"""Mem0's update step, for semantic and core memory alike: ADD, UPDATE, DELETE or NOOP."""

from dataclasses import replace
from datetime import datetime

from lapel.privacy.redaction import Redactor
from lapel.reasoning.interface import Claim, Relation
from lapel.reasoning.local.terms import terms
from lapel.store import Store
from lapel.store.facts import latest_fields
from lapel.store.graph import names_for
from lapel.store.listings import ListedReference
from lapel.store.mentions import MentionPart, entity_key
from lapel.store.people import Directory
from lapel.types.duplicates import is_twin
from lapel.types.inputs import ASSISTANT, ME, UNKNOWN, is_numbered
from lapel.types.kinds import CoreFact, Episode, Fact, Kind
from lapel.types.records import WEARER_SCOPE, Author, Operation, Record, Role
from lapel.types.references import references_in_fact, subject_reference
from lapel.types.vectors import Vector
from lapel.write.managers.core import DIGEST
from lapel.write.managers.fact_comparison import Checked, Judge, relation
from lapel.write.managers.record_builder import RecordBuilder

SIMILAR = 10
_RECENT = 300
_RECENT_IN_A_SCOPE = 5000


def admissible(claim: Claim, speaker: str) -> Claim | None:
    """The guards on who may say what, whichever reasoner proposed the claim."""
    fact = claim.fact
    if speaker.lower() == ASSISTANT or not fact.subject.strip():
        return None
    if is_numbered(fact.subject.replace("’", "'").partition("'")[0]):
        return None
    if speaker == ME:
        return claim
    if isinstance(fact, CoreFact) or entity_key(fact.subject) == ME:
        return None
    owner, _, owned = fact.subject.partition(" ")
    if owner.lower() not in ("my", "our"):
        return claim
    if speaker == UNKNOWN or is_numbered(speaker):
        return None
    return replace(claim, fact=replace(fact, subject=f"{speaker}'s {owned}"))


def file_claim(builder: RecordBuilder, claim: Claim) -> None:
    stated, *context = claim.sources
    resting = builder.resting_on(stated, Fact)
    if isinstance(claim.fact, CoreFact) and _came_via_cloud(builder.turns[stated.id]):
        resting = _erase_cloud_versions(builder, resting)
    if any(not claim.decision or each.author is Author.USER for each in resting):
        return
    kind = Kind.CORE if isinstance(claim.fact, CoreFact) else Kind.SEMANTIC
    sources = [stated, *(replace(source, role=Role.EXPLAINS) for source in context)]
    new = builder.draft(kind, claim.text, claim.fact, sources)
    if until := builder.turns[stated.id].valid_until:  # retracted, so it repeats or retires nothing
        if not _from_same_words(builder, new, resting):
            builder.put(replace(new, valid_until=until), Operation.ADD, "a retracted fact", stated)
        return
    similar = similar_facts(builder.store, claim.fact, builder.vectors[claim.text], new)
    if any(_restates_coexisting(new, known) for known in similar):
        new = replace(new, fields=replace(claim.fact, coexists=True))
    judge = Checked(claim.decision, new, resting).relation if claim.decision else relation

    kept = _merge(builder, new, similar, judge) or _from_same_words(builder, new, resting)
    kept = kept or builder.put(new, Operation.ADD, "a new fact", stated)
    for other in similar:
        if other.id != kept.id and not (new.coexists and other.coexists):
            kept = _resolve_conflict(builder, kept, other, new, judge)


def _restates_coexisting(new: Record, known: Record) -> bool:
    """Whether it says again, perhaps with more, one of the facts that the user said both hold."""
    is_marked = known.coexists and not known.outdated
    return is_marked and relation(known, new) in (Relation.REPEATS, Relation.REFINES)


def similar_facts(store: Store, fact: Fact, vector: Vector, said: Record) -> list[Record]:
    """The facts about the same subject that are most like this one, retired ones included.

    Those with the same predicate are ranked apart, so that no crowd of others hides them.
    `said` is the fact's record, or its turn.
    """
    # An agent's scope is not in the indexes of the graph and of people.
    is_indexed = said.scope == WEARER_SCOPE
    in_scope = None if is_indexed else latest_fields(store, said.scope, _RECENT_IN_A_SCOPE)
    people = _directory(store, fact, said, in_scope)
    person = people.subject_of(fact, said)
    names = set(people.entity_keys(person)) if person else set()
    groups = _about(store, fact, names) if in_scope is None else _among(in_scope, fact, names)
    numbers: set[int] = set()
    for about in groups:
        scores = store.vectors.similarity(vector, about)
        numbers.update(sorted(about, key=lambda n: -scores.get(n, 1.0))[:SIMILAR])

    def has_the_subject(other: Record) -> bool:
        assert isinstance(other.fields, Fact)
        theirs = people.subject_of(other.fields, other)
        if person and theirs and person.could_be:  # it may repeat a fact, and replaces none
            return theirs is person and _stance(other.fields) == _stance(fact)
        return person is None or theirs in (None, person)

    found = (each for each in store.numbered(numbers).values() if not is_twin(each))
    comparable = (e for e in found if e.scope == said.scope and e.predicate != DIGEST)
    return [each for each in comparable if has_the_subject(each) and not _retracted(store, each)]


def _retracted(store: Store, fact: Record) -> bool:
    """Whether the product that it was imported from has withdrawn it."""
    if not fact.outdated or fact.replaced_by:
        return False
    return any(turn.outdated for turn in store.get_all(source.id for source in fact.sources))


def _stance(fact: Fact) -> object:
    return terms(fact.object), fact.predicate, fact.negated, fact.ended


def _directory(
    store: Store, fact: Fact, said: Record, in_scope: dict[int, Fact] | None
) -> Directory:
    """The people who are known once the fact is. Empty if its subject cannot be one of them."""
    if subject_reference(fact, said.text) is None:
        return Directory(store, ())
    referrals = {*references_in_fact(fact, said.text)}
    for other in (in_scope or {}).values():
        referrals.update(references_in_fact(other, ""))
    listed = [ListedReference(*each) for each in referrals]
    return Directory.of(store, listed) if in_scope is None else Directory(store, listed)


def _about(store: Store, fact: Fact, names: set[str]) -> list[list[int]]:
    """The row numbers of the subject's facts with the same predicate, and with any."""
    names = names | names_for(store, fact.subject)
    return [
        [
            n
            for name in names
            for n in store.mentions.of(name, MentionPart.SUBJECT, predicate, _RECENT)
        ]
        for predicate in (fact.predicate, None)
    ]


def _among(facts: dict[int, Fact], fact: Fact, names: set[str]) -> list[list[int]]:
    """As `_about`, among the facts of a scope."""
    key = entity_key(fact.subject)
    bearers = {entity_key(f.subject) for f in facts.values() if entity_key(f.alias) == key}
    names = {key, *names, *(bearers if len(bearers) == 1 else ())}
    about = [n for n, other in facts.items() if entity_key(other.subject) in names]
    return [[n for n in about if facts[n].predicate == fact.predicate], about]


def _came_via_cloud(turn: Record) -> bool:
    return isinstance(turn.fields, Episode) and turn.fields.via_cloud


def _erase_cloud_versions(builder: RecordBuilder, resting: list[Record]) -> list[Record]:
    """Erase the ordinary fact that the cloud made, so that it is filed afresh, as core."""
    for known in builder.store.get_all(each.id for each in resting):
        if known.kind is Kind.SEMANTIC and known.private and known.author is not Author.USER:
            Redactor(builder.store).erase(known.id)
            # Another turn that said the same is read again, and then repeats the core fact.
            builder.store.jobs.add({source.id for source in known.sources} - builder.turns.keys())
    return builder.store.get_all(each.id for each in resting)


def _merge(
    builder: RecordBuilder, new: Record, similar: list[Record], judge: Judge
) -> Record | None:
    """The known fact that `new` repeats or refines, after taking that in."""
    for known in similar:
        if known.valid_until and known.valid_until <= new.at:
            continue  # true again after a time of not being so: that is a new fact
        how = judge(known, new)
        if how is Relation.REPEATS:
            builder.repeat(known, new)
            return builder.store.get(known.id)
        same_home = (known.kind, known.private) == (new.kind, new.private)
        if how is Relation.REFINES and same_home and known.author is not Author.USER:
            sources = tuple(dict.fromkeys((*new.sources, *known.sources)))
            refined = replace(known, text=new.text, fields=new.fields, sources=sources)
            return builder.put(refined, Operation.UPDATE, "said again, with more", new.sources[0])
    return None


def _from_same_words(builder: RecordBuilder, new: Record, resting: list[Record]) -> Record | None:
    """The fact that another reasoner made of the same words."""
    twins = (each for each in resting if terms(new.object) <= terms(each.text))
    return next(iter(builder.store.get_all(twin.id for twin in twins)), None)


def _resolve_conflict(
    builder: RecordBuilder, kept: Record, other: Record, new: Record, judge: Judge
) -> Record:
    """If the two cannot both hold, retire the one that was last said first. Returns `kept`."""
    if other.valid_until and other.valid_until <= new.at:
        return kept
    kept_at, other_at = max(new.at, last_said(builder.store, kept)), last_said(builder.store, other)
    if kept_at >= other_at:
        if judge(other, new) is Relation.REPLACES:
            _retire(builder, other, kept, new.at if new.at >= other_at else kept_at, new)
        return kept
    until = other.at if other.at > kept_at else other_at
    sooner = kept.valid_until is None or until < kept.valid_until
    if sooner and judge(new, other) is Relation.REPLACES:
        return _retire(builder, kept, other, until, new)
    return kept


def _retire(
    builder: RecordBuilder, old: Record, successor: Record, at: datetime, new: Record
) -> Record:
    for digest in builder.store.dependents(old.id):
        Redactor(builder.store).erase(digest.id)  # a line of core that sums it up is no longer true
    retired = replace(old, valid_until=at, replaced_by=successor.id)
    return builder.put(retired, Operation.DELETE, "a later fact contradicts it", new.sources[0])


def last_said(store: Store, fact: Record) -> datetime:
    ids = [source.id for source in fact.sources if source.role is not Role.EXPLAINS]
    return max([fact.at, *(turn.at for turn in store.get_all(ids))]) if len(ids) > 1 else fact.at


def latest(store: Store, fact: Record) -> Record | None:
    """The current fact that took the place of an outdated one, however many came between."""
    seen, current = set[str](), fact
    while current.outdated:
        seen.add(current.id)
        successor = store.get(current.replaced_by) if current.replaced_by else None
        if successor is None or successor.id in seen:
            return None
        current = successor
    return current
