"""What the owner does with voices: enrol the wearer's, name others, list and delete them."""

from collections.abc import Sequence
from dataclasses import dataclass

from lapel import InputError, Memory, NotFoundError, Record
from lapel.memory import Selection
from lapel.privacy.names import NAME_MASK
from lapel.revising import checked_speaker, relabel
from lapel.types.inputs import ASSISTANT, ME, UNKNOWN
from lapel.types.kinds import EventType
from lapel_edge.voices.enrolment import LEAST_SECONDS, VoiceSample
from lapel_edge.voices.matching import SHORTEST
from lapel_edge.voices.print_store import TurnPrint, VoiceBook, is_unnamed
from lapel_edge.voices.prints import DIFFERENT, SAME, VoicePrint, pooled


@dataclass(frozen=True, slots=True)
class Voice:
    name: str
    recognised: bool
    """Whether it will be known in later conversations."""
    turns: int
    """How many of its turns still have prints."""
    last: Record | None

    def to_json(self) -> dict[str, object]:
        last = self.last and self.last.to_json()
        return {"name": self.name, "recognised": self.recognised, "turns": self.turns, "last": last}


@dataclass(frozen=True, slots=True)
class NamingResult:
    name: str
    relabelled: int
    seconds: float
    """The seconds of speech from which the voice was learned, or 0 if it was not learned."""


