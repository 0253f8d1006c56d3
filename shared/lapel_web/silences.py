"""Times of which a hub has nothing: the gaps in its capture, and the times that it was muted."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from lapel.memory import Memory
from lapel.store.stretches import FOREVER, Time


@dataclass(frozen=True, slots=True)
class Silence:
    kind: Time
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


def silences(memory: Memory, since: datetime, until: datetime) -> list[Silence]:
    """Those that overlap a time, whole and newest first. Only a hub keeps them."""
    zone = memory.settings.zone
    found = [
        Silence(
            kind,
            each.since.astimezone(zone),
            each.until.astimezone(zone) if each.until < FOREVER else None,
            each.source if kind is Time.MISSED else "",
            each.reason,
        )
        for kind in (Time.MISSED, Time.MUTED)
        for each in memory.store.stretches.within(kind, since, until)
    ]
    return sorted(found, key=lambda each: each.since.timestamp(), reverse=True)
