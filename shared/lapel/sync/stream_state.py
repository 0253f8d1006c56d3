"""What the cloud keeps of a hub's last batch, by which it notices that either side was restored."""

import secrets

from lapel.store import Store
from lapel.sync.envelope import Stamp
from lapel.sync.messages import SyncReply, SyncRequest, Verdict

TICKETS_KEPT = 16
"""How many replies to one resent batch keep a valid ticket.

A hub that applied an earlier reply is refilled, needlessly.
"""


def synced_last(store: Store, hub: str, position: str) -> bool:
    """Whether the card at this `hub.position` was the last to sync under that hub's id."""
    epoch, sequence = store.replica.last_batch(hub)
    return position in (f"{epoch}/{sequence}", store.meta(_acknowledged_key(hub)))


def _acknowledged_key(hub: str) -> str:
    return f"footing of {hub}"


class StreamState:
    """Runs inside the caller's transaction."""

    def __init__(self, store: Store, hub: str, stamp: Stamp, request: SyncRequest) -> None:
        self._store = store
        self._hub = hub
        self._request = request
        self._batch = stamp.epoch.hex(), stamp.sequence
        self._epoch, self._sequence = store.replica.last_batch(hub)
        self._is_resent = self._batch == (self._epoch, self._sequence)
        self._acknowledged = f"{request.acknowledged_epoch}/{request.acknowledged}"
        self._acknowledged_key, self._tickets_key = _acknowledged_key(hub), f"tickets of {hub}"
        self._tickets = (store.meta(self._tickets_key) or "").split()

    def refusal(self) -> SyncReply | None:
        verdict = self._who_is_behind()
        return SyncReply(verdict=verdict, sequence=self._sequence) if verdict else None

    def advance(self) -> str:
        """Note that the batch is taken. Returns the ticket of its reply."""
        self._store.replica.note_batch(self._hub, *self._batch)
        self._store.set_meta(self._acknowledged_key, self._acknowledged)
        ticket = secrets.token_hex(8)
        given = [*(self._tickets if self._is_resent else ()), ticket][-TICKETS_KEPT:]
        shown = filter(None, [self._request.ticket])  # it stays valid until the hub gets a reply
        self._store.set_meta(self._tickets_key, " ".join(dict.fromkeys([*shown, *given])))
        return ticket

    def _who_is_behind(self) -> Verdict | None:
        request, sequence = self._request, self._sequence
        if self._batch[1] <= sequence and not self._is_resent:
            return Verdict.HUB_BEHIND
        if request.acknowledged > sequence or request.cursor > self._store.replica.end_of_log():
            return Verdict.CLOUD_BEHIND
        # A hub's last acknowledged batch must be the last one taken here or, if that reply was
        # lost, the one that that batch gave as acknowledged.
        last = f"{self._epoch}/{sequence}", self._store.meta(self._acknowledged_key)
        starts_over = request.acknowledged_epoch and not request.acknowledged
        if sequence and not starts_over and self._acknowledged not in last:
            return Verdict.HUB_BEHIND
        # A restored cloud may have the batch, but not the log from which the hub's last reply was
        # made. Then it does not know that reply's ticket.
        if request.ticket and request.ticket not in self._tickets:
            return Verdict.CLOUD_BEHIND
        return None
