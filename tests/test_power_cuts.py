"""A seeded sample of the power cuts; `python -m benchmarks.power_cuts` runs them all."""

import shutil
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from benchmarks.power_cuts.disk import Disk
from benchmarks.power_cuts.log import Event
from benchmarks.power_cuts.scenarios import SCENARIOS


@pytest.fixture
def power_cuts(unavailable):
    if sys.platform != "linux" or not shutil.which("cc"):
        unavailable("power cuts need Linux and a C compiler")

    def run(*arguments):
        command = [sys.executable, "-m", "benchmarks.power_cuts", *arguments]
        root = Path(__file__).parents[1]
        return subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)

    return run


def test_a_sample_of_every_scenario_keeps_what_was_accepted(power_cuts):
    done = power_cuts("--most", "3")
    assert done.returncode == 0, done.stdout + done.stderr
    for name in SCENARIOS:
        assert f"{name}: 6 cuts" in done.stdout


@pytest.mark.parametrize(
    ("scenario", "only"),
    [("spool", "cuts"), ("rotation-key-apart", "recovery"), ("store", "writes")],
)
def test_every_moment_where_faults_were_rare(power_cuts, scenario, only):
    done = power_cuts(scenario, "--only", only)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("function", "scenario", "fault"),
    [
        ("_write_at", "spool", "lost: second"),
        ("sync_folder", "spool", "lost: second"),
        ("write_private", "rotation", "is not a key"),
        ("_read_back", "backup", "is not a Lapel backup"),
    ],
)
def test_it_fails_when_an_fsync_is_removed(power_cuts, function, scenario, fault):
    done = power_cuts(scenario, "--only", "cuts", "--most", "20", "--without", function)
    assert done.returncode == 1
    assert fault in done.stdout, done.stdout + done.stderr


def test_the_disk_keeps_content_and_names_only_once_each_is_synced(tmp_path):
    root, random = tmp_path / "disk", Random(0)
    root.mkdir()
    disk = Disk.of(root)
    disk.mount(root)
    folder = root.stat().st_ino

    def outcomes(kind, inode=0, data=b"", path="", target=""):
        disk.apply(Event(kind, inode, 0, data, str(root / path), str(root / target)), random)
        found = set()
        for _ in range(200):
            disk.after_cut(random).mount(cut := tmp_path / "cut")
            found.add(tuple((each.name, each.read_bytes()) for each in cut.iterdir()))
        return found

    whole, torn = b"x" * 1024, bytes(512) + b"x" * 512
    assert outcomes("create", -1, path="a") == {(), (("a", b""),)}
    assert outcomes("write", -1, whole) > {(), (("a", b""),), (("a", torn),), (("a", whole),)}
    assert outcomes("sync", -1) == {(), (("a", whole),)}
    assert outcomes("sync", folder) == {(("a", whole),)}
    assert outcomes("rename", path="a", target="b") == {(("a", whole),), (("b", whole),)}
    assert outcomes("sync", folder) == {(("b", whole),)}
    assert outcomes("remove", path="b") == {(), (("b", whole),)}
