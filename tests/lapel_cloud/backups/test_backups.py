import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from lapel import InputError, LockedError, Memory, NewerVersionError, StoreError, SyncError
from lapel.errors import BackupError
from lapel.maintenance.backup import archive
from lapel.maintenance.backup.recovery_key import RecoveryKey
from lapel.system import atomic_rename
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.backups import create
from lapel_cloud.backups import postgres as from_postgres
from lapel_cloud.cli import app
from lapel_cloud.service.manager import running_cloud
from lapel_cloud.storage import move as moving
from lapel_edge import uplink
from tests.support.clouds import join, rest
from tests.support.direct_sync import DirectHub


def run(*arguments, url=None):
    options = ["--json", *(["--database", url] if url else [])]
    result = CliRunner().invoke(app, [*map(str, arguments), *options], catch_exceptions=False)
    return json.loads(result.stdout)


def new_key(data, url=None):
    return run("recovery-key", "--data", data, "--yes", url=url)["recovery_key"]


def back_up(data, *options, url=None):
    return Path(
        run("backup", "--data", data, "--to", data.parent / "disk", *options, url=url)["path"]
    )


def restore(source, data, key, *options, url=None):
    return run("restore", source, "--data", data, "--recovery-key", key, *options, url=url)


def lose_ledger(backup):
    shutil.rmtree(next(backup.parent.glob("*.lapel-ledger")))


def names(data, url=None):
    with Directory(data, database=url) as directory:
        return list(directory.names().values())


def texts(memory):
    return {r.id: r.text for r in memory.records(outdated=True) if r.may_sync}


def rows(database):
    return {
        table: set(database.rows(f"SELECT {', '.join(sorted(columns))} FROM {table}"))
        for table, columns in database.tables().items()
        if table not in ("refinement_tasks", "makers")  # a serving cloud goes on refining
    }


@pytest.fixture
def database(request):
    def fresh(kind):
        return request.getfixturevalue("postgres").fresh_url() if kind == "postgresql" else None

    return fresh


@pytest.fixture
def saved(data):
    """The key and a backup of a cloud with the account ana. It has since gained ben."""
    with Directory(data) as directory:
        directory.add_account("ana")
        directory.memory("ana")
        key = new_key(data)
        path = back_up(data)
        directory.add_account("ben")
    return key, path


@pytest.mark.parametrize(
    ("before", "after"),
    [("embedded", "embedded"), ("postgresql", "postgresql"), ("postgresql", "embedded")],
)
def test_hubs_refill_a_cloud_that_is_restored_on_a_new_machine(
    before, after, data, database, memory, tmp_path
):
    url, new_url, new_data = database(before), database(after), tmp_path / "new"
    with Memory.open(tmp_path / "other") as other:
        with running_cloud(data, database=url) as cloud:
            token = join(cloud, memory, "ana")
            uplink.pair(other, cloud.url, cloud.directory.invite("ana"))
            (zeppelin,) = memory.add("The zeppelin tour was a disaster.")
            (passport,) = memory.add("I keep my passport in the desk drawer.")
            (last,) = memory.add("Hmm, marzipan.")
            uplink.sync(memory)
            memory.forget(last.id)
            for hub in (memory, other):
                uplink.sync(hub)
            key, code = new_key(data, url), cloud.directory.invite("ana")
            path = back_up(data, url=url)
            held = rows(cloud.directory.memory("ana").store.database)
            memory.forget(zeppelin.id)
            memory.edit(passport.id, "I keep my passport in the hall cupboard.")
            other.add("The violin lesson is in room twelve.")
            for hub in (memory, other):
                uplink.sync(hub)
        shutil.rmtree(data)
        lose_ledger(path)
        assert b"passport" not in path.read_bytes()

        outcome = restore(path.parent, new_data, key, url=new_url)
        assert (outcome["accounts"], outcome["hubs"], outcome["aside"]) == (1, 2, None)
        with running_cloud(new_data, database=new_url) as cloud:
            replica = cloud.directory.memory("ana")
            assert rows(replica.store.database) == held
            assert "zeppelin" in replica.search("zeppelin", method="bm25")[0].text
            for hub in (other, memory, other):
                moved = {"url": cloud.url, "mqtt_port": cloud.mqtt_port}
                uplink.pairing(hub).model_copy(update=moved).save(hub.store)
                uplink.sync(hub)
            assert texts(replica) == texts(memory) == texts(other)
            assert replica.search("zeppelin", method="bm25") == []
            with rest(cloud.url, token) as client:
                assert "hall cupboard" in client.get("/search?q=passport").text
                assert "violin" in client.get("/search?q=violin").text
            with pytest.raises(SyncError, match="wrong, used or expired"):
                cloud.directory.hubs.pair(code, "here", 1)
            assert run("restore", back_up(new_data, url=new_url), "--check", "--recovery-key", key)


