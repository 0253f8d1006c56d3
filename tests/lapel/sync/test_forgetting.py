"""Forgetting a fact on a replica that does not have its turn."""

from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import timedelta

import pytest

from lapel.settings import SyncSettings
from lapel.sync import choose
from lapel.types.records import Role, Source
from lapel.write.forget import Target, forget
from tests.support.replicas import NOON, Hub, Replica, fact, turn

SAID = "Ana likes tea and Ben likes rum"
BLANKED = "[forgotten] and Ben likes rum"


@pytest.fixture
def replicas(tmp_path):
    with ExitStack() as stack:
        cloud = stack.enter_context(closing(Replica(tmp_path / "cloud.db")))
        hubs = [stack.enter_context(closing(Hub(tmp_path / name, cloud))) for name in "ab"]
        yield cloud, *hubs


def without_turns(hub):
    choose(hub.store, SyncSettings(kinds="semantic"))


def told(hub):
    said = hub.put(turn(SAID))
    known = hub.put(fact(said, "Ana likes tea"))
    hub.sync()
    return said, known


@pytest.mark.parametrize("by", ["id", "person", "time"])
def test_the_cloud_has_a_turn_blanked_that_never_left_its_hub(replicas, by):
    cloud, hub, _ = replicas
    without_turns(hub)
    said, known = told(hub)
    targets = {"id": known.id, "person": "Ana", "time": NOON - timedelta(hours=1)}
    forget(cloud.store, Target(**{by.replace("time", "since"): targets[by]}), dry_run=False)
    hub.sync()
    assert (hub.text(said.id), hub.text(known.id), cloud.shared()) == (BLANKED, None, {})
    assert said.id not in cloud.store.database.column("SELECT id FROM changes")


@pytest.mark.parametrize("turns_leave", [True, False])
@pytest.mark.parametrize("restored", [True, False])
def test_a_hub_has_another_hubs_turn_blanked(replicas, turns_leave, restored):
    cloud, hub, other = replicas
    without_turns(other)
    if not turns_leave:
        without_turns(hub)
    said, known = told(hub)
    other.sync()
    backup = cloud.backup()
    forget(other.store, Target(known.id), dry_run=False)
    other.sync()
    if restored:
        cloud.restore(backup)
        other.sync()
    hub.sync()
    assert (hub.text(said.id), hub.text(known.id)) == (BLANKED, None)
    assert cloud.text(said.id) == (BLANKED if turns_leave else None)


def test_a_private_turn_keeps_its_words_and_so_does_one_whose_fact_is_only_erased(replicas):
    cloud, hub, _ = replicas
    without_turns(hub)
    said, known = told(hub)
    private, erased = hub.put(turn(SAID, private=True)), hub.put(fact(said, "Ben likes rum"))
    hub.put(replace(known, sources=(*known.sources, Source(private.id, 0, 13, Role.REPEATS))))
    hub.sync()
    cloud.erase(erased.id)
    forget(cloud.store, Target(known.id), dry_run=False)
    hub.sync()
    assert (hub.text(said.id), hub.text(private.id)) == (BLANKED, SAID)


def test_the_cloud_takes_no_quotation_of_words_that_it_has_forgotten(hub, cloud):
    said = hub.put(turn("Ana likes tea and Ben likes rum"))
    hub.sync()
    cloud.blank(said.id, "tea")
    gone, kept = hub.put(fact(said, "Ana likes tea")), hub.put(fact(said, "Ben likes rum"))
    hub.sync_and_lose_the_reply()
    assert cloud.text(gone.id) is None
    hub.sync()
    assert (cloud.text(gone.id), cloud.text(kept.id)) == (None, "Ben likes rum")
