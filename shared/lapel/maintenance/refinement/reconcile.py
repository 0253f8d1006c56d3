"""Comparing what each hub has made with what the others have. A hub has compared its own."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from lapel.maintenance.refinement import duplicates, merges
from lapel.maintenance.refinement.tasks import Task
from lapel.models.embedder import load_embedder
from lapel.store import Store
from lapel.store.history import Cause
from lapel.store.jobs import Stage
from lapel.store.refinement import (
    LoggedChange,
    makers_of,
    note_maker,
    note_mixed,
    queued_turns,
    some_makers,
)
from lapel.types.duplicates import is_twin
from lapel.types.kinds import EventType, Kind
from lapel.types.records import Author, Operation, Record, Role
from lapel.types.vectors import Vector
from lapel.write.managers.citations import follow_turns
from lapel.write.managers.facts import last_said

TASK = "reconcile"

_ENTRIES = 500
_COMPARED = 25  # in one transaction, for which the account's hubs have to wait
_RETIRED = Cause(Operation.DELETE, "a later fact from another hub contradicts it")


def reconcile_next(store: Store, *, llm_follows: bool) -> bool:
    """Deal with the next stretch of the change log, if there is one. It needs no lease."""
    task = Task(store, TASK)
    entries = task.next_entries(_ENTRIES)
    if not entries:
        return False
    several = len(some_makers(store) | {entry.hub for entry in entries if _is_compared(entry)}) > 1
    if several:
        entries = _first_few(entries)
    vectors = _vectors(store, [e.id for e in entries if several and e.kind == Kind.SEMANTIC])
    with store.transaction():
        if task.next_entries(len(entries)) != entries:
            return True  # another process has got here first, or a hub has changed one again
        _follow_changes(store, entries)
        for entry in filter(_is_compared, entries):
            note_maker(store, entry)
            if several:
                _compare(store, entry.id, vectors.get(entry.id))
        _hand_over_jobs(store, llm_follows)
        task.advance(entries[-1].seq)
    store.scrub()
    return True


def _is_compared(entry: LoggedChange) -> bool:
    kinds = (Kind.SEMANTIC, Kind.PROCEDURAL)
    return entry.kind in kinds or entry.event_type in (EventType.COMMITMENT, EventType.DECISION)


def _first_few(entries: list[LoggedChange]) -> list[LoggedChange]:
    places = [place for place, entry in enumerate(entries) if _is_compared(entry)]
    return entries[: places[_COMPARED]] if len(places) > _COMPARED else entries


def _vectors(store: Store, ids: list[str]) -> dict[str, Vector]:
    vectors = store.vectors.of(ids)
    for record in store.get_all(id for id in ids if id not in vectors):
        assert store.vectors.model
        vectors[record.id] = load_embedder(store.vectors.model).embed(record.text)
    return vectors


def _follow_changes(store: Store, entries: Sequence[LoggedChange]) -> None:
    """Apply a hub's changes to what the cloud has made or merged, which that hub did not know."""
    ids = [entry.id for entry in entries]
    follow_turns(store, ids)
    merges.review(store, ids)


def _hand_over_jobs(store: Store, llm_follows: bool) -> None:
    """Erasing queues turns for rereading. Here only the LLM does so: the hubs do the rest."""
    if llm_follows:
        store.jobs.add(queued_turns(store, Stage.LOCAL), Stage.LLM)
    store.jobs.drop(Stage.LOCAL)


def _compare(store: Store, id: str, vector: Vector | None) -> None:
    record = store.get(id)
    if record is None or is_twin(record) or not _has_live_sources(store, record):
        return
    others = _from_elsewhere(store, record, duplicates.candidates(store, record, vector))
    # Retire before merging, so that a fact that ended and holds again stays two, as on a hub.
    record = _retire_if_replaced(store, record, others)
    others = [_retire_if_replaced(store, other, [record]) for other in others]
    for other in others:
        if not (record.outdated or other.outdated) and (pair := _survivor_and_twin(other, record)):
            record = merges.merge(store, *pair)
            note_mixed(store, record.id)


def _from_elsewhere(store: Store, record: Record, found: list[Record]) -> list[Record]:
    """Those that another hub made. One with no maker yet is compared when the log reaches it."""
    makers = makers_of(store, [record.id, *(each.id for each in found)])
    own = makers[record.id]
    return [
        each for each in found if makers.get(each.id, own) != own and _has_live_sources(store, each)
    ]


def _has_live_sources(store: Store, record: Record) -> bool:
    """False if one of its turns is erased: a later batch will erase the record too."""
    ids = {source.id for source in record.sources if source.role is not Role.REPEATS}
    return bool(ids) and not any(map(store.is_erased, ids))


def _retire_if_replaced(store: Store, record: Record, by: Sequence[Record]) -> Record:
    if record.kind is not Kind.SEMANTIC or record.outdated or record.author is Author.USER:
        return record
    said = last_said(store, record)
    endings: list[tuple[datetime, str]] = []
    for other in by:
        at = other.at if other.at > said else last_said(store, other)
        # An LLM's fact may be mislabelled. It retires others only when filed, under the guards.
        if at > said and other.author is not Author.LLM and duplicates.replaces(other, record):
            endings.append((at, other.id))
    if not endings:
        return record
    until, successor = min(endings)
    return store.put(replace(record, valid_until=until, replaced_by=successor), _RETIRED)


def _survivor_and_twin(one: Record, other: Record) -> tuple[Record, Record] | None:
    """The user's wording stays; failing that the fuller, and failing that the earlier."""
    earlier, later = sorted((one, other), key=lambda record: record.at)
    for survivor, twin in ((earlier, later), (later, earlier)):
        if twin.author is not Author.USER and duplicates.covers(survivor, twin):
            return survivor, twin
    return None
