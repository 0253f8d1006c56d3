"""Queries on what is made from turns: facts, how-tos and commitments."""

import json
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta

from lapel.store.jobs import Stage
from lapel.store.mentions import MentionPart
from lapel.store.selection import Selection
from lapel.store.store import Store
from lapel.types.inputs import ME
from lapel.types.kinds import CoreFact, Fact, Kind
from lapel.types.records import Record

NAME_PREDICATE = "name"

_DUE = "event_type = 'commitment' AND fields > ? AND fields < ?"


def name_facts(store: Store) -> list[Record]:
    """Core's records of the wearer's names, former ones included."""
    records = store.numbered(store.mentions.of(ME, MentionPart.SUBJECT, NAME_PREDICATE)).values()
    return [record for record in records if isinstance(record.fields, CoreFact)]


def wearer_names(store: Store) -> set[str]:
    return {name for fact in name_facts(store) for name in (fact.object, fact.alias) if name}


def latest_fields(store: Store, scope: str, limit: int) -> dict[int, Fact]:
    """The fields of a scope's latest semantic facts, retired ones included, by row number."""
    condition, parameters = Selection(kinds=[Kind.SEMANTIC], outdated=True, scope=scope).sql()
    sql = f"SELECT n, fields FROM records WHERE {condition} ORDER BY at DESC LIMIT ?"
    rows = store.database.rows(sql, *parameters, limit)
    return {n: Fact(**json.loads(fields)) for n, fields in rows}


def queued_with(store: Store, fact: Record, stage: Stage) -> list[Record]:
    """The other records of the fact's kind and scope that have a job at this stage."""
    queued = "n IN (SELECT n FROM jobs WHERE stage = ?) AND kind = ? AND scope = ? AND id != ?"
    return store.where(queued, stage, fact.kind, fact.scope, fact.id)


def same_remarks(store: Store, new: Record) -> list[Record]:
    """The current records of its kind with exactly its text. Only for an agent's scope."""
    condition = "scope != '' AND scope = ? AND +kind = ? AND text = ? AND valid_until IS NULL"
    return store.where(condition, new.scope, new.kind, new.text)


def same_how_tos(store: Store, new: Record) -> list[Record]:
    """The records with the kind, scope and text of `new`, ignoring case."""
    condition = "kind = ? AND scope = ? AND lower(text) = lower(?)"
    return store.where(condition, new.kind, new.scope, new.text)


def commitments_due(store: Store, day: date) -> list[Record]:
    """The wearer's commitments that are due on that day, open or done.

    It compares the stored JSON of their fields, which is what the index `commitments_by_due` holds.
    """
    return store.where(f"{_DUE} AND +scope = ''", *_due_between(day, day))


def open_to_dos(store: Store, owner: str, since: date, until: datetime) -> list[Record]:
    """Those made before `until` that are due on or after `since`, or have no date and are newer."""
    theirs = Selection(done=False, owner=owner, until=until)
    in_any_zone = datetime.combine(since, time(), UTC) - timedelta(days=1)
    recent = store.select(replace(theirs, since=in_any_zone))
    condition, parameters = theirs.sql()
    due = store.where(
        f"n IN (SELECT n FROM records WHERE {_DUE}) AND {condition}",
        *(*_due_between(since, date.max), *parameters),
    )
    return [*due, *(each for each in recent if not each.due and each.at.date() >= since)]


def _due_between(first: date, last: date) -> tuple[str, str]:
    start = '{"event_type":"commitment","due":"'
    return f'{start}{first}"', f'{start}{last}"~'


def facts_with(
    store: Store, predicates: Collection[str], selection: Selection, limit: int
) -> list[Record]:
    """The latest selected facts that have one of these predicates, in the order of capture."""
    condition, parameters = selection.sql()
    either = " OR ".join(["fields LIKE ?"] * len(predicates))
    numbers = store.database.column(
        f"SELECT n FROM records WHERE kind = ? AND ({either}) AND {condition} "
        "ORDER BY at DESC LIMIT ?",
        *(Kind.SEMANTIC, *(f'%"predicate":"{each}"%' for each in predicates), *parameters, limit),
    )
    return list(store.numbered(numbers).values())
