"""Syncing until nothing is pending, and seeing what is."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from lapel import Memory, SyncError
from lapel.maintenance.backup.receipts import follow_backups, follow_receipts
from lapel.memory.sync import Preview
from lapel.settings import Settings
from lapel.sync import BatchError, HubSide
from lapel.sync.messages import Limited
from lapel.sync.pairing import REVOKED
from lapel_edge.spool.purge import purge
from lapel_edge.uplink.health_report import build_health_report
from lapel_edge.uplink.identity import (
    HELD_BACK,
    LAST_SETTLED,
    LinkState,
    clone_warning,
    link_state,
    note_accepted,
    note_settled,
    noticing_the_end,
    own_pairing,
    pairing,
    sole_sync,
)
from lapel_edge.uplink.link import Link

_log = logging.getLogger(__name__)

_SENDS = 3
_IDS_NAMED = 3


class HeldBackError(SyncError):
    """Sync worked except for some changes, which stay queued."""


@dataclass(frozen=True, slots=True)
class SyncReport:
    sent: int
    """The changes that the cloud acknowledged."""
    received: int
    """The changes from the cloud that altered something on the hub."""


def follow_settings(memory: Memory) -> None:
    """Reload the sync settings from their file, so that a long-running process obeys changes."""
    memory.sync.choose(Settings.load(memory.home).sync)


def pending(memory: Memory) -> int:
    """How many changes wait to go up."""
    follow_settings(memory)
    return len(memory.sync.outbox())


def lag(memory: Memory) -> float | None:
    """Seconds since the cloud last had everything, or 0 if it has. None with no link."""
    if link_state(memory) is not LinkState.PAIRED:
        return None
    now, settled = memory.now().timestamp(), memory.state.get(LAST_SETTLED)
    return round(max(0.0, now - float(settled or now)), 1) if pending(memory) else 0.0


def held_back(memory: Memory) -> str | None:
    """Why the last sync left changes behind, or why this one waits."""
    if (link := link_state(memory)) is LinkState.PAIRED:
        return memory.state.get(HELD_BACK) or clone_warning(memory)
    return REVOKED if link is LinkState.ENDED else None


def preview(memory: Memory) -> Preview:
    """Exactly what `sync` would send now. It needs no pairing, and changes nothing."""
    follow_backups(memory)
    memory.catch_up()
    follow_settings(memory)
    return memory.sync.preview(partial(build_health_report, memory))


def sync(
    memory: Memory,
    *,
    timeout: float = 30,
    hold_after: int | None = None,
    stopping: Callable[[], bool] = lambda: False,
    on_mutes: Callable[[], None] = lambda: None,
) -> SyncReport:
    """Sync both ways until nothing is pending.

    A second call waits for the first.

    `timeout` is how many seconds to wait for each reply, so a long backlog does not run into it.
    `hold_after` is as for `Outbox`. `on_mutes` is called whenever the hub has received all of the
    cloud's mutes.
    """
    with sole_sync(memory), noticing_the_end(memory):
        paired = pairing(memory)
        if paired is None:
            raise SyncError("This hub is not paired with a cloud: run `lapel pair URL CODE`")
        paired = own_pairing(memory, paired)
        hub = memory.sync.hub_side(paired, hold_after, partial(build_health_report, memory))
        with Link(paired, timeout, memory.sync.amend) as link:
            note_accepted(memory)
            _Run(memory, hub, link, timeout, stopping, on_mutes).finish(all=hold_after is None)
        trouble = _trouble(hub)
        _note_held_back(memory, trouble)
        if trouble:
            raise HeldBackError(trouble)
        note_settled(memory)
        return SyncReport(hub.sent, hub.received)


@dataclass(frozen=True, slots=True)
class _Run:
    memory: Memory
    hub: HubSide
    link: Link
    timeout: float
    stopping: Callable[[], bool]
    on_mutes: Callable[[], None]

    def finish(self, *, all: bool) -> None:
        """Exchange batches until both sides are settled.

        With `all`, it also waits for turns that are being filed.
        """
        hub, outbox = self.hub, self.memory.sync.outbox()
        follow_backups(self.memory)
        self.memory.catch_up()
        while True:
            while not hub.settled:
                self._step()
            follow_receipts(self.memory)
            follow_backups(self.memory)
            # File only once settled: the next batch may bring what another hub has already derived.
            self.memory.catch_up()
            if hub.settled and hub.limited and hub.limited.limit == "rate":
                self._wait(hub.limited)
            elif hub.settled and (hub.limited or not (all and outbox.has_unparked)):
                return

    def _step(self) -> None:
        follow_settings(self.memory)
        self._exchange()
        if self.hub.newly_muted:
            purge(self.memory)
            self.hub.newly_muted = False
        if self.hub.has_mutes:
            self.on_mutes()

    def _exchange(self) -> None:
        """Send one batch, and resend it until the cloud replies.

        A broker's PUBACK proves nothing.
        """
        request = self.hub.request()
        for _ in range(_SENDS):
            self.link.send(request)
            self.hub.prepare()
            deadline = time.monotonic() + self.timeout / _SENDS
            while (now := time.monotonic()) < deadline:
                self._check_stopping()
                try:
                    payload = self.link.receive(min(deadline, now + 1))
                    if payload is not None and self.hub.receive(payload):
                        return
                except BatchError as error:
                    _log.warning("Rejected a batch from the broker: %s", error)
        raise SyncError(f"The cloud did not answer within {self.timeout:g} s: try again later")

    def _wait(self, limited: Limited) -> None:
        reason = (
            f"The account's rate limit is {limited.allowed:,} records a minute, so sync waits and "
            "goes on: its operator can raise that with `lapel cloud limit`"
        )
        if self.memory.state.get(HELD_BACK) != reason:
            _log.warning("%s", reason)
            _note_held_back(self.memory, reason)
        until = time.monotonic() + limited.wait
        while (left := until - time.monotonic()) > 0:
            self._check_stopping()
            time.sleep(min(left, 1))
        self.hub.resume()

    def _check_stopping(self) -> None:
        if self.stopping():
            raise SyncError("The hub is stopping")


def _trouble(hub: HubSide) -> str | None:
    if hub.limited:
        return (
            f"The account has reached its size limit of {hub.limited.allowed:,} MB, so new "
            "memories wait on this hub: forget some, or have the cloud's operator raise it with "
            "`lapel cloud limit`"
        )
    if hub.unsent:
        return (
            f"All is in sync but for {_named(hub.unsent)}, which the cloud cannot take: each sync "
            "tries again, until you edit or forget that, or make it private"
        )
    if hub.untaken:
        return (
            f"All is in sync but for {_named(hub.untaken)}, which this hub cannot take: "
            "edit or forget that in the cloud"
        )
    return None


def _named(ids: set[str]) -> str:
    more = len(ids) - _IDS_NAMED
    return ", ".join(sorted(ids)[:_IDS_NAMED]) + f" and {more:,} more" * (more > 0)


def _note_held_back(memory: Memory, reason: str | None) -> None:
    if (memory.state.get(HELD_BACK) or None) != reason:
        memory.state.set(HELD_BACK, reason or "")
