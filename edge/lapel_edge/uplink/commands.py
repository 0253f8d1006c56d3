"""Syncing until nothing is pending, and seeing what is."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from filelock import FileLock

from lapel import Memory, SyncError
from lapel.sync import BatchError, HubSide, Outbox, Pairing
from lapel.sync.messages import Change
from lapel_edge.uplink.link import Link

_log = logging.getLogger(__name__)

_SENDS = 3
_LAST_SETTLED = "last_settled"


@dataclass(frozen=True, slots=True)
class SyncReport:
    sent: int
    """The changes that the cloud acknowledged."""
    received: int
    """The changes from the cloud that altered something on the hub."""


def pairing(memory: Memory) -> Pairing | None:
    return Pairing.load(memory.store)


def pending(memory: Memory) -> int:
    """How many changes wait to go up."""
    return len(Outbox(memory.store))


def lag(memory: Memory) -> float | None:
    """Seconds since the cloud last had everything, or 0 if it has. None if not paired."""
    if pairing(memory) is None:
        return None
    now, settled = memory.store.clock().timestamp(), memory.store.meta(_LAST_SETTLED)
    return round(max(0.0, now - float(settled or now)), 1) if pending(memory) else 0.0


def preview(memory: Memory) -> list[Change]:
    """Exactly what `sync` would send now. It needs no pairing, and changes nothing."""
    memory.catch_up()
    paired = pairing(memory)
    with memory.store.transaction(keep=False):
        if paired:
            return HubSide(memory.store, paired).preview()
        outbox = Outbox(memory.store)
        outbox.refill()
        return outbox.preview("unpaired")


def sync(
    memory: Memory,
    *,
    timeout: float = 30,
    hold_after: int | None = None,
    stopping: Callable[[], bool] = lambda: False,
) -> SyncReport:
    """Sync both ways until nothing is pending. A second call waits for the first.

    `timeout` is how many seconds to wait for each reply, so a long backlog does not run into it.
    `hold_after` is as for `Outbox`.
    """
    with sole_sync(memory):
        paired = pairing(memory)
        if paired is None:
            raise SyncError("This hub is not paired with a cloud: run `lapel pair URL CODE`")
        hub = HubSide(memory.store, paired, hold_after)
        with Link(paired, timeout) as link:
            memory.catch_up()
            while not hub.settled or (hold_after is None and pending(memory)):
                while not hub.settled:
                    _exchange(hub, link, timeout, stopping)
                # Not between batches: the next may bring what another hub has already derived.
                memory.catch_up()
        note_settled(memory)
        return SyncReport(hub.sent, hub.received)


def _exchange(hub: HubSide, link: Link, timeout: float, stopping: Callable[[], bool]) -> None:
    """A broker's PUBACK proves nothing, so the batch goes again until the manager replies."""
    request = hub.request()
    for _ in range(_SENDS):
        link.send(request)
        deadline = time.monotonic() + timeout / _SENDS
        while (now := time.monotonic()) < deadline:
            if stopping():
                raise SyncError("The hub is stopping")
            try:
                payload = link.receive(min(deadline, now + 1))
                if payload is not None and hub.receive(payload):
                    return
            except BatchError as error:
                _log.warning("Rejected a batch from the broker: %s", error)
    raise SyncError(f"The cloud did not answer within {timeout:g} s: try again later")


def note_settled(memory: Memory) -> None:
    memory.store.set_meta(_LAST_SETTLED, str(memory.store.clock().timestamp()))


def sole_sync(memory: Memory) -> FileLock:
    return FileLock(f"{memory.store.database.path}.sync.lock", mode=0o600)