def test_a_backup_of_postgresql_is_of_one_moment(data, postgres_url, memory, tmp_path, monkeypatch):
    with Directory(data, database=postgres_url) as directory:
        directory.add_account("ana")
        hub = DirectHub(memory, directory, "ana")
        memory.add("I live in Porto.")
        hub.sync(directory)
        key = new_key(data, postgres_url)
        back_up(data, url=postgres_url)  # which notes in the replica that its ledger is written
        held, batches = rows(directory.memory("ana").store.database), from_postgres._batches

        def with_a_sync_between_tables(source, sql):
            if ".sources " in sql:
                memory.add("I moved to Lisbon.")
                hub.sync(directory)
            return batches(source, sql)

        monkeypatch.setattr(from_postgres, "_batches", with_a_sync_between_tables)
        path = back_up(data, url=postgres_url)
        assert rows(directory.memory("ana").store.database) != held
    lose_ledger(path)
    restore(path, tmp_path / "new", key)
    with Directory(tmp_path / "new") as directory:
        assert rows(directory.memory("ana").store.database) == held


def test_an_account_that_is_deleted_during_a_backup_stays_deleted(data, tmp_path, monkeypatch):
    with Directory(data) as directory:
        for name in ("ana", "ben"):
            directory.add_account(name)
            directory.memory(name)
        snapshot, key = create.snapshot, new_key(data)

        def deleting_both_after_the_first(path, *rest):
            if path.stem == max(directory.names(), default=None):
                for name in ("ana", "ben"):
                    directory.delete_account(name)
            return snapshot(path, *rest)

        monkeypatch.setattr(create, "snapshot", deleting_both_after_the_first)
        path = back_up(data)
    assert restore(path, tmp_path / "new", key)["accounts"] == 0
    assert list((tmp_path / "new" / "accounts").iterdir()) == []


def test_a_cloud_is_replaced_only_when_asked_and_stopped_and_is_kept(data, saved):
    key, path = saved
    with pytest.raises(InputError, match="--replace"):
        restore(path, data, key)
    with Directory(data), pytest.raises(StoreError, match="stop it first"):
        restore(path, data, key, "--replace")
    assert names(data) == ["ana", "ben"]
    aside = restore(path, data, key, "--replace")["aside"]
    assert (names(data), names(aside)) == (["ana"], ["ana", "ben"])


def test_a_database_is_restored_into_until_it_holds_a_whole_cloud(
    saved, postgres_url, tmp_path, monkeypatch
):
    def unplugged(*_):
        raise StoreError("The connection is lost")

    (key, path), new = saved, tmp_path / "new"
    with monkeypatch.context() as patch, pytest.raises(StoreError, match="lost"):
        patch.setattr(moving, "_copy_replica", unplugged)
        restore(path, new, key, url=postgres_url)
    with pytest.raises(StoreError, match="not finished"):
        names(new, postgres_url)
    restore(path, new, key, url=postgres_url)
    with Directory(new, database=postgres_url) as directory:
        directory.add_account("cleo")
    with pytest.raises(InputError, match="already holds accounts"):
        restore(path, new, key, "--replace", url=postgres_url)
    with pytest.raises(InputError, match="uses PostgreSQL"):
        restore(path, new, key)
    assert names(new, postgres_url) == ["ana", "cleo"]


