"""Where every source ends up: audio and frames go in, and memories are stored."""

from dataclasses import dataclass, field

from lapel import Memory
from lapel.errors import InputError
from lapel.inputs import UNKNOWN, Origin, Sighting, Turn
from lapel.records import Record
from lapel_bridge import Audio, Event, Frame
from lapel_edge.hearing.listener import Listener, Speech
from lapel_edge.seeing.pictures import Picture, decode_frame
from lapel_edge.seeing.views import RecentViews
from lapel_edge.senses import Senses


@dataclass(slots=True)
class Tally:
    records: int = 0
    """Turns, sightings and passages stored; not what was derived from them."""
    frames_seen: int = 0
    frames_kept: int = 0
    frames_damaged: int = 0
    seconds_heard: float = 0.0
    """All audio, silence included."""


@dataclass
class Intake:
    """One source's way into a memory. Speech is stored late, a window at a time: call `finish`.

    Intakes that share `views` are one frame sequence.
    """

    memory: Memory
    senses: Senses
    speaker: str = UNKNOWN
    ref: str | None = None
    views: RecentViews = field(default_factory=RecentViews, kw_only=True)
    tally: Tally = field(default_factory=Tally, init=False)

    def __post_init__(self) -> None:
        self._listener = Listener(self.senses.transcriber)

    def take(self, event: Event | Picture) -> list[Record]:
        """Take events in order of capture. Gives the records that were stored meanwhile."""
        if isinstance(event, Audio):
            self.tally.seconds_heard += event.seconds
            return self._store(self._listener.hear(event))
        return self._store(self._listener.wait_until(event.at)) + self._see(event)

    def finish(self) -> list[Record]:
        """Store the speech that is still waiting. More events may follow."""
        return self._store(self._listener.flush())

    def _store(self, batches: list[list[Speech]]) -> list[Record]:
        stored: list[Record] = []
        for batch in batches:
            turns = [Turn(s.text, self.speaker, s.at, self.ref, Origin.HEARD) for s in batch]
            stored += self.memory.add(turns)
        self.tally.records += len(stored)
        return stored

    def _see(self, event: Frame | Picture) -> list[Record]:
        self.tally.frames_seen += 1
        try:
            picture = decode_frame(event) if isinstance(event, Frame) else event
        except InputError:
            self.tally.frames_damaged += 1  # one bad frame must not stop a live device
            return []
        text = self.views.look(picture, self.senses.read)
        if text is None:
            return []
        stored = self.memory.see([Sighting(text, picture.at, self.ref)])
        self.tally.frames_kept += 1
        self.tally.records += len(stored)
        return stored
