"""Capture times on a hub that may have started with a wrong clock, as a Pi does with no network.

Until a time service vouches for the clock, each step that it takes is read as a correction of
everything that it has dated since the machine started.
"""

import logging
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel

from lapel import Memory
from lapel.memory import FOREVER, IntervalKind
from lapel.revising import retime
from lapel_edge.spool.clock import Clock
from lapel_edge.spool.mutes import AT_ONCE
from lapel_edge.spool.segments import Segment, SegmentHeader
from lapel_edge.spool.spans import Span

_log = logging.getLogger(__name__)

RECORDED = "recorded"
"""The reason of an interval that a device's own clock dated, which is never corrected."""

_KEY = "clock"
_STEP = 1.0  # seconds
_DRIFT = 100e-6  # what a crystal may gain or lose; a step within that corrects only the present
_IN_FLIGHT = 30.0
"""Seconds after a step in which capture that was dated before it may still arrive."""
_BOOTS_KEPT = 50


class ClockState(BaseModel):
    """What the store knows of the clock."""

    boot: str = ""
    vouched: bool = False
    """A time service has synchronised the clock in this boot, so its times are final."""
    stepped: bool = False
    """The clock has been set in this boot."""
    booted: dict[str, float] = {}
    """When each recent boot began, as last corrected."""

    @classmethod
    def load(cls, memory: Memory) -> "ClockState":
        return cls.model_validate_json(memory.state.get(_KEY) or "{}")

    def shift(self, header: SegmentHeader) -> float:
        """The seconds to add to a time in the spool."""
        return self.booted.get(header.boot or "", header.booted) - header.booted

    def arrival(self, header: SegmentHeader) -> float | None:
        return header.arrived and header.arrived + self.shift(header)

    def span(self, segment: Segment) -> Span:
        at = segment.header.at.timestamp() + self.shift(segment.header)
        return Span(at, at + segment.seconds) if segment.seconds else Span.instant(at)


class ClockCorrector:
    """The hub's own time. It follows a step of the machine's only in `check`."""

    def __init__(self, memory: Memory, clock: Clock) -> None:
        self.clock = clock
        self._memory = memory
        self.clock_state = known = ClockState.load(memory)
        if known.boot != clock.boot:
            booted = [*known.booted.items(), (clock.boot, clock.wall() - clock.uptime())]
            self.clock_state = ClockState(boot=clock.boot, booted=dict(booted[-_BOOTS_KEPT:]))
            with memory.transaction():
                memory.undated.clear()
                memory.state.set(_KEY, self.clock_state.model_dump_json())
        self._booted = self.clock_state.booted[clock.boot]
        self.check()
        self._last_step, self._stepped_at = 0.0, 0.0  # nothing has been dated yet

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.seconds(), self._memory.settings.zone)

    def seconds(self) -> float:
        return self._booted + self.clock.uptime()

    @property
    def is_set(self) -> bool:
        return self.clock_state.vouched or self.clock_state.stepped or self.clock.battery_backed()

    def stamp(self, header: SegmentHeader) -> SegmentHeader:
        """Note the boot on live capture, for a later correction.

        If it was dated just before a step of the clock, it is first moved by that step.
        """
        behind = self.seconds() - header.at.timestamp()
        recent = self.clock.uptime() - self._stepped_at < _IN_FLIGHT
        if recent and abs(behind - self._last_step) < abs(behind):
            header = header.later(self._last_step)
        if self.clock_state.vouched:
            return header
        booted = self.clock_state.booted[self.clock.boot]
        return header.model_copy(update={"boot": self.clock.boot, "booted": booted})

    def note(self, ids: Iterable[str | None]) -> None:
        """Mark records for a later correction. Call it in the transaction that stores them."""
        if not self.clock_state.vouched:
            self._memory.undated.add(filter(None, ids))

    def learn(self, other: ClockState) -> None:
        """Take over what a locked session found out about its clock."""
        known = self.clock_state
        own = {known.boot: known.booted[known.boot]}
        stepped = known.stepped or (other.boot == known.boot and other.stepped)
        new = known.model_copy(
            update={"booted": known.booted | other.booted | own, "stepped": stepped}
        )
        self._memory.state.set(_KEY, new.model_dump_json())
        self.clock_state = new

    def step(self) -> float:
        """The seconds by which the machine's clock has been set since the last `check`."""
        uptime = self.clock.uptime()
        step = self.clock.wall() - uptime - self._booted
        interrupted = self.clock.uptime() - uptime > _STEP / 2
        return 0.0 if interrupted or abs(step) < _STEP else step

    def check(self) -> float:
        """Follow the machine's clock. Returns the seconds by which past times were corrected."""
        vouched = self.clock.synchronised()  # before `step`, or its step could be missed
        step, uptime = self.step(), self.clock.uptime()
        known, memory = self.clock_state, self._memory
        correction = 0.0 if known.vouched or abs(step) < _STEP + _DRIFT * uptime else step
        new = ClockState(
            boot=known.boot,
            vouched=known.vouched or vouched,
            stepped=known.stepped or bool(step),
            booted=known.booted | {known.boot: known.booted[known.boot] + correction},
        )
        if new != known:
            try:
                with memory.transaction():
                    if correction:
                        self._correct(correction)
                    if new.vouched:
                        memory.undated.clear()
                    memory.state.set(_KEY, new.model_dump_json())
                    # Inside the transaction, so that no turn is stored by the old state.
                    self.clock_state = new
            except BaseException:
                self.clock_state = known
                raise
        if step:
            self._booted += step
            self._last_step, self._stepped_at = step, uptime
            _log.info("The clock was set, by %+.0f s", step)
        return correction

    def _correct(self, seconds: float) -> None:
        memory, shift = self._memory, timedelta(seconds=seconds)
        retime(self._memory, dict.fromkeys(memory.undated.ids(), shift))
        booted = datetime.fromtimestamp(self._booted, UTC)
        for kind in (IntervalKind.MUTED, IntervalKind.MISSED, IntervalKind.DELIVERED):
            moving = [
                each
                for each in memory.coverage.within(kind, booted)
                if each.reason != RECORDED
                and (
                    kind is not IntervalKind.MUTED
                    or (each.source == AT_ONCE and each.since >= booted)
                )
            ]
            for each in moving:
                memory.coverage.discard(kind, each)
            for each in moving:
                since = each.since + shift if each.since >= booted else each.since
                until = FOREVER if each.until == FOREVER else each.until + shift
                memory.coverage.add(kind, replace(each, since=since, until=until))
