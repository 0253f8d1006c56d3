"""From the spool into memory, with the real models."""

from contextlib import closing
from itertools import count
from types import SimpleNamespace

import pytest

from lapel import Document, ModelError, Turn
from lapel.store.intervals import IntervalKind
from lapel_bridge import Audio, Frame
from lapel_edge.intake import Intake
from lapel_edge.pipeline import worker
from lapel_edge.service.housekeeping import ask_for_retry
from lapel_edge.spool import mutes
from lapel_edge.spool.queue import Spool
from lapel_edge.spool.segments import Medium
from lapel_edge.spool.status import capture_status
from tests.support.hubs import (
    DAY,
    SECOND,
    T0,
    Machine,
    SteppedHub,
    hum,
    moment,
    recording,
    said,
    turns,
)

HOURS = 3 * 3600


class Killed(BaseException):
    pass


@pytest.fixture(autouse=True)
def no_image_model(home):
    home.mkdir()
    (home / "settings.toml").write_text('timezone = "UTC"\n[models]\nimage = "none"\n')


@pytest.fixture
def no_delays(monkeypatch):
    monkeypatch.setattr(worker, "time", SimpleNamespace(monotonic=count(0, 1000).__next__))


def test_live_speech_is_stored_within_45_seconds_and_then_leaves_the_spool(hub):
    hub.play(recording("evening"), work=True)
    assert turns(hub.memory) == []
    assert capture_status(hub.memory).backlog.seconds > 5
    hub.play(hum(33 - hub.machine.uptime), work=True)
    assert "chicago" in said(hub.memory)
    assert {(turn.speaker, turn.ref) for turn in turns(hub.memory)} == {("me", "pin")}
    hub.machine.uptime += 11
    hub.work()
    assert hub.context.spool.folder.files() == []
    assert hub.memory.store.checkpoints.under("spool/") == {}


@pytest.mark.parametrize(
    ("owner", "step"),
    [(Intake, "store_turns"), ("memory", "catch_up"), (Spool, "remove"), ("bookmarks", "drop")],
)
def test_a_kill_at_each_step_loses_and_doubles_nothing(hub, monkeypatch, owner, step):
    def kill(*_, **__):
        raise Killed

    hub.play(recording("evening"))
    owner = {"memory": hub.memory, "bookmarks": hub.memory.store.checkpoints}.get(owner, owner)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(owner, step, kill)
        hub.drain()
    hub.restart()
    # More speech packs the window otherwise, so the same words would get other times and ids.
    hub.play(recording("afternoon")[: 3 * SECOND])
    hub.drain()
    assert [said(hub.memory).count(word) for word in ("long day", "chicago", "jazz")] == [1, 1, 1]
    assert hub.context.spool.folder.files() == []


def test_a_kill_in_the_middle_of_a_segment_resumes_after_the_last_turn(hub):
    hub.play(recording("evening") + hum(2), work=True)
    hub.machine.uptime = 33
    hub.feed().put(Audio(moment(len(recording("evening")) / SECOND + 2), hum(1)))
    hub.feed().flush()
    hub.work()
    stored = turns(hub.memory)
    assert stored and hub.context.spool.folder.files()
    hub.memory.forget(stored[-1].id)
    assert hub.seconds_spooled() < 4
    hub.restart()
    hub.drain()
    assert turns(hub.memory) == stored[:-1]


def test_a_mute_reaches_speech_that_is_waiting_for_its_window(hub):
    hub.play(recording("afternoon")[: 3 * SECOND] + hum(2) + recording("evening"), work=True)
    hub.memory.coverage.mute_range(moment(4), moment(60))
    hub.drain()
    assert "jazz" in said(hub.memory) and "chicago" not in said(hub.memory)


def test_live_speech_goes_first_and_pictures_last(hub, monkeypatch):
    order, remove = [], hub.context.spool.remove
    monkeypatch.setattr(
        hub.context.spool,
        "remove",
        lambda some: (
            order.extend((s.medium, s.header.channel.recorded) for s in some) or remove(some)
        ),
    )
    feed = hub.feed()
    feed.put(Frame(moment(0), (DAY / "hallway-1.jpg").read_bytes()))
    feed.put(Frame(moment(1), b"not a picture"))
    feed.put_recorded(Document("The lease ends in May.", "Lease", at=moment(-9)), "lease.txt")
    feed.put_recorded(Audio(moment(-60), hum(2)))
    feed.commit()
    hub.play(hum(2))
    assert capture_status(hub.memory).backlog.frames == 2
    hub.drain()
    assert [medium for medium, _ in order] == ["audio", "audio", "document", "frame", "frame"]
    assert [recorded for _, recorded in order[:2]] == [False, True]
    found = {each.refs: each.text.lower() for each in hub.memory.records("resource")}
    assert "lease" in found["lease.txt",] and "fire drill" in found["pin",]


