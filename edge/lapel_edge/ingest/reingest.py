"""Keeps out of a recording what the user forgot when it was taken in at another time or speaker."""

import math
from datetime import datetime

from lapel import Memory
from lapel.maintenance.file_updates import is_overruled
from lapel.memory import Selection
from lapel.types.kinds import EventType
from lapel_edge.ingest.fingerprints import Fingerprint
from lapel_edge.media.recordings import after

LEFT_OUT = "what you had forgotten, edited or made private of it is left out"

_SLACK = 0.15  # seconds


def has_intact_turn(memory: Memory, began: datetime, start: float) -> bool:
    """For a twin whose turns have no noted places."""
    since, until = after(began, start - _SLACK), after(began, start + _SLACK)
    turns = memory.select(Selection(event_type=EventType.UTTERANCE, since=since, until=until))
    return any(not is_overruled(memory, turn) for turn in turns)


def note_sighting(mark: Fingerprint, id: str, at: datetime) -> None:
    mark.memory.checkpoints.set(f"sightings/{mark.name}/{id}", _offset(mark, at))


def shows_overruled_view(mark: Fingerprint, at: datetime) -> bool:
    """A sighting stands for the frames around it, as far as the next one on either side."""
    memory, offset = mark.memory, _offset(mark, at)
    for twin in mark.twins:
        kept = memory.checkpoints.under(f"sightings/{twin.name}/")
        before = max((each for each in kept.values() if each <= offset + _SLACK), default=-math.inf)
        later = min((each for each in kept.values() if each >= offset - _SLACK), default=math.inf)
        ids = [name.rpartition("/")[2] for name, each in kept.items() if each in (before, later)]
        if any(is_overruled(memory, memory.find(id)) for id in ids):
            return True
    return False


def _offset(mark: Fingerprint, at: datetime) -> float:
    return at.timestamp() - mark.captured.at.timestamp()
