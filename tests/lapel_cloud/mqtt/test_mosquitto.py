"""The cloud on a real Mosquitto, which starts as `mosquitto_ctrl dynsec init` leaves it."""

import json
import logging
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest

from lapel import InputError, LapelError, SyncError
from lapel.sync import FORMAT, MAX_SEALED_BYTES, PAIR_PATH, Direction, HubSide, Pairing, adopt
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.accounts.hubs import WRONG_CODES
from lapel_cloud.mqtt import worker as working
from lapel_cloud.service.manager import running_cloud, running_worker
from lapel_edge import uplink
from lapel_edge.uplink.link import Link, RefusedError
from tests.lapel_cloud.service.test_alerts import Receiver
from tests.support import refinement as refining
from tests.support.brokers import PASSWORD, running_mosquitto
from tests.support.certificates import Authority
from tests.support.clouds import WAIT, Mqtt, free_port, is_healthy, join, until
from tests.support.replicas import turn


@pytest.fixture
def cloud(data, mosquitto):
    with running_cloud(data, broker=mosquitto.url) as cloud:
        yield cloud


def say(memory, text="The ladder is in the shed"):
    memory.store.put(said := turn(text))
    return said


def may_log_in(port, login):
    with closing(Mqtt(port)) as client:
        return client.connect(login.hub, login.password) == 0


def grant(cloud, name):
    cloud.directory.add_account(name)
    application = {"code": cloud.directory.invite(name), "format": FORMAT}
    return httpx.post(cloud.url + PAIR_PATH, json=application, trust_env=False).json()


def answered(hub, link, seconds):
    deadline = time.monotonic() + seconds
    return any(map(hub.receive, iter(lambda: link.receive(deadline), None)))


def exchange(link, memory):
    """Sends one batch, once. What it returns waits for the reply."""
    hub = HubSide(memory.store, uplink.pairing(memory))
    link.send(hub.request())
    return lambda: answered(hub, link, WAIT)


def test_a_hub_syncs_both_ways_until_another_process_revokes_it(cloud, memory, data, mosquitto):
    said = say(memory)
    join(cloud, memory, "ana")
    pairing, replica = uplink.pairing(memory), cloud.directory.memory("ana")
    assert may_log_in(mosquitto.port, pairing)
    written = say(replica, "The key is under the pot")
    uplink.sync(memory)
    assert replica.get(said.id).text == said.text
    assert memory.get(written.id).text == written.text

    with Link(pairing, WAIT) as link, Directory(data) as elsewhere:
        elsewhere.hubs.revoke(pairing.hub)
        with pytest.raises(RefusedError, match="revoked"):
            link.receive(time.monotonic() + WAIT)
    assert not may_log_in(mosquitto.port, pairing)


def test_a_hub_has_only_its_own_topics(cloud, mosquitto):
    ana, ben = grant(cloud, "ana"), grant(cloud, "ben")
    with ExitStack() as stack:
        hub, admin = (stack.enter_context(closing(Mqtt(mosquitto.port))) for _ in range(2))
        assert hub.connect(ana["hub"], ana["password"]) == admin.connect("admin", PASSWORD) == 0
        assert admin.subscribe("lapel/#")
        others = [direction.topic(ben["hub"]) for direction in Direction]
        for topic in (*others, "#", "lapel/+/down", "$share/x/lapel/+/up", "$SYS/#"):
            assert not hub.subscribe(topic)
        assert hub.subscribe(Direction.DOWN.topic(ana["hub"]))
        for topic in (*others, "lapel/all/down", Direction.DOWN.topic(ana["hub"])):
            hub.publish(topic, b"astray")
        hub.publish(Direction.UP.topic(ana["hub"]), b"its own")
        assert admin.message() == b"its own"


def test_a_code_outlasts_a_broker_that_is_down_or_fails(cloud, memory, mosquitto, monkeypatch):
    cloud.directory.add_account("ana")
    code = cloud.directory.invite("ana")
    assert is_healthy(cloud.url)
    pair = cloud.directory.hubs.pair

    def pair_then_lose_the_broker(*application):
        granted = pair(*application)
        mosquitto.kill()
        return granted

    with monkeypatch.context() as patch:
        patch.setattr(cloud.directory.hubs, "pair", pair_then_lose_the_broker)
        for _ in ("lost in mid-pairing", "down"):
            with pytest.raises(SyncError, match="same code"):
                uplink.pair(memory, cloud.url, code)
    assert not is_healthy(cloud.url) and not cloud.directory.hubs.ids()

    mosquitto.start()
    until(lambda: is_healthy(cloud.url))
    uplink.pair(memory, cloud.url, code)
    used = {"code": code, "format": FORMAT}
    with httpx.Client(base_url=cloud.url, trust_env=False) as client:
        statuses = [client.post(PAIR_PATH, json=used).status_code for _ in range(WRONG_CODES + 1)]
    assert statuses == [403] * WRONG_CODES + [429]


