"""Links sightings to the conversation that was going on, whichever of them is stored first."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from lapel.store import Store
from lapel.store.rows import micros
from lapel.types.kinds import EventType
from lapel.types.records import Record

_BEFORE_TALK = timedelta(seconds=30)
_AFTER_TALK = timedelta(minutes=1)  # from the start of the last turn, which may last half of it


def link_sightings(store: Store, new: Sequence[Record], silence: timedelta) -> None:
    """Call in the transaction that stores `new`. `silence` is the longest pause in a talk."""
    times = [record.at for record in new if record.event_type]
    if not times:
        return
    unlinked = [record for record in new if record.event_type is EventType.SIGHTING] or store.where(
        "event_type = ? AND +conversation IS NULL AND at BETWEEN ? AND ?",
        *(EventType.SIGHTING, micros(min(times) - silence), micros(max(times) + _AFTER_TALK)),
    )
    for sighting in unlinked:
        if conversation := _conversation_at(store, sighting, silence):
            for record in (sighting, *store.dependents(sighting.id)):
                if record.conversation is None:
                    store.put(replace(record, conversation=conversation))


def _conversation_at(store: Store, sighting: Record, silence: timedelta) -> str | None:
    def talk(since: datetime, until: datetime, order: str) -> str | None:
        found: str | None = store.database.value(
            "SELECT conversation FROM records WHERE event_type = ? AND at BETWEEN ? AND ? "
            f"AND scope = ? ORDER BY at {order} LIMIT 1",
            *(EventType.UTTERANCE, micros(since), micros(until), sighting.scope),
        )
        return found

    at = sighting.at
    before = talk(at - silence, at, "DESC")
    if before and before == talk(at, at + silence, "ASC"):
        return before
    return talk(at - _AFTER_TALK, at, "DESC") or talk(at, at + _BEFORE_TALK, "ASC")
