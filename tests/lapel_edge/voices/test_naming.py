"""Naming a voice once, and taking it back."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

import numpy as np
import pytest

from lapel import Kind, NotFoundError, Turn
from lapel.types.inputs import ME, UNKNOWN
from lapel_edge.voices.print_store import VoiceBook
from lapel_edge.voices.prints import SAME, VoicePrint
from lapel_edge.voices.roster import Roster, UnlikeWearerError
from lapel_edge.voices.speakers import SpeakerIdentifier
from lapel_edge.voices.undo import namings, undo
from tests.support.forensics import decrypted
from tests.support.voices import FRIEND, NOON, STRANGER, WEARER, enrol, hear, speeches, who

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
SHORT = FRIEND[0][4000:24000]


@pytest.fixture
def roster(memory):
    enrol(memory)
    return Roster(memory)


def now(memory, turns):
    return who(memory.get(turn.id) for turn in turns)


def cards(memory):
    return {voice.name: voice.turns for voice in Roster(memory).voices()}


def made_up(*parts, seconds=5):
    vector = np.zeros(256, np.float32)
    vector[: len(parts)] = parts
    return VoicePrint(vector / np.linalg.norm(vector), seconds)


def test_without_an_enrolment_each_voice_has_one_card_and_may_be_the_wearer(memory):
    lines = [SHORT, WEARER[0], FRIEND[0], WEARER[1], FRIEND[1]]
    turns = [hear(memory, line, at=NOON + n * DAY)[0] for n, line in enumerate(lines)]
    assert cards(memory) == {"voice-1": 2, "voice-2": 3}
    assert now(memory, turns) == [UNKNOWN] * 5
    Roster(memory).name("voice-2", "Ana")
    Roster(memory).name(turns[1].id, ME)
    assert now(memory, turns) == ["Ana", ME, "Ana", ME, "Ana"]
    undo(memory), undo(memory)
    assert cards(memory) == {"voice-1": 2, "voice-2": 3} and not memory.voices.has_wearer
    assert now(memory, turns) == [UNKNOWN] * 5


def test_the_wearers_voice_from_before_the_enrolment_gets_no_label_after_it(memory):
    hear(memory, *WEARER)
    enrol(memory)
    hiss = np.random.default_rng(0).normal(0, WEARER[0].std(), len(WEARER[0])).astype(np.float32)
    assert set(who(hear(memory, WEARER[0], WEARER[0] + hiss / 3, at=NOON + DAY))) <= {ME, UNKNOWN}


def test_labels_that_are_one_voice_are_named_together(memory):
    speakers = ["voice-1", "voice-2", "voice-3"]
    turns = memory.add([Turn("Yes.", each, NOON + n * DAY) for n, each in enumerate(speakers)])
    book = VoiceBook(memory)
    for turn, heard in zip(turns, [made_up(1), made_up(1, 0.1), made_up(1, 1)], strict=True):
        book.add_turn(turn.id, heard)
        book.set_voice([turn.id], turn.speaker)
    assert cards(memory) == {"voice-1": 2, "voice-3": 1}
    Roster(memory).name("voice-2", "Ana")
    assert now(memory, turns) == ["Ana", "Ana", "voice-3"]
    undo(memory)
    assert now(memory, turns) == speakers


def test_two_like_voices_in_one_room_are_kept_apart(memory):
    prints = [made_up(1, seconds=9), made_up(0.85, 0.53, seconds=9)]
    assert prints[0].likeness(prints[1]) > SAME
    for turn, heard in zip(memory.add([Turn(each, UNKNOWN) for each in "ab"]), prints, strict=True):
        VoiceBook(memory).add_turn(turn.id, heard)
    assert cards(memory) == {"voice-1": 1, "voice-2": 1}


def test_a_turn_between_two_voices_is_in_neither(memory):
    prints = [made_up(1, 0.4, 0), made_up(0.4, 1, 0), made_up(1, 1, 0, seconds=2)]
    for turn, heard in zip(
        memory.add([Turn(each, UNKNOWN) for each in "abc"]), prints, strict=True
    ):
        VoiceBook(memory).add_turn(turn.id, heard)
    assert cards(memory) == {"voice-1": 1, "voice-2": 1, UNKNOWN: 1}


def test_a_turn_in_doubt_is_named_once_that_voice_speaks_in_its_conversation(memory):
    def say(heard, at):
        speakers = SpeakerIdentifier(memory)
        (spoken,) = speakers.attribute(speeches([SHORT], at))
        turn = Turn("I live in Porto.", UNKNOWN, at)
        return memory.add([turn], alongside=partial(speakers.keep, [replace(spoken, print=heard)]))

    Roster(memory).name(say(made_up(1), NOON)[0].id, "Ana")
    doubtful = say(made_up(0.75, 0.66, seconds=1), NOON + DAY)
    assert who(doubtful) == [UNKNOWN]
    say(made_up(1), NOON + DAY + MINUTE)
    assert now(memory, doubtful) == ["Ana"]


def test_a_voice_follows_its_person(memory, roster):
    hear(memory, (FRIEND[0], "I live in Porto."))
    roster.name("voice-1", "Ana")
    memory.people.rename("Ana", "Anabela Reis")
    assert who(hear(memory, FRIEND[1], at=NOON + DAY)) == ["Anabela Reis"]
    assert cards(memory) == {ME: 0, "Anabela Reis": 2}
    hear(memory, (STRANGER[0], "I like sailing."), at=NOON + 2 * DAY)
    roster.name("voice-2", "Bela")
    person = memory.people.merge("Anabela Reis", "Bela")
    assert [(v.name, v.turns, v.person.id) for v in roster.voices()[1:]] == [
        ("Anabela Reis", 3, person.id)
    ]
    memory.forget(person=person.id)
    assert cards(memory) == {ME: 0} and not namings(memory)


def test_a_name_from_a_private_record_is_not_given_to_new_turns(memory, roster):
    hear(memory, (FRIEND[0], "I live in Porto."))
    roster.name("voice-1", "Ana")
    memory.make_private(memory.add("Greta Lindqvist works at a bank.")[0].id)
    memory.people.merge("Greta Lindqvist", "Ana")
    assert who(hear(memory, FRIEND[1], at=NOON + DAY)) == ["Ana"]


@pytest.mark.parametrize(
    ("before", "own", "after", "name"),
    [
        ("Come in.", "Hi, I'm Ana.", "Sit down.", "Ana"),
        ("Come in.", "This is Zorvath speaking.", "Sit down.", "Zorvath"),
        ("Come in.", "My name is Ana Reis and I sell boats.", "Thanks, Ana.", "Ana Reis"),
        ("Come in.", "Here is the report.", "Thanks, Ana.", "Ana"),
        ("Ana, can you start?", "Of course.", "Good.", "Ana"),
        ("What do you think, Ana?", "It is fine.", "Good.", "Ana"),
        ("Come in.", "I'm Dutch, and I'm Ana's brother.", "Sorry, Tuesday.", None),
        ("Come in.", "Thanks, Ana.", "This is Ben.", None),
        ("I'm Ben.", "She said I'm Ana.", "I saw Ana.", None),
        ("Thanks, Ben.", "It is fine.", "Thanks, Ana.", None),
    ],
)
def test_a_name_is_suggested_and_never_applied(memory, before, own, after, name):
    turns = memory.add([Turn(before, ME), Turn(own, "voice-1"), Turn(after, ME)])
    VoiceBook(memory).add_turn(turns[1].id, made_up(1))
    roster = Roster(memory)
    suggestion = roster.suggestion(*roster.voices())
    assert (suggestion and suggestion.name) == name
    assert now(memory, turns)[1] == "voice-1"


def test_a_wrong_me_is_warned_of_and_undone_with_all_that_followed(memory, roster):
    def owners():
        return [each.owner for each in memory.commitments()]

    enrolment = memory.voices.of_wearer(99)
    lines = [
        (np.concatenate(FRIEND * 3), "I am allergic to peanuts."),
        (FRIEND[1], "I will call the bank tomorrow."),
    ]
    turns = hear(memory, *lines)
    with pytest.raises(UnlikeWearerError):
        roster.name("voice-1", ME)
    assert now(memory, turns) == ["voice-1"] * 2 and not namings(memory)

    roster.name("voice-1", ME, anyway=True)
    later = hear(memory, (np.concatenate(FRIEND), "I have asthma."), WEARER[0], at=NOON + DAY)
    assert who(later) == [ME, ME] and len(memory.records(Kind.CORE)) == 2 and owners() == [ME]

    assert undo(memory).relabelled == 3
    assert now(memory, turns + later) == ["voice-1"] * 3 + [ME]
    assert not memory.records(Kind.CORE) and ME not in owners()
    assert memory.voices.of_wearer(99) == enrolment
    assert not SpeakerIdentifier(memory).is_wearer(FRIEND[0])


def test_a_wrong_me_does_not_leave_their_name_as_the_wearers(memory, roster):
    (note,) = memory.add("Jack Harper lives in Leeds.")
    hear(memory, (FRIEND[0], "My name is Jack Harper."))
    roster.name("voice-1", ME, anyway=True)
    assert memory.privacy.wearer_names() and "Jack" not in memory.get(note.id).text
    undo(memory)
    assert not memory.privacy.wearer_names() and memory.get(note.id).text == note.text


def test_undoing_takes_the_name_from_later_turns_and_restores_an_earlier_name(memory, roster):
    turns = hear(memory, (FRIEND[0], "I live in Porto."))
    roster.name("voice-1", "Ana")
    roster.name("Ana", "Bea")
    turns += hear(memory, FRIEND[1], at=NOON + DAY)
    undo(memory)
    assert now(memory, turns) == ["Ana"] * 2 and list(VoiceBook(memory).named()) == ["Ana"]
    undo(memory)
    assert now(memory, turns) == ["voice-1"] * 2 and not VoiceBook(memory).named()
    assert not memory.people.all()
    with pytest.raises(NotFoundError):
        undo(memory)


def test_undoing_an_earlier_naming_keeps_a_later_correction(memory, roster):
    turns = hear(memory, *FRIEND)
    roster.name("voice-1", "Ana")
    roster.name(turns[0].id, "Bea", only=True)
    undo(memory, namings(memory)[1].number)
    assert now(memory, turns) == ["Bea", "voice-1"]


def test_a_turn_that_was_taken_from_a_voice_stays_out_of_it(memory, roster):
    turns = hear(memory, *FRIEND)
    roster.name(turns[0].id, UNKNOWN)
    roster.name("voice-1", "Ana")
    hear(memory, FRIEND[1], at=NOON + MINUTE)
    assert now(memory, turns) == [UNKNOWN, "Ana"]


def test_undoing_brings_back_no_forgotten_name(memory, roster):
    turns = hear(memory, FRIEND[0])
    roster.name("voice-1", "Zorvath")
    roster.name("Zorvath", "Bea")
    memory.add("Zorvath lives in Leeds.")
    memory.forget(person="Zorvath")
    assert b"zorvath" not in decrypted(memory.store.database.path, memory.writer.keys.database)
    undo(memory)
    assert now(memory, turns) == [UNKNOWN]
