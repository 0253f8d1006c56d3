"""The cloud's side of sync: commit a hub's batch, and answer from the account's change log.

All state is in the replica and commits with the batch, so any worker may take any batch.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

from lapel.errors import StoreError
from lapel.store import Store
from lapel.store.rows import moment
from lapel.sync import forget_requests
from lapel.sync.bisect import failing
from lapel.sync.change_feed import ChangeFeed, ChangePage
from lapel.sync.chunks import gather
from lapel.sync.cloud_apply import CloudApplier
from lapel.sync.digests import answer_mutes, answer_people
from lapel.sync.envelope import FORMAT, Channel, Direction, Stamp, parse
from lapel.sync.gaps import store_gaps
from lapel.sync.health import keep_report
from lapel.sync.messages import (
    MAX_FORGET_REQUESTS,
    Change,
    EncodedChanges,
    Limited,
    Put,
    SyncReply,
    SyncRequest,
    Verdict,
)
from lapel.sync.outages import is_disk_full
from lapel.sync.stream_state import StreamState

# Errors that may be one record's fault. A database failure can look the same, which does no harm:
# the hub keeps a declined record queued.
_RECORD_ERRORS = (StoreError, ValueError, OverflowError)

Hubs = Callable[[], Collection[str]]


@dataclass(frozen=True, slots=True)
class CloudResponse:
    payload: bytes
    refusal: str | None = None
    """Why the batch was not taken, if it was not."""
    declined: tuple[str, ...] = ()
    """The ids of the records in it that could not be stored."""
    limited: Limited | None = None


class CloudSide:
    def __init__(self, store: Store, channel: Channel, hubs: Hubs | None = None) -> None:
        """`hubs` gives the ids of the account's hubs. By default, all that have ever synced."""
        self._hubs = hubs or partial(forget_requests.synced_hubs, store)
        self._store = store
        self._channel = channel

    def answer(self, payload: bytes) -> CloudResponse:
        """Commit a batch and return the reply. Raises `BatchError` if it is forged or malformed."""
        stamp, plain = self._channel.open(Direction.UP, payload)
        if stamp.format != FORMAT:
            # The reply's own format tells the hub which side to upgrade.
            sealed = self._channel.seal(Direction.DOWN, replace(stamp, format=FORMAT), b"")
            return CloudResponse(
                sealed, f"it has format {stamp.format}, and this cloud has {FORMAT}"
            )
        request = parse(SyncRequest, plain)
        exchange = _Exchange(self._store, self._channel.hub, stamp, request, self._hubs)
        try:
            reply, load = exchange.commit()
        except _RECORD_ERRORS as error:
            if is_disk_full(error) or not (declined := exchange.unstorable()):
                raise
            reply, load = exchange.commit(declined)
        sealed = self._channel.seal(Direction.DOWN, stamp, load.within(reply))
        refusal = None if reply.verdict is Verdict.COMMITTED else reply.verdict
        return CloudResponse(sealed, refusal, reply.declined, reply.limited)


class _Exchange:
    def __init__(
        self, store: Store, hub: str, stamp: Stamp, request: SyncRequest, hubs: Hubs
    ) -> None:
        self._hubs = hubs
        self._store = store
        self._hub = hub
        self._stamp = stamp
        self._request = request
        self._changes: Sequence[Change] = ()
        # A hub is not sent back the changes that it sent in this epoch. Those of earlier epochs
        # it does get, since it may have been restored from a backup that lacks them.
        self._origin = f"{hub}/{stamp.epoch.hex()}"

    def commit(self, declined: tuple[str, ...] = ()) -> tuple[SyncReply, EncodedChanges]:
        with self._store.transaction():
            stream = StreamState(self._store, self._hub, self._stamp, self._request)
            if refusal := stream.refusal():
                return refusal, EncodedChanges()
            ticket = stream.advance()
            if self._request.silences:
                store_gaps(self._store, self._hub, self._request.silences)
            gathered, whole = gather(self._store, self._hub, self._request.part)
            self._changes = [*self._request.changes, *filter(None, [whole])]
            applied = self._apply([change for change in self._changes if change.id not in declined])
            self._keep_health({*declined, *applied.put_off, *applied.stale})
            forget = forget_requests.exchange(self._store, self._hub, self._request, self._hubs)
            page = self._page(held_back=len(forget) == MAX_FORGET_REQUESTS)
            reply = SyncReply(
                verdict=Verdict.COMMITTED,
                sequence=self._stamp.sequence,
                taken=tuple(applied.taken),
                marks=applied.marks,
                declined=declined,
                put_off=tuple(applied.put_off),
                stale=tuple(applied.stale),
                limited=applied.limited,
                gathered=gathered,
                mutes=answer_mutes(self._store, self._request),
                people=answer_people(self._store, self._request, more=page.more),
                forget_requests=forget,
                part=page.part,
                vector_model=self._store.vector_model,
                cursor=page.cursor,
                ticket=ticket,
                more=page.more or bool(forget),
            )
        return reply, page.load

    def unstorable(self) -> tuple[str, ...]:
        puts = [change for change in self._changes if isinstance(change, Put)]
        return tuple(failing(self._store, puts, self._apply, _RECORD_ERRORS))

    def _page(self, *, held_back: bool) -> ChangePage:
        """The next changes for the hub, or none while more forget requests wait (`held_back`).

        A hub must get each request before the erasures that came with it. Those remove the facts by
        which the hub finds its private records that match.
        """
        if held_back:
            return ChangePage(EncodedChanges(), self._request.cursor, more=True)
        return ChangeFeed(self._store, self._request, self._origin).page()

    def _apply(self, changes: Sequence[Change]) -> CloudApplier:
        applier = CloudApplier(self._store, self._hub, self._origin, self._request)
        applier.apply(changes)
        return applier

    def _keep_health(self, not_stored: set[str]) -> None:
        """Store the hub's report, corrected for `not_stored`, which the hub counted as sent."""
        if health := self._request.health:
            times = [
                moment(c.record.at)
                for c in self._changes
                if isinstance(c, Put) and c.id in not_stored
            ]
            until = min(filter(None, [health.complete_until, *times]), default=None)
            corrected = {"pending": health.pending + len(not_stored), "complete_until": until}
            keep_report(self._store, self._hub, health.model_copy(update=corrected))
