"""When a file's content is dated, and which conversation its turns are in."""

import os
from datetime import UTC, datetime, timedelta

import pytest

from lapel import Document
from lapel_edge.ingest import importer, ingest
from lapel_edge.media.files import read_file
from tests.lapel_edge.ingest.test_files import SOUNDS, SPEECH, record
from tests.lapel_edge.ingest.test_resume import T0, memory, turn_offsets, write_wav  # noqa: F401

# ruff: noqa: F811  (a fixture that is imported is also each test's argument)

EXCERPT = "[05:10] Sam: Are you free on Friday?\n[05:14] Ana: Yes, I am free.\n"


def dated(path, at):
    os.utime(path, (at.timestamp(), at.timestamp()))
    return path


def written(path, text, at=T0):
    path.write_text(text)
    return dated(path, at)


@pytest.mark.parametrize(("name", "codec", "rate", "layout"), SOUNDS)
def test_a_recording_ends_at_its_modification_time(tmp_path, name, codec, rate, layout):
    with read_file(dated(record(tmp_path / name, codec, rate, layout), T0), UTC) as file:
        assert (T0 - file.captured.at).total_seconds() == pytest.approx(
            len(SPEECH) / 16_000, abs=0.2
        )


def test_a_recording_that_was_dated_from_its_end_before_is_not_doubled(memory, tmp_path):
    path = dated(write_wav(tmp_path / "memo.wav", 6, [1]), T0)
    list(ingest(memory, [path], at=T0))  # as earlier releases dated it
    for each in (path, tmp_path / "renamed.wav"):
        (outcome,) = ingest(memory, [path.rename(each)])
        assert (outcome.at, outcome.notes) == (T0, ["taken in before"])


def test_a_transcript_ends_at_its_modification_time(memory, tmp_path):
    text = "[0:00] Sam: Shall we begin?\n[50:00] Ana: We are done.\n"
    list(ingest(memory, [written(tmp_path / "talk.txt", text)]))
    assert turn_offsets(memory) == pytest.approx([-3001, -1], abs=1)


def test_times_of_day_are_never_after_the_modification_time(memory, tmp_path):
    text = "[23:10] Sam: Are you still up?\n[23:12] Ana: Yes, I am.\n"
    (outcome,) = ingest(memory, [written(tmp_path / "talk.txt", text)])
    assert outcome.records[0].at == outcome.at == datetime(2025, 2, 28, 23, 10, tzinfo=UTC)


def test_a_watched_transcript_starts_at_the_time_in_its_name(memory):
    text = "[0:00] Sam: Shall we begin?\n[50:00] Ana: We are done.\n"
    importer.take_document(memory, Document(text, "2025-03-01 09.00", at=T0))
    assert turn_offsets(memory) == [0, 3000]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("09:00", ["09:05:10", "09:05:14"]),
        ("05:10", ["05:10:00", "05:14:00"]),
        ("00:00", ["05:10:00", "05:14:00"]),
    ],
)
def test_an_excerpts_stamps_count_from_the_given_time(memory, tmp_path, given, expected):
    at = datetime.fromisoformat(f"2025-03-01T{given}Z")
    (outcome,) = ingest(memory, [written(tmp_path / "talk.txt", EXCERPT)], at=at)
    assert [f"{turn.at:%T}" for turn in outcome.records] == expected


def test_an_excerpt_that_grows_goes_on_counting_from_the_given_time(memory, tmp_path):
    text = f"{EXCERPT}[05:20] Sam: See you then.\n"
    list(ingest(memory, [path := written(tmp_path / "talk.txt", text)], at=T0))
    list(ingest(memory, [written(path, f"{text}[05:22] Ana: Goodbye.")]))
    assert turn_offsets(memory) == [310, 314, 320, 322]


def test_recordings_of_one_time_stay_apart_and_a_later_clip_joins(memory, tmp_path):
    paths = []
    for folder, lines in (("a", [1, 9]), ("b", [5, 13])):
        (tmp_path / folder).mkdir()
        paths.append(write_wav(tmp_path / folder / "memo.wav", 16, lines))
    first, second = (
        {turn.conversation for turn in outcome.records}
        for outcome in ingest(memory, paths, at=T0, speaker="me")
    )
    assert (len(first), len(second), first == second) == (1, 1, False)

    clip = write_wav(tmp_path / "clip.wav", 4, [1])
    (later,) = ingest(memory, [clip], at=T0 + timedelta(seconds=30), speaker="me")
    assert {turn.conversation for turn in later.records} == second
