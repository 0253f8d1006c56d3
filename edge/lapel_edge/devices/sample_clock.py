"""Dating sound by counting its samples, while keeping to the hub's clock for months. No I/O."""

import math
from dataclasses import dataclass

_SLACK = 0.2
"""Seconds by which the count may stray before it is put right: too few to part an utterance."""
_MOST_DRIFT = 0.001  # ten times a poor crystal's
_WINDOW = 1.0
_MOST_LATE = 10.0
"""Seconds: more than a driver's buffer holds."""
_LOSS = 0.5


@dataclass(frozen=True, slots=True)
class SamplePosition:
    start: float
    """By the hub's clock."""
    lost: float
    """Seconds before `start` that never came."""
    early: float
    """Seconds to wait, for a source such as a file that gives sound faster than it happens."""


class SampleClock:
    def __init__(self) -> None:
        self._end: float | None = None
        """Where the sound so far ends, by the steady clock."""
        self._offset = 0.0
        self._corrected_at = self._window_began = 0.0
        self._least, self._least_before = math.inf, 0.0
        """The least lateness in this window, and in the one before."""

    def place(self, seconds: float, now: float, steady: float) -> SamplePosition:
        """For a piece that has just been read. `steady` is a clock that is never set."""
        if self._end is None:
            self._end, self._corrected_at, self._window_began = steady - seconds, steady, steady
        if abs(now - steady - self._offset) > _SLACK:
            self._offset = now - steady
        late = steady - self._end - seconds
        shift = self._shift(late, steady)
        start = self._end + shift
        self._end = start + seconds
        lost = shift if shift >= _LOSS else 0.0
        return SamplePosition(start + self._offset, lost, max(0.0, shift - late - _SLACK))

    def _shift(self, late: float, steady: float) -> float:
        shift = self._lasting_lateness(late, steady)
        if _SLACK < -late <= (steady - self._corrected_at) * _MOST_DRIFT:
            shift = late
        if shift:
            self._corrected_at = steady
        return shift

    def _lasting_lateness(self, late: float, steady: float) -> float:
        """Lateness that still grows or shrinks is a busy hub's, with sound waiting in a buffer."""
        self._least = min(late, self._least)
        if steady - self._window_began < _WINDOW:
            return 0.0
        before, least = self._least_before, self._least
        self._window_began, self._least_before, self._least = steady, least, math.inf
        if least > _MOST_LATE or (least > _SLACK and abs(least - before) < _SLACK / 2):
            self._least_before = 0.0
            return least
        return 0.0
