"""What is traded at pairing, and how the hub keeps it."""

from typing import Annotated, Self

from pydantic import ConfigDict, Field

from lapel.keys import KEY_BYTES
from lapel.store import Store
from lapel.sync.envelope import Channel
from lapel.sync.messages import Id, Message

PAIR_PATH = "/api/v1/pair"
PLAIN_BROKER = (
    "The cloud's broker has no TLS: serve it with --cert and --key, "
    "or pair with --allow-plain-text if a VPN protects it"
)

_PAIRING = "pairing"


class Application(Message):
    # Later formats may say more, and must still get as far as being told to upgrade.
    model_config = ConfigDict(extra="ignore")

    code: Annotated[str, Field(max_length=100, repr=False)]
    format: int
    needs_tls: bool = False
    """The hub will not use a broker without TLS, so the code should not be spent on one."""


class Grant(Message):
    """What a pairing code buys. The hub's id is also its user name at the broker."""

    account: Id
    hub: Id
    password: Annotated[str, Field(repr=False)]
    key: Annotated[bytes, Field(min_length=KEY_BYTES, max_length=KEY_BYTES, repr=False)]
    mqtt_port: Annotated[int, Field(gt=0, lt=2**16)]
    mqtt_tls: bool = False

    @property
    def channel(self) -> Channel:
        return Channel(self.hub, self.key)


class Pairing(Grant):
    url: str
    mqtt_host: str
    ca: Annotated[str | None, Field(repr=False)] = None
    """The PEM certificates to trust instead of the system's."""

    @classmethod
    def load(cls, store: Store) -> Self | None:
        kept = store.meta(_PAIRING)
        return cls.model_validate_json(kept) if kept else None

    def save(self, store: Store) -> None:
        store.set_meta(_PAIRING, self.model_dump_json())