def test_a_batch_outlasts_a_broker_that_comes_back_with_nothing(cloud, memory, mosquitto):
    said = say(memory)
    join(cloud, memory, "ana")
    with Link(uplink.pairing(memory), WAIT) as link:
        mosquitto.kill()
        replied = exchange(link, memory)
        mosquitto.forget()
        mosquitto.start()
        assert replied()
    assert cloud.directory.memory("ana").get(said.id).text == said.text


def test_sync_gives_up_on_a_broker_that_stays_away(cloud, memory, mosquitto, monkeypatch):
    join(cloud, memory, "ana")
    monkeypatch.setattr(working, "answer", lambda *batch: mosquitto.kill())
    with pytest.raises(SyncError, match=r"did not answer|Cannot reach"):
        uplink.sync(memory, timeout=0.5)
    with pytest.raises(SyncError, match=f"Cannot reach .*:{mosquitto.port}"):
        uplink.sync(memory)


def test_a_hub_can_hang_up_on_a_broker_that_has_stopped_reading(cloud, memory, mosquitto):
    join(cloud, memory, "ana")
    link = Link(uplink.pairing(memory), WAIT).__enter__()
    mosquitto.freeze()
    link.send(bytes(MAX_SEALED_BYTES))
    hanging_up = threading.Thread(target=link.__exit__)
    hanging_up.start()
    hanging_up.join(WAIT)
    has_hung_up = not hanging_up.is_alive()
    mosquitto.kill()
    assert has_hung_up


def test_a_batch_outlasts_a_restart_of_postgresql(data, memory, mosquitto, postgres):
    said = say(memory)
    with running_cloud(data, database=postgres.fresh_url(), broker=mosquitto.url) as cloud:
        join(cloud, memory, "ana")
        with Link(uplink.pairing(memory), WAIT) as link:
            postgres.kill()
            try:
                replied = exchange(link, memory)
                assert not is_healthy(cloud.url)
            finally:
                postgres.start()
            assert replied()
        until(lambda: is_healthy(cloud.url))
        assert cloud.directory.memory("ana").get(said.id).text == said.text


def test_a_worker_refines_and_warns(tmp_path, mosquitto):
    with closing(refining.Household(tmp_path)) as house, Receiver() as receiver:
        for hub in house.hubs:
            refining.say(hub, "Ana lives in Porto.")
            house.sync(hub)
        assert len(refining.facts(house.cloud)) == 2
        with Directory(
            house.directory.data, clock=lambda: datetime(2020, 1, 1, tzinfo=UTC)
        ) as then:
            then.hubs.pair(then.invite("ana"), "", 1)
        receiver.timeout = WAIT
        with running_worker(house.directory.data, mosquitto.url, webhook=receiver.url):
            receiver.handle_request()
            until(lambda: len(refining.facts(house.cloud)) == 1 and receiver.taken)
            receiver.server_close()
        assert receiver.taken[0]["account"] == "ana"


def test_workers_share_the_batches(data, memory, mosquitto):
    with (
        running_cloud(data, broker=mosquitto.url, worker=False) as cloud,
        running_worker(data, mosquitto.url) as one,
        running_worker(data, mosquitto.url) as other,
    ):
        join(cloud, memory, "ana")
        with Link(uplink.pairing(memory), WAIT) as link:
            assert all(exchange(link, memory)() for _ in range(4))
        assert [sum(each.worker.outcomes.values()) for each in (one, other)] == [2, 2]


def test_a_killed_workers_batch_goes_to_another(data, memory, mosquitto, monkeypatch):
    port, said = free_port(), say(memory)
    monkeypatch.setenv("LAPEL_CLOUD_BROKER", mosquitto.url)
    lapel = Path(sys.executable).with_name("lapel")
    command = [lapel, "cloud", "worker", "--data", data, "--port", str(port), "--log-json"]
    with ExitStack() as stack:
        cloud = stack.enter_context(running_cloud(data, broker=mosquitto.url, worker=False))
        join(cloud, memory, "ana")
        process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE))
        stack.callback(process.kill)
        url = f"http://127.0.0.1:{port}"
        until(lambda: is_healthy(url))
        token = {"Authorization": f"Bearer {cloud.directory.tokens.renew_for_metrics()}"}
        assert httpx.get(f"{url}/metrics", trust_env=False).status_code == 401
        assert "lapel_ready 1" in httpx.get(f"{url}/metrics", headers=token, trust_env=False).text

        link = stack.enter_context(Link(pairing := uplink.pairing(memory), WAIT))
        link.send(b"rubbish")
        assert json.loads(process.stderr.readline())["hub"] == pairing.hub
        stack.enter_context(running_worker(data, mosquitto.url))
        link.receive(time.monotonic() + 0.3)  # it hears of the new worker now, and not later
        process.send_signal(signal.SIGSTOP)
        for _ in range(2):  # the broker deals in turn, so one of two goes to the frozen worker
            hub = HubSide(memory.store, pairing)
            link.send(hub.request())
            if not answered(hub, link, 1):
                break
        process.kill()
        assert answered(hub, link, WAIT)
        uplink.sync(memory)
        assert cloud.directory.memory("ana").get(said.id).text == said.text


