import json
import logging
from contextlib import closing

import httpx
import pytest

from lapel.sync import Direction
from lapel_cloud.service.logs import start_logging
from lapel_edge import uplink
from tests.support.clouds import Mqtt, join, rest
from tests.support.replicas import turn


def scrape(cloud, token):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.get(f"{cloud.url}/metrics", headers=headers, trust_env=False)


def test_metrics_need_their_own_token_and_count_batches(cloud, memory, caplog):
    memory.store.put(turn("The ladder is in the shed"))
    anas, pairing = join(cloud, memory, 'Ana "B"'), uplink.pairing(memory)
    with closing(Mqtt(cloud.mqtt_port)) as client:
        assert client.connect(pairing.hub, pairing.password) == 0
        client.publish(Direction.UP.topic(pairing.hub), b"rubbish")
        assert client.is_answered()
        uplink.sync(memory)
    assert [record.hub for record in caplog.records if hasattr(record, "hub")] == [pairing.hub]

    assert scrape(cloud, "none").status_code == 401
    earlier, token = (cloud.directory.tokens.renew_for_metrics() for _ in range(2))
    assert scrape(cloud, anas).status_code == scrape(cloud, earlier).status_code == 401
    with rest(cloud.url, token) as api:
        assert api.get("/memories").status_code == 401

    text = scrape(cloud, token).text
    lines = (line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")
    samples = {name: float(value) for name, value in lines}
    hub = rf'{{account="Ana \"B\"",hub="{pairing.hub}"}}'
    assert samples["lapel_ready"] == samples[f"lapel_hub_rejected_batches_total{hub}"] == 1
    assert samples['lapel_batches_total{outcome="rejected"}'] == 1
    assert samples['lapel_batches_total{outcome="committed"}'] >= 1
    assert samples["lapel_batch_seconds_total"] > 0
    assert samples[r'lapel_account_bytes{account="Ana \"B\""}'] > 0
    last_sync = cloud.directory.hubs.get(pairing.hub).last_sync
    assert samples[f"lapel_hub_last_sync_timestamp_seconds{hub}"] == last_sync.timestamp()
    assert "ladder" not in text


@pytest.mark.parametrize("as_json", [False, True])
def test_an_exception_is_logged_without_its_words(as_json, capsys, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(logging.root, "handlers", [])
        start_logging(as_json=as_json)
        try:
            int("The ladder is in the shed")
        except ValueError:
            logging.getLogger("web").exception("It failed\n", extra={"hub": "abc"})
    [line] = capsys.readouterr().err.splitlines()
    assert "ValueError at test_metrics_and_logs.py" in line and "ladder" not in line
    if as_json:
        fields = json.loads(line)
        assert (fields["level"], fields["message"], fields["hub"]) == ("error", "It failed", "abc")
