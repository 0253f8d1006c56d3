"""A hub that has lost power captures with its store shut, and takes it in at the unlock."""

import json
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from fastapi.testclient import TestClient

from lapel import Memory
from lapel.settings import Settings
from lapel.store.intervals import FOREVER, IntervalKind
from lapel.store.keys import KeyFile, Keys
from lapel_bridge import Audio, Frame
from lapel_edge.capture.http_feed import HttpFeeds
from lapel_edge.capture.locked import UNTRUSTED, LockedCapture
from lapel_edge.capture.source import HUB_OFF
from lapel_edge.devices import Device, registry
from lapel_edge.devices.registry import DeviceEntry
from lapel_edge.pipeline.worker import PipelineWorker
from lapel_edge.service.housekeeping import Housekeeping
from lapel_edge.service.hub import locked_hub, running_hub, taken_over
from lapel_edge.service.key_rotation import rekey
from lapel_edge.spool import mutes, standby
from lapel_edge.spool.queue import SpoolFolder
from lapel_edge.spool.segments import Medium
from lapel_edge.spool.standby import MuteOrder
from lapel_edge.voices.enrolment import sample_of_files
from lapel_edge.voices.roster import Roster
from lapel_edge.web import hub_app
from lapel_edge.web.logins import HubLogins
from lapel_edge.web.push import RELAY_PATH
from lapel_edge.web.unlock import Unlocker, unlock_app
from lapel_web.auth.api_tokens import TokenScope
from lapel_web.auth.session_tokens import hash_secret
from tests.lapel_edge.capture.test_relay import noise, wav
from tests.lapel_edge.pipeline.test_voice_commands import speech
from tests.lapel_edge.service.test_run import eventually
from tests.support.forensics import files_under
from tests.support.hubs import DAY, SECOND, T0, Machine, SteppedHub, hum, moment, said, turns

PASSPHRASE = "a long passphrase"


class Card(SteppedHub):
    """One hub's folder through power cuts and unlocks, stepped by the test."""

    def __init__(self, home):
        self.home, self.machine, self.locked = home, Machine(), None
        self._stack, self._boots = ExitStack(), count()
        self.unlock()

    def cut_power(self, off=0.0, slow=0.0):
        """It comes back locked, `off` seconds later. Nothing is flushed or saved first."""
        now = self.machine.clock.wall() + off
        self._stack.close()
        self.machine = Machine(T0 - now + slow, not slow, f"boot {next(self._boots)}")
        public_key = KeyFile.for_home(self.home).public_key
        self.locked = LockedCapture(self.home, public_key, self.machine.clock)
        self._stack.callback(self.locked.context.memory.close)
        self.supervisor = self.locked.supervisor
        self.locked.tick()

    def unlock(self):
        self.memory = self._stack.enter_context(Memory.open(self.home, passphrase=PASSPHRASE))
        self.memory.store.clock = lambda: datetime.fromtimestamp(self.machine.clock.wall(), UTC)
        context = taken_over(self.memory, self.machine.clock, self.locked)
        self.context, self.supervisor = self._stack.enter_context(context)
        self.worker, self.locked = PipelineWorker(self.context), None
        self.upkeep = Housekeeping(self.context, self.supervisor, self.worker, _NoSyncer)
        self.upkeep.tick()

    def switch_off(self):
        self._stack.close()
        self.locked = None

    def captured(self):
        """The seconds since T0 of which the spool holds sound."""
        return sorted(
            round(
                self.context.clock_corrector.clock_state.span(segment).start
                - T0
                + chunk.start / SECOND
            )
            for segment in self.context.spool.folder.segments(Medium.AUDIO)
            for chunk in segment.chunks()
            if any(segment.read(chunk))
        )

    def gaps(self):
        stretches = self.memory.store.intervals.within(IntervalKind.MISSED)
        return [(each.since, each.until, each.reason) for each in stretches]


class _NoSyncer:
    error = None


class Quiet(Device):
    def run(self, feed):
        feed.stop.wait()


@pytest.fixture
def card(home):
    card = Card(home)
    yield card
    card.close()


@pytest.fixture
def plug_in(monkeypatch):
    def install(kind):
        monkeypatch.setattr(registry, "device_class", lambda _: kind)
        standby._device_class.cache_clear()

    yield install
    standby._device_class.cache_clear()


