import errno
import io
import json
import os
import subprocess
import sys
from dataclasses import dataclass

import pytest

from lapel_cloud.service.manager import running_cloud
from lapel_edge.cli import main
from lapel_sim.scenario import DAY
from tests.support.forensics import files_under


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def lapel(monkeypatch, capfd):
    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "argv", ["lapel", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO(stdin))
        with pytest.raises(SystemExit) as stop:
            main()
        return Run(stop.value.code or 0, *capfd.readouterr())

    return run


def one_line(run):
    assert run.status == 1 and run.out == ""
    (line,) = run.err.splitlines()
    return line


def test_remember_search_ask_and_list(lapel):
    text = "I keep my passport in the desk drawer"
    turn, fact = lapel("remember", text, "--at", "2026-03-14T09:30+09:00", "--json").json
    assert (turn["event_type"], turn["speaker"], fact["kind"]) == ("utterance", "me", "semantic")
    assert turn["at"] == "2026-03-14T09:30:00+09:00"

    (hit,) = lapel("search", "passport", "-k", 1, "--json").json
    assert {"id", "kind", "text", "speaker", "at", "private", "outdated", "refs", "score"} <= {*hit}
    answer = lapel("ask", "Where is my passport?", "--json").json
    assert answer["found"] and "desk drawer" in answer["text"] and answer["sources"]
    assert [each["id"] for each in lapel("list", "--kind", "semantic", "--json").json] == [
        fact["id"]
    ]
    assert text in lapel("list").out


def test_init_sets_the_zone_in_which_times_are_read(lapel):
    assert lapel("init", "--timezone", "Asia/Seoul", "--json").json["timezone"] == "Asia/Seoul"
    turn = lapel("remember", "Hello there", "--at", "2026-03-14 09:30", "--json").json[0]
    assert turn["at"] == "2026-03-14T09:30:00+09:00"
    assert "timezone" in one_line(lapel("init", "--timezone", "Mars/Olympus"))
    assert "not a time" in one_line(lapel("remember", "Hello", "--at", "soonish"))


def test_status_says_how_the_key_is_protected(lapel, home, tmp_path, monkeypatch):
    status = lapel("status", "--json").json
    assert status["key"]["protection"] == "file beside the data"
    assert (status["muted"], status["backlog_seconds"]) == (False, 0)
    assert "does not protect a stolen card" in lapel("status").out

    monkeypatch.setenv("LAPEL_KEY_FILE", str((home / "key").rename(tmp_path / "moved.key")))
    assert lapel("status", "--json").json["key"]["protection"] == "separate file"

    assert "LAPEL_PASSPHRASE" in one_line(lapel("init", "--passphrase"))
    monkeypatch.setenv("LAPEL_PASSPHRASE", "a long walk home")
    assert lapel("init", "--passphrase", "--json").json["key"]["protection"] == "passphrase"

    monkeypatch.setenv("LAPEL_PASSPHRASE", "a short walk home")
    before = files_under(home)
    for command in (["remember", "Hello"], ["init", "--timezone", "UTC"]):
        assert "Wrong passphrase" in one_line(lapel(*command))
    assert files_under(home) == before


def test_only_reveal_prints_a_secret(lapel):
    shown = lapel("remember", "The door code is 482193").out
    (entry,) = lapel("vault", "list", "--json").json
    for command in (["vault"], ["list"], ["search", "door code"], ["history", entry["id"]]):
        shown += lapel(*command).out + lapel(*command, "--json").out
    assert "door code" in shown and "482193" not in shown

    assert lapel("vault", "reveal", entry["id"]).out == "482193\n"
    lapel("vault", "set", entry["id"], stdin="550011\n")
    assert lapel("vault", "reveal", entry["id"], "--json").json["value"] == "550011"
    assert len(lapel("vault", "log", "--json").json) == 2
    assert "no entry" in one_line(lapel("vault", "reveal", "nothing"))


def test_misses_can_be_repaired(lapel):
    lapel("remember", "Our boat is called Zanzibarbarian")
    lapel("remember", "Tom works at the Quillfeather casino")
    assert (
        lapel("vault", "move", "Zanzibarbarian", "--label", "pin", "--json").json["text"] == "PIN"
    )
    assert all(each["private"] for each in lapel("private", "Quillfeather", "--json").json)
    public = json.dumps([each for each in lapel("list", "--json").json if not each["private"]])
    assert "boat" in public and "Zanzibar" not in public and "Quillfeather" not in public


