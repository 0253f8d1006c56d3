import pytest

from lapel.settings import Settings
from lapel_edge.hearing.commands import read_command
from lapel_edge.hearing.listener import Listener
from lapel_edge.hearing.speech import Command, CommandKind
from tests.support.spoken import audio, offset, pieces, talk

FORGET = Command(CommandKind.FORGET)


def mute(minutes=None):
    return Command(CommandKind.MUTE, seconds=minutes and minutes * 60)


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("Lapel, remember that my bike is red.", Command(CommandKind.REMEMBER, "My bike is red.")),
        ("LaPelle remember: Ana likes tea", Command(CommandKind.REMEMBER, "Ana likes tea")),
        ("Lapel, remember this. Bay 4.", Command(CommandKind.REMEMBER, "Bay 4.")),
        ("Lapel, remember this shop is shut.", Command(CommandKind.REMEMBER, "This shop is shut.")),
        ("Lapel, remember that's Ana's.", Command(CommandKind.REMEMBER, "That's Ana's.")),
        (
            "Hey Lapel, remember to call Ana.",
            Command(CommandKind.REMEMBER, "Remember to call Ana."),
        ),
        ("Lapel, forget that.", FORGET),
        ("La Pell. Please forget what I just said", FORGET),
        ("lapel mute", mute()),
        ("Lapelle mued for 10 minutes.", mute(10)),
        ("Lapel, mute until lunch.", mute()),
        ("Lapel, mute for ten minutes.", mute(10)),
        ("Lapel, mute 4 10 minutes.", mute(10)),
        ("Lapel, mute for 4 minutes, please.", mute(4)),
        ("Lapel, mute for twenty-five minutes", mute(25)),
        ("Lapel, mute for half an hour.", mute(30)),
        ("Lapel, mute for an hour and a half.", mute(90)),
        ("Lapel, mute for 1.5 hours.", mute(90)),
        ("Lapel, mute for three quarters of an hour.", mute(45)),
        ("Lapel, mute for the rest of the day.", mute()),
        ("Lapel, mute for a while.", mute()),
    ],
)
def test_a_command_is_read(text, command):
    assert read_command(text) == (command, len(text))


@pytest.mark.parametrize(
    "text",
    [
        "My lapel is torn.",
        "Remember the lapel.",
        "Lapel remembers everything.",
        "Lapel, remember that.",
        "Lapel mute buttons are rare.",
        "Lapel, forget that I live in Boston.",
        "Lapel, don't forget that.",
        "People forget that.",
        "",
    ],
)
def test_other_talk_is_no_command(text):
    assert read_command(text) is None


def test_the_wearers_commands_come_at_once_and_after_what_was_said_before():
    sound = talk(1, "torn", 3, "well", 3, "forget", 3, "name", 1.2, "remember", 3)
    listener, given = Listener(Settings(), is_wearer=lambda _: True), []
    for piece in pieces(sound):
        for heard in listener.hear(piece):
            given += heard.speech
            assert offset(piece.at) + piece.seconds - offset(heard.through) < 2.5
    assert listener.flush() == []
    orders = [speech.command and speech.command.order for speech in given]
    assert orders == [None, None, CommandKind.FORGET, CommandKind.REMEMBER]
    assert "second floor" in given[-1].command.text.lower()


def test_a_command_in_the_same_breath_is_a_turn_of_its_own_and_others_are_not_hurried():
    listener = Listener(Settings(), is_wearer=lambda _: False)
    assert listener.hear(audio(talk(1, "forget", 3, "sister", 0.2, "mute", 2))) == []
    (heard,) = listener.flush()
    assert [speech.command for speech in heard.speech] == [FORGET, None, mute(10)]
    assert "chicago" in heard.speech[1].text.lower()
