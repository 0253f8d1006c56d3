from datetime import UTC, date, datetime

import numpy as np
import pytest

from lapel.errors import ModelError
from lapel.models import residency
from lapel.models.writer import Answer, load_writer
from lapel.reasoning.interface import ConversationReading
from lapel.reasoning.local import LocalReasoner
from lapel.reasoning.talk import reader
from lapel.reasoning.talk.findings import Finding, find
from lapel.reasoning.talk.prompts import Excerpts, Item
from lapel.reasoning.talk.reader import LocalConversationReader
from lapel.reasoning.talk.repeats import distinct, with_days_moved
from lapel.reasoning.talk.selector import Holds
from lapel.reasoning.talk.tidy import talk_sentences
from lapel.reasoning.talk.trust import closeness
from lapel.settings import Profile, Settings
from lapel.types.kinds import CoreFact, Episode, EventType, Kind
from lapel.types.records import Record, Role

MONDAY = datetime(2026, 3, 2, 10, tzinfo=UTC)
KITCHEN = """
    Ana: So, um, the kitchen. The builder wants an answer about the tiles this week.
    me: Yeah, I looked at the tiles again, and the kitchen is, uh, pretty dark already.
    Ana: The green tiles would brighten the kitchen up.
    me: Okay, let's go with the green tiles then.
    Ana: Good. I'll order the tiles on Friday.
    me: The dishwasher is still leaking, by the way.
    Ana: Again? That dishwasher is only two years old.
    me: I know. I'll take it back to the shop tomorrow.
    voice-1: My sister Marta works at the hospital in Leeds.
    me: I'm allergic to penicillin, so I know that hospital well.
"""


def turns_of(script):
    said = (line.strip().split(": ", 1) for line in script.strip().splitlines())
    fields = Episode(EventType.UTTERANCE)
    return [
        Record(kind=Kind.EPISODIC, text=text, fields=fields, at=MONDAY, speaker=who)
        for who, text in said
    ]


def read(embedder, turns, **settings):
    return LocalConversationReader(LocalReasoner(embedder), Settings(**settings)).read(turns)


def worded(found):
    reading = found.reading
    return [found.title, *found.summary, *found.decisions, *reading.claims, *reading.commitments]


def selected(embedder, script, holds):
    """What is found if the selector picks every sentence, and there is no writer."""
    sentences = talk_sentences(turns_of(script))
    chances = np.zeros((len(sentences), len(Holds)), np.float32)
    chances[:, holds] = 1
    return distinct(find(sentences, chances, embedder, None), 1000, embedder)


def test_making_a_reader_loads_no_model(embedder):
    residency.unload_idle(0)
    LocalConversationReader(LocalReasoner(embedder), Settings())
    assert residency.unload_idle(0) == 0


@pytest.mark.parametrize("profile", [Profile.STANDARD, Profile.SMALL])
def test_a_conversation_is_read_whole(embedder, profile):
    turns = turns_of(KITCHEN)
    found = read(embedder, turns, profile=profile)
    assert "tiles" in found.title.text.lower() or "kitchen" in found.title.text.lower()
    order = next(each for each in found.reading.commitments if each.sources[0].id == turns[4].id)
    assert (order.owner, order.due) == ("Ana", date(2026, 3, 6))
    assert not any(isinstance(each.fact, CoreFact) for each in found.reading.claims)
    for each in worded(found):
        assert "voice-1" not in each.text
        assert each.sources and {source.id for source in each.sources} <= {t.id for t in turns}


def test_the_writer_resolves_a_pronoun_and_cites_what_it_saw(embedder):
    turns = turns_of(KITCHEN)
    todos = read(embedder, turns).reading.commitments
    back = next(each for each in todos if each.sources[0].id == turns[7].id)
    assert "dishwasher" in back.text and (back.owner, back.due) == ("me", date(2026, 3, 3))
    assert {turns[5].id, turns[6].id} <= {source.id for source in back.sources}


def test_quotations_stand_in_for_a_writer_that_cannot_be_had(embedder, monkeypatch):
    def absent():
        raise ModelError("no network")

    monkeypatch.setattr(reader, "load_writer", absent)
    todos = read(embedder, turns_of(KITCHEN)).reading.commitments
    assert [each.text for each in todos] == ["Order the tiles on Friday"]


def test_another_language_is_quoted(embedder):
    turns = turns_of("""
        Jonas: Der Vermieter will die Heizung erst im Frühling reparieren.
        me: Dann wird er uns die Miete für den Winter kürzen müssen.
    """)
    found = read(embedder, turns)
    assert any(found.title.text.rstrip("…") in turn.text for turn in turns)
    assert found.summary and not found.decisions


@pytest.mark.parametrize(
    "script", ["me: Mm-hmm. Yeah.", "me: …", "assistant: The tiles are green."]
)
def test_nothing_is_made_of_nothing(embedder, script):
    assert read(embedder, turns_of(script)) == ConversationReading()


def test_a_to_do_that_is_said_twice_is_one(embedder):
    script = "me: I'll buy milk.\nme: I'll buy bread.\nAna: Thanks.\nme: I'll buy the milk tonight."
    milk, bread = sorted(selected(embedder, script, Holds.TODO), key=lambda e: "bread" in e.text)
    assert sum(source.role is Role.REPEATS for source in milk.sources) == 1 and not bread.repeats


