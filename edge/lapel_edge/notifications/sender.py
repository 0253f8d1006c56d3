"""Sends what is due, under `lapel run`.

A message is noted once its service has taken it. If the hub dies in between, or the service's
answer is lost, it is sent again: no service tells a sender what it already has.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field

from lapel import Memory
from lapel_edge.notifications.addresses import Address, Notifications
from lapel_edge.notifications.messages import Messages
from lapel_edge.spool.clock import Clock
from lapel_edge.spool.retry import Backoff

_log = logging.getLogger(__name__)

_LOOK_SECONDS = 30
_MOST_LOOKS_SKIPPED = 10


@dataclass(slots=True)
class _Progress:
    """What this run knows of one address."""

    next_look: float = 0.0
    backoff: Backoff = field(default_factory=lambda: Backoff(_MOST_LOOKS_SKIPPED))
    unnoted: set[str] = field(default_factory=set)
    """Taken by the service, while the store could not be written, as on a full disk."""
    empty: dict[str, float] = field(default_factory=dict)
    """When each digest was found to have nothing to say."""


class Sender:
    def __init__(self, memory: Memory, clock: Clock) -> None:
        self._memory = memory
        self._clock = clock
        self._notifications = Notifications(memory)
        self._progress: dict[str, _Progress] = {}

    def tick(self, stopping: Callable[[], bool] = lambda: False) -> None:
        for address in self._notifications.addresses():
            progress = self._progress.setdefault(address.id, _Progress())
            if self._clock.uptime() >= progress.next_look and not stopping():
                progress.next_look = self._clock.uptime() + _LOOK_SECONDS
                if self._clock.synchronised():
                    self._notifications.drop_future_times()
                if self._send_due(address, progress, stopping):
                    progress.backoff.tries = 0
                else:
                    wait = _LOOK_SECONDS * progress.backoff.next()
                    progress.next_look = self._clock.uptime() + wait

    def _send_due(
        self, address: Address, progress: _Progress, stopping: Callable[[], bool]
    ) -> bool:
        """Whether all were taken. One that is refused does not hold up the others."""
        notifications, now = self._notifications, self._memory.now().timestamp()
        self._note_taken(address, progress)
        progress.empty = {key: at for key, at in progress.empty.items() if at <= now}
        settled = notifications.sent(address).keys() | progress.empty.keys()
        messages, all_taken = Messages(self._memory, notifications.schedule()), True
        for message in messages.due(notifications.since(address), settled):
            if stopping() or not notifications.has(address):
                break
            if not message.body:
                progress.empty |= dict.fromkeys(message.keys, now)
            elif notifications.send(address, message):
                progress.unnoted.update(message.keys)
                self._note_taken(address, progress)
            else:
                all_taken = False
        if not all_taken:
            notifications.note(address, (), is_taken=False)
            if not progress.backoff.tries:
                _log.warning("%s did not take a notification: trying again", address.service)
        return all_taken

    def _note_taken(self, address: Address, progress: _Progress) -> None:
        if progress.unnoted:
            self._notifications.note(address, progress.unnoted, is_taken=True)
            progress.unnoted.clear()
