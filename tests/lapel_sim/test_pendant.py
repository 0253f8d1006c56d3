"""The simulated firmware's bytes, and what it is given to play."""

import struct
import sys

import pytest
from typer.testing import CliRunner

from lapel import InputError, LapelError
from lapel_sim.omi import firmware
from lapel_sim.omi.device import SimulatedOmi
from lapel_sim.omi.firmware import DeviceModel, Firmware
from lapel_sim.omi.microphone import Encoder, FirmwareMicrophone
from lapel_sim.omi.ring import Ring
from lapel_sim.playback import Photo, Sound, cues, paced
from lapel_sim.scenario import DAY
from lapel_sim.sim_cli import app

T0 = 0x67C2CC90


def answer(ring, command, room=500):
    return [each.hex() for each in ring.answer(bytes.fromhex(command), room)]


def test_ring_bytes():
    ring = Ring(capacity=1)
    for frame in (b"\xaa" * 160, b"\xbb" * 160, b"\xcc" * 160, b"\xdd" * 120, b"\xee" * 160):
        ring.store(frame, T0)
    assert ring.status(True).hex() == "bc010000" + "01000000" + "00000000" + "01000000"
    assert answer(ring, "10") == ["02" + f"{1:016x}{2:016x}" + "00000001" + f"{1:016x}" + "01bc"]
    stale = "bb" * 39 + "a0" + "00" * 117
    record = "67c2cc90" + "a0" + "cc" * 160 + "78" + "dd" * 120 + "a0" + stale
    assert answer(ring, "11 0000000000000001", room=301) == [
        "05" + "0000000000000001" + "00000001",
        "03" + record[:600],
        "03" + record[600:],
        "04" + "00" + "0000000000000002",
    ]
    assert answer(ring, "11 0000000000000000 00000001") == ["010a"]
    assert answer(ring, "12 0000000000000002") == ["0100"]
    assert answer(ring, "12 02") == ["0106"]
    assert not ring.records


@pytest.mark.parametrize(("version", "left"), [("3.0.20", [50] * 3), ("3.0.21", [30, 25, 0])])
def test_later_firmware_releases_during_a_read_on_a_break_and_at_its_end(version, left):
    pendant = Firmware(DeviceModel(version=version), 0)
    ring = pendant.ring
    while ring.written < 50:
        ring.store(bytes(160), T0)
    read = ring.answer(bytes.fromhex("11 0000000000000000"), 445)
    for _ in range(27):
        next(read)
    counts = [len(ring.records)]
    pendant.disconnect()
    counts.append(len(ring.records))
    answer(ring, f"11 {ring.oldest:016x}")
    assert [*counts, len(ring.records)] == left


def test_clock_and_button_bytes():
    pendant = Firmware(DeviceModel(drift=1000), 0)
    assert pendant.read(firmware.TIME, 0).hex() == "00000000"
    pendant.write(firmware.SET_TIME, bytes.fromhex("90ccc267"), 0)
    assert pendant.read(firmware.TIME, 4000.5).hex() == "34dcc267"
    assert pendant.press(firmware.DOUBLE_TAP)[1][1].hex() == "0200000000000000"


@pytest.mark.parametrize(
    ("codec", "sample", "frame"),
    [
        (0, 0x0102, "0201" * 160),
        (1, 0x0102, "0201" * 80),
        (10, 0, "ff" * 160),
        (10, -32768, "00" * 160),
        (11, 1000, "ce" * 80),
    ],
)
def test_codec_bytes(codec, sample, frame):
    assert Encoder(codec).encode(struct.pack("<h", sample) * 160) == [bytes.fromhex(frame)]


def test_it_stores_only_while_disconnected_and_sends_nothing_on_a_narrow_link():
    pendant = Firmware(DeviceModel(), 0)
    pendant.set_clock(T0, 0)
    assert not any(pendant.hear(bytes(80), 0) for _ in range(6))
    pendant.connect(mtu=99)
    assert not any(pendant.hear(bytes(80), 0) for _ in range(60))
    assert pendant.ring.written == 1


def test_the_microphone_sleeps_after_ten_quiet_seconds():
    ends = [
        f.end for f in FirmwareMicrophone(0).hear([Sound(0, bytes(32_000)), Sound(60, bytes(320))])
    ]
    assert max(end for end in ends if end < 60) == pytest.approx(11)
    assert min(end for end in ends if end > 60) == pytest.approx(60.01)


def test_files_are_played_one_after_another():
    *sounds, photo = cues([DAY / "evening.opus", DAY / "hallway-1.jpg"], pause=3)
    assert sounds[0].offset == pytest.approx(0, abs=0.01)
    assert photo.offset == pytest.approx(sounds[-1].end + 3)


def test_a_scenario_file_needs_only_its_scenes(tmp_path):
    scene = '[[scenes]]\nname = "{}"\nat = {}\nview = "notice"\nnotice = ["EXIT"]\n'
    (path := tmp_path / "mine.toml").write_text(
        scene.format("late", "10:00:00") + scene.format("early", "09:00:00")
    )
    assert [photo.offset for photo in cues([path])] == [0, 5]
    assert [photo.offset for photo in cues([path], pause=None)] == [0, 3600]


def test_pacing_waits_for_each_cue():
    slept = []
    assert len(list(paced([Photo(0, b""), Photo(36_000, b"")], 10, slept.append))) == 2
    assert slept == [pytest.approx(3600, abs=60)]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["no-such.wav"], "no such file"),
        (["--speed", "0"], "above 0"),
        (["--codec", "7"], "no codec 7"),
        (["--away", "60-20"], "20-60"),
        (["--at", "noon"], "not a time"),
        ([__file__], "not a scenario"),
    ],
)
def test_mistakes_are_named_before_a_hub_is_waited_for(arguments, named):
    error = CliRunner().invoke(app, ["pendant", "--port", "0", *arguments]).exception
    assert isinstance(error, InputError)
    assert named in str(error)


def test_a_simulated_device_is_only_ever_on_loopback():
    assert SimulatedOmi("9000", {}).address == "127.0.0.1:9000"
    with pytest.raises(InputError, match="lapel sim"):
        SimulatedOmi("pendant:9000", {})


def test_a_missing_extra_gives_the_command(monkeypatch):
    for name in [n for n in sys.modules if n.startswith(("bumble.", "lapel_sim.omi.backend"))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "bumble", None)
    with pytest.raises(LapelError, match="pip install 'bumble>="):
        SimulatedOmi("9000", {})
