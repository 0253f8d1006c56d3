"""Times of which a hub has nothing: the gaps in its capture, and the times that it was muted."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from lapel.memory import FOREVER, IntervalKind, Memory


@dataclass(frozen=True, slots=True)
class Uncaptured:
    kind: IntervalKind
    since: datetime
    until: datetime | None
    """None for a mute with no end."""
    source: str
    """The device that has the gap. A mute covers them all."""
    reason: str

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "since": self.since.isoformat(),
            "until": self.until and self.until.isoformat(),
            "source": self.source,
            "reason": self.reason,
        }


def uncaptured_times(memory: Memory, since: datetime, until: datetime) -> list[Uncaptured]:
    """The gaps and mutes that overlap a range, uncut and newest first.

    The cloud has those of all its hubs.
    """
    zone = memory.zone
    found = [
        Uncaptured(
            kind,
            each.since.astimezone(zone),
            each.until.astimezone(zone) if each.until < FOREVER else None,
            each.source if kind is IntervalKind.MISSED else "",
            each.reason,
        )
        for kind in (IntervalKind.MISSED, IntervalKind.MUTED)
        for each in memory.coverage.within(kind, since, until)
    ]
    return _distinct(found)[::-1]


def quiet_hours(memory: Memory, since: datetime, until: datetime) -> Iterator[Uncaptured]:
    """The quiet hours within a range, by today's settings, since no record is kept of them.

    The cloud yields none: a hub does not report them.
    """
    zone = memory.settings.zone
    day = since.astimezone(zone).date() - timedelta(days=1)
    while memory.coverage.kept and day <= until.astimezone(zone).date():
        for start, end in memory.settings.capture.quiet:
            began = datetime.combine(day, start, zone)
            ended = datetime.combine(day + timedelta(days=end < start), end, zone)
            if began < until and since < ended:
                yield Uncaptured(IntervalKind.MUTED, began, ended, "", "quiet hours, as set now")
        day += timedelta(days=1)


def _distinct(found: list[Uncaptured]) -> list[Uncaptured]:
    """Oldest first, without those that lie within another of the same kind, source and reason.

    Such copies arise because each hub reports the cloud's own mutes back to it.
    """

    def end(each: Uncaptured) -> float:
        return (each.until or FOREVER).timestamp()

    kept, covered = [], dict[tuple[IntervalKind, str, str], float]()
    for each in sorted(found, key=lambda each: (each.since.timestamp(), -end(each))):
        key = each.kind, each.source, each.reason
        if end(each) > covered.get(key, -math.inf):
            kept.append(each)
            covered[key] = end(each)
    return kept
