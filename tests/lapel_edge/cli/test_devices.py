"""The commands for devices, muting and tokens, and the players against a real hub."""

import io
import json
import re
import shlex
import sys
import tomllib
import wave
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest

from lapel_edge.cli import main
from lapel_edge.devices import registry
from lapel_edge.devices.folder import Folder
from lapel_edge.service.hub import running_hub
from lapel_sim.playback import Sound
from lapel_sim.players.link import LossyLink
from lapel_sim.players.pusher import Pusher
from lapel_sim.scenario import DAY
from tests.support.feeds import RecordingFeed, eventually, running

MANUAL = Path(__file__).parents[3] / "docs/development.md"
NOTICE = DAY / "hallway-1.jpg"


@pytest.fixture
def lapel(monkeypatch, capfd):
    """Gives the JSON that a command prints, or else its one line of complaint."""

    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "argv", ["lapel", *map(str, arguments), "--json"])
        monkeypatch.setattr(sys, "stdin", io.StringIO(stdin))
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capfd.readouterr()
        return err.splitlines()[-1] if stop.value.code else json.loads(out)

    return run


def test_devices_are_added_listed_and_removed(lapel, memory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    added = lapel("devices", "add", "folder", "inbox", "--speaker", "me", "--option", "settle=9")
    assert (added["address"], added["notice"]) == (str(tmp_path / "inbox"), Folder.notice)
    assert "already" in lapel("devices", "add", "folder", tmp_path / "inbox")
    assert lapel("devices", "add", "folder", "other")["name"] == "folder-2"
    assert lapel("devices", "remove", "folder-2") == {"removed": "folder-2"}
    (kept,) = registry.added(memory)
    assert (kept.name, kept.speaker, kept.options) == ("folder", "me", {"settle": "9"})
    assert "use one of" in lapel("devices", "add", "toaster")
    assert "NAME=VALUE" in lapel("devices", "add", "screen", "--option", "every")
    assert "No device" in lapel("devices", "remove", "toaster")
    assert lapel("devices", "scan", "folder") == []


def test_a_cameras_password_is_kept_and_not_listed(lapel, memory):
    address = "rtsp://admin:hunter@2@127.0.0.1:8554/password=hunter2?pwd=hunter2"
    added = lapel("devices", "add", "stream", "-", stdin=f"{address}\n")
    (listed,) = lapel("devices", "list")
    assert added["address"] == listed["address"] == "rtsp://127.0.0.1:8554/…"
    assert registry.added(memory)[0].address == address


def test_mute_and_unmute(lapel):
    assert lapel("mute")["muted_until"] is None and lapel("status")["muted"]
    until = datetime.fromisoformat(lapel("mute", "1h30m")["muted_until"])
    assert 5000 < (until - datetime.now(UTC)).total_seconds() <= 5400
    assert lapel("mute", "2h", "--since", "2150-03-14T14:00Z")["already_stored"] == 0
    assert not lapel("unmute")["muted"]
    (ahead,) = lapel("status")["mutes_ahead"]
    assert datetime.fromisoformat(ahead["until"]) == datetime(2150, 3, 14, 16, tzinfo=UTC)
    lapel("unmute", "--since", "2150-03-14T00:00Z")
    assert lapel("status")["mutes_ahead"] == []


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["soon"], "not a duration"),
        (["999999d999999d999999d"], "too long"),
        (["--until", "2020-01-01"], "ends before"),
        (["--until", "9999-12-31T23:59-05:00"], "to 2200"),
        (["--since", "0001-01-01T00:00+01:00"], "from 1900"),
    ],
)
def test_a_mute_that_cannot_be_kept_changes_nothing(lapel, arguments, advice):
    assert advice in lapel("mute", *arguments)
    assert not lapel("status")["muted"]


