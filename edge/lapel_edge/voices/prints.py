"""Voice prints, and how alike two of them are."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from lapel.models.voice import Floats, unit

SAME = 0.84
"""The likeness from which two prints are surely of one voice."""
DIFFERENT = 0.76
"""The likeness below which they are surely of two. Between the two bounds, nobody knows."""

_BLUR_SECONDS = 0.5
_STEADY_SECONDS = 2.0


@dataclass(frozen=True, slots=True, eq=False)
class Print:
    vector: Floats = field(repr=False)
    seconds: float
    """Of the speech that it was made from, without its pauses."""

    def likeness(self, other: "Print") -> float:
        """About the cosine that the two voices would have, had each been heard for long."""
        return float(np.sum(self.vector * other.vector)) / (self._sharpness * other._sharpness)

    @property
    def _sharpness(self) -> float:
        # A short print is part chance, which lowers its cosine with every voice. The shortest get
        # no more allowance for that, as they also stray more.
        seconds = max(self.seconds, _STEADY_SECONDS)
        return float(np.sqrt(seconds / (seconds + _BLUR_SECONDS)))


def pooled(prints: Sequence[Print]) -> Print:
    total = np.sum([each.vector * each.seconds for each in prints], axis=0)
    return Print(unit(total), sum(each.seconds for each in prints))


def main_voice(prints: Sequence[Print]) -> list[Print]:
    """Those of the voice that speaks longest."""
    groups = ([other for other in prints if one.likeness(other) >= DIFFERENT] for one in prints)
    return max(groups, key=lambda group: sum(each.seconds for each in group), default=[])
