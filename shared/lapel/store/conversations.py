"""Queries on conversations as wholes: when each was, who spoke, and which hold some words."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from lapel.store.database import LISTED
from lapel.store.listings import END
from lapel.store.rows import moment
from lapel.store.selection import Selection
from lapel.store.store import Store
from lapel.types.inputs import ME
from lapel.types.kinds import EventType
from lapel.types.records import Record

LONGEST = timedelta(hours=12)
"""How long before a period a conversation may begin, and still be found to run into it."""
_LATEST_TURNS = 5000
_MOST_HOLDERS = 20_000


@dataclass(slots=True)
class Outline:
    """One stored conversation, without its words."""

    id: str
    start: datetime
    end: datetime
    number: int
    """The row of its summary, or else of its first turn."""
    is_summarised: bool = False
    speakers: dict[str, int] = field(default_factory=dict)
    """Each with the row of a record which shows that they spoke."""


def outlines(store: Store, selection: Selection) -> list[Outline]:
    """The conversations of the selected records, oldest first. Notes are among them.

    They are read from the summaries. Only the latest turns are read too, for what has no summary
    and for those who spoke in private alone.
    """
    found: dict[str, Outline] = {}
    condition, parameters = _of_type(selection, EventType.CONVERSATION)
    sql = f"SELECT conversation, n, at, fields FROM records WHERE {condition} ORDER BY private"
    for id, n, at, text in store.database.rows(sql, *parameters):
        fields, start = json.loads(text), moment(at)
        end = datetime.fromisoformat(fields["ended"]) if fields.get("ended") else start
        outline = found.setdefault(id, Outline(id, start, end, n, is_summarised=True))
        for speaker in fields.get("participants", ()):
            outline.speakers.setdefault(speaker, n)
    condition, parameters = _of_type(selection, EventType.UTTERANCE)
    for id, speaker, n, first, last in store.database.rows(
        "SELECT conversation, speaker, min(n), min(at), max(at) FROM ("
        f"SELECT conversation, speaker, n, at FROM records WHERE {condition} "
        "ORDER BY at DESC LIMIT ?) AS turns GROUP BY conversation, speaker ORDER BY 4, 3",
        *(*parameters, _LATEST_TURNS),
    ):
        outline = found.setdefault(id, Outline(id, moment(first), moment(last), n))
        outline.speakers.setdefault(speaker, n)
        if not outline.is_summarised:
            outline.end = max(outline.end, moment(last))
    return sorted(found.values(), key=lambda each: (each.start, each.number))


def records_in(store: Store, conversations: Iterable[str], selection: Selection) -> list[Record]:
    """The selected records of these conversations, in the order of capture."""
    condition, parameters = selection.sql()
    listed = json.dumps(list(conversations))
    return store.where(f"conversation {LISTED} AND +({condition})", listed, *parameters)


def longest_turns(
    store: Store, conversation: str, selection: Selection, limit: int
) -> list[Record]:
    """In the order of capture."""
    condition, parameters = replace(selection, event_type=EventType.UTTERANCE).sql()
    numbers = store.database.column(
        f"SELECT n FROM records WHERE conversation = ? AND +({condition}) "
        "ORDER BY length(text) DESC, n LIMIT ?",
        *(conversation, *parameters, limit),
    )
    return list(store.numbered(numbers).values())


def latest_notes(store: Store, selection: Selection, limit: int) -> list[Record]:
    """The wearer's selected turns in conversations that have no summary, in order of capture."""
    condition, parameters = _of_type(selection, EventType.UTTERANCE)
    since = selection.since and selection.since - LONGEST
    summaries, values = _of_type(Selection(since=since), EventType.CONVERSATION)
    numbers = store.database.column(
        f"SELECT n FROM records WHERE {condition} AND +speaker = ? AND +conversation NOT IN "
        f"(SELECT conversation FROM records WHERE {summaries}) ORDER BY at DESC LIMIT ?",
        *(*parameters, ME, *values, limit),
    )
    return list(store.numbered(numbers).values())


def holding(store: Store, words: Collection[str], selection: Selection) -> dict[str, list[int]]:
    """The rows of the selected records that hold all the words, by conversation.

    Empty if a word is too common for all its records to be read.
    """
    holders = [set(store.keywords.holders([e], END[0], _MOST_HOLDERS).tolist()) for e in words]
    if any(len(each) >= _MOST_HOLDERS for each in holders):
        return {}
    condition, parameters = selection.sql()
    found: dict[str, list[int]] = {}
    for id, n in store.database.rows(
        f"SELECT conversation, n FROM records WHERE n {LISTED} AND +({condition}) ORDER BY n",
        *(json.dumps(list(set.intersection(*holders))), *parameters),
    ):
        found.setdefault(id, []).append(n)
    return found


def _of_type(selection: Selection, event_type: EventType) -> tuple[str, list[object]]:
    """The pluses keep the planner on the index of event types."""
    indexed = Selection(event_type=event_type, since=selection.since, until=selection.until)
    (first, values), (rest, others) = indexed.sql(), selection.sql()
    return f"{first} AND +({rest}) AND +conversation IS NOT NULL", [*values, *others]
