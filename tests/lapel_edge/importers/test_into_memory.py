"""Exports and transcripts, into a real memory."""

import json
import os
import zipfile
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest

from lapel import Document, Memory
from lapel.exports import export as exported
from lapel_edge.ingest import importer, ingest

SAMPLES = Path(__file__).parent / "samples"
NINE = datetime(2025, 3, 1, 9, tzinfo=UTC)


def take(memory, path, **options):
    (outcome,) = ingest(memory, [path], **options)
    return outcome


def turns(memory):
    return [each for each in memory.records("episodic") if each.event_type == "utterance"]


def ids(memory):
    return {record.id for record in memory.records()}


def test_omi(memory):
    outcome = take(memory, SAMPLES / "omi.json")
    assert (outcome.error, outcome.at) == (None, NINE)
    assert outcome.imported.new == {"conversation": 2, "turn": 4, "fact": 1, "to-do": 2}
    assert outcome.imported.skipped == {"discarded conversation": 1, "rejected fact": 1}
    first, secret = outcome.records[:3], next(r for r in outcome.records if "wifi" in r.text)
    assert [(turn.speaker, (turn.at - NINE).total_seconds()) for turn in first] == [
        ("me", 0),
        ("Renée", 2.5),
        ("Speaker 2", 6),
    ]
    assert len({turn.conversation for turn in first}) == 1
    assert secret.conversation != first[0].conversation
    assert {turn.ref for turn in turns(memory)} == {"omi.json"}
    assert not any("tulip4491" in record.text for record in memory.records())
    assert len(memory.records("vault")) == 1
    assert "peanuts" in memory.core()["human"]
    assert all(record.private for record in memory.records() if "peanuts" in record.text)
    to_dos = {(each.text, each.due, each.done) for each in memory.commitments(done=True)}
    assert to_dos == {
        ("Book the ferry", None, True),
        ("Return the ladder", date(2025, 3, 7), False),
    }


def test_a_later_export_adds_only_what_is_new(memory, tmp_path):
    first = take(memory, SAMPLES / "omi.json")
    memory.forget(first.records[1].id)
    memory.forget(conversation=next(r.conversation for r in first.records if "wifi" in r.text))
    memory.forget(next(each.id for each in memory.commitments(done=True) if each.done))
    before = {turn.id for turn in turns(memory)}
    export = json.loads((SAMPLES / "omi.json").read_text())
    coffee, forgotten, _ = export["conversations"]
    coffee["structured"]["title"] = "Tea"
    coffee["structured"]["action_items"][1]["completed"] = True
    coffee["transcript_segments"][1]["text"] = "It is closed on Mondays."
    for talk in (coffee, forgotten):
        talk["transcript_segments"].append({"text": "See you.", "is_user": True, "start": 20})
    (tmp_path / "later").write_text(json.dumps(export), "utf-16")

    later = take(memory, tmp_path / "later")

    (new,) = (turn for turn in turns(memory) if turn.id not in before)
    assert (new.text, new.conversation) == ("See you.", first.records[0].conversation)
    assert later.imported.skipped["forgotten conversation"] == 1
    assert [(c.text, c.done) for c in memory.commitments(done=True)] == [
        ("Return the ladder", True)
    ]


def test_limitless_in_each_form_is_one_conversation(memory, tmp_path):
    lifelog = (SAMPLES / "lifelog.md").read_text()
    name = "export/lifelogs/2025-03-01_09h00m00s_A-walk.md"
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr(name, lifelog)
        archive.writestr("__MACOSX/export/._walk.md", b"\0\5")
        archive.writestr("export/audio/walk.ogg", b"OggS")
        archive.extractall(tmp_path / "unpacked")
    outcome = take(memory, tmp_path / "export.zip", me="1")
    assert [(r.speaker, r.ref) for r in outcome.records] == [
        ("me", "export.zip"),
        ("Speaker 2", "export.zip"),
    ]
    assert outcome.records[0].at == NINE + timedelta(seconds=0.4)
    (tmp_path / "unpacked" / name).write_text(lifelog.replace("A walk", "A stroll"))
    before = ids(memory)
    again = list(ingest(memory, [tmp_path / "unpacked/export", SAMPLES / "lifelogs.json"]))
    assert ([each.error for each in again], ids(memory)) == ([None] * 3, before)


