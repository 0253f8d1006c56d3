"""A few dozen of the seeded schedules; `python -m benchmarks.schedules` runs any number."""

from collections import Counter

import pytest

from benchmarks.schedules import meaning
from benchmarks.schedules.facts import FACT_ACTS
from benchmarks.schedules.ledger import BrokenPromiseError
from benchmarks.schedules.nodes import disks
from benchmarks.schedules.world import ACTS, FAULTS, World, shared
from lapel.store.history import History
from lapel.sync import digests
from lapel.sync.hub_apply import HubApplier
from lapel.sync.serialize import Serializer

SEEDS = range(40)


@pytest.fixture(scope="module")
def stores():
    with disks() as made:
        yield made


def test_replicas_converge_with_nothing_lost_revived_or_leaked(stores):
    happened = Counter()
    for seed in SEEDS:
        world = World(stores, seed)
        try:
            world.run()
        except BrokenPromiseError as error:
            pytest.fail(f"{error}: see `python -m benchmarks.schedules --replay {seed}`")
        happened += world.tally
    assert {*ACTS, *FACT_ACTS, *FAULTS, *meaning.ACTS} - {"refinement"} <= happened.keys()


@pytest.mark.parametrize("seed", [24046, 37712, 46683, 51552])
@pytest.mark.parametrize("without", [(), (*FACT_ACTS, *meaning.ACTS)])
def test_schedules_in_which_two_copies_of_a_hub_count_alike(stores, seed, without):
    World(stores, seed, without=without).run()


def test_people_who_go_up_before_their_records_are_sent_again(stores):
    World(stores, 301689).run()


def test_a_clock_that_is_years_off_changes_no_outcome(stores):
    def outcome(seed, *without):
        # Of two duplicates, refinement keeps the one that was captured first.
        world = World(stores, seed, without=["refinement", *without])
        world.run()
        return shared(world.cloud), world.tally["clock skew"]

    skews = 0
    for seed in SEEDS[:6]:
        skewed, times = outcome(seed)
        assert outcome(seed, "clock skew") == (skewed, 0)
        skews += times
    assert skews


@pytest.mark.parametrize(
    ("target", "name", "fault", "promise"),
    [
        (HubApplier, "apply", lambda *_, **__: 0, "diverged"),
        (Serializer, "_has_hidden_successor", lambda *_: True, "another story"),
        (History, "drop_texts", lambda *_: None, "erased words remain"),
        (digests, "merge_mutes", lambda *_: False, "never settles|meanings differ"),
        (digests, "merge_on_hub", lambda *_: None, "meanings differ"),
    ],
)
def test_the_checks_can_fail(stores, monkeypatch, target, name, fault, promise):
    monkeypatch.setattr(target, name, fault)
    with pytest.raises(BrokenPromiseError, match=promise):
        for seed in SEEDS:
            World(stores, seed).run()
