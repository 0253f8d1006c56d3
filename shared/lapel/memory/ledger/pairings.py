"""What a ledger says of a hub's pairings, so that a restore resumes none that has ended."""

from contextlib import suppress

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from pydantic import BaseModel

from lapel.memory.ledger.backup_log import public_key
from lapel.store import Store
from lapel.store.keys import seal_to, unseal_with
from lapel.sync import Pairing, hub

_CONTEXT = b"lapel pairing in a ledger"


class Pairings(BaseModel):
    ended: set[str] = set()
    """The ids that the hub has given up, by unpairing or by pairing again."""
    latest: str = ""
    """Sealed to the recovery key, as a backup is: a stolen card has the ledger's own key."""

    @classmethod
    def of(cls, store: Store) -> "Pairings":
        latest, public = Pairing.latest(store), public_key(store)
        if not (latest and public):
            return cls(ended=hub.ended_ids(store))
        sealed = seal_to(public, latest.model_dump_json().encode(), _CONTEXT)
        return cls(ended=hub.ended_ids(store), latest=sealed.hex())

    @staticmethod
    def state_of(store: Store) -> object:
        return Pairing.latest(store), sorted(hub.ended_ids(store)), public_key(store)

    def followed_by(self, later: "Pairings") -> "Pairings":
        return Pairings(ended=self.ended | later.ended, latest=later.latest or self.latest)

    def adopt_latest(self, store: Store, recovery_key: X25519PrivateKey) -> None:
        """In place of a pairing that it has replaced, unless the recovery key has changed since."""
        own = Pairing.latest(store)
        if own is None or own.hub not in self.ended:
            return
        with suppress(InvalidTag):
            plain = unseal_with(recovery_key, bytes.fromhex(self.latest), _CONTEXT)
            if (latest := Pairing.model_validate_json(plain)).hub != own.hub:
                hub.adopt(store, latest)
