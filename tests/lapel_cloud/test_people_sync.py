"""Merges, splits and renames reach every replica, and take nothing private along."""

import pytest

from lapel.settings import SyncSettings
from lapel.sync import Direction, HubSide, Pairing
from lapel.sync.health import Health
from lapel_cloud.mqtt.batch import answer
from tests.support.refinement import Household, say


@pytest.fixture
def house(tmp_path):
    house = Household(tmp_path)
    say(house.a, "Robert Hale lives in Leeds.")
    say(house.a, "Bobby likes fishing.", days=1)
    say(house.a, "Marit Olsen works at the bank.", days=2)
    house.settle()
    yield house
    house.close()


def people(memory):
    return {each.name: {*each.names, *each.roles} for each in memory.people.all()}


def agreed(house):
    house.sync(*house.hubs, *house.hubs)
    assert house.b.people.all() == house.cloud.people.all()
    return people(house.cloud)


def sent_by(house, hub):
    """Syncs, and returns all that left the hub."""
    pairing, sent = Pairing.load(hub.store), b""
    side = HubSide(hub.store, pairing)
    while not side.settled:
        request = side.request()
        sent += pairing.channel.open(Direction.UP, request)[1]
        assert side.receive(answer(house.directory, pairing.hub, request).reply)
        hub.catch_up()
    return sent.decode()


def kept_by(memory):
    return str(memory.store.database.rows("SELECT value FROM meta"))


def test_corrections_pass_both_ways(house):
    house.a.people.merge("Robert Hale", "Bobby")
    house.cloud.people.rename("Marit Olsen", "Mia")
    assert agreed(house) == people(house.a)
    assert people(house.a) == {
        "Robert Hale": {"Robert Hale", "Bobby"},
        "Mia": {"Mia", "Marit Olsen"},
    }
    house.b.people.split("Robert Hale", "Bobby", to="Bobby Tan")
    assert agreed(house) == people(house.a)
    assert people(house.a).keys() == {"Robert Hale", "Bobby Tan", "Mia"}


def test_a_split_by_record_syncs(house):
    turn = say(house.a, "Bobby works at the harbour.", days=3)
    house.a.people.split("Bobby", records=[turn.id], to="Bobby Tan")
    assert agreed(house) == people(house.a)
    assert ["harbour" in each.text for each in house.cloud.people.records("Bobby Tan")] == [True]


def test_of_two_corrections_of_one_person_one_holds_everywhere(house):
    house.a.people.rename("Bobby", "Bob")
    house.b.people.rename("Bobby", "Rob")
    house.b.people.rename("Marit Olsen", "Mia")
    names = agreed(house).keys()
    assert names == people(house.a).keys()
    assert names - {"Bob", "Rob"} == {"Robert Hale", "Mia"} and len(names) == 3


def test_a_private_name_stays_on_its_hub_and_outlasts_a_rename_in_the_cloud(house):
    house.a.make_private(say(house.a, "Quentin Vance lives in York.", days=3).id)
    house.a.people.merge("Quentin Vance", "Bobby")
    assert "Quentin" not in sent_by(house, house.a)
    house.cloud.people.rename("Bobby", "Bob")
    assert "Quentin" not in sent_by(house, house.a)
    assert agreed(house)["Bob"] == {"Bob", "Bobby"}
    assert people(house.a)["Bob"] == {"Bob", "Bobby", "Quentin Vance"}


def test_a_name_that_is_made_private_leaves_the_other_replicas(house):
    house.a.people.rename("Bobby", "Sweetpea")
    assert "Sweetpea" in agreed(house)
    house.a.make_private("Sweetpea")
    assert "Bobby" in agreed(house)
    assert "Sweetpea" not in kept_by(house.cloud) + kept_by(house.b)
    assert "Sweetpea" in people(house.a)
    house.cloud.people.rename("Marit Olsen", "Old Sweetpea")
    assert "Marit Olsen" in agreed(house)
    assert "Sweetpea" not in kept_by(house.cloud) + kept_by(house.b)


@pytest.mark.parametrize("where", ["a", "cloud"])
def test_a_forgotten_name_leaves_every_replica(house, where):
    house.a.people.merge("Robert Hale", "Bobby")
    house.a.people.rename("Marit Olsen", "Robert Hale's wife")
    agreed(house)
    getattr(house, where).forget(person="Bobby")
    assert agreed(house) == {"Marit Olsen": {"Marit Olsen"}}
    for hub in house.hubs:
        for hold in hub.forget_requests.waiting():
            hub.confirm_request(hold.request.id)
    assert not any("Hale" in kept_by(each) for each in (house.a, house.b, house.cloud))


def test_the_wearers_name_is_masked_in_a_name_from_the_cloud(house):
    say(house.a, "My name is Dana Quinn.", days=3)
    house.cloud.people.rename("Bobby", "Bobby Quinn")
    assert "Bobby [me]" in agreed(house)
    assert "Quinn" not in kept_by(house.cloud)


def test_names_of_a_kind_that_is_off_stay_until_it_is_on(house):
    house.a.sync.choose(SyncSettings(kinds=()))
    say(house.a, "Quentin Vance lives in York.", days=3)
    house.a.people.merge("Quentin Vance", "Bobby")
    assert "Quentin" not in sent_by(house, house.a)
    house.a.sync.choose(SyncSettings())
    assert agreed(house)["Quentin Vance"] == {"Quentin Vance", "Bobby"}


def test_a_dry_run_shows_the_people_that_would_go(house):
    def names():
        return [each.name for each in house.a.sync.preview(Health).people.choices]

    house.a.people.rename("Bobby", "Bob")
    assert names() == ["Bob"]
    agreed(house)
    assert names() == []
