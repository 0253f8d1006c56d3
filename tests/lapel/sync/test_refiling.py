"""What a hub files again keeps its id, so an edit that is still in the cloud survives."""

from datetime import timedelta

import pytest

from lapel.reasoning.interface import Cited, Claim, Commitment, ConversationReading, Reading
from lapel.revising import relabel, retime
from lapel.store import talk as talk_queries
from lapel.types.kinds import Fact
from tests.support.refinement import Household
from tests.support.talk import LINES, SATURDAY, START, ScriptedReader, of_type, talk, whole

SORTS = ("commitment", "decision", "semantic", "conversation")


@pytest.fixture
def house(tmp_path, monkeypatch):
    monkeypatch.setattr("lapel.memory.memory.local_reader", lambda *given: ScriptedReader())
    house = Household(tmp_path)
    yield house
    house.close()


@pytest.fixture
def reads(monkeypatch):
    """Sets the word that the reader puts in each item, and which turns it says it saw."""

    def use(word, seen=()):
        def read(self, turns):
            def cited(n):
                return tuple(whole(turns[each]) for each in (n, *seen))

            passport = Fact("me", "keeps", "passport")
            return ConversationReading(
                Cited(f"The car {word}", cited(1)),
                [Cited(f"The car is noisy {word}.", cited(1))],
                [Cited(f"Paint it green {word}", cited(5))],
                Reading(
                    [Claim(f"My passport is in the desk {word}", passport, cited(0))],
                    commitments=[Commitment(f"Take the car {word}", "Ana", SATURDAY, cited(2))],
                ),
            )

        monkeypatch.setattr(ScriptedReader, "read", read)

    use("today")
    return use


def one(memory, sort):
    (record,) = memory.records(sort) if sort == "semantic" else of_type(memory, sort)
    return record


def filed(house):
    turns = house.a.add(talk())
    house.a.consolidate()
    house.settle()
    return turns


AGAIN = {
    "refile": lambda hub, turns: hub.refile(START),
    "relabel": lambda hub, turns: relabel(hub, [t.id for t in turns if t.speaker == "Ana"], "Bo"),
    "retime": lambda hub, turns: retime(hub, {t.id: timedelta(minutes=1) for t in turns}),
}


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize("how", AGAIN)
def test_each_sort_keeps_its_id_and_the_users_edit(house, reads, how, edited):
    turns = filed(house)
    ids = {sort: one(house.cloud, sort).id for sort in SORTS}
    if edited:
        for sort, id in ids.items():
            house.cloud.edit(id, f"My own words for the {sort}")
    reads("anew")
    AGAIN[how](house.a, turns)
    house.a.catch_up()
    house.a.consolidate()
    house.settle()
    for memory in (house.a, house.b, house.cloud):
        for sort, id in ids.items():
            record = one(memory, sort)
            assert record.id == id and ("My own" if edited else "anew") in record.text


@pytest.mark.parametrize("found_again", [True, False])
def test_a_tick_survives_the_refiling_of_an_earlier_releases_to_do(house, monkeypatch, found_again):
    def read(self, turns):
        to_do = Commitment("Return the drill", "Ana", SATURDAY, (whole(turns[-1]),))
        return ConversationReading(reading=Reading(commitments=[to_do] * found_again))

    monkeypatch.setattr(ScriptedReader, "read", read)
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(talk_queries, "_LONG", 10**9)
        house.a.add(talk((*LINES, ("Ana", "I'll return Hamid's drill on Saturday."))))
    house.settle()
    to_do = next(each for each in house.cloud.commitments() if "drill" in each.text)
    house.cloud.complete(to_do.id)
    house.a.refile(START)
    house.settle()
    for memory in (house.a, house.cloud):
        assert memory.get(to_do.id).done
        assert not any("drill" in each.text for each in memory.commitments())


def test_a_hub_that_never_syncs_keeps_the_ids_and_nothing_else(house, reads, monkeypatch):
    house.a.add(talk())
    house.a.consolidate()
    ids = [one(house.a, sort).id for sort in SORTS]
    reads("anew")
    house.a.refile(START)
    assert [one(house.a, sort).id for sort in SORTS] == ids
    monkeypatch.setattr(ScriptedReader, "read", lambda *_: ConversationReading())
    house.a.refile(START)
    assert house.a.store.get_all(ids[:3]) == []


@pytest.mark.parametrize("found_again", [True, False])
def test_forgetting_a_turn_reaches_the_earlier_wording(house, reads, monkeypatch, found_again):
    reads("lemon", seen=[7])
    turns = filed(house)
    reads("anew")
    if not found_again:
        monkeypatch.setattr(ScriptedReader, "read", lambda *_: ConversationReading())
    house.a.refile(START)
    house.settle()
    house.a.forget(turns[7].id)
    house.settle()
    assert house.holders("lemon") == set()
