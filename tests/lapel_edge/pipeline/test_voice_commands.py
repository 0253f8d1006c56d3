"""Spoken commands, pushed in the wearer's enrolled voice, with the real models."""

from pathlib import Path

import pytest
from faster_whisper import decode_audio

from lapel_edge.spool.status import capture_status
from lapel_edge.voices.enrolment import sample_of_files
from lapel_edge.voices.roster import Roster
from tests.support.hubs import DAY, hum, moment, pcm, said, turns

SPOKEN = Path(__file__).parents[2] / "support" / "spoken"


def speech(*names):
    lines = (pcm(decode_audio(str(SPOKEN / f"{name}.opus"))) for name in names)
    return b"".join(hum(1.2) + line for line in lines) + hum(1.5)


@pytest.fixture
def enrolled(hub):
    Roster(hub.memory).enrol(sample_of_files([DAY / "enrolment.opus"]))


@pytest.mark.usefixtures("enrolled")
def test_remember_skips_the_wait_and_is_obeyed_once(hub):
    hub.pushes.audio("phone", speech("name", "remember"))
    hub.work()
    (turn,) = turns(hub.memory)
    assert turn.speaker == "me"
    assert "second floor" in turn.text.lower() and "remember" not in turn.text.lower()
    hub.restart()
    hub.drain()
    assert turns(hub.memory) == [turn]


@pytest.mark.usefixtures("enrolled")
def test_forget_erases_the_last_turn_once_and_its_sound_with_it(hub):
    hub.pushes.audio("phone", speech("passport", "sister", "forget"))
    hub.work()
    assert hub.seconds_spooled() < 2
    hub.restart()
    hub.drain()
    assert "passport" in said(hub.memory) and len(turns(hub.memory)) == 1
    assert not any("Chicago" in each.text for each in hub.memory.records(outdated=True))


@pytest.mark.usefixtures("enrolled")
@pytest.mark.parametrize("ahead", [False, True])
def test_nothing_that_follows_mute_is_stored(hub, ahead):
    if ahead:
        hub.pushes.audio("phone", hum(1))
    hub.pushes.audio("phone", speech("passport", "mute", "sister"))
    hub.pushes.audio("phone", speech("friend"))
    hub.drain()
    assert "passport" in said(hub.memory) and len(turns(hub.memory)) == 1
    assert moment(590) < capture_status(hub.memory).muted_until <= moment(600)


def test_a_voice_that_is_not_the_wearers_is_only_heard(hub):
    hub.pushes.audio("phone", speech("mute"))
    hub.drain()
    assert "ten minutes" in said(hub.memory).replace("10", "ten")
    assert capture_status(hub.memory).muted_until is None
