import random
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from lapel import InputError, Memory, StoreError, SyncError
from lapel.sync import CloudSide
from lapel_cloud.service.manager import running_cloud
from lapel_edge import uplink
from lapel_edge.uplink.connection import MqttConnection
from tests.support.clouds import free_port, join, rest
from tests.support.forensics import files_under, hub_pages
from tests.support.replicas import turn

PASSPORT = "I keep my passport in the desk drawer"


@pytest.fixture
def cloud(tmp_path):
    with running_cloud(tmp_path / "cloud") as cloud:
        yield cloud


@pytest.fixture
def api(cloud, memory):
    memory.add(PASSPORT)
    with rest(cloud.url, join(cloud, memory, "ana")) as api:
        yield api


def texts(memory):
    return {record.id: record.text for record in memory.records() if record.may_sync}


def test_what_was_there_at_pairing_goes_up_and_fills_a_second_hub(cloud, memory, api, tmp_path):
    waiting = uplink.pending(memory)
    assert uplink.sync(memory) == uplink.SyncReport(sent=waiting, received=0)
    assert (waiting, uplink.pending(memory)) == (len(texts(memory)), 0)
    assert {each["id"]: each["text"] for each in api.get("/memories").json()["items"]} == texts(
        memory
    )
    with Memory.open(tmp_path / "second") as second:
        uplink.pair(second, cloud.url + "/", cloud.directory.invite("ana"))
        assert uplink.sync(second) == uplink.SyncReport(sent=0, received=waiting)
        assert texts(second) == texts(memory)
        assert "drawer" in second.search("passport")[0].text


def test_credentials_rest_only_in_the_encrypted_store(cloud, memory, api, home):
    with Memory.open(home) as reopened:
        pairing = uplink.pairing(reopened)
    assert pairing.url == cloud.url and pairing.password not in repr(pairing)
    assert not any(pairing.password.encode() in each for each in files_under(home).values())


def test_a_turn_edited_in_the_cloud_is_derived_from_again(cloud, memory, api):
    uplink.sync(memory)
    [said] = [each for each in memory.records() if not each.sources]
    api.patch(f"/memories/{said.id}", json={"text": "I keep my passport in the safe"})
    assert uplink.sync(memory).received
    assert [each.text for each in memory.records("semantic")] == ["I keep my passport in the safe"]
    assert texts(cloud.directory.memory("ana")) == texts(memory)


@pytest.mark.parametrize("kind", ["semantic", "episodic"])
def test_what_is_deleted_in_the_cloud_leaves_no_trace_on_the_hub(cloud, memory, api, home, kind):
    uplink.sync(memory)
    api.delete(f"/memories/{memory.records(kind)[0].id}").raise_for_status()
    uplink.sync(memory)
    assert b"drawer" not in hub_pages(home)
    assert texts(cloud.directory.memory("ana")) == texts(memory)


def test_making_a_turn_private_takes_it_out_of_the_cloud(memory, api):
    uplink.sync(memory)
    memory.make_private("desk drawer")
    uplink.sync(memory)
    assert api.get("/memories").json()["items"] == []
    assert "drawer" in memory.search("passport")[0].text


def test_the_longest_turn_crosses_the_broker(cloud, memory, api):
    noise = random.Random(1)
    said = turn("".join(chr(noise.randrange(0x20000, 0x2A000)) for _ in range(100_000)))
    memory.store.put(said)
    uplink.sync(memory)
    assert cloud.directory.memory("ana").get(said.id).text == said.text


def test_two_syncs_at_once_send_each_change_once(memory, api, home):
    waiting = uplink.pending(memory)
    with Memory.open(home) as again, ThreadPoolExecutor(3) as pool:
        reports = list(pool.map(uplink.sync, [memory, again, memory]))
    assert sorted(report.sent for report in reports) == [0, 0, waiting]


def test_a_closed_connection_holds_no_socket(memory, api):
    """They would pile up, and the MQTT client fails on a descriptor past 1,023."""
    connection = MqttConnection(uplink.pairing(memory), 30)
    held = [each for each in vars(connection._client).values() if isinstance(each, socket.socket)]
    connection.close()
    assert {each.fileno() for each in held} == {-1}


def test_a_batch_whose_reply_is_lost_is_sent_again(cloud, memory, api, monkeypatch):
    answer = CloudSide.answer

    def commit_then_fail(self, payload):
        answer(self, payload)
        monkeypatch.setattr(CloudSide, "answer", answer)
        raise StoreError("The reply is lost")

    monkeypatch.setattr(CloudSide, "answer", commit_then_fail)
    uplink.sync(memory, timeout=6)
    replica = cloud.directory.memory("ana")
    assert texts(replica) == texts(memory)
    assert {record.version for record in replica.records()} == {1}


def test_a_puback_alone_does_not_empty_the_outbox(memory, api, monkeypatch):
    def fail(self, payload):
        raise StoreError("The disk is full")

    monkeypatch.setattr(CloudSide, "answer", fail)
    with pytest.raises(SyncError, match=r"disk is full|answer"):
        uplink.sync(memory, timeout=1)
    assert uplink.pending(memory) == len(texts(memory))


def test_changes_wait_while_the_cloud_is_down(memory, tmp_path):
    with running_cloud(tmp_path / "cloud") as cloud:
        join(cloud, memory, "ana")
    memory.add(PASSPORT)
    with pytest.raises(SyncError, match="Cannot reach"):
        uplink.sync(memory)
    with (
        running_cloud(tmp_path / "new", mqtt_port=cloud.mqtt_port),
        pytest.raises(SyncError, match="pair it again"),
    ):
        uplink.sync(memory)
    with running_cloud(tmp_path / "cloud", mqtt_port=cloud.mqtt_port) as cloud:
        uplink.sync(memory)
        assert texts(cloud.directory.memory("ana")) == texts(memory) != {}


def test_a_failed_pairing_says_why_and_leaves_the_hub_unpaired(cloud, memory):
    for url, error, message in [
        (cloud.url, SyncError, "wrong, used or expired"),
        (cloud.url + "/elsewhere", SyncError, "check the URL"),
        (f"http://127.0.0.1:{free_port()}", SyncError, "Cannot reach"),
        ("127.0.0.1", InputError, "not a cloud's URL"),
        ("http://127.0.0.1:port", InputError, "not a cloud's URL"),
    ]:
        with pytest.raises(error, match=message):
            uplink.pair(memory, url, "AAAA-AAAA-AAAA")
    assert uplink.pairing(memory) is None
    with pytest.raises(SyncError, match="lapel pair"):
        uplink.sync(memory)
