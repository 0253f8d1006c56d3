"""The hub's side of sync: one request in flight, and the reply that settles it."""

import hmac
import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from lapel.settings import SyncSettings
from lapel.store import Store
from lapel.store.rows import moment
from lapel.sync import forget_holds
from lapel.sync.base import Count, Id, Message, label
from lapel.sync.bisect import failing
from lapel.sync.chunks import Download, Upload
from lapel.sync.digests import HubOffers
from lapel.sync.envelope import EPOCH_BYTES, FORMAT, Direction, FormatError, Stamp, parse
from lapel.sync.gaps import UnsentGaps
from lapel.sync.health import Health
from lapel.sync.hub_apply import HubApplier
from lapel.sync.messages import (
    FULL_BYTES,
    MAX_CHANGES,
    MAX_RECORD_BYTES,
    Change,
    EncodedChanges,
    Limited,
    SyncReply,
    SyncRequest,
    Verdict,
)
from lapel.sync.outages import NOTICE_SEQUENCE, outage_error
from lapel.sync.outbox import Outbox, OutgoingChange
from lapel.sync.pairing import Pairing
from lapel.sync.serialize import Serializer

_PROGRESS = "sync_progress"
_NAMES = "sync_names"
_FORMER_IDS = "sync_former_ids"
_READS_FIRST = "sync_reads_first"
_CLONE_RESTARTS = 3
_PROBE_CHANGES = 10  # in the first batch, after the account was full
_REPORT_EVERY = 100  # batches of a long run
# Errors that are one record's fault, so that the record is skipped. `StoreError`, as for a full
# disk, is not among them: the cursor must not move past changes that were missed.
_RECORD_ERRORS = (ValueError, OverflowError)


@dataclass(frozen=True, slots=True)
class Large:
    """A record that goes in parts, one with each batch."""

    entry: OutgoingChange
    upload: Upload


@dataclass(slots=True)
class Packed:
    entries: list[OutgoingChange] = field(default_factory=list)
    load: EncodedChanges = field(default_factory=EncodedChanges)
    large: Large | None = None
    unsendable: list[OutgoingChange] = field(default_factory=list)
    is_last: bool = True
    """Whether nothing else was ready."""


class _Progress(Message):
    sequence: Count = 0
    """The last number that a batch was given. No two batches get the same."""
    acknowledged: Count = 0
    acknowledged_epoch: Id | None = None
    cursor: Count = 0
    ticket: Id | None = None
    restarts: Count = 0
    """In how many runs in a row the cloud has said that this hub is behind."""
    was_full: bool = False
    """The account was at its size limit, so the next run begins with a small batch."""
    wants_more: bool = False
    """A kind or thumbnails have been switched on, so the cloud's log is to be read again."""


@dataclass(frozen=True, slots=True)
class _InFlight:
    stamp: Stamp
    packed: Packed
    untold: UnsentGaps | None
    answered: tuple[str, ...]


def pack(ready: Iterable[OutgoingChange], large: Large | None, most: int = MAX_CHANGES) -> Packed:
    """Fill the next batch from the changes that are ready.

    `large` is the record that is already going up in parts. Any other large one waits its turn.
    """
    packed = Packed(large=large)
    for seen, entry in enumerate(ready):
        if packed.load.is_full or len(packed.entries) >= most or seen >= MAX_CHANGES:
            packed.is_last = False
            break
        if large and entry.seq == large.entry.seq:
            continue
        encoded = entry.change.encode() if entry.change else b""
        if not 0 < len(encoded) <= MAX_RECORD_BYTES:
            packed.unsendable.append(entry)
        elif len(encoded) <= FULL_BYTES:
            packed.entries.append(entry)
            packed.load.add(encoded)
        elif packed.large is None:
            packed.large = Large(entry, Upload(encoded))
    return packed


def adopt(store: Store, pairing: Pairing) -> None:
    """Keep a new pairing, in place of any other, and queue all that may sync."""
    outbox = Outbox(store)
    with store.transaction():
        earlier = Pairing.latest(store)
        if earlier and earlier.account != pairing.account:
            store.outbox.forget_versions()  # those of one account mean nothing in another
        if earlier:
            _add_former_ids(store, {earlier.hub})
        pairing.save(store)
        store.set_meta(_PROGRESS, _Progress().model_dump_json())
        outbox.refill()
        store.outbox.clear_told_silences()


def unpair(store: Store) -> None:
    """Sync no more. What the cloud has is still noted, so a later pairing tells it of erasures."""
    with store.transaction():
        if pairing := Pairing.load(store):
            pairing.put_aside(store)


def ended_ids(store: Store) -> set[str]:
    """The ids under which this hub has synced, and no longer may."""
    unpaired = None if Pairing.load(store) else Pairing.latest(store)
    return {*_former_ids(store), *([unpaired.hub] if unpaired else [])}


