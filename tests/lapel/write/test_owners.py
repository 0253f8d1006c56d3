"""A to-do that is handed out by role goes to the speaker who has it."""

import pytest

from lapel import Turn
from lapel.reasoning.interface import Cited, Commitment, ConversationReading, Reading
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import Record, Source
from lapel.write.managers.owners import with_owners
from tests.support.talk import START


def owner(memory, said, to_do, guessed):
    return read(memory, said, to_do, guessed).reading.commitments[0].owner


def read(memory, said, to_do, guessed):
    fields = Episode(EventType.UTTERANCE)
    turns = [
        Record(kind=Kind.EPISODIC, text=text, fields=fields, at=START, speaker=who)
        for who, text in (("me", said), ("Tom", "Okay."), ("Ana", "Fine."))
    ]
    commitment = Commitment(to_do, guessed, None, (Source(turns[0].id, 0, len(said)),))
    summary = [Cited(f"{guessed} is to {to_do.lower()}.", commitment.sources)]
    found = ConversationReading(summary=summary, reading=Reading(commitments=[commitment]))
    return with_owners(memory.store, found, turns)


@pytest.mark.parametrize(
    ("said", "to_do", "guessed", "expected"),
    [
        ("As our marketing person, you'll run the survey.", "Run the survey", "Tom", "Ana"),
        ("Marketing will run the survey.", "Run the survey", "Marketing", "Ana"),
        ("Can you tell marketing about the survey?", "Tell marketing", "Tom", "Tom"),
        ("Tom, as marketing is busy, run the survey.", "Run the survey", "Tom", "Tom"),
        ("Marketing is busy, so I'll run the survey.", "Run the survey", "me", "me"),
        ("Marketing is waiting, so remind me to send the bill.", "Send the bill", "me", "me"),
        ("The plumber will fix the tap.", "Fix the tap", "Tom", "Tom"),
    ],
)
def test_a_role_means_the_speaker_who_has_it(memory, said, to_do, guessed, expected):
    memory.add([Turn("Ana is a marketing manager."), Turn("Bob is a plumber.")])
    assert owner(memory, said, to_do, guessed) == expected


def test_the_summary_names_the_same_owner(memory):
    memory.add("Ana is a marketing manager.")
    found = read(memory, "Marketing will run the survey.", "Run the survey", "Tom")
    assert [each.text for each in found.summary] == ["Ana is to run the survey."]


def test_a_private_fact_decides_nothing(memory):
    memory.add("Ana is a marketing manager.")
    for fact in memory.records("semantic"):
        memory.make_private(fact.id)
    assert owner(memory, "Marketing will run the survey.", "Run the survey", "Tom") == "Tom"
