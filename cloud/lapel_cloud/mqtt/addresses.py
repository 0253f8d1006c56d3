"""The addresses that an operator gives: the broker's, the one for hubs, and the public URL."""

import socket
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import SplitResult, unquote, urlsplit

from paho.mqtt.client import Client, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion

from lapel import InputError
from lapel.sync.pairing import BrokerAddress
from lapel.system.loopback import is_loopback
from lapel.system.tls import client_context, read_ca
from lapel.types.records import new_id

MQTT_PATH = "/mqtt"
KEEPALIVE_SECONDS = 10
"""Short, since it is how long the broker takes to notice that a worker's machine has gone."""

_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443, "http": 80, "https": 443}
_WITH_TLS = ("mqtts", "wss", "https")


@dataclass(frozen=True, slots=True)
class BrokerLogin:
    """How the cloud's own processes reach a broker."""

    host: str
    port: int
    user: str
    password: str = field(repr=False)
    tls: bool = False
    ca: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, url: str, ca: Path | None, *, allow_plain_text: bool) -> Self:
        parts = _split(url, "mqtt", "mqtts")
        if not (parts and parts.username and parts.password) or parts.path.strip("/"):
            raise InputError(  # it quotes none of the URL, as any part might be the password
                "--broker takes mqtt:// or mqtts://USER:PASSWORD@HOST:PORT, with any of "
                "/ ? # @ % in the password percent-encoded"
            )
        address = _address(parts)
        if ca and not address.mqtt_tls:
            raise InputError("--broker-ca is for a broker with TLS: use mqtts://")
        _check_plain(address, "the broker's passwords", allow_plain_text)
        login = unquote(parts.username), unquote(parts.password)
        trusted = read_ca(ca) if ca else None
        return cls(address.mqtt_host, address.mqtt_port, *login, address.mqtt_tls, trusted)

    @property
    def address(self) -> BrokerAddress:
        return BrokerAddress(
            mqtt_host=self.host, mqtt_port=self.port, mqtt_tls=self.tls, mqtt_ca=self.ca
        )

    def __str__(self) -> str:
        return self.address.broker_url

    def as_user(self, user: str, password: str) -> Self:
        return replace(self, user=user, password=password)

    def client(self, *, reconnect: bool) -> Client:
        """A client with this login, not yet connected."""
        client = Client(
            CallbackAPIVersion.VERSION2,
            client_id=f"{self.user}-{new_id()}",
            protocol=MQTTv311,
            reconnect_on_failure=reconnect,
        )
        client.username_pw_set(self.user, self.password)
        client.on_socket_open = _send_without_delay
        if self.tls:
            client.tls_set_context(client_context(self.ca))
        return client


def _send_without_delay(client: Client, _: Any, opened: Any) -> None:
    """Turn Nagle off, or a reply could wait for the delayed ACK of the PUBACK before it."""
    opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


@dataclass(frozen=True, slots=True)
class PublicUrl:
    """Where browsers and hubs reach the cloud, through a reverse proxy."""

    url: str
    broker: BrokerAddress

    @classmethod
    def parse(cls, url: str, *, allow_plain_text: bool) -> Self:
        parts = _split(url, "http", "https")
        if not parts or "@" in parts.netloc:
            raise InputError("--public-url takes an address such as https://lapel.example")
        if parts.path.strip("/"):
            raise InputError(
                "--public-url cannot have a path: give the cloud a host name or a port of its own"
            )
        address = _address(parts, MQTT_PATH)
        _check_plain(address, "tokens, keys and memories", allow_plain_text)
        return cls(f"{parts.scheme}://{parts.netloc}", address)


def hub_broker_address(url: str, *, allow_plain_text: bool) -> BrokerAddress:
    parts = _split(url, "mqtt", "mqtts", "ws", "wss")
    websockets = bool(parts and parts.scheme.startswith("ws"))
    if not parts or "@" in parts.netloc or (parts.path.strip("/") and not websockets):
        raise InputError(
            "--hub-broker takes mqtt:// or mqtts://HOST:PORT, or ws:// or wss://HOST:PORT/PATH, "
            "with no login"
        )
    address = _address(parts, (parts.path or MQTT_PATH) if websockets else None)
    _check_plain(address, "the hubs' passwords", allow_plain_text)
    return address


def _split(url: str, *schemes: str) -> SplitResult | None:
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in schemes and parts.port != 0 and not (parts.query or parts.fragment):
            return parts if _address(parts, parts.path or None).mqtt_host else None
    except ValueError:  # also from the host's encoding, and from the address's own checks
        pass
    return None


def _address(parts: SplitResult, path: str | None = None) -> BrokerAddress:
    return BrokerAddress(
        mqtt_host=(parts.hostname or "").encode("idna").decode(),
        mqtt_port=parts.port or _PORTS[parts.scheme],
        mqtt_tls=parts.scheme in _WITH_TLS,
        mqtt_path=path,
    )


def _check_plain(address: BrokerAddress, what: str, allowed: bool) -> None:
    if not (address.mqtt_tls or allowed or is_loopback(address.mqtt_host)):
        raise InputError(
            f"To {address.mqtt_host}, {what} would cross the network in plain text: "
            "use TLS, or add --allow-plain-text if a private network protects them"
        )
