"""What a cloud needs of its server, and the files that deploy one."""

import re
import subprocess
import sys

import typer.main
import yaml

from lapel_cloud.accounts.directory import Directory
from lapel_cloud.cli import app
from lapel_cloud.mqtt.connect_check import MAX_KEEPALIVE_SECONDS, MAX_PACKET_BYTES
from lapel_edge import uplink
from tests.support.brokers import DEPLOYMENT
from tests.support.clouds import WAIT, free_port, rest

SPEECH_AND_VISION = {
    *("av", "cv2", "faster_whisper", "rapidocr"),
    *("lapel_bridge", "lapel_edge"),
}
SERVE = """
import sys
from lapel_cloud.cli import app
app(sys.argv[1:], standalone_mode=False)
print(*{name.partition(".")[0] for name in sys.modules})
"""


def test_a_cloud_syncs_searches_and_answers_with_no_speech_or_vision_runtime(data, memory):
    url = f"http://127.0.0.1:{(port := free_port())}"
    with Directory(data) as directory:
        token, code = directory.add_account("ana"), directory.invite("ana")
    memory.add("The ladder is in the shed")
    options = ["--data", data, "--port", str(port), "--public-url", url]
    command = [sys.executable, "-c", SERVE, "serve", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert f"ws://127.0.0.1:{port}/mqtt" in server.stdout.readline()
            uplink.pair(memory, url, code)
            uplink.sync(memory)
            with rest(url, token) as api:
                for route in ("/search", "/ask"):
                    assert "shed" in api.get(route, params={"q": "Where is the ladder?"}).text
            server.terminate()
            imported = set(server.communicate(timeout=WAIT)[0].split())
        finally:
            server.kill()
    assert "lapel_cloud" in imported and not imported & SPEECH_AND_VISION


def test_mosquitto_is_given_the_embedded_brokers_limits():
    lines = (DEPLOYMENT / "mosquitto.conf").read_text()
    limits = dict(re.findall(r"^(max_\w+) (\d+)$", lines, re.MULTILINE))
    assert int(limits["max_packet_size"]) == MAX_PACKET_BYTES
    assert int(limits["max_keepalive"]) == MAX_KEEPALIVE_SECONDS


def test_the_compose_file_gives_options_and_variables_that_exist():
    services = yaml.safe_load((DEPLOYMENT / "compose.yaml").read_text())["services"]
    commands = typer.main.get_command(app).commands
    known = {option.envvar for option in commands["serve"].params}
    for service in services["web"], services["worker"]:
        name, *options = service["command"]
        commands[name].make_context(name, [*options, "--data=/data", "--broker=mqtt://"])
        assert set(service["environment"]) <= known
