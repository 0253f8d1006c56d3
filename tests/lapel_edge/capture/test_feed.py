"""What reaches the spool: muting, second copies, gaps and pushes. No model runs here."""

import threading
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from lapel import Memory, StoreError
from lapel.settings import Settings
from lapel.store.intervals import FOREVER, IntervalKind
from lapel_bridge import Audio, Frame
from lapel_edge.devices import DeviceError
from lapel_edge.spool import mutes
from lapel_edge.spool.health import DeviceState
from lapel_edge.spool.mutes import ExcludedTime
from lapel_edge.spool.queue import SpoolFullError
from lapel_edge.spool.segments import Medium
from lapel_edge.spool.spans import Span
from lapel_edge.spool.status import capture_status
from tests.support.hubs import SECOND, T0, hum, moment


def gaps(hub):
    hub.upkeep.report(at_once=True)
    return [
        (round(each.since.timestamp() - T0), round(each.until.timestamp() - T0), each.reason)
        for each in hub.memory.store.intervals.within(IntervalKind.MISSED)
    ]


def hand_over(hub, at, seconds, ref=None):
    hub.feed().put_recorded(Audio(moment(at), hum(seconds)), ref)
    hub.feed().commit()


def test_muted_time_never_reaches_the_disk(hub):
    mutes.mute(hub.memory, moment(2.5), 3)
    hub.play(hum(4))
    hub.feed().put(Frame(moment(4), b"jpeg"))
    hub.play(hum(4))
    assert len(hub.spooled()) == 5 * SECOND
    assert hub.context.spool.folder.files(Medium.FRAME) == []


def test_a_mute_outlasts_a_restart_and_covers_what_the_device_stored_meanwhile(hub):
    hub.machine.uptime = 10
    assert hub.feed().toggle_mute()
    hub.machine.uptime = 50
    hub.restart()
    assert hub.feed().muted
    assert not hub.feed().toggle_mute()
    hand_over(hub, 0, 60)
    assert hub.seconds_spooled() == 20


def test_a_named_recording_is_a_copy_only_of_itself_and_is_muted_like_any(hub):
    hub.play(hum(4))
    feed = hub.feed()
    hub.memory.coverage.mute_range(moment(5), moment(6))
    for _ in range(2):
        feed.put_recorded(Audio(moment(2), hum(4)), recording="away")
        feed.commit()
    assert hub.seconds_spooled() == 4 + 3
    assert feed.is_muted_within(moment(0), moment(9))
    assert not feed.is_muted_within(moment(0), moment(5))


def test_unmuting_keeps_a_later_range(memory):
    excluded = ExcludedTime(memory.coverage, memory.settings)
    memory.coverage.mute_range(moment(100), moment(200))
    mutes.mute(memory, moment(0))
    assert excluded.until(moment(5)) == FOREVER
    mutes.mute_anew(memory, moment(5), 20)
    assert excluded.until(moment(6)) == moment(25)
    mutes.unmute(memory, moment(10))
    assert excluded.within(Span(T0, T0 + 999)) == [Span(T0, T0 + 10), Span(T0 + 100, T0 + 200)]


def test_quiet_hours_are_the_wearers_local_ones_across_a_clock_change(memory):
    zone = ZoneInfo("Europe/Lisbon")
    settings = Settings(timezone=zone.key, capture={"quiet_hours": "22:30-7:00, 13:00-14:00"})
    noon, next_noon = (datetime(2026, 3, day, 12, tzinfo=zone).timestamp() for day in (28, 29))
    quiet = ExcludedTime(memory.coverage, settings).within(Span(noon, next_noon))
    assert [each.seconds / 3600 for each in quiet] == [1, 7.5]


def test_quiet_hours_hold_as_soon_as_they_are_set(hub, home):
    changes = {"capture.quiet_hours": "00:00-23:59"}
    hub.memory.settings.changed(changes, home).save(home)
    hub.upkeep.tick()
    hub.play(hum(2))
    assert hub.spooled() == b""


def test_muting_or_forgetting_a_past_range_reaches_the_spool(hub, home):
    hub.play(hum(10))
    hub.memory.forget(since=moment(1), until=moment(2.5))
    assert hub.seconds_spooled() == 8.5
    with Memory.open(home) as other_process:
        other_process.coverage.mute_range(moment(5), moment(8))
    hub.upkeep.tick()
    assert hub.seconds_spooled() == 5.5


@pytest.mark.parametrize("in_memory_first", [False, True])
def test_the_live_and_the_stored_copy_become_one(hub, in_memory_first):
    hub.machine.uptime = 10
    hub.play(hum(5))
    if in_memory_first:
        hub.drain()
    hub.restart()
    before = hub.seconds_spooled()
    for _ in range(2):
        hand_over(hub, 0, 20)
    assert hub.seconds_spooled() - before == 15


def test_two_files_of_the_same_time_are_both_kept(hub):
    for ref in ("a.wav", "b.wav", "a.wav"):
        hand_over(hub, -100, 3, ref)
    assert hub.seconds_spooled() == 6


def test_a_lost_link_is_a_gap_until_the_devices_storage_fills_it(hub):
    feed = hub.feed()
    feed.connected()
    hub.machine.uptime = 10
    feed.become(DeviceState.FAILING, "out of range")
    hub.machine.uptime = 100
    assert gaps(hub) == [(10, 100, "the device was out of reach")]
    hub.machine.uptime = 200
    feed.connected()
    hand_over(hub, 11, 5)
    hand_over(hub, 140, 10)
    assert gaps(hub) == [(150, 200, "the device was out of reach")]
    feed.recovered(moment(10), moment(200))
    assert gaps(hub) == []


