"""Which fact replaced which."""

import pytest

from lapel.write.edit import reinstate
from tests.support.replicas import NOON, fact, turn


@pytest.fixture
def moved(hub):
    """Leeds, and Manchester, which has replaced it."""
    first, second = hub.put(turn("Tom is in Leeds")), hub.put(turn("Tom is in Manchester"))
    new = hub.put(fact(second, "in Manchester"))
    old = hub.put(fact(first, "in Leeds", valid_until=NOON, replaced_by=new.id))
    return old.id, new.id, second.id


def current(replica):
    return [text for text, _, sources, until in replica.shared().values() if sources and not until]


def settle(*hubs):
    for each in hubs * 2:
        each.sync()


@pytest.mark.parametrize("where", ["cloud", "other"])
def test_a_fact_that_is_restored_elsewhere_retires_its_successor(
    hub, other, cloud, moved, where, request
):
    settle(hub, other)
    reinstate(request.getfixturevalue(where).store, moved[0], both=False)
    settle(other, hub)
    assert current(hub) == current(other) == current(cloud) == ["in Leeds"]


@pytest.mark.parametrize("where", ["hub", "cloud", "other"])
def test_erasing_the_successor_brings_the_old_fact_back_everywhere(
    hub, other, cloud, moved, where, request
):
    settle(hub, other)
    request.getfixturevalue(where).erase(moved[1])
    settle(other, hub)
    assert current(hub) == current(other) == current(cloud) == ["in Leeds"]


def test_a_successor_that_becomes_private_still_holds(hub, other, cloud, moved):
    settle(hub, other)
    hub.withdraw(moved[2])
    settle(hub, other)
    assert current(hub) == current(other) == current(cloud) == []
    assert hub.store.get(moved[0]).replaced_by == moved[1]


def test_a_private_successor_is_not_named(hub, cloud, moved):
    hub.withdraw(moved[2])
    hub.sync()
    cloud.edit(moved[0], "once in Leeds")
    hub.sync()
    assert moved[1] not in " ".join(hub.sent)
    assert hub.store.get(moved[0]).replaced_by == moved[1]


def test_a_restored_fact_loses_the_words_that_were_forgotten_meanwhile(hub, cloud):
    said = hub.put(turn("Tom is in Leeds"))
    hub.sync()
    old = hub.put(fact(said, "in Leeds", valid_until=NOON))
    reinstate(hub.store, old.id, both=False)
    cloud.blank(said.id, "Leeds")
    settle(hub)
    assert hub.text(old.id) == cloud.text(old.id) == "in [forgotten]"