def test_a_hub_follows_its_cloud_from_broker_to_broker(data, memory, mosquitto):
    port, kept = free_port(), []
    with running_cloud(data, port=port) as cloud:
        cloud.directory.add_account("ana")
        # As an earlier release paired it: the cloud has only a hash of this password.
        granted = cloud.directory.hubs.pair(cloud.directory.invite("ana"), "", cloud.mqtt_port)
        pairing = Pairing(**dict(granted) | {"mqtt_host": "127.0.0.1"}, url=cloud.url)
        adopt(memory.store, pairing)
        uplink.sync(memory)
    with running_cloud(data, port=port, broker=mosquitto.url), Link(pairing, WAIT, kept.append):
        assert [each.mqtt_port for each in kept] == [mosquitto.port]
    # Mosquitto still takes the login, but no worker is behind it.
    with running_cloud(data, port=port) as cloud, Link(kept[0], WAIT, kept.append) as link:
        hub = HubSide(memory.store, pairing)
        request = hub.request()
        link.send(request)
        link.send(request)
        assert answered(hub, link, WAIT)
        assert kept[-1].mqtt_port == cloud.mqtt_port


def test_over_tls_a_hub_learns_the_brokers_ca_and_never_falls_back(
    data, memory, mosquitto, tmp_path
):
    port, ca = free_port(), Authority(tmp_path / "ca")
    with running_mosquitto(tmp_path / "secure", tls=ca.issue()) as secure:
        with (
            pytest.raises(LapelError, match=r"not trusted.*--broker-ca"),
            running_cloud(data, broker=secure.url),
        ):
            pass
        with running_cloud(data, port=port, broker=secure.url, broker_ca=ca.file) as cloud:
            join(cloud, memory, "ana")
            say(memory)
            assert uplink.pairing(memory).mqtt_tls and uplink.sync(memory).sent == 1
    with (
        running_cloud(data, port=port, broker=mosquitto.url),
        pytest.raises(RefusedError, match="no TLS"),
    ):
        uplink.sync(memory)


def test_a_cloud_leaves_another_clouds_logins_alone(cloud, memory, mosquitto, tmp_path):
    join(cloud, memory, "ana")
    with running_worker(tmp_path / "wrong", mosquitto.url):
        assert may_log_in(mosquitto.port, uplink.pairing(memory))
        with Link(uplink.pairing(memory), WAIT) as link:
            assert all(exchange(link, memory)() for _ in range(2))


def test_a_broker_that_hubs_could_not_use_safely_does_not_cost_the_code(data, memory, mosquitto):
    elsewhere = {"hub_broker": "mqtt://broker.invalid", "allow_plain_text": True}
    with running_cloud(data, broker=mosquitto.url, **elsewhere) as cloud:
        cloud.directory.add_account("ana")
        code = cloud.directory.invite("ana")
        with pytest.raises(SyncError, match="no TLS"):
            uplink.pair(memory, cloud.url, code)
        pairing = uplink.pair(memory, cloud.url, code, allow_plain_text=True)
    assert pairing.broker_url == "mqtt://broker.invalid:1883"


def test_no_error_or_log_shows_the_password(data, mosquitto, caplog):
    caplog.set_level(logging.DEBUG)
    for url, message in [
        (f"mqtt://admin:hunter2@127.0.0.1:{mosquitto.port}", "refused that user name"),
        ("mqtt://admin:hunter2@broker.invalid", "--allow-plain-text"),
        ("mqtt://admin:hunter2/x@127.0.0.1", "percent-encoded"),
        ("mqtt://admin:hunter2", "USER:PASSWORD@HOST"),
        ("http://admin:hunter2@127.0.0.1", "mqtts://"),
    ]:
        with pytest.raises(LapelError, match=message) as refusal, running_worker(data, url):
            pass
        assert "hunter2" not in str(refusal.value)
    mosquitto.kill()
    with running_cloud(data, broker=mosquitto.url) as cloud:
        assert not is_healthy(cloud.url)
    assert "Cannot reach the broker" in caplog.text
    assert "hunter2" not in caplog.text and "s3cret" not in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"worker": False}, "add --broker"),
        ({"broker": "mqtt://a:b@127.0.0.1", "mqtt_port": 0}, "--hub-broker"),
        ({"hub_broker": "mqtts://a:b@broker.invalid"}, "no login"),
        ({"hub_broker": "ws://broker.invalid/mqtt"}, "plain text"),
        ({"public_url": "https://lapel.invalid/lapel"}, "cannot have a path"),
        ({"public_url": "lapel.invalid"}, "such as https://"),
        ({"public_url": "http://lapel.invalid"}, "plain text"),
        ({"webhook": "hooks.invalid"}, "webhook must be"),
        ({"webhook": "http://hooks.invalid"}, "notices would cross the network in plain text"),
        ({"trusted_proxies": ["*"]}, "an address or a network"),
    ],
)
def test_options_that_cannot_work_are_refused_before_anything_is_made(data, options, message):
    with pytest.raises(InputError, match=message), running_cloud(data, **options):
        pass
    assert not data.exists()
