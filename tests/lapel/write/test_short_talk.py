"""Short talk is filed at once, and improved later. A note is no conversation at all."""

from dataclasses import replace
from datetime import timedelta

import pytest

from lapel import Memory, Turn
from lapel.reasoning.interface import Commitment, ConversationReading, Reading
from lapel.settings import Settings
from lapel.types.inputs import Origin
from lapel.write.managers import meta
from tests.support.talk import SATURDAY, START, ScriptedReader, of_type, talk, whole

MINUTE, HOUR = timedelta(minutes=1), timedelta(hours=1)
SHORT = (
    ("me", "I keep my passport in the desk drawer."),
    ("Ana", "Let's go with the green paint."),
    ("Ana", "I'll return Hamid's drill on Saturday."),
    ("me", "I'll send Noor the invoice tomorrow."),
)


@pytest.fixture
def reader():
    return ScriptedReader()


@pytest.fixture
def memory(home, reader):
    with Memory.open(home, components=reader.components) as opened:
        yield opened


def finds_the_drill(due):
    def read(turns):
        to_do = Commitment("Return the drill", "Ana", due, (whole(turns[2]),))
        return ConversationReading(reading=Reading(commitments=[to_do]))

    return read


@pytest.mark.parametrize("at_once", [True, False])
def test_short_talk_gains_a_title_and_decisions_and_loses_nothing(memory, at_once):
    for turns in [talk(SHORT)] if at_once else talk(SHORT):
        memory.add(turns)
    filed = [*memory.records("semantic"), *memory.commitments()]
    assert len(filed) == 3 and of_type(memory, "conversation")[0].waiting
    assert memory.consolidate() == 1
    (summary,) = of_type(memory, "conversation")
    assert (summary.title, summary.waiting) == ("The car and the kitchen", False)
    assert len(of_type(memory, "decision")) == 1
    memory.refile(START)
    assert [*memory.records("semantic"), *memory.commitments()] == filed


def test_a_to_do_of_short_talk_takes_the_readers_words_and_owner(memory, reader):
    reader.read = finds_the_drill(SATURDAY)
    memory.add(talk(SHORT))
    memory.consolidate()
    memory.refile(START)
    assert [each.text for each in memory.commitments(owner="Ana")] == ["Return the drill"]
    assert len(memory.commitments()) == 2


@pytest.mark.parametrize("edited", [True, False])
def test_it_keeps_its_edit_or_its_date(memory, reader, edited):
    reader.read = finds_the_drill(SATURDAY if edited else None)
    memory.add(talk(SHORT))
    if edited:
        memory.edit(memory.commitments(owner="Ana")[0].id, "Bring back the hammer")
    before = memory.commitments()
    memory.consolidate()
    assert memory.commitments() == before


def test_a_to_do_that_took_two_sentences_is_one_and_its_neighbour_stays(memory, reader):
    words = "I'll take the drill. I'll call Hamid on Friday. I'll return it on Saturday."

    def read(turns):
        stated = replace(whole(turns[1]), start=words.index("I'll return"))
        to_do = Commitment("Return Hamid's drill", "Ana", SATURDAY, (stated,))
        return ConversationReading(reading=Reading(commitments=[to_do]))

    reader.read = read
    memory.add(talk((SHORT[0], ("Ana", words))))
    assert len(memory.commitments()) == 3
    call = next(each.text for each in memory.commitments() if "call" in each.text)
    memory.consolidate()
    assert [each.text for each in memory.commitments()] == [call, "Return Hamid's drill"]
    memory.store.jobs.add(each.id for each in of_type(memory, "utterance"))
    memory.add([])  # reads each sentence again, as an LLM does that was down
    assert len(memory.commitments()) == 2


@pytest.mark.parametrize("lines", [SHORT[1:3], (("unknown", "Good morning."), SHORT[0])])
def test_a_few_words_of_one_person_wait_for_nothing(memory, lines):
    memory.add(talk(lines))
    assert memory.consolidate() == 0


def add_notes(memory):
    memory.add(Turn("I parked on level three.", at=START))
    memory.add(Turn("The bins go out on Monday.", at=START + MINUTE))
    memory.add(Turn("Tom loves jazz.", "me", START + HOUR, "pin", Origin.HEARD, told=True))


def test_notes_and_commands_are_no_conversations(memory, tmp_path):
    with Memory.open_replica(tmp_path / "replica.db", bytes(32), Settings()) as replica:
        for each in (memory, replica):
            add_notes(each)
            recap = each.recap(START.date())
            assert of_type(each, "conversation") == recap.conversations == []
            assert recap.notes == of_type(each, "utterance")


@pytest.mark.parametrize(
    "calls",
    [
        [[Turn("I parked on level three.", at=START), Turn("It was nearly full.", at=START)]],
        [Turn("I parked on level three.", at=START), Turn("Good.", "Ana", START + MINUTE)],
        [Turn("I parked on level three.", "me", START, "pin", Origin.HEARD)],
    ],
)
def test_what_was_added_together_or_overheard_is_one(memory, calls):
    for turns in calls:
        memory.add(turns)
    memory.refile(START)
    recap = memory.recap(START.date())
    assert recap.conversations == of_type(memory, "conversation") != [] == recap.notes


def test_refile_removes_the_summaries_that_an_earlier_release_gave_notes(memory, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(meta, "holds_only_notes", lambda *_: False)
        add_notes(memory)
        memory.add(Turn("Emily lives in Boston.", at=START + 2 * HOUR))
        memory.add(talk([SHORT[0], SHORT[3]], START + 3 * HOUR))
    memory.store.database.run("DELETE FROM circumstances")
    *_, fourth, recorded = of_type(memory, "conversation")
    edited = memory.edit(fourth.id, "My own summary")
    others = [each for each in memory.records() if each.event_type != "conversation"]
    memory.refile()
    assert of_type(memory, "conversation") == [edited, recorded]
    assert [each for each in memory.records() if each.event_type != "conversation"] == others