@pytest.mark.usefixtures("no_delays")
def test_only_the_item_that_keeps_failing_is_set_aside(hub, monkeypatch, caplog):
    take = Intake.take

    def choke(self, event):
        if event.pcm == hum(1, 7):
            raise ValueError("what somebody said")
        return take(self, event)

    hub.play(recording("evening"))
    hub.machine.uptime += 5
    hub.play(hum(1, 7))
    hub.machine.uptime += 5
    hub.play(recording("afternoon")[: 3 * SECOND])
    with monkeypatch.context() as patch:
        patch.setattr(Intake, "take", choke)
        hub.drain()
    assert [said(hub.memory).count(word) for word in ("chicago", "jazz")] == [1, 1]
    after = capture_status(hub.memory)
    assert (after.backlog.set_aside, after.backlog.seconds, len(after.gaps)) == (1, 0, 1)
    assert hub.spooled() == hum(1, 7)
    assert "ValueError" in caplog.text and "somebody" not in caplog.text

    ask_for_retry(hub.memory)
    hub.upkeep.tick()
    hub.drain()
    after = capture_status(hub.memory)
    assert (after.backlog.set_aside, after.backlog.seconds, after.gaps) == (0, 0, [])


@pytest.mark.usefixtures("no_delays")
def test_neither_kills_nor_a_missing_model_condemn_anything(hub, monkeypatch):
    def fail(*_):
        raise failure

    hub.play(hum(2))
    with monkeypatch.context() as patch:
        patch.setattr(Intake, "take", fail)
        for _ in range(3 * worker.TRIES):
            failure = Killed()
            with pytest.raises(Killed):
                hub.worker.step()
            hub.restart()
        failure = ModelError("Could not download it")
        for _ in range(3 * worker.TRIES):
            assert hub.worker.step()
    hub.upkeep.report()
    waiting = capture_status(hub.memory)
    assert (waiting.backlog.seconds, waiting.trouble) == (2, "Could not download it")
    hub.drain()
    assert hub.worker.trouble is None and hub.spooled() == b""


def test_a_damaged_second_is_a_gap_and_the_rest_is_kept(hub):
    hub.play(hum(2) + recording("evening"))
    (path,) = hub.context.spool.folder.files(Medium.AUDIO)
    whole = path.read_bytes()
    path.write_bytes(whole[:5000] + bytes(8) + whole[5008:])
    hub.drain()
    assert "chicago" in said(hub.memory)
    assert [(gap.since, gap.seconds) for gap in capture_status(hub.memory).gaps] == [(moment(0), 1)]


@pytest.mark.parametrize("running", [True, False])
def test_setting_the_clock_corrects_what_it_dated(memory, running):
    machine = Machine(slow=HOURS, synchronised=False)
    (typed,) = memory.add(Turn("Lunch was good", at=moment(-HOURS - 600)))
    with closing(SteppedHub(memory, machine)) as hub:
        hub.play(recording("evening"))
        hub.drain()
        machine.uptime = 100
        hub.play(recording("afternoon")[: 3 * SECOND], work=True)
        mutes.mute(memory, hub.feed().now(), 600)
        assert not hub.feed().clock_is_set

        machine.booted, machine.synchronised = T0, True
        if running:
            hub.upkeep.tick()
        else:
            hub.restart()
        hub.drain()
        assert hub.feed().clock_is_set and hub.feed().muted

        machine.booted += HOURS  # a clock that was right has merely been changed
        hub.upkeep.tick()
    at = {each.text.lower(): each.at.timestamp() - T0 for each in turns(memory)}
    assert at["lunch was good"] == typed.at.timestamp() - T0
    assert 0 <= next(seconds for text, seconds in at.items() if "chicago" in text) < 8
    assert 100 <= next(seconds for text, seconds in at.items() if "jazz" in text) < 103
    assert [each.since for each in memory.store.intervals.within(IntervalKind.MUTED)] == [
        moment(103)
    ]


def test_a_small_step_after_days_is_drift_and_moves_nothing(memory):
    machine = Machine(synchronised=False)
    with closing(SteppedHub(memory, machine)) as hub:
        hub.feed().mark(hub.feed().now())
        machine.uptime, machine.booted = 10 * 86400, T0 + 30
        hub.upkeep.tick()
        assert hub.feed().now() == moment(10 * 86400 + 30)
    assert [each.at for each in memory.records()] == [moment(0)]


def test_filing_that_a_kill_cut_off_is_finished_with_no_further_speech(hub, monkeypatch):
    def kill():
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(hub.memory.writer, "file_waiting", kill)
        hub.memory.add("I keep my passport in the blue suitcase")
    assert turns(hub.memory) and not hub.memory.records("semantic")
    hub.restart()
    hub.work()
    assert hub.memory.records("semantic") and not hub.memory.store.is_behind


@pytest.mark.parametrize(("piece", "pieces", "waits"), [(0.1, 150, False), (15, 1, True)])
def test_only_a_client_that_posts_long_pieces_is_waited_for(hub, piece, pieces, waits):
    for _ in range(pieces):
        hub.machine.uptime += piece
        hub.pushes.audio("phone", hum(piece))
        hub.work()
    hub.machine.uptime += 11
    hub.work()
    assert bool(hub.context.spool.folder.files()) == waits
