"""An export that is cut short leaves no readable text behind."""

import subprocess
import sys

from lapel.exports.save import scratch_folder

WRITER = """
import pathlib, sys
from lapel.exports.save import scratch_folder
with scratch_folder(pathlib.Path(sys.argv[1])) as folder:
    (folder / "export").write_text("The door code is 4821.")
    print(flush=True)
    input()
"""


def test_a_killed_export_leaves_nothing(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path], **pipes) as writer:
        writer.stdout.readline()
        assert list(tmp_path.rglob("export"))
        writer.kill()
        writer.stdout.read()  # it ends when whatever inherited the pipe has
    assert not list(tmp_path.iterdir())


def test_the_next_export_removes_what_a_power_cut_left_but_not_a_running_one(tmp_path):
    left = tmp_path / ".lapel-export-old"
    left.mkdir()
    (left / "export").write_text("The door code is 4821.")
    with scratch_folder(tmp_path) as running:
        (running / "export").touch()
        with scratch_folder(tmp_path):
            assert not left.exists() and (running / "export").exists()
    assert not list(tmp_path.iterdir())
