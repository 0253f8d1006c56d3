"""A pendant's clock against the hub's. All times here are seconds since the epoch.

The pendant records only while it is disconnected, and is set only while it is connected. So the
records of one period away lie between two readings: when it was last set, and when it came back.
"""

import math
import struct
from dataclasses import asdict, dataclass, replace
from typing import Any

_TIME = struct.Struct("<I")
_EARLIEST = 1_577_836_800
"""2020. A clock that shows less has not been set."""
_MAX_DRIFT = 0.01
"""A clock that gained or lost a larger share of the time was restarted or set by someone else."""
_CRYSTAL_DRIFT = 100e-6
_SLACK = 2.0
_SHARP = 0.15
"""Seconds of uncertainty at which a probe of the clock is good enough."""
_PERIODS_KEY = "spells"
"""The name under which hubs have stored `ClockLog.periods`."""

LONGEST_READ = 128
"""Records in one read, about 12 s of audio."""


@dataclass(frozen=True, slots=True)
class ClockReading:
    """When the hub's clock showed `hub`, the pendant's showed `device`."""

    device: float
    hub: float

    @property
    def ahead(self) -> float:
        return self.device - self.hub


def time_setting(now: float) -> tuple[bytes, ClockReading]:
    """What to write to the pendant at `now`, and how its clock stands then."""
    return _TIME.pack(round(now)), ClockReading(round(now), now)


class ClockProbe:
    """The clock shows whole seconds. Reading it until it ticks gives the fraction."""

    def __init__(self) -> None:
        self._least, self._most = -math.inf, math.inf
        self._latest: float | None = None
        self._stopped = False

    def feed(self, value: bytes, asked: float, answered: float) -> None:
        shown = _TIME.unpack(value)[0] if len(value) == _TIME.size else 0
        self._stopped = not shown
        least, most = shown - answered, shown + 1 - asked
        if least <= self._most and most >= self._least:
            least, most = max(least, self._least), min(most, self._most)
        self._least, self._most, self._latest = least, most, answered

    @property
    def done(self) -> bool:
        return self._stopped or self._most - self._least <= _SHARP

    @property
    def reading(self) -> ClockReading | None:
        """None if the clock is not running."""
        if self._stopped or self._latest is None:
            return None
        return ClockReading(self._latest + (self._least + self._most) / 2, self._latest)


@dataclass(frozen=True, slots=True)
class AwayPeriod:
    """A time away, whose records have sequence numbers below `end`."""

    end: int
    since: float
    """The pendant was connected until then, at least."""
    until: float
    before: ClockReading | None
    after: ClockReading | None
    reached: float | None = None
    """Where the audio that has been collected from it ends."""
    lost: int = 0
    """How many records just after `reached` are lost, and not yet recorded as a gap."""

    @property
    def stamps(self) -> range:
        """Where its stamps are likely to lie, even if the clock went back on the way."""
        shown = [self.until, *(each.device for each in (self.before, self.after) if each)]
        likely = [round(each) for each in shown if each >= _EARLIEST]
        return range(min(likely, default=0), max(likely, default=0) + 1)

    @property
    def steady(self) -> bool:
        """Whether the clock did nothing but drift, so that the dates are sure."""
        if self.before is None or self.after is None:
            return False
        allowed = _SLACK + _MAX_DRIFT * (self.after.hub - self.before.hub)
        return abs(self.after.ahead - self.before.ahead) <= allowed

    @property
    def jump(self) -> float:
        """Seconds by which audio after a jump of the clock is later than `before` dates it."""
        if self.before is None or self.after is None or self.steady:
            return 0.0
        return self.before.ahead - self.after.ahead

    def other_date(self, at: float) -> float | None:
        """When audio that `before` dates to `at` was recorded, if the clock had jumped by then."""
        other = at + self.jump
        return other if self.jump and self.since - _SLACK <= other <= self.until + _SLACK else None

    def date(self, stamp: int, since: float, following: float = 0.0) -> float | None:
        """When the pendant's clock turned `stamp`, given that it was not before `since`.

        At least `following` seconds of audio were recorded after it.
        """
        if not stamp:
            return None
        # If the clock jumped, use the offset, from before or after, that gives a possible time.
        errors = [each.ahead for each in (self.before, self.after) if each]
        latest = self.until + _SLACK
        if self.steady and self.before and self.after:
            span = max(self.after.device - self.before.device, 1.0)
            share = min(max((stamp - self.before.device) / span, 0.0), 1.0)
            errors[0] += share * (self.after.ahead - self.before.ahead)
        else:
            latest -= following
        guesses = (stamp - error for error in [*errors, 0.0])
        return next((at for at in guesses if max(since - _SLACK, _EARLIEST) <= at <= latest), None)


@dataclass(frozen=True, slots=True)
class ClockLog:
    """What must outlive the hub's process, for a record to get the same date every time."""

    periods: tuple[AwayPeriod, ...] = ()
    settings: tuple[ClockReading, ...] = ()
    """How the clock stood when last seen: two readings, if it may or may not have been set."""
    seen: float = 0.0
    """The pendant was connected until then, at least."""
    next: int | None = None
    """The records before this one are durable, or counted as lost."""

    def confirms(self, reading: ClockReading | None) -> bool:
        """Whether the two clocks agree well enough to trust the hub's without a time service."""
        if reading is None:
            return False
        unset = max(reading.hub - self.settings[0].hub, 0.0) if self.settings else 0.0
        return abs(reading.ahead) <= _SLACK + _CRYSTAL_DRIFT * unset

    def returned(self, unread: range, reading: ClockReading | None, now: float) -> "ClockLog":
        """The pendant is back, and its clock is about to be set."""
        following = self._resumed(unread)
        periods = [each for each in self.periods if following < each.end <= unread.stop]
        if unread.stop > (periods[-1].end if periods else following):
            ahead = reading.ahead if reading else 0.0
            before = min(self.settings, key=lambda each: abs(each.ahead - ahead), default=None)
            periods.append(AwayPeriod(unread.stop, self.seen, now, before, reading))
        settings = (ClockReading(now, now), reading) if reading else (ClockReading(now, now),)
        return ClockLog(tuple(periods), settings, now, following)

    def _resumed(self, unread: range) -> int:
        """The pendant may not have released the last read yet, or its ring may have been wiped."""
        if self.next is None or self.next > min(unread.stop, unread.start + LONGEST_READ):
            return unread.start
        return self.next

    def collected(self, period: AwayPeriod, following: int) -> "ClockLog":
        """Save `period`, now that the records before `following` are durable or counted as lost."""
        periods = tuple(period if each.end == period.end else each for each in self.periods)
        return replace(self, periods=periods, next=following)

    def period_of(self, sequence: int) -> AwayPeriod | None:
        return next((each for each in self.periods if sequence < each.end), None)

    def to_json(self) -> dict[str, Any]:
        saved = asdict(self)
        return {_PERIODS_KEY: saved.pop("periods"), **saved}

    @classmethod
    def from_json(cls, saved: dict[str, Any] | None) -> "ClockLog":
        if saved is None:
            return cls()
        periods = tuple(
            AwayPeriod(**s | {"before": _reading(s["before"]), "after": _reading(s["after"])})
            for s in saved[_PERIODS_KEY]
        )
        settings = tuple(ClockReading(**each) for each in saved["settings"])
        return cls(periods, settings, saved["seen"], saved.get("next"))


def _reading(saved: dict[str, float] | None) -> ClockReading | None:
    return ClockReading(**saved) if saved else None
