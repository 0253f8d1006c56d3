"""Overheard talk waits until it has ended, and is then read as a whole."""

import json
import threading
from dataclasses import replace
from datetime import timedelta

import pytest

from lapel import Memory, Turn
from lapel.errors import ModelError
from lapel.exports import export, import_export
from lapel.maintenance.refinement import steps
from lapel.reasoning.interface import Cited, Claim, ConversationReading, Reading
from lapel.revising import relabel
from lapel.settings import Settings
from lapel.store import talk as talk_queries
from lapel.types.inputs import Origin
from lapel.types.kinds import Fact
from tests.support.forensics import hub_pages
from tests.support.talk import LINES, SATURDAY, START, ScriptedReader, of_type, talk, whole

HOUR = timedelta(hours=1)
MOVED = (*LINES[:8], ("me", "I moved to Lisbon last month."), *LINES[8:])
RETOLD = (*LINES[:8], ("me", "And he goes, I live in Lisbon, like it was obvious."), *LINES[8:])


@pytest.fixture
def reader():
    return ScriptedReader()


@pytest.fixture
def memory(home, reader):
    with Memory.open(home, components=reader.components) as opened:
        yield opened


def texts(records):
    return [each.text for each in records]


def turn_with(memory, words):
    return next(each for each in of_type(memory, "utterance") if words in each.text)


def test_long_talk_is_searchable_at_once_and_filed_when_consolidated(memory, reader):
    memory.add(talk())
    assert of_type(memory, "conversation")[0].waiting
    assert "front wheel" in memory.search("noise from the car", kinds="episodic")[0].text
    assert not (memory.records("semantic") or reader.seen or memory.filing.is_behind)
    assert (memory.filing.backlog().waiting, memory.filing.talk_backlog().waiting) == (0, 1)

    assert memory.consolidate() == 1
    (summary,), (decision,) = of_type(memory, "conversation"), of_type(memory, "decision")
    (to_do,) = memory.commitments()
    assert (summary.title, summary.waiting) == ("The car and the kitchen", False)
    assert decision.text in summary.text
    assert (decision.conversation, decision.refs[0]) == (summary.conversation, "line-5")
    assert (to_do.speaker, to_do.owner, to_do.due) == ("me", "Ana", SATURDAY)
    assert memory.recap(SATURDAY).commitments == memory.commitments(owner="ana") == [to_do]
    assert memory.commitments(owner="me") == memory.commitments(owner="%") == []
    assert memory.consolidate() == 0


def test_told_words_are_filed_at_once_even_in_the_middle_of_talk(memory, reader):
    memory.add(talk())
    memory.add(Turn("I parked on level three", at=START + timedelta(minutes=2)))
    assert texts(memory.records("semantic")) == ["I parked on level three"]
    memory.consolidate()
    assert texts(memory.records("semantic")) == ["I parked on level three"]
    assert len(reader.seen[0]) == len(LINES)


def test_what_the_first_turns_of_live_speech_gave_is_replaced(memory):
    for turn in talk():
        memory.add(turn)
    assert "passport" in memory.records("semantic")[0].text
    memory.consolidate()
    assert memory.records("semantic") == []
    assert len(of_type(memory, "conversation")) == 1


def test_reading_again_keeps_the_records_that_are_found_again(memory):
    memory.add(talk())
    memory.consolidate()
    before = [*memory.commitments(), *of_type(memory, "decision")]
    memory.add(Turn("See you later then.", "Ana", START + timedelta(minutes=3), None, Origin.HEARD))
    assert of_type(memory, "conversation")[0].title == "The car and the kitchen"
    assert memory.consolidate() == 1
    assert [*memory.commitments(), *of_type(memory, "decision")] == before


def test_core_is_filed_at_once_and_private_turns_are_read_apart(memory, reader):
    memory.add(talk((*LINES[:6], ("me", "I'm allergic to penicillin."), *LINES[6:])))
    assert "penicillin" in memory.core()["human"]
    memory.consolidate()
    assert [{turn.private for turn in turns} for turns in reader.seen] == [{False}, {True}]
    assert not any("penicillin" in r.text for r in memory.records() if r.may_sync)


def test_a_failing_reader_loses_nothing_and_the_job_outlives_the_process(home, reader, caplog):
    def fail():
        raise ValueError(LINES[1][1])

    reader.meanwhile = fail
    with Memory.open(home, components=reader.components) as memory:
        memory.add(talk())
        assert memory.consolidate() == 0
        assert memory.filing.talk_backlog().error == "ValueError"
    assert "wheel" not in caplog.text
    with Memory.open(home, components=ScriptedReader().components) as memory:
        assert memory.consolidate() == 1
        assert memory.filing.talk_backlog().waiting == 0