def test_limitless_json_names_the_wearer(memory):
    records = take(memory, SAMPLES / "lifelogs.json").records
    assert [(each.speaker, each.at.isoformat()) for each in records] == [
        ("me", "2025-03-01T10:00:00+01:00"),
        ("Renée", "2025-03-01T10:00:03+01:00"),
    ]


def test_bee(memory):
    outcomes = list(ingest(memory, [SAMPLES / "bee"], speaker="me"))
    assert [each.error for each in outcomes] == [None] * 4
    assert [(each.speaker, each.text) for each in outcomes[0].records] == [
        ("Speaker 1", "Shall we meet at the café?"),
        ("unknown", "It’s closed on Mondays."),
    ]
    assert not memory.records("resource")
    facts = " ".join(each.text for each in (*memory.records("core"), *memory.records("semantic")))
    assert "São Paulo" in facts
    assert "bakery" not in facts
    assert [(each.due, each.done) for each in memory.commitments(done=True)] == [
        (date(2025, 3, 7), False),
        (None, True),
    ]


def test_a_transcript_is_known_by_its_words(memory, tmp_path):
    text, copy = (SAMPLES / "talk.txt").read_text(), tmp_path / "2024-01-01 copy.mp3"
    first = take(memory, SAMPLES / "talk.txt", at=NINE)
    assert [(each.at - NINE).seconds for each in first.records] == [1, 5, 70]
    memory.forget(first.records[1].id)
    copy.write_text(f"{text}[00:20:00] Renée: Goodbye.\n", "cp1252", newline="\r\n")
    os.utime(copy, (1e9, 1e9))

    grown = take(memory, copy, me="sam")

    assert (grown.at, grown.imported.changed) == (NINE, {"turn": 2})
    assert [(each.speaker, (each.at - NINE).seconds) for each in turns(memory)] == [
        ("me", 1),
        ("me", 70),
        ("Renée", 1200),
    ]
    assert len({each.conversation for each in turns(memory)}) == 1
    moved = take(memory, copy, at=NINE + timedelta(days=1), me="Nobody")
    assert len(moved.records) == 3  # without the forgotten line
    assert [note[:15] for note in moved.notes] == [
        "also taken in b",
        "what you edited",
        "no speaker has ",
    ]


def test_speaker_says_the_lines_that_name_nobody(memory):
    records = take(memory, SAMPLES / "teams.vtt", speaker="Ana").records
    assert [each.speaker for each in records] == ["Okafor, Sam", "Renée", "Ana"]
    assert {each.speaker for each in take(memory, SAMPLES / "film.srt").records} == {"unknown"}


def test_an_interrupted_import_resumes(memory, monkeypatch):
    def stop(advance):
        raise KeyboardInterrupt

    monkeypatch.setattr(importer, "_BATCH", 2)
    with pytest.raises(KeyboardInterrupt):
        take(memory, SAMPLES / "talk.txt", on_advance=stop)
    assert len(turns(memory)) == 2
    assert len(take(memory, SAMPLES / "talk.txt").records) == 1
    assert len({each.conversation for each in turns(memory)}) == 1


def test_what_comes_before_a_cut_is_kept(memory, tmp_path):
    text = (SAMPLES / "omi.json").read_text()
    (tmp_path / "cut.json").write_text(text[: text.index("tulip")])
    outcome = take(memory, tmp_path / "cut.json")
    assert "cut short" in outcome.error
    assert outcome.imported.new["turn"] == 3


def test_lapels_own_export(memory, tmp_path):
    take(memory, SAMPLES / "zoom.vtt")
    text = b"".join(exported(memory, "jsonl")).decode()
    (tmp_path / "backup").write_text(text, "utf-16", newline="\r\n")
    with Memory.open(tmp_path / "other") as other:
        outcome = take(other, tmp_path / "backup")
        assert (outcome.error, ids(other)) == (None, ids(memory))
        assert take(other, tmp_path / "backup").imported.known == outcome.imported.new


