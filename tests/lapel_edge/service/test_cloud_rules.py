"""Limits, health, mutes and thumbnails, between a hub and a real cloud."""

import io
import json
import re
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from PIL import Image
from typer.testing import CliRunner

from lapel import Sighting
from lapel.store.intervals import Interval, IntervalKind
from lapel.sync.quota import Limits
from lapel_bridge import Audio
from lapel_cloud.cli import hubs, limits
from lapel_cloud.service.manager import running_cloud
from lapel_edge import uplink
from lapel_edge.pipeline.worker import PipelineWorker
from lapel_edge.service.cloud_mutes import LONGEST_WAIT, MuteWait
from tests.lapel_edge.service.test_run import lapel, lapel_json
from tests.support.clouds import join, rest
from tests.support.hubs import hum, moment
from tests.support.replicas import turn

THEN = datetime(2026, 3, 2, 12, tzinfo=UTC)


@pytest.fixture
def cloud(tmp_path):
    with running_cloud(tmp_path / "cloud") as cloud:
        yield cloud


@pytest.fixture
def api(cloud, memory):
    with rest(cloud.url, join(cloud, memory, "ana")) as api:
        yield api


def operate(cloud, module, *arguments):
    arguments = [*arguments, "--data", str(cloud.directory.data), "--json"]
    return json.loads(CliRunner().invoke(module.app, arguments, catch_exceptions=False).stdout)


def test_a_full_account_is_refused_clearly_until_its_limit_is_raised(cloud, api, memory):
    replica = cloud.directory.memory("ana")
    replica.store.put(turn("x" * 1_000_000))
    assert operate(cloud, limits, "limit", "ana", "--megabytes", "1")["bytes_used"] > 1_000_000
    (said,) = memory.add("Lovely weather")
    with pytest.raises(uplink.HeldBackError, match=r"size limit of 1 MB.*lapel cloud limit"):
        uplink.sync(memory)
    assert "size limit" in lapel_json("status")["sync_held_back"]
    assert operate(cloud, hubs, "hubs")[0]["health"]["pending"] == uplink.pending(memory) > 0
    assert operate(cloud, limits, "limit", "ana", "--reset")["megabytes"] == Limits().megabytes
    uplink.sync(memory)
    assert replica.get(said.id) and uplink.held_back(memory) is None


def test_a_hub_over_its_rate_waits_and_goes_on(cloud, api, memory, caplog):
    replica = cloud.directory.memory("ana")
    Limits(records_a_minute=120).save(replica.store)
    with memory.store.transaction():
        for number in range(121):
            memory.store.put(turn(f"Turn {number}"))
    assert uplink.sync(memory).sent == sum(replica.counts().values()) == 121
    assert "rate limit is 120" in caplog.text and uplink.held_back(memory) is None


def test_the_cloud_shows_thumbnails_gaps_and_health_as_a_dry_run_did(cloud, api, memory):
    Image.new("RGB", (32, 24)).save(webp := io.BytesIO(), "WEBP")
    (seen,) = memory.see([Sighting("Pool closed", THEN, thumbnail=webp.getvalue())])
    gap = Interval(THEN - timedelta(hours=1), THEN, "pin", "out of reach")
    memory.store.intervals.add(IntervalKind.MISSED, gap)
    memory.store.set_meta("last_backup", THEN.isoformat())
    uplink.sync(memory)
    assert api.get(f"/memories/{seen.id}/thumbnail").status_code == 404
    lapel("config", "set", "sync.thumbnails", "true")
    shown = lapel("sync", "--dry-run").stdout
    assert "with its thumbnail" in shown and "last backup 2026-03-0" in shown
    uplink.sync(memory)

    assert [each["reason"] for each in api.get("/gaps").json()["items"]] == ["out of reach"]
    assert operate(cloud, hubs, "hubs")[0]["health"]["last_backup"] == THEN.isoformat()
    with httpx.Client(base_url=cloud.url, follow_redirects=True, trust_env=False) as browser:
        browser.get(cloud.login_link("ana"))
        page = browser.get("/episodic").text
        (path,) = re.findall(r'src="(/memories/[^"]+)', page)
        assert browser.get(path).content == api.get(path).content == webp.getvalue()
    assert "pin: out of reach" in page


def waiting_worker(hub):
    hub.feed().put_recorded(Audio(moment(-3600), hum(4)))
    hub.feed().commit()
    return PipelineWorker(hub.context, MuteWait(hub.context, hub.syncer).free)


def test_stored_audio_waits_for_the_clouds_mutes(cloud, api, hub):
    hub.syncer.tick()
    range = {"since": moment(-3601).isoformat(), "until": moment(-3597).isoformat()}
    assert api.post("/mutes", json=range).status_code == 201
    assert api.post("/mutes", json=range | {"until": "2026-03-02T12:00"}).status_code == 400
    worker = waiting_worker(hub)
    assert not worker.step()
    hub.syncer.tick()
    assert hub.seconds_spooled() == 1 and worker.step()
    assert operate(cloud, hubs, "hubs")[0]["health"]["backlog_seconds"] == 4
    uplink.sync(hub.memory)
    assert len(api.get("/gaps").json()["items"]) == 1
    operate(cloud, limits, "unmute", "ana", "--since", range["since"], "--until", range["until"])
    uplink.sync(hub.memory)
    assert not hub.memory.store.intervals.within(IntervalKind.MUTED)


def test_it_does_not_wait_long_for_a_cloud_that_is_away(hub, tmp_path):
    with running_cloud(tmp_path / "cloud") as cloud:
        join(cloud, hub.memory, "ana")
    worker = waiting_worker(hub)
    assert not worker.step()
    hub.syncer.tick()
    assert hub.syncer.error and not worker.step()
    hub.machine.uptime += LONGEST_WAIT
    assert worker.step()
