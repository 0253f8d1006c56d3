"""Talk of the wearer's health is private as a whole. The conversations are model-written."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from lapel import Document, Origin, Turn
from lapel.revising import relabel
from lapel_cloud.accounts.directory import Directory
from lapel_edge.ingest import ingest
from tests.support.direct_sync import DirectHub
from tests.support.forensics import outbox

START = datetime(2026, 3, 9, 9, tzinfo=UTC)
VISIT = [
    ("Doctor", "Come in and sit down, did you find somewhere to park?"),
    ("Patient", "Yes, round the back by the library."),
    ("Doctor", "Good. So what seems to be the trouble today?"),
    ("Patient", "Um, I've been getting these headaches for about three weeks."),
    ("Doctor", "And whereabouts do you feel the pain, is it on one side?"),
    ("Patient", "Mostly behind my left eye, and I feel sick with it."),
    ("Doctor", "Have you taken any painkillers for it at all?"),
    ("Patient", "Just ibuprofen, but it doesn't really touch it."),
    ("Doctor", "It sounds like migraine, so I'll prescribe you sumatriptan."),
    ("Patient", "Okay."),
    ("Doctor", "Come back in a fortnight and tell me how you got on."),
]
CHAT = [
    ("Ana", "Did you get the tickets for the match on Saturday?"),
    ("Patient", "Not yet, they only go on sale tomorrow."),
    ("Ana", "We could take the train and have lunch first."),
    ("Patient", "There's a new noodle place next to the station."),
]


def turns(said, wearer="Patient"):
    return [
        Turn(
            text,
            "me" if who == wearer else who,
            START + timedelta(seconds=5 * n),
            None,
            Origin.HEARD,
        )
        for n, (who, text) in enumerate(said)
    ]


def utterances(memory):
    return [each for each in memory.records("episodic") if each.event_type == "utterance"]


def test_a_visit_stays_on_the_hub_with_all_that_is_made_of_it(memory):
    assert all(turn.private for turn in memory.add(turns(VISIT)))
    assert not outbox(memory)


def test_what_synced_before_it_became_clear_is_withdrawn(memory, tmp_path):
    with Directory(tmp_path / "cloud") as directory:
        directory.add_account("ana")
        hub, cloud = DirectHub(memory, directory, "ana"), directory.memory("ana")
        seen = []
        for turn in turns(VISIT):
            memory.add(turn)
            hub.sync(directory)
            seen.append(len(cloud.records()))
        assert seen[1] > 0 and seen[-1] == 0


def test_a_long_conversation_keeps_only_the_stretch_that_turns_to_health(memory):
    stored = memory.add(turns([*CHAT * 10, *VISIT, *CHAT * 10]))
    assert all(turn.private for turn in stored[40:51])
    assert not any(turn.private for turn in (*stored[:30], *stored[-30:]))


def test_a_visit_goes_on_past_the_end_of_a_full_conversation(memory, monkeypatch):
    monkeypatch.setattr("lapel.privacy.gate.LONGEST_TALK", 200)
    said = turns([*VISIT * 19, *CHAT[:2]])
    memory.add(said[:-2])
    after = memory.add(said[-2:])
    assert after[0].conversation != utterances(memory)[0].conversation
    assert all(turn.private for turn in after)


def test_a_visit_is_judged_apart_from_the_long_talk_before_it(memory):
    said = turns([*CHAT * 50, *VISIT, *CHAT * 2])
    memory.add(said[:200])
    after = memory.add(said[200:])
    assert after[0].conversation == utterances(memory)[0].conversation
    assert all(turn.private for turn in after)


def test_a_visit_goes_on_after_an_examination_and_the_chat_after_it_syncs(memory):
    def later(minutes, said):
        return [replace(t, at=t.at + timedelta(minutes=minutes)) for t in turns(said)]

    memory.add(turns(VISIT))
    verdict = [("Doctor", "Okay, so the scan shows a small tumour on the nerve.")]
    assert memory.add(later(9, verdict))[0].private
    assert not any(turn.private for turn in memory.add(later(20, CHAT)))


def test_a_typed_consultation_with_an_assistant_is_private_too(memory):
    said = [Turn(text, "me" if who == "Patient" else "assistant") for who, text in VISIT]
    assert all(turn.private for turn in memory.add(said))


def test_talk_of_somebody_elses_health_syncs(memory):
    said = [
        ("Ana", "How is your dad doing after his operation?"),
        ("Patient", "He's still in hospital, his hip got infected."),
        ("Ana", "Oh no, have they put him on antibiotics?"),
        ("Patient", "Yes, he is on a drip, and he should be home by Friday."),
        ("Ana", "My gran had the same thing and she was fine in a month."),
    ]
    assert not any(turn.private for turn in memory.add(turns(said)))


def test_notes_that_follow_each_other_are_judged_alone(memory):
    notes = ["I have had asthma since childhood.", "I take metformin twice a day."]
    notes += ["I get migraines when I am tired.", "The ladder is behind the garden shed."]
    assert [turn.private for turn in memory.add(notes)] == [True, True, True, False]


def test_a_visit_is_withdrawn_when_the_patient_turns_out_to_be_the_wearer(memory):
    stored = memory.add(turns(VISIT, wearer="Doctor"))
    assert not stored[1].private
    relabel(memory, [turn.id for turn in stored if turn.speaker == "me"], "Dr Ito")
    relabel(memory, [turn.id for turn in stored if turn.speaker == "Patient"], "me")
    assert all(turn.private for turn in utterances(memory))


@pytest.mark.parametrize(("me", "private"), [((), True), ("Nobody", True), ("Ana", False)])
def test_anyone_may_be_the_wearer_in_a_transcript_that_does_not_say(memory, tmp_path, me, private):
    file = tmp_path / "talk.txt"
    file.write_text("Ana: Do you want some cake?\nTom: I am allergic to nuts.\nAna: Oh, sorry.\n")
    list(ingest(memory, [file], me=me))
    assert [turn.private for turn in utterances(memory)] == [False, private, False]
    assert not memory.records("core")


@pytest.mark.parametrize(
    ("title", "text"),
    [
        ("2026-03-01", "Bought bread and fixed the tap."),
        ("Oct 3 1985", "Bought bread and fixed the tap."),
        ("meeting_notes_de_en", "Bought bread and fixed the tap."),
        ("diary", "# 2026-03-01\n\nBought bread and fixed the tap."),
    ],
)
def test_a_date_or_an_abbreviation_over_a_note_does_not_hold_it_back(memory, title, text):
    assert not memory.add_document(Document(text, title))[0].private


@pytest.mark.parametrize("title", ["My diabetes diary 2026", "내 당뇨 기록 일지"])
def test_a_title_that_says_something_is_still_judged(memory, title):
    assert memory.add_document(Document("Bought bread and fixed the tap.", title))[0].private
