"""The hub's side of sync: one request in flight, and the reply that settles it."""

import hmac
import secrets
from dataclasses import dataclass

from lapel.store import Store
from lapel.sync.envelope import EPOCH_BYTES, FORMAT, Direction, FormatError, Stamp, parse
from lapel.sync.inbox import Inbox
from lapel.sync.messages import Change, Count, Message, Reply, Request, Verdict
from lapel.sync.outbox import Entry, Outbox
from lapel.sync.pairing import Pairing
from lapel.sync.sharing import Sharer

_PROGRESS = "sync_progress"
_NAMES = "sync_names"


class _Progress(Message):
    sequence: Count = 0
    """The last number that a batch was given. No two batches get the same."""
    acknowledged: Count = 0
    cursor: Count = 0


@dataclass(frozen=True, slots=True)
class _Flight:
    stamp: Stamp
    entries: list[Entry]


def adopt(store: Store, pairing: Pairing) -> None:
    """Keep a new pairing, in place of any other, and queue all that may sync."""
    outbox = Outbox(store)
    with store.transaction():
        earlier = Pairing.load(store)
        if earlier and earlier.account != pairing.account:
            outbox.forget_versions()
        pairing.save(store)
        store.set_meta(_PROGRESS, _Progress().model_dump_json())
        outbox.refill()


class HubSide:
    """One run of sync. Only one may be at work on a store at a time."""

    def __init__(self, store: Store, pairing: Pairing, hold_after: int | None = None) -> None:
        self.sent = 0
        self.received = 0
        self._store = store
        self._channel = pairing.channel
        self._outbox = Outbox(store, hold_after)
        self._epoch = secrets.token_bytes(EPOCH_BYTES)
        self._flight: _Flight | None = None
        self._cloud_has_more = True

    @property
    def settled(self) -> bool:
        """Whether neither side has anything ready for the other."""
        return not (self._flight or self._cloud_has_more or self._outbox.has_ready)

    def preview(self) -> list[Change]:
        """What it would send. Call it in a transaction that is not kept."""
        self._queue_refs_with_new_names()
        return self._outbox.preview(self._channel.hub)

    def request(self) -> bytes:
        """The next batch. Send it again, or ask for another, until `receive` takes a reply."""
        with self._store.transaction():
            if self._cloud_has_more:
                self._queue_refs_with_new_names()
            progress = self._progress()
            stamp = Stamp(self._epoch, progress.sequence + 1)
            self._advance(sequence=stamp.sequence)
            entries = self._outbox.take(self._channel.hub)
            request = Request(
                changes=tuple(entry.change for entry in entries),
                vector_model=self._store.vector_model,
                cursor=progress.cursor,
                acknowledged=progress.acknowledged,
            )
        self._flight = _Flight(stamp, entries)
        return self._channel.seal(Direction.UP, stamp, request.encode())

    def receive(self, payload: bytes) -> bool:
        """False for a reply to some other request. Raises `BatchError` for one that is unsound."""
        stamp, plain = self._channel.open(Direction.DOWN, payload)
        flight = self._flight
        if flight is None or (stamp.epoch, stamp.sequence) != (self._epoch, flight.stamp.sequence):
            return False
        if stamp.format != FORMAT:
            raise FormatError(hub=FORMAT, cloud=stamp.format)
        reply = parse(Reply, plain)
        with self._store.transaction():
            if reply.verdict is Verdict.COMMITTED:
                self._commit(flight, reply)
            else:
                self._start_over(flight, reply)
        self._flight = None
        self._cloud_has_more = reply.more or reply.verdict is not Verdict.COMMITTED
        return True

    def _commit(self, flight: _Flight, reply: Reply) -> None:
        for entry in flight.entries:
            self._outbox.done(entry, reply.versions.get(entry.change.id))
        self.received += Inbox(self._store, self._channel.hub).apply(reply)
        self.sent += len(flight.entries)
        self._advance(acknowledged=flight.stamp.sequence, cursor=reply.cursor)
        if not self._outbox.has_ready:
            self._outbox.drop_unsendable()

    def _start_over(self, flight: _Flight, reply: Reply) -> None:
        """One side was restored, so each sends the other all that it has."""
        self._outbox.refill(doubt_queued=reply.verdict is Verdict.HUB_BEHIND)
        self._advance(sequence=max(flight.stamp.sequence, reply.sequence), acknowledged=0, cursor=0)

    def _queue_refs_with_new_names(self) -> None:
        """A ref may have left before the name in it was known to be the wearer's."""
        names = Sharer(self._store).names
        if names is None:
            return
        # Keyed, so that it does not outlast a forgotten name in a form that could be read.
        digest = hmac.digest(self._channel.key, "".join(sorted(names.pattern)).encode(), "sha256")
        if self._store.meta(_NAMES) != digest.hex():
            self._store.set_meta(_NAMES, digest.hex())
            sql = "SELECT id, ref FROM records JOIN synced USING (id) WHERE ref IS NOT NULL"
            for id, ref in self._store.database.rows(sql):
                if names.search(ref):
                    self._store.note_change(id)

    def _progress(self) -> _Progress:
        return _Progress.model_validate_json(self._store.meta(_PROGRESS) or "{}")

    def _advance(self, **values: int) -> None:
        advanced = self._progress().model_copy(update=values)
        self._store.set_meta(_PROGRESS, advanced.model_dump_json())
