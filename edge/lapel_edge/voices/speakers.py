"""Who said each piece of speech."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import ClassVar

from lapel import Memory
from lapel.errors import ModelError
from lapel.models.segmentation import load_segmentation
from lapel.revising import checked_speaker, recognise
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.records import Record
from lapel_edge.hearing.speech import Speech
from lapel_edge.hearing.vad import Samples
from lapel_edge.voices.clusters import VoiceClusters
from lapel_edge.voices.diarization import Company, diarize
from lapel_edge.voices.matching import KnownVoices
from lapel_edge.voices.print_store import VoiceBook, is_unnamed
from lapel_edge.voices.prints import VoicePrint, encode_voices, encoder_for

_log = logging.getLogger(__name__)

_RETRY_SECONDS = 600
_PROMPTS_WITHIN = timedelta(minutes=1)


@dataclass(frozen=True, slots=True)
class AttributedSpeech:
    speech: Speech
    speaker: str
    """The speaker that the gate sees: the given speaker, the wearer, or else `unknown`.

    Other voices get their names in `keep`, after the gate. So the wearer's health stays on the hub
    even when a cold makes them sound like somebody else.
    """
    print: VoicePrint | None = None
    is_anothers: bool = False
    """Its voice was told from the wearer's by hearing both."""
    replies_to: str | None = field(default=None, repr=False)
    """What was said just before, if that is not kept."""


class SpeakerIdentifier:
    """The voices of one stream of audio. With a `speaker`, all of it is that person's.

    All that it needs is in the store, so a new one carries on where another left off.
    """

    # Shared by all streams, or each file of a folder would wait for a download of its own.
    _next_try: ClassVar[float] = 0.0

    def __init__(self, memory: Memory, speaker: str | None = None) -> None:
        self._memory = memory
        self._speaker = checked_speaker(speaker) if speaker else None
        self._book = VoiceBook(memory)
        self._model = memory.settings.models.voice
        self._company = Company()
        self._dropped: list[Speech] = []
        self._warned = False

    def is_wearer(self, samples: Samples) -> bool:
        if self._speaker:
            return self._speaker == ME
        known = self._book.known()
        can_tell = known.has_wearer and self._has_model()
        return can_tell and known.is_wearer(*encode_voices([samples], self._model))

    def attribute(self, batch: Sequence[Speech]) -> list[AttributedSpeech]:
        """The turns to store, in order."""
        if not batch:
            return []
        if self._memory.settings.hearing.only_wearer:
            return self._wearers_own(batch)
        if self._speaker or not self._has_model():
            return [AttributedSpeech(speech, self._speaker or UNKNOWN) for speech in batch]
        return self._matched(batch, self._book.known())

    def keep(self, spoken: Sequence[AttributedSpeech], ids: Sequence[str | None]) -> None:
        """Store the turns' prints, and name the voices that are not the wearer's.

        It runs inside the transaction that stores the turns, which have these `ids`.
        """
        self._book.drop_expired()
        heard = {id: s.print for s, id in zip(spoken, ids, strict=True) if id and s.print}
        if not heard:
            return
        known, turns = self._book.known(), self._memory.get_all(heard)
        for turn in turns:
            # An unknown turn that passes for the wearer's holds a second voice, which its print
            # would not show later.
            if turn.speaker != UNKNOWN or not known.passes_for_wearer(heard[turn.id]):
                self._book.add_turn(turn.id, heard[turn.id])
        if unknown := {turn.id: turn for turn in turns if turn.speaker == UNKNOWN}:
            others = {id for s, id in zip(spoken, ids, strict=True) if id and s.is_anothers}
            self._name_others(unknown, others)

    def _name_others(self, new: Mapping[str, Record], others: set[str]) -> None:
        """Find the voices of new turns, and of the earlier ones that these may now settle."""
        clusters = VoiceClusters(self._book)
        for first in {turn.conversation: turn for turn in reversed([*new.values()])}.values():
            loose = [each for each in self._book.all(first.conversation) if each.is_loose]
            for id, voice in clusters.sort(loose, self._book.present_at(first), others).items():
                if id in new and not clusters.may_be_wearer(voice):
                    self._memory.voices.attribute(new[id], voice)
                elif not is_unnamed(voice):
                    recognise(self._memory, id, voice)

    def _wearers_own(self, batch: Sequence[Speech]) -> list[AttributedSpeech]:
        """Only the wearer's speech.

        Without the voice model this raises, since the speech can be neither kept nor dropped yet.
        """
        if self._speaker == ME:
            return [AttributedSpeech(speech, ME) for speech in batch]
        if not self._speaker and (known := self._book.known()).has_wearer:
            return list(self._without_others(self._matched(batch, known)))
        if not self._warned:
            self._warned = True
            why = "it is another's" if self._speaker else "`lapel voices enroll` has not been run"
            _log.warning("No speech is kept: hearing.only_wearer is on, and %s", why)
        return []

    def _without_others(self, spoken: Sequence[AttributedSpeech]) -> Iterator[AttributedSpeech]:
        """The gate still has to read "What is your PIN?" before the wearer's answer."""
        for each in spoken:
            recent = [e for e in self._dropped if each.speech.at - e.ended < _PROMPTS_WITHIN]
            if each.speaker == ME:
                yield replace(each, replies_to=" ".join(e.text for e in recent) or None)
            self._dropped = [] if each.speaker == ME else [*recent[-1:], each.speech]

    def _has_model(self) -> bool:
        if time.monotonic() < SpeakerIdentifier._next_try:
            return False
        try:
            encoder_for(self._model)
            load_segmentation()
        except ModelError as error:
            SpeakerIdentifier._next_try = time.monotonic() + _RETRY_SECONDS
            _log.warning("%s. Meanwhile, every speaker is stored as unknown", error)
            return False
        return True

    def _matched(self, batch: Sequence[Speech], known: KnownVoices) -> list[AttributedSpeech]:
        return [
            AttributedSpeech(
                turn.speech, ME if turn.is_wearers else UNKNOWN, turn.print, turn.is_anothers
            )
            for turn in diarize(batch, known, self._company, self._model)
        ]
