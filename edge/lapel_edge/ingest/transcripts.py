"""Updates a stored conversation when its transcript file has changed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import groupby

from lapel import Memory
from lapel.maintenance.file_updates import atomically, is_relabelled, remove, reword, with_free_id
from lapel.revising import relabel
from lapel.types.inputs import Turn
from lapel.types.records import Record
from lapel_edge.ingest.hashes import HashedUnit
from lapel_edge.ingest.merge import Merge
from lapel_edge.ingest.units import as_stored, stored_turns
from lapel_edge.ingest.versions import Version

_TICK = timedelta(microseconds=1)


@dataclass(frozen=True, slots=True)
class Revised:
    merge: Merge
    added: dict[int, Turn]
    """The turns that the caller still has to store, by the index of their line."""
    split_off: set[int]
    """The indexes in `added` of lines that were stored once, then joined to another line."""
    changed: int
    """How many stored turns were reworded, relabelled or removed."""


def revise(
    memory: Memory,
    last: Version,
    turns: Sequence[Turn],
    units: Sequence[HashedUnit],
    excluded: Collection[int],
) -> Revised:
    """Reword, remove and relabel the stored turns to match the new `turns`.

    It is idempotent, so it can be run again after a crash.
    """
    with atomically(memory):
        stored = stored_turns(memory, last.conversation, len(last.units))
        hashed = as_stored(memory, stored)
        merged = last.merged(hashed, units, excluded)
        for place, index in merged.reworded.items():
            reword(memory, stored[place].id, turns[index].text)
        removed = [n for n in merged.removed if remove(memory, stored[n].id)]
        for n in removed:
            memory.checkpoints.set(joined_checkpoint(last, hashed[n].hashed), 1)
        changed = {*merged.reworded, *removed}
    for index, place in merged.same.items():
        turn = (
            memory.find(stored[place].id)
            if merged.before[index].speaker != units[index].speaker
            else None
        )
        if (
            turn
            and not is_relabelled(memory, turn)
            and relabel(memory, [turn.id], turns[index].speaker)
        ):
            changed.add(place)
    added = _timed_between_neighbours(merged, stored, turns)
    split = {n for n in added if memory.checkpoints.get(joined_checkpoint(last, units[n]))}
    added |= {n: with_free_id(memory, added[n]) for n in split}
    return Revised(merged, added, split, len(changed))


def joined_checkpoint(version: Version, line: HashedUnit) -> str:
    """The name of the checkpoint that says that a line was joined to another, not forgotten."""
    return f"joined/{version.conversation}/{line.digest}"


def _timed_between_neighbours(
    merged: Merge, stored: Sequence[Record], turns: Sequence[Turn]
) -> dict[int, Turn]:
    """The added turns, with their times moved to lie between those of their stored neighbours.

    A line with no time stamp is timed from all the lines before it, so a new one may not fit.
    """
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
