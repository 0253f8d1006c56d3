import subprocess
import sys
import threading
from datetime import timedelta

import numpy as np
import pytest
import typer

from lapel.types.inputs import ME
from lapel_edge.cli import voices as voices_cli
from lapel_edge.devices import registry
from lapel_edge.devices.interface import Device, DeviceError
from lapel_edge.spool.lock import sole_hub
from lapel_edge.voices import live_enrolment
from lapel_edge.voices.roster import Roster
from lapel_edge.voices.speakers import SpeakerIdentifier
from lapel_sim.scenario import DAY
from tests.lapel_edge.cli.test_commands import lapel, one_line  # noqa: F401
from tests.support.voices import ENROLMENT, FRIEND, WEARER, as_audio, hear, who

# ruff: noqa: F811  (a fixture that is imported is also each test's argument)


class Pendant(Device):
    def run(self, feed):
        feed.connected()
        for number, samples in enumerate(WEARER * 10):
            if feed.stopping:
                return
            feed.put(as_audio(samples, feed.now() + timedelta(seconds=10 * number)))
        raise AssertionError("it was never told to stop")


class Hoarder(Device):
    def run(self, feed):
        feed.put_recorded(as_audio(WEARER[0]))
        raise AssertionError("it would now release what it has stored")


@pytest.fixture
def pendant(memory, monkeypatch):
    monkeypatch.setattr(registry, "device_class", lambda kind: Pendant)
    registry.add(memory, registry.DeviceEntry("pendant", "made-up"))


def test_enrol_name_list_and_delete(lapel, memory):
    assert "not enrolled" in lapel("voices", "list").out
    assert lapel("voices", "enroll", ENROLMENT, "--json").json["seconds"] > 10
    hear(memory, WEARER[0], *FRIEND)
    assert "voice-1" in lapel("voices", "list").out
    assert lapel("voices", "name", "voice-1", "Ana", "--json").json["relabelled"] == 2
    listed = lapel("voices", "list", "--json").json
    assert [(v["name"], v["recognised"], v["turns"]) for v in listed] == [
        (ME, True, 1),
        ("Ana", True, 2),
    ]
    assert lapel("voices", "delete", "Ana", "--json").json == {"deleted": 2}
    assert lapel("voices", "delete", "--all").status == 0
    assert lapel("voices", "list", "--json").json == []
    assert len([turn for turn in memory.records() if turn.speaker == "Ana"]) >= 2


def test_a_name_is_suggested_and_a_wrong_me_is_refused_then_undone(lapel, memory):
    lapel("voices", "enroll", ENROLMENT)
    (turn,) = hear(memory, (FRIEND[0], "Hello, this is Ana speaking."))
    assert "lapel voices name voice-1 Ana" in lapel("voices", "list").out
    assert lapel("voices", "list", "--json").json[1]["suggestion"]["turn"] == turn.id
    assert "--anyway" in one_line(lapel("voices", "name", "voice-1", "me"))
    assert lapel("voices", "name", "voice-1", "me", "--anyway").status == 0
    assert "voice-1 as me (1 turn)" in lapel("voices", "undo", "--list").out
    assert lapel("voices", "undo", "--json").json["relabelled"] == 1
    assert memory.get(turn.id).speaker == "voice-1"


def test_a_terminal_is_asked_before_a_print_is_erased(lapel, memory, monkeypatch):
    def decline(*_, **__):
        raise typer.Abort

    lapel("voices", "enroll", ENROLMENT)
    monkeypatch.setattr(voices_cli, "at_a_terminal", lambda: True)
    monkeypatch.setattr(typer, "confirm", decline)
    assert lapel("voices", "delete", "me").status != 0 and memory.voices.has_wearer
    assert lapel("voices", "delete", "me", "--yes").status == 0 and not memory.voices.has_wearer


def test_mistakes_get_one_line(lapel, memory):
    (typed,) = memory.add("Typed words have no voice.")
    (short,) = hear(memory, WEARER[0][8000:20000])
    for arguments, words in [
        (["enroll"], "Give one of"),
        (["enroll", ENROLMENT, "--turn", typed.id], "Give one of"),
        (["enroll", "missing.wav"], "missing.wav: no such file"),
        (["enroll", DAY / "hallway-1.jpg"], "not a recording"),
        (["enroll", "--turn", typed.id], "no voice print"),
        (["enroll", "--turn", short.id], "too short"),
        (["enroll", "--turn", "nothing"], "No memory has the id"),
        (["enroll", "--device", "nothing"], "No device is named"),
        (["enroll", "--earlier"], "not enrolled"),
        (["name", "voice-9", "Ana"], "no speaker and no turn"),
        (["name", "unknown", "Ana"], "give a turn's id"),
        (["name", short.id, "voice-2"], "own labels"),
        (["name", short.id, " "], "empty"),
        (["name", "voice-1", "Ana", "--only"], "No memory has the id"),
        (["undo"], "No naming can be undone"),
        (["undo", "9" * 30], "No naming with the number"),
        (["undo", "1", "--list"], "not both"),
        (["delete"], "or --all"),
        (["delete", "Ana"], "no voice print"),
    ]:
        assert words in one_line(lapel("voices", *arguments))
    assert not memory.voices.has_wearer


def test_enrol_through_a_device_that_no_hub_holds(lapel, memory, pendant):
    run = lapel("voices", "enroll", "--device", "pendant", "--seconds", 8, "--json")
    assert run.json["seconds"] > 5 and "read aloud for 8 seconds" in run.err
    assert SpeakerIdentifier(memory).is_wearer(WEARER[3]) and memory.records() == []


def test_a_device_releases_nothing_to_an_enrolment():
    with pytest.raises(DeviceError, match="stored audio"):
        live_enrolment.record(Hoarder("", {}), 5, print)


def test_enrol_from_what_a_running_hub_stores_next(memory, home, pendant):
    now = memory.store.clock()
    memory.store.clock = lambda: now
    hear(memory, np.concatenate(FRIEND * 3), at=now - timedelta(minutes=1), ref="pendant")
    stored = []

    def hub(at=now):
        nonlocal now
        hear(memory, np.concatenate(FRIEND * 3), at=at, ref="kitchen")
        stored.extend(hear(memory, *WEARER, FRIEND[0], at=at, ref="pendant"))
        now += timedelta(seconds=30)

    speaking = threading.Thread(target=hub)
    with sole_hub(home):
        heard = live_enrolment.listen(
            memory, "pendant", 20, lambda _: speaking.ident or speaking.start()
        )
    speaking.join()
    Roster(memory).enrol(*heard)
    assert who(memory.get(turn.id) for turn in stored) == [ME] * len(WEARER) + ["unknown"]


def test_asking_whether_the_wearer_is_enrolled_loads_no_model():
    code = (
        "import sys, lapel_edge.voices, lapel_edge.cli.voices;"
        "sys.exit(bool({'onnxruntime', 'onnx', 'ctranslate2'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
