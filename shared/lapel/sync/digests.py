"""Exchanging the muted ranges and the choices about people, which are small enough to go whole.

Each request has a digest of the hub's. If the cloud's differs, the reply has the cloud's; the hub
merges them, and its next request has its own. Neither side keeps track of what the other has, so a
lost reply, a restore or a clone needs no special care.
"""

from dataclasses import dataclass

from lapel.store import Store
from lapel.sync.messages import Digests, Mute, People, SyncReply, SyncRequest
from lapel.sync.mutes import all_mutes, in_order, merge_mutes, mutes_digest
from lapel.sync.people import cloud_offer, digest_of, hub_offer, merge_in_cloud, merge_on_hub

_AGREED = "sync_digests"


@dataclass(frozen=True, slots=True)
class Offer:
    digests: Digests
    mutes: tuple[Mute, ...] = ()
    people: People | None = None


class HubOffers:
    """For one run of sync. Call its methods in the transactions of the request and the reply."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._offer: Offer | None = None
        self._choices = store.person_choices.all()
        self._unsent_mutes: set[Mute] = set()
        self._cloud_lacks_people = self._mutes_changed = False
        self._sent_people: str | None = None
        self._is_last = False

    @property
    def pending(self) -> bool:
        """Whether it takes another batch. After new mutes, that one reports if the hub is muted."""
        owed = self._unsent_mutes or self._cloud_lacks_people or self._mutes_changed
        return bool(owed) or self._choices != self._store.person_choices.all()

    def next(self, *, is_last: bool) -> Offer:
        """People are worked out from the records, so only the last batch of a backlog does that."""
        people, self._is_last = None, is_last
        if self._offer and not (is_last or self.pending):
            digest = self._offer.digests.people
        else:
            people = hub_offer(self._store)
            digest, self._choices = digest_of(people), self._store.person_choices.all()
        self._offer = Offer(
            Digests(mutes=mutes_digest(self._store), people=digest),
            in_order(self._unsent_mutes),
            people if self._cloud_lacks_people else None,
        )
        return self._offer

    def take(self, reply: SyncReply) -> bool:
        """Returns whether the muted time has changed."""
        assert self._offer
        store, agreed = self._store, self._offer.digests
        # The cloud drops names that its records lack, so an offer counts only after the last one.
        if self._offer.people and self._is_last and not reply.stale:
            self._sent_people = agreed.people
        self._unsent_mutes, self._cloud_lacks_people, self._mutes_changed = set(), False, False
        if reply.mutes is not None:
            self._mutes_changed = merge_mutes(store, reply.mutes)
            self._unsent_mutes = all_mutes(store) - set(reply.mutes)
        people = agreed.people
        if reply.people is not None:
            merge_on_hub(store, reply.people)
            people, self._choices = digest_of(hub_offer(store)), store.person_choices.all()
            self._cloud_lacks_people = people not in (digest_of(reply.people), self._sent_people)
        if not (reply.more or self._unsent_mutes or self._cloud_lacks_people):
            digests = Digests(mutes=mutes_digest(store), people=people)
            store.set_meta(_AGREED, digests.model_dump_json())
        return self._mutes_changed

    def start_over(self) -> None:
        self._sent_people = None


def preview(store: Store) -> Offer:
    """The mutes and the people, each if they have changed since the last sync."""
    people = hub_offer(store)
    now = Digests(mutes=mutes_digest(store), people=digest_of(people))
    agreed = Digests.model_validate_json(store.meta(_AGREED) or "{}")
    return Offer(
        now,
        in_order(all_mutes(store)) if now.mutes != agreed.mutes else (),
        people if now.people != agreed.people else None,
    )


def answer_mutes(store: Store, request: SyncRequest) -> tuple[Mute, ...] | None:
    """In the cloud: take the hub's, and return the account's if they differ."""
    if request.mutes:
        merge_mutes(store, request.mutes)
    return None if mutes_digest(store) == request.digests.mutes else in_order(all_mutes(store))


def answer_people(store: Store, request: SyncRequest, *, more: bool) -> People | None:
    """Likewise, but they wait while the hub has `more` records to fetch, which they may name."""
    if request.people:
        merge_in_cloud(store, request.people)
    if more:
        return None
    people = cloud_offer(store)
    return None if digest_of(people) == request.digests.people else people
