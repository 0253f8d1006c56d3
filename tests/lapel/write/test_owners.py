"""A to-do that is handed out by role goes to the speaker who has it."""

import pytest

from lapel import Turn
from lapel.reasoning.interface import Commitment, ConversationReading, Reading
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import Record, Source
from lapel.write.managers.owners import with_owners
from tests.support.talk import START


def owner(memory, said, to_do, guessed):
    fields = Episode(EventType.UTTERANCE)
    turns = [
        Record(kind=Kind.EPISODIC, text=text, fields=fields, at=START, speaker=who)
        for who, text in (("me", said), ("Tom", "Okay."), ("Ana", "Fine."))
    ]
    commitment = Commitment(to_do, guessed, None, (Source(turns[0].id, 0, len(said)),))
    found = ConversationReading(reading=Reading(commitments=[commitment]))
    return with_owners(memory.store, found, turns).reading.commitments[0].owner


@pytest.mark.parametrize(
    ("said", "to_do", "guessed", "expected"),
    [
        ("As our marketing person, you'll run the survey.", "Run the survey", "Tom", "Ana"),
        ("Marketing will run the survey.", "Run the survey", "Marketing", "Ana"),
        ("Can you tell marketing about the survey?", "Tell marketing", "Tom", "Tom"),
        ("Tom, as marketing is busy, run the survey.", "Run the survey", "Tom", "Tom"),
        ("Marketing is busy, so I'll run the survey.", "Run the survey", "me", "me"),
        ("The plumber will fix the tap.", "Fix the tap", "Tom", "Tom"),
    ],
)
def test_a_role_means_the_speaker_who_has_it(memory, said, to_do, guessed, expected):
    memory.add([Turn("Ana is a marketing manager."), Turn("Bob is a plumber.")])
    assert owner(memory, said, to_do, guessed) == expected


def test_a_private_fact_decides_nothing(memory):
    memory.add("Ana is a marketing manager.")
    for fact in memory.records("semantic"):
        memory.make_private(fact.id)
    assert owner(memory, "Marketing will run the survey.", "Run the survey", "Tom") == "Tom"