def test_speech_through_two_power_cuts_is_unreadable_and_then_heard_once(card, home):
    card.cut_power()
    card.play(first := speech("passport"))
    card.feed().put(Frame(card.feed().now(), jpeg := (DAY / "hallway-1.jpg").read_bytes()))
    card.feed().flush()
    card.cut_power(off=60)
    card.play(speech("sister"))
    on_disk = b"".join(files_under(home / "spool").values())
    assert len(on_disk) > len(first) + len(jpeg)
    assert first[60_000:60_032] not in on_disk and jpeg[2000:2032] not in on_disk
    card.unlock()
    card.drain()
    assert said(card.memory).count("passport") == said(card.memory).count("chicago") == 1
    assert any(each.event_type == "sighting" for each in card.memory.records("episodic"))
    card.upkeep.tick()
    assert not [*(home / "spool").iterdir(), *home.glob("locked-*")]


def test_a_device_runs_on_through_the_unlock_with_no_gap_and_nothing_doubled(home, plug_in):
    starts, sent, recalled = [], [], []

    class Counter(Device):
        def run(self, feed):
            starts.append(feed.takes_recordings)
            feed.connected()
            began = feed.now()
            while feed.wait(0.02):
                assert not feed.muted
                sent.append(hum(0.02, level=len(sent) + 1))
                feed.put(Audio(began + timedelta(seconds=0.02 * len(sent)), sent[-1]))
                if feed.takes_recordings:
                    recalled.append(feed.recall("place"))

    plug_in(Counter)
    with Memory.open(home, passphrase=PASSPHRASE) as memory:
        registry.add(memory, DeviceEntry("pin", "counter"))
        memory.store.set_meta(registry.saved_key("pin", "place"), "7")
        standby.publish(memory)
    with locked_hub(home, KeyFile.for_home(home).public_key) as locked:
        eventually(lambda: list((home / "spool").glob("*.audio")))
        with Memory.open(home, passphrase=PASSPHRASE) as memory, pytest.MonkeyPatch.context() as on:
            on.setattr(PipelineWorker, "step", lambda _: False)  # so that it all stays in the spool
            with running_hub(memory, locked=locked):
                eventually(lambda: len(recalled) > 5)
            segments = list(SpoolFolder.of(memory).segments())
            assert b"".join(s.read(c) for s in segments for c in s.chunks()) == b"".join(sent)
            assert len(segments) >= 2 and not memory.store.intervals.within(IntervalKind.MISSED)
    assert starts == [False] and set(recalled) == {7}


def test_a_range_and_quiet_hours_hold_while_locked(card, home):
    card.memory.coverage.mute_range(moment(55), moment(58))
    card.upkeep.tick()
    changes = {"timezone": "UTC", "capture.quiet_hours": "09:01-10:00"}
    Settings.load(home).changed(changes, home).save(home)
    card.cut_power(off=53)
    card.play(hum(10))
    assert sum(path.stat().st_size for path in (home / "spool").glob("*.audio")) < 5 * SECOND
    card.unlock()
    assert card.captured() == [53, 54, 58, 59]


def test_an_open_mute_outlasts_the_power_and_the_button_ends_and_begins_one(card, home):
    card.feed().toggle_mute()
    card.upkeep.tick()
    card.cut_power(off=10)
    card.play(hum(3))
    assert not list((home / "spool").glob("*.audio"))
    assert not card.feed().toggle_mute()
    card.play(hum(2))
    assert card.feed().toggle_mute()
    card.cut_power(off=10)
    assert card.feed().muted
    card.unlock()
    assert card.captured() == [13, 14]
    muted = card.memory.store.intervals.within(IntervalKind.MUTED)
    assert [(m.since, m.until) for m in muted] == [(moment(0), moment(13)), (moment(15), FOREVER)]


def test_the_stores_mutes_hold_even_if_the_readable_copy_was_changed(card, home):
    mutes.mute(card.memory, moment(0))
    card.upkeep.tick()
    (home / standby.STANDBY).write_text("{}")
    card.cut_power()
    card.play(hum(3))
    card.unlock()
    assert card.captured() == []


def test_a_damaged_list_of_orders_counts_as_a_mute(card, home):
    (home / standby.ORDERS).write_text("[{")
    card.upkeep.tick()
    assert card.memory.store.intervals.within(IntervalKind.MUTED)[0].until == FOREVER


