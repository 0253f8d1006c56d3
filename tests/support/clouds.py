"""Clients of a real cloud, and a record of what crosses its broker."""

import socket
import struct
import time

import httpx

from lapel.sync import Direction
from lapel.sync.pairing import SEND_AGAIN
from lapel_edge import uplink

WAIT = 20


def join(cloud, memory, name):
    """Make an account and pair the hub with it. Returns the account's API token."""
    token = cloud.directory.add_account(name)
    uplink.pair(memory, cloud.url, cloud.directory.invite(name))
    return token


def rest(url, token):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=f"{url}/api/v1", headers=headers, timeout=WAIT, trust_env=False)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def until(condition):
    """Waits for what happens in the background."""
    deadline = time.monotonic() + WAIT
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def is_healthy(url):
    try:
        return httpx.get(f"{url}/healthz", timeout=WAIT, trust_env=False).status_code == 200
    except httpx.ConnectError:
        return False


class Wiretap(list):
    """Pass it to `running_cloud` as `tap`. It holds each batch's topic and payload."""

    def __call__(self, topic, payload):
        if payload != SEND_AGAIN:
            self.append((topic, payload))

    def decrypted(self, pairing):
        """The JSON of every batch to or from one hub."""
        return [
            pairing.channel.open(direction, payload)[1].decode()
            for topic, payload in self
            for direction in Direction
            if topic == direction.topic(pairing.hub)
        ]


def _string(text):
    return struct.pack(">H", len(text.encode())) + text.encode()


class Mqtt:
    """MQTT 3.1.1 by hand, since a library would not stay silent or send a bad packet."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=WAIT)
        self._file = self.socket.makefile("rb")

    def close(self):
        self._file.close()
        self.socket.close()

    def connect(self, user, password, *, client=None, clean=True, will=None, keepalive=60):
        """Returns the CONNACK's code, which is 0 for success."""
        flags = 0xC0 | clean << 1 | bool(will) << 2
        strings = [client or user, *([will, "last words"] if will else []), user, password]
        head = _string("MQTT") + struct.pack(">BBH", 4, flags, keepalive)
        self.send(0x10, head + b"".join(map(_string, strings)))
        return self.packet()[1][1]

    def subscribe(self, topic):
        self.send(0x82, b"\0\1" + _string(topic) + b"\0")
        kind, body = self.packet()
        assert kind == 0x90
        return body[-1] != 0x80

    def publish(self, topic, payload, *, retain=False):
        self.send(0x30 | retain, _string(topic) + payload)

    def message(self):
        kind, body = self.packet()
        assert kind & 0xF0 == 0x30
        return body[2 + struct.unpack(">H", body[:2])[0] :]

    def is_answered(self):
        """Whether the next thing to arrive is the answer to a ping."""
        self.send(0xC0, b"")
        return self.packet() == (0xD0, b"")

    def send(self, kind, body, length=None):
        length, header = len(body) if length is None else length, bytearray([kind])
        while length > 0x7F:
            header.append(length & 0x7F | 0x80)
            length >>= 7
        self.socket.sendall(header + bytes([length]) + body)

    def packet(self):
        """None once the broker has hung up."""
        try:
            kind = self._file.read(1)
        except ConnectionResetError:
            return None
        if not kind:
            return None
        length, shift = 0, 0
        while (byte := self._file.read(1)[0]) & 0x80:
            length, shift = length | (byte & 0x7F) << shift, shift + 7
        return kind[0], self._file.read(length | byte << shift)
