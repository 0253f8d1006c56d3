import errno
import json
import os
import stat
import sys

import pytest

from lapel import InputError, Memory
from lapel.exports import FORMATS, export, import_export
from lapel.exports.save import ExportTarget, save
from lapel.exports.source import ExportSource
from lapel_cloud.accounts.directory import Directory
from lapel_edge.cli import main
from tests.lapel.exports.conftest import holding
from tests.support.direct_sync import DirectHub


@pytest.fixture
def lapel(lived, tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("LAPEL_HOME", str(lived.home))
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path / "out")

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["lapel", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capfd.readouterr()
        assert (stop.value.code or 0) == status, printed.err
        return printed

    return run


def test_exporting_and_ingesting(lapel, tmp_path, monkeypatch):
    printed = lapel("export")
    assert "Left out vault entries (--vault adds them): 2." in printed.out and not printed.err
    for name, format in {"a.ICS": "ical", "notes": "markdown", "a.zip": "markdown"}.items():
        assert json.loads(lapel("export", name, "--json").out)["format"] == format
    assert "not encrypted" in lapel("export", "all.jsonl", "--private", "--vault").err
    out = tmp_path / "out"
    assert (out / "notes/People/Ana.md").exists() and not list(out.glob(".*"))
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in out.rglob("*"))

    assert "--force" in lapel("export", "all.jsonl", status=1).err
    assert "in use" in lapel("export", "notes", "--force", status=1).err
    assert "--format" in lapel("export", "a.csv", status=1).err
    assert "Cannot write" in lapel("export", "nowhere/a.jsonl", status=1).err
    lapel("export", "a.ICS", "--force")

    monkeypatch.setenv("LAPEL_HOME", str(tmp_path / "new"))
    lapel("ingest", "all.jsonl")
    assert lapel("export", "-", "--private", "--vault").out == (out / "all.jsonl").read_text(
        "utf-8"
    )


def test_a_full_disk_leaves_the_old_file_and_nothing_else(lived, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    old = tmp_path / "out/old.jsonl"
    old.parent.mkdir()
    old.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space"):
        save(ExportSource(lived), ExportTarget.chosen(old, None, overwrite=True))
    assert list(old.parent.iterdir()) == [old] and old.read_text() == "old"


def test_the_hub_can_write_while_an_export_waits_for_its_reader(lived):
    pieces = export(lived, "jsonl")
    begun = [next(pieces), next(pieces)]
    doomed = holding(lived, "Platform")
    with Memory.open(lived.home) as other:
        other.forget(doomed.id)
    lines = b"".join([*begun, *pieces]).splitlines()
    with Memory.open(lived.home / "new") as new:
        import_export(new, lines)
        assert new.store.is_erased(doomed.id) and "Platform" not in repr(new.records())


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_the_cloud_exports_what_it_holds(database, lapel, lived, memory, tmp_path, request):
    url = request.getfixturevalue("postgres_url") if database == "postgres" else None
    with Directory(tmp_path / "cloud", database=url) as directory:
        directory.add_account("nora")
        DirectHub(lived, directory, "nora").sync(directory)
        replica = directory.memory("nora")
        replica.note("Dora lives in Graz.")
        held = replica.records(outdated=True)
        for name in FORMATS:
            assert b"".join(export(replica, name, private=True, vault=True))
    cloud = ["--data", tmp_path / "cloud", *(["--database", url] if url else [])]
    lapel("cloud", "export", "nora", "notes", *cloud)
    assert "Lisbon" in (tmp_path / "out/notes/People/Ana.md").read_text("utf-8")
    assert "no account" in lapel("cloud", "export", "nobody", *cloud, status=1).err
    outcome = import_export(memory, lapel("cloud", "export", "nora", "-", *cloud).out.splitlines())
    assert outcome.notes == [] and memory.records(outdated=True) == held
