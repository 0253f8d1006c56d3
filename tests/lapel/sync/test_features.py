"""What the wearer and the operator choose, and records that do not fit."""

from dataclasses import replace
from datetime import timedelta

import pytest

from lapel import SettingsError, StoreError
from lapel.settings import Settings, SyncSettings
from lapel.store.intervals import FOREVER, Interval, IntervalKind
from lapel.sync import Direction, HubSide, Outbox, choose, what_leaves
from lapel.sync.health import DeviceReport, Health, reported
from lapel.sync.messages import FULL_BYTES, MAX_CHANGES
from lapel.sync.quota import Limits
from lapel.types.kinds import Episode, EventType
from tests.support.forensics import decrypted
from tests.support.replicas import KEY, NOON, fact, turn

WEBP = b"RIFF\0\0\0\0WEBPa picture"
HOUR = timedelta(hours=1)
LARGE = "walnut " * (FULL_BYTES // 3)


@pytest.fixture
def said(hub):
    said = hub.put(turn("Ana likes tea and Ben likes rum"))
    hub.sync()
    return said


def only(hub, kinds="all", thumbnails=False):
    choose(hub.store, SyncSettings(kinds=kinds, thumbnails=thumbnails))
    hub.sent.clear()


def holds(replica, words):
    assert replica.store.scrub()
    return words.encode() in decrypted(replica.path, KEY)


def step(hub, side):
    reply = hub.deliver(side.request()).payload
    assert side.receive(reply)
    return hub.pairing.channel.open(Direction.DOWN, reply)[1]


def see(hub, text):
    seen = hub.put(replace(turn(text), fields=Episode(EventType.SIGHTING)))
    hub.store.pictures.keep(seen.id, WEBP, None)
    return seen


def times(replica, kind):
    return [(each.since, each.until) for each in replica.store.intervals.within(kind)]


def test_only_the_four_kinds_can_be_chosen(home):
    chosen = Settings().changed({"sync.kinds": "semantic, Episodic"}, home)
    assert what_leaves(chosen).startswith("Episodic and semantic memories will leave")
    assert Settings().changed({"sync.kinds": "none"}, home).sync.kinds == ()
    with pytest.raises(SettingsError, match="no other kind"):
        Settings().changed({"sync.kinds": "episodic,vault"}, home)


def test_a_kind_that_is_off_stops_both_ways_and_catches_up_once_on(hub, cloud, other, said):
    only(hub, "semantic")
    hub.edit(said.id, "Reworded here")
    ours, theirs = hub.put(turn("Mia sells kayaks")), other.put(turn("From the other hub"))
    known = hub.put(fact(ours, "kayaks"))
    other.sync()
    assert len(Outbox(hub.store)) == 1
    assert b"other hub" not in step(hub, hub.begin())
    assert "Reworded" not in "".join(hub.sent) and "Mia" not in "".join(hub.sent)
    assert [cloud.text(each.id) for each in (said, ours, known)] == [said.text, None, "kayaks"]
    assert hub.text(theirs.id) is None
    only(hub, "all")
    hub.sync()
    assert hub.shared() == cloud.shared() and len(hub.shared()) == 4
    assert cloud.text(said.id) == "Reworded here"


def test_erasures_of_a_kind_that_is_off_still_pass_both_ways(hub, cloud, said):
    erased, withdrawn, remote, cut = (hub.put(turn(f"Turn {word}")) for word in "abcd")
    hub.sync()
    only(hub, "none")
    hub.erase(erased.id)
    hub.withdraw(withdrawn.id)
    hub.blank(said.id, "rum")
    cloud.erase(remote.id)
    cloud.blank(cut.id, "Turn")
    hub.sync()
    assert hub.shared() == cloud.shared()
    assert hub.shared().keys() == {said.id, cut.id} and not holds(cloud, "rum")


def test_forgetting_words_sends_no_new_ones_of_a_kind_that_is_off(hub, cloud, said):
    known = hub.put(fact(said, "Ana"))
    hub.sync()
    only(hub, "semantic")
    hub.edit(said.id, "Ana: Ben likes rum and walnuts")
    hub.blank(said.id, "rum")
    hub.sync_and_lose_the_reply()
    hub.sync()
    assert "walnuts" not in "".join(hub.sent) and cloud.text(said.id) == "[forgotten]"
    only(hub, "all")
    hub.sync()
    assert hub.text(said.id) == cloud.text(said.id) == "Ana: Ben likes [forgotten] and walnuts"
    assert hub.text(known.id) == cloud.text(known.id) == "Ana"


def test_the_clouds_own_fact_goes_with_its_turn_though_the_hub_never_gets_it(hub, cloud, said):
    only(hub, "episodic")
    cloud.put(fact(said, "likes rum"))
    hub.erase(said.id)
    hub.sync()
    assert not cloud.shared()


def test_a_fact_that_the_hub_has_not_seen_follows_its_blanking(hub, cloud, said):
    tea, rum = cloud.put(fact(said, "likes tea")), cloud.put(fact(said, "likes rum"))
    hub.blank(said.id, "tea")
    hub.sync()
    assert hub.text(tea.id) is None and not holds(cloud, "likes tea")
    (span,) = hub.store.get(rum.id).sources
    assert hub.text(said.id)[span.start : span.end] == "likes rum"


def test_thumbnails_leave_once_switched_on_and_only_if_nothing_is_hidden(hub, cloud, other):
    plain, named, cut = (see(hub, f"Saw: {text}") for text in ("a menu", "[me]", "a sign here"))
    hub.blank(cut.id, "sign")
    hub.edit(named.id, "Saw: a badge")
    hub.sync()
    assert not holds(cloud, "a picture")
    only(hub, thumbnails=True)
    hub.sync()
    other.sync()
    assert [cloud.store.pictures.thumbnail(s.id) for s in (plain, named, cut)] == [WEBP, None, None]
    assert "".join(hub.sent).count('"thumbnail"') == 1 and not holds(other, "a picture")
    only(other, thumbnails=True)
    other.sync()
    assert other.store.pictures.thumbnail(plain.id) == WEBP


@pytest.mark.parametrize("end", ["erase", "withdraw", "blank", "blank in the cloud"])
def test_a_thumbnail_goes_with_its_words(hub, cloud, end):
    only(hub, thumbnails=True)
    seen = see(hub, "Saw: a menu")
    hub.sync()
    assert holds(cloud, "a picture")
    if end.startswith("blank"):
        (hub if end == "blank" else cloud).blank(seen.id, "menu")
    else:
        getattr(hub, end)(seen.id)
    hub.sync()
    assert not holds(cloud, "a picture")


def test_large_records_go_in_parts_both_ways_and_hold_nothing_up(hub, cloud, other):
    large = [hub.put(turn(LARGE + end)) for end in "ab"]
    behind, side = hub.put(turn("Behind them")), hub.begin()
    step(hub, side)
    assert cloud.shared().keys() == {behind.id}
    hub.deliver(side.request())  # and its reply is lost
    while not side.settled:
        step(hub, side)
    down = other.begin()
    while not down.settled:
        assert len(step(other, down)) < 2 * FULL_BYTES
    assert max(map(len, hub.sent)) < 2 * FULL_BYTES
    assert [other.text(each.id) for each in large] == [each.text for each in large]


def test_a_record_erased_halfway_leaves_no_text(hub, cloud, other):
    going_up, side = hub.put(turn(LARGE)), hub.begin()
    step(hub, side)
    step(hub, side)
    assert not holds(cloud, "walnut")
    hub.erase(going_up.id)
    step(hub, side)
    assert side.settled and not cloud.store.database.rows("SELECT 1 FROM parts")

    coming_down, side = cloud.put(turn(LARGE)), other.begin()
    step(other, side)
    step(other, side)
    cloud.erase(coming_down.id)
    step(other, side)
    assert side.settled and not holds(other, "walnut") and not holds(cloud, "walnut")


def refusing(replica, monkeypatch, error):
    put = replica.store.put

    def fussy(record, *rest, **more):
        if record.text == "Odd":
            raise error
        return put(record, *rest, **more)

    monkeypatch.setattr(replica.store, "put", fussy)


def test_what_the_wire_or_the_cloud_cannot_take_waits_and_blocks_nothing(hub, cloud, monkeypatch):
    unfit, odd, fine = map(hub.put, [turn("Any", id="no id"), turn("Odd"), turn("Fine")])
    with monkeypatch.context() as patch:
        refusing(cloud, patch, StoreError("no"))
        assert hub.sync().unsent == {unfit.id, odd.id}
    assert cloud.shared().keys() == {fine.id}
    assert hub.sync().unsent == {unfit.id} and cloud.text(odd.id)


@pytest.mark.parametrize("failures", [2, 3, 4, 100])
def test_a_database_that_goes_away_in_mid_batch_is_no_fault_of_the_records(
    hub, cloud, monkeypatch, failures
):
    for text in ("One", "Two", "Three"):
        hub.put(turn(text))
    side, transaction, tries = hub.begin(), cloud.store.transaction, []

    def away(**options):
        tries.append(options)
        if len(tries) < failures:
            raise StoreError("Cannot reach it")
        return transaction(**options)

    def dying(*record, **options):
        monkeypatch.undo()
        monkeypatch.setattr(cloud.store, "transaction", away)
        raise StoreError("The connection was lost")

    monkeypatch.setattr(cloud.store, "put", dying)
    with pytest.raises(StoreError):
        hub.deliver(side.request())
    assert failures < 100 or len(tries) == 2  # each may take seconds, for which all hubs wait


def test_what_a_hub_cannot_take_blocks_nothing_but_a_full_disk_skips_nothing(
    hub, cloud, monkeypatch
):
    odd, fine = cloud.put(turn("Odd")), cloud.put(turn("Fine"))
    with monkeypatch.context() as patch, pytest.raises(StoreError):
        refusing(hub, patch, StoreError("full"))
        hub.sync()
    refusing(hub, monkeypatch, OverflowError())
    assert hub.sync().untaken == {odd.id} and hub.shared().keys() == {fine.id}


def test_a_full_account_loses_nothing_and_still_erases_and_hands_down(hub, cloud, said):
    Limits(megabytes=1).save(cloud.store)
    long = [hub.put(turn(f"{number} " + "x" * 199_000)) for number in range(8)]
    hub.blank(said.id, "rum")
    theirs = cloud.put(turn("Typed in the cloud"))
    assert hub.sync().limited.limit == "size"
    assert len(Outbox(hub.store)) == 3 and hub.text(theirs.id) and not holds(cloud, "rum")
    for each in long[:3]:
        hub.erase(each.id)
    hub.sync()
    assert hub.sync().limited is None and hub.shared() == cloud.shared()


def test_a_rate_is_shared_by_an_accounts_hubs_and_holds_no_erasure_up(hub, cloud, other, said):
    Limits(records_a_minute=6).save(cloud.store)
    now = cloud.store.clock() + HOUR
    cloud.store.clock = lambda: now
    for number in range(4):
        hub.put(turn(f"Ours {number}"))
        other.put(turn(f"Theirs {number}"))
    assert other.sync().limited is None
    hub.erase(said.id)
    side = hub.sync()
    assert (side.limited.limit, len(cloud.shared()), cloud.text(said.id)) == ("rate", 6, None)
    while side.limited:
        now += timedelta(seconds=side.limited.wait)
        side.resume()
        while not side.settled:
            step(hub, side)
    assert len(cloud.shared()) == 8


@pytest.mark.parametrize("change", ["withdraw", "switch off"])
def test_a_batch_built_ahead_is_dropped_if_it_may_no_longer_leave(hub, change):
    with hub.store.transaction():
        *_, last = (hub.put(turn(f"Turn {number}")) for number in range(MAX_CHANGES + 2))
    side = hub.begin()
    reply = hub.deliver(side.request())
    side.prepare()
    hub.withdraw(last.id) if change == "withdraw" else only(hub, "none")
    side.receive(reply.payload)
    step(hub, side)
    assert last.text not in "".join(hub.sent)


def test_health_is_as_it_stands_after_the_sync(hub, cloud):
    hub.put(turn("Sent"))
    health = Health(devices=(DeviceReport(name="pin", state="connected", battery=7),), muted=True)
    step(hub, HubSide(hub.store, hub.pairing, health=lambda: health))
    report = reported(cloud.store)[hub.pairing.hub]
    assert (report.pending, report.muted, report.devices) == (0, True, health.devices)


def test_gaps_and_mutes_are_mirrored_through_lost_replies_and_restores(hub, cloud):
    stretches, backup = hub.store.intervals, cloud.backup()
    with hub.store.transaction():
        for number in range(1, MAX_CHANGES + 5):
            since = NOON - 2 * number * HOUR
            stretches.add(IntervalKind.MISSED, Interval(since, since + HOUR, "pin", "out of reach"))
    stretches.add(IntervalKind.FORGOTTEN, Interval(NOON, NOON + HOUR))
    hub.sync()
    stretches.add(IntervalKind.MUTED, Interval(NOON, FOREVER, "at once"))
    hub.sync_and_lose_the_reply()
    stretches.remove(IntervalKind.MUTED, Interval(NOON + HOUR, FOREVER, "at once"))
    for _ in range(2):
        hub.sync()
        assert times(cloud, IntervalKind.MISSED) == times(hub, IntervalKind.MISSED)
        assert times(cloud, IntervalKind.MUTED) == [(NOON, NOON + HOUR)]
        assert not times(cloud, IntervalKind.FORGOTTEN)
        cloud.restore(backup)


@pytest.mark.parametrize("times_blanked", [1, 2])
def test_words_forgotten_before_and_after_the_clouds_restore_stay_so(
    hub, cloud, said, times_blanked
):
    backup = cloud.backup()
    hub.blank(said.id, "tea")
    hub.sync()
    cloud.restore(backup)
    for words in ["rum", "Ben"][:times_blanked]:
        cloud.blank(said.id, words)
    hub.sync()
    assert hub.text(said.id) == cloud.text(said.id)
    assert not any(holds(each, words) for each in (hub, cloud) for words in ("s tea", "s rum"))


def test_a_restored_hubs_old_blanking_spares_a_later_edit(hub, cloud, said):
    hub.blank(said.id, "rum")
    backup = hub.backup()
    hub.edit(said.id, "All new words")
    hub.sync()
    hub.restore(backup)
    hub.sync()
    assert hub.text(said.id) == cloud.text(said.id) == "All new words"


def test_an_edit_on_a_restored_hub_beats_the_text_that_it_edited(hub, cloud):
    said = hub.put(turn("First"))
    backup = hub.backup()
    hub.sync()
    hub.restore(backup)
    hub.edit(said.id, "Second")
    hub.sync()
    assert cloud.text(said.id) == "Second"


def test_two_blankings_spare_the_words_between_them(hub, cloud, said):
    hub.blank(said.id, "Ana")
    cloud.blank(said.id, "tea")
    hub.sync()
    assert hub.text(said.id) == "[forgotten] likes [forgotten] and Ben likes rum"


def test_a_restored_hub_is_noticed_though_its_count_has_run_on(hub, said):
    backup = hub.backup()
    hub.sync()
    hub.sync()
    hub.restore(backup)
    side = hub.begin()
    *_, request = (side.request() for _ in range(5))
    assert hub.deliver(request).refusal == "hub behind"


def test_a_refill_does_not_erase_what_a_hub_heard_of_and_did_not_take(hub, cloud, other, said):
    only(other, "none")
    cloud.blank(said.id, "rum")
    other.sync()
    other.pair()
    other.sync()
    assert cloud.text(said.id) and other.text(said.id) is None
