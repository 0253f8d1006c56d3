"""TLS between a real hub and a real cloud, on loopback."""

import random
import socket
import ssl
import time

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption

from lapel import InputError, SyncError
from lapel_cloud.service.manager import running_cloud
from lapel_edge import uplink
from lapel_edge.uplink import pairing_client
from lapel_edge.uplink.link import Link, RefusedError
from lapel_web.server.tls import Tls
from tests.support.certificates import Authority
from tests.support.clouds import WAIT, join
from tests.support.replicas import turn


@pytest.fixture
def ca(tmp_path):
    return Authority(tmp_path / "ca")


@pytest.fixture
def secure(data, ca):
    with running_cloud(data, tls=Tls.load(*ca.issue())) as cloud:
        cloud.directory.add_account("ana")
        yield cloud


@pytest.fixture
def far_away(monkeypatch):
    """The hub takes the test's own cloud for one on another machine."""
    monkeypatch.setattr(pairing_client, "is_loopback", lambda host: False)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "*")


def test_a_hub_pairs_syncs_and_is_revoked_over_tls(secure, memory, ca, far_away, caplog):
    noise = random.Random(1)
    said = turn("".join(chr(noise.randrange(0x20000, 0x2A000)) for _ in range(100_000)))
    memory.store.put(said)
    pairing = uplink.pair(memory, secure.url, secure.directory.invite("ana"), ca=ca.file)
    ca.file.unlink()
    with socket.create_connection(("127.0.0.1", secure.mqtt_port)):  # it never shakes hands
        uplink.sync(memory)
    assert secure.directory.memory("ana").get(said.id).text == said.text

    trust = ssl.create_default_context(cadata=pairing.ca)
    login = httpx.get(secure.login_link("ana"), verify=trust, trust_env=False)
    assert "Secure" in login.headers["set-cookie"]
    plain, kept = pairing.model_copy(update={"mqtt_tls": False}), []
    with Link(plain, WAIT, kept.append):
        assert kept == [pairing]
    elsewhere = plain.model_copy(update={"url": secure.url.replace("https", "http")})
    with pytest.raises(SyncError, match="now has TLS"), Link(elsewhere, WAIT):
        pass
    with Link(pairing, WAIT) as link, pytest.raises(RefusedError):
        secure.directory.hubs.revoke(pairing.hub)
        link.receive(time.monotonic() + WAIT)
    assert not any(record.exc_info for record in caplog.records)


@pytest.mark.parametrize(
    ("flaw", "reason"),
    [
        ({"name": x509.DNSName("cloud.example")}, "mismatch"),
        ({"days": -1}, "expired"),
        ({}, "issuer"),
    ],
)
def test_a_wrong_certificate_stops_pairing_and_sync(data, memory, ca, tmp_path, flaw, reason):
    with running_cloud(data, tls=Tls.load(*ca.issue())) as first:
        first.directory.add_account("ana")
        uplink.pair(memory, first.url, first.directory.invite("ana"), ca=ca.file)
    tls = Tls.load(*(ca if flaw else Authority(tmp_path / "other")).issue(**flaw))
    with running_cloud(data, mqtt_port=first.mqtt_port, tls=tls) as cloud:
        url = f"https://127.0.0.1:{httpx.URL(cloud.url).port}"
        with pytest.raises(SyncError, match=f"not trusted.*{reason}"):
            uplink.pair(memory, url, cloud.directory.invite("ana"), ca=ca.file)
        with pytest.raises(SyncError, match=f"not trusted.*{reason}"):
            uplink.sync(memory)


def test_without_its_own_ca_a_hub_trusts_the_systems(secure, memory, ca, monkeypatch):
    code = secure.directory.invite("ana")
    with pytest.raises(SyncError, match="--ca"):
        uplink.pair(memory, secure.url, code)
    with pytest.raises(SyncError, match="https://"):
        uplink.pair(memory, secure.url.replace("https", "http"), code)
    monkeypatch.setenv("SSL_CERT_FILE", str(ca.file))
    assert uplink.pair(memory, secure.url, code).ca is None
    assert uplink.sync(memory).sent == 0


def test_plain_text_off_loopback_needs_the_hubs_flag(cloud, memory, far_away):
    cloud.directory.add_account("ana")
    code = cloud.directory.invite("ana")
    with pytest.raises(InputError, match="--allow-plain-text"):
        uplink.pair(memory, cloud.url, code)
    behind_a_proxy = {"code": code, "format": pairing_client.FORMAT, "needs_tls": True}
    refusal = httpx.post(cloud.url + pairing_client.PAIR_PATH, json=behind_a_proxy, trust_env=False)
    assert "broker has no TLS" in refusal.text
    assert not uplink.pair(memory, cloud.url, code, allow_plain_text=True).mqtt_tls


def test_a_pairing_that_was_kept_before_tls_still_syncs(cloud, memory):
    join(cloud, memory, "ana")
    then = {"account", "hub", "password", "key", "mqtt_port", "url", "mqtt_host"}
    memory.store.set_meta("pairing", uplink.pairing(memory).model_dump_json(include=then))
    memory.store.put(turn("The ladder is in the shed"))
    assert uplink.sync(memory).sent == 1


def test_unusable_files_are_named(cloud, memory, ca, tmp_path):
    cert, key = ca.issue()
    locked = Authority(tmp_path / "other").issue(encryption=BestAvailableEncryption(b"word"))
    for files, message in [
        ((cert, None), "both"),
        ((cert, tmp_path / "gone.pem"), "Cannot read .*gone.pem"),
        ((key, cert), "no PEM certificate"),
        ((cert, cert), "not a usable PEM key"),
        ((ca.file, key), "not a usable PEM key"),
        (locked, "passphrase"),
    ]:
        with pytest.raises(InputError, match=message):
            Tls.load(*files)
    for file, message in (key, "no PEM"), (tmp_path, "Cannot read"), (ca.file, "https://"):
        with pytest.raises(InputError, match=message):
            uplink.pair(memory, cloud.url, "AAAA", ca=file)
