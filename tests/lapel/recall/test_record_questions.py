from dataclasses import replace
from datetime import timedelta, timezone

import pytest

from lapel import Memory, ModelError, Turn
from lapel.models.embedder import MULTILINGUAL_TEXT_MODEL, Embedder
from lapel.recall.answers.record import from_record
from lapel.store import Selection
from tests.support.refinement import Household
from tests.support.talk import START, ScriptedReader, talk

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
NOW = START + 2 * DAY + 3 * HOUR
"""Thursday 12 March at noon."""
ALL, PUBLIC = Selection(), Selection(private=False)


def say(memory, after, *lines):
    start = START + after
    turns = (Turn(text, who, start + n * HOUR / 12) for n, (who, text) in enumerate(lines))
    return memory.add(list(turns))


def live(memory):
    say(memory, -5 * DAY, ("me", "My sister Ana lives in Porto."))
    memory.add(talk())
    memory.consolidate()
    say(
        memory,
        DAY,
        ("Ben", "The roof of the shed is leaking again."),
        ("Ana", "That roof was new only last spring."),
        ("me", "I will lend Ben the ladder on Friday."),
    )
    say(memory, DAY + 6 * HOUR, ("Tom", "The choir sang well."), ("me", "It was a fine concert."))
    say(memory, DAY + 8 * HOUR, ("me", "I have a haircut on Friday at 10."))
    say(memory, 2 * DAY, ("me", "The library is moving to the old mill."))


@pytest.fixture(scope="module")
def life(tmp_path_factory):
    parts = ScriptedReader().components
    with Memory.open(tmp_path_factory.mktemp("life"), components=parts, clock=lambda: NOW) as it:
        live(it)
        say(it, -3 * DAY, ("me", "My colleague Eve works at Bosch."))
        say(it, -2 * DAY, ("me", "My cousin Eve lives in Leeds."))
        say(it, -DAY, ("Ivo", "The tulips are out."), ("me", "I will bring Ivo the seeds."))
        for record in it.select(Selection(since=START - DAY, until=START - DAY + HOUR)):
            it.store.put(replace(record, private=True))
        yield it


@pytest.fixture
def ask(life, embedder):
    return lambda text, within=ALL, now=NOW: from_record(life.store, embedder, text, now, within)


@pytest.mark.parametrize(
    ("question", "holds", "lacks"),
    [
        ("Who did I talk to yesterday?", ["Ben", "Ana", "Tom"], ["Ivo"]),
        ("Who did I see yesterday afternoon?", ["Tom"], ["Ben"]),
        ("Who did I talk to after 8am on Tuesday?", ["Ana"], ["Ben", "Tom"]),
        ("Who did I talk to about the roof?", ["Ben", "Ana"], ["Tom"]),
        ("When did I last talk to my sister?", ["Wednesday 11 March", "09:00"], ["Tuesday"]),
        ("when did i last speak to tom", ["15:00"], []),
        ("Did I talk to Ben yesterday?", ["Yes"], []),
        ("Did I talk to Ben on Tuesday?", ["No", "Ana"], ["Yes"]),
        ("Was Tom at Tuesday's meeting?", ["No", "Ana"], ["Yes"]),
        ("Hey Lapel, who did I talk to on Tuesday?", ["Ana"], ["Ben"]),
        ("What am I waiting for?", ["garage"], ["ladder"]),
        ("How many times have I talked to Ana?", ["2 conversations"], []),
        ("How many conversations did I have yesterday?", ["2 conversations"], []),
        ("How long did I talk to Ben?", ["10 minutes"], []),
        ("What's on tomorrow?", ["haircut", "ladder"], ["car"]),
        ("What did I promise Ben?", ["ladder", "13 March"], ["seeds"]),
        ("What are my to-dos?", ["ladder", "seeds"], ["garage"]),
        ("What does Ana owe me?", ["garage"], ["ladder"]),
        ("What did we decide on Tuesday?", ["green"], []),
        ("What happened yesterday?", ["Ben", "Tom", "haircut"], ["kitchen", "library"]),
        ("What did I talk about with Ana on Tuesday?", ["kitchen"], ["roof"]),
        ("What was I talking about three hours ago?", ["library"], ["choir"]),
        ("Brief me on my sister", ["11 March", "garage", "Porto"], []),
    ],
)
def test_it_answers_and_cites(ask, question, holds, lacks):
    answer = ask(question)
    assert answer.found and answer.sources
    assert all(each in answer.text for each in holds), answer.text
    assert not any(each in answer.text for each in lacks), answer.text


