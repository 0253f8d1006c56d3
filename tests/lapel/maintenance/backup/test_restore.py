import errno
import os
import resource
from itertools import count
from pathlib import Path

import pytest

from lapel import Memory
from lapel.errors import BackupError, NewerVersionError
from lapel.maintenance.backup.create import back_up
from lapel.maintenance.backup.recovery_key import RecoveryKey
from lapel.maintenance.backup.restore import restore
from lapel.maintenance.backup.snapshot import snapshot
from lapel.store.keys import KeyFile
from lapel_cloud.service.manager import running_cloud
from lapel_edge import uplink
from tests.support.clouds import join, rest
from tests.support.forensics import files_under, hub_pages

PASSPORT = "I keep my passport in the desk drawer"
FORMAT_1 = Path(__file__).with_name("format-1.lapel-backup")
FORMAT_1_KEY = "000G4-0R40M-30E20-9185G-R38E1-W8124-GK391-ARJZ3"


def texts(memory):
    return {record.id: record.text for record in memory.records()}


def synced(memory):
    return {record.id: record.text for record in memory.records() if record.may_sync}


def test_a_backup_of_format_1_restores_whole(home):
    restored = restore(FORMAT_1, RecoveryKey.parse(FORMAT_1_KEY), home)
    with Memory.open(home) as memory:
        assert memory.counts() == restored.counts
        assert [memory.vault.reveal(each.id) for each in memory.records("vault")] == ["4821"]
        assert "Ana" in memory.core()["human"]
        assert "desk drawer" in memory.search("passport")[0].text
        assert memory.settings.timezone == "Europe/Lisbon"


def test_every_table_comes_back_and_the_backup_shows_nothing(memory, key, usb, tmp_path):
    memory.add([PASSPORT, "My name is Ana", "My PIN is 4821"])
    path = back_up(memory, usb).backup.path
    assert list(usb.glob("*.lapel-backup")) == [path] and len(list(usb.iterdir())) == 2
    assert not any(each in path.read_bytes() for each in (b"drawer", b"keys", b"SQLite"))
    restore(path, key, tmp_path / "new")
    with Memory.open(tmp_path / "new") as new:
        for table in memory.store.database.tables().keys() - {"meta"}:
            sql = f"SELECT * FROM {table}"
            assert new.store.database.rows(sql) == memory.store.database.rows(sql)


def test_a_backup_is_of_one_moment_while_the_hub_writes(memory, key, usb, tmp_path):
    database, steps = memory.store.database, count(1)
    database.run("CREATE TABLE pages (version, filling)")
    with database.transaction():
        database.run_many("INSERT INTO pages VALUES (0, zeroblob(3000))", [()] * 2500)

    def write_between_steps():
        if (step := next(steps)) <= 2:
            database.run("UPDATE pages SET version = ?", step)
            database.run("PRAGMA wal_checkpoint(PASSIVE)")
        return False

    restore(back_up(memory, usb, None, write_between_steps).backup.path, key, tmp_path / "new")
    assert database.column("SELECT DISTINCT version FROM pages") == [2]
    with Memory.open(tmp_path / "new") as new:
        assert new.store.database.rows("SELECT version, count(*) FROM pages GROUP BY 1") == [
            (0, 2500)
        ]


@pytest.mark.parametrize("fault", ["full", "damaged", "stopped"])
def test_a_failed_backup_costs_no_older_one(memory, key, usb, home, monkeypatch, fault):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    back_up(memory, usb)
    before, last = files_under(usb), memory.store.meta("last_backup")
    if fault == "full":
        monkeypatch.setattr(os, "fsync", full)
    if fault == "damaged":
        page = memory.store.database.value(
            "SELECT rootpage FROM sqlite_schema WHERE name='reveals'"
        )
        memory.store.database.empty_log()
        with (home / "memory.db").open("r+b") as file:
            os.pwrite(file.fileno(), bytes(64), (page - 1) * 4096 + 100)
    with pytest.raises(BackupError, match="No space" if fault == "full" else fault):
        back_up(memory, usb, 1, lambda: fault == "stopped")
    assert (files_under(usb), memory.store.meta("last_backup")) == (before, last)


