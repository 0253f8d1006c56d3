"""A running hub and a real cloud."""

import json

import pytest

from lapel import Turn
from lapel_bridge import Audio
from lapel_cloud.service.manager import running_cloud
from lapel_edge import uplink
from lapel_edge.service.hub import running_hub
from lapel_edge.spool.status import capture_status
from tests.lapel_edge.service.test_run import eventually, lapel, lapel_json
from tests.support.clouds import Wiretap, free_port, join
from tests.support.hubs import hum, moment, said


@pytest.fixture
def tap():
    return Wiretap()


@pytest.fixture
def replica(tmp_path, memory, tap):
    with running_cloud(tmp_path / "cloud", tap=tap) as cloud:
        join(cloud, memory, "ana")
        yield cloud.directory.memory("ana")


def after(hub, seconds):
    for _ in range(seconds // 10):
        hub.machine.uptime += 10
        hub.syncer.tick()


def test_a_turn_waits_for_three_more_or_two_minutes(hub, replica):
    hub.memory.add(["Ben lives in Oslo", "Lovely weather", "Yes it is", "Shall we go"])
    after(hub, 110)
    assert said(replica) == "ben lives in oslo"
    assert [fact.text for fact in replica.records("semantic")] == ["Ben lives in Oslo"]
    after(hub, 20)
    assert said(replica) == said(hub.memory)
    assert uplink.pending(hub.memory) == uplink.lag(hub.memory) == 0


def test_a_number_that_is_named_a_secret_afterwards_never_leaves(hub, replica, tap):
    hub.memory.add(Turn("Ben lives at the top, 4821", at=moment(0)))
    assert "4821" in said(hub.memory)
    after(hub, 40)
    hub.memory.add(Turn("That's the door code", at=moment(40)))
    after(hub, 140)
    assert "[vault: door code]" in said(replica)
    texts = [json.loads(batch) for batch in tap.decrypted(uplink.pairing(hub.memory))]
    assert not any("4821" in c["record"]["text"] for each in texts for c in each.get("changes", ()))


def test_it_waits_longer_while_the_next_turn_may_be_in_the_spool(hub, replica):
    hub.memory.add("Lovely weather")
    hub.feed().put_recorded(Audio(moment(-3600), hum(2)))
    hub.feed().commit()
    after(hub, 300)
    assert said(replica) == ""
    hub.drain()
    after(hub, 130)
    assert said(replica) == "lovely weather"


def test_erasures_and_withdrawals_do_not_wait(hub, replica):
    first, second = hub.memory.add(["Ben lives in Oslo", "Mia sells kayaks"])
    uplink.sync(hub.memory)
    hub.memory.forget(first.id)
    hub.memory.make_private(second.id)
    after(hub, 10)
    assert replica.records() == []


def test_the_clouds_changes_come_down_by_themselves(memory, replica):
    (turn,) = memory.add("Ben lives in Oslo")
    uplink.sync(memory)
    replica.forget(turn.id)
    with running_hub(memory):
        eventually(lambda: not memory.records())


def test_a_cloud_that_is_down_is_shown_and_tried_again(hub, tmp_path):
    ports = {"port": free_port(), "mqtt_port": free_port()}
    with running_cloud(tmp_path / "cloud", **ports) as cloud:
        join(cloud, hub.memory, "ana")
    hub.memory.add("Ben lives in Oslo")
    after(hub, 200)
    assert "Cannot reach" in hub.syncer.error
    assert uplink.lag(hub.memory) == 200 and capture_status(hub.memory).sync_error is None
    with running_cloud(tmp_path / "cloud", **ports) as cloud:
        after(hub, 320)
        assert said(cloud.directory.memory("ana")) == "ben lives in oslo"
    assert hub.syncer.error is None


def test_a_dry_run_shows_exactly_what_then_leaves(memory, replica, tap):
    (old,) = memory.add("Mia sells kayaks")
    uplink.sync(memory)
    tap.clear()
    memory.forget(old.id)
    memory.add(["I am allergic to peanuts", "My PIN is 4821", "Ben lives in Oslo"])
    shown = lapel_json("sync", "--dry-run")["changes"]
    assert tap == [] and {change["op"] for change in shown} == {"put", "erase"}
    uplink.sync(memory)
    sent = json.loads(tap.decrypted(uplink.pairing(memory))[0])["changes"]
    assert shown == sent


def test_a_dry_run_works_before_pairing(memory):
    memory.add(["I am allergic to peanuts", "Ben lives in Oslo"])
    shown = lapel("sync", "--dry-run").stdout
    assert "Ben lives in Oslo" in shown and "peanuts" not in shown
