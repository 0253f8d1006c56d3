"""What the cloud keeps of a hub's last batch, by which it notices that either side was restored."""

import secrets

from lapel.store import Store
from lapel.sync.envelope import Stamp
from lapel.sync.messages import SyncReply, SyncRequest, Verdict

TICKETS_KEPT = 16
"""Of the replies to one batch. A hub that took an earlier one is refilled, needlessly."""


class StreamState:
    """Runs inside the caller's transaction."""

    def __init__(self, store: Store, hub: str, stamp: Stamp, request: SyncRequest) -> None:
        self._store = store
        self._hub = hub
        self._request = request
        self._batch = stamp.epoch.hex(), stamp.sequence
        self._epoch, self._sequence = store.replica.last_batch(hub)
        self._is_resent = self._batch == (self._epoch, self._sequence)
        self._footing = f"{request.acknowledged_epoch}/{request.acknowledged}"
        self._footing_key, self._tickets_key = f"footing of {hub}", f"tickets of {hub}"
        self._tickets = (store.meta(self._tickets_key) or "").split()

    def refusal(self) -> SyncReply | None:
        verdict = self._who_is_behind()
        return SyncReply(verdict=verdict, sequence=self._sequence) if verdict else None

    def advance(self) -> str:
        """Note that the batch is taken. Returns the ticket of its reply."""
        self._store.replica.note_batch(self._hub, *self._batch)
        self._store.set_meta(self._footing_key, self._footing)
        ticket = secrets.token_hex(8)
        given = [*(self._tickets if self._is_resent else ()), ticket][-TICKETS_KEPT:]
        shown = filter(None, [self._request.ticket])  # it holds until the hub has another
        self._store.set_meta(self._tickets_key, " ".join(dict.fromkeys([*shown, *given])))
        return ticket

    def _who_is_behind(self) -> Verdict | None:
        request, sequence = self._request, self._sequence
        if self._batch[1] <= sequence and not self._is_resent:
            return Verdict.HUB_BEHIND
        if request.acknowledged > sequence or request.cursor > self._store.replica.end_of_log():
            return Verdict.CLOUD_BEHIND
        # A hub goes on from the last batch or, if that reply was lost, from what that one did.
        last = f"{self._epoch}/{sequence}", self._store.meta(self._footing_key)
        starts_over = request.acknowledged_epoch and not request.acknowledged
        # A hub that has just been upgraded from store format 2 kept the number and not the epoch.
        upgraded = not request.acknowledged_epoch and request.acknowledged == sequence
        if sequence and not (starts_over or upgraded) and self._footing not in last:
            return Verdict.HUB_BEHIND
        # A restored cloud may have the batch, and yet not the log from which it was answered.
        if request.ticket and request.ticket not in self._tickets:
            return Verdict.CLOUD_BEHIND
        return None
