"""The voices that the hub has been taught, and whether a print is surely one of them."""

from collections.abc import Mapping, Sequence

import numpy as np

from lapel_edge.voices.prints import DIFFERENT, SAME, VoiceFrames, VoicePrint, pooled

SHORTEST = 0.7
"""Seconds. Nobody is recognised by less."""
STEADY = 1.5
"""Seconds. A print of less strays far from its speaker's."""

_LEAD = 0.03  # the margin needed over the next most likely voice
_LEADS, _NEEDED = (0.03, 0.15), (0.93, 0.87)
"""The likeness to the wearer that a voice needs, by its lead over the conversation's others."""
_CERTAIN = 0.96  # with no lead, as when the wearer was taken for two voices
_STRAY = 0.13  # by which a stretch may be less like the wearer than its voice is
_STANDS_ALONE = 8.0  # seconds
_INTRUDER = 0.71  # for a single run, which strays more than a stretch does


class KnownVoices:
    def __init__(self, wearer: Sequence[VoicePrint], named: Mapping[str, VoicePrint]) -> None:
        # The wearer sounds otherwise in each microphone, so a long enrolment also counts by itself.
        alone = [each for each in wearer if each.seconds >= _STANDS_ALONE]
        self._wearer = [pooled(wearer), *alone] if wearer else []
        self._named = named

    @property
    def has_wearer(self) -> bool:
        return bool(self._wearer)

    def like_wearer(self, heard: VoicePrint) -> float:
        return max(map(heard.likeness, self._wearer), default=0.0)

    def is_wearer(self, sound: VoiceFrames) -> bool:
        """Whether all of the speech is the wearer's.

        Each stretch is checked, or one in another voice would pass for theirs.
        """
        return self.is_wearer_among(sound.print, ()) and not self.strays(sound, sound.print)

    def is_wearer_among(self, heard: VoicePrint, rivals: Sequence[VoicePrint]) -> bool:
        """Whether one voice of a conversation is the wearer's, given its other voices.

        The nearer that one of those comes to the wearer too, the less a likeness says.
        """
        own = self.like_wearer(heard)
        lead = own - max(map(self.like_wearer, rivals), default=0.0)
        named = max(map(heard.likeness, self._named.values()), default=0.0)
        needed = float(np.interp(lead, _LEADS, _NEEDED))
        stands_out = lead >= _LEADS[0] or own >= _CERTAIN
        return heard.seconds >= SHORTEST and stands_out and own >= max(needed, named + _LEAD)

    def strays(self, sound: VoiceFrames, voice: VoicePrint) -> bool:
        """Whether some of a piece is much less like the wearer than its whole voice is."""
        if sound.print.seconds < STEADY:
            return sound.print.seconds >= SHORTEST and self.holds_another(sound)
        least = min(self.like_wearer(voice), 1) - _STRAY
        return self.holds_another(sound) or min(map(self.like_wearer, sound.stretches())) < least

    def passes_for_wearer(self, heard: VoicePrint) -> bool:
        """`is_wearer` for a stored turn, whose single print cannot show a second voice."""
        return self.is_wearer(VoiceFrames((heard,)))

    def holds_another(self, sound: VoiceFrames) -> bool:
        """Whether some of it is surely not the wearer's."""
        return (
            min(map(self.like_wearer, sound.stretches())) < DIFFERENT
            or min(map(self.like_wearer, sound.runs)) < _INTRUDER
        )

    def one_of(self, heard: VoicePrint, present: Mapping[str, VoicePrint]) -> str | None:
        """The speaker whom it surely is, among those `present`."""
        return self._surely(heard, present, SAME)

    def _surely(
        self, heard: VoicePrint, voices: Mapping[str, VoicePrint], least: float
    ) -> str | None:
        if not voices or heard.seconds < SHORTEST:
            return None
        (best, name), *rest = sorted(
            ((heard.likeness(v), n) for n, v in voices.items()), reverse=True
        )
        rival = max([self.like_wearer(heard), *(likeness for likeness, _ in rest)])
        return name if best >= max(least, rival + _LEAD) else None
