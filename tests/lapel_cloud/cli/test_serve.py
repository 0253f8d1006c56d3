import json
import re
import socket
import subprocess
import sys

import httpx
import pytest
from typer.testing import CliRunner

from lapel import InputError
from lapel_cloud.cli import app
from lapel_cloud.service.manager import running_cloud
from lapel_edge import uplink
from tests.support.clouds import WAIT, Mqtt, rest

LAPEL_CLOUD = [sys.executable, "-c", "from lapel_edge.cli import main; main()", "cloud"]


def ask(command, data):
    result = CliRunner().invoke(app, [command, "ana", "--data", str(data), "--json"])
    [value] = json.loads(result.stdout).items()
    return value


def test_the_commands_work_beside_a_server_that_sigterm_stops_cleanly(data, memory):
    key, token = ask("add-account", data)
    serve = [*LAPEL_CLOUD, "serve", "--data", data, "--port", "0", "--mqtt-port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        try:
            url = re.search(r"http://[\d.:]+", run.stdout.readline())[0]
            assert httpx.get(f"{url}/healthz", trust_env=False).status_code == 200
            invitation, link = ask("invite", data), ask("login-link", data)
            assert (key, invitation[0], link[0]) == ("token", "code", "url")
            assert "Choose a password" in httpx.get(link[1], trust_env=False).text
            memory.add("The ladder is in the shed")
            pairing = uplink.pair(memory, url, invitation[1])
            uplink.sync(memory)
            with rest(url, token) as api:
                assert "shed" in api.get("/search", params={"q": "ladder"}).text
            connected = Mqtt(pairing.mqtt_port)
            assert connected.connect(pairing.hub, pairing.password) == 0
            run.terminate()
            assert run.communicate(timeout=WAIT) == ("", "")
            connected.close()
        finally:
            run.kill()
    assert run.returncode == 0


@pytest.mark.parametrize("option", ["port", "mqtt_port"])
def test_a_busy_port_is_named_and_nothing_is_made(data, option):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        message = f"Port {port} is in use.* --{option.replace('_', '-')}"
        with pytest.raises(InputError, match=message), running_cloud(data, **{option: port}):
            pass
    assert not data.exists()


def test_plain_text_off_loopback_needs_the_flag(data):
    with pytest.raises(InputError, match="--allow-plain-text"), running_cloud(data, host="0.0.0.0"):
        pass


def test_importing_the_commands_and_the_uplink_loads_nothing_heavy():
    heavy = "{'amqtt', 'fastapi', 'onnxruntime', 'ctranslate2', 'tokenizers', 'cv2'}"
    check = f"import sys, lapel_cloud.cli, lapel_edge.uplink; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
