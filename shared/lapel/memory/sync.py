"""`memory.sync`, `memory.forget_requests` and `memory.quota`. The caller carries the bytes."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from lapel.errors import FullError
from lapel.recall import sent_log
from lapel.recall.browse import ListPage
from lapel.recall.sent_log import SentRecord, SentState
from lapel.settings import SyncSettings
from lapel.store import Store
from lapel.sync import (
    Channel,
    CloudSide,
    HubSide,
    Outbox,
    Pairing,
    digests,
    forget_holds,
    forget_requests,
    hub,
)
from lapel.sync.gaps import UnsentGaps
from lapel.sync.health import Health, HealthReport, reported
from lapel.sync.messages import Change, Mute, People, Silences
from lapel.sync.quota import Bucket, Limits, Quota, estimated_size, size_of
from lapel.sync.serialize import Serializer
from lapel.sync.stream_state import synced_last


@dataclass(frozen=True, slots=True)
class Preview:
    changes: list[Change]
    health: Health
    silences: Silences
    mutes: tuple[Mute, ...]
    people: People


class Sync:
    def __init__(self, store: Store) -> None:
        self._store = store

    # On a hub.

    def pairing(self) -> Pairing | None:
        return Pairing.load(self._store)

    def adopt(self, pairing: Pairing) -> None:
        """Take a new pairing, and queue all that may sync."""
        hub.adopt(self._store, pairing)

    def latest_pairing(self) -> Pairing | None:
        """The present pairing, or the one that `unpair` ended."""
        return Pairing.latest(self._store)

    def unpair(self) -> None:
        hub.unpair(self._store)

    def masked(self, name: str) -> str:
        """A name that is to leave the hub, without the wearer's."""
        return Serializer(self._store).masked(name)

    def amend(self, pairing: Pairing) -> None:
        """Keep a change to the present pairing, such as a broker that has moved."""
        pairing.save(self._store)

    def choose(self, settings: SyncSettings) -> None:
        """Which kinds are sent from now on."""
        hub.choose(self._store, settings)

    def last_row(self) -> int:
        """For `hold_after`, which keeps back the turns that are stored after this one."""
        return self._store.sketches.highest()

    def outbox(self, hold_after: int | None = None) -> Outbox:
        return Outbox(self._store, hold_after)

    def hub_side(
        self, pairing: Pairing, hold_after: int | None, health: Callable[[], Health]
    ) -> HubSide:
        return HubSide(self._store, pairing, hold_after, health)

    def seems_cloned(self) -> bool:
        """Whether another hub seems to sync under this one's id."""
        return hub.seems_cloned(self._store)

    def position(self) -> str:
        """How far this hub has synced, for the cloud's `synced_last`."""
        return hub.position(self._store)

    def preview(self, health: Callable[[], Health]) -> Preview:
        """Exactly what would be sent now. It needs no pairing, and changes nothing."""
        store, paired = self._store, self.pairing()
        with store.transaction(keep=False):
            if paired:
                changes = HubSide(store, paired).preview()
            else:
                Outbox(store).refill()
                changes = [each.change for each in Outbox(store).entries("unpaired") if each.change]
            silences = UnsentGaps.of(store.database, every=True).message(Serializer(store).masked)
            report = hub.with_sync_state(store, health(), len(changes))
            store.outbox.note_known(change.id for change in changes)  # people follow their records
            offer = digests.preview(store)
            return Preview(changes, report, silences, offer.mutes, offer.people or People())

    def has_sent(self) -> bool:
        return sent_log.has_sent(self._store)

    def sent_log(self, state: SentState, limit: int, cursor: str | None) -> ListPage[SentRecord]:
        return sent_log.sent_page(self._store, state, limit, cursor)

    # In the cloud.

    def cloud_side(self, channel: Channel, hubs: Callable[[], list[str]]) -> CloudSide:
        """Call `scrub` before replying, so that erased words are gone when a sync ends."""
        return CloudSide(self._store, channel, hubs)

    def synced_last(self, hub: str, position: str) -> bool:
        """Whether the card at that position was the last to sync under the hub's id."""
        return synced_last(self._store, hub, position)

    def drop_silences(self, hub: str) -> None:
        """Drop the gaps and muted times of a hub that will send them again under a new id."""
        self._store.replica.clear_silences(hub)

    def scrub(self) -> None:
        self._store.scrub()

    def reports(self) -> dict[str, HealthReport]:
        """The last report of each hub, by its id. A revoked hub's stays."""
        return reported(self._store)


class ForgetRequests:
    """What was forgotten in the cloud. `Memory.confirm_request` and `decline_request` answer."""

    def __init__(self, store: Store) -> None:
        self._store = store

    # On a hub.

    def waiting(self) -> list[forget_holds.Hold]:
        return forget_holds.waiting(self._store)

    def named(self, id: str) -> forget_holds.Hold:
        return forget_holds.named(self._store, id)

    def count_hidden(self, hold: forget_holds.Hold) -> int:
        return len(self._store.with_hidden.get_all(hold.ids))

    def unhidden(self) -> AbstractContextManager[None]:
        """A transaction in which requests hide nothing, so that an erasure reaches all records."""
        return self._store.unhidden()

    # In the cloud.

    def asked(self) -> list[forget_requests.Asked]:
        return forget_requests.asked(self._store)

    def has_hubs(self) -> bool:
        """Whether any hub has ever synced, and so could answer a request."""
        return bool(forget_requests.synced_hubs(self._store))


# `Quota` trusts a stored size while the change log has not grown. An agent's records bypass that
# log, so `make_room` gives a position that the log never has.
_NO_END_OF_LOG = 2**53 - 1


class AccountQuota:
    """A cloud account's limits, and what it has used."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def limits(self) -> Limits:
        return Limits.of(self._store)

    def set_limits(self, limits: Limits) -> None:
        limits.save(self._store)

    def size(self) -> int:
        """The bytes that count towards the limit. It reads every record."""
        return size_of(self._store)

    def estimated_size(self) -> int:
        """Quick, and it may still count what has been erased."""
        return estimated_size(self._store)

    def make_room(self, growth: int) -> None:
        """Count so many bytes towards the limit, or raise `FullError`. 0 has erasures counted."""
        with self._store.transaction():
            quota = Quota(self._store, _NO_END_OF_LOG)
            if growth and not quota.admits(growth):
                assert quota.limited
                allowed = quota.limited.allowed
                raise FullError(
                    f"This account has used its {allowed:,} MB: forget something, or have it raised"
                    if quota.limited.limit == "size"
                    else f"This account may add {allowed:,} records a minute: try again shortly"
                )
            quota.save()

    def bucket(self, name: str, per_minute: int, now: float) -> Bucket:
        """A rate that all processes share. Make, spend and save it in one transaction."""
        return Bucket(self._store, name, per_minute, now)