def end_ids(store: Store, ended: set[str]) -> None:
    """After a restore: the hub has given up these ids, perhaps the one that its backup has too."""
    _add_former_ids(store, ended)
    if (pairing := Pairing.load(store)) and pairing.hub in ended:
        pairing.put_aside(store)


def choose(store: Store, choice: SyncSettings) -> None:
    """Sync these kinds from now on, and catch up both ways on any that were off."""
    outbox = Outbox(store)
    if outbox.choice != choice:
        with store.transaction():
            if outbox.choose(choice):
                _update_progress(store, wants_more=True)


def read_first(store: Store) -> None:
    """For a restored hub: send nothing until it has read the cloud's log, with its erasures."""
    store.set_meta(_READS_FIRST, "yes")


def seems_cloned(store: Store) -> bool:
    """Whether another hub seems to use this one's id.

    The cloud tells a restored hub once that it is behind, but a cloned one at every sync.
    """
    return _progress(store).restarts >= _CLONE_RESTARTS and not store.meta(_READS_FIRST)


def position(store: Store) -> str:
    """The last batch that the cloud acknowledged, for `stream_state.synced_last`."""
    progress = _progress(store)
    return f"{progress.acknowledged_epoch}/{progress.acknowledged}"


def with_sync_state(store: Store, health: Health, sending: int) -> Health:
    """`health`, with what will be pending once `sending` of the queued changes have arrived."""
    outbox, serializer = Outbox(store), Serializer(store)
    pending = max(0, len(outbox) - sending)
    oldest = outbox.oldest if pending else None
    until = [health.complete_until, None if oldest is None else moment(oldest)]
    devices = (
        d.model_copy(update={"name": label(serializer.masked(d.name))}) for d in health.devices
    )
    return health.model_copy(
        update={
            "pending": pending,
            "complete_until": min(filter(None, until), default=None),
            "devices": tuple(devices),
        }
    )


