"""Queries on how turns were said: which are overheard talk, and which are notes."""

from collections.abc import Sequence
from dataclasses import dataclass

from lapel.store.database import is_hub
from lapel.store.store import Store
from lapel.types.generated import is_generated
from lapel.types.inputs import ASSISTANT, ME, UNKNOWN
from lapel.types.kinds import EventType, Kind
from lapel.types.records import WEARER_SCOPE, Record

_LONG = 600
"""Characters, about a hundred words. Less than this is filed at once, like a note."""
_LONG_ALONE = 1500
"""The same if only the wearer speaks, who may be dictating."""
_TURNS = f"+event_type = '{EventType.UTTERANCE}' AND +scope = '{WEARER_SCOPE}'"
_MONOLOGUE = "monologue/"
"""In `meta`, before the id of a conversation that was added as several of the wearer's turns."""


@dataclass(frozen=True, slots=True)
class Talk:
    """The turns of a conversation that consolidation reads."""

    ids: frozenset[str] = frozenset()
    is_long: bool = False
    """Only consolidation files long talk. Short talk is filed at once, and improved later."""

    @property
    def deferred(self) -> frozenset[str]:
        """The ids of the turns that only consolidation files."""
        return self.ids if self.is_long else frozenset()


@dataclass(frozen=True, slots=True)
class _Turn:
    id: str
    speaker: str
    length: int
    has_ref: bool
    via_cloud: bool
    overheard: bool | None


def talk_in(store: Store, conversation: str | None) -> Talk:
    """A conversation's overheard turns, unless they are a few words of one person."""
    talk = _overheard(_turns(store, conversation) if conversation else [])
    least = _LONG_ALONE if _speakers(talk) == {ME} else _LONG
    is_long = sum(turn.length for turn in talk) >= least
    people = {ME if each == UNKNOWN else each for each in _speakers(talk)}  # it may be the wearer
    if is_long or len(people) > 1:
        return Talk(frozenset(turn.id for turn in talk), is_long)
    return Talk()


def synced_talk_ids(store: Store, conversation: str) -> frozenset[str]:
    """The turns that the cloud's LLM reads as a whole.

    A replica sees no circumstances and no private turns, so it cannot tell long talk from short.
    But the summary shows whether a hub has taken the conversation for talk.
    """
    summary = summary_of(store, conversation)
    if summary and (summary.waiting or is_generated(summary)):
        return frozenset(turn.id for turn in _overheard(_turns(store, conversation), is_talk=True))
    return talk_in(store, conversation).deferred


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


def possible_talk(store: Store) -> list[str]:
    """Those of the wearer's conversations that have enough text or speakers to be talk."""
    return store.database.column(
        f"SELECT conversation FROM records WHERE conversation IS NOT NULL AND {_TURNS} "
        "GROUP BY conversation HAVING sum(length(text)) >= ? OR count(DISTINCT speaker) > 1",
        _LONG,
    )


def holds_only_notes(store: Store, conversation: str) -> bool:
    """Whether the wearer typed each of its turns, or said it to Lapel.

    Of turns of unknown circumstances, only several with a ref are taken for a recording.
    """
    turns = _turns(store, conversation)

    def is_told(turn: _Turn) -> bool:
        if turn.overheard is None:
            return len(turns) == 1 or turn.via_cloud or not turn.has_ref
        return not turn.overheard

    are_notes = _speakers(turns) == {ME} and all(map(is_told, turns))
    return are_notes and store.meta(_MONOLOGUE + conversation) is None


def mark_monologue(store: Store, conversation: str) -> None:
    """Turns that are added in one call are a conversation, even if all are the wearer's."""
    store.set_meta(_MONOLOGUE + conversation, "yes")


def facts_opening_with(store: Store, words: str) -> list[str]:
    """The texts of the current facts that may sync."""
    condition = f"kind = ? AND +scope = ? AND substr(text, 1, {len(words)}) = ?"
    found = store.where(condition, Kind.SEMANTIC, WEARER_SCOPE, words)
    return [each.text for each in found if not (each.private or each.outdated)]


def summaries_of_the_wearer_alone(store: Store) -> list[Record]:
    return store.where(
        "event_type = ? AND +scope = ? AND fields LIKE ?",
        *(EventType.CONVERSATION, WEARER_SCOPE, f'%"participants":["{ME}"]%'),
    )


def _speakers(turns: Sequence[_Turn]) -> set[str]:
    return {turn.speaker for turn in turns}


def _overheard(turns: list[_Turn], *, is_talk: bool = False) -> list[_Turn]:
    """A chat with an assistant is never talk.

    A turn of unknown circumstances was overheard if several people speak, or its speaker is not
    known. But the wearer's turn without a ref, among turns that have one, is a note that was typed
    during a recording.
    """
    speakers = _speakers(turns) - {ASSISTANT}
    in_company = is_talk or len(speakers) > 1 or speakers == {UNKNOWN}
    is_recorded = any(turn.has_ref for turn in turns)

    def is_overheard(turn: _Turn) -> bool:
        is_note = is_recorded and turn.speaker == ME and not turn.has_ref
        return in_company and not is_note if turn.overheard is None else turn.overheard

    return [turn for turn in turns if turn.speaker != ASSISTANT and is_overheard(turn)]


def _turns(store: Store, conversation: str) -> list[_Turn]:
    known = "overheard FROM records LEFT JOIN circumstances USING (n)"
    rest = known if is_hub(store.database) else "NULL FROM records"
    sql = f"SELECT id, lower(speaker), length(text), ref IS NOT NULL, fields LIKE ?, {rest}"
    sql += f" WHERE conversation = ? AND {_TURNS}"
    return [_Turn(*row) for row in store.database.rows(sql, '%"via_cloud":true%', conversation)]
