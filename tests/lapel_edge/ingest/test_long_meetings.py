"""A long meeting is one conversation."""

from datetime import timedelta

from lapel import Kind, Memory, Record
from lapel.types.kinds import Episode, EventType
from lapel_edge.ingest import ingest
from lapel_edge.intake import FileConversations
from tests.support.talk import START, ScriptedReader, of_type

PAUSE = timedelta(minutes=4)


def test_an_hours_transcript_with_a_break(home, tmp_path):
    minutes = [*range(0, 25, 4), *range(40, 65, 4)]
    lines = (
        f"[{m // 60:02}:{m % 60:02}:00] {('Ana', 'Ben')[n % 2]}: Point {n}."
        for n, m in enumerate(minutes)
    )
    (path := tmp_path / "meeting.txt").write_text("\n".join(lines))
    with Memory.open(home, components=ScriptedReader().components) as memory:
        (outcome,) = ingest(memory, [path], at=START)
        (summary,) = of_type(memory, "conversation")
        assert outcome.error is None and summary.ended - summary.at > timedelta(hours=1)


def test_an_hours_lively_recording_with_pauses(memory):
    """The turns are stored directly, since hearing an hour would take minutes."""
    conversations, at, chosen = FileConversations(memory), START, set()
    for _ in range(4):
        chosen.add(id := conversations.at(at, "meeting.wav"))
        with memory.transaction():
            for _ in range(400):
                fields, at = Episode(EventType.UTTERANCE), at + timedelta(seconds=2)
                turn = {"text": "Right.", "at": at, "conversation": id, "ref": "meeting.wav"}
                memory.store.put(Record(kind=Kind.EPISODIC, fields=fields, **turn))
        at += PAUSE
    assert len(chosen) == 1
