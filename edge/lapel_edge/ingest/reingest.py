"""Keeps out of a recording what the user forgot when it was taken in at another time or speaker."""

import math
from datetime import datetime

from lapel.store import Selection, Store
from lapel.text.spans import PLACEHOLDER
from lapel.types.kinds import EventType
from lapel.types.records import Author, Record
from lapel_edge.ingest.fingerprints import Fingerprint
from lapel_edge.ingest.updates import is_edited, is_only_masked
from lapel_edge.media.recordings import after

LEFT_OUT = "what you had forgotten, edited or made private of it is left out"

_SLACK = 0.15  # seconds


def is_overruled(store: Store, record: Record | None) -> bool:
    """Whether taking it in anew would undo something that the user did to it."""
    if record is None or is_edited(store, record):
        return True
    if PLACEHOLDER.search(record.text) and not is_only_masked(store, record, (0, len(record.text))):
        return True
    return record.private and any(step.author is Author.USER for step in store.history.of(record))


def has_intact_turn(store: Store, began: datetime, start: float) -> bool:
    """For a twin whose turns have no noted places."""
    since, until = after(began, start - _SLACK), after(began, start + _SLACK)
    turns = store.select(Selection(event_type=EventType.UTTERANCE, since=since, until=until))
    return any(not is_overruled(store, turn) for turn in turns)


def note_sighting(mark: Fingerprint, id: str, at: datetime) -> None:
    mark.memory.store.bookmarks.set(f"sightings/{mark.name}/{id}", _offset(mark, at))


def shows_overruled_view(mark: Fingerprint, at: datetime) -> bool:
    """A sighting stands for the frames around it, as far as the next one on either side."""
    store, offset = mark.memory.store, _offset(mark, at)
    for twin in mark.twins:
        kept = store.bookmarks.under(f"sightings/{twin.name}/")
        before = max((each for each in kept.values() if each <= offset + _SLACK), default=-math.inf)
        later = min((each for each in kept.values() if each >= offset - _SLACK), default=math.inf)
        ids = [name.rpartition("/")[2] for name, each in kept.items() if each in (before, later)]
        if any(is_overruled(store, store.get(id)) for id in ids):
            return True
    return False


def _offset(mark: Fingerprint, at: datetime) -> float:
    return at.timestamp() - mark.captured.at.timestamp()
