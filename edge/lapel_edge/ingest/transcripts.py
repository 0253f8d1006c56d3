"""Makes a stored conversation follow its changed transcript."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import groupby

from lapel import Memory
from lapel.inputs import Turn
from lapel.kinds import EventType
from lapel.records import Record
from lapel.revising import relabel
from lapel.store import Selection
from lapel_edge.ingest.hashes import Hashed, Hasher
from lapel_edge.ingest.merge import Merge, Stored
from lapel_edge.ingest.updates import atomically, is_only_masked, is_relabelled, remove, reword
from lapel_edge.ingest.versions import Version

_TICK = timedelta(microseconds=1)


@dataclass(frozen=True, slots=True)
class Revised:
    merge: Merge
    added: dict[int, Turn]
    """Still to be stored, by their lines' indexes."""
    changed: int
    """How many stored turns were reworded, relabelled or removed."""


def as_stored(memory: Memory, records: Sequence[Record]) -> list[Stored]:
    hasher = Hasher(memory.writer.keys.fingerprint)
    return [
        Stored(
            hasher.hashed(turn.text),
            is_only_masked(memory.store, turn, (0, len(turn.text))),
            turn.private,
        )
        for turn in records
    ]


def revise(
    memory: Memory,
    last: Version,
    conversations: Sequence[str],
    turns: Sequence[Turn],
    units: Sequence[Hashed],
) -> Revised:
    """Running it again, after a crash, changes nothing more."""
    store = memory.store
    with atomically(memory):
        stored = stored_turns(memory, conversations)
        merged = last.merged(as_stored(memory, stored), units)
        for place, index in merged.reworded.items():
            reword(memory, stored[place].id, turns[index].text)
        changed = {*merged.reworded, *(n for n in merged.removed if remove(store, stored[n].id))}
    for index, place in merged.same.items():
        turn = (
            store.get(stored[place].id)
            if merged.before[index].speaker != units[index].speaker
            else None
        )
        if (
            turn
            and not is_relabelled(store, turn)
            and relabel(memory, [turn.id], turns[index].speaker)
        ):
            changed.add(place)
    added = _in_place(merged, stored, turns)
    former = set(last.former)
    added |= {n: _with_free_id(memory, added[n]) for n in added if units[n].digest in former}
    return Revised(merged, added, len(changed))


def stored_turns(memory: Memory, conversations: Sequence[str]) -> list[Record]:
    selections = (
        Selection(conversation=id, event_type=EventType.UTTERANCE) for id in conversations
    )
    return [turn for selection in selections for turn in memory.store.select(selection)]


def _with_free_id(memory: Memory, turn: Turn) -> Turn:
    """A line that the file has lost and got back would have the id of its erased turn."""
    drafter = memory.writer.drafter
    while turn.at and memory.store.is_erased(drafter.turns(turn)[0].record.id):
        turn = replace(turn, at=turn.at + _TICK)
    return turn


def _in_place(merged: Merge, stored: Sequence[Record], turns: Sequence[Turn]) -> dict[int, Turn]:
    """Lines with no stamp are timed by all before them, so a new one may not fit its neighbours."""
    added = {}
    for after, run in groupby(merged.added, merged.added.__getitem__):
        later = range(0 if after is None else after + 1, len(stored))
        until = next((stored[n].at for n in later if n not in merged.removed), None)
        indexes = list(run)
        since = None if after is None else stored[after].at
        for left, index in zip(range(len(indexes), 0, -1), indexes, strict=True):
            at = turns[index].at
            assert at
            at = min(at, until - left * _TICK) if until else at
            since = at = max(at, since + _TICK) if since else at
            added[index] = replace(turns[index], at=at)
    return added
