"""A command imports only what it needs, and a running hub answers those that read."""

import socket
import stat
import subprocess
import sys

import pytest

from lapel import Memory
from lapel.store.keys import KeyFile
from lapel_edge import cli
from lapel_edge.cli import options, socket_client
from lapel_edge.cli.socket_client import socket_path
from lapel_edge.cli.socket_server import answering_commands

ENGINE = {"lapel.memory", "lapel.store", "lapel.settings", "numpy", "pydantic", "cryptography"}
UNNEEDED = {"onnxruntime", "ctranslate2", "av", "PIL", "fastapi", "lapel_web", "lapel_cloud"}
PASSPHRASE = "correct horse battery staple"


def imported_by(*arguments):
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
        "from lapel_edge.cli import main; main()"
    )
    command = [sys.executable, "-c", code, *arguments]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    return set(run.stderr.split()), run.stdout


@pytest.fixture
def home(tmp_path_factory, monkeypatch, home):
    """A socket's path must be short."""
    monkeypatch.setenv("LAPEL_HOME", str(short := tmp_path_factory.mktemp("hub")))
    return short


@pytest.fixture
def opened(monkeypatch):
    """Grows each time that a command opens the memory for itself."""
    calls, open_memory = [], options.open_memory
    monkeypatch.setattr(options, "open_memory", lambda: (calls.append(1), open_memory())[1])
    return calls


def test_the_table_has_every_command(built):
    built.list_commands(None)
    assert set(built.commands) == set(cli._SOURCES)


def test_a_mistyped_command_gets_a_suggestion():
    run = subprocess.run([sys.executable, "-m", "lapel_edge", "serch"], capture_output=True)
    assert (run.returncode, b"'search'" in run.stderr) == (2, True)


def test_status_alone_imports_no_other_part(memory):
    imported, _ = imported_by("status")
    assert "lapel.memory" in imported and not imported & UNNEEDED
    assert not imported & {"lapel.chat", "lapel_edge.doctor.checks"}


def test_beside_lapel_run_they_import_no_engine(memory, home):
    memory.add("I keep my passport in the desk drawer")
    command = [sys.executable, "-m", "lapel_edge", "run", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as hub:
        try:
            hub.stdout.readline()
            assert stat.S_IMODE(socket_path(home).parent.stat().st_mode) == 0o700
            for *arguments, word in (
                ("status", "running at"),
                ("search", "passport", "drawer"),
                ("ask", "Where is my passport?", "drawer"),
            ):
                imported, out = imported_by(*arguments)
                assert word in out and not imported & (ENGINE | UNNEEDED)
        finally:
            hub.terminate()
    assert (hub.returncode, socket_path(home).exists()) == (0, False)


@pytest.mark.parametrize(
    "colour", [{}, {"FORCE_COLOR": "1"}, {"FORCE_COLOR": "1", "NO_COLOR": "1"}]
)
def test_the_hub_prints_what_the_command_would(lapel, memory, opened, monkeypatch, colour):
    for name, value in (colour | {"TERM": "xterm"}).items():
        monkeypatch.setenv(name, value)
    memory.add(["Søren keeps the [bold]ladder[/bold] in shed 12", "My PIN is 4821"])
    lines = [
        ["search", "ladder", "--explain"],
        ["search", "PIN \udcff", "--kind", "vault"],
        ["search", "--", "--ladder"],
        ["search", "ladder", "--since", "soon"],
        ["search", "ladder", "-k", "many"],
        ["search", "--help"],
        ["ask", "What is my PIN?", "--json"],
        ["ask"],
    ]
    alone = [lapel(*line) for line in lines]
    assert {run.status for run in alone} == {0, 1, 2}
    opened.clear()
    with answering_commands(memory):
        assert [lapel(*line) for line in lines] == alone
    assert not opened


def test_the_hub_answers_only_a_caller_who_has_the_key(lapel, home, opened, monkeypatch, tmp_path):
    with Memory.open(home, passphrase=PASSPHRASE) as memory, answering_commands(memory):
        assert (lapel("status").status, len(opened)) == (1, 1)
        with monkeypatch.context() as patch:
            patch.setenv("LAPEL_PASSPHRASE", "wrong")
            assert (lapel("status").status, len(opened)) == (1, 2)
            patch.setenv("LAPEL_PASSPHRASE", PASSPHRASE)
            assert (lapel("status").status, len(opened)) == (0, 2)
        if KeyFile.for_home(home).unlock(PASSPHRASE):
            assert (lapel("status").status, len(opened)) == (0, 2)
            KeyFile.for_home(home).lock()
            assert lapel("status").status == 1


def test_a_key_that_was_taken_out_is_missed(lapel, memory, home):
    with answering_commands(memory):
        (home / "key").rename(home / "elsewhere")
        assert lapel("status").status == 1
        (home / "elsewhere").rename(home / "key")


def test_settings_that_the_hub_has_not_taken_up_apply(lapel, memory):
    with answering_commands(memory):
        lapel("config", "set", "timezone", "Asia/Tokyo")
        assert lapel("status", "--json").json["timezone"] == "Asia/Tokyo"


def test_a_hub_that_is_stuck_or_was_killed_is_passed_over(lapel, memory, home, opened, monkeypatch):
    monkeypatch.setitem(socket_client._PATIENCE, "status", 0.1)
    socket_path(home).parent.mkdir()
    with socket.socket(socket.AF_UNIX) as stuck:
        stuck.bind(str(socket_path(home)))
        stuck.listen()
        assert lapel("status").status == 0
    assert lapel("status").status == 0
    with answering_commands(memory):
        assert (lapel("search", "anything").status, len(opened)) == (0, 2)


def test_a_folder_too_deep_for_a_socket_does_without(lapel, home, monkeypatch):
    monkeypatch.setenv("LAPEL_HOME", str(home / ("deep" * 30)))
    with Memory.open() as memory, answering_commands(memory):
        assert lapel("status").status == 0
