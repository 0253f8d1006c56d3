"""What consolidation finds reaches every replica once, wherever the talk was added."""

from dataclasses import replace
from datetime import date, timedelta

import pytest

from lapel import Turn
from lapel.reasoning.interface import Commitment, ConversationReading, Reading
from tests.support.refinement import Household
from tests.support.talk import LINES, START, ScriptedReader, of_type, talk, whole


@pytest.fixture
def house(tmp_path, monkeypatch):
    monkeypatch.setattr("lapel.memory.memory.local_reader", lambda *given: ScriptedReader())
    house = Household(tmp_path)
    yield house
    house.close()


def found(memory):
    (summary,) = of_type(memory, "conversation")
    owners = [each.owner for each in memory.commitments(owner="Ana")]
    return summary.waiting, owners, len(of_type(memory, "decision"))


def test_a_hubs_talk_syncs_while_it_waits_and_follows_forgetting_in_the_cloud(house):
    turns = house.a.add(talk())
    house.settle()
    assert found(house.cloud) == (True, [], 0)
    assert len(of_type(house.cloud, "utterance")) == len(turns)
    house.a.consolidate()
    house.settle()
    assert found(house.cloud) == found(house.b) == (False, ["Ana"], 1)

    house.cloud.forget(next(turn.id for turn in turns if "green" in turn.text))
    house.settle()
    assert house.holders("green") == set()
    for hub in house.hubs:
        hub.consolidate()
        house.settle()
    assert found(house.cloud) == (False, ["Ana"], 0)


def test_talk_that_is_added_in_the_cloud_is_filed_once(house):
    house.cloud.add(talk())
    house.settle()
    assert found(house.a) == (False, ["Ana"], 1)
    for hub in house.hubs:
        hub.consolidate()
    house.settle()
    assert found(house.cloud) == (False, ["Ana"], 1)


def test_a_to_do_that_arrives_reworded_keeps_its_wording(house):
    turns = house.a.add(talk())
    house.a.consolidate()
    to_do = house.a.edit(house.a.commitments()[0].id, "Have the bearing seen to")
    house.settle()
    house.cloud.forget(turns[3].id)
    house.settle()
    assert house.a.get(to_do.id).text == to_do.text


@pytest.mark.parametrize("ref", [None, "phone"])
def test_another_hub_keeps_the_facts_of_a_note_in_the_middle_of_talk(house, ref):
    turns = house.a.add(talk())
    house.a.add(Turn("I parked on level three", at=START + timedelta(minutes=2), ref=ref))
    house.a.consolidate()
    house.settle()
    house.b.forget(turns[-1].id)
    assert house.b.consolidate() == 1
    house.settle()
    assert [fact.text for fact in house.a.records("semantic")] == ["I parked on level three"]


def test_talk_that_the_cloud_and_a_hub_read_at_once_is_filed_once(house):
    house.cloud.add(talk())
    house.sync(house.a)
    assert house.a.consolidate() == house.cloud.consolidate() == 1
    house.settle()
    assert found(house.cloud) == (False, ["Ana"], 1)


def test_talk_that_two_hubs_read_again_at_once_is_filed_once(house):
    turns = house.a.add(talk())
    house.a.consolidate()
    house.settle()
    for turn in (turns[3], turns[6]):
        house.cloud.edit(turn.id, f"Well. {turn.text}")
    house.settle()
    assert house.a.consolidate() == house.b.consolidate() == 1
    house.settle()
    assert found(house.cloud) == (False, ["Ana"], 1)


@pytest.mark.parametrize("change", ["edit", "mask"])
@pytest.mark.parametrize("hub_has_the_summary", [False, True])
def test_the_clouds_summary_loses_a_word_that_a_hub_takes_back(house, change, hub_has_the_summary):
    house.cloud.add(talk((*LINES[:3], ("Ana", "Fine, marmalade"), *LINES[3:])))
    house.sync(house.a)
    house.cloud.consolidate()
    assert "marmalade" in of_type(house.cloud, "conversation")[0].text
    if hub_has_the_summary:
        house.sync(house.a)
    if change == "edit":
        turn = next(each for each in of_type(house.a, "utterance") if "marmalade" in each.text)
        house.a.edit(turn.id, "Fine")
    else:
        house.a.move_to_vault("marmalade")
    house.sync(house.a)
    for memory in (house.cloud, house.a):
        assert not any("marmalade" in each.text for each in of_type(memory, "conversation"))
    house.a.consolidate()
    house.settle()
    assert found(house.cloud) == (False, ["Ana"], 1)


@pytest.mark.parametrize("goes_on", [False, True])
def test_a_tick_in_the_cloud_survives_the_reading_of_its_talk(house, monkeypatch, goes_on):
    def read(self, turns):
        to_do = Commitment("Return the drill", "Ana", date.max, (whole(turns[1]),))
        return ConversationReading(reading=Reading(commitments=[to_do]))

    monkeypatch.setattr(ScriptedReader, "read", read)
    opening = (("me", "Nice day."), ("Ana", "I'll return Hamid's drill on Saturday."))
    turns = talk((*opening, *LINES * goes_on))
    late = house.a.store.clock() - timedelta(hours=1) - turns[-1].at
    turns = [replace(turn, at=turn.at + late) for turn in turns]
    house.a.add(turns[:2])
    house.settle()
    (to_do,) = house.cloud.commitments()
    house.cloud.complete(to_do.id)
    if goes_on:
        house.a.add(turns[2:])
    house.a.consolidate()
    house.settle()
    assert house.a.commitments() == house.cloud.commitments() == []
    assert house.a.get(to_do.id).fields.done
