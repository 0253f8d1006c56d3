"""What the owner does with voices: enrol the wearer's, name others, list and delete them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from lapel import InputError, Memory, NotFoundError, Person, Record
from lapel.memory import Selection
from lapel.privacy.names import NAME_MASK
from lapel.revising import checked_speaker, relabel
from lapel.types.inputs import ASSISTANT, ME, UNKNOWN
from lapel.types.kinds import EventType
from lapel_edge.voices.clusters import VoiceClusters
from lapel_edge.voices.enrolment import LEAST_SECONDS, VoiceSample
from lapel_edge.voices.matching import SHORTEST
from lapel_edge.voices.print_store import TurnPrint, VoiceBook, is_unnamed
from lapel_edge.voices.prints import DIFFERENT, SAME, VoicePrint, pooled
from lapel_edge.voices.suggestions import DismissedNames, Suggestion, suggest


class UnlikeWearerError(InputError):
    """A voice was given as the wearer's, and does not sound like the enrolment."""


@dataclass(frozen=True, slots=True)
class Voice:
    name: str
    recognised: bool
    """Whether it will be known in later conversations."""
    turns: int
    """How many of its turns still have prints."""
    last: Record | None
    person: Person | None = None

    def to_json(self) -> dict[str, object]:
        last = self.last and self.last.to_json()
        return {
            "name": self.name,
            "recognised": self.recognised,
            "turns": self.turns,
            "last": last,
            "person": self.person and self.person.id,
        }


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
        """The wearer, the named voices, then those with no name, the latest first.

        A person has one voice, under whichever names they have spoken.
        """
        self._sort_turns()
        recognised = {*self._book.named(), *[ME] * bool(self._book.wearer())}
        heard = self._book.speakers()
        people = self._memory.people.speakers(name for name, _, _ in heard)
        voices: dict[str, Voice] = {}
        for name, turns, last in heard:
            is_known = not is_unnamed(name) and self._book.as_speaker(name) in recognised
            person = people[name].person if name in people else None
            key = person.id if person else name
            shown = (people[name].chosen_name if person else "") or name
            own = voices.get(key) or Voice(shown, False, 0, self._memory.find(last), person)
            voices[key] = replace(
                own, recognised=own.recognised or is_known, turns=own.turns + turns
            )
        if ME in recognised:
            voices.setdefault(ME, Voice(ME, True, 0, None))
        return sorted(voices.values(), key=lambda voice: (voice.name != ME, is_unnamed(voice.name)))

    def suggestion(self, voice: Voice) -> Suggestion | None:
        """A likely name for a voice that has none. Only the user applies it."""
        if voice.name == UNKNOWN or not is_unnamed(voice.name):
            return None
        alike = self._clusters.sounds_like(voice.name)
        dismissed = DismissedNames(self._memory, self._book, voice.name)
        if heard := suggest(self._memory, self._book, voice.name, dismissed):
            return heard
        return Suggestion(alike, "likeness") if alike and alike not in dismissed else None

    def dismiss_name(self, who: str, name: str) -> None:
        """Never suggest this name for that voice again."""
        who, name = checked_speaker(who), checked_speaker(name)
        if not (is_unnamed(who) and self._book.spoken_by(who)):
            raise NotFoundError(f"{who!r} is no voice without a name: see `lapel voices list`")
        DismissedNames(self._memory, self._book, who).add(name)

    def samples(self, voice: Voice, count: int) -> list[Record]:
        """The longest of its recent turns, in the order in which they were said."""
        recent = self._book.spoken_by(voice.name)[-4 * count :]
        longest = sorted(recent, key=lambda each: -each.print.seconds)[:count]
        return sorted(self._memory.get_all(each.id for each in longest), key=lambda turn: turn.at)

    def enrol(
        self, sample: VoiceSample, turns: Sequence[str] = (), *, anyway: bool = False
    ) -> NamingResult:
        """Add to what is known of the wearer's voice. `turns` become theirs."""
        is_unlike = self._is_unlike_wearer(sample.voice, DIFFERENT)
        if is_unlike and not anyway:
            raise UnlikeWearerError(
                "That does not sound like the voice that is enrolled: run `lapel voices delete me` "
                "to start afresh, or `lapel voices enroll --anyway` if both are yours"
            )
        with self._memory.transaction():
            self._book.add_wearer(
                sample.prints, self._log(turns, ME) if turns or is_unlike else None
            )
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
        unnamed = (each for each in self._book.unnamed() if not each.is_detached)
        return [each.id for each in unnamed if known.passes_for_wearer(each.print)]

    def claim_earlier(self) -> int:
        if not self._book.wearer():
            raise InputError("The wearer is not enrolled: give a recording, --device or --turn")
        if ids := self.unclaimed():
            self._log(ids, ME)
        return self._relabel(ids, ME)

    def name(
        self, who: str, name: str, *, anyway: bool = False, only: bool = False
    ) -> NamingResult:
        """Relabel turns as `name`, and learn the voice. `who` is a speaker, or the id of a turn.

        With `only`, it is that turn alone, and nothing is learned from it.
        """
        name = self._checked(name)
        ids = [self._turn(who).id] if only else self._turns_to_relabel(who, name)
        heard = [each for each in self._book.of(ids) if each.print.seconds >= SHORTEST]
        seconds = sum(each.print.seconds for each in heard)
        learns = seconds >= LEAST_SECONDS and name != UNKNOWN and not only
        if name == ME and heard:
            voice = pooled([each.print for each in heard])
            # What joins the enrolment decides whose commands are obeyed, so it has to be sure.
            if not anyway and self._is_unlike_wearer(voice, SAME if learns else DIFFERENT):
                raise UnlikeWearerError(
                    "That does not sound like your enrolled voice. As yours, its words could reach "
                    "core and become your promises: add --anyway if it is you"
                )
            if learns:
                return self.enrol(VoiceSample(voice), ids, anyway=True)
        self._log(ids, name)
        relabelled = self._relabel(ids, name)
        if learns:
            self._book.recognise_by(heard)
        elif relabelled:
            self._book.let_expire(ids)
        if name == UNKNOWN:  # or the turn would be given back to the voice that it sounds like
            self._book.set_voice(ids, UNKNOWN)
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

    @cached_property
    def _clusters(self) -> VoiceClusters:
        return VoiceClusters(self._book, merging=False)

    def _sort_turns(self) -> None:
        if self._memory.is_read_only:
            return
        with self._memory.transaction():
            VoiceClusters(self._book).sort_all()
            self._clusters = VoiceClusters(self._book)  # which merges the voices that grew alike

    def _is_unlike_wearer(self, voice: VoicePrint, least: float) -> bool:
        known = self._book.known()
        return known.has_wearer and known.like_wearer(voice) < least

    def _log(self, ids: Sequence[str], name: str) -> int:
        return self._memory.voices.namings.add(ids, self._book.as_speaker(name), self._memory.now())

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
        self._sort_turns()
        if self._memory.find(who):
            turn = self._turn(who)
            if not is_unnamed(turn.speaker) or name == UNKNOWN:
                return [turn.id]  # a correction, which says nothing of that speaker's other turns
            voice = next((each.speaker for each in self._book.of([turn.id])), turn.speaker)
            if voice != UNKNOWN:
                return self._said_by(voice)
            return [turn.id, *(each.id for each in self._sounding_like(turn) if each.is_loose)]
        if who in (ME, UNKNOWN):
            raise InputError(f"Not all turns by {who!r} can be renamed at once: give a turn's id")
        if not (ids := self._said_by(who)):
            raise NotFoundError(f"{who!r} is no speaker and no turn's id: see `lapel voices list`")
        return ids

    def _sounding_like(self, turn: Record) -> list[TurnPrint]:
        own = self._book.of([turn.id])
        if not own or own[0].print.seconds < LEAST_SECONDS:
            return own
        unnamed = self._book.unnamed(turn.conversation)
        others = [each for each in unnamed if each.id != turn.id and not each.is_detached]
        alike = [each for each in others if _is_surely(each.print, own[0].print)]
        voice = pooled([each.print for each in (*own, *alike)])  # which is sharper than one turn
        return own + [each for each in others if _is_surely(each.print, voice)]

    def _said_by(self, speaker: str) -> list[str]:
        """The turns of a speaker under any of their names, or of an unnamed voice."""
        if speaker in (ME, UNKNOWN):
            return [each.id for each in self._book.spoken_by(speaker)]
        if not is_unnamed(speaker):
            return [turn.id for turn in self._stored_as(self._names_of(speaker))]
        # Its turns may be stored as `unknown`, or under the labels of voices that have joined it.
        stored = self._book.of(turn.id for turn in self._stored_as([speaker]))
        voices = {speaker, *(each.speaker for each in stored)} - {UNKNOWN}
        ids = [each.id for voice in sorted(voices) for each in self._book.spoken_by(voice)]
        labels = {speaker, *(turn.speaker for turn in self._memory.get_all(ids))} - {UNKNOWN}
        return list(dict.fromkeys((*ids, *(turn.id for turn in self._stored_as(labels)))))

    def _names_of(self, speaker: str) -> set[str]:
        names = {speaker, self._book.as_speaker(speaker)}
        heard = [name for name, _, _ in self._book.speakers()]
        people = self._memory.people.speakers([*names, *heard])
        own = {people[name].person.id for name in names & people.keys()}
        return names | {name for name, each in people.items() if each.person.id in own}

    def _stored_as(self, speakers: Iterable[str]) -> list[Record]:
        selections = (Selection(event_type=EventType.UTTERANCE, speaker=each) for each in speakers)
        return [turn for selection in selections for turn in self._memory.select(selection)]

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
