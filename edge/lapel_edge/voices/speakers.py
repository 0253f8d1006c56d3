"""Who said each piece of speech."""

from collections.abc import Sequence
from dataclasses import dataclass

from lapel import Memory
from lapel.inputs import ME, UNKNOWN
from lapel_edge.hearing.speech import Speech
from lapel_edge.hearing.vad import Samples


@dataclass(frozen=True, slots=True)
class Spoken:
    speech: Speech
    speaker: str


class Speakers:
    """The voices of one stream of audio. With a `speaker`, all of it is that person's."""

    def __init__(self, memory: Memory, speaker: str | None = None) -> None:
        self._memory = memory
        self._speaker = speaker

    def is_wearer(self, samples: Samples) -> bool:
        return self._speaker == ME

    def attribute(self, batch: Sequence[Speech]) -> list[Spoken]:
        """The turns to store, in order."""
        return [Spoken(speech, self._speaker or UNKNOWN) for speech in batch]

    def keep(self, spoken: Sequence[Spoken], ids: Sequence[str | None]) -> None:
        """Runs inside the transaction that stores the turns, which have these ids."""