def test_a_turn_that_is_forgotten_while_it_is_read_leaves_nothing(memory, reader, home):
    def forget():
        reader.meanwhile = lambda: None
        thread = threading.Thread(target=memory.forget, args=[turn_with(memory, "garage").id])
        thread.start()
        thread.join()  # which it could not, if the reader held a lock

    memory.add(talk())
    reader.meanwhile = forget
    assert memory.consolidate() == 1
    assert b"garage" not in hub_pages(home)


def test_in_the_background_it_waits_for_the_end_and_for_an_idle_host(home, reader):
    now, idle = [START + timedelta(minutes=2)], threading.Event()

    def waiting_after_a_look():
        with memory.filing.in_background(idle.is_set):
            assert memory.filing.wait_for_background(60)
        return memory.filing.talk_backlog().waiting

    with Memory.open(home, clock=lambda: now[0], components=reader.components) as memory:
        memory.add(talk())
        idle.set()
        assert waiting_after_a_look() == 1
        now[0] += timedelta(minutes=6)
        idle.clear()
        assert waiting_after_a_look() == 1
        idle.set()
        assert waiting_after_a_look() == 0


def test_a_host_that_stops_leaves_the_reader_behind(memory, reader):
    reading, release = threading.Event(), threading.Event()
    reader.meanwhile = lambda: (reading.set(), release.wait(60))
    memory.add(talk())
    memory.store.jobs.hasten()
    with memory.filing.in_background():
        assert reading.wait(60)
    backlog = memory.filing.talk_backlog()
    release.set()
    assert (backlog.waiting, backlog.error) == (1, None)


def test_a_ticked_to_do_stays_ticked_and_loses_the_words_of_a_forgotten_turn(memory):
    memory.add(talk((*LINES[:3], ("Ana", "Fine, after the marmalade"), *LINES[3:])))
    memory.consolidate()
    to_do = memory.complete(memory.commitments()[0].id)
    assert "marmalade" in to_do.text
    memory.forget(turn_with(memory, "marmalade").id)
    memory.consolidate()
    (kept,) = memory.commitments(done=True)
    assert (kept.id, kept.done, kept.text) == (to_do.id, True, LINES[2][1])


def test_a_forgotten_decision_is_not_found_again_where_it_was_repeated(memory, reader):
    def read(turns, scripted=reader.read):
        found = scripted(turns)
        sources = tuple(whole(turn) for turn in turns if "green" in turn.text)
        return replace(found, decisions=[Cited("Use the green paint", sources)])

    reader.read = read
    memory.add(talk((*LINES, ("me", "So it is the green paint."))))
    memory.consolidate()
    memory.forget(of_type(memory, "decision")[0].id)
    memory.consolidate()
    assert not any("green" in each.text for each in memory.records())


@pytest.mark.parametrize(("lines", "retired"), [(MOVED, True), (RETOLD, False)])
def test_talk_retires_a_fact_only_if_it_tells_of_a_change(memory, lines, retired):
    memory.add(Turn("I live in Porto", at=START - 24 * HOUR))
    (porto,) = memory.records("semantic")
    memory.add(talk(lines))
    memory.consolidate()
    assert any("Lisbon" in text for text in texts(memory.records("semantic")))
    assert memory.get(porto.id).outdated == retired


def test_refile_replaces_what_was_filed_sentence_by_sentence(memory, monkeypatch):
    memory.add(Turn("I keep my passport in the safe", at=START - 24 * HOUR))
    (safe,) = memory.records("semantic")
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(talk_queries, "_LONG", 10**9)
        memory.add(talk((*LINES, ("me", "My favourite colour is blue."))))
    blue = next(each for each in memory.records("semantic") if "blue" in each.text)
    edited = memory.edit(blue.id, "My favourite colour is teal")
    assert memory.get(safe.id).outdated

    memory.refile()
    assert texts(memory.records("semantic")) == [safe.text, edited.text]
    assert of_type(memory, "decision")


def test_a_to_do_that_is_said_twice_is_one(memory):
    for n in range(2):
        memory.add(Turn("I'll return Hamid's drill on Saturday.", at=START + n * HOUR / 2))
    (to_do,) = memory.commitments()
    assert (to_do.owner, to_do.to_json()["owner"], len(to_do.sources)) == ("me", "me", 2)


