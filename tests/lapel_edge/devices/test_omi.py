"""The hub's Omi code, through a real `BleakClient`, against the Bumble simulator."""

import asyncio
import functools
import io
import itertools
import sys
import threading
from unittest.mock import AsyncMock

import pytest
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData, BaseBleakScanner
from bumble.core import AdvertisingData
from PIL import Image

from lapel import InputError
from lapel_edge.devices import DeviceError
from lapel_edge.devices.omi import Omi
from lapel_edge.devices.omi.device import find
from lapel_edge.seeing.pictures import decode_frame
from lapel_sim.omi import firmware
from lapel_sim.omi.backend import Adapter
from lapel_sim.omi.firmware import DeviceModel
from lapel_sim.omi.microphone import CODECS, FirmwareMicrophone
from lapel_sim.omi.radio import ADDRESS
from lapel_sim.omi.session import WearerPlan, hand_over, wear
from lapel_sim.omi.wearable import Wearable
from lapel_sim.playback import Photo
from tests.support.pendants import PATIENCE, T0, RecordingFeed, beep_times, beeps, paired, until

HOUR = 3600


def in_a_loop(test):
    @functools.wraps(test)
    def run(*arguments, **named):
        asyncio.run(test(*arguments, **named))

    return run


def writes(wearable, characteristic):
    return [value for uuid, value in wearable.firmware.written if uuid == characteristic]


async def meet_hub(wearable):
    await until(wearable, lambda: wearable.streaming and wearable.firmware.settled)


async def play(wearable, *cues, plan=None):
    """Returns when it began, once the hub has had it."""
    began = wearable.now
    await wear(wearable, cues, plan, awake=0.1)
    await wearable.advance(wearable.now + 0.3)
    return began


async def spend_away(wearable, *cues):
    """Returns the true time of each beep."""
    await wearable.walk(in_range=False)
    began = await play(wearable, *cues)
    return [
        began + cue.offset + at for cue in cues for at in range(1, int(cue.end - cue.offset), 2)
    ]


def photo():
    """Its top is white."""
    jpeg = io.BytesIO()
    picture = Image.new("RGB", (64, 64))
    picture.paste("white", (0, 0, 64, 32))
    picture.save(jpeg, "JPEG")
    return Photo(0.0, jpeg.getvalue())


@pytest.mark.parametrize("codec", CODECS)
@in_a_loop
async def test_each_codec_is_heard_at_its_time(codec):
    async with paired(DeviceModel(codec=codec, mtu=185)) as (wearable, feed):
        await meet_hub(wearable)
        began = await play(wearable, beeps(1.5), beeps(1.5, offset=60))
    assert beep_times(feed.live) == pytest.approx([began + 1, began + 61], abs=0.5, rel=0)
    assert not feed.gaps, "a sleeping microphone is no gap"
    assert (feed.battery, feed.connections) == (100, 1)
    assert not writes(wearable, firmware.SETTING), "on glasses, that starts a firmware update"


@in_a_loop
async def test_lost_packets_are_a_gap():
    async with paired(DeviceModel(glasses=True, loss=0.9)) as (wearable, feed):
        await meet_hub(wearable)
        began = await play(wearable, beeps(6))
    assert feed.gaps
    assert all(began < since < end < began + 7 for since, end in feed.gaps)


@in_a_loop
async def test_a_tap_marks_and_a_double_tap_mutes_without_disconnecting():
    async with paired(DeviceModel()) as (wearable, feed):
        await meet_hub(wearable)
        began = await play(wearable, beeps(3), plan=WearerPlan(taps=(1,), double_taps=(2,)))
        await until(wearable, lambda: writes(wearable, firmware.BUZZ) == [b"\x03"])
        assert feed.muted
        await play(wearable, beeps(2), plan=WearerPlan(double_taps=(1,)))
        await until(wearable, lambda: writes(wearable, firmware.BUZZ) == [b"\x03", b"\x01"])
        assert not feed.muted
        await wearable.press(firmware.DOUBLE_TAP)
        await wearable.advance(wearable.now + 1)
        await wearable.press(firmware.TAP)
        await wearable.walk(in_range=False)
        await until(wearable, lambda: feed.errors)
    assert feed.marks[0] == pytest.approx(began + 1, abs=0.5, rel=0)
    assert len(feed.marks) == 2, "the last moment before the link is lost counts too"
    assert (feed.connections, wearable.firmware.ring.written) == (1, 0)
    assert "Out of range" in feed.errors[0]


