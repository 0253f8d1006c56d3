"""The sound of many files, laid end to end for one listener.

Whisper charges for a whole window however little it holds, so short clips must share one. Each
piece of speech goes back to its own file, with its own time.
"""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from lapel import Memory
from lapel_bridge import Audio
from lapel_edge.hearing.speech import Heard
from lapel_edge.ingest.fingerprints import Fingerprint, Track
from lapel_edge.ingest.outcome import UPDATED, Outcome
from lapel_edge.ingest.reingest import LEFT_OUT
from lapel_edge.ingest.turn_spans import Transcribed
from lapel_edge.intake import Intake, Progress
from lapel_edge.media.files import printable
from lapel_edge.media.recordings import after
from lapel_edge.voices.speakers import Spoken

_LEADER = 6.0
"""Seconds between two splices, which no utterance reaches across."""
_ADJOINING = 0.05
_SILENCE_MARKED_EVERY = 300.0


class FileAudio(Progress):
    """One file's sound. It has its own voices, ref and bookmark."""

    def __init__(self, mark: Fingerprint, outcome: Outcome, speaker: str | None) -> None:
        self.outcome = outcome
        self.began = mark.captured.at
        self.marked = mark.before.get(Track.HEARD, 0.0)
        ref = printable(outcome.path.name)
        self.intake = Intake(mark.memory, speaker, ref, progress=self, a_file=True)
        assert self.intake.conversations
        self.intake.conversations.reach(after(self.began, self.marked))
        self._mark = mark
        self._transcribed = Transcribed(mark, ref, speaker)

    def store(self, heard: Heard) -> None:
        spoken = self.intake.speakers.attribute(heard.speech)
        if self._mark.before != self._mark.reached:
            count, spoken = len(spoken), self._transcribed.unheard(spoken)
            self.outcome.tally.turns_known += count - len(spoken)
        wanted = [each for each in spoken if not self._transcribed.is_overruled_in_a_twin(each)]
        if len(wanted) < len(spoken) and LEFT_OUT not in self.outcome.notes:
            self.outcome.notes.append(LEFT_OUT)
        self.outcome.add(self.intake.store_turns(wanted, heard.through))
        if self._transcribed.updated and UPDATED not in self.outcome.notes:
            self.outcome.notes.append(UPDATED)

    def spoken(self, turns: Sequence[Spoken], ids: Sequence[str | None]) -> None:
        self._transcribed.keep(turns, ids)

    def heard(self, through: datetime, ids: Sequence[str | None] = ()) -> None:
        self.marked = through.timestamp() - self.began.timestamp()
        with self._mark.memory.transaction():
            self._transcribed.keep([], [])
            self._mark.advance(Track.HEARD, self.marked)


@dataclass(slots=True)
class _Splice:
    """Unbroken sound from `offset` seconds into its file, at `start` to `end` on the tape."""

    sound: FileAudio
    offset: float
    start: float
    end: float

    def in_file(self, on_tape: float) -> float:
        return round(self.offset + min(on_tape, self.end) - self.start, 3)

    def time(self, on_tape: float) -> datetime:
        return after(self.sound.began, self.in_file(on_tape))

    def holds(self, at: datetime) -> bool:
        return self.start - _LEADER / 2 <= at.timestamp() < self.end + _LEADER / 2


class AudioQueue:
    def __init__(self, memory: Memory) -> None:
        self._listener = Intake(memory).listener
        self._splices: deque[_Splice] = deque()
        self._end = 10.0**6

    def holds(self, outcome: Outcome) -> bool:
        return any(splice.sound.outcome is outcome for splice in self._splices)

    def hear(self, sound: FileAudio, audio: Audio) -> None:
        sound.outcome.tally.seconds_heard += audio.seconds
        splice = self._splice(sound, audio.at.timestamp() - sound.began.timestamp())
        on_tape = datetime.fromtimestamp(splice.end, UTC)
        self._end = splice.end = splice.end + audio.seconds
        self._store(self._listener.hear(Audio(on_tape, audio.pcm)))
        held = self._listener.held_since
        self._pass(held.timestamp() if held else self._end)

    def flush(self) -> None:
        if self._splices:
            self._store(self._listener.flush())
            self._pass(math.inf)

    def _splice(self, sound: FileAudio, offset: float) -> _Splice:
        last = self._splices[-1] if self._splices else None
        if not last or last.sound is not sound or abs(last.in_file(last.end) - offset) > _ADJOINING:
            start = math.ceil(self._end + _LEADER)
            self._splices.append(_Splice(sound, offset, start, start))
        return self._splices[-1]

    def _store(self, batches: Iterable[Heard]) -> None:
        for heard in batches:
            for splice in self._splices:
                speech = [
                    replace(each, at=splice.time(each.at.timestamp()))
                    for each in heard.speech
                    if splice.holds(each.at)
                ]
                if speech:
                    splice.sound.store(Heard(speech, splice.time(heard.through.timestamp())))

    def _pass(self, on_tape: float) -> None:
        """All speech before that point is stored, so the bookmarks may move over the silence."""
        while self._splices and self._splices[0].end < on_tape:
            splice = self._splices.popleft()
            splice.sound.heard(splice.time(splice.end))
        if self._splices and (splice := self._splices[0]).start < on_tape:
            unmarked = splice.in_file(on_tape) - splice.sound.marked
            if unmarked >= _SILENCE_MARKED_EVERY:
                splice.sound.heard(splice.time(on_tape))
