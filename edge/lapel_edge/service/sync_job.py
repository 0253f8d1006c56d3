"""Keeps a running hub in step with its cloud, whatever its devices are doing."""

import logging
from collections import deque
from collections.abc import Callable

from lapel import SettingsError, SyncError
from lapel_edge import uplink
from lapel_edge.spool.context import HubContext
from lapel_edge.spool.retry import Backoff
from lapel_edge.spool.segments import Medium

_log = logging.getLogger(__name__)

HOLD_SECONDS = 120.0
"""How long the last turns of a conversation wait for the next, which may reveal a secret."""

_LOOK_SECONDS = 10.0
_ASK_SECONDS = 60.0
"""How often it asks for the cloud's changes when it has none of its own."""
_LONGEST_DELAY = 300.0
_HURRIED_DELAY = 2.0


class Syncer:
    def __init__(self, context: HubContext) -> None:
        self.error: str | None = None
        self._context = context
        self._backoff = Backoff(_LONGEST_DELAY)
        self._look_at = self._ask_at = 0.0
        self._rows: deque[tuple[float, int]] = deque()
        """The store's last row at recent uptimes, which tells how long ago a turn was stored."""
        self._last_old_row = 0
        """The last row that was stored at least `HOLD_SECONDS` ago."""
        self._is_held_back = False
        self.answered = 0
        """The number of the last `hurry` call that ended, with the cloud's mutes or without."""
        self._calls = self._serving = 0
        self._hurry_until = 0.0
        self._hub: str | None = None

    def hurry(self, seconds: float) -> int:
        """Sync at once, and keep trying for that long. Returns the number of this call.

        If the last sync failed, it tries only once.
        """
        known_away = self.error is not None and not self._is_held_back
        self._hurry_until = (
            0.0 if known_away else self._context.clock_corrector.clock.uptime() + seconds
        )
        self._calls += 1
        return self._calls

    def tick(self, stopping: Callable[[], bool] = lambda: False) -> None:
        uptime = self._context.clock_corrector.clock.uptime
        self._follow_pairing()
        if uptime() < self._look_at and self._serving == self._calls:
            return
        self._serving, self._look_at = self._calls, uptime() + _LOOK_SECONDS
        self._age(uptime())
        if self._hub is None:
            return
        try:
            if self.answered < self._serving or uptime() >= self._ask_at or self._has_ready():
                self._sync(stopping)
        except (SyncError, SettingsError) as error:
            self._fail(error, stopping)

    def _follow_pairing(self) -> None:
        """An earlier pairing's error and delay say nothing of the present one."""
        paired = uplink.pairing(self._context.memory)
        if (hub := paired.hub if paired else None) != self._hub:
            self._hub, self.error, self._is_held_back = hub, None, False
            self._backoff = Backoff(_LONGEST_DELAY)
            self._look_at = self._ask_at = 0.0

    def _has_ready(self) -> bool:
        uplink.follow_settings(self._context.memory)
        outbox = self._context.memory.sync.outbox(self._last_old_row)
        outbox.limited = self._is_held_back
        return outbox.has_ready

    def _sync(self, stopping: Callable[[], bool]) -> None:
        """No backing off when the cloud holds records back: erasures still pass both ways."""
        try:
            uplink.sync(
                self._context.memory,
                hold_after=self._last_old_row,
                stopping=stopping,
                on_mutes=self._answer,
            )
        except uplink.HeldBackError as error:
            if str(error) != self.error:
                _log.warning("%s", error)
            self.error, self._is_held_back = str(error), True
        else:
            self.error, self._is_held_back = None, False
        self._backoff = Backoff(_LONGEST_DELAY)
        self._ask_at = self._context.clock_corrector.clock.uptime() + _ASK_SECONDS

    def _answer(self) -> None:
        """The cloud's mutes have come. A `hurry` call made during this sync waits for the next."""
        if self.answered < self._serving:
            self.answered = self._serving
            self._context.spool.grown.set()
        self._serving = self._calls
        if self.answered < self._serving:
            self._look_at = 0.0

    def _fail(self, error: Exception, stopping: Callable[[], bool]) -> None:
        now = self._context.clock_corrector.clock.uptime()
        if self.answered < self._serving and now < self._hurry_until:
            self._look_at = now + _HURRIED_DELAY
        else:
            self.answered = self._serving
            self._look_at = now + _LOOK_SECONDS + self._backoff.next()
        if not stopping() and str(error) != self.error:
            _log.warning("Sync failed, and will be tried again: %s", error)
            self.error, self._is_held_back = str(error), False

    def _age(self, now: float) -> None:
        last = self._context.memory.sync.last_row()
        if self._is_behind():  # the next turn may be in the spool
            self._rows.clear()
        self._rows.append((now, last))
        while now - self._rows[0][0] >= HOLD_SECONDS:
            self._last_old_row = self._rows.popleft()[1]

    def _is_behind(self) -> bool:
        spool, dating = self._context.spool, self._context.clock_corrector
        oldest = (spool.after(lane, None) for lane in spool.lanes() if lane[0] is Medium.AUDIO)
        ends = (dating.clock_state.span(segment).end for segment in oldest if segment)
        return any(dating.seconds() - end > HOLD_SECONDS / 2 for end in ends)