@pytest.mark.parametrize("version", ["1.0.0", "2.1.1"])
@in_a_loop
async def test_photos_come_upright_and_the_camera_is_off_while_muted(version):
    async with paired(DeviceModel(glasses=True, version=version), photos="10") as (wearable, feed):
        await until(wearable, lambda: writes(wearable, firmware.CAMERA) == [b"\x0a"])
        await play(wearable, photo())
        feed.muted = True
        await until(wearable, lambda: not wearable.firmware.camera_on)
        await wearable.drop_link()
        await until(wearable, lambda: feed.connections == 2 and not wearable.firmware.camera_on)
        feed.muted = False
        await until(wearable, lambda: wearable.firmware.camera_on)
    (frame,) = feed.frames
    pixels = decode_frame(frame).pixels
    assert pixels[:24].min() > 200 > 50 > pixels[40:].max()


@in_a_loop
async def test_the_camera_can_be_kept_off():
    async with paired(DeviceModel(glasses=True), photos="off") as (wearable, feed):
        await until(wearable, lambda: writes(wearable, firmware.CAMERA) == [b"\0"])
        await play(wearable, photo())
    assert not feed.frames


@pytest.mark.parametrize(
    "model", [DeviceModel(drift=800), DeviceModel(drift=-800, loss=0.02, mtu=185)]
)
@in_a_loop
async def test_hours_away_come_back_once_at_their_true_times(model):
    async with paired(model) as (wearable, feed):
        await meet_hub(wearable)
        truth = await spend_away(wearable, beeps(6), beeps(16, offset=HOUR))
        await hand_over(wearable, PATIENCE)
        assert wearable.firmware.clock(wearable.now) == pytest.approx(wearable.now, abs=2, rel=0)
    assert beep_times(feed.recorded) == pytest.approx(truth, abs=1, rel=0)
    assert not wearable.firmware.ring.records
    assert not feed.warning


@in_a_loop
async def test_nothing_is_released_before_it_is_durable_and_live_audio_goes_on():
    waiting, go_on = threading.Event(), threading.Event()

    def stall(step):
        if step == "commit":
            waiting.set()
            go_on.wait(PATIENCE)

    async with paired(DeviceModel()) as (wearable, feed):
        await meet_hub(wearable)
        feed.before = stall
        truth = await spend_away(wearable, beeps(4))
        await wearable.walk(in_range=True)
        await until(wearable, waiting.is_set)
        began = await play(wearable, beeps(4))
        assert beep_times(feed.live) == pytest.approx([began + 1, began + 3], abs=0.5, rel=0)
        assert wearable.firmware.ring.oldest == 0
        go_on.set()
        await hand_over(wearable, PATIENCE)
    assert beep_times(feed.recorded) == pytest.approx(truth, abs=1, rel=0)


@in_a_loop
async def test_kills_at_every_step_lose_nothing_and_repeat_the_same_times():
    # One after another: with the drift saved, with the clock set, and all through a transfer.
    kills = ["saved", "pass", "pass", "save", "put_recorded", "committed"]

    def kill(step):
        if kills and kills[0] in (step, "pass"):
            feed.dead = kills.pop(0) != "pass"

    async with paired(DeviceModel(drift=4000)) as (wearable, feed):
        await meet_hub(wearable)
        await until(wearable, lambda: len(feed.saved["clock"]["settings"]) == 1)
        truth = await spend_away(wearable, beeps(6, offset=HOUR / 2))
        await until(wearable, lambda: feed.errors)
        feed.before = kill
        await hand_over(wearable, PATIENCE)
    assert not kills
    times = beep_times(feed.recorded)
    assert times == pytest.approx(truth * 2, abs=1, rel=0)
    assert times[:3] == pytest.approx(times[3:], abs=0.01, rel=0)


