"""Dating sound by counting its samples, while keeping to the hub's clock for months. No I/O."""

from dataclasses import dataclass

_SLACK = 0.2
"""Seconds by which the count may stray before it is put right: too few to part an utterance."""
_MOST_DRIFT = 0.001  # ten times a poor crystal's
_CATCHING_UP = 1.0
"""Seconds in which sound that waited in the driver's buffer may still arrive."""
_LOSS = 0.5


@dataclass(frozen=True, slots=True)
class Place:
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
        self._put_right = self._gained = 0.0
        self._least_late = float("inf")

    def place(self, seconds: float, now: float, steady: float) -> Place:
        """For a piece that has just been read. `steady` is a clock that is never set."""
        if self._end is None:
            self._end, self._put_right, self._gained = steady - seconds, steady, steady
        if abs(now - steady - self._offset) > _SLACK:
            self._offset = now - steady
        late = steady - self._end - seconds
        shift = self._shift(late, seconds, steady)
        start = self._end + shift
        self._end = start + seconds
        lost = shift if shift >= _LOSS else 0.0
        return Place(start + self._offset, lost, max(0.0, shift - late - _SLACK))

    def _shift(self, late: float, seconds: float, steady: float) -> float:
        if late > _SLACK:
            if late < self._least_late - seconds / 2:  # it is gaining, or has just fallen behind
                self._gained = steady
            self._least_late = min(late, self._least_late)
            if steady - self._gained < _CATCHING_UP:
                return 0.0
            late = self._least_late
        elif not _SLACK < -late <= (steady - self._put_right) * _MOST_DRIFT:
            self._least_late = float("inf")
            return 0.0
        self._put_right, self._least_late = steady, float("inf")
        return late
