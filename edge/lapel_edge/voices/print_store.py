"""The voice prints in the hub's store. They never sync."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from lapel import Memory
from lapel.memory.voices import PrintedTurn
from lapel.privacy.gate import SILENCE
from lapel.privacy.names import mask_names
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.records import Record
from lapel_edge.voices.matching import KnownVoices
from lapel_edge.voices.prints import VoicePrint, pooled

KEPT_FOR = timedelta(days=14)
"""How long a turn's print lasts, unless a named voice is recognised by it."""

_LABEL = re.compile(r"voice-\d+", re.IGNORECASE)
_LAST_LABEL = "last_voice_label"
_WEARER_PRINTS = 20
_PRINTS_A_NAME = 10


def is_unnamed(speaker: str) -> bool:
    return speaker == UNKNOWN or bool(_LABEL.fullmatch(speaker))


@dataclass(frozen=True, slots=True)
class TurnPrint:
    id: str
    speaker: str
    """Its speaker if that has a name, or else the voice that it is in."""
    print: VoicePrint
    conversation: str | None = None
    is_detached: bool = False
    """The user has said that it is not in the voice that it sounds like."""

    @property
    def is_loose(self) -> bool:
        """Whether its voice is yet to be found."""
        return self.speaker == UNKNOWN and not self.is_detached


class VoiceBook:
    """Reads and writes prints. It caches nothing, so another process's changes show at once."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._prints = memory.voices

    def known(self) -> KnownVoices:
        return KnownVoices(self.wearer(), self.named())

    def wearer(self, *, without: int | None = None) -> list[VoicePrint]:
        """The enrolment, or what it would be `without` the naming of that number."""
        return [_print(*each) for each in self._prints.of_wearer(_WEARER_PRINTS, without=without)]

    def enrolled_by(self, naming: int) -> list[VoicePrint]:
        return [_print(*each) for each in self._prints.enrolled_by(naming)]

    def lasting(self) -> list[TurnPrint]:
        """The turns by which named voices are recognised."""
        taught = _turns(self._prints.lasting())
        return [each for each in taught if each.speaker != ME and not is_unnamed(each.speaker)]

    def named(self) -> dict[str, VoicePrint]:
        return self.by_speaker(self.lasting())

    def unnamed_voices(self) -> dict[str, VoicePrint]:
        return self.by_speaker(_turns(self._prints.exemplars(_PRINTS_A_NAME)))

    def usual_names(self, speakers: Iterable[str]) -> dict[str, str]:
        """For each speaker who is a known person, the one name that their new turns get."""
        first: dict[str, str] = {}
        return {
            name: self.as_speaker(each.chosen_name) or first.setdefault(each.person.id, name)
            for name, each in self._memory.people.speakers(speakers).items()
        }

    def present_at(self, turn: Record) -> dict[str, VoicePrint]:
        """The prints, by speaker, of the others who spoke in the turn's conversation or just
        before.

        A very long conversation is stored as several.
        """
        turns = _turns(self._prints.around(turn, turn.at - SILENCE))
        return self.by_speaker(each for each in turns if each.speaker not in (ME, UNKNOWN))

    def of(self, ids: Iterable[str]) -> list[TurnPrint]:
        return _turns(self._prints.of_turns(ids))

    def all(self, conversation: str | None = None) -> list[TurnPrint]:
        return _turns(self._prints.of_conversation(conversation))

    def spoken_by(self, speaker: str) -> list[TurnPrint]:
        return _turns(self._prints.spoken_by(speaker))

    def unnamed(self, conversation: str | None = None) -> list[TurnPrint]:
        return [each for each in self.all(conversation) if is_unnamed(each.speaker)]

    def heard_by(self, ref: str, since: datetime, until: datetime) -> list[TurnPrint]:
        return _turns(self._prints.heard_by(ref, since, until))

    def speakers(self) -> list[tuple[str, int, str]]:
        """Each speaker who has prints, with how many turns and the last turn's id; latest first."""
        return self._prints.speakers()

    def add_wearer(self, prints: Sequence[VoicePrint], naming: int | None = None) -> None:
        # More are stored than used, so that undoing a naming brings back those that it displaced.
        self._prints.add_wearer(map(_row, prints), 2 * _WEARER_PRINTS, naming)

    def set_voice(self, ids: Iterable[str], voice: str | None) -> None:
        """Put turns in an unnamed voice. `unknown` keeps them out of all, and None lets them in."""
        self._prints.set_voice(ids, voice)

    def merge_voice(self, voice: str, into: str) -> None:
        self._prints.merge_voice(voice, into)

    def add_turn(self, id: str, heard: VoicePrint) -> None:
        self._prints.add_turn(id, _row(heard), self._expiry())

    def recognise_by(self, turns: Sequence[TurnPrint]) -> None:
        """Keep the prints of the longest of these turns for good."""
        longest = sorted(turns, key=lambda turn: -turn.print.seconds)[:_PRINTS_A_NAME]
        self._prints.make_lasting(turn.id for turn in longest)

    def let_expire(self, ids: Iterable[str]) -> None:
        self._prints.let_expire(ids, self._expiry())

    def drop_expired(self) -> None:
        self._prints.drop_expired(self._memory.now())

    def drop(self, ids: Iterable[str] | None, *, wearer: bool) -> int:
        """Erase the prints of some turns or of all, and perhaps the wearer's. Returns how many."""
        return self._prints.delete(ids, wearer=wearer)

    def new_label(self) -> str:
        """The next `voice-N`.

        No number is reused, or two strangers' facts would pass for one person's.
        """
        number = int(self._memory.state.get(_LAST_LABEL) or 0) + 1
        self._memory.state.set(_LAST_LABEL, str(number))
        return f"voice-{number}"

    def as_speaker(self, name: str) -> str:
        """`name` as turns store it, with the wearer's names masked.

        A relative may share the wearer's surname, which no turn that syncs may hold.
        """
        return mask_names(name, self._memory.privacy.wearer_names())

    def by_speaker(self, turns: Iterable[TurnPrint]) -> dict[str, VoicePrint]:
        spoken: dict[str, list[VoicePrint]] = defaultdict(list)
        voices: dict[str, list[VoicePrint]] = defaultdict(list)
        for turn in turns:
            spoken[turn.speaker].append(turn.print)
        for speaker, prints in spoken.items():
            voices[speaker if is_unnamed(speaker) else self.as_speaker(speaker)] += prints
        return {name: pooled(prints) for name, prints in voices.items()}

    def _expiry(self) -> datetime:
        return self._memory.now() + KEPT_FOR


def _turns(found: Iterable[PrintedTurn]) -> list[TurnPrint]:
    return [
        TurnPrint(id, speaker, _print(vector, seconds), conversation, bool(is_detached))
        for id, speaker, vector, seconds, conversation, is_detached in found
    ]


def _row(heard: VoicePrint) -> tuple[bytes, float]:
    return heard.vector.astype("<f2").tobytes(), heard.seconds


def _print(blob: bytes, seconds: float) -> VoicePrint:
    return VoicePrint(np.frombuffer(blob, "<f2").astype(np.float32), seconds)