def test_tokens_and_links_work_on_a_hub_that_is_already_running(lapel, memory):
    with running_hub(memory, port=0) as hub, httpx.Client(trust_env=False) as client:
        headers = {"Authorization": f"Bearer {lapel('token')['token']}"}
        assert client.get(f"{hub.url}/api/v1/memories", headers=headers).status_code == 200
        lapel("token", "--name", "esp32", "--push-only")
        assert "taken" in lapel("token", "--name", "esp32")
        lapel("token", "revoke", "token-1")
        assert client.get(f"{hub.url}/api/v1/memories", headers=headers).status_code == 401
        assert lapel("token", "list") == [{"name": "esp32", "scope": "push", "private": False}]
        assert (link := lapel("login-link")["url"]).startswith(hub.url)
        assert [client.get(link).status_code for _ in range(2)] == [200, 200]


def test_pushed_speech_is_remembered_once_though_the_link_drops(lapel, memory):
    token = lapel("token", "--push-only")["token"]
    with running_hub(memory, port=0) as hub:
        play = ["sim", "push", DAY / "evening.opus", "--url", hub.url, "--speed", "inf"]
        assert "401" in lapel(*play, "--token", "wrong")
        remembered = []
        for _ in range(2):
            lapel(*play, "--token", token, "--at", "2026-03-03T19:00Z", "--drop-every", 2)
            hub.drain()
            remembered.append([each.id for each in memory.records()])
    turns = [each for each in memory.records("episodic") if each.event_type == "utterance"]
    assert turns and remembered[0] == remembered[1]
    assert 0 <= (turns[0].at - datetime(2026, 3, 3, 19, tzinfo=UTC)).total_seconds() < 2


def test_a_lossy_link_loses_whole_requests(lapel, memory):
    played = [Sound(n, bytes(32_000)) for n in range(10)]
    with running_hub(memory, port=0) as hub:
        pusher = Pusher(hub.url, lapel("token")["token"], "sim")
        pushed = pusher.play(played, float("inf"), LossyLink(loss=0.4))
    assert 0 < pushed.lost < 10 and round(pushed.audio_seconds) + pushed.lost in (10, 11)


def test_dropped_files_carry_their_time(lapel, tmp_path):
    inbox, options = tmp_path / "inbox", ["--speed", "inf", "--at", "2026-03-03T19:00"]
    assert lapel("sim", "folder", DAY / "evening.opus", NOTICE, "--into", inbox, *options) == {
        "files": 2
    }
    with running(Folder(str(inbox), {"settle": "0"}), feed := RecordingFeed()) as run:
        eventually(lambda: len(dict(feed.recorded)) == 2, run)
    with wave.open(str(next(inbox.glob("*.wav")))) as sound:
        seconds = sound.getnframes() / sound.getframerate()
    (_, first), *_, (_, photo) = feed.recorded
    assert f"{first.at:%F %T}" == "2026-03-03 19:00:00"
    assert (photo.at - first.at).total_seconds() == pytest.approx(seconds + 5, abs=1)


def test_the_manuals_device_is_found_by_its_entry_point(lapel, memory, tmp_path, monkeypatch):
    code, project = re.findall(r"```(?:python|toml)\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    ((group, points),) = tomllib.loads(project)["project"]["entry-points"].items()
    (installed := tmp_path / "site/lapel_snapshot-1.dist-info").mkdir(parents=True)
    (installed / "METADATA").write_text("Name: lapel-snapshot\nVersion: 1\n")
    (installed / "entry_points.txt").write_text(f"[{group}]\nsnapshot = {points['snapshot']}\n")
    (tmp_path / "site/lapel_snapshot.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path / "site")
    memory.settings = memory.settings.changed({"models.image": "none"}, memory.home)

    assert (
        "five seconds"
        in lapel("devices", "add", "snapshot", shlex.join(["cat", str(NOTICE)]))["notice"]
    )
    with running_hub(memory) as hub:
        (sighting, *_) = eventually(lambda: hub.drain() or memory.records("episodic"))
    assert sighting.event_type == "sighting" and "fire drill" in sighting.text.lower()