@pytest.mark.parametrize(
    "question",
    [
        "Who did I talk to on Sunday?",
        "What happened on 1 March?",
        "What did I promise Tom?",
        "What is on next Wednesday?",
        "What did we decide yesterday?",
    ],
)
def test_an_empty_query_is_answered_honestly(ask, question):
    assert not ask(question).found


@pytest.mark.parametrize(
    "question",
    [
        "When did I last talk to Zoltan?",
        "What did I promise Eve?",
        "Who did I talk to on Monday and Wednesday and Sunday?",
        "Who did I not talk to yesterday?",
        "Who did I talk to at the harbour yesterday?",
        "Where did I talk to Ben?",
        "Did Ben agree with me yesterday?",
        "Did Ben talk to Tom yesterday?",
        "What is my job?",
        "When is my next meeting with Ben?",
        "How many times did I have lunch with Ana?",
        "How many times has Ana been to Paris?",
        "What did Ben say about the roof?",
        "What did we decide about the battery?",
        "What is Ana planning to do?",
        "What do I need to do about the boiler?",
        "What happened on 31 December 9999?",
        '"*( NEAR \0 \ue000',
    ],
)
def test_what_no_query_follows_is_left_to_the_reader(ask, question):
    assert ask(question) is None


def test_times_are_in_the_zone_of_now(ask):
    now = NOW.astimezone(timezone(10 * HOUR))
    assert "Thursday 12 March at 01:00" in ask("When did I last talk to Tom?", now=now).text
    assert "Tom" not in ask("Who did I talk to yesterday?", now=now).text


@pytest.mark.parametrize(
    "question",
    [
        "Who did I talk to on Monday?",
        "How many conversations did I have this week?",
        "What happened on Monday?",
        "What are my to-dos?",
        "When did I last talk to Ivo?",
        "Brief me on Ivo",
    ],
)
def test_private_records_are_hidden_or_else_cited(life, ask, question):
    whole, public = ask(question), ask(question, PUBLIC)
    assert "Ivo" in whole.text and not life.answerer.may_show(whole)
    assert public is None or ("Ivo" not in public.text and life.answerer.may_show(public))


def test_it_keeps_to_a_filter(ask):
    early = Selection(until=START + HOUR)
    assert "Tuesday" in ask("When did I last talk to Ana?", early).text
    assert "ladder" not in ask("What are my to-dos?", early).text
    assert not ask("What's on tomorrow?", early).found
    assert ask("Brief me on Ana", early) is None
    assert ask("Who did I talk to yesterday?", Selection(speaker="Tom")) is None


def test_ask_goes_to_the_record_first(life):
    assert "library" in life.ask("What was I talking about three hours ago?", NOW).text


def test_another_text_model_is_not_needed_and_a_missing_one_is_no_error(life, embedder):
    class Missing(Embedder):
        def embed(self, text):
            raise ModelError("offline")

    asked = "Who did I talk to yesterday?", NOW, ALL
    assert "Tom" in from_record(life.store, Missing(MULTILINGUAL_TEXT_MODEL), *asked).text
    assert from_record(life.store, Missing(embedder.model), *asked) is None


def test_notes_tell_of_other_days_and_call_plans_off(memory, embedder):
    def ask(question):
        return from_record(memory.store, embedder, question, NOW, ALL)

    say(memory, DAY, ("me", "I went to the gym with Tom on Monday."))
    assert "gym" in ask("What did I do on Monday?").text
    assert ask("Who did I see on Monday?") is ask("When did I last see Tom?") is None
    say(memory, DAY + HOUR, ("me", "Dentist on Friday at 3pm."))
    assert "3pm" in ask("What's on tomorrow?").text
    say(memory, DAY + 2 * HOUR, ("me", "The dentist on Friday is cancelled."))
    assert not ask("What's on tomorrow?").found
    say(memory, DAY + 3 * HOUR, ("me", "Lunch with Priya on Friday"))
    assert "Priya" in ask("What's on tomorrow?").text


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_the_cloud_gives_the_hubs_answers(tmp_path, monkeypatch, request, embedder, database):
    monkeypatch.setattr("lapel.memory.memory.local_reader", lambda *given: ScriptedReader())
    url = request.getfixturevalue("postgres_url") if database == "postgres" else None
    house = Household(tmp_path, url)
    request.addfinalizer(house.close)
    live(house.a)
    house.sync(house.a)
    for question in (
        "Who did I talk to about the roof?",
        "How many times have I talked to my sister?",
        "What happened yesterday?",
        "What did we decide on Tuesday?",
        "What's on tomorrow?",
        "What did I promise Ben?",
        "Brief me on Ana",
    ):
        hub, cloud = (
            from_record(each.store, embedder, question, NOW, PUBLIC)
            for each in (house.a, house.cloud)
        )
        assert cloud.found and cloud.text == hub.text
