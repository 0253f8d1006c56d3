"""Queries that a `Selection` cannot express: by file, by row number, or by replacement."""

import json
from collections.abc import Iterable

from lapel.store.database import LISTED
from lapel.store.store import Store
from lapel.types.kinds import EventType, Kind
from lapel.types.records import Author, Operation, Record


def replaced_by(store: Store, ids: Iterable[str]) -> list[Record]:
    """The facts that any of these retired."""
    return store.where(f"replaced_by {LISTED}", json.dumps(list(ids)))


def turns_of(store: Store, conversation: str) -> list[Record]:
    return store.where("conversation = ? AND +event_type = ?", conversation, EventType.UTTERANCE)


def edited_summaries(store: Store, conversation: str) -> list[Record]:
    condition = "conversation = ? AND +event_type = ? AND author = ?"
    return store.where(condition, conversation, EventType.CONVERSATION, Author.USER)


def vault_records(store: Store) -> list[Record]:
    """The vault entries of every scope, retired ones included."""
    return store.where("kind = ?", Kind.VAULT)


def documents_from(store: Store, ref: str) -> dict[str, str]:
    """For each document with this ref: the id of one passage, mapped to the document's id."""
    sql = "SELECT min(id), conversation FROM records WHERE kind = ? AND ref = ? GROUP BY 2"
    return dict(store.database.rows(sql, Kind.RESOURCE, ref))


def conversations_from(store: Store, ref: str) -> list[str]:
    sql = "SELECT DISTINCT conversation FROM records WHERE event_type = ? AND ref = ?"
    return list(filter(None, store.database.column(sql, EventType.UTTERANCE, ref)))


def next_row(store: Store) -> int:
    return int(store.database.value("SELECT coalesce(max(n), 0) + 1 FROM records"))


def written_since(store: Store, row: int, timestamp: float) -> list[Record]:
    """The records from that row on, and those that were changed since that time."""
    changed = "SELECT n FROM history WHERE operation = ? AND at >= ?"
    values = row, Operation.UPDATE, round(timestamp * 1e6)
    return store.where(f"(n >= ? OR n IN ({changed}))", *values)


def derived_in(store: Store, conversation: str) -> list[str]:
    """The ids of all that was made from a conversation or a document."""
    derived = "EXISTS (SELECT 1 FROM sources WHERE n = records.n)"
    return store.database.column(
        f"SELECT id FROM records WHERE conversation = ? AND {derived}", conversation
    )
