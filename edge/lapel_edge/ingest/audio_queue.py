"""Queues the audio of many files on one timeline, for one `Listener`.

Whisper takes as long over a window however little it holds, so short clips must share one. Each
piece of speech is then given back to its own file, with its own time.
"""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from lapel import Memory
from lapel.types.inputs import after
from lapel_bridge import Audio
from lapel_edge.hearing.speech import SpeechBatch
from lapel_edge.ingest.fingerprints import Fingerprint, Track
from lapel_edge.ingest.outcome import LEFT_OUT_OF_MEDIA, UPDATED, Outcome
from lapel_edge.ingest.turn_spans import TurnSpans
from lapel_edge.intake import Intake, Progress
from lapel_edge.media.channels import Delays
from lapel_edge.media.files import printable
from lapel_edge.voices.speakers import AttributedSpeech

_GAP = 6.0
"""Seconds of silence between two clips, so that no utterance reaches across them."""
_ADJOINING = 0.05
_MARGIN = 0.5  # seconds, of which a turn may begin with silence
_CHECKPOINT_EVERY = 300.0


class FileAudio(Progress):
    """Stores the speech of one file, which has its own voices, ref and checkpoint."""

    def __init__(self, fingerprint: Fingerprint, outcome: Outcome, speaker: str | None) -> None:
        self.outcome = outcome
        self.began = fingerprint.captured.at
        self.checkpointed = fingerprint.before.get(Track.HEARD, 0.0)
        ref = printable(outcome.path.name)
        self.intake = Intake(fingerprint.memory, speaker, ref, progress=self, a_file=True)
        assert self.intake.conversations
        self.intake.conversations.reach(after(self.began, self.checkpointed))
        self.delays = Delays()
        self._fingerprint = fingerprint
        self._turn_spans = TurnSpans(fingerprint, ref, speaker)

    def add_speech(self, heard: SpeechBatch) -> None:
        spoken = list(map(self._with_delay, self.intake.speakers.attribute(heard.speech)))
        if self._fingerprint.before != self._fingerprint.reached:
            count, spoken = len(spoken), self._turn_spans.unheard(spoken)
            self.outcome.tally.turns_known += count - len(spoken)
        wanted = [each for each in spoken if not self._turn_spans.is_overruled_in_a_duplicate(each)]
        if len(wanted) < len(spoken) and LEFT_OUT_OF_MEDIA not in self.outcome.notes:
            self.outcome.notes.append(LEFT_OUT_OF_MEDIA)
        self.outcome.add(self.intake.store_turns(wanted, heard.through))
        if self._turn_spans.updated and UPDATED not in self.outcome.notes:
            self.outcome.notes.append(UPDATED)

    def _with_delay(self, spoken: AttributedSpeech) -> AttributedSpeech:
        speech = spoken.speech
        start = speech.at.timestamp() - self.began.timestamp()
        late = min(self.delays.at(start + min(speech.seconds / 2, _MARGIN)), max(start, 0))
        return replace(spoken, speech=replace(speech, late=late))

    def spoken(self, turns: Sequence[AttributedSpeech], ids: Sequence[str | None]) -> None:
        self._turn_spans.keep(turns, ids)

    def heard(self, through: datetime, ids: Sequence[str | None] = ()) -> None:
        self.checkpointed = through.timestamp() - self.began.timestamp()
        with self._fingerprint.memory.transaction():
            self._turn_spans.keep([], [])
            self._fingerprint.advance(Track.HEARD, self.checkpointed)


@dataclass(slots=True)
class _Clip:
    """Unbroken audio from `offset` seconds into its file, at `start` to `end` on the timeline."""

    file: FileAudio
    offset: float
    start: float
    end: float

    def in_file(self, position: float) -> float:
        return round(self.offset + min(position, self.end) - self.start, 3)

    def time(self, position: float) -> datetime:
        return after(self.file.began, self.in_file(position))

    def holds(self, at: datetime) -> bool:
        return self.start - _GAP / 2 <= at.timestamp() < self.end + _GAP / 2


class AudioQueue:
    def __init__(self, memory: Memory) -> None:
        self._listener = Intake(memory).listener
        self._clips: deque[_Clip] = deque()
        self._end = 10.0**6

    def holds(self, outcome: Outcome) -> bool:
        return any(clip.file.outcome is outcome for clip in self._clips)

    def hear(self, file: FileAudio, audio: Audio) -> None:
        file.outcome.tally.seconds_heard += audio.seconds
        clip = self._clip_for(file, audio.at.timestamp() - file.began.timestamp())
        position = datetime.fromtimestamp(clip.end, UTC)
        self._end = clip.end = clip.end + audio.seconds
        self._store(self._listener.hear(Audio(position, audio.pcm)))
        held = self._listener.held_since
        self._checkpoint(held.timestamp() if held else self._end)

    def flush(self) -> None:
        if self._clips:
            self._store(self._listener.flush())
            self._checkpoint(math.inf)

    def _clip_for(self, file: FileAudio, offset: float) -> _Clip:
        last = self._clips[-1] if self._clips else None
        if not last or last.file is not file or abs(last.in_file(last.end) - offset) > _ADJOINING:
            start = math.ceil(self._end + _GAP)
            self._clips.append(_Clip(file, offset, start, start))
        return self._clips[-1]

    def _store(self, batches: Iterable[SpeechBatch]) -> None:
        for heard in batches:
            for clip in self._clips:
                speech = [
                    replace(each, at=clip.time(each.at.timestamp()))
                    for each in heard.speech
                    if clip.holds(each.at)
                ]
                if speech:
                    through = clip.time(heard.through.timestamp())
                    clip.file.add_speech(SpeechBatch(speech, through))

    def _checkpoint(self, position: float) -> None:
        """Move the files' checkpoints over the silence up to `position`.

        The caller has stored all speech before that point.
        """
        while self._clips and self._clips[0].end < position:
            clip = self._clips.popleft()
            clip.file.heard(clip.time(clip.end))
        if self._clips and (clip := self._clips[0]).start < position:
            since_checkpoint = clip.in_file(position) - clip.file.checkpointed
            if since_checkpoint >= _CHECKPOINT_EVERY:
                clip.file.heard(clip.time(position))