@pytest.mark.parametrize("unmuted", [False, True])
def test_a_spoken_mute_erases_what_it_covers_from_every_device(card, home, plug_in, unmuted):
    plug_in(Quiet)
    Roster(card.memory).enrol(sample_of_files([DAY / "enrolment.opus"]))
    for name in ("desk", "pin"):
        registry.add(card.memory, DeviceEntry(name, "quiet", name, speaker="me"))
    card.upkeep.tick()
    card.cut_power()
    card.play(hum(1), "desk")  # so that this device is heard first
    card.feed("desk").put(Audio(moment(1), hum(11) + speech("sister")))
    card.feed("desk").flush()
    card.play(speech("mute"))
    card.machine.uptime = 60
    if unmuted:
        standby.give_order(home, MuteOrder(mute=False, at=moment(60)))
    card.play(speech("passport"))
    card.unlock()
    desk = next(lane for lane in card.context.spool.lanes() if lane[1].source == "desk")
    card.worker = PipelineWorker(
        card.context, lambda lanes: [lane for lane in lanes if lane == desk]
    )
    card.drain()
    assert "chicago" in said(card.memory)
    card.worker = PipelineWorker(card.context)
    card.drain()
    assert not any("Chicago" in each.text for each in card.memory.records(outdated=True))
    assert ("passport" in said(card.memory)) == unmuted == bool(turns(card.memory))


@pytest.mark.parametrize("cut_again", [False, True])
def test_a_clock_that_is_set_while_locked_corrects_audio_marks_and_mutes(card, cut_again):
    card.cut_power(off=5000, slow=3600)
    card.play(hum(2))
    card.feed().mark(card.feed().now())
    card.machine.uptime += 1
    card.feed().toggle_mute()
    card.machine.booted, card.machine.synchronised = card.machine.booted + 3600, True
    card.locked.tick()
    assert card.feed().muted
    if cut_again:
        card.cut_power(off=100)
    card.unlock()
    assert card.captured() == [5000, 5001]
    assert [each.at for each in card.memory.records("episodic")] == [moment(5002)]
    assert [m.since for m in card.memory.store.intervals.within(IntervalKind.MUTED)] == [
        moment(5003)
    ]


def test_only_the_time_without_power_is_a_gap(card):
    for _ in range(2):
        card.feed().connected()
        card.play(hum(5))
        (card.locked or card.upkeep).report(at_once=True)
        card.play(hum(3))
        card.cut_power(off=100)
    card.feed().connected()
    card.play(hum(5))
    card.unlock()
    card.upkeep.report(at_once=True)
    assert card.gaps() == [(moment(8), moment(108), HUB_OFF), (moment(116), moment(216), HUB_OFF)]


def test_new_keys_take_the_sealed_spool_along(card, home):
    card.cut_power()
    card.play(hum(3))
    card.feed().mark(moment(3))
    card.switch_off()
    old = KeyFile.for_home(home).load(PASSPHRASE)
    assert rekey(home, PASSPHRASE).spool_files == 1
    assert not list(SpoolFolder.at(home, old).segments())
    card.cut_power(off=7)
    card.play(hum(1))
    card.unlock()
    assert card.captured() == [0, 1, 2, 10]
    assert [each.at for each in card.memory.records("episodic")] == [moment(3)]


@pytest.mark.parametrize("put_back", [False, True])
def test_a_replaced_public_key_is_told_of_and_mended(card, home, caplog, put_back):
    right = (home / "key").read_text()
    other = Keys.of(bytes(96)).public.hex()
    (home / "key").write_text(json.dumps(json.loads(right) | {"public": other}))
    card.cut_power()
    card.play(hum(3))
    if put_back:
        (home / "key").write_text(right)
    card.unlock()
    assert ("The public key in" in caplog.text) != put_back
    assert "not sealed to this hub's key" in caplog.text
    assert (home / "key").read_text() == right
    assert card.captured() == [] and len(card.context.spool.folder.aside.files()) == 1


def test_a_key_file_without_a_public_key_gets_one_at_its_first_unlock(card, home, caplog):
    right = json.loads((home / "key").read_text())
    (home / "key").write_text(json.dumps({k: v for k, v in right.items() if k != "public"}))
    assert KeyFile.for_home(home).public_key is None
    Memory.open(home, passphrase=PASSPHRASE).close()
    assert json.loads((home / "key").read_text()) == right and not caplog.text


def test_forgetting_a_person_covers_what_was_sealed(card, home):
    card.cut_power()
    card.play(speech("sister", "passport"))
    with Memory.open(home, passphrase=PASSPHRASE) as memory:
        memory.forget(person="Emily")
    card.unlock()
    card.drain()
    assert "passport" in said(card.memory) and len(turns(card.memory)) == 1


