"""Links sightings to the conversation that was going on, whichever of them is stored first."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial

from lapel.store import Store
from lapel.store.turns import conversation_between, unlinked_sightings
from lapel.types.kinds import EventType
from lapel.types.records import Record

_BEFORE_TALK = timedelta(seconds=30)
_AFTER_TALK = timedelta(minutes=1)  # from the start of the last turn, which may last half of it


def link_sightings(store: Store, new: Sequence[Record], silence: timedelta) -> None:
    """Call in the transaction that stores `new`. `silence` is the longest pause in a talk."""
    times = [record.at for record in new if record.event_type]
    if not times:
        return
    unlinked = [record for record in new if record.event_type is EventType.SIGHTING]
    unlinked = unlinked or unlinked_sightings(store, min(times) - silence, max(times) + _AFTER_TALK)
    for sighting in unlinked:
        if conversation := _conversation_at(store, sighting, silence):
            for record in (sighting, *store.dependents(sighting.id)):
                if record.conversation is None:
                    store.put(replace(record, conversation=conversation))


def _conversation_at(store: Store, sighting: Record, silence: timedelta) -> str | None:
    at, talk = sighting.at, partial(conversation_between, store, sighting.scope)
    before = talk(at - silence, at, last=True)
    if before and before == talk(at, at + silence, last=False):
        return before
    return talk(at - _AFTER_TALK, at, last=True) or talk(at, at + _BEFORE_TALK, last=False)
