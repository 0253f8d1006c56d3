"""Where every source ends up: audio and frames go in, and memories are stored."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from lapel import Memory
from lapel.errors import InputError
from lapel.memory import Selection
from lapel.privacy.gate import LONGEST_TALK, SILENCE
from lapel.privacy.masks import mask_ref
from lapel.types.inputs import Origin, Turn, after
from lapel.types.kinds import EventType
from lapel.types.records import Record, new_id
from lapel_bridge import Audio, Frame
from lapel_edge.hearing import opus
from lapel_edge.hearing.hints import hints
from lapel_edge.hearing.listener import Listener
from lapel_edge.hearing.speech import SpeechBatch
from lapel_edge.seeing.pictures import Picture, decode_frame
from lapel_edge.seeing.watcher import FrameWatcher, SightingBatch
from lapel_edge.voices.speakers import AttributedSpeech, SpeakerIdentifier

_INSTANT = timedelta(microseconds=1)


class FileConversations:
    """Chooses the conversation of a recording's turns, so that simultaneous files are not mixed.

    A file continues a conversation only if that ended before the file began. So the clips of one
    talk still make one conversation, in which the gate sees a secret's cue.
    """

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._began: datetime | None = None
        self._own: str | None = None

    def reach(self, at: datetime) -> None:
        """Note that the recording includes this time. The earliest one is its beginning."""
        self._began = min(self._began or at, at)

    def at(self, at: datetime, ref: str | None) -> str:
        """The conversation for a batch of turns that begins then."""
        self.reach(at)
        ref = ref and mask_ref(ref)
        recent = Selection(event_type=EventType.UTTERANCE, since=at - SILENCE, until=at + _INSTANT)
        before = self._memory.select(recent)[::-1]
        before.sort(key=lambda turn: (turn.conversation != self._own, turn.ref != ref))
        running = dict.fromkeys(turn.conversation for turn in before if turn.conversation)
        self._own = next((each for each in running if self._is_open(each, ref)), None) or new_id()
        return self._own

    def _is_open(self, conversation: str, ref: str | None) -> bool:
        def overlaps_this_file(turn: Record) -> bool:
            own = conversation == self._own and turn.ref == ref
            return not own and self._began is not None and turn.at >= self._began

        selection = Selection(event_type=EventType.UTTERANCE, conversation=conversation)
        turns = self._memory.select(selection)
        return len(turns) < LONGEST_TALK and not any(map(overlaps_this_file, turns))


@dataclass(slots=True)
class IntakeCounts:
    records: int = 0
    """Turns, sightings and passages stored; not what was derived from them."""
    turns_known: int = 0
    """Heard again, and stored or forgotten already."""
    frames_seen: int = 0
    frames_kept: int = 0
    frames_damaged: int = 0
    seconds_heard: float = 0.0
    """All audio, silence included."""


class Progress:
    """Is told how far an intake has got, inside the transaction that stores the memories.

    A subclass that sets a checkpoint there resumes after any crash, with nothing lost or doubled.
    """

    def heard(self, through: datetime, ids: Sequence[str | None]) -> None:
        """All audio before `through` is in memory."""

    def spoken(self, turns: Sequence[AttributedSpeech], ids: Sequence[str | None]) -> None:
        """These are the turns that have those ids."""

    def seen(self, frames: int, ids: Sequence[str | None]) -> None:
        """That many more frames are in memory, or were dropped. Damaged ones are not counted."""


class Intake:
    """One source's way into a memory. Things are stored late, a batch at a time: call `finish`.

    Without a `speaker`, the voices tell who speaks. If it is `live`, commands skip the wait.
    If it is `a_file`, its turns are not mixed with others of the same time.
    """

    def __init__(
        self,
        memory: Memory,
        speaker: str | None = None,
        ref: str | None = None,
        *,
        progress: Progress | None = None,
        live: bool = False,
        a_file: bool = False,
    ) -> None:
        self.memory = memory
        self.ref = ref
        """The ref of what is stored from here on; a frame keeps the one that it came with."""
        self.tally = IntakeCounts()
        self.progress = progress or Progress()
        self.speakers = SpeakerIdentifier(memory, speaker)
        is_wearer = self.speakers.is_wearer if live else None
        self.listener = Listener(memory.settings, partial(hints, memory), is_wearer)
        self.watcher = FrameWatcher(memory.settings)
        self.conversations = FileConversations(memory) if a_file else None

    def take(self, event: Audio | Frame | Picture) -> list[Record]:
        """Take events in order of capture. Gives the records that were stored meanwhile."""
        if isinstance(event, Audio):
            self.tally.seconds_heard += event.seconds
            if self.conversations:
                self.conversations.reach(event.at)
            return self.store_speech(self.listener.hear(event))
        return self.store_speech(self.listener.wait_until(event.at)) + self._see(event)

    def finish(self) -> list[Record]:
        """Store all that is still waiting. More events may follow."""
        return self.store_speech(self.listener.flush()) + self.store_sightings(self.watcher.flush())

    def store_speech(self, batches: Iterable[SpeechBatch]) -> list[Record]:
        stored: list[Record] = []
        for heard in batches:
            stored += self.store_turns(self.speakers.attribute(heard.speech), heard.through)
        self.tally.records += len(stored)
        return stored

    def store_sightings(self, batches: Iterable[SightingBatch]) -> list[Record]:
        stored: list[Record] = []
        for seen in batches:
            progress = partial(self.progress.seen, seen.frames)
            stored += self.memory.see(seen.sightings, alongside=progress)
            self.tally.frames_kept += len(seen.sightings)
        self.tally.records += len(stored)
        return stored

    def store_turns(
        self, spoken: Sequence[AttributedSpeech], through: datetime, *, told: bool = False
    ) -> list[Record]:
        """`told` means that the turns were addressed to Lapel."""
        audio = self.memory.audio
        clips = [opus.encode(s.speech.samples) if audio.is_on else None for s in spoken]

        def alongside(ids: Sequence[str | None]) -> None:
            audio.keep(ids, clips)  # first, since what follows may erase a turn or some words of it
            self.speakers.keep(spoken, ids)
            self.progress.spoken(spoken, ids)
            self.progress.heard(through, ids)

        turns = [
            Turn(
                s.speech.text,
                s.speaker,
                after(s.speech.at, -s.speech.late),
                self.ref,
                Origin.HEARD,
                told,
                ended=after(s.speech.ended, -s.speech.late),
                replies_to=s.replies_to,
            )
            for s in spoken
        ]
        if not (self.conversations and turns):
            return self.memory.add(turns, alongside=alongside)
        conversation = self.conversations.at(turns[0].at or through, self.ref)
        return self.memory.add(turns, alongside=alongside, conversation=conversation)

    def _see(self, event: Frame | Picture) -> list[Record]:
        self.tally.frames_seen += 1
        try:
            picture = decode_frame(event) if isinstance(event, Frame) else event
        except InputError:
            self.tally.frames_damaged += 1  # one bad frame must not stop a live device
            return []
        return self.store_sightings(self.watcher.look(picture, self.ref))