def test_the_spools_limit_counts_what_earlier_sessions_left(card, home):
    card.cut_power()
    card.play(hum(3))
    card.cut_power()
    card.locked.context.spool.limit = 3 * SECOND
    card.play(hum(3))
    card.unlock()
    assert card.captured() == [0, 1, 2] and card.gaps()[0][2] == "the spool is full"


def test_devices_with_secrets_wait_for_the_unlock(card, home, tmp_path):
    for device in [
        DeviceEntry("pin", "omi", "AA:BB:CC:DD:EE:FF"),
        DeviceEntry("porch", "stream", "rtsp://me:hunter2@127.0.0.1/porch"),
        DeviceEntry("notes", "folder", str(tmp_path / "diary")),
    ]:
        registry.add(card.memory, device)
    standby.publish(card.memory)
    assert [each.name for each in standby.Standby.load(home).devices] == ["pin"]
    assert not any(word in (home / standby.STANDBY).read_text() for word in ("hunter2", "diary"))


def tokens(card, **scopes):
    made = [HubLogins(card.memory).add_token(*each)[1] for each in scopes.items()]
    card.upkeep.tick()
    return made


def push(card, token, seconds=2, **query):
    client = TestClient(unlock_app(Unlocker(KeyFile.for_home(card.home)), card.locked))
    return client.post(
        "/api/v1/audio",
        params={"sample_rate": 16000, **query},
        headers={"Authorization": f"Bearer {token}"},
        content=hum(seconds),
    ).status_code


def test_a_locked_hub_takes_pushes_from_the_tokens_that_may_push(card, home):
    made = tokens(
        card,
        phone=TokenScope.PUSH,
        app=TokenScope.WRITE,
        reader=TokenScope.READ,
        lost=TokenScope.PUSH,
    )
    HubLogins(card.memory).revoke("lost")
    card.upkeep.tick()
    card.cut_power(off=100)
    assert [push(card, each) for each in [*made, "wrong"]] == [202, 202, 503, 503, 503]
    standby.give_order(home, MuteOrder(mute=True, at=moment(100)))
    card.locked.tick()
    card.machine.uptime += 10
    assert push(card, made[0]) == 202
    on_disk = b"".join(files_under(home).values())
    assert hum(0.01) not in on_disk and not any(each.encode() in on_disk for each in made)
    card.unlock()
    assert card.captured() == [98, 98, 99, 99] and not card.gaps()


def test_a_recording_that_is_pushed_again_while_locked_is_kept_once(card):
    (token,) = tokens(card, phone=TokenScope.PUSH)
    HttpFeeds(card.context).audio("phone", hum(2), moment(-60), hash_secret(token).hex()[:16])
    for seconds in (4, 60):
        card.cut_power(off=100)
        assert push(card, token, seconds, at=T0 - 60) == 202
    card.unlock()
    assert card.captured() == list(range(-60, 0))


def test_a_locked_hub_knows_the_omi_apps_resend_of_what_came_before_a_power_cut(card, home):
    (token,) = tokens(card, phone=TokenScope.PUSH)

    def relay(app, audio):
        headers = {"Authorization": f"Bearer {token}"}
        assert TestClient(app).post(RELAY_PATH, content=wav(audio), headers=headers).is_success

    relay(hub_app(card.memory, HttpFeeds(card.context), lambda: True), noise(10))
    card.cut_power(off=20)
    relay(unlock_app(Unlocker(KeyFile.for_home(home)), card.locked), noise(10) + noise(20, 1))
    assert noise(1)[:64] not in b"".join(files_under(home).values())
    card.unlock()
    assert card.captured() == list(range(-10, 20))


def test_a_sender_that_may_not_trust_the_locked_hubs_certificate_gets_a_gap(card):
    phone, *_ = tokens(card, phone=TokenScope.PUSH, pinned=TokenScope.PUSH, app=TokenScope.WRITE)
    card.cut_power(off=100)
    card.locked.has_other_certificate = True
    card.machine.uptime += 90
    card.locked.tick()
    push(card, phone)
    card.unlock()
    (gap,) = card.memory.store.intervals.within(IntervalKind.MISSED)
    assert gap.source == "pinned" and card.gaps() == [(moment(100), moment(190), UNTRUSTED)]
