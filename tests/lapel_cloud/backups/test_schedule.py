import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta

import httpx
import pytest
from typer.testing import CliRunner

from lapel import InputError
from lapel.errors import BackupError
from lapel.maintenance.backup import schedule
from lapel.memory import system_clock
from lapel.settings import BackupSettings
from lapel.store.sqlite import _is_being_copied
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.backups import create
from lapel_cloud.backups.state import CloudBackupState
from lapel_cloud.cli import app
from lapel_cloud.cli.serve import backup_schedule
from lapel_cloud.service.backup_job import BackupSchedule
from lapel_cloud.service.manager import running_cloud
from lapel_edge import uplink
from tests.lapel_cloud.backups.test_backups import back_up, new_key, restore, run, texts
from tests.support.clouds import WAIT, join, until

both = pytest.mark.parametrize("url", ["embedded", "postgresql"], indirect=True)


@pytest.fixture
def url(request):
    is_postgres = getattr(request, "param", None) == "postgresql"
    return request.getfixturevalue("postgres").fresh_url() if is_postgres else None


@pytest.fixture
def disk(data):
    return data.parent / "disk"


def numbers(disk):
    return sorted(int(path.name.split("-")[2]) for path in disk.glob("*.lapel-backup"))


class Processes:
    """Starts schedules as a cloud's processes do, on a clock that the test moves."""

    def __init__(self, data, url, disk, stack):
        self._data, self._url, self._disk, self._stack = data, url, disk, stack
        self._start, self._seconds = system_clock(), 0

    def start(self, data=None):
        directory = self._stack.enter_context(Directory(data or self._data, database=self._url))
        settings = BackupSettings(to=str(self._disk), keep=2)
        return BackupSchedule(directory, self._url, settings, self._now, lambda: self._seconds)

    def after(self, hours, *jobs):
        self._seconds += hours * 3600
        for job in jobs:
            job.tick()
        return numbers(self._disk)

    def status(self):
        return run("backup-status", "--data", self._data, url=self._url)

    def _now(self):
        return self._start + timedelta(seconds=self._seconds)


@pytest.fixture
def processes(data, url, disk):
    with ExitStack() as stack:
        yield Processes(data, url, disk, stack)


@both
def test_a_scheduled_backup_is_restored_and_what_was_erased_since_stays_so(
    url, data, disk, memory, tmp_path, request
):
    with running_cloud(data, database=url) as cloud:
        join(cloud, memory, "ana")
        (zeppelin,) = memory.add("The zeppelin tour was a disaster.")
        memory.add("I keep my passport in the desk drawer.")
        uplink.sync(memory)
        cloud.directory.add_account("ben")
    key = new_key(data, url)
    with running_cloud(data, database=url, backup=BackupSettings(to=str(disk))) as cloud:
        token = cloud.directory.tokens.renew_for_metrics()

        def is_reported():
            headers = {"Authorization": f"Bearer {token}"}
            text = httpx.get(f"{cloud.url}/metrics", headers=headers, trust_env=False).text
            assert "\nlapel_backup_failing 0.0" in text
            return "\nlapel_backup_last_success_timestamp_seconds 0.0" not in text

        until(is_reported)
        cloud.directory.memory("ana").forget(zeppelin.id)
        cloud.directory.delete_account("ben")
        kept = texts(cloud.directory.memory("ana"))
    new, new_url = tmp_path / "new", url and request.getfixturevalue("postgres").fresh_url()
    assert numbers(disk) == [1] and restore(disk, new, key, url=new_url)["ledger"]
    with Directory(new, database=new_url) as directory:
        assert list(directory.names().values()) == ["ana"]
        assert texts(directory.memory("ana")) == kept
    assert "passport" in str(kept) and "zeppelin" not in str(kept)
    assert run("backup-status", "--data", new, url=new_url)["schedule"] is None


@both
def test_restarts_skip_and_repeat_nothing_and_old_backups_go(processes, data, url):
    new_key(data, url)
    made = [processes.after(hours, processes.start()) for hours in (0, 23, 1, 100, 1)]
    assert made == [[1], [1], [1, 2], [2, 3], [2, 3]]


