"""`lapel run` as a process of its own, beside the other commands."""

import json
import signal
import ssl
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import httpx
import pytest

from lapel_bridge import Audio
from lapel_edge.devices import Device, DeviceError, registry
from lapel_edge.devices.registry import DeviceEntry
from lapel_edge.service.hub import running_hub
from lapel_edge.spool.status import capture_status
from lapel_web.server.tls import Tls
from tests.support.certificates import Authority
from tests.support.forensics import files_under
from tests.support.hubs import Machine, hum, moment, recording, said

LAPEL = [sys.executable, "-m", "lapel_edge"]


def lapel(*arguments):
    return subprocess.run([*LAPEL, *arguments], capture_output=True, text=True, timeout=120)


def lapel_json(*arguments):
    result = lapel(*arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


@contextmanager
def hub_process(log):
    with log.open("a") as errors:
        command = [*LAPEL, "run", "--port", "0"]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True)
    with process:
        try:
            yield process, process.stdout.readline().split()[4].rstrip(".")
        finally:
            process.kill()


def test_what_was_accepted_outlives_kill_9_and_a_second_hub_is_refused(memory, home, tmp_path):
    log = tmp_path / "log"
    headers = {"Authorization": f"Bearer {lapel_json('token')['token']}"}
    with hub_process(log) as (process, url):
        reply = httpx.post(
            f"{url}/api/v1/audio?sample_rate=16000", content=recording("evening"), headers=headers
        )
        process.kill()
    assert reply.status_code == 202
    # Only the spool: closing a file of the store would drop this process's locks on it.
    (spooled,) = files_under(home / "spool").values()
    assert recording("evening")[50_000:50_032] not in spooled
    status = lapel_json("status")
    assert not status["running"]
    assert status["backlog_seconds"] == pytest.approx(len(recording("evening")) / 32000, abs=0.01)

    with hub_process(log) as (process, url):
        second = lapel("run", "--port", "0")
        assert second.returncode == 1 and "already running" in second.stderr
        memory.add("The spare key is under the blue pot")
        found = httpx.get(f"{url}/api/v1/search?q=spare+key", headers=headers)
        assert "blue pot" in found.text
        eventually(lambda: not capture_status(memory).backlog.seconds)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    assert said(memory).count("chicago") == 1
    assert "chicago" not in log.read_text().lower()


def test_forgetting_a_range_reaches_what_is_not_in_memory_yet(hub):
    hub.play(hum(10))
    since, until = (moment(seconds).isoformat() for seconds in (2, 6))
    assert lapel_json("forget", "--since", since, "--until", until, "--yes")["erased"] == []
    assert hub.seconds_spooled() == 6


def test_it_serves_over_tls(memory, tmp_path):
    ca = Authority(tmp_path / "ca")
    with running_hub(memory, port=0, tls=Tls.load(*ca.issue())) as hub:
        trust = ssl.create_default_context(cafile=ca.file)
        assert hub.url.startswith("https://")
        assert httpx.get(f"{hub.url}/healthz", verify=trust, trust_env=False).status_code == 200


def test_devices_come_and_go_and_one_that_fails_stops_no_other(memory, monkeypatch, caplog):
    tries, left = [], threading.Event()

    class Steady(Device):
        def run(self, feed):
            feed.connected()
            feed.save("place", [1, 2])
            feed.report(battery=80)
            feed.put(Audio(feed.now(), hum(1)))
            while feed.wait(1):
                pass
            left.set()

    class Broken(Device):
        def run(self, feed):
            tries.append(feed)
            raise DeviceError("It is unplugged") if len(tries) > 2 else KeyError("a secret")

    monkeypatch.setattr(registry, "device_class", {"steady": Steady, "broken": Broken}.get)
    registry.add(memory, DeviceEntry("cam", "broken"))
    with running_hub(memory, clock=Machine().clock) as hub:
        registry.add(memory, DeviceEntry("pin", "steady"))
        eventually(lambda: capture_status(memory).backlog.seconds == 1)
        eventually(lambda: capture_status(memory).devices[1].health.battery == 80)
        broken, steady = (each.health for each in capture_status(memory).devices)
        assert (broken.state, broken.error) == ("failing", "It is unplugged")
        assert steady.state == "connected"
        assert hub.feed("pin").recall("place") == [1, 2]
        registry.remove(memory, "pin")
        assert memory.store.meta(registry.saved_key("pin", "place")) is None
        assert left.wait(60)
    assert "KeyError" in caplog.text and "secret" not in caplog.text
    assert [each.health.state for each in capture_status(memory).devices] == ["stopped"]
