import json
import os
import time
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from lapel.settings import Profile, Settings
from lapel_cloud.service.manager import running_cloud
from lapel_edge.cli import app
from lapel_edge.devices import registry
from lapel_edge.doctor import speed
from lapel_edge.doctor.speed import Costs
from lapel_edge.spool import clock


@pytest.fixture(autouse=True)
def no_bluetooth(tmp_path, monkeypatch):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path / 'bus'}")


def lapel(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    return result.exit_code, json.loads(result.stdout)


def doctor():
    status, checks = lapel("doctor")
    assert status == (not all(check["ok"] for check in checks))
    return {check["name"]: (check["state"], check["detail"]) for check in checks}


def test_missing_models_are_named_and_not_downloaded(tmp_path, monkeypatch):
    monkeypatch.setenv("LAPEL_MODELS", str(tmp_path / "models"))
    checks = doctor()
    assert "failed" not in [state for state, _ in checks.values()]
    state, detail = checks["models"]
    assert (state, "whisper-base" in detail, "--fetch" in detail) == ("warning", True, True)
    assert not (tmp_path / "models").exists()
    lapel("config", "set", "models.speech", tmp_path / "nowhere")
    assert doctor()["models"][0] == "failed"


def test_a_key_that_is_exposed_or_missing_is_reported(memory, home):
    assert doctor()["key"][0] == "ok"
    (home / "key").chmod(0o644)
    assert "chmod 600" in doctor()["key"][1]
    (home / "key").unlink()
    state, detail = doctor()["key"]
    assert (state, "put it back" in detail) == ("failed", True)


def test_bluetooth_fails_only_where_a_device_needs_it(memory):
    assert doctor()["Bluetooth"][0] == "warning"
    registry.add(memory, registry.DeviceEntry("pendant", "omi", "C4:7A:10:2B:9E:51"))
    state, detail = doctor()["Bluetooth"]
    assert (state, "bluetoothctl power on" in detail) == ("failed", True)


def test_an_unset_clock_fails_only_if_it_is_surely_wrong(memory, home, monkeypatch):
    monkeypatch.setattr(clock, "is_synchronised", lambda: False)
    assert doctor()["clock"][0] == "warning"
    os.utime(home / "key", (0, time.time() + 86_400))
    state, detail = doctor()["clock"]
    assert (state, "timedatectl" in detail) == ("failed", True)


def test_a_paired_cloud_is_tried(tmp_path):
    data = tmp_path / "cloud"
    lapel("cloud", "add-account", "mia", "--data", data)
    code = lapel("cloud", "invite", "mia", "--data", data)[1]["code"]
    with running_cloud(data) as cloud:
        lapel("pair", cloud.url, code)
        state, detail = doctor()["cloud"]
        assert (state, "accepts this hub" in detail) == ("ok", True)
    assert doctor()["cloud"][0] == "failed"


def test_the_board_is_measured_without_touching_the_hub(home, tmp_path, monkeypatch):
    monkeypatch.setenv("LAPEL_KEY_FILE", str(tmp_path / "key"))
    home.mkdir()
    (home / "settings.toml").write_text('[models]\nimage = "none"')
    status, report = lapel("doctor", "--speed")
    assert status == (not (report["keeps_up"] and report["fits"]))
    assert all(cost > 0 for cost in report["costs"].values())
    assert [each["measured"] for each in report["profiles"]] == [False, True, False]
    assert [path.name for path in home.iterdir()] == ["settings.toml"]
    assert not (tmp_path / "key").exists()


@pytest.mark.parametrize(
    ("speech_second", "new_view", "board", "expected"),
    [
        (0.1, 1, 8000, Profile.LARGE),
        (0.1, 1, 1500, Profile.STANDARD),
        (0.1, 1, 1200, Profile.SMALL),
        (0.4, 4, 2000, Profile.STANDARD),
        (0.9, 8, 2000, Profile.SMALL),
        (0.4, 60, 2000, Profile.SMALL),
        (9.0, 90, 500, Profile.SMALL),
    ],
)
def test_the_largest_profile_with_room_is_recommended(speech_second, new_view, board, expected):
    every = speed.outlooks(Settings(), Costs(speech_second, 0.01, new_view, 0.05, 1000), board)
    assert speed.recommended(every).profile is expected
    assert every[1].keeps_up == (speech_second < 1)


def test_consolidation_counts_in_the_day_and_costs_less_without_the_writer():
    costs = Costs(0.5, 0.01, 4, 0.05, 1000)
    _, before, _ = speed.outlooks(Settings(), costs, 2000)
    small, standard, _ = speed.outlooks(Settings(), replace(costs, consolidated_second=4), 2000)
    assert standard.hours == pytest.approx(before.hours + 4 * speed.SPEECH_HOURS)
    assert before.keeps_up and not standard.keeps_up
    assert 0 < small.costs.consolidated_second < 4


def test_a_profile_that_would_change_nothing_is_not_recommended():
    settings = Settings(models={"speech": "a/b", "image": "none"})
    every = speed.outlooks(settings, Costs(0.01, 0.001, 1, 0.01, 500), 8000)
    assert speed.recommended(every).profile is settings.profile
