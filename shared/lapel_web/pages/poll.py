"""What an open page asks every few seconds: has anything changed, and how complete is it all?"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from fastapi import APIRouter

from lapel import Memory
from lapel.memory import IntervalKind
from lapel.sync.health import Health
from lapel_web.pages.filters import clock, counted, short_day
from lapel_web.pages.sessions import LoggedIn, WebUser

_LAG = timedelta(minutes=5)
"""A hub that is this late counts as behind. A healthy one reports more often."""

router = APIRouter()


@dataclass(frozen=True, slots=True)
class Poll:
    stamp: str
    """Changes whenever a record, a gap, a mute or the date does."""
    standing: str
    """The status line, such as "Complete up to 20:00"."""
    behind: bool

    @classmethod
    def of(cls, user: WebUser, now: datetime) -> Self:
        """Call this before reading the page's records, so that no change falls between the two."""
        stamp = _stamp(user.account.memory, now)
        hubs = user.account.health()
        until = complete_until(hubs)
        behind = until is None or now - until > _LAG
        return cls(stamp, " · ".join(_status_phrases(hubs, now, on_hub=user.on_hub)), behind)


@router.get("/pulse")
def poll(user: LoggedIn) -> Poll:
    memory = user.account.memory
    return Poll.of(user, memory.now().astimezone(memory.zone))


def complete_until(hubs: Sequence[Health]) -> datetime | None:
    """The time up to which every hub is complete. None if one has yet to report it."""
    times = [hub.complete_until for hub in hubs if hub.complete_until]
    return min(times) if times and len(times) == len(hubs) else None


def _stamp(memory: Memory, now: datetime) -> str:
    written = memory.timeline.revision()
    state = written, memory.coverage.summary(IntervalKind.MISSED, IntervalKind.MUTED), now.date()
    return hashlib.blake2s(repr(state).encode(), digest_size=8).hexdigest()


def _status_phrases(hubs: Sequence[Health], now: datetime, *, on_hub: bool) -> list[str]:
    if not hubs:
        return ["Waiting for the hub" if on_hub else "No hub is paired"]
    if (until := complete_until(hubs)) is None:
        return ["Waiting for a hub’s first sync"]
    until = min(until, now).astimezone(now.tzinfo)
    day = "" if until.date() == now.date() else f"{short_day(until)}, "
    words = [f"Complete up to {day}{clock(until)}"]
    if (minutes := round(sum(hub.backlog_seconds for hub in hubs) / 60)) > 0:
        words.append(f"{minutes:,} min of audio to take in")
    if not on_hub and (pending := sum(hub.pending for hub in hubs)):
        words.append(f"{counted(pending, 'change')} to sync")
    if any(hub.muted for hub in hubs):
        words.append("muted")
    return words
