from datetime import UTC, datetime, timedelta, timezone

import pytest

import lapel
from lapel import Document, InputError, Memory, ModelError, NotFoundError, Sighting, Turn
from lapel.reasoning.local import LocalReasoner

MORNING = datetime(2026, 3, 10, 9, tzinfo=timezone(timedelta(hours=1)))


def events(memory, event_type):
    return [record for record in memory.records("episodic") if record.event_type == event_type]


def test_the_exports_are_what_the_package_lists():
    public = {
        n for n in dir(lapel) if not n.startswith("_") and isinstance(getattr(lapel, n), type)
    }
    assert public == set(lapel.__all__)


def test_a_string_is_a_turn_by_the_wearer_now(memory):
    before = datetime.now(UTC)
    (turn,) = memory.add("I keep my passport in the desk drawer")
    assert (turn.kind, turn.event_type, turn.speaker) == ("episodic", "utterance", "me")
    assert before <= turn.at <= datetime.now(UTC)
    assert not turn.private and not turn.outdated

    assert "desk drawer" in memory.search("passport")[0].text
    answer = memory.ask("Where is my passport?")
    assert answer.found and "desk drawer" in answer.text and answer.sources


def test_it_says_so_when_it_does_not_know(memory):
    assert not memory.ask("Where is my passport?").found
    memory.add("I keep my passport in the desk drawer")
    answer = memory.ask("Who won the chess final?")
    assert not answer.found and answer.sources == []


def test_a_turn_keeps_its_words_speaker_time_and_ref(memory):
    text = "  Well, um — lunch is at one?!  "
    (turn,) = memory.add([Turn(text, speaker="Ana", at=MORNING, ref="line-7")])
    assert (turn.text, turn.speaker, turn.refs) == (text, "Ana", ("line-7",))
    assert turn.at.isoformat() == MORNING.isoformat()
    assert memory.search("lunch")[0].refs == ("line-7",)


def test_the_same_input_is_taken_in_once_but_a_repeat_within_it_is_kept(memory):
    turns = [Turn("Yes", at=MORNING), Turn("Really?", "Ana", MORNING), Turn("Yes", at=MORNING)]
    assert len(memory.add(turns)) == 3
    assert memory.add(turns) == []
    assert [turn.text for turn in events(memory, "utterance")] == ["Yes", "Really?", "Yes"]


@pytest.mark.parametrize(
    "bad",
    [
        "",
        " \n",
        "x" * 100_001,
        7,
        ["fine", None],
        Turn("no zone", at=MORNING.replace(tzinfo=None)),
        Turn("no speaker", speaker=""),
    ],
    ids=lambda bad: repr(bad)[:20],
)
def test_bad_input_is_refused_whole(memory, bad):
    with pytest.raises(InputError):
        memory.add(bad)
    assert memory.records() == []


def test_bad_arguments_are_clear_errors(memory):
    with pytest.raises(InputError, match="use one of core, vault"):
        memory.records("facts")
    with pytest.raises(InputError):
        memory.search("tea", k=0)
    for call in (memory.get, memory.history, memory.forget, memory.vault.reveal):
        with pytest.raises(NotFoundError):
            call("0123456789abcdef")


@pytest.mark.parametrize(
    "query", ['"tea', "tea AND", "NEAR(tea", "text:tea*", "tea\0", "tea\ud800"]
)
def test_any_text_is_a_query(memory, query):
    memory.add([Turn("The tea is in the red tin"), Turn("The bus leaves at nine")])
    assert "red tin" in memory.search(query)[0].text


def test_a_document_is_kept_whole_as_passages_with_a_summary(memory):
    paragraphs = [f"Section {n} explains how valve {n} is cleaned. " * 8 for n in range(6)]
    paragraphs[4] = "The boiler's warranty lasts seven years from the day it is fitted."
    text = "\n\n".join(paragraphs)
    passages = memory.add_document(Document(text, "Boiler manual", ref="boiler.txt"))
    assert len(passages) > 1
    assert " ".join(passage.text for passage in passages).split() == text.split()

    best = memory.search("how long is the guarantee", kinds=["resource"])[0]
    assert "seven years" in best.text and best.refs == ("boiler.txt",)
    (summary,) = [r for r in memory.records("resource") if r.resource_type == "summary"]
    assert summary.title == "Boiler manual" and 0 < len(summary.text) < len(text) / 2


def test_a_sighting_with_text_also_becomes_a_resource(memory):
    memory.see([Sighting("POOL CLOSED\nuntil 3 May", MORNING, "a.jpg"), Sighting("", MORNING)])
    assert len(events(memory, "sighting")) == 2
    (resource,) = memory.records("resource")
    assert (resource.title, resource.text) == ("POOL CLOSED", "POOL CLOSED\nuntil 3 May")
    assert resource.refs == ("a.jpg",)


def test_an_edit_is_searchable_and_the_old_text_is_history(memory):
    (turn,) = memory.add(Turn("The plumber comes on Monday", at=MORNING))
    assert memory.edit(turn.id, "The electrician comes on Monday").version > turn.version
    assert [(step.operation, step.text) for step in memory.history(turn.id)] == [
        ("ADD", "The plumber comes on Monday"),
        ("UPDATE", "The electrician comes on Monday"),
    ]
    assert "electrician" in memory.search("electrician")[0].text
    assert not any("plumber" in record.text for record in memory.records())


def test_a_failing_reasoner_delays_the_filing_and_loses_nothing(home, monkeypatch):
    def fail(self, scene):
        raise ModelError("the model is away")

    now = MORNING
    with monkeypatch.context() as patch, Memory.open(home, clock=lambda: now) as memory:
        patch.setattr(LocalReasoner, "read", fail)
        memory.add("My sister Ana lives in Porto")
        assert [turn.text for turn in memory.records()] == ["My sister Ana lives in Porto"]
        assert memory.store.jobs.backlog().error == "the model is away"

    now += timedelta(minutes=1)
    with Memory.open(home, clock=lambda: now) as memory:
        memory.catch_up()
        assert "Porto" in memory.records("semantic")[0].text
        assert memory.store.jobs.backlog().waiting == 0