def test_forget_shows_what_will_go_and_asks(lapel):
    turn, fact = lapel("remember", "Ana lives in Porto", "--json").json
    refused = lapel("forget", turn["id"], stdin="n\n")
    assert refused.status == 1 and fact["id"] in refused.out
    unattended = lapel("forget", "--person", "Ana")
    assert unattended.status == 1 and "--yes" in unattended.err
    assert fact["id"] in lapel("forget", "--person", "Ana", "--dry-run", "--json").json["erased"]
    assert len(lapel("list", "--json").json) == 2

    assert fact["id"] in lapel("forget", turn["id"], "--json", stdin="y\n").json["erased"]
    assert lapel("list", "--json").json == []


def test_edit_history_graph_tree_core_and_commitments(lapel):
    lapel("remember", "My sister Ana lives in Porto", "--at", "2026-03-01T10:00")
    _, fact = lapel("remember", "Ana moved to Madrid", "--at", "2026-03-09T10:00", "--json").json
    lapel("edit", fact["id"], "Ana moved to Seville")
    steps = lapel("history", fact["id"], "--json").json
    assert [step["operation"] for step in steps] == ["ADD", "UPDATE"]
    graph = lapel("graph", "my sister").out
    assert "Ana (person; my sister)" in graph.replace("My sister", "my sister")
    assert "Porto  1 to 9 March 2026" in graph and "Seville  since 9 March 2026" in graph
    assert "Seville" in lapel("tree", "--json").json["home"]["Ana"][0]["text"]

    lapel("remember", "I am allergic to wasps")
    assert "wasps" in lapel("core", "--json").json["human"]
    lapel("remember", "I'll send you the deck by Friday", "--at", "2026-03-10T10:00")
    (promise,) = lapel("commitments", "--json").json
    assert promise["due"] == "2026-03-13"
    assert lapel("done", promise["id"], "--json").json["done"]
    assert lapel("commitments", "--json").json == []


def test_bad_files_are_named_and_the_others_are_still_taken_in(lapel, tmp_path):
    bad = {"empty.wav": b"", "noise.mp3": bytes(range(256)) * 9, "cut.jpg": b"\xff\xd8\xff\xe0\0"}
    for name, content in bad.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "note.txt").write_text("The boiler was serviced in March.")
    names = ["missing.flac", *bad, "note.txt"]
    run = lapel("ingest", *(tmp_path / name for name in names), DAY / "evening.opus")
    assert run.status == 1
    lines = run.err.splitlines()
    assert len(lines) == 4 and all(name in line for name, line in zip(names, lines, strict=False))

    records = lapel("list", "--json").json
    assert {ref for each in records for ref in each["refs"]} == {"note.txt", "evening.opus"}
    assert {each["speaker"] for each in records} == {"unknown"}


def test_remembered_text_cannot_steer_the_terminal(lapel):
    shown = lapel("remember", "Hello \x1b[H there, said the [bold] wide world").out
    assert "\x1b" not in shown and "[H there, said the [bold] wide world" in shown


def test_settings_are_checked_and_the_api_key_is_not_readable(lapel, home):
    assert lapel("config", "set", "llm.timeout", "5", "--json").json["llm.timeout"] == 5
    assert lapel("config", "unset", "llm.timeout", "--json").json["llm.timeout"] == 60
    for key, value in [("llm.url", "localhost"), ("llm.colour", "red"), ("language", "Korean")]:
        error = one_line(lapel("config", "set", key, value))
        assert "settings.toml" in error and key in error
    assert lapel("config", "set", "llm.api_key", stdin="not-a-real-key\n").status == 0
    assert not any(b"not-a-real-key" in content for content in files_under(home).values())


def test_pair_and_sync(lapel, tmp_path):
    assert "not paired" in one_line(lapel("sync"))
    data = tmp_path / "cloud"
    lapel("remember", "Ana lives in Porto")
    assert lapel("cloud", "add-account", "mia", "--data", data, "--json").json["token"]
    code = lapel("cloud", "invite", "mia", "--data", data, "--json").json["code"]
    with running_cloud(data) as cloud:
        assert "stay here" in lapel("pair", cloud.url, code).out
        assert lapel("sync", "--json").json["sent"] == 2
        assert "Porto" in cloud.directory.memory("mia").records("semantic")[0].text
    lapel("remember", "Tom works at the zoo")
    assert one_line(lapel("sync"))
    assert lapel("status", "--json").json["unsynced"] > 0


