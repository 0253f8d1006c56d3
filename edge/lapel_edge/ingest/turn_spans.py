"""Which part of a recording each turn came from, so that hearing it again doubles nothing.

A turn's id depends on its words and its speaker, which another model or an enrolment changes.
Its place in the recording does not, and holds no words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from lapel.maintenance.file_updates import (
    atomically,
    is_edited,
    is_erased,
    is_needed,
    is_overruled,
    is_relabelled,
    remove,
    reword,
)
from lapel.memory import Selection
from lapel.privacy.masks import mask_ref
from lapel.revising import relabel
from lapel.text.spans import PLACEHOLDER
from lapel.types.inputs import UNKNOWN
from lapel.types.kinds import EventType
from lapel.types.records import Record
from lapel_bridge import SAMPLE_RATE
from lapel_edge.ingest.fingerprints import Fingerprint, Track, Twin
from lapel_edge.ingest.reingest import has_intact_turn
from lapel_edge.media.recordings import after
from lapel_edge.voices.book import is_unnamed
from lapel_edge.voices.speakers import Spoken

_SLACK = 0.15  # seconds by which two hearings may differ on where a turn begins or ends
_LISTED_FROM = "from"


@dataclass(frozen=True, slots=True)
class _Place:
    """In seconds from the recording's start."""

    start: float
    end: float

    def overlaps(self, other: "_Place") -> bool:
        shared = min(self.end, other.end) - max(self.start, other.start)
        return shared > min(_SLACK, (self.end - self.start) / 2, (other.end - other.start) / 2)


class Transcribed:
    def __init__(self, mark: Fingerprint, ref: str, speaker: str | None) -> None:
        self._memory = mark.memory
        self._began, self._ref, self._speaker = mark.captured.at, mask_ref(ref), speaker
        self._prefix = f"turns/{mark.name}/"
        self._places: dict[str, _Place] = {}
        self._listed_from = mark.reached.get(Track.HEARD, 0.0)
        """Before this, it was taken in by a release that noted no places, or on another hub."""
        self._names: dict[str, str] = {}
        """The bookmark of each of those."""
        self._replaced: dict[str, list[datetime]] = {}
        """Turns that go once the parts of these times are stored."""
        self.updated = 0
        self._twins = [(twin, *self._places_of(twin)) for twin in mark.twins]
        for prefix in (f"turns/{name}/" for name in mark.earlier):
            for name, position in self._memory.checkpoints.under(prefix).items():
                id, _, end = name.removeprefix(prefix).partition("/")
                if id == _LISTED_FROM:
                    self._listed_from = min(self._listed_from, position)
                else:
                    self._places[id], self._names[id] = _Place(position, float(end)), name

    def keep(self, spoken: Sequence[Spoken], ids: Sequence[str | None]) -> None:
        """Runs inside the transaction that stores the turns."""
        self._memory.checkpoints.set(self._prefix + _LISTED_FROM, self._listed_from)
        for each, id in zip(spoken, ids, strict=True):
            if id:
                place = self._place(each)
                self._memory.checkpoints.set(f"{self._prefix}{id}/{place.end}", place.start)
        stored = {each.speech.at for each, id in zip(spoken, ids, strict=True) if id}
        for id in [id for id, times in self._replaced.items() if stored.issuperset(times)]:
            remove(self._memory, id)
            self._memory.checkpoints.drop(self._names[id])
            del self._replaced[id]

    def unheard(self, spoken: Sequence[Spoken]) -> list[Spoken]:
        """Updates the turns that are heard again, and gives those that are new."""
        places = [self._place(each) for each in spoken]
        olds = [[id for id, old in self._places.items() if old.overlaps(at)] for at in places]
        joined = {id for ids in olds if len(ids) > 1 for id in ids}
        new, parts = [], dict[str, list[Spoken]]()
        for each, place, ids in zip(spoken, places, olds, strict=True):
            if len(ids) == 1 and ids[0] not in joined:
                parts.setdefault(ids[0], []).append(each)
            elif not ids and place.start >= self._listed_from - _SLACK:
                new.append(each)
            elif not ids:
                self._claim_unlisted(each, place)
        for id, heard in parts.items():
            new += self._update(id, heard)
        return sorted(new, key=lambda each: each.speech.at)

    def is_overruled_in_a_twin(self, spoken: Spoken) -> bool:
        place, memory = self._place(spoken), self._memory
        for twin, places, listed_from in self._twins:
            ids = [id for id, each in places.items() if each.overlaps(place)]
            if any(is_overruled(memory, memory.find(id)) for id in ids):
                return True
            is_unlisted = not ids and place.start < listed_from - _SLACK
            if is_unlisted and not has_intact_turn(memory, twin.began, place.start):
                return True
        return False

    def _places_of(self, twin: Twin) -> tuple[dict[str, _Place], float]:
        """By each turn's id, and the second from which they were noted."""
        prefix = f"turns/{twin.name}/"
        noted = self._memory.checkpoints.under(prefix)
        listed_from = noted.pop(prefix + _LISTED_FROM, twin.heard)
        places = {}
        for name, start in noted.items():
            id, _, end = name.removeprefix(prefix).partition("/")
            places[id] = _Place(start, float(end))
        return places, listed_from

    def _update(self, id: str, heard: Sequence[Spoken]) -> Sequence[Spoken]:
        """Gives the parts that take the turn's place, if it is now heard as several."""
        turn = self._memory.find(id)
        if turn is None:
            return []
        if len(heard) > 1:
            return self._split(turn, heard)
        with atomically(self._memory):
            turn, text = self._memory.find(id) or turn, heard[0].speech.text
            if reworded := self._is_as_heard(turn) and turn.text != text:
                reword(self._memory, id, text)
        self.updated += self._claim(turn, heard[0]) or reworded
        return []

    def _split(self, turn: Record, heard: Sequence[Spoken]) -> Sequence[Spoken]:
        """Not if the parts would escape a mask, a correction or its privacy."""
        corrected = is_relabelled(self._memory, turn) or is_needed(self._memory, turn.id)
        if corrected or turn.private or not self._is_as_heard(turn):
            return []
        self._replaced[turn.id] = [each.speech.at for each in heard]
        return heard

    def _is_as_heard(self, turn: Record) -> bool:
        changed = PLACEHOLDER.search(turn.text) or is_edited(self._memory, turn)
        return not (changed or is_erased(self._memory, turn.id))

    def _claim_unlisted(self, heard: Spoken, place: _Place) -> None:
        """What has no turn there may have been forgotten, so nothing is added."""
        since, until = self._time(place.start - _SLACK), self._time(place.start + _SLACK)
        around = Selection(event_type=EventType.UTTERANCE, since=since, until=until)
        for turn in self._memory.select(around):
            if (turn.ref, turn.text) == (self._ref, heard.speech.text):
                self.updated += self._claim(turn, heard)

    def _claim(self, turn: Record, heard: Spoken) -> bool:
        """A speaker who is given comes before the user's correction, and that before the voices."""
        is_open = is_unnamed(turn.speaker) and not is_relabelled(self._memory, turn)
        if heard.speaker == UNKNOWN or not (self._speaker or is_open):
            return False
        return bool(self._memory.find(turn.id) and relabel(self._memory, [turn.id], heard.speaker))

    def _place(self, spoken: Spoken) -> _Place:
        start = spoken.speech.at.timestamp() - self._began.timestamp()
        return _Place(round(start, 3), round(start + len(spoken.speech.samples) / SAMPLE_RATE, 3))

    def _time(self, seconds: float) -> datetime:
        return after(self._began, seconds)
