"""Where backups, restores, repairs and changes of keys meet."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from lapel import Memory
from lapel.maintenance.backup import restore
from lapel.maintenance.backup.create import back_up
from lapel.store.keys import KeyFile
from lapel_edge.cli.options import is_locked
from tests.lapel.maintenance.test_repair import pages_of, spoil
from tests.lapel_edge.cli.test_commands import lapel, one_line
from tests.support.filled_hub import fill

__all__ = ["lapel"]


def killed(*_):
    raise KeyboardInterrupt


@pytest.fixture
def backed_up(lapel, usb, monkeypatch):
    monkeypatch.setenv("LAPEL_RECOVERY_KEY", lapel("init", "--json").json["recovery_key"])
    lapel("remember", "The kayak is at the marina")
    return Path(lapel("backup", "--to", usb, "--json").json["path"])


def test_a_deleted_store_is_not_taken_for_a_new_hub(lapel, home, backed_up):
    (home / "memory.db").unlink()
    for command in (["list"], ["init"], ["backup"], ["doctor", "--repair"]):
        assert "is gone: put it back" in one_line(lapel(*command))
    assert "is gone" in lapel("doctor").out and not (home / "memory.db").exists()
    assert lapel("restore", backed_up).status == 0
    assert "kayak" in lapel("list").out
    for name in ("memory.db", "has-store"):
        (home / name).unlink()
    assert lapel("list", "--json").json == []


def test_a_replaced_store_is_spoken_of_until_it_is_deleted(lapel, backed_up, monkeypatch):
    aside = lapel("restore", backed_up, "--replace", "--json").json["aside"]
    forgot = lapel("forget", lapel("list", "--json").json[0]["id"], "--yes")
    assert f"{aside} keeps forgotten text" in forgot.err and "Earlier backups" in forgot.err
    assert "key with no passphrase" not in lapel("status").out
    monkeypatch.setenv("LAPEL_NEW_PASSPHRASE", "open sesame")
    assert "key with no passphrase" in lapel("keys", "passphrase").err
    monkeypatch.setenv("LAPEL_PASSPHRASE", "open sesame")
    assert aside in lapel("status").out
    shutil.rmtree(aside)
    assert lapel("status", "--json").json["old_store_warnings"] == []


def test_a_key_that_is_linked_to_other_media_stays_off_the_card(lapel, home, backed_up, tmp_path):
    (stick := tmp_path / "stick").mkdir()
    (home / "key").symlink_to((home / "key").rename(stick / "key"))
    old = lapel("restore", backed_up, "--replace", "--json").json["old_key_file"]
    assert Path(old).parent == stick and KeyFile(Path(old)).load()
    assert [path.is_symlink() for path in home.rglob("key")] == [True]
    assert "kayak" in lapel("list").out


def test_a_restore_killed_before_its_swap_leaves_no_bare_key(lapel, home, backed_up, monkeypatch):
    monkeypatch.setattr(restore, "swap", killed)
    monkeypatch.setattr(restore, "drop_drafts", lambda _: None)
    assert lapel("restore", backed_up, "--replace").status
    assert (home / ".key.restoring").exists()
    assert "kayak" in lapel("list").out
    assert not list(home.glob("*restoring*"))


def test_a_restore_killed_in_its_swap_ends_before_the_key_is_used(lapel, backed_up, monkeypatch):
    lapel("remember", "The tent is in the attic")
    with monkeypatch.context() as patch:
        patch.setenv("LAPEL_PASSPHRASE", "open sesame")
        patch.setattr(Path, "rename", killed)
        assert lapel("restore", backed_up, "--replace").status
    assert is_locked()
    monkeypatch.setenv("LAPEL_PASSPHRASE", "open sesame")
    assert lapel("keys", "rotate", "--json").json["passphrase"]
    listed = lapel("list").out
    assert "kayak" in listed and "tent" not in listed


def test_backups_from_before_a_loss_are_not_rotated_away(lapel, home, usb, monkeypatch):
    fill(home, turns=40)
    key = lapel("recovery-key", "--yes", "--json").json["recovery_key"]
    monkeypatch.setenv("LAPEL_RECOVERY_KEY", key)
    good = Path(lapel("backup", "--to", usb, "--json").json["path"])
    spoil(home, pages_of(home, "records")[2])
    assert lapel("doctor", "--repair", "--json").json["backup"] == str(good)
    with Memory.open(home) as memory:
        tomorrow = memory.store.clock() + timedelta(days=1)
        memory.store.clock = lambda: tomorrow
        last = [back_up(memory, usb, 1).backup.path for _ in range(2)][-1]
    assert set(usb.glob("*.lapel-backup")) == {good, last}
    assert lapel("restore", usb, "--check", "--json").json["path"] == str(last)
    assert lapel("restore", good, "--replace").status == 0
    assert lapel("keys", "rotate").status == 0  # the damaged store has gone aside with its key
