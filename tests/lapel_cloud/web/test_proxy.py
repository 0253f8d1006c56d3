"""The cloud behind a real nginx, which ends TLS with a private CA."""

import random
import socket
import ssl
import time
from contextlib import ExitStack, closing, suppress

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from lapel import SyncError
from lapel.sync import FORMAT, PAIR_PATH, Direction, HubSide
from lapel_cloud.accounts.hubs import WRONG_CODES
from lapel_cloud.mqtt.connect_check import CONNECT_BYTES, MAX_PACKET_BYTES
from lapel_cloud.service.manager import running_cloud
from lapel_edge import uplink
from lapel_edge.uplink.link import Link, RefusedError
from tests.support.brokers import PASSWORD
from tests.support.certificates import Authority
from tests.support.clouds import WAIT, Mqtt, Wiretap, free_port, join, until
from tests.support.proxies import has_nginx, running_nginx
from tests.support.replicas import turn


@pytest.fixture
def ca(tmp_path):
    return Authority(tmp_path / "ca")


@pytest.fixture
def ports():
    return {"port": free_port(), "public_url": f"https://127.0.0.1:{free_port()}"}


@pytest.fixture
def nginx(tmp_path, ca, ports, unavailable):
    if not has_nginx():
        unavailable("nginx 1.19.5 or later is not installed")
    public = httpx.URL(ports["public_url"]).port
    with running_nginx(tmp_path / "nginx", public, ports["port"], ca.issue()) as proxy:
        yield proxy


@pytest.fixture(params=["embedded", "mosquitto"])
def broker(request):
    return request.getfixturevalue("mosquitto").url if request.param == "mosquitto" else None


def paired(cloud, memory, ca):
    cloud.directory.add_account("ana")
    return uplink.pair(memory, cloud.url, cloud.directory.invite("ana"), ca=ca.file)


def client(ca, source="127.0.0.1"):
    trust = ssl.create_default_context(cafile=ca.file)
    transport = httpx.HTTPTransport(verify=trust, local_address=source)
    return httpx.Client(transport=transport, timeout=WAIT, trust_env=False)


class WebMqtt(Mqtt):
    """The same packets, over a WebSocket to the cloud's own port."""

    def __init__(self, port, path="/mqtt"):
        self.socket = self._file = self
        self._unread = b""
        address = f"ws://127.0.0.1:{port}{path}"
        sock = socket.create_connection(("127.0.0.1", port))
        self._web = connect(address, sock=sock, subprotocols=["mqtt"], open_timeout=WAIT)

    def close(self):
        self._web.close()

    def sendall(self, data):
        for part in data[:1], data[1:]:
            self._web.send(part)

    def read(self, count):
        with suppress(ConnectionClosed):
            while len(self._unread) < count:
                self._unread += self._web.recv(WAIT)
        data, self._unread = self._unread[:count], self._unread[count:]
        return data


def test_a_hub_pairs_syncs_and_is_revoked_on_one_port(
    data, memory, nginx, ports, ca, broker, caplog
):
    noise = random.Random(1)
    said = turn("".join(chr(noise.randrange(0x20000, 0x2A000)) for _ in range(100_000)))
    memory.store.put(said)
    with running_cloud(data, broker=broker, **ports) as cloud, client(ca) as browser:
        pairing, replica = paired(cloud, memory, ca), cloud.directory.memory("ana")
        assert pairing.broker_url == f"wss://127.0.0.1:{nginx.port}/mqtt"
        replica.store.put(written := turn(said.text[::-1]))
        uplink.sync(memory)
        assert replica.get(said.id).text == said.text
        assert memory.get(written.id).text == written.text

        assert cloud.directory.url == ports["public_url"]
        assert "Secure" in browser.get(cloud.login_link("ana")).headers["set-cookie"]
        assert browser.get(cloud.url).status_code == 200

        with Link(pairing, WAIT) as link, pytest.raises(RefusedError):
            cloud.directory.hubs.revoke(pairing.hub)
            link.receive(time.monotonic() + WAIT)
    assert not any(record.exc_info for record in caplog.records)


def test_a_batch_outlasts_a_restart_behind_the_proxy(data, memory, nginx, ports, ca):
    with ExitStack() as stack:
        with running_cloud(data, **ports) as cloud:
            link = stack.enter_context(Link(pairing := paired(cloud, memory, ca), WAIT))
        with pytest.raises(SyncError, match="is down"):
            uplink.pair(memory, cloud.url, "AAAA", ca=ca.file)
        hub = HubSide(memory.store, pairing)
        link.send(hub.request())
        assert link.receive(time.monotonic() + 0.3) is None
        with running_cloud(data, **ports):
            assert hub.receive(link.receive(time.monotonic() + WAIT))


def test_a_batch_larger_than_the_sockets_buffers_crosses_a_websocket(data, memory, ports):
    url, tap = f"http://127.0.0.1:{ports['port']}", Wiretap()
    batch = random.Random(1).randbytes(6 * 1024 * 1024)
    with running_cloud(data, port=ports["port"], public_url=url, tap=tap) as cloud:
        join(cloud, memory, "ana")
        with Link(uplink.pairing(memory), WAIT) as link:
            link.send(batch)
            until(lambda: tap)
    assert tap[0][1] == batch


def test_wrong_codes_count_against_the_client_that_only_the_proxy_may_name(data, nginx, ports, ca):
    def is_limited_alone(source, url):
        with client(ca, source) as hub:
            for n in range(WRONG_CODES + 1):
                claim = {"X-Forwarded-For": f"192.0.2.{n}"}
                wrong = {"code": "wrong", "format": FORMAT}
                status = hub.post(url + PAIR_PATH, json=wrong, headers=claim).status_code
                assert status == (403 if n < WRONG_CODES else 429)

    with running_cloud(data, **ports) as cloud:
        is_limited_alone("127.0.0.2", cloud.url)
        is_limited_alone("127.0.0.3", cloud.url)
        is_limited_alone("127.0.0.4", f"http://127.0.0.1:{cloud.port}")


def test_the_brokers_guards_hold_over_websockets(data, ports, broker):
    with running_cloud(data, broker=broker, **ports) as cloud, ExitStack() as stack:

        def opened():
            return stack.enter_context(closing(WebMqtt(cloud.port)))

        cloud.directory.add_account("ana")
        application = {"code": cloud.directory.invite("ana"), "format": FORMAT}
        url = f"http://127.0.0.1:{cloud.port}{PAIR_PATH}"
        grant = httpx.post(url, json=application, trust_env=False).json()
        login = grant["hub"], grant["password"]

        assert opened().connect(grant["hub"], "wrong") == opened().connect("admin", PASSWORD) == 5
        assert opened().connect(*login, will="lapel/all/down") == 5
        assert opened().connect(*login, clean=False) == 5
        assert opened().connect(*login, client="another") == 2
        with pytest.raises(InvalidStatus):
            WebMqtt(cloud.port, "/static/x")
        (stranger := opened()).send(0x10, b"", length=CONNECT_BYTES + 1)
        assert stranger.packet() is None

        hub = opened()
        assert hub.connect(*login) == 0
        assert hub.subscribe(Direction.DOWN.topic(grant["hub"])) and not hub.subscribe("#")
        hub.send(0x30, b"", length=MAX_PACKET_BYTES + 1)
        assert hub.packet() is None
