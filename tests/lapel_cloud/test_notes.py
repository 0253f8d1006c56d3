"""What is added in the cloud reaches the hubs, and passes their whole gate there."""

import pytest

from lapel.types.scopes import Scope
from tests.support.refinement import Household, facts


@pytest.fixture
def house(tmp_path):
    house = Household(tmp_path)
    yield house
    house.close()


def test_a_note_and_its_facts_arrive_once_and_follow_an_edit(house):
    (turn,) = house.cloud.note("Ana lives in Porto. I will call Ben tomorrow.").turns
    house.cloud.note("I like opera.", scope=Scope("guest"))
    house.settle()
    assert facts(house.a) == facts(house.b) == ["Ana lives in Porto."]
    assert len(house.a.commitments()) == 1
    assert len(house.a.records(outdated=True)) == 3
    assert not house.a.store.where("scope != ''")
    for memory, town in ((house.cloud, "Faro"), (house.a, "Braga")):
        memory.edit(turn.id, f"Ana lives in {town}.")
        house.sync(house.a)
        house.cloud.catch_up()
        house.settle()
        assert facts(house.cloud) == [f"Ana lives in {town}."]


def test_a_hub_moves_a_note_into_core_and_withdraws_it(house):
    house.cloud.note("My name is Nora Quist. I am allergic to peanuts.")
    house.settle()
    assert house.cloud.records(outdated=True) == house.b.records() == facts(house.a) == []
    assert house.a.core()["human"] == "My name is Nora Quist.\nI am allergic to peanuts."
    assert house.a.add("Ben greeted Nora.")[0].text == "Ben greeted [me]."


def test_a_hub_masks_what_only_it_knows(house):
    house.a.add(["My name is Nora Quist.", "The door code is 58213."])
    house.cloud.note("Ben lives in Oslo. Nora wrote 58213 on a napkin.")
    house.settle()
    assert house.holders("58213") == set()
    assert "Nora" not in str(house.cloud.records(outdated=True))
    assert facts(house.cloud).count("Ben lives in Oslo.") == 1


def test_a_hub_that_erases_a_turn_before_its_facts_arrive_leaves_none(house):
    (turn,) = house.cloud.note("Ana lives in Porto.").turns
    house.sync(house.a)
    house.a.forget(turn.id)
    house.cloud.edit(turn.id, "Ana lives in Faro.")
    house.settle()
    assert house.holders("Ana") == set()