@both
def test_one_of_several_processes_makes_each_backup_while_sync_goes_on(
    processes, data, url, disk, memory, tmp_path, monkeypatch
):
    new_key(data, url)
    monkeypatch.setenv("LAPEL_CLOUD_KEY_FILE", str(data / "cloud.key"))
    first, second = processes.start(), processes.start(url and tmp_path / "another machine")
    reading, go_on = threading.Event(), threading.Event()
    with running_cloud(data, database=url) as cloud, ThreadPoolExecutor() as pool:
        join(cloud, memory, "ana")
        (turn,) = memory.add("The zeppelin tour was a disaster.")
        uplink.sync(memory)

        def pause(_):
            reading.set()
            assert go_on.wait(3 * WAIT)

        # Both are called while the backup's read transaction is open.
        module = "lapel_cloud.backups.postgres" if url else "lapel.maintenance.backup.snapshot"
        monkeypatch.setattr(f"{module}.refuse_if_stopping", pause)
        backup = pool.submit(first.tick)
        try:
            assert reading.wait(WAIT)
            assert processes.after(0, second) == []
            with pytest.raises(BackupError, match="under way"):
                back_up(data, url=url)
            memory.forget(turn.id)
            for words in ("The ladder is in the shed.", "The violin lesson is in room twelve."):
                memory.add(words)
                uplink.sync(memory)
            replica = cloud.directory.memory("ana")
            assert texts(replica) == texts(memory)
            # Clearing an erasure from the log must not wait for the backup's reader.
            assert url or _is_being_copied(replica.store.database.path)
        finally:
            go_on.set()
        backup.result()
    assert processes.after(1, second, first) == [1]
    assert processes.after(23, second, first) == [1, 2]
    assert processes.status()["last_failure"] is None


@both
def test_a_backup_that_is_stopped_leaves_nothing_and_is_no_failure(processes, data, url, disk):
    with Directory(data, database=url) as directory:
        directory.add_account("ana")
        directory.memory("ana").add("The ladder is in the shed.")
    new_key(data, url)
    processes.start().tick(lambda: True)
    assert [path.suffix for path in disk.iterdir()] == [".lapel-ledger"]
    assert processes.status()["last_failure"] is None
    assert processes.after(0, processes.start()) == [1]


def test_a_backup_counts_though_its_process_died_before_noting_it(processes, data, monkeypatch):
    def die(*_):
        raise SystemExit

    new_key(data)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(CloudBackupState, "finish", die)
        processes.start().tick()
    assert processes.after(1, processes.start()) == [1]
    assert processes.status()["last_success"]


def test_it_waits_for_a_key_and_follows_a_new_one(processes, data, caplog):
    job = processes.start()
    assert processes.after(0, job) == [] and "recovery-key" in caplog.text
    assert "recovery-key" in processes.status()["warnings"][-1]
    for expected in ([1], [1, 2]):
        new_key(data)
        assert processes.after(1, job) == expected


def test_an_unmounted_disk_is_reported_until_it_is_back(processes, data, disk, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    for module in (create, schedule):
        monkeypatch.setattr(module, "on_same_disk", lambda *_: not (disk / "mounted").exists())
    new_key(data)
    disk.mkdir()
    (disk / "mounted").touch()
    job = processes.start()
    assert processes.after(0, job) == [1] and processes.status()["warnings"] == []
    away = disk.rename(disk.with_name("away"))
    assert processes.after(24, job) == processes.after(1, job) == [] and not disk.exists()
    assert "mounted" in processes.status()["error"] and caplog.text.count("failed") == 1
    away.rename(disk)
    assert processes.after(1, job) == [1, 2] and caplog.text.count("Backed up") == 2
    status = processes.status()
    assert status["last_failure"] < status["last_success"] and status["warnings"] == []


@pytest.mark.parametrize(
    ("to", "hours", "keep"),
    [(False, 6, None), (True, 0, None), (True, float("nan"), None), (True, None, 0)],
)
def test_a_bad_schedule_is_refused(disk, to, hours, keep):
    with pytest.raises(InputError, match="--backup-"):
        backup_schedule(disk if to else None, hours, keep)


def test_the_unit_may_write_in_the_folder(data, disk):
    new_key(data)

    def unit(folder):
        command = ["service", "install", "--data", data, "--print", "--json"]
        arguments = [*map(str, command), "--", "--backup-to", str(folder)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    assert f"ReadWritePaths=-{disk}" in unit(disk)
    with pytest.raises(InputError, match="in full"):
        unit("disk")