def test_a_numbered_speaker_may_be_the_wearer(memory, tmp_path):
    line = "> [1](#startMs=1740819600000&endMs=1740819602000): I was diagnosed with diabetes."
    (tmp_path / "lifelog").write_text(line)
    (turn,) = take(memory, tmp_path / "lifelog").records
    assert (turn.speaker, turn.private) == ("Speaker 1", True)
    assert not memory.records("core")


def test_a_watched_folders_text_is_imported_or_kept_whole(memory):
    for text in ((SAMPLES / "zoom.vtt").read_text(), "The train leaves at noon."):
        importer.take_document(memory, Document(text, "title", at=NINE, ref="file"))
    assert [each.speaker for each in turns(memory)] == ["Sam Okafor", "Renée’s iPhone"]
    assert [each.text for each in memory.records("resource")] == ["The train leaves at noon."]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"Sam: Are you free?\nAna: I\0 am.\n", "line 2 has a NUL byte"),
        ((SAMPLES / "zoom.vtt").read_bytes() + bytes(4096), "a NUL byte"),
        ((SAMPLES / "omi.json").read_bytes().replace(b"{", b"{\0", 1), "line 1 has a NUL byte"),
        (b"Sam: Are you \x07free?\nAna: I am.\n", "line 1 has the control byte 0x07"),
    ],
    ids=["short", "padded", "json", "bell"],
)
def test_a_stray_byte_is_named(data, cause, memory, tmp_path):
    (tmp_path / "talk.txt").write_bytes(data)
    with zipfile.ZipFile(tmp_path / "talks.zip", "w") as archive:
        archive.writestr("talk.txt", data)
    for name in ("talk.txt", "talks.zip"):
        assert cause in take(memory, tmp_path / name).error
    assert not memory.records()


def test_a_file_of_junk_is_given_up(memory, tmp_path, monkeypatch):
    monkeypatch.setattr(importer, "_MOST_FAULTS", 20)
    (tmp_path / "junk.json").write_text(json.dumps([{"transcript_segments": []}, *range(99)]))
    outcome = take(memory, tmp_path / "junk.json")
    assert outcome.imported.failed == 20 and "the rest was not read" in outcome.error


def summaries(memory):
    return [each for each in memory.records("episodic") if each.event_type == "conversation"]


def test_an_exports_title_and_summary_stay_until_a_turn_is_forgotten(memory):
    first = take(memory, SAMPLES / "omi.json").records[0]
    memory.refile(NINE)
    (kept,) = (each for each in summaries(memory) if each.conversation == first.conversation)
    assert (kept.title, kept.text) == ("Coffee", "Two friends plan a trip.")
    memory.forget(first.id)
    assert not any("trip" in each.text or each.title == "Coffee" for each in summaries(memory))


@pytest.mark.parametrize("overview", ["The door code is 58213.", "I have diabetes."])
def test_an_exports_summary_passes_the_gate(memory, tmp_path, overview):
    export = json.loads((SAMPLES / "omi.json").read_text("utf-8"))
    export["conversations"][0]["structured"]["overview"] = overview
    (tmp_path / "omi.json").write_text(json.dumps(export))
    take(memory, tmp_path / "omi.json")
    assert not any(overview[-8:] in each.text for each in memory.records())


def test_limitless_and_bee_keep_their_titles(memory, tmp_path):
    (bee,) = SAMPLES.glob("bee/conversations/*/*.md")
    about = "## Short Summary\n\nCafé plans\n\n## Summary\n\n# Gist\nIt is shut.\n\n## Primary"
    (tmp_path / "71.md").write_text(bee.read_text("utf-8").replace("## Primary", about), "utf-8")
    take(memory, tmp_path / "71.md")
    assert [(each.title, each.text) for each in summaries(memory)] == [
        ("Café plans", "It is shut.")
    ]
    take(memory, SAMPLES / "lifelog.md")
    assert "A walk by the river" in [each.title for each in summaries(memory)]
