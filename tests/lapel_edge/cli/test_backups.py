import shutil
from pathlib import Path

from lapel import Memory
from lapel_edge.cli import backups, options
from tests.lapel_edge.cli.test_commands import lapel, one_line
from tests.support.forensics import files_under

__all__ = ["lapel"]


def test_a_lost_hub_comes_back_with_only_the_recovery_key(lapel, home, usb, monkeypatch):
    monkeypatch.setenv("LAPEL_PASSPHRASE", "open sesame")
    key = lapel("init", "--passphrase", "--timezone", "Asia/Seoul", "--json").json["recovery_key"]
    lapel("remember", "My PIN is 4821")
    assert "no backup yet" in lapel("status").out
    assert lapel("init", "--json").json["recovery_key"] is None
    made = lapel("backup", "--to", usb, "--json").json
    assert made["same_disk"] and "same disk" in made["warnings"][0] and not made["recovery_key"]
    shutil.rmtree(home)
    monkeypatch.delenv("LAPEL_PASSPHRASE")

    assert "LAPEL_RECOVERY_KEY" in one_line(lapel("restore", usb))
    monkeypatch.setenv("LAPEL_RECOVERY_KEY", key)
    assert lapel("restore", usb, "--check", "--json").json["whole"] and not home.exists()
    restored = lapel("restore", usb, "--json").json
    assert restored["path"] == made["path"] and "--passphrase" in restored["warnings"][0]
    (entry,) = lapel("vault", "list", "--json").json
    assert "4821" in lapel("vault", "reveal", entry["id"]).out
    status = lapel("status", "--json").json
    assert status["timezone"] == "Asia/Seoul" and status["last_backup"]
    assert status["backup"]["recent"] and not status["backup"]["warnings"]


def test_a_store_without_init_gets_its_key_with_its_first_backup(lapel, usb):
    assert "lapel init" in one_line(lapel("backup", "--to", usb))
    lapel("list")
    assert "--to" in one_line(lapel("backup"))
    assert "plugged in" in one_line(lapel("backup", "--to", usb / "no" / "disk"))
    key = lapel("backup", "--to", usb / "one.bak", "--json").json["recovery_key"]
    assert "replaces nothing" in one_line(lapel("backup", "--to", usb / "one.bak"))
    assert lapel("restore", usb, "--check", "--recovery-key", key).status == 0


def test_a_store_is_replaced_only_when_told_and_is_kept(lapel, home, usb, monkeypatch):
    monkeypatch.setenv("LAPEL_RECOVERY_KEY", lapel("init", "--json").json["recovery_key"])
    first, second = (Path(lapel("backup", "--to", usb, "--json").json["path"]) for _ in range(2))
    lapel("remember", "The kayak is at the marina")
    second.write_bytes(second.read_bytes()[:-1])
    with Memory.open(home):
        assert "stop the hub" in one_line(lapel("restore", first, "--replace"))
    before = files_under(home)
    assert "--replace" in one_line(lapel("restore", first))
    refusal = one_line(lapel("restore", usb, "--replace"))
    assert "cut short" in refusal and str(first) in refusal
    assert "not a Lapel backup" in one_line(lapel("restore", home / "memory.db", "--replace"))
    assert files_under(home) == before

    aside = lapel("restore", first, "--replace", "--json").json["aside"]
    assert "kayak" not in lapel("list").out
    monkeypatch.setenv("LAPEL_HOME", aside)
    assert "kayak" in lapel("list").out


def test_a_new_key_opens_only_new_backups(lapel, usb):
    old = lapel("init", "--json").json["recovery_key"]
    first = lapel("backup", "--to", usb, "--json").json["path"]
    for options_given in ([], ["--json"]):
        assert "--yes" in one_line(lapel("recovery-key", *options_given))
    assert lapel("recovery-key", "--check", "--recovery-key", old).status == 0
    new = lapel("recovery-key", "--yes", "--json").json["recovery_key"]
    assert "not this hub's" in one_line(lapel("recovery-key", "--check", "--recovery-key", old))
    assert lapel("recovery-key", "--check", "--recovery-key", new).status == 0
    lapel("backup", "--to", usb)
    assert first in one_line(lapel("restore", usb, "--check", "--recovery-key", old))
    assert "does not open" in one_line(lapel("restore", first, "--check", "--recovery-key", new))
    made = lapel("backup", "--to", usb, "--keep", 1, "--json").json
    assert len(made["removed"]) == 1 and first in made["warnings"][-1]
    assert lapel("restore", first, "--check", "--recovery-key", old).status == 0
    assert lapel("restore", usb, "--check", "--recovery-key", new).status == 0


def test_new_store_keys_change_nothing_for_backups(lapel, usb, monkeypatch):
    monkeypatch.setenv("LAPEL_RECOVERY_KEY", lapel("init", "--json").json["recovery_key"])
    lapel("remember", "My PIN is 4821")
    before = lapel("backup", "--to", usb, "--json").json["path"]
    assert lapel("keys", "rotate").status == 0
    for path in (lapel("backup", "--to", usb, "--json").json["path"], before):
        assert lapel("restore", path, "--replace").status == 0
        assert (
            "4821" in lapel("vault", "reveal", lapel("vault", "list", "--json").json[0]["id"]).out
        )


def test_a_terminal_is_asked_again_after_a_slip(lapel, home, usb, monkeypatch):
    key = lapel("init", "--json").json["recovery_key"]
    lapel("backup", "--to", usb)
    shutil.rmtree(home)
    answers = iter([key[:-1], key.lower(), "open sesame"])
    monkeypatch.setattr("typer.prompt", lambda *_, **__: next(answers))
    with monkeypatch.context() as patch:
        for module in (backups, options):
            patch.setattr(module, "at_a_terminal", lambda: True)
        run = lapel("restore", usb, "--passphrase", "--json")
    assert run.json["passphrase"] and "this has 39" in run.err
    assert lapel("lock").status == 0
    assert "LAPEL_PASSPHRASE" in one_line(lapel("status"))
