"""The units that `service install` writes, as systemd itself reads them."""

import os
import pwd
import shlex
import shutil
import subprocess

import pytest

from lapel import Memory

ODD = 'my "100%" $disk'


@pytest.fixture
def analyze(unavailable):
    if not shutil.which("systemd-analyze"):
        unavailable("systemd-analyze is not installed")
    if b"--offline" not in subprocess.run(["systemd-analyze", "-h"], capture_output=True).stdout:
        unavailable("systemd-analyze is older than version 250, and cannot judge a unit offline")
    return lambda *arguments, **variables: subprocess.run(
        ["systemd-analyze", *arguments], capture_output=True, text=True, env=os.environ | variables
    )


@pytest.fixture
def hub(home, tmp_path, monkeypatch):
    Memory.open(home, passphrase="a long passphrase").close()
    (tmp_path / "models").mkdir()
    monkeypatch.setenv("LAPEL_MODELS", str(tmp_path / "models"))
    (tmp_path / "secret").write_text("a long passphrase\n")


def accepted(analyze, path):
    """systemd's own reading of the unit, and how exposed it finds it, from 0 to 10."""
    verified = analyze("verify", "--man=no", path)
    assert (verified.returncode, str(path) in verified.stderr) == (0, False), verified.stderr
    security = analyze("security", "--offline=true", path).stdout
    exposure = float(security.rpartition(".service: ")[2].split()[0])
    return analyze("verify", "--man=no", path, SYSTEMD_LOG_LEVEL="debug").stdout, exposure


def test_the_hub_is_confined_and_reaches_its_devices_and_backups(lapel, hub, analyze, tmp_path):
    lapel("config", "set", "backup.to", tmp_path / ODD)
    secret = f"LAPEL_PASSPHRASE={tmp_path / 'secret'}"
    options = ["--into", tmp_path / "units", "--credential", secret, "--json"]
    written = lapel("service", "install", *options, "--", "--lan").json
    read, exposure = accepted(analyze, written["path"])
    assert exposure < 3.5
    assert f"-{tmp_path / ODD}" in read and "lapel_edge run --lan" in read
    assert "PrivateDevices: no" in read and "ProtectClock: no" in read and "adjtimex" in read
    assert "AF_UNIX" in written["unit"] and "long passphrase" not in written["unit"]
    assert "unlock" not in " ".join(written["notes"])


@pytest.mark.parametrize("worker", [False, True])
def test_the_cloud_is_confined_and_its_command_runs(lapel, analyze, tmp_path, worker):
    data, broker = tmp_path / "the cloud", tmp_path / "broker.cred"
    lapel("cloud", "add-account", "ana", "--data", data)
    broker.touch()
    options = ["--worker", "--credential", f"LAPEL_CLOUD_BROKER={broker}"] if worker else []
    options += ["--data", data, "--into", tmp_path / "units", "--json", "--", "--port", "443"]
    written = lapel("cloud", "service", "install", *options).json
    read, exposure = accepted(analyze, written["path"])
    assert exposure < 2.5 and "AmbientCapabilities: cap_net_bind_service" in read
    assert ("LoadCredentialEncrypted=LAPEL_CLOUD_BROKER:" in written["unit"]) == worker
    command = shlex.split(written["unit"].partition("ExecStart=")[2].splitlines()[0])
    assert command[-6:] == [
        "cloud",
        "worker" if worker else "serve",
        "--data",
        str(data),
        "--port",
        "443",
    ]
    if not worker:
        assert subprocess.run([*command, "--help"], cwd="/", capture_output=True).returncode == 0


def test_a_credential_unlocks_the_key(lapel, hub, tmp_path, monkeypatch):
    assert "/unlock" in lapel("service", "install", "--print").err
    assert "passphrase" in lapel("list").err
    (tmp_path / "secret").rename(tmp_path / "LAPEL_PASSPHRASE")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    try:
        assert lapel("list", "--json").json == []
    finally:
        os.environ.pop("LAPEL_PASSPHRASE", None)


def test_under_sudo_the_folders_are_the_callers(lapel, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setenv("SUDO_USER", "nobody")
    monkeypatch.delenv("LAPEL_HOME")
    error = lapel("service", "install", "--print").err
    assert f"{pwd.getpwnam('nobody').pw_dir.rstrip('/')}/.local/share/lapel" in error


def test_what_would_fail_at_each_start_is_refused_now(lapel, hub, home, tmp_path):
    units = tmp_path / "units"
    for options, advice in [
        (["--user", "no-such-user"], "no user"),
        (["--user", "nobody"], "chown"),
        (["--models", tmp_path / "none"], "lapel models fetch"),
        (["--credential", "hunter2"], "NAME=FILE"),
        (["--credential", "LAPEL_PASSPHRASE=hunter2"], "not there"),
        (["--writable", "/mnt/a\nUser=root"], "control characters"),
        (["--", "--lna"], "--lan"),
        (["--", "--cert", "cert.pem"], "in full"),
    ]:
        run = lapel("service", "install", "--into", units, *options)
        assert run.status and advice in run.err and "hunter2" not in run.err, options
    database = ["--", "--database", "postgresql://lapel:hunter2@db.example/lapel"]
    run = lapel("cloud", "service", "install", "--data", home, "--into", units, *database)
    assert "--credential" in run.err and not units.exists()


def test_only_a_unit_of_its_own_is_replaced(lapel, hub, tmp_path):
    unit = tmp_path / "lapel.service"
    for _ in range(2):
        assert "systemctl enable" in lapel("service", "install", "--into", tmp_path).out
    assert unit.read_text() == lapel("service", "install", "--print").out
    unit.write_text("[Unit]\n")
    assert lapel("service", "install", "--into", tmp_path).status == 1
    assert unit.read_text() == "[Unit]\n"