class HubSide:
    """One run of sync. Only one may be at work on a store at a time."""

    def __init__(
        self,
        store: Store,
        pairing: Pairing,
        hold_after: int | None = None,
        health: Callable[[], Health] | None = None,
    ) -> None:
        self.sent = 0
        self.received = 0
        self.has_mutes = False
        """Whether the cloud has answered in this run, and so has handed over its muted ranges."""
        self.newly_muted = False
        self.limited: Limited | None = None
        """Set while changes wait for one of the account's limits. See `resume`."""
        self.unsent: set[str] = set()
        """The records that the wire or the cloud could not take. They stay queued."""
        self.untaken: set[str] = set()
        """The cloud's records that this hub could not take."""
        self._store = store
        self._channel = pairing.channel
        self._outbox = Outbox(store, hold_after)
        self._health = health
        self._epoch = secrets.token_bytes(EPOCH_BYTES)
        self._in_flight: _InFlight | None = None
        self._next: Packed | None = None
        self._large: Large | None = None
        self._built_with: object = None
        self._download = Download()
        self._offers = HubOffers(store)
        self._batch_limit = MAX_CHANGES
        self._requests = 0
        self._cloud_has_more = self._has_unsent_gaps = True

    @property
    def settled(self) -> bool:
        """Whether neither side has anything ready for the other."""
        busy = self._in_flight or self._cloud_has_more or self._has_unsent_gaps
        busy = busy or self._offers.pending
        return not (busy or _progress(self._store).wants_more or self._outbox.has_ready)

    def resume(self) -> None:
        """Retry what a limit put off. After a rate limit, each batch is ten seconds' worth."""
        if self.limited and self.limited.limit == "rate":
            self._batch_limit = min(MAX_CHANGES, max(1, self.limited.allowed // 6))
        self.limited, self._outbox.limited = None, False
        self._store.outbox.unpark()

    def preview(self) -> list[Change]:
        """The changes that it would send. Call it in a transaction that is rolled back."""
        self._begin()
        return [each.change for each in self._outbox.entries(self._channel.hub) if each.change]

    def request(self) -> bytes:
        """The next batch. Send it again, or ask for another, until `receive` takes a reply."""
        if not self._requests:
            forget_holds.cover_late_arrivals(self._store)
        with self._store.transaction():
            if not self._requests:
                self._begin()
            elif self._cloud_has_more:
                self._queue_refs_with_new_names()
            progress = _progress(self._store)
            cursor = 0 if progress.wants_more else progress.cursor
            stamp = Stamp(self._epoch, progress.sequence + 1)
            _update_progress(self._store, sequence=stamp.sequence, cursor=cursor, wants_more=False)
            packed, untold = self._packed(), self._unsent_gaps()
            offer = self._offers.next(is_last=packed.is_last and not packed.large)
            request = SyncRequest(
                part=packed.large.upload.next_part() if packed.large else None,
                vector_model=self._store.vector_model,
                cursor=cursor,
                ticket=progress.ticket,
                acknowledged=progress.acknowledged,
                acknowledged_epoch=progress.acknowledged_epoch,
                kinds=self._outbox.choice.kinds,
                thumbnails=self._outbox.choice.sends_thumbnails,
                gathered=self._download.gathered,
                digests=offer.digests,
                mutes=offer.mutes,
                people=offer.people,
                health=self._report(packed),
                silences=untold.message(Serializer(self._store).masked) if untold else None,
                holding=forget_holds.holding(self._store),
                answered=forget_holds.unreported_answers(self._store),
            )
        self._in_flight = _InFlight(stamp, packed, untold, request.answered)
        self._requests += 1
        return self._channel.seal(Direction.UP, stamp, packed.load.within(request))

    def prepare(self) -> None:
        """Build the next batch while one is in flight. It is dropped if its records change."""
        current = self._in_flight.packed if self._in_flight else None
        if current and current.entries and not (current.is_last or current.large or self._next):
            ready = self._outbox.entries(self._channel.hub, after=current.entries[-1].seq)
            self._built_with = self._batch_inputs()
            self._next = pack(ready, None, self._batch_limit)

    def receive(self, payload: bytes) -> bool:
        """Apply a reply. False if it answers another request. Raises `BatchError` if invalid."""
        stamp, plain = self._channel.open(Direction.DOWN, payload)
        if (stamp.epoch, stamp.sequence) == (self._epoch, NOTICE_SEQUENCE):
            raise outage_error(plain)
        in_flight = self._in_flight
        if in_flight is None or (stamp.epoch, stamp.sequence) != (
            self._epoch,
            in_flight.stamp.sequence,
        ):
            return False
        if stamp.format != FORMAT:
            raise FormatError(hub=FORMAT, cloud=stamp.format)
        reply = parse(SyncReply, plain)
        if reply.verdict is Verdict.COMMITTED:
            self._apply_reply(in_flight, reply)
        else:
            self._start_over(in_flight, reply)
        self._in_flight = None
        self._cloud_has_more = reply.more or reply.verdict is not Verdict.COMMITTED
        return True

    @property
    def _reads_first(self) -> bool:
        return bool(self._store.meta(_READS_FIRST))

    def _begin(self) -> None:
        self._store.outbox.unpark()
        self._queue_refs_with_new_names()

    def _batch_inputs(self) -> object:
        """What a batch depends on besides its own records."""
        return self._outbox.choice, Serializer(self._store).names, self._store.vector_model

    def _packed(self) -> Packed:
        if self._reads_first:
            return Packed(is_last=False)
        packed, self._next = self._next, None
        if self._large and not (
            self._built_with == self._batch_inputs() and self._outbox.stand([self._large.entry])
        ):
            self._large = None
        if not (
            packed
            and packed.entries
            and not (self._in_flight or packed.large or packed.unsendable or self.limited)
            and self._built_with == self._batch_inputs()
            and self._outbox.stand(packed.entries)
        ):
            self._built_with = self._batch_inputs()
            most = (
                _PROBE_CHANGES
                if not self._requests and _progress(self._store).was_full
                else self._batch_limit
            )
            packed = pack(self._outbox.entries(self._channel.hub), self._large, most)
        self._large = packed.large
        self._outbox.park(packed.unsendable)
        self.unsent.update(entry.id for entry in packed.unsendable)
        large = [packed.large.entry] if packed.large else []
        self._outbox.known_to_cloud(entry.id for entry in (*packed.entries, *large))
        return packed

    def _unsent_gaps(self) -> UnsentGaps | None:
        if not self._has_unsent_gaps:
            return None
        untold = UnsentGaps.of(self._store.database)
        untold.sent(self._store)
        return untold

    def _report(self, packed: Packed) -> Health | None:
        """The hub's health, for the last batch and each `_REPORT_EVERY`th, or else None.

        Counting what is pending reads the whole queue.
        """
        is_last = packed.is_last and (packed.entries or not self._cloud_has_more)
        if self._health and (is_last or self._requests % _REPORT_EVERY == 0):
            return with_sync_state(self._store, self._health(), len(packed.entries))
        return None

    def _apply_reply(self, in_flight: _InFlight, reply: SyncReply) -> None:
        entries, large = list(in_flight.packed.entries), in_flight.packed.large
        if large:
            large.upload.gathered = reply.gathered
            if large.upload.is_over:
                entries, self._large = [*entries, large.entry], None
        changes = [*reply.changes, *filter(None, [self._download.take(reply.part)])]
        forget_holds.take(self._store, reply.forget_requests, {entry.id for entry in entries})
        try:
            self._commit(in_flight, reply, entries, changes)
        except _RECORD_ERRORS:
            untaken = set(
                failing(self._store, changes, lambda some: self._apply(reply, some), _RECORD_ERRORS)
            )
            self._commit(in_flight, reply, entries, [c for c in changes if c.id not in untaken])
            self.untaken |= untaken
        self.has_mutes = True
        self.unsent.update(reply.declined)
        if in_flight.untold and in_flight.untold.is_all:
            self._has_unsent_gaps = False
        if reply.limited:
            self.limited, self._outbox.limited = reply.limited, True

    def _commit(
        self,
        in_flight: _InFlight,
        reply: SyncReply,
        entries: Sequence[OutgoingChange],
        changes: Sequence[Change],
    ) -> None:
        still_queued, stale = {*reply.declined, *reply.put_off}, {*reply.stale}
        done = [
            entry for entry in entries if entry.id not in still_queued and entry.id not in stale
        ]
        with self._store.transaction():
            self._outbox.done(done, set(reply.taken), reply.marks)
            self._outbox.park(entry for entry in entries if entry.id in still_queued)
            received = self._apply(reply, changes)
            if in_flight.untold:
                in_flight.untold.acknowledged(self._store)
            forget_holds.note_reported(self._store, in_flight.answered)
            self.newly_muted |= self._offers.take(reply)
            is_full = any(each and each.limit == "size" for each in (self.limited, reply.limited))
            _update_progress(
                self._store,
                acknowledged=in_flight.stamp.sequence,
                acknowledged_epoch=self._epoch.hex(),
                cursor=reply.cursor,
                ticket=reply.ticket,
                was_full=is_full,
            )
            if self._reads_first and not reply.more:
                self._store.set_meta(_READS_FIRST, "")
            if self._requests == 1:
                _update_progress(self._store, restarts=0)
            if in_flight.packed.is_last:
                self._outbox.drop_unsendable()
            elif entries:
                self._outbox.drop_unsendable(through=entries[-1].seq)
        self.sent += len(done)
        self.received += received
        ahead = {entry.id for entry in self._next.entries} if self._next else set()
        if changes or any(entry.id in ahead for entry in entries):
            self._next = None  # it builds on what has just changed

    def _apply(self, reply: SyncReply, changes: Sequence[Change]) -> int:
        if not changes:
            return 0
        own_ids = [self._channel.hub, *_former_ids(self._store)]
        applier = HubApplier(self._store, own_ids, reply.vector_model)
        return applier.apply(changes, restored=self._reads_first)

    def _start_over(self, in_flight: _InFlight, reply: SyncReply) -> None:
        """One side was restored, so each sends the other all that it has."""
        sequence = max(in_flight.stamp.sequence, reply.sequence)
        with self._store.transaction():
            self._outbox.refill(doubt_queued=reply.verdict is Verdict.HUB_BEHIND)
            self._store.outbox.clear_told_silences()
            if reply.verdict is Verdict.HUB_BEHIND:
                _update_progress(self._store, restarts=_progress(self._store).restarts + 1)
            _update_progress(self._store, sequence=sequence, acknowledged=0, cursor=0)
            _update_progress(self._store, acknowledged_epoch=self._epoch.hex(), ticket=None)
        self._next = self._large = None
        self._offers.start_over()
        self._has_unsent_gaps = True

    def _queue_refs_with_new_names(self) -> None:
        """If the wearer's names have changed, send again the refs and gaps that may hold one.

        They may have left before that name was known, and so unmasked.
        """
        names = Serializer(self._store).names
        if names is None:
            return
        # A keyed hash, so that a forgotten name cannot be guessed from it.
        digest = hmac.digest(self._channel.key, "".join(sorted(names.pattern)).encode(), "sha256")
        if self._store.meta(_NAMES) != digest.hex():
            self._store.set_meta(_NAMES, digest.hex())
            self._store.outbox.clear_told_silences()
            self._has_unsent_gaps = True
            for id, ref in self._store.outbox.known_refs():
                if names.search(ref):
                    self._store.ancestries.advance(id)
                    self._store.note_change(id)


def _former_ids(store: Store) -> list[str]:
    return (store.meta(_FORMER_IDS) or "").split()


def _add_former_ids(store: Store, ids: set[str]) -> None:
    if not ids <= (known := {*_former_ids(store)}):
        store.set_meta(_FORMER_IDS, " ".join(sorted(known | ids)))


def _progress(store: Store) -> _Progress:
    return _Progress.model_validate_json(store.meta(_PROGRESS) or "{}")


def _update_progress(store: Store, **values: object) -> None:
    store.set_meta(_PROGRESS, _progress(store).model_copy(update=values).model_dump_json())
