"""The whole path with the real models and broker: packets in, dashboard out."""

import json
import logging
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from lapel import Kind
from lapel.store.keys import KeyFile
from lapel_edge import uplink
from lapel_sim.demo.checks import spelled, verify
from lapel_sim.demo.system import ACCOUNT, running_demo
from lapel_sim.glasses import Glasses
from lapel_sim.scenario import Scenario
from tests.support.forensics import decrypted, files_under

SCENARIO = Scenario.load()


@pytest.fixture(scope="module")
def logs():
    lines = []
    handler = logging.Handler()
    handler.emit = lambda record: lines.append(handler.format(record))
    root = logging.getLogger()
    level = root.level
    root.addHandler(handler)
    root.setLevel(logging.DEBUG)
    yield lines
    root.removeHandler(handler)
    root.setLevel(level)


@pytest.fixture(scope="module")
def day(tmp_path_factory, logs):
    glasses = Glasses(SCENARIO)
    with running_demo(tmp_path_factory.mktemp("day")) as stage:
        packets = glasses.notifications(datetime(2026, 3, 10, tzinfo=UTC))
        for _ in stage.play(glasses.codec, packets):
            uplink.sync(stage.hub)  # as early as it could, not only at the end of the day
        stage.hub.consolidate()
        uplink.sync(stage.hub)
        yield stage


@pytest.fixture(scope="module")
def private_words(day):
    """The code, the name and the allergy, spelled as Whisper heard them."""
    core = {fact.predicate: fact.object for fact in day.hub.records(Kind.CORE)}
    (entry,) = day.hub.records(Kind.VAULT)
    words = [day.hub.vault.reveal(entry.id), *core["name"].split(), core["allergy"]]
    assert len(words) == 4 and all(len(word) > 3 for word in words)
    return words


def found_in(text, words):
    return [word for word in words if spelled(word).search(text)]


def test_the_day_comes_out_as_expected(day):
    assert [check.what for check in verify(day, SCENARIO.expect) if not check.ok] == []
    assert all(day.hub.counts().values())


def test_the_checks_notice_a_day_that_came_out_otherwise(day):
    other = SCENARIO.expect.model_copy(
        update={"code": "9999", "allergen": "jazz", "frames_kept": 9, "talk": "lunch"}
    )
    assert sum(not check.ok for check in verify(day, other)) == 6


def test_the_checks_notice_speakers_who_were_mixed_up(day):
    others = {"another": ("My sister Emily has moved to Chicago.",)}
    miscast = replace(day, cast=day.cast.model_copy(update={"others": others}))
    assert sum(not check.ok for check in verify(miscast, SCENARIO.expect)) == 2


def test_no_payload_holds_what_stays_on_the_hub(day, private_words):
    wire = "\n".join(day.unsealed())
    assert found_in(wire, ["Chicago", *private_words]) == ["Chicago"]
    assert not any(b"Chicago" in payload for _, payload in day.messages)


def test_no_cloud_table_or_page_holds_what_stays_on_the_hub(day, private_words):
    directory = day.cloud.directory
    replica = directory.memory(ACCOUNT).store.database
    cells = [
        cell
        for database in (directory.database, replica)
        for table in database.column("SELECT name FROM sqlite_schema WHERE type = 'table'")
        for row in database.rows(f"SELECT * FROM {table}")
        for cell in row
    ]
    text = "\n".join(cell for cell in cells if isinstance(cell, str))
    assert found_in(text, ["Chicago", *private_words]) == ["Chicago"]

    pages = decrypted(replica.path, directory.database.value("SELECT key FROM accounts"))
    words = [word for word in ("Chicago", *private_words) if not word.isdigit()]
    assert [word for word in words if word.lower().encode() in pages] == ["Chicago"]


def test_no_log_holds_a_memory(day, private_words, logs):
    assert logs
    assert found_in("\n".join(logs), ["Chicago", "suitcase", *private_words]) == []


def test_no_file_holds_a_memory_in_plain_text(day):
    contents = b"\n".join(files_under(day.folder).values()).lower()
    words = {w.lower() for record in day.hub.records() for w in record.text.split() if len(w) > 5}
    assert {"rebecca", "passport", "tomato"} <= {word.strip(".,!?") for word in words}
    assert [word for word in words if word.encode() in contents] == []


def test_the_command_checks_itself_and_leaves_the_users_memories_alone(home, tmp_path, monkeypatch):
    key = KeyFile(tmp_path / "my.key")
    for name, value in [("LAPEL_KEY_FILE", key.path), ("TMPDIR", tmp_path)]:
        monkeypatch.setenv(name, str(value))
    command = [sys.executable, "-m", "lapel_edge", "demo", "--check", "--json"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert json.loads(result.stdout)["ok"]
    assert not home.exists() and not key.path.exists()
    assert not list(tmp_path.glob("lapel-demo-*"))
