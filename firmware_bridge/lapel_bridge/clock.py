"""A pendant's clock against the hub's. All times here are seconds since the epoch.

The pendant records only while it is disconnected, and is set only while it is connected. So the
records of one spell away lie between two readings: when it was last set, and when it came back.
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


@dataclass(frozen=True, slots=True)
class Reading:
    """When the hub's clock showed `hub`, the pendant's showed `device`."""

    device: float
    hub: float

    @property
    def ahead(self) -> float:
        return self.device - self.hub


def time_setting(now: float) -> tuple[bytes, Reading]:
    """What to write to the pendant at `now`, and how its clock stands then."""
    return _TIME.pack(round(now)), Reading(round(now), now)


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
    def reading(self) -> Reading | None:
        """None if the clock is not running."""
        if self._stopped or self._latest is None:
            return None
        return Reading(self._latest + (self._least + self._most) / 2, self._latest)


@dataclass(frozen=True, slots=True)
class Spell:
    """A time away, whose records have sequence numbers below `end`."""

    end: int
    since: float
    """None of its records that are still to be collected is older."""
    until: float
    before: Reading | None
    after: Reading | None

    @property
    def steady(self) -> bool:
        """Whether the clock did nothing but drift, so that the dates are sure."""
        if self.before is None or self.after is None:
            return False
        allowed = _SLACK + _MAX_DRIFT * (self.after.hub - self.before.hub)
        return abs(self.after.ahead - self.before.ahead) <= allowed

    def date(self, stamp: int, since: float) -> float | None:
        """When the pendant's clock turned `stamp`, given that it was not before `since`."""
        if not stamp:
            return None
        if self.steady and self.before and self.after:
            span = max(self.after.device - self.before.device, 1.0)
            share = min(max((stamp - self.before.device) / span, 0.0), 1.0)
            guesses = [stamp - self.before.ahead - share * (self.after.ahead - self.before.ahead)]
            since = 0.0
        else:
            # The clock jumped at some point. Whichever side of the jump makes sense is the one.
            guesses = [stamp - each.ahead for each in (self.before, self.after) if each]
        for guess in guesses:
            if max(since - _SLACK, _EARLIEST) <= guess <= self.until + _SLACK:
                return guess
        return stamp if _EARLIEST <= stamp <= self.until + _SLACK else None


@dataclass(frozen=True, slots=True)
class ClockLog:
    """What must outlive the hub's process, for a record to get the same date every time."""

    spells: tuple[Spell, ...] = ()
    settings: tuple[Reading, ...] = ()
    """How the clock stood when last seen: two readings, if it may or may not have been set."""
    seen: float = 0.0
    """The pendant was connected until then, at least."""
    dropped: int | None = None
    """The ring's count of overwritten records, as far as they are known as gaps."""

    def confirms(self, reading: Reading | None) -> bool:
        """Whether the two clocks agree so well that the hub's needs no time service's word."""
        if reading is None:
            return False
        unset = max(reading.hub - self.settings[0].hub, 0.0) if self.settings else 0.0
        return abs(reading.ahead) <= _SLACK + _CRYSTAL_DRIFT * unset

    def returned(self, unread: range, reading: Reading | None, now: float) -> "ClockLog":
        """The pendant is back, and its clock is about to be set."""
        spells = [each for each in self.spells if unread.start < each.end <= unread.stop]
        if unread.stop > (spells[-1].end if spells else unread.start):
            ahead = reading.ahead if reading else 0.0
            before = min(self.settings, key=lambda each: abs(each.ahead - ahead), default=None)
            spells.append(Spell(unread.stop, self.seen, now, before, reading))
        settings = (Reading(now, now), reading) if reading else (Reading(now, now),)
        return replace(self, spells=tuple(spells), settings=settings, seen=now)

    def collected(self, spell: Spell, until: float) -> "ClockLog":
        later = replace(spell, since=until)
        return replace(self, spells=tuple(later if s.end == spell.end else s for s in self.spells))

    def spell_of(self, sequence: int) -> Spell | None:
        return next((each for each in self.spells if sequence < each.end), None)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: dict[str, Any] | None) -> "ClockLog":
        if saved is None:
            return cls()
        spells = tuple(
            Spell(s["end"], s["since"], s["until"], _reading(s["before"]), _reading(s["after"]))
            for s in saved["spells"]
        )
        settings = tuple(Reading(**each) for each in saved["settings"])
        return cls(spells, settings, saved["seen"], saved["dropped"])


def _reading(saved: dict[str, float] | None) -> Reading | None:
    return Reading(**saved) if saved else None
