"""The embedded broker, on loopback, with each defect of stock amqtt in turn."""

import socket
from contextlib import suppress

import pytest

from lapel.sync import Direction, Stamp, SyncRequest
from lapel_cloud.mqtt import connect_check
from lapel_cloud.mqtt.acl import MANAGER
from lapel_cloud.mqtt.connect_check import MAX_PACKET_BYTES
from tests.support.clouds import Mqtt

UP, DOWN = Direction.UP.topic, Direction.DOWN.topic


def paired(cloud, name):
    cloud.directory.add_account(name)
    return cloud.directory.hubs.pair(cloud.directory.invite(name), "test", cloud.mqtt_port)


@pytest.fixture
def ana(cloud):
    return paired(cloud, "ana")


@pytest.fixture
def ben(cloud):
    return paired(cloud, "ben")


@pytest.fixture
def dial(cloud):
    clients = []

    def dial(grant=None, **options):
        clients.append(client := Mqtt(cloud.mqtt_port))
        if grant:
            assert client.connect(grant.hub, grant.password, **options) == 0
            assert client.subscribe(DOWN(grant.hub))
        return client

    yield dial
    for client in clients:
        client.close()


def request(grant):
    return grant.channel.seal(Direction.UP, Stamp(bytes(8), 1), SyncRequest().encode())


def syncs(client, grant):
    client.publish(UP(grant.hub), request(grant))
    return b"committed" in grant.channel.open(Direction.DOWN, client.message())[1]


def test_only_a_hubs_own_password_logs_in(dial, ana, ben):
    for user, password in (ana.hub, ben.password), (ana.hub, ""), (MANAGER, ""), ("x", "y"):
        client = dial()
        assert client.connect(user, password) != 0
        assert client.packet() is None


def test_a_hub_neither_hears_nor_speaks_on_anothers_topics(dial, ana, ben, wiretap):
    anas, bens = dial(ana), dial(ben)
    for topic in ("#", "lapel/#", "lapel/+/down", "$SYS/#", DOWN(ana.hub), UP(ana.hub)):
        assert not bens.subscribe(topic)
    bens.publish(DOWN(ana.hub), b"forged")
    bens.publish(UP(ana.hub), request(ana))
    assert syncs(bens, ben) and syncs(anas, ana)
    assert bens.is_answered()
    assert [topic for topic, _ in wiretap] == [t(g.hub) for g in (ben, ana) for t in (UP, DOWN)]


def test_one_hubs_batch_is_not_taken_on_anothers_topic(cloud, dial, ana, ben):
    bens = dial(ben)
    for payload in request(ana), b"", b"rubbish" * 100:
        bens.publish(UP(ben.hub), payload)
    assert syncs(bens, ben)
    assert cloud.directory.hubs.get(ben.hub).rejected == 3
    assert cloud.directory.hubs.get(ana.hub).last_sync is None


def test_a_will_is_refused(dial, ana, ben):
    anas = dial(ana)
    assert dial().connect(ben.hub, ben.password, will=DOWN(ana.hub)) != 0
    assert syncs(anas, ana)


def test_a_retained_message_reaches_nobody_later(dial, ana, ben):
    anas = dial(ana)
    anas.publish(UP(ana.hub), request(ana), retain=True)
    anas.message()
    assert syncs(dial(ben), ben)


def test_no_other_login_can_cut_off_a_live_client(dial, ana, ben):
    anas = dial(ana)
    assert dial().connect(ana.hub, "wrong") != 0
    assert dial().connect(ben.hub, ben.password, client=ana.hub) != 0
    assert syncs(anas, ana)


def test_sessions_are_clean_and_a_reconnected_client_hears(dial, ana):
    assert dial().connect(ana.hub, ana.password, clean=False) != 0
    first, second = dial(ana), dial(ana)
    assert first.packet() is None
    assert syncs(second, ana)
    second.close()
    assert syncs(dial(ana), ana)


def test_a_silent_client_is_dropped(dial, ana, monkeypatch):
    monkeypatch.setattr(connect_check, "CONNECT_SECONDS", 1)
    before_login, after_login = dial(), dial(ana, keepalive=1)
    assert before_login.packet() is after_login.packet() is None


def test_an_oversized_packet_is_refused_before_it_is_read(dial, ana, monkeypatch):
    monkeypatch.setattr(connect_check, "CONNECT_SECONDS", 600)
    before_login, after_login = dial(), dial(ana)
    before_login.send(0x10, b"", length=connect_check.CONNECT_BYTES + 1)
    after_login.send(0x30, b"", length=MAX_PACKET_BYTES + 1)
    assert before_login.packet() is after_login.packet() is None


@pytest.mark.parametrize("logged_in", [False, True])
def test_a_malformed_packet_disturbs_nobody_else(dial, ana, ben, logged_in, caplog):
    anas = dial(ana)
    for kind, body in [
        (0x10, b""),
        (0x10, b"\0\4MQTT\4\xc2\0\0\xff\xff"),
        (0x30, b"\xff\xffshort"),
        (0x30, b"\0\1#"),
        (0xF0, b""),
    ]:
        client = dial(ben if logged_in else None)
        client.send(kind, body)
        with suppress(OSError):  # the broker may have hung up already
            client.socket.shutdown(socket.SHUT_WR)
        assert list(iter(client.packet, None)) in ([], [(0x20, b"\0\5")])
    assert syncs(anas, ana) and syncs(dial(ben), ben)
    assert not any(record.exc_info for record in caplog.records)