@pytest.mark.parametrize("survived", range(5))
def test_a_restore_that_is_cut_short_is_finished_by_the_next_command(
    survived, data, saved, monkeypatch
):
    (key, path), move, moves = saved, atomic_rename._move, iter(range(survived))

    def until_the_power_fails(*paths):
        if next(moves, None) is None:
            raise OSError(5, "Input/output error")
        move(*paths)

    with monkeypatch.context() as patch, pytest.raises(StoreError, match="unfinished"):
        patch.setattr(atomic_rename, "_move", until_the_power_fails)
        restore(path, data, key, "--replace")
    assert (names(data), names(data / "replaced-1")) == (["ana"], ["ana", "ben"])


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_lost_directory_is_not_taken_for_a_new_cloud(data, saved, lose):
    key, path = saved
    lose(data / "directory.db")
    with pytest.raises(StoreError, match="empty or gone"):
        names(data)
    restore(path, data, key, "--replace")
    assert names(data) == ["ana"]


def test_a_bad_backup_or_a_wrong_key_changes_nothing(data, saved, tmp_path):
    key, path = saved
    whole, bad, middle = path.read_bytes(), tmp_path / "bad", path.stat().st_size // 2
    altered = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for content, complaint in ((whole[:-1], "cut short"), (altered, "damaged"), (b"", "not a")):
        bad.write_bytes(content)
        with pytest.raises(BackupError, match=complaint):
            restore(bad, data, key, "--replace")
    with pytest.raises(LockedError, match="does not open"):
        restore(path, data, RecoveryKey.new().text, "--replace")
    streams = archive.reading(path, RecoveryKey.parse(key), "cloud")
    with closing(streams), archive.writing(bad, RecoveryKey.parse(key).public, "cloud") as later:
        later.add(*next(streams))
        later.add("../unknown", b"")
    with pytest.raises(NewerVersionError):
        restore(bad, data, key, "--replace")
    assert names(data) == ["ana", "ben"]


def test_the_settings_come_back_and_the_new_key_may_lie_apart_and_be_wrapped(
    data, saved, tmp_path, monkeypatch
):
    (data / "settings.toml").write_text('language = "en"\n')
    path, new = back_up(data), tmp_path / "new"
    monkeypatch.setenv("LAPEL_CLOUD_KEY_FILE", str(tmp_path / "elsewhere.key"))
    monkeypatch.setenv("LAPEL_CLOUD_PASSPHRASE", "correct horse")
    restore(path, new, saved[0])
    assert names(new) == ["ana", "ben"]
    assert (new / "settings.toml").read_text() == 'language = "en"\n'
    assert not (new / "cloud.key").exists()
    monkeypatch.delenv("LAPEL_CLOUD_PASSPHRASE")
    with pytest.raises(LockedError, match="LAPEL_CLOUD_PASSPHRASE"):
        names(new)


def test_old_backups_go_only_once_a_sound_one_is_written(data, saved):
    second, third = back_up(data), back_up(data, "--keep", 2)
    assert sorted(third.parent.glob("*.lapel-backup")) == [second, third]
    (replica,) = (data / "accounts").glob("*.db")
    with replica.open("r+b") as file:
        file.seek(3 * 4096 + 100)
        file.write(b"damage")
    with pytest.raises(BackupError, match="damaged"):
        back_up(data, "--keep", 1)
    assert sorted(third.parent.glob("*.lapel-backup")) == [second, third]


def test_a_backup_needs_a_cloud_a_key_and_a_disk(data):
    with pytest.raises(InputError, match="no cloud"):
        back_up(data)
    names(data)
    with pytest.raises(BackupError, match="lapel cloud recovery-key"):
        back_up(data)
    new_key(data)
    with pytest.raises(BackupError, match="plugged in"):
        run("backup", "--data", data, "--to", data.parent / "unplugged" / "backups")
    assert "same disk" in run("backup", "--data", data, "--to", data / "here")["warnings"][0]


def test_the_recovery_key_is_replaced_only_when_asked(data, saved, tmp_path):
    old, path = saved
    with pytest.raises(InputError, match="--yes"):
        run("recovery-key", "--data", data)
    assert run("recovery-key", "--data", data, "--recovery-key", old)["current"]
    new_key(data)
    with pytest.raises(LockedError, match="not this cloud's"):
        run("recovery-key", "--data", data, "--recovery-key", old)
    last = [back_up(data, "--keep", 1) for _ in range(2)][-1]
    assert sorted(path.parent.glob("*.lapel-backup")) == [path, last]
    with pytest.raises(LockedError, match=f"before it is {path}"):
        restore(path.parent, tmp_path / "new", old)
