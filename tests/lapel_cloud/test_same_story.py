"""With the real models, every replica tells what the hub tells without its private records."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

from lapel import Turn
from lapel.chat import Chat
from lapel.memory.public_view import public_memory
from lapel.settings import Settings
from tests.support.refinement import Household
from tests.support.talk import LINES, START, of_type, talk

QUESTIONS = (
    "What does Ana have to do?",
    "What does Annie have to do?",
    "What did we decide about the paint?",
    "When did I last talk to Ana?",
    "Where does Bobby live?",
    "Where does Quentin Vance live?",
)


@pytest.fixture
def house(tmp_path):
    house = Household(tmp_path)
    yield house
    house.close()


def story(memory):
    told = {
        kind: [(each.id, each.text, each.fields) for each in of_type(memory, kind)]
        for kind in ("conversation", "decision", "commitment")
    }
    people = memory.people.all()
    briefs = [memory.brief(each.id, private=False) for each in people]
    now = START + timedelta(days=2)
    return told | {
        "people": people,
        "briefs": [
            (each.last_met, [r.id for r in (*each.their_commitments, *each.decisions, *each.facts)])
            for each in briefs
        ],
        "answers": [memory.ask(each, now, private=False).text for each in QUESTIONS],
    }


def test_conversations_people_briefs_and_answers_are_the_same_everywhere(house):
    house.a.add(talk([*LINES, ("Ana", "I'll call the garage tomorrow and book the car in.")]))
    notes = "Robert Hale lives in Leeds.", "Bobby likes fishing.", "Quentin Vance lives in York."
    for hours, text in enumerate(notes, 2):
        (note,) = house.a.add(Turn(text, at=START + timedelta(hours=hours)))
    house.a.make_private(note.id)
    house.a.consolidate()
    house.a.people.merge("Robert Hale", "Bobby")
    house.settle()
    house.cloud.people.rename("Ana", "Annie")
    house.settle()

    told = story(public_memory(house.a))
    assert told["conversation"] and told["commitment"]
    assert [each.name for each in told["people"]] == ["Annie", "Robert Hale"]
    assert "York" not in str(told)
    assert story(house.cloud) == told
    assert story(house.b) == told


def test_the_clouds_chat_goes_by_the_wearers_day(house, monkeypatch):
    monkeypatch.setattr(Settings, "zone", UTC)  # the server's
    morning = datetime(2026, 3, 10, 7, tzinfo=timezone(timedelta(hours=9)))
    house.a.add(talk(start=morning))
    house.settle()
    monkeypatch.setattr(house.cloud.store, "clock", lambda: morning + timedelta(hours=5))
    question = "Who did I talk to today?"
    answer = house.cloud.ask(question).text
    assert "Ana" in answer
    assert Chat(house.cloud).send(question).text == answer
