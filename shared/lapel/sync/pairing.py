"""What hub and cloud exchange over HTTP: to pair, find the broker, unpair, or part from a clone."""

import hmac
from typing import Annotated, Self

from pydantic import ConfigDict, Field

from lapel.errors import InputError
from lapel.store import Store
from lapel.store.keys import KEY_BYTES
from lapel.sync.base import Id, Label, Message
from lapel.sync.envelope import Channel, Direction

PAIR_PATH = "/api/v1/pair"
BROKER_PATH = "/api/v1/broker"
UNPAIR_PATH = "/api/v1/unpair"
COPY_PATH = "/api/v1/copy"
PROVEN_PATHS = (BROKER_PATH, UNPAIR_PATH, COPY_PATH)
"""The routes at which a hub proves that it has its key."""
LONGEST_NAME = 60
PLAIN_BROKER = (
    "The cloud's broker has no TLS: serve it with --cert and --key or with --public-url, "
    "or pair with --allow-plain-text if a VPN protects it"
)
REVOKED = (
    "The cloud no longer knows this hub: it was revoked or replaced, its account was deleted, or "
    "the cloud was restored. Its memories are safe here; to sync, pair it again"
)

SEND_AGAIN = b""
"""Sent in place of a reply when the batch in flight may have been lost.

It is not sealed, since a forged one only makes the hub send its batch again.
"""
EVERY_HUB = Direction.DOWN.topic("all")
"""The topic on which all hubs hear that a worker has come or gone."""

_PAIRING = "pairing"
_FORMER = "former_pairing"


def broker_password(channel: Channel) -> str:
    """Derived from the hub's key, so that the cloud can recreate the login on any broker."""
    return hmac.new(channel.key, b"lapel broker password", "sha256").hexdigest()


def checked_hub_name(name: str) -> str:
    name = " ".join(name.split())
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise InputError(f"A hub's name is 1 to {LONGEST_NAME} printable characters")
    return name


class Proof(Message):
    """Shows that a hub has its key. It is good for one purpose only."""

    hub: Id
    proof: Annotated[str, Field(pattern="^[0-9a-f]{64}$", repr=False)]

    @classmethod
    def of(cls, channel: Channel, purpose: str) -> Self:
        digest = hmac.digest(channel.key, f"lapel {purpose}".encode(errors="replace"), "sha256")
        return cls(hub=channel.hub, proof=digest.hex())

    def holds(self, channel: Channel, purpose: str) -> bool:
        return hmac.compare_digest(self.proof, Proof.of(channel, purpose).proof)


LOCATE, UNPAIR, COPY = "enquiry", "unpair", "copy"
"""The purposes of a `Proof`."""


def replacing(code: str) -> str:
    """The purpose of a proof at pairing. Another cloud that is shown it cannot use it."""
    return f"replace with {code}"


class PairingRequest(Message):
    # Later formats may say more, and must still get as far as being told to upgrade.
    model_config = ConfigDict(extra="ignore")

    code: Annotated[str, Field(max_length=100, repr=False)]
    format: int
    needs_tls: bool = False
    """The hub will not use a broker without TLS, so the code should not be spent on one."""
    allow_plain_text: bool = False
    """Whether the hub accepts a broker on another machine without TLS."""
    name: Label | None = None
    former: Proof | None = None
    """The identity that this pairing replaces."""


class CopyRequest(Proof):
    """A hub that shares its id with another asks for one of its own."""

    nonce: Annotated[Id, Field(repr=False)]
    """The same when it asks again, so that a lost reply makes no second copy."""
    position: Label
    """Its last acknowledged batch."""


class BrokerAddress(Message):
    """How hubs reach the broker."""

    mqtt_host: Annotated[str, Field(pattern="^[!-~]{0,255}$")] = ""
    """Empty for the host of the cloud's own URL."""
    mqtt_port: Annotated[int, Field(gt=0, lt=2**16)]
    mqtt_tls: bool = False
    mqtt_path: Annotated[str, Field(pattern="^/[!-~]{0,255}$")] | None = None
    """Given for MQTT over WebSockets."""
    mqtt_ca: Annotated[str | None, Field(repr=False)] = None
    """The PEM certificates of the broker's private CA, trusted beside those for the cloud."""

    @property
    def broker(self) -> "BrokerAddress":
        """The address alone, out of a grant or a pairing."""
        return BrokerAddress(**{name: getattr(self, name) for name in BrokerAddress.model_fields})

    @property
    def broker_url(self) -> str:
        scheme = ("ws" if self.mqtt_path else "mqtt") + ("s" if self.mqtt_tls else "")
        host = f"[{self.mqtt_host}]" if ":" in self.mqtt_host else self.mqtt_host
        return f"{scheme}://{host}:{self.mqtt_port}{self.mqtt_path or ''}"


class Grant(BrokerAddress):
    """What a pairing code buys. The hub's id is also its user name at the broker."""

    account: Id
    hub: Id
    name: Label = ""
    """As it was then: the hub is not told when it is renamed."""
    password: Annotated[str, Field(repr=False)]
    key: Annotated[bytes, Field(min_length=KEY_BYTES, max_length=KEY_BYTES, repr=False)]

    @property
    def channel(self) -> Channel:
        return Channel(self.hub, self.key)

    def at(self, broker: BrokerAddress) -> Self:
        """A copy with this broker's address, and the password derived from the hub's key."""
        return self.model_copy(update={**dict(broker), "password": broker_password(self.channel)})


class Pairing(Grant):
    url: str
    ca: Annotated[str | None, Field(repr=False)] = None
    """The PEM certificates to trust instead of the system's."""
    allow_plain_text: bool = False

    @classmethod
    def load(cls, store: Store) -> Self | None:
        kept = store.meta(_PAIRING)
        return cls.model_validate_json(kept) if kept else None

    def save(self, store: Store) -> None:
        store.set_meta(_PAIRING, self.model_dump_json())
        store.drop_meta(_FORMER)

    @classmethod
    def latest(cls, store: Store) -> Self | None:
        """The present pairing, or else the one that was put aside."""
        kept = store.meta(_PAIRING) or store.meta(_FORMER)
        return cls.model_validate_json(kept) if kept else None

    def put_aside(self, store: Store) -> None:
        """Stop using it. The next pairing needs it, to replace it in the cloud."""
        store.set_meta(_FORMER, self.model_dump_json())
        store.drop_meta(_PAIRING)
