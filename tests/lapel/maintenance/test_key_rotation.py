import errno
import shutil

import pytest

from lapel import InputError, LockedError, Memory, StoreError
from lapel.errors import BusyError, DamagedError
from lapel.maintenance.repair.check import examine
from lapel.store import home as folder
from lapel.store.keys import KeyFile
from lapel_edge.service import key_rotation
from lapel_edge.service.key_rotation import rekey
from tests.support.filled_hub import AUDIO, SAID, contents, fill, keys_of, lapel
from tests.support.forensics import files_under
from tests.support.kills import killed_copies


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    fill(path := tmp_path_factory.mktemp("model"))
    return path


@pytest.fixture
def hub(model, home):
    return shutil.copytree(model, home)


def test_new_keys_open_everything_and_the_old_ones_nothing(hub):
    before, old = contents(hub), keys_of(hub)
    assert before["values"] == ["48213"]
    assert [content for _, content in before["spool"]] == [AUDIO, b"a frame"]
    done = lapel("keys", "rotate")
    assert (done["vault_values"], done["spool_files"], done["old_key_file"]) == (1, 2, None)
    new = keys_of(hub)
    assert new.database != old.database and new.vault != old.vault
    assert contents(hub) == before
    with Memory.open(hub) as memory:
        assert memory.add(SAID) == []
        assert "48213" not in memory.add("Try 48213 again")[0].text
    with pytest.raises(LockedError, match="opens no part"):
        examine(hub, old)


def test_a_kill_at_any_step_leaves_a_whole_hub(hub):
    before, old, changed = contents(hub), keys_of(hub), []
    for copy in killed_copies("rekey", hub):
        assert contents(copy) == before, copy.name
        assert examine(copy, keys_of(copy)).faults == []
        assert not list(copy.glob(".rekeying*"))
        changed.append(keys_of(copy) != old)
    assert changed == sorted(changed) and min(changed.count(True), changed.count(False)) > 4


def test_a_kill_leaves_the_old_passphrase_or_the_new(hub):
    keys = keys_of(hub)
    KeyFile(hub / "key").set_passphrase("old")
    *killed, finished = killed_copies("passphrase", hub)
    assert keys_of(killed[0], "old") == keys_of(killed[1], "old") == keys
    assert keys_of(killed[-1], "new") == keys_of(finished, "new") == keys
    assert list(killed[1].glob(".key.*"))
    KeyFile(killed[1] / "key").remove_passphrase("old")
    assert not list(killed[1].glob(".key.*"))


def test_the_passphrase_is_set_kept_changed_and_removed(hub):
    with pytest.raises(InputError, match="LAPEL_NEW_PASSPHRASE"):
        lapel("keys", "passphrase")
    with Memory.open(hub) as running:
        assert lapel("keys", "passphrase", LAPEL_NEW_PASSPHRASE="one")["passphrase"]
        running.add("Still at work")
    with pytest.raises(LockedError, match="Wrong passphrase"):
        lapel("keys", "passphrase", "--remove", LAPEL_PASSPHRASE="two")
    assert lapel("keys", "rotate", LAPEL_PASSPHRASE="one")["passphrase"]
    lapel("keys", "rotate", "--passphrase", LAPEL_PASSPHRASE="one", LAPEL_NEW_PASSPHRASE="two")
    assert not lapel("keys", "passphrase", "--remove", LAPEL_PASSPHRASE="two")["passphrase"]
    assert contents(hub)["values"] == ["48213"]


def test_keys_are_not_replaced_under_an_open_store_nor_the_reverse(hub, monkeypatch):
    monkeypatch.setattr(folder, "_EXCLUSIVE_WAIT", 0)
    monkeypatch.setattr(folder, "_SHARED_WAIT", 0)
    with Memory.open(hub) as memory, pytest.raises(BusyError, match="stop the hub"):
        memory.rest()
        rekey(hub, None)
    with folder.exclusive_lock(hub), pytest.raises(BusyError, match="try again"):
        Memory.open(hub)


def test_a_key_on_other_media_stays_there_and_the_old_one_is_kept(hub, tmp_path):
    (stick := tmp_path / "stick").mkdir()
    old = keys_of(hub)
    (hub / "key").symlink_to((hub / "key").rename(stick / "lapel.key"))
    kept = rekey(hub, None).old_key
    assert (hub / "key").is_symlink() and keys_of(hub) != old
    assert kept.parent == stick and KeyFile(kept).load() == old


def test_a_full_disk_or_a_damaged_store_changes_nothing(hub, monkeypatch):
    def full(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = files_under(hub)
    monkeypatch.setattr(key_rotation, "write_private", full)
    with pytest.raises(StoreError, match=r"not changed.*No space"):
        rekey(hub, None)
    assert files_under(hub) == before
    (hub / "memory.db").write_bytes(before[hub / "memory.db"][:-4096])
    with pytest.raises(DamagedError, match="lapel doctor"):
        rekey(hub, None)