def test_the_time_that_a_killed_hub_was_down_is_a_gap(hub):
    hub.feed().connected()
    hub.upkeep.report()
    hub.play(hum(5))
    hub.machine.uptime = 65
    hub.restart()
    hub.feed().connected()
    assert gaps(hub) == [(5, 65, "the hub was not running")]


def test_a_full_spool_pauses_capture_says_so_and_recovers(hub, caplog):
    hub.context.spool.limit = round(5.5 * SECOND)
    hub.play(hum(8))
    assert "spool is full" in hub.feed().health.paused and "paused" in caplog.text
    hub.drain()
    hub.play(hum(1))
    assert hub.feed().health.paused is None
    assert hub.seconds_spooled() == 1
    assert gaps(hub) == [(5, 8, "the spool is full")]


def test_a_recording_waits_for_room_and_is_never_dropped(hub):
    hub.context.spool.limit = 4 * SECOND
    hub.play(hum(3))
    transfer = threading.Thread(target=hand_over, args=(hub, -100, 2))
    transfer.start()
    transfer.join(0.2)
    assert transfer.is_alive()
    hub.context.spool.limit = 100 * SECOND
    transfer.join()
    assert hub.seconds_spooled() == 5
    hub.context.spool.limit = SECOND
    hub.feed().stop.set()
    with pytest.raises(DeviceError):
        hand_over(hub, -200, 2)


def test_each_push_is_placed_after_its_sources_last_even_across_a_restart(hub):
    def push(source="phone"):
        return hub.pushes.audio(source, hum(10)).at

    assert [push(), push(), push("other")] == [moment(-10), moment(0), moment(-10)]
    hub.restart()
    assert push() == moment(10)
    hub.drain()
    hub.restart()
    assert push() == moment(20)
    hub.machine.uptime = 500
    assert push() == moment(490)
    assert capture_status(hub.memory).backlog.seconds == 20


def test_a_push_that_was_accepted_outlives_a_later_mute(hub):
    for _ in range(3):
        hub.pushes.audio("phone", hum(10))
    hub.machine.uptime = 1
    mutes.mute(hub.memory, moment(1))
    hub.upkeep.tick()
    assert hub.pushes.audio("phone", hum(10)).muted
    hub.machine.uptime = 2
    mutes.unmute(hub.memory, moment(2))
    assert not hub.pushes.audio("new", hum(10)).muted
    assert hub.seconds_spooled() == 40


def test_a_steady_client_loses_just_the_muted_part_of_a_push(hub):
    mutes.mute(hub.memory, moment(2), 3)
    hub.pushes.audio("phone", hum(10))
    hub.machine.uptime = 10.4
    hub.pushes.audio("phone", hum(10))
    assert hub.seconds_spooled() == 17


def test_a_device_that_gives_a_bad_time_is_told_at_once(hub):
    with pytest.raises(DeviceError, match="no time zone"):
        hub.feed().put(Audio(moment(0).replace(tzinfo=None), hum(1)))
    hub.play(hum(1))
    assert hub.seconds_spooled() == 1


def test_a_tap_marks_the_moment_unless_it_is_muted(hub):
    mutes.mute(hub.memory, moment(5))
    hub.feed().mark(moment(1))
    hub.feed().mark(moment(6))
    (marked,) = hub.memory.search("moments that I marked")
    assert (marked.event_type, marked.at) == ("mark", moment(1))


def test_a_frame_does_not_move_the_audio_that_is_pushed_after_it(hub):
    hub.pushes.frame("phone", b"jpeg")
    assert hub.pushes.audio("phone", hum(10)).at == moment(-10)


def test_a_transfer_that_is_repeated_after_a_failed_commit_is_kept_once(hub, monkeypatch):
    def fail(*_):
        raise OSError

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(hub.context.recorder, "record", fail)
        hand_over(hub, -100, 3)
    hand_over(hub, -100, 3)
    assert hub.seconds_spooled() == 3


def test_a_transfer_outlasts_a_failing_store_without_being_repeated(hub, monkeypatch):
    def fail_once(*_):
        patch.undo()
        raise StoreError("The store cannot be used")

    with monkeypatch.context() as patch:
        patch.setattr(hub.context.recorder, "record", fail_once)
        hand_over(hub, -100, 3)
    assert hub.seconds_spooled() == 3


def test_what_one_device_cannot_write_does_not_hold_up_another(hub):
    hub.feed("faulty").put_recorded(Frame(moment(0), b"jpeg", quarter_turns="left"))
    hub.feed().put(Audio(moment(0), hum(1)))
    with pytest.raises(ValidationError):
        hub.supervisor.flush()
    assert hub.seconds_spooled() == 1
    with pytest.raises(ValidationError):
        hub.feed("faulty").commit()
    hub.supervisor.flush()


def test_pushes_that_find_no_room_are_a_gap_unless_they_come_again_in_time(hub, caplog):
    def push():
        hub.machine.uptime += 2
        hub.pushes.audio("phone", hum(2))

    hub.context.spool.limit = 3 * SECOND
    push()
    for _ in range(3):
        with pytest.raises(SpoolFullError):
            push()
    assert gaps(hub) == [(2, 8, "the spool is full")]
    assert caplog.text.count("paused") == 1
    hub.drain()
    hub.pushes.audio("phone", hum(2))
    assert gaps(hub) == [(2, 6, "the spool is full")]


def test_a_refused_push_that_is_dated_ahead_leaves_no_gap_over_accepted_audio(hub):
    hub.context.spool.limit = 25 * SECOND
    for _ in range(2):
        hub.pushes.audio("phone", hum(10))
    for uptime in (1, 14):
        hub.machine.uptime = uptime
        with pytest.raises(SpoolFullError):
            hub.pushes.audio("phone", hum(10))
    assert gaps(hub) == [(10, 14, "the spool is full")]
