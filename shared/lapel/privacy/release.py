"""Undoing a wrong "private", so that the memory syncs."""

from dataclasses import replace

from lapel.errors import InputError
from lapel.privacy.gate import Gate
from lapel.privacy.names import NAME_PREDICATE, name_facts
from lapel.privacy.redaction import Redactor, is_summary
from lapel.store import Selection, Store
from lapel.store.history import Cause
from lapel.store.jobs import Stage
from lapel.types.kinds import EventType, Kind
from lapel.types.records import WEARER_SCOPE, Author, Operation, Record, Role, new_id

RELEASED = Cause(Operation.UPDATE, "marked as not private", Author.USER)


def to_release(store: Store, record: Record) -> list[Record]:
    """The private turns behind a record, or those of its whole conversation or document."""
    if record.kind is Kind.VAULT or record.id in {fact.id for fact in name_facts(store)}:
        raise InputError(f"If that is a mistake, run `lapel vault unmask {record.id}`")
    if is_summary(record):
        whole = store.select(Selection(conversation=record.conversation, scope=record.scope))
        found = [r for r in whole if not r.sources and r.event_type is not EventType.SIGHTING]
    elif record.sources:
        found = store.get_all(s.id for s in record.sources if s.role is not Role.REPEATS)
    else:
        found = [record]
    if not is_summary(record) and record.sources and record.kind is not Kind.CORE:
        found += [record] * (record.author is Author.USER)
    return [r for r in found if r.private and r.kind is not Kind.CORE and r.scope == WEARER_SCOPE]


def source_that_says_more(store: Store, record: Record) -> Record | None:
    """A source turn that also states other core facts, which a release would expose.

    Releasing one wrong fact must not publish a diagnosis that was given in the same turn.
    """
    for turn in to_release(store, record):
        others = (each for each in store.dependents(turn.id) if each.id != record.id)
        says_more = any(r.kind is Kind.CORE and r.predicate != NAME_PREDICATE for r in others)
        if says_more and turn.id != record.id and not is_summary(record):
            return turn
    return None


def release(store: Store, gate: Gate, record: Record) -> list[str]:
    """Makes a record's sources not private, and files them again. Returns their ids."""
    with store.transaction():
        if turn := source_that_says_more(store, record):
            raise InputError(
                f"It rests on memory {turn.id}, which says more about you. "
                "Release that memory to let all of it sync, or forget this entry alone"
            )
        listed = to_release(store, record)
        current = (found for each in listed if (found := store.get(each.id)))
        return [_release(store, gate, each) for each in current]


def _release(store: Store, gate: Gate, record: Record) -> str:
    names = {fact.id for fact in name_facts(store)}
    for dependent in store.dependents(record.id):
        if dependent.id in names or (
            dependent.kind is Kind.CORE and dependent.author is Author.USER
        ):
            # Keep it, unlinked from the turn. If a name fact went, the name would not be masked.
            others = tuple(source for source in dependent.sources if source.id != record.id)
            store.put(replace(dependent, sources=others))
        elif _is_made_again(dependent):
            Redactor(store).erase(dependent.id)
            store.jobs.add(source.id for source in dependent.sources)
    ticked = [each.id for each in store.dependents(record.id) if _is_only_ticked(store, each)]

    id = record.id
    if store.outbox.known_among([id]):
        # Every other replica has a tombstone for a withdrawn id, and never takes it again.
        store.rename(record.id, id := new_id())
    store.put(replace(store.get_all([id])[0], private=False), RELEASED)
    store.history.drop_texts(store.derivations.number(id))  # only its present words were released
    store.circumstances.put(id, replace(store.circumstances.of([id])[id], not_private=True))
    if pattern := gate.names:
        gate.mask_names(store.containing(pattern, id), pattern)
    if not record.sources:
        store.jobs.add([id])
    store.jobs.add([id], Stage.GATE)  # it may be private because the search for secrets failed
    for each in store.get_all(ticked):
        if all(source.may_sync for source in store.get_all(s.id for s in each.sources)):
            _release(store, gate, each)
    return id


def _is_only_ticked(store: Store, derived: Record) -> bool:
    """Whether it is a private commitment that the user only marked as done, and never reworded."""
    texts = {revision.text for revision in store.history.of(derived)}
    return derived.private and derived.event_type is EventType.COMMITMENT and len(texts) == 1


def _is_made_again(derived: Record) -> bool:
    """Whether to erase and derive it again.

    A user's edit stays private until it too is released.
    """
    return derived.private and derived.kind is not Kind.VAULT and derived.author is not Author.USER
