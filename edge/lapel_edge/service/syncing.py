"""Keeps a running hub in step with its cloud, whatever its devices are doing."""

import logging
from collections import deque
from collections.abc import Callable

from lapel import SyncError
from lapel.sync import Outbox
from lapel_edge import uplink
from lapel_edge.service.faults import Backoff
from lapel_edge.service.parts import Parts
from lapel_edge.service.segments import Medium

_log = logging.getLogger(__name__)

HOLD_SECONDS = 120.0
"""How long the last turns of a conversation wait for the next, which may reveal a secret."""

_LOOK_SECONDS = 10.0
_ASK_SECONDS = 60.0
"""How often it asks for the cloud's changes when it has none of its own."""
_LONGEST_DELAY = 300.0


class Syncer:
    def __init__(self, parts: Parts) -> None:
        self.error: str | None = None
        self._parts = parts
        self._backoff = Backoff(_LONGEST_DELAY)
        self._look_at = self._ask_at = 0.0
        self._rows: deque[tuple[float, int]] = deque()
        """The store's last row at recent uptimes, which tells how long ago a turn was stored."""
        self._aged = 0

    def tick(self, stopping: Callable[[], bool] = lambda: False) -> None:
        memory, uptime = self._parts.memory, self._parts.dating.clock.uptime
        if uptime() < self._look_at:
            return
        self._look_at = uptime() + _LOOK_SECONDS
        self._age(uptime())
        if uplink.pairing(memory) is None:
            return
        if uptime() < self._ask_at and not Outbox(memory.store, self._aged).has_ready:
            return
        try:
            uplink.sync(memory, hold_after=self._aged, stopping=stopping)
        except SyncError as error:
            self._look_at = uptime() + _LOOK_SECONDS + self._backoff.next()
            if not stopping() and str(error) != self.error:
                _log.warning("Sync failed, and will be tried again: %s", error)
                self.error = str(error)
        else:
            self.error, self._backoff = None, Backoff(_LONGEST_DELAY)
            self._ask_at = uptime() + _ASK_SECONDS

    def _age(self, now: float) -> None:
        last = self._parts.memory.store.sketches.highest()
        if self._is_behind():  # the next turn may be in the spool
            self._rows.clear()
        self._rows.append((now, last))
        while now - self._rows[0][0] >= HOLD_SECONDS:
            self._aged = self._rows.popleft()[1]

    def _is_behind(self) -> bool:
        spool, dating = self._parts.spool, self._parts.dating
        oldest = (spool.after(lane, None) for lane in spool.lanes() if lane[0] is Medium.AUDIO)
        ends = (dating.reckoning.span(segment).end for segment in oldest if segment)
        return any(dating.seconds() - end > HOLD_SECONDS / 2 for end in ends)