def test_a_replica_consolidates_what_was_added_there(tmp_path, reader):
    now = [START + HOUR]
    options = {"clock": lambda: now[0], "components": reader.components}
    with Memory.open_replica(tmp_path / "replica.db", bytes(32), Settings(), **options) as replica:
        replica.add(talk())
        assert steps.consolidate(replica) > steps.AT_ONCE
        now[0] += timedelta(minutes=1)
        assert steps.consolidate(replica) == steps.AT_ONCE
        assert steps.consolidate(replica) is None
        assert replica.commitments(owner="Ana")


def test_an_export_keeps_what_was_found_and_what_waits(memory, tmp_path):
    memory.add(talk())
    memory.consolidate()
    memory.add(talk(LINES[3:] + LINES[1:2], START + 5 * HOUR))
    lines = b"".join(export(memory, "jsonl")).splitlines()
    assert json.loads(lines[0])["version"] == 2
    with Memory.open(tmp_path / "other", components=ScriptedReader().components) as other:
        import_export(other, lines)
        assert other.commitments() == memory.commitments()
        assert of_type(other, "decision") == of_type(memory, "decision")
        assert other.consolidate() == 1
        assert len(of_type(other, "decision")) == 2


def test_a_fact_without_a_subject_is_kept_and_retires_nothing(memory, reader):
    def read(turns):
        claims = [Claim(turn.text, Fact("", "note"), (whole(turn),)) for turn in turns[7:9]]
        return ConversationReading(reading=Reading(claims))

    reader.read = read
    memory.add(talk())
    memory.consolidate()
    assert texts(memory.tree()["other"]["Overheard"]) == [text for _, text in LINES[7:9]]
    assert not of_type(memory, "conversation")[0].waiting


def test_a_long_meeting_is_one_conversation(memory):
    turns = talk([(("me", "Ana")[n % 2], f"Point {n}.") for n in range(240)])
    for first in range(0, len(turns), 110):
        memory.add(turns[first : first + 110])
    assert len(of_type(memory, "conversation")) == 1


@pytest.mark.parametrize("is_the_wearer", [False, True])
def test_a_name_that_is_forgotten_or_masked_leaves_a_to_dos_owner(memory, is_the_wearer):
    memory.add(talk())
    memory.consolidate()
    to_do = memory.complete(memory.commitments()[0].id)
    memory.set_name("Ana") if is_the_wearer else memory.forget(person="Ana")
    assert memory.get(to_do.id).owner == ("[me]" if is_the_wearer else "[forgotten]")


def test_a_ticked_to_do_keeps_its_words_once_its_turn_is_reworded(memory):
    turns = memory.add(talk())
    memory.consolidate()
    to_do = memory.complete(memory.commitments()[0].id)
    memory.edit(turns[2].id, "Would you mind having the van seen to?")
    memory.forget(turns[3].id)
    assert "garage" in memory.get(to_do.id).text


def test_the_owner_of_a_ticked_to_do_follows_a_corrected_speaker(memory):
    turns = memory.add(talk())
    memory.consolidate()
    memory.complete(memory.commitments()[0].id)
    relabel(memory, [turn.id for turn in turns if turn.speaker == "Ana"], "Bea")
    memory.consolidate()
    assert [each.owner for each in memory.commitments(done=True)] == ["Bea"]


def test_refile_keeps_the_facts_of_an_earlier_releases_note_in_the_middle_of_talk(
    memory, monkeypatch
):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(talk_queries, "_LONG", 10**9)
        memory.add(talk())
        memory.add(Turn("I parked on level three", at=START + timedelta(minutes=2)))
    memory.store.database.run("DELETE FROM circumstances")
    memory.refile()
    assert texts(memory.records("semantic")) == ["I parked on level three"]


@pytest.mark.parametrize("read_on", [Memory.consolidate, lambda m: m.filing.consolidate_next()])
def test_talk_that_was_read_without_the_writer_is_read_again_once_it_is_here(
    home, tmp_path, monkeypatch, read_on
):
    folder = tmp_path / "writer"

    def offline():
        raise ModelError("There is no network")

    monkeypatch.setattr("lapel.models.t5.T5_MODEL", str(folder))
    monkeypatch.setattr("lapel.reasoning.talk.reader.load_writer", offline)
    with Memory.open(home) as memory:
        memory.add(talk())
        assert memory.consolidate() == 1
        assert not read_on(memory)
        folder.mkdir()
        (folder / "model.safetensors").touch()
        assert read_on(memory)
        assert not read_on(memory)
