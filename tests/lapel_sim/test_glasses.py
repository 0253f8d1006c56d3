import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from lapel import InputError, Memory
from lapel_bridge import Audio, Frame, OmiLink
from lapel_edge.intake import Intake
from lapel_sim.glasses import Glasses, audio_notifications, photo_notifications
from lapel_sim.scenario import DAY, Scenario

DATE = datetime(2025, 3, 30, tzinfo=ZoneInfo("Europe/Lisbon"))  # the clocks change that night


def events_of(glasses):
    link = OmiLink(glasses.codec)
    for each in glasses.notifications(DATE):
        yield from link.receive(each.characteristic, each.data, each.at)
    yield from link.close()
    assert link.audio.losses == link.photos.losses == 0


def test_audio_bytes():
    sent = audio_notifications(bytes.fromhex("aabbcc"), 65535, mtu=8)
    assert [data.hex() for data in sent] == ["ffff00aabb", "000001cc"]


def test_photo_bytes():
    sent = photo_notifications(b"\xff\xd8" + bytes(197) + b"\xff\xd9", 1)
    assert [data.hex() for data in sent] == ["000001ffd8" + "00" * 197, "0100ffd9", "ffff"]


@pytest.mark.parametrize(("codec", "mtu"), [(20, 247), (21, 50)])
def test_the_bridge_gets_the_whole_day_in_other_framings(codec, mtu):
    scenario = Scenario.load()
    events = list(events_of(Glasses(scenario, codec, mtu)))
    assert sum(isinstance(event, Frame) for event in events) == len(list(DAY.glob("*.jpg")))
    assert 110 < sum(event.seconds for event in events if isinstance(event, Audio)) < 170


def test_the_day_is_heard_line_by_line_at_its_times(home):
    scenario = Scenario.load()
    with Memory.open(home) as memory:
        intake = Intake(memory, "me")
        stored = [record for event in events_of(Glasses(scenario)) for record in intake.take(event)]
        stored += intake.finish()
    turns = [record for record in stored if record.event_type == "utterance"]
    lines = [(scene.at, line) for scene in scenario.scenes for line in scene.say]
    assert len(turns) == len(lines)
    for turn, (began, line) in zip(turns, lines, strict=True):
        assert 0 <= (turn.at - datetime.combine(DATE, began, DATE.tzinfo)).total_seconds() < 90
        assert re.findall(r"\w+", turn.text.lower())[0] == re.findall(r"\w+", line.lower())[0]
    assert intake.tally.frames_kept == scenario.expect.frames_kept
    assert "FIRE DRILL\nThursday at 10 am" in "".join(record.text for record in stored)


def test_the_day_is_small_enough_to_ship():
    assert sum(path.stat().st_size for path in DAY.iterdir()) < 2_000_000


def test_a_mistake_in_a_scenario_is_named(tmp_path):
    text = (DAY / "scenario.toml").read_text().replace("photos = 6", "fotos = 6")
    (tmp_path / "scenario.toml").write_text(text)
    with pytest.raises(InputError, match="fotos"):
        Scenario.load(tmp_path)
