import errno
import itertools
import threading
from pathlib import Path

import av
import numpy as np
import pytest

from lapel_edge.devices import DeviceError, Found, microphone, reading
from lapel_edge.devices.microphone import Microphone, SampleClock
from lapel_sim.playback import Sound
from lapel_sim.players.microphone import alsa_name, make_pipe, speak
from tests.support.feeds import RecordingFeed, eventually, running


@pytest.fixture
def feed(unavailable):
    if not Path("/usr/share/alsa/alsa.conf").exists():
        unavailable("ALSA's configuration (libasound2-data) is not installed")
    return RecordingFeed()


def tone(rate, seconds):
    return (9000 * np.sin(2 * np.pi * 440 * np.arange(rate * seconds) / rate)).astype("<i2")


def heard(feed):
    return b"".join(audio.pcm for audio in feed.live)


def test_every_sample_arrives_through_alsa(feed, tmp_path):
    make_pipe(pipe := tmp_path / "pipe")
    pcm = tone(16_000, 0.5).tobytes()
    speaker = threading.Thread(target=speak, args=([Sound(0, pcm)], pipe), daemon=True)
    speaker.start()
    with running(Microphone(alsa_name(pipe), {"rate": "16000"}), feed) as run:
        eventually(lambda: len(heard(feed)) >= len(pcm), run)
    assert heard(feed).startswith(pcm)


def test_48_khz_is_converted_and_a_file_plays_no_faster_than_life(feed, tmp_path):
    tone(48_000, 5).tofile(tmp_path / "raw")
    with running(Microphone(alsa_name(tmp_path / "raw"), {}), feed) as run:
        eventually(lambda: len(heard(feed)) >= 22_400, run)
        assert (feed.live[-1].at - feed.now()).total_seconds() < 0.3
    samples = np.frombuffer(heard(feed), "<i2")[:11_200]
    assert np.abs(samples - tone(16_000, 0.7))[100:].max() < 50


def test_hardware_that_has_only_stereo_is_mixed(feed, tmp_path, monkeypatch):
    def refusing_mono(*arguments, real=av.open):
        if arguments[-1]["ch_layout"] == "mono":
            raise av.FFmpegError(errno.EIO, "Input/output error")
        return real(*arguments)

    monkeypatch.setattr(av, "open", refusing_mono)
    tone(16_000, 2).repeat(2).tofile(tmp_path / "raw")
    address = alsa_name(tmp_path / "raw")
    with running(Microphone(address, {"rate": "16000"}), feed) as run:
        eventually(lambda: feed.live, run)
    assert np.abs(np.frombuffer(heard(feed), "<i2")[:1600] - tone(16_000, 0.1)).max() <= 1


def test_a_silent_driver_times_out(feed, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "PATIENCE", 0.2)
    monkeypatch.setattr(reading, "_CLOSE_SECONDS", 0.05)
    make_pipe(pipe := tmp_path / "pipe")
    with pipe.open("r+b", buffering=0), pytest.raises(DeviceError, match="sent nothing"):
        Microphone(alsa_name(pipe), {}).run(feed)


def test_a_missing_microphone_is_one_line_of_advice(feed):
    with pytest.raises(DeviceError, match="plugged in"):
        Microphone("no-such-microphone", {}).run(feed)


def test_a_scan_lists_only_what_can_capture(tmp_path, monkeypatch):
    monkeypatch.setattr(microphone, "_CARDS", tmp_path)
    assert Microphone.scan(0) == []
    (tmp_path / "card1").mkdir()
    (tmp_path / "card1/id").write_text("Device\n")
    (tmp_path / "pcm").write_text(
        "00-00: bcm2835 Headphones : bcm2835 Headphones : playback 8\n"
        "01-00: USB Audio : USB Audio : playback 1 : capture 1\n"
    )
    assert Microphone.scan(0) == [Found("plughw:CARD=Device,DEV=0", "USB Audio")]


def placed(arrivals, set_by=lambda steady: 0):
    clock = SampleClock()
    return [clock.place(0.1, 1e9 + steady + set_by(steady), steady) for steady in arrivals]


def jumps(places):
    steps = (b.start - a.start - 0.1 for a, b in itertools.pairwise(places))
    return [round(step, 1) for step in steps if abs(step) > 1e-4]


@pytest.mark.parametrize("drift", [-2e-4, 2e-4])
def test_a_drifting_crystal_keeps_to_the_hubs_clock_with_no_gap(drift):
    arrivals = np.arange(1, 30_000) * 0.1 * (1 + drift)
    places = placed(arrivals.tolist())
    assert np.abs([place.start + 0.1 - 1e9 for place in places] - arrivals).max() < 0.25
    assert not any(place.lost or place.early for place in places)


def test_sound_that_waited_in_the_buffer_keeps_its_time():
    arrivals = [max(n / 10, 7 + n / 1000) if n > 50 else n / 10 for n in range(1, 200)]
    assert jumps(placed(arrivals)) == []


def test_a_hub_that_falls_behind_and_catches_up_has_lost_nothing():
    arrivals = [n / 10 + max(0, 2 - abs(n - 100) / 25) for n in range(1, 200)]
    assert jumps(placed(arrivals)) == []


def test_an_overrun_is_a_gap():
    places = placed([n / 10 + 4 * (n > 50) for n in range(1, 200)])
    assert [round(place.lost, 1) for place in places if place.lost] == jumps(places) == [4]


@pytest.mark.parametrize("seconds", [-3600, 3600])
def test_setting_the_clock_is_followed_and_is_no_gap(seconds):
    places = placed([n / 10 for n in range(1, 100)], lambda steady: seconds * (steady > 5))
    assert jumps(places) == [seconds]
    assert not any(place.lost or place.early for place in places)
