"""Memory packs through the hub's cloud: hosting and withdrawing them, and subscribing."""

import logging
import re
from collections.abc import Callable
from datetime import timedelta

import httpx
from pydantic import ValidationError

from lapel import InputError, LapelError, Memory, SyncError
from lapel.memory.packs import MadePack, Offer
from lapel.packs import hosting
from lapel.packs.hosting import HostRequest, Listing, PackRequest, Published
from lapel.sync import Pairing
from lapel.sync.pairing import Proof
from lapel.types.packs import AddedPack, Subscription
from lapel_edge.uplink.pairing_client import ask, reason_in

_log = logging.getLogger(__name__)

EVERY = timedelta(hours=1)
_TIMEOUT = httpx.Timeout(30, connect=5)


class NotHostedError(SyncError):
    pass


class CloudPacks:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def pairing(self) -> Pairing:
        if paired := self._memory.sync.pairing():
            return paired
        raise SyncError("This needs a cloud, and this hub is not paired with one: see `lapel pair`")

    def host(self, made: MadePack, file: bytes, *, publish: bool) -> MadePack:
        """With `publish`, the cloud lists its title and maker for all of its accounts."""
        packs = self._memory.packs
        notice = packs.notice(made, file, published=publish)
        proof = self._proof(hosting.hosting(notice))
        self._ask(hosting.HOST_PATH, HostRequest(**dict(proof), notice=notice, file=file))
        return packs.note_hosting(made.title, hosted=True, published=publish)

    def withdraw(self, title: str) -> MadePack:
        """It asks the cloud in any case, since the reply to an upload may have been lost."""
        made = self._memory.packs.made_as(title)
        proof = self._proof(hosting.withdrawing(made.id, made.serial))
        try:
            request = PackRequest(**dict(proof), id=made.id, serial=made.serial)
            self._ask(hosting.WITHDRAW_PATH, request)
        except NotHostedError:
            if not made.hosted:
                raise InputError(f"The cloud does not host {made.title!r}") from None
        return self._memory.packs.note_hosting(title, hosted=False)

    def published(self) -> list[Listing]:
        response = self._ask(hosting.PUBLISHED_PATH, self._proof(hosting.LIST_PUBLISHED))
        try:
            return Published.model_validate_json(response.content).packs
        except ValidationError:
            raise SyncError("The cloud's list of packs cannot be read") from None

    def open(self, id: str, name: str | None = None, passphrase: str | None = None) -> Offer:
        """The cloud's edition. It changes nothing."""
        if not re.fullmatch("[0-9a-f]{32}", id := id.strip()):
            raise InputError("A pack's id is 32 digits and letters: its maker has it")
        return self._opened(id, self._fetch(id, 0), name, passphrase)

    def subscribe(self, offer: Offer, passphrase: str | None) -> AddedPack:
        subscription = Subscription(passphrase=passphrase, tried=self._memory.now())
        return self._memory.packs.add(offer, subscription)

    def fetch(self, pack: AddedPack) -> None:
        """If it fails, the edition here stays, and the subscription's `problem` says why."""
        assert pack.subscription
        problem, held = "", pack.serial if self._memory.packs.is_whole(pack) else 0
        try:
            if file := self._fetch(pack.id, held):
                offer = self._opened(pack.id, file, None, pack.subscription.passphrase)
                if offer.replaces:  # unless it has just been removed
                    self._memory.packs.add(offer)
        except NotHostedError:
            problem = "It was withdrawn, so no more editions will come. This one stays"
        except LapelError as error:
            problem = str(error)
            if problem != pack.subscription.problem:
                _log.warning("The pack %s was not fetched: see `lapel pack list`", pack.id)
        self._memory.packs.note_fetch(pack.id, problem)

    def fetch_all(self) -> None:
        for pack in self._memory.packs.all():
            if pack.subscription:
                self.fetch(pack)

    def tick(self, stopping: Callable[[], bool] = lambda: False) -> None:
        """Fetch those that are due, which includes any that a wrong clock dated in the future."""
        for pack in self._memory.packs.all():
            waited = self._memory.now() - pack.subscription.tried if pack.subscription else None
            if not (waited is None or stopping() or timedelta() <= waited < EVERY):
                self.fetch(pack)

    def _opened(self, id: str, file: bytes, name: str | None, passphrase: str | None) -> Offer:
        offer = self._memory.packs.open(file, name, passphrase)
        if offer.pack.id != id:
            raise InputError("The cloud sent another pack than the one that was asked for")
        return offer

    def _fetch(self, id: str, serial: int) -> bytes:
        """Empty if the cloud has no later edition."""
        proof = self._proof(hosting.fetching(id))
        return self._ask(
            hosting.FETCH_PATH, PackRequest(**dict(proof), id=id, serial=serial)
        ).content

    def _proof(self, purpose: str) -> Proof:
        return Proof.of(self.pairing().channel, purpose)

    def _ask(self, path: str, request: Proof) -> httpx.Response:
        response = ask(self.pairing(), path, request, _TIMEOUT)
        if response.is_success:
            return response
        reason = reason_in(response)
        if reason == "Not Found":
            raise SyncError("This cloud hosts no packs: upgrade it")
        if reason and response.status_code == httpx.codes.NOT_FOUND:
            raise NotHostedError(reason)
        raise SyncError(reason or f"The cloud did not answer (HTTP {response.status_code})")
