"""Talk that waits, through the commands."""

import pytest

from lapel import Memory
from tests.support.talk import LINES, ScriptedReader, talk


@pytest.fixture(autouse=True)
def reader(monkeypatch):
    scripted = ScriptedReader()
    monkeypatch.setattr("lapel.memory.memory.local_reader", lambda *given: scripted)
    return scripted


def test_status_counts_what_waits_and_consolidate_reads_it(lapel, home, reader):
    with Memory.open(home) as memory:
        memory.add(talk())
    assert "1 conversation to be read" in lapel("status").out
    reader.meanwhile = lambda: 1 / 0
    failed = lapel("consolidate")
    assert (failed.status, "could not be read" in failed.err) == (1, True)
    assert lapel("status", "--json").json["consolidation"]["error"] == "ZeroDivisionError"
    reader.meanwhile = lambda: None
    assert lapel("consolidate", "--json").json == {"consolidated": 1, "waiting": 0, "error": None}


def test_ingest_consolidates_before_it_ends(lapel, tmp_path):
    (tmp_path / "talk.txt").write_text("\n".join(f"{who}: {text}" for who, text in LINES))
    assert lapel("ingest", tmp_path / "talk.txt", "--at", "2026-03-10T09:00").status == 0
    (to_do,) = lapel("commitments", "--owner", "ana", "--json").json
    assert (to_do["owner"], to_do["speaker"]) == ("Ana", "me")
    assert lapel("commitments", "--owner", "me", "--json").json == []
    assert "green paint" in lapel("recap", "2026-03-10").out.partition("Decisions")[2]
    assert lapel("commitments", "--theirs").out.count(to_do["id"]) == 1
    lapel("edit", to_do["id"], "--owner", "me", "--due", "2020-01-01")
    assert lapel("commitments", "--owner", "me", "--overdue").out.startswith("Overdue")
    assert lapel("commitments", "--today", "--json").json == []