def test_the_last_word_on_a_decision_wins(embedder):
    script = """
        Ana: We'll hold the party on Friday.
        me: We'll paint the hallway white.
        Ana: Actually, we'll hold the party on Saturday instead.
    """
    hallway, party = selected(embedder, script, Holds.DECISION)
    assert "hallway" in hallway.text and "Saturday" in party.text


@pytest.mark.parametrize(
    "script",
    [
        "me: And then she said, I live in Lisbon.",
        "me: I own a castle in Scotland.\nme: Just kidding.",
        "me: Imagine I have a yacht in Monaco.",
    ],
)
def test_quoted_speech_and_jokes_say_nothing_of_the_wearer(embedder, script):
    assert selected(embedder, script, Holds.FACT) == []


@pytest.mark.parametrize(
    "said",
    [
        "We'll see whether we hold the party on Friday.",
        "We'll either rent the hall or use the garden.",
        "We rent the hall, or we use the garden.",
    ],
)
def test_a_choice_that_is_open_is_no_decision(embedder, said):
    assert selected(embedder, f"Ana: {said}", Holds.DECISION) == []


def test_decisions_that_share_only_the_subject_both_stand(embedder):
    script = """
        Ana: The kayak will have a rudder.
        me: The kayak is the big job this year.
        Ana: Actually, the kayak will have a carbon seat.
    """
    found = " ".join(each.text for each in selected(embedder, script, Holds.DECISION))
    assert "rudder" in found and "seat" in found


def test_whoever_takes_a_to_do_on_has_it(embedder):
    script = (
        "Leo: Can you sign the aquarium slip for school?\nme: I'll sign the aquarium slip tonight."
    )
    assert [each.owner for each in selected(embedder, script, Holds.TODO)] == ["me"]


def test_of_two_wordings_the_one_with_the_nearer_noun_wins(embedder):
    script = """
        Leo: I need the slip signed for the aquarium, it is due when school starts next week.
        Ana: And the car is making that noise again.
        me: I'll take it to the garage on Saturday.
    """
    shown = Excerpts(talk_sentences(turns_of(script)))[2]
    far, near = (Answer(f"X: Take the {it} to the garage", 0.87) for it in ("aquarium", "car"))
    assert closeness(near, shown, embedder) > closeness(far, shown, embedder)


def test_a_number_of_things_does_not_replace_what_they_are_made_of(embedder):
    script = "Ana: The shed will have oak shelves.\nme: The shed will have five shelves."
    assert len(selected(embedder, script, Holds.DECISION)) == 2


def test_a_later_value_replaces_an_earlier_one(embedder):
    script = "Ana: The shed will have three shelves.\nme: The shed will have five shelves."
    assert ["five" in each.text for each in selected(embedder, script, Holds.DECISION)] == [True]


@pytest.mark.parametrize(
    ("later", "day"),
    [
        ("Ana: Actually, no, let's do Saturday instead, Tom is away.", "Saturday"),
        ("Ana: Actually, let's do the shopping on Saturday.", "Friday"),
        ("Ana: The dentist is on Monday.\nme: Actually, let's make it Tuesday.", "Friday"),
    ],
)
def test_a_decision_moves_to_the_day_that_was_said_last(embedder, later, day):
    first = "me: We'll hold the party on Friday."
    sentences = talk_sentences(turns_of(f"{first}\n{later}"))
    decided = Finding(Item.DECISION, 0, Excerpts(sentences)[0], 1, "The party is on Friday")
    (moved,) = with_days_moved([decided], sentences)
    assert moved.text == f"The party is on {day}"
    assert day == "Friday" or sentences[-1].source.id in {each.id for each in moved.sources}


def test_a_joke_is_no_to_do_and_is_not_quoted(embedder):
    said = "Remind me to buy a yacht. Just kidding."
    found = read(embedder, turns_of(f"me: {said}\nAna: The fence is down."), profile=Profile.SMALL)
    assert found.summary and not any("yacht" in each.text for each in found.summary)
    assert not found.reading.commitments


def test_a_summary_quotes_a_sentence_once(embedder):
    turns = turns_of("me: It is the fence.\nAna: What?\nme: It is the fence.")
    texts = [each.text for each in read(embedder, turns, profile=Profile.SMALL).summary]
    assert len(texts) == len(set(texts)) == 2


@pytest.mark.parametrize("name", ["Søren", "Łukasz", "Nguyễn"])
def test_a_name_keeps_letters_that_the_writer_lacks(name):
    prompt = f"() X: ** I'll send {name} the contract on Monday. ** Write a note."
    (answers,) = load_writer().write([prompt], [Item.TODO])
    assert any(name in each.text for each in answers)


def test_a_doubtful_later_wording_does_not_take_a_to_do_from_its_owner(embedder):
    script = """
        me: Marcus, can you write the test plan?
        Marcus: Sure, will do.
        Ana: Somebody should tell the supplier.
        me: I'll do that.
    """
    excerpts = Excerpts(talk_sentences(turns_of(script)))
    found = [
        Finding(Item.TODO, at, excerpts[at], score, "Write the test plan", owner)
        for at, score, owner in ((0, 0.9, "Marcus"), (3, 0.6, "me"))
    ]
    assert [each.owner for each in distinct(found, 100, embedder)] == ["Marcus"]