def test_what_a_killed_backup_left_is_swept(memory, key, usb):
    first = back_up(memory, usb).backup.path
    first.rename(usb / f".{first.name}.old.partial")
    assert [back_up(memory, usb).backup.path] == list(usb.glob("*.lapel-backup"))
    assert not list(usb.glob(".*"))


def test_a_store_from_a_later_release_is_refused(memory, key, usb, tmp_path):
    memory.store.database.run("PRAGMA user_version = 99")
    with pytest.raises(NewerVersionError, match="upgrade"):
        restore(back_up(memory, usb).backup.path, key, tmp_path / "new")
    assert all(path.suffix == ".lock" for path in (tmp_path / "new").iterdir())


def test_a_crash_at_any_rename_leaves_both_stores_whole(memory, key, usb, tmp_path, monkeypatch):
    memory.store.set_meta("which", "restored")
    path, rename = back_up(memory, usb).backup.path, Path.rename
    for survived in count():
        home, renames = tmp_path / f"crash{survived}", count()
        with Memory.open(home) as old:
            old.store.set_meta("which", "old")

        def crashing(source, destination, renames=renames, survived=survived):
            if next(renames) == survived:
                raise KeyboardInterrupt
            return rename(source, destination)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "rename", crashing)
            try:
                restore(path, key, home, replace=True)
                break
            except KeyboardInterrupt:
                pass
        with Memory.open(home) as new, Memory.open(next(home.glob("replaced-*"))) as old:
            assert (new.store.meta("which"), old.store.meta("which")) == ("restored", "old")
    assert survived >= 5


def test_a_key_on_other_media_stays_there(memory, key, usb, tmp_path, monkeypatch):
    path, stick = back_up(memory, usb).backup.path, tmp_path / "stick"
    monkeypatch.setenv("LAPEL_KEY_FILE", str(stick / "key"))
    other = KeyFile(stick / "key").load_or_create()
    with pytest.raises(BackupError, match="--replace"):
        restore(path, key, tmp_path / "new")
    restore(path, key, tmp_path / "new", replace=True)
    assert KeyFile(next(stick.glob("key.replaced-*"))).load() == other
    assert KeyFile(stick / "key").load() == memory.writer.keys
    assert not list((tmp_path / "new").rglob("key"))


def test_a_target_that_fills_up_is_not_taken_for_a_damaged_store(memory, usb, home):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    copying = snapshot(home / "memory.db", memory.writer.keys.database, usb / "copy")
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(BackupError, match="has room"), copying:
            pass
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(usb.iterdir())


def test_a_restored_hub_forgets_again_and_goes_on_syncing(memory, key, usb, tmp_path):
    memory.add([PASSPORT, "My bicycle is in the orange shed", "My PIN is 4821"])
    with (
        running_cloud(tmp_path / "cloud") as cloud,
        rest(cloud.url, join(cloud, memory, "ana")) as api,
    ):
        uplink.sync(memory)
        memory.add("The spare battery is under the sink")  # queued in the backup
        path = back_up(memory, usb).backup.path
        uplink.sync(memory)
        said = {each.text: each.id for each in memory.records("episodic")}
        memory.forget(said[PASSPORT])
        memory.forget(said["The spare battery is under the sink"])
        memory.add("The kayak is at the marina")
        uplink.sync(memory)
        api.delete(f"/memories/{said['My bicycle is in the orange shed']}").raise_for_status()

        restore(path, key, home := tmp_path / "new")
        forgotten = (b"drawer", b"orange shed", b"under the sink")
        assert all(words in hub_pages(home) for words in forgotten)
        with Memory.open(home) as new:
            uplink.sync(new)
            assert not [words for words in forgotten if words in hub_pages(home)]
            assert "The kayak is at the marina" in texts(new).values()
            assert new.vault.reveal(new.records("vault")[0].id) == "4821"
            new.add("The tent is in the attic")
            assert uplink.sync(new).sent
            assert synced(cloud.directory.memory("ana")) == synced(new)
            assert uplink.sync(new) == uplink.SyncReport(sent=0, received=0)
