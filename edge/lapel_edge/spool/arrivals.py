"""Dates audio that Omi's app or cloud held back, and sent with no time: it ends as it arrives."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from lapel_edge.spool.clock_correction import ClockState
from lapel_edge.spool.mutes import ExcludedTime
from lapel_edge.spool.segments import Segment
from lapel_edge.spool.spans import Span, merged

NETWORK_DELAY = 1.5
"""Seconds by which the network may delay a piece of audio that continues the previous one."""
RETRIES = 36.0
"""Seconds for which Omi's app and cloud go on trying one request."""
MAYBE_MUTED = "it came late, and may have been captured while muted"

_UNSEEN_DELAY = 2 * NETWORK_DELAY
"""Seconds by which every piece may be late. No comparison of two pieces would show it."""
_BURST_WAITS = 8.0
"""Seconds. The webhook's second retry comes after 1 + 5."""
_FASTER_THAN_LIFE = 0.9


@dataclass(frozen=True, slots=True)
class Placement:
    span: Span
    muted: list[Span]
    doubtful: list[Span]
    """The parts that are dated beside a mute, but may have been captured in it."""

    @property
    def cuts(self) -> list[Span]:
        return [*self.muted, *self.doubtful]


def place(
    span: Span, previous_end: float | None, excluded: ExcludedTime, most_late: float = math.inf
) -> Placement:
    """`span` is the latest that the audio can be. The earliest is right after the previous piece.

    The two differ if it was delayed, or if the microphone slept, and the audio does not say which.
    """
    late = 0.0 if previous_end is None else span.start - previous_end
    early = 0.0
    if abs(late) <= NETWORK_DELAY:
        span, early, late = Span(span.start - late, span.end - late), max(late, 0.0), 0.0
    late = min(max(late, 0.0) + _UNSEEN_DELAY, most_late)
    mutes = excluded.within(Span(span.start - late, span.end + early))
    wider = merged(Span(each.start - early, each.end + late).clipped(span) for each in mutes)
    return Placement(span, mutes, [part for each in wider for part in each.without(mutes)])


def finished_burst(
    gathering: Sequence[Segment], clock_state: ClockState, now: float
) -> tuple[list[Segment], Span] | None:
    """The oldest burst, once no more of it is expected, and the latest that it can be."""
    arrivals = {each: clock_state.arrival(each.header) or 0.0 for each in gathering}
    bursts: list[list[Segment]] = []
    for segment in gathering:
        last = bursts[-1][-1] if bursts else None
        if last and arrivals[segment] - arrivals[last] < _FASTER_THAN_LIFE * segment.seconds:
            bursts[-1].append(segment)
        else:
            bursts.append([segment])
    if not bursts or 0 <= now - arrivals[bursts[0][-1]] < _BURST_WAITS:
        return None
    # All of a burst was captured before its first piece was sent, and before the next burst.
    start = end = math.inf
    for burst in reversed(bursts):
        end = min(arrivals[burst[0]], start)
        start = end - sum(each.seconds for each in burst)
    return bursts[0], Span(start, end)


def date_burst(burst: Sequence[Segment], start: float, clock_state: ClockState) -> None:
    for segment in burst:
        header = segment.header
        at = datetime.fromtimestamp(start - clock_state.shift(header), header.at.tzinfo)
        segment.rewrite_header(
            header.model_copy(update={"at": at, "arrived": None, "gathering": False})
        )
        start += segment.seconds