class Roster:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._book = VoiceBook(memory)
        self._book.drop_expired()

    def voices(self) -> list[Voice]:
        """The wearer, the named voices, then those with no name, the latest first."""
        recognised = {*self._book.named(), *[ME] * bool(self._book.wearer())}
        heard = self._book.speakers()
        voices = [
            Voice(name, self._book.as_speaker(name) in recognised, turns, self._memory.find(last))
            for name, turns, last in heard
        ]
        if ME in recognised and all(voice.name != ME for voice in voices):
            voices.append(Voice(ME, True, 0, None))
        return sorted(voices, key=lambda voice: (voice.name != ME, is_unnamed(voice.name)))

    def enrol(
        self, sample: VoiceSample, turns: Sequence[str] = (), *, anyway: bool = False
    ) -> NamingResult:
        """Add to what is known of the wearer's voice. `turns` become theirs."""
        known = self._book.known()
        if known.has_wearer and not anyway and known.like_wearer(sample.voice) < DIFFERENT:
            raise InputError(
                "That does not sound like the voice that is enrolled: run `lapel voices delete me` "
                "to start afresh, or `lapel voices enroll --anyway` if both are yours"
            )
        self._book.add_wearer(sample.prints)
        return NamingResult(ME, self._relabel(turns, ME), sample.voice.seconds)

    def enrol_turn(self, id: str, *, anyway: bool = False) -> NamingResult:
        """Enrol the wearer from a turn, and the unnamed ones in its conversation that match it."""
        turn = self._turn(id)
        if not (own := self._book.of([id])):
            raise InputError(
                "That turn has no voice print: it was typed, came with a speaker, may hold two "
                "voices, or is too old. `lapel voices list` shows turns that have one"
            )
        if own[0].print.seconds < LEAST_SECONDS:
            raise InputError("That turn is too short to learn a voice from: pick a longer one")
        alike = self._sounding_like(turn)
        sample = VoiceSample(pooled([each.print for each in alike]))
        return self.enrol(sample, [each.id for each in alike], anyway=anyway)

    def unclaimed(self) -> list[str]:
        """The ids of the unnamed turns that are surely the wearer's."""
        known = self._book.known()
        return [each.id for each in self._book.unnamed() if known.passes_for_wearer(each.print)]

    def claim_earlier(self) -> int:
        if not self._book.wearer():
            raise InputError("The wearer is not enrolled: give a recording, --device or --turn")
        return self._relabel(self.unclaimed(), ME)

    def name(self, who: str, name: str) -> NamingResult:
        """Relabel turns as `name`, and learn the voice. `who` is a speaker, or the id of a turn."""
        name = self._checked(name)
        ids = self._turns_to_relabel(who, name)
        heard = [each for each in self._book.of(ids) if each.print.seconds >= SHORTEST]
        seconds = sum(each.print.seconds for each in heard)
        learns = seconds >= LEAST_SECONDS and name != UNKNOWN
        if name == ME and learns:
            return self.enrol(VoiceSample(pooled([each.print for each in heard])), ids, anyway=True)
        relabelled = self._relabel(ids, name)
        if learns:
            self._book.recognise_by(heard)
        if name == UNKNOWN:  # or `claim_earlier` would undo the correction
            self._book.drop({*ids} & {*self.unclaimed()}, wearer=False)
        return NamingResult(name, relabelled, seconds if learns else 0.0)

    def delete(self, who: str) -> int:
        """Erase a speaker's prints, and those of unnamed turns in that voice. Returns how many."""
        who = checked_speaker(who)
        with self._memory.forget_requests.unhidden():
            ids = self._said_by(who)
            own = [each.print for each in self._book.of(ids)]
            own += self._book.wearer() if who == ME else []
            if own and who != UNKNOWN:
                voice = pooled(own)
                ids += [each.id for each in self._book.unnamed() if _is_surely(each.print, voice)]
        if not (count := self._book.drop(ids, wearer=who == ME)):
            raise NotFoundError(f"There is no voice print of {who!r}: see `lapel voices list`")
        return count

    def delete_all(self) -> int:
        return self._book.drop(None, wearer=True)

    def _checked(self, name: str) -> str:
        name = checked_speaker(name)
        if name.lower() == ASSISTANT or (is_unnamed(name) and name != UNKNOWN):
            raise InputError(f"{name!r} is one of Lapel's own labels: give a person's name")
        if self._book.as_speaker(name) == NAME_MASK:
            raise InputError("That is the wearer's name: give `me` instead")
        # "ana" is the Ana who is known already.
        return next((n for n in self._book.named() if n.casefold() == name.casefold()), name)

    def _turns_to_relabel(self, who: str, name: str) -> list[str]:
        """The ids of the turns that naming `who` relabels."""
        who = checked_speaker(who)
        if self._memory.find(who):
            turn = self._turn(who)
            if not is_unnamed(turn.speaker) or name == UNKNOWN:
                return [turn.id]  # a correction, which says nothing of that speaker's other turns
            labelled = [] if turn.speaker == UNKNOWN else self._said_by(turn.speaker)
            return [turn.id, *labelled, *(each.id for each in self._sounding_like(turn))]
        if who in (ME, UNKNOWN):
            raise InputError(f"Not all turns by {who!r} can be renamed at once: give a turn's id")
        if not (ids := self._said_by(who)):
            raise NotFoundError(f"{who!r} is no speaker and no turn's id: see `lapel voices list`")
        return ids

    def _sounding_like(self, turn: Record) -> list[TurnPrint]:
        own = self._book.of([turn.id])
        if not own or own[0].print.seconds < LEAST_SECONDS:
            return own
        others = [each for each in self._book.unnamed(turn.conversation) if each.id != turn.id]
        alike = [each for each in others if _is_surely(each.print, own[0].print)]
        voice = pooled([each.print for each in (*own, *alike)])  # which is sharper than one turn
        return own + [each for each in others if _is_surely(each.print, voice)]

    def _said_by(self, speaker: str) -> list[str]:
        names = dict.fromkeys((speaker, self._book.as_speaker(speaker)))
        selections = (Selection(event_type=EventType.UTTERANCE, speaker=name) for name in names)
        return [turn.id for selection in selections for turn in self._memory.select(selection)]

    def _relabel(self, ids: Sequence[str], name: str) -> int:
        changed = relabel(self._memory, ids, name)
        if name in (ME, UNKNOWN):
            self._book.let_expire(ids)
        return len(changed)

    def _turn(self, id: str) -> Record:
        turn = self._memory.get(id)
        if turn.event_type is not EventType.UTTERANCE:
            raise InputError(f"{id} is not a turn: `lapel list --kind episodic` shows the turns")
        return turn


def _is_surely(heard: VoicePrint, voice: VoicePrint) -> bool:
    return heard.seconds >= SHORTEST and heard.likeness(voice) >= SAME