RELEASING = "3.0.21"


def seconds_of(events):
    return sum(audio.seconds for audio in events)


async def collect(wearable, feed):
    """An empty ring does not show that the hub has dealt with what it released."""
    await hand_over(wearable, PATIENCE)
    await until(wearable, lambda: feed.saved["clock"]["next"] == wearable.firmware.ring.written)


@pytest.mark.parametrize("stretches", [(21, 42), (4, 4), (4, 4, 4)])
@in_a_loop
async def test_a_restart_while_away_loses_nothing_though_nothing_can_be_read_twice(stretches):
    async with paired(DeviceModel(version=RELEASING)) as (wearable, feed):
        await meet_hub(wearable)
        truth = await spend_away(wearable, beeps(stretches[0]))
        for seconds in stretches[1:]:
            wearable.firmware.restart(wearable.now)
            truth += await spend_away(wearable, beeps(seconds))
        await hand_over(wearable, PATIENCE)
    assert seconds_of(feed.recorded) == pytest.approx(sum(stretches), abs=1)
    assert beep_times(feed.recorded) == pytest.approx(truth, abs=1, rel=0)
    assert not feed.gaps


@in_a_loop
async def test_a_transfer_that_breaks_off_keeps_what_was_released():
    async with paired(DeviceModel(version=RELEASING)) as (wearable, feed):
        await meet_hub(wearable)
        truth = await spend_away(wearable, beeps(8))
        ring, answer = wearable.firmware.ring, wearable.firmware.ring.answer
        ring.answer = lambda *command: itertools.islice(answer(*command), 25)
        await wearable.walk(in_range=True)
        await until(wearable, lambda: ring.oldest)
        ring.answer = answer
        await wearable.advance(wearable.now + 0.3, slowly=True)
        await wearable.drop_link()
        await collect(wearable, feed)
    assert beep_times(feed.recorded) == pytest.approx(truth, abs=1, rel=0)
    assert seconds_of(feed.recorded) == pytest.approx(8, abs=0.4)
    assert not feed.gaps


@in_a_loop
async def test_a_lost_packet_costs_only_its_own_records_and_is_a_gap():
    async with paired(DeviceModel(version=RELEASING, mtu=185, loss=0.02)) as (wearable, feed):
        await meet_hub(wearable)
        truth = await spend_away(wearable, beeps(20))
        await collect(wearable, feed)
    assert 17.5 < seconds_of(feed.recorded) < 20
    assert feed.gaps
    assert all(truth[0] - 2 < since < end < truth[-1] + 2 for since, end in feed.gaps)
    assert sum(end - since for since, end in feed.gaps) < 4


@pytest.mark.parametrize("seconds", [2, 30])
@in_a_loop
async def test_a_kill_costs_one_short_read_which_is_a_gap(seconds):
    def kill(step):
        if step == "commit":
            feed.dead, feed.before = True, lambda step: None

    async with paired(DeviceModel(version=RELEASING)) as (wearable, feed):
        await meet_hub(wearable)
        truth = await spend_away(wearable, beeps(seconds))
        feed.before = kill
        await collect(wearable, feed)
        await until(wearable, lambda: feed.gaps)
    ((since, end),) = feed.gaps
    assert since < truth[0] < end
    assert seconds_of(feed.recorded) > seconds / 2 - 2


@pytest.mark.parametrize("muted", [False, True])
@in_a_loop
async def test_records_with_no_usable_time_are_kept_unless_they_may_have_been_muted(muted):
    async with paired(DeviceModel(version=RELEASING)) as (wearable, feed):
        await meet_hub(wearable)
        truth = await spend_away(wearable, beeps(4))
        wearable.firmware.set_clock(5, wearable.now)
        later = await spend_away(wearable, beeps(4))
        wearable.firmware.set_clock(None, wearable.now)
        feed.barred = later[-1:] * muted
        await collect(wearable, feed)
        await until(wearable, lambda: feed.warning)
    kept = truth if muted else truth + later
    assert beep_times(feed.recorded) == pytest.approx(kept, abs=1, rel=0)
    assert bool(feed.gaps) == ("muted" in feed.warning) == muted


