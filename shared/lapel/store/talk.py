"""Queries on overheard talk: which turns are read as a whole conversation, not one by one."""

from dataclasses import dataclass

from lapel.store.database import is_hub
from lapel.store.store import Store
from lapel.types.generated import is_generated
from lapel.types.inputs import ASSISTANT, ME, UNKNOWN
from lapel.types.kinds import EventType
from lapel.types.records import WEARER_SCOPE, Record

_LONG = 600
"""Characters, about a hundred words. Less than this is filed at once, like a note."""
_LONG_ALONE = 1500
"""The same if only the wearer speaks, who may be dictating."""
_TURNS = f"+event_type = '{EventType.UTTERANCE}' AND +scope = '{WEARER_SCOPE}'"


@dataclass(frozen=True, slots=True)
class _Turn:
    id: str
    speaker: str
    length: int
    has_ref: bool
    overheard: bool | None


def talk_ids(store: Store, conversation: str | None) -> set[str]:
    """The ids of a conversation's overheard turns, or none if those are short."""
    talk = _overheard(_turns(store, conversation) if conversation else [])
    least = _LONG_ALONE if all(turn.speaker == ME for turn in talk) else _LONG
    return {turn.id for turn in talk} if sum(turn.length for turn in talk) >= least else set()


def synced_talk_ids(store: Store, conversation: str) -> set[str]:
    """The same on a replica, which sees no circumstances and no private turns.

    But the summary shows whether a hub has taken the conversation for talk.
    """
    summary = summary_of(store, conversation)
    if summary and (summary.waiting or is_generated(summary)):
        return {turn.id for turn in _overheard(_turns(store, conversation), is_talk=True)}
    return talk_ids(store, conversation)


def opening_ids(store: Store, conversation: str) -> set[str]:
    """The turns that would be talk if more followed: overheard, and not the wearer's alone."""
    talk = _overheard(_turns(store, conversation))
    if is_hub(store.database):
        talk = [turn for turn in talk if turn.overheard]
    return {turn.id for turn in talk} if any(turn.speaker != ME for turn in talk) else set()


def summary_of(store: Store, conversation: str) -> Record | None:
    """The one that may sync, if there are two."""
    condition = "conversation = ? AND +event_type = ? AND +scope = ?"
    found = store.where(condition, conversation, EventType.CONVERSATION, WEARER_SCOPE)
    return min(found, key=lambda each: each.private, default=None)


def long_conversations(store: Store) -> list[str]:
    """Those of the wearer's conversations that have enough text to be talk."""
    return store.database.column(
        f"SELECT conversation FROM records WHERE conversation IS NOT NULL AND {_TURNS} "
        "GROUP BY conversation HAVING sum(length(text)) >= ?",
        _LONG,
    )


def _overheard(turns: list[_Turn], *, is_talk: bool = False) -> list[_Turn]:
    """A chat with an assistant is never talk.

    A turn of unknown circumstances was overheard if several people speak, or its speaker is not
    known. But the wearer's turn without a ref, among turns that have one, is a note that was typed
    during a recording.
    """
    speakers = {turn.speaker for turn in turns} - {ASSISTANT}
    in_company = is_talk or len(speakers) > 1 or speakers == {UNKNOWN}
    is_recorded = any(turn.has_ref for turn in turns)

    def is_overheard(turn: _Turn) -> bool:
        is_note = is_recorded and turn.speaker == ME and not turn.has_ref
        return in_company and not is_note if turn.overheard is None else turn.overheard

    return [turn for turn in turns if turn.speaker != ASSISTANT and is_overheard(turn)]


def _turns(store: Store, conversation: str) -> list[_Turn]:
    known = "overheard FROM records LEFT JOIN circumstances USING (n)"
    rest = known if is_hub(store.database) else "NULL FROM records"
    sql = f"SELECT id, lower(speaker), length(text), ref IS NOT NULL, {rest}"
    sql += f" WHERE conversation = ? AND {_TURNS}"
    return [_Turn(*row) for row in store.database.rows(sql, conversation)]