@pytest.mark.parametrize("command", ["--help", "status"])
def test_help_and_status_load_no_model_runtime(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "lapel_edge", command]
    imported = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    assert "lapel.memory" in imported
    assert not any(name in imported for name in ("onnxruntime", "ctranslate2", "cv2", "tokenizers"))


def test_a_mask_a_name_and_a_private_mark_can_be_undone(lapel, home):
    assert "cannot be a name" in one_line(lapel("init", "--name", "7"))
    assert lapel("init", "--name", "Sunny").status == 0
    lapel("config", "set", "name", "Maren Holt")
    assert not any(b"Maren" in data for data in files_under(home).values())
    lapel("remember", "The gate code is 4821, on the sunny side where Maren parks.")
    (entry,) = lapel("vault", "list", "--json").json
    assert entry["current"] and entry["sentence"].startswith("The gate code is [vault: door code]")
    assert entry["sentence"] in lapel("vault", "list").out
    assert f"vault unmask {entry['id']}" in lapel("forget", entry["id"], "--dry-run").out

    wrong = lapel("list", "--kind", "core", "--outdated", "--json").json[0]
    assert lapel("vault", "unmask", wrong["id"]).status == 0
    turn = lapel("vault", "unmask", entry["id"], "--json").json[0]
    assert turn["text"] == "The gate code is 4821, on the sunny side where [me] parks."
    assert "no entry" in one_line(lapel("vault", "unmask", entry["id"]))
    lapel("private", turn["id"])
    assert [each["private"] for each in lapel("private", "--undo", turn["id"], "--json").json] == [
        False
    ]


def test_trust_is_asked_for_at_a_terminal_and_ends_with_its_endpoint(lapel, monkeypatch):
    def trusted_after(url, **options):
        assert lapel("config", "set", "llm.url", url, **options).status == 0
        return lapel("config", "show", "--json").json["llm.trusted"]

    assert not trusted_after("http://127.0.0.1:8080/v1")
    with monkeypatch.context() as patch:
        patch.setattr("lapel_edge.cli.config.at_a_terminal", lambda: True)
        assert not trusted_after("http://127.0.0.1:8080/v1", stdin="\n")
        assert trusted_after("http://127.0.0.1:8080/v1", stdin="y\n")
    assert trusted_after("http://127.0.0.1:8080/v1")
    assert not trusted_after("http://127.0.0.1:11434/v1")


def test_a_full_disk_is_named_and_changes_no_setting(lapel, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert "No space left" in one_line(lapel("config", "set", "language", "ko"))
    assert lapel("config", "show", "--json").json["language"] == "en"


def test_a_terminal_is_asked_for_the_name_by_init_and_by_pair(lapel, monkeypatch, tmp_path):
    lapel("config", "set", "timezone", "UTC")
    for module in ("setup", "sync"):
        monkeypatch.setattr(f"lapel_edge.cli.{module}.at_a_terminal", lambda: True)
    assert "Your name" in lapel("init", stdin="\n\n").err
    with running_cloud(tmp_path / "cloud") as cloud:
        cloud.directory.add_account("ana")
        assert lapel("pair", cloud.url, cloud.directory.invite("ana"), stdin="Maren\n").status == 0
    assert lapel("list", "--kind", "core", "--json").out.count("Maren")


def test_an_edited_how_to_keeps_the_numbers_that_open_its_steps(memory):
    memory.add("To make rice, first rinse it. Then add water. Finally simmer for ten minutes.")
    (how_to,) = memory.records("procedural")
    text = "Rice\n1. Rinse it\n1.5 cups of water\n3) 0.5 spoons of salt\n- Simmer\n-5 is too cold"
    edited = memory.edit(how_to.id, text)
    assert edited.text == text
    steps = "Rinse it", "1.5 cups of water", "0.5 spoons of salt", "Simmer", "-5 is too cold"
    assert edited.steps == steps


@pytest.mark.parametrize("command", ["", "search", "vault list", "cloud invite"])
def test_help_gives_a_flag_no_type(lapel, command):
    shown = lapel(*command.split(), "--help").out
    assert "--help" in shown and "<bool>" not in shown