@pytest.mark.parametrize("muted", [False, True])
@in_a_loop
async def test_a_restart_that_the_stamps_do_not_show_lets_no_muted_audio_in(muted):
    async with paired(DeviceModel(version=RELEASING)) as (wearable, feed):
        await meet_hub(wearable)
        saved = wearable.now
        await wearable.walk(in_range=False)
        await wearable.advance(saved + HOUR)
        wearable.firmware.set_clock(round(saved), wearable.now)
        await wearable.advance(wearable.now + 60)
        truth = await spend_away(wearable, beeps(4))
        feed.barred = [truth[0] + n / 100 for n in range(-500, 800)] * muted
        await collect(wearable, feed)
    assert len(beep_times(feed.recorded)) == (0 if muted else len(truth))
    assert bool(feed.gaps) == muted


@in_a_loop
async def test_it_counts_as_collected_only_once_all_that_it_stored_is_committed():
    async with paired(DeviceModel()) as (wearable, feed):
        await meet_hub(wearable)
        truth = await spend_away(wearable, beeps(4))
        told = []
        feed.collected = lambda until: told.append((until.timestamp(), beep_times(feed.recorded)))
        await hand_over(wearable, PATIENCE)
        await until(wearable, lambda: told)
    assert told[0][0] > truth[-1] and len(told[0][1]) == len(truth)


@in_a_loop
async def test_a_feed_that_only_listens_reads_nothing_from_the_ring():
    def prepare(wearable, feed):
        feed.takes_recordings = False

    async with paired(DeviceModel(version=RELEASING), prepare) as (wearable, feed):
        await until(wearable, lambda: feed.connections)
        await play(wearable, beeps(2))
    assert feed.live
    assert not writes(wearable, firmware.STORAGE)


@in_a_loop
async def test_what_it_stored_waits_on_it_while_the_hub_is_locked():
    async with paired(DeviceModel(version=RELEASING)) as (wearable, feed):
        await meet_hub(wearable)
        truth = await spend_away(wearable, beeps(4))
        feed.takes_recordings, connections = False, feed.connections + 1
        await wearable.walk(in_range=True)
        await until(wearable, lambda: feed.connections == connections)
        await play(wearable, beeps(2))
        assert wearable.firmware.ring.records and not feed.recorded
        feed.takes_recordings = True
        await hand_over(wearable, PATIENCE)
    assert beep_times(feed.recorded) == pytest.approx(truth, abs=1, rel=0)
    assert feed.connections == connections


@in_a_loop
async def test_what_the_ring_overwrote_is_a_gap():
    async with paired(DeviceModel(capacity=40)) as (wearable, feed):
        await meet_hub(wearable)
        truth = await spend_away(wearable, beeps(20))
        await hand_over(wearable, PATIENCE)
    kept = beep_times(feed.recorded)
    assert kept == pytest.approx(truth[-len(kept) :], abs=1, rel=0)
    ((since, end),) = feed.gaps
    assert end == feed.recorded[0].at.timestamp()
    assert truth[0] - 3 < since < truth[2]


@in_a_loop
async def test_a_clock_lost_while_away_is_set_again_and_the_owner_told():
    async with paired(DeviceModel()) as (wearable, feed):
        await meet_hub(wearable)
        truth = await spend_away(wearable, beeps(4))
        wearable.firmware.set_clock(None, wearable.now)
        await hand_over(wearable, PATIENCE)
        await until(wearable, lambda: "misdated" in feed.warning)
        assert wearable.firmware.clock(wearable.now)
    assert beep_times(feed.recorded) == pytest.approx(truth, abs=1, rel=0)


@in_a_loop
async def test_a_hub_with_a_wrong_clock_leaves_the_pendant_alone_until_it_is_set():
    def prepare(wearable, feed):
        feed.clock_is_set = False
        wearable.firmware.set_clock(T0 + HOUR, T0)
        for frame in FirmwareMicrophone(21).hear([beeps(2)]):
            wearable.firmware.hear(frame.data, T0 - 100 + frame.end)

    async with paired(DeviceModel(), prepare) as (wearable, feed):
        await until(wearable, lambda: "clock is not set" in feed.warning)
        assert not writes(wearable, firmware.SET_TIME)
        assert not feed.recorded
        feed.clock_is_set = True
        await hand_over(wearable, PATIENCE)
        await until(wearable, lambda: not feed.warning)
    assert beep_times(feed.recorded) == pytest.approx([T0 - 99], abs=1, rel=0)


