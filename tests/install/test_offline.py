"""A hub that has its models connects to nothing but what it was told to."""

import json
import os
import socket
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import httpx

from lapel import Memory
from lapel.models.cache import cache_folder
from lapel_cloud.service.manager import running_cloud
from lapel_edge import uplink
from lapel_edge.doctor.speed import view
from lapel_sim.scenario import DAY


def watched(commands, *ports):
    script = Path(__file__).with_name("watched.py")
    command = [sys.executable, script, json.dumps(commands), *map(str, ports)]
    # This process has switched telemetry off, and the hub must do so for itself.
    variables = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables)


def test_a_hub_with_its_models_reaches_only_its_cloud(lapel, home, tmp_path, monkeypatch):
    fetched = lapel("models", "fetch", "--json")
    assert {each["state"] for each in fetched.json} == {"ready"}, fetched.out
    picture, user = tmp_path / "sign.jpg", tmp_path / "user"
    user.mkdir()
    picture.write_bytes(view(1, datetime.now(UTC)).jpeg)
    token = lapel("token", "--json").json["token"]
    commands = [
        ["ingest", str(DAY / "evening.opus"), str(picture)],
        ["ask", "Where has Emily moved to?"],
        ["search", "a sign", "--thorough"],
        ["status"],
        ["sync"],
        ["run", "--port", "0"],
    ]
    with running_cloud(tmp_path / "cloud") as cloud:
        cloud.directory.add_account("ana")
        with Memory.open(home) as memory:
            uplink.pair(memory, cloud.url, cloud.directory.invite("ana"))
        monkeypatch.setenv("LAPEL_MODELS", str(cache_folder()))
        monkeypatch.setenv("HOME", str(user))
        monkeypatch.setenv("XDG_CACHE_HOME", str(user))
        with watched(commands, cloud.broker.mqtt_port) as hub:
            try:
                started = next(line for line in hub.stdout if line.startswith("The hub is at"))
                found = httpx.get(
                    f"{started.split()[4].rstrip('.')}/api/v1/search?q=bakery+Emily",
                    headers={"Authorization": f"Bearer {token}"},
                    timeout=120,
                )
            finally:
                hub.terminate()
            attempts = hub.stdout.readlines()[-1]
    assert "Bakery" in found.text and "Chicago" in found.text
    assert json.loads(attempts) == []
    # No audit hook sees ONNX Runtime's telemetry, but it first saves an id for the machine.
    assert list(user.iterdir()) == []


def test_the_watch_sees_a_download(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as mirror:
        port = mirror.getsockname()[1]
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("LAPEL_MODELS", str(tmp_path / "empty"))
        with watched([["remember", "Hello"]]) as hub:
            attempts = json.loads(hub.stdout.readlines()[-1])
    assert ["socket.connect", "127.0.0.1", port] in attempts
