"""A muted range, and its cancellation, hold on every replica."""

from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest

from lapel import InputError, Memory
from lapel.maintenance.backup.replay import replay_on_hub
from lapel.memory.ledger.contents import ledger_of
from lapel.store.intervals import Interval, IntervalKind
from lapel.sync.mutes import RANGE, lift_range, mute_range

MIDNIGHT, HOUR = datetime(2026, 3, 2, tzinfo=UTC), timedelta(hours=1)


def hours(*some):
    return [MIDNIGHT + each * HOUR for each in some]


def muted(replica):
    found = replica.store.intervals.within(IntervalKind.MUTED)
    return [((e.since - MIDNIGHT) / HOUR, (e.until - MIDNIGHT) / HOUR) for e in found]


def agreed(cloud, *hubs):
    for each in hubs * 2:
        each.sync()
    assert all(muted(each) == muted(cloud) for each in hubs)
    return muted(cloud)


@pytest.mark.parametrize(("muter", "lifter"), list(permutations(range(3), 2)))
def test_a_range_is_cancelled_everywhere_from_anywhere(cloud, hub, other, muter, lifter):
    replicas = cloud, hub, other
    mute_range(replicas[muter].store, *hours(9, 17))
    assert agreed(*replicas) == [(9, 17)]
    lift_range(replicas[lifter].store, *hours(12, 13))
    assert agreed(*replicas) == [(9, 12), (13, 17)]
    lift_range(replicas[lifter].store, *hours(0, 24))
    assert agreed(*replicas) == []


def test_a_cancellation_spares_a_mute_that_it_had_not_heard_of(cloud, hub):
    mute_range(cloud.store, *hours(9, 17))
    assert hub.sync().newly_muted
    mute_range(cloud.store, *hours(10, 11))
    lift_range(hub.store, *hours(9, 17))
    assert agreed(cloud, hub) == [(10, 11)]


def test_a_cancellation_outlasts_lost_replies_restores_and_pairing_again(cloud, hub):
    mute_range(cloud.store, *hours(9, 17))
    hub.sync()
    backups = {each: each.backup() for each in (cloud, hub)}
    lift_range(hub.store, *hours(12, 17))
    hub.sync_and_lose_the_reply()
    assert agreed(cloud, hub) == [(9, 12)]
    for replica, backup in backups.items():
        replica.restore(backup)
        assert agreed(cloud, hub) == [(9, 12)]
    hub.pair()
    assert agreed(cloud, hub) == [(9, 12)]


def test_ranges_that_the_first_release_stored_sync_too(cloud, hub):
    hub.store.intervals.add(IntervalKind.MUTED, Interval(*hours(9, 12), RANGE))
    cloud.store.intervals.add(IntervalKind.MUTED, Interval(*hours(11, 14), RANGE))
    assert agreed(cloud, hub) == [(9, 14)]
    lift_range(cloud.store, *hours(10, 13))
    assert agreed(cloud, hub) == [(9, 10), (13, 14)]


def test_an_empty_range_is_refused(cloud):
    with pytest.raises(InputError, match="ends before"):
        mute_range(cloud.store, MIDNIGHT, MIDNIGHT)


def test_a_range_that_a_restore_brings_back_from_the_ledger_can_be_cancelled(tmp_path):
    with Memory.open(tmp_path / "lost") as lost, Memory.open(tmp_path / "new") as restored:
        lost.coverage.mute_range(*hours(9, 17))
        replay_on_hub(restored.store, lost.keys, ledger_of(lost.store, lost.keys.fingerprint))
        restored.coverage.lift_range(*hours(12, 17))
        assert muted(restored) == [(9, 12)]
