"""An intake that does what the wearer tells it: "Lapel, remember", "forget that" and "mute"."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from lapel import Memory, Record
from lapel.memory import Selection
from lapel.memory.erasures import Target
from lapel.privacy.gate import SILENCE
from lapel.types.inputs import ME
from lapel.types.kinds import EventType
from lapel_edge.devices import registry
from lapel_edge.hearing.speech import Command, CommandKind
from lapel_edge.intake import Intake, Progress
from lapel_edge.spool import mutes
from lapel_edge.spool.purge import purge
from lapel_edge.spool.segments import CaptureChannel
from lapel_edge.voices.speakers import AttributedSpeech

_REACTION = 8  # words
_AT_ONCE = timedelta(seconds=3)


class CommandIntake(Intake):
    """A command is obeyed in the transaction that checkpoints it, and so exactly once."""

    def __init__(
        self,
        memory: Memory,
        channel: CaptureChannel,
        progress: Progress,
        arrival: Callable[[datetime], datetime],
    ) -> None:
        """`arrival` gives a moment of the audio, or when it came if it is dated later than that."""
        live = not channel.recorded
        super().__init__(memory, channel.speaker, channel.source, progress=progress, live=live)
        self._arrival = arrival

    def store_turns(
        self, spoken: Sequence[AttributedSpeech], through: datetime, *, told: bool = False
    ) -> list[Record]:
        stored: list[Record] = []
        plain: list[AttributedSpeech] = []
        for each in spoken:
            if each.speaker != ME or each.speech.command is None:
                plain.append(each)
                continue
            stored += super().store_turns(plain, each.speech.at) if plain else []
            stored += self._obey(each, each.speech.command)
            plain = []
        return stored + super().store_turns(plain, through, told=told)

    def _obey(self, spoken: AttributedSpeech, command: Command) -> list[Record]:
        speech, end, memory = spoken.speech, spoken.speech.ended, self.memory
        if command.order is CommandKind.REMEMBER and command.text:
            words = replace(speech, text=command.text, words=())
            return super().store_turns([replace(spoken, speech=words)], end, told=True)

        def alongside(_: Sequence[str | None]) -> None:
            marks = [memory.mark(speech.at).id] if command.order is CommandKind.REMEMBER else []
            self.progress.heard(end, marks)
            if command.order is CommandKind.MUTE:
                muted = mutes.mute_as_spoken(memory, self._arrival(end), command.seconds)
                self._erase_captured(end, muted.until)
            elif command.order is CommandKind.FORGET:
                self._forget_last_turn(speech.at)

        stored = self.memory.add([], alongside=alongside)
        if command.order is CommandKind.FORGET:
            purge(self.memory)
        return stored

    def _erase_captured(self, since: datetime, until: datetime) -> None:
        """Erase what other devices captured in the muted time, if it is stored already."""
        memory = self.memory
        devices = {each.name for each in registry.added(memory)}
        for event in (EventType.UTTERANCE, EventType.SIGHTING, EventType.MARK):
            covered = Selection(event_type=event, since=since, until=until)
            for record in memory.select(covered):
                if (event is EventType.MARK or record.ref in devices) and memory.find(record.id):
                    memory.erasures.forget(Target(record.id))

    def _forget_last_turn(self, before: datetime) -> None:
        """Forget the last turn that this device heard, if the conversation is still going on.

        If that only reacts to the wearer, what the wearer said goes too.
        """
        since, until = before - SILENCE, before + timedelta(microseconds=1)
        recent = Selection(event_type=EventType.UTTERANCE, since=since, until=until)
        turns = [t for t in self.memory.select(recent) if t.ref == self.ref][-2:]
        is_a_reaction = [turn.speaker == ME for turn in turns] == [True, False] and (
            len(turns[1].text.split()) <= _REACTION and turns[1].at - turns[0].until < _AT_ONCE
        )
        for turn in turns if is_a_reaction else turns[-1:]:
            if self.memory.find(turn.id):
                self.memory.erasures.forget(Target(turn.id))
