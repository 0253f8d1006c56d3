"""A cloud whose disk is full, or that has lost an account's file."""

import resource
import shutil
from pathlib import Path

import pytest

from lapel import SyncError
from lapel.errors import DamagedError
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.service.manager import running_cloud
from lapel_edge import uplink
from tests.lapel_cloud.backups.test_backups import back_up, new_key, restore, run
from tests.support.clouds import is_healthy, join, rest
from tests.support.direct_sync import DirectHub
from tests.support.replicas import turn


@pytest.mark.parametrize(
    "lose", [Path.unlink, lambda file: file.write_bytes(b""), lambda f: shutil.rmtree(f.parent)]
)
def test_a_lost_account_is_an_error_and_costs_no_backup(data, lose):
    with Directory(data) as directory:
        for name in ("ana", "never used"):
            directory.add_account(name)
        said = directory.memory("ana").store.put(turn("The ladder is in the shed"))
    key, good = new_key(data), back_up(data)
    lose(next((data / "accounts").glob("*.db")))
    with Directory(data) as directory, pytest.raises(DamagedError, match=r"'ana'.*empty or gone"):
        directory.memory("ana")
    for command in (lambda: back_up(data, "--keep", 1), lambda: run("accounts", "--data", data)):
        with pytest.raises(DamagedError, match="empty or gone"):
            command()
    assert list(good.parent.glob("*.lapel-backup")) == [good]
    restore(good.parent, data, key, "--replace")
    with Directory(data) as directory:
        directory.check_storage()
        assert directory.memory("ana").get(said.id).text == said.text


def test_a_loss_from_before_files_were_noted_shows_by_a_sync(data, memory):
    with Directory(data) as directory:
        directory.add_account("ana")
        DirectHub(memory, directory, "ana").sync(directory)
        directory.database.run("DELETE FROM meta")
    shutil.rmtree(data / "accounts")
    with Directory(data) as directory:
        with pytest.raises(DamagedError):
            directory.check_storage()
        directory.delete_account("ana")
        directory.check_storage()


def test_a_file_that_goes_while_the_cloud_serves_stops_only_its_account(cloud, data, memory):
    anas, bens = join(cloud, memory, "ana"), cloud.directory.add_account("ben")
    uplink.sync(memory)
    (file,) = (data / "accounts").glob("*.db")
    away = file.rename(data / "away")
    assert not is_healthy(cloud.url)
    memory.store.put(turn("The ladder is in the shed"))
    with pytest.raises(SyncError, match="missing or damaged"):
        uplink.sync(memory)
    for token, status in ((anas, 503), (bens, 200)):
        with rest(cloud.url, token) as api:
            assert api.get("/memories").status_code == status
    away.rename(file)
    assert is_healthy(cloud.url) and uplink.sync(memory).sent


def test_a_full_disk_is_unhealthy_and_the_hub_is_told(cloud, memory):
    join(cloud, memory, "ana")
    uplink.sync(memory)
    replica = cloud.directory.memory("ana").store
    replica.database.run("PRAGMA max_page_count = 1")  # SQLite then fails as on a full disk
    said = memory.store.put(turn("ladder " * 5000))
    with pytest.raises(SyncError, match="disk is full"):
        uplink.sync(memory)
    assert not is_healthy(cloud.url)
    replica.database.run("PRAGMA max_page_count = 100000")
    uplink.sync(memory)
    assert is_healthy(cloud.url) and replica.get(said.id)


def test_a_disk_that_takes_no_write_is_unhealthy_before_any_batch(data):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with running_cloud(data) as cloud:
        resource.setrlimit(resource.RLIMIT_FSIZE, (32 * 1024, limits[1]))
        try:
            healthy = is_healthy(cloud.url)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert not healthy and is_healthy(cloud.url)


@pytest.mark.parametrize("spoil", [lambda whole: whole[::-1], lambda whole: whole[:8192]])
def test_a_damaged_account_is_unhealthy_until_it_is_put_back(data, spoil):
    with Directory(data) as directory:
        for name in ("ana", "never used"):
            directory.add_account(name)
        directory.memory("ana").store.put(turn("The ladder is in the shed"))
    whole = (file := next((data / "accounts").glob("*.db"))).read_bytes()
    with running_cloud(data) as cloud:
        assert is_healthy(cloud.url)
        file.write_bytes(spoil(whole))
        assert not is_healthy(cloud.url)
        with pytest.raises(DamagedError, match="'ana', is damaged"):
            cloud.directory.check_storage()
        file.write_bytes(whole)
        assert is_healthy(cloud.url)