@pytest.mark.parametrize("version", ["2.0.10", "3.0.18", "nightly"])
@in_a_loop
async def test_another_storage_protocol_is_sent_nothing(version):
    async with paired(DeviceModel(version=version)) as (wearable, feed):
        await meet_hub(wearable)
    assert "not supported" in feed.warning
    assert not writes(wearable, firmware.STORAGE)


@in_a_loop
async def test_an_unknown_codec_is_named():
    async with paired(DeviceModel(codec=99)) as (wearable, feed):
        await until(wearable, lambda: feed.errors)
    assert "codec 99" in feed.errors[0]


class BumbleScanner(BaseBleakScanner):
    def __init__(self, callback, service_uuids, mode, *, port, **_):
        super().__init__(callback, service_uuids)
        self.port, self.adapter = port, Adapter(lambda _: None, lambda: None)

    async def start(self):
        heard = asyncio.Event()
        self.adapter.device.on("advertisement", lambda each: (self.see(each), heard.set()))
        await self.adapter.power_on(self.port)
        await self.adapter.device.start_scanning(active=False)
        await heard.wait()

    async def stop(self):
        self.adapter.radio.close()

    def see(self, heard):
        listed = heard.data.get(AdvertisingData.COMPLETE_LIST_OF_128_BIT_SERVICE_CLASS_UUIDS)
        name = heard.data.get(AdvertisingData.COMPLETE_LOCAL_NAME)
        for address, uuids in (
            (str(heard.address), [uuid.to_hex_str("-").lower() for uuid in listed]),
            ("a namesake with no such service", []),
        ):
            if self.is_allowed_uuid(uuids):
                data = AdvertisementData(name, {}, {}, uuids, None, heard.rssi, ())
                self.create_or_update_device(address, address, name, None, data)


@in_a_loop
async def test_scanning_goes_by_the_service():
    async with Wearable(DeviceModel(), T0).listening() as wearable:
        scan = asyncio.create_task(find(0, backend=BumbleScanner, port=wearable.port))
        await until(wearable, scan.done)
    (found,) = scan.result()
    assert (found.address, found.description) == (ADDRESS, "Omi, -50 dBm")


@pytest.mark.skipif(sys.platform != "linux", reason="only BlueZ can be pointed elsewhere")
def test_a_hub_without_bluetooth_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path / 'no-bus'}")
    device = Omi(ADDRESS, {})
    for attempt in (lambda: Omi.scan(0), lambda: device.run(RecordingFeed(device))):
        with pytest.raises(DeviceError, match="Bluetooth is missing"):
            attempt()


@pytest.mark.skipif(sys.platform != "linux", reason="it is BlueZ that keeps links")
@in_a_loop
async def test_a_link_that_outlived_a_killed_hub_is_taken_over_without_a_scan(monkeypatch):
    held = BLEDevice(ADDRESS, "Mine", {"path": "/org/bluez/hci0/dev", "props": {"Alias": "Mine"}})
    adapter = AsyncMock(**{"get_connected_devices.return_value": [held]})
    monkeypatch.setattr("bleak.BleakAdapter.get", AsyncMock(return_value=adapter))
    client = await Omi(ADDRESS.lower(), {}).client(lambda _: None)
    assert client.name == "Mine"


@pytest.mark.parametrize(
    ("address", "options", "named"),
    [
        ("", {}, "devices scan"),
        ("Omi", {}, "devices scan"),
        (ADDRESS, {"photos": "3"}, "5 to 127"),
        (ADDRESS, {"fotos": "off"}, "fotos"),
    ],
)
def test_mistakes_are_named(address, options, named):
    with pytest.raises(InputError, match=named):
        Omi(address, options)
