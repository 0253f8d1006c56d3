"""Queries on turns and sightings: what was said before, after and around a record."""

import json
from datetime import datetime

from lapel.store.database import LISTED
from lapel.store.rows import micros
from lapel.store.selection import Selection
from lapel.store.spellings import NOT_NAMES
from lapel.store.store import Store
from lapel.types.kinds import EventType
from lapel.types.records import Record

_UNDERIVED = "NOT EXISTS (SELECT 1 FROM sources WHERE n = records.n)"


def earlier_turns(store: Store, turn: Record, limit: int) -> list[Record]:
    """The last `limit` turns before this one in its conversation, oldest first."""
    # The concatenation keeps the planner on the conversation's index.
    numbers = store.database.column(
        "SELECT n FROM records WHERE conversation = ? AND event_type || '' = ? "
        "AND (at, n) < (?, (SELECT n FROM records WHERE id = ?)) "
        "ORDER BY at DESC, n DESC LIMIT ?",
        *(turn.conversation, EventType.UTTERANCE, micros(turn.at), turn.id, limit),
    )
    return list(store.numbered(numbers).values())


def speakers_of(store: Store, conversation: str) -> list[str]:
    sql = "SELECT DISTINCT speaker FROM records WHERE conversation = ? AND event_type || '' = ?"
    return store.database.column(sql, conversation, EventType.UTTERANCE)


def has_spoken(store: Store, speaker: str) -> bool:
    sql = "SELECT 1 FROM records WHERE speaker = ?"
    if speaker in NOT_NAMES or (numbers := store.spellings.candidates([speaker])) is None:
        return bool(store.database.value(f"{sql} LIMIT 1", speaker))
    return bool(store.database.value(f"{sql} AND n {LISTED} LIMIT 1", speaker, json.dumps(numbers)))


def turns_by(
    store: Store, speaker: str, since: datetime, until: datetime, limit: int
) -> list[Record]:
    """The first `limit` turns of a speaker in this time."""
    selection = Selection(event_type=EventType.UTTERANCE, speaker=speaker, since=since, until=until)
    condition, parameters = selection.sql()
    sql = f"SELECT n FROM records WHERE {condition} ORDER BY at LIMIT ?"
    return list(store.numbered(store.database.column(sql, *parameters, limit)).values())


def turns_around(store: Store, turn: Record, limit: int) -> list[tuple[int, int, bool]]:
    """The row numbers and lengths of up to `limit` turns to each side of one, and of itself.

    They are in order, and the flag marks the turn itself.
    """
    sql = (
        "SELECT n, length(text), id = ? FROM records WHERE conversation = ? "
        "AND event_type || '' = ? AND (at, n) {} (?, (SELECT n FROM records WHERE id = ?)) "
        "ORDER BY at {order}, n {order} LIMIT ?"
    )
    given = (turn.id, turn.conversation, EventType.UTTERANCE, micros(turn.at), turn.id)
    before = store.database.rows(sql.format("<", order="DESC"), *given, limit)
    rest = store.database.rows(sql.format(">=", order="ASC"), *given, limit + 1)
    return [(n, length, bool(itself)) for n, length, itself in (*before[::-1], *rest)]


def has_same_turn(store: Store, turn: Record) -> bool:
    """Whether the wearer's memory has one with this time, text, speaker and ref."""
    same = "at = ? AND +text = ? AND +speaker = ? AND ref IS NOT DISTINCT FROM ? AND +scope = ''"
    return bool(store.where(same, micros(turn.at), turn.text, turn.speaker, turn.ref))


def any_turn_id(store: Store, conversation: str) -> str | None:
    """The id of any one turn of a conversation, or passage of a document."""
    id: str | None = store.database.value(
        "SELECT id FROM records WHERE conversation = ? "
        f"AND event_type IS DISTINCT FROM 'sighting' AND {_UNDERIVED} LIMIT 1",
        conversation,
    )
    return id


def underived_ids(store: Store, selection: Selection) -> list[str]:
    """The ids of the selected records that have no sources: they were added, not derived."""
    condition, parameters = selection.sql()
    sql = f"SELECT id FROM records WHERE {condition} AND {_UNDERIVED}"
    return store.database.column(sql, *parameters)


def conversation_between(
    store: Store, scope: str, since: datetime, until: datetime, *, last: bool
) -> str | None:
    """The conversation of the first or the `last` turn in this time, both ends included."""
    conversation: str | None = store.database.value(
        "SELECT conversation FROM records WHERE event_type = ? AND at BETWEEN ? AND ? "
        f"AND scope = ? ORDER BY at {'DESC' if last else 'ASC'} LIMIT 1",
        *(EventType.UTTERANCE, micros(since), micros(until), scope),
    )
    return conversation


def unlinked_sightings(store: Store, since: datetime, until: datetime) -> list[Record]:
    """Those in this time, both ends included, that belong to no conversation."""
    return store.where(
        "event_type = ? AND +conversation IS NULL AND at BETWEEN ? AND ?",
        *(EventType.SIGHTING, micros(since), micros(until)),
    )


def has_late_arrival(store: Store, stored_after: int, captured_by: int) -> bool:
    """Whether a record after this row number was captured by this time, in microseconds."""
    sql = "SELECT 1 FROM records WHERE n > ? AND +at <= ? LIMIT 1"
    return bool(store.database.value(sql, stored_after, captured_by))
