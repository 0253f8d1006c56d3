"""A to-do that is ticked off in one place, and reworded in another."""

from dataclasses import replace
from itertools import permutations

import pytest

from lapel.types.kinds import Episode, EventType
from lapel.types.records import Author
from lapel.write.edit import EDITED, complete
from tests.support.replicas import turn


@pytest.fixture
def replicas(hub, other, cloud):
    return {"hub": hub, "other": other, "cloud": cloud}


@pytest.fixture
def id(hub, other):
    to_do = hub.put(replace(turn("Call Ana"), fields=Episode(EventType.COMMITMENT)))
    hub.sync()
    other.sync()
    return to_do.id


def reword(replica, id, text):
    replica.store.put(replace(replica.store.get(id), text=text, author=Author.USER), EDITED)


def settled(replicas, id):
    for name in ("hub", "other") * 2:
        replicas[name].sync()
    [state] = {(each.store.get(id).text, each.store.get(id).done) for each in replicas.values()}
    return state


@pytest.mark.parametrize(("ticker", "editor"), [*permutations(["hub", "other", "cloud"], 2)])
def test_both_the_tick_and_the_text_hold(replicas, id, ticker, editor):
    for text, done in (("Call Ben", True), ("Call Carla", False)):
        complete(replicas[ticker].store, id, done)
        reword(replicas[editor], id, text)
        assert settled(replicas, id) == (text, done)


def test_of_two_texts_the_later_holds_with_the_tick(replicas, id):
    complete(replicas["cloud"].store, id, True)
    reword(replicas["cloud"], id, "Call Ben")
    reword(replicas["hub"], id, "Call Carla")
    assert settled(replicas, id) == ("Call Carla", True)
