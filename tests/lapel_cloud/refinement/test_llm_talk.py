"""The cloud's LLM reads a conversation once a hub, or the cloud itself, has consolidated it."""

from datetime import timedelta

import httpx
import pytest

from lapel.maintenance.file_updates import keep_summary
from lapel_cloud.refinement import refinement_status
from tests.lapel.write.test_llm_consolidation import GARAGE, GREEN, LLMS, LOCAL, NOTES, TITLE, filed
from tests.lapel_cloud.refinement.test_llm_pass import household
from tests.support.llms import Endpoint, fact, note
from tests.support.talk import LINES, START, ScriptedReader, of_type, talk


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setattr("lapel.memory.memory.local_reader", lambda *given: ScriptedReader())
    endpoint = Endpoint()
    endpoint.notes(TITLE, **NOTES)
    return endpoint


@pytest.fixture
def house(request, tmp_path, endpoint):
    on_postgres = getattr(request, "param", None) == "postgresql"
    database = request.getfixturevalue("postgres_url") if on_postgres else None
    with household(tmp_path, database, endpoint) as house:
        yield house


def read_while_a_is_offline(house, lines=LINES):
    turns = house.a.add(talk(lines))
    house.a.consolidate()
    house.sync(house.a)
    house.refine()
    return turns


@pytest.mark.parametrize("house", ["sqlite", "postgresql"], indirect=True)
def test_a_hubs_talk_is_read_once_as_a_whole_after_the_hub_has_read_it(house, endpoint):
    house.a.add(talk())
    house.settle()
    assert endpoint.asked == []
    house.a.consolidate()
    house.settle()
    assert endpoint.asked == ["TalkNotes"] and filed(house.a) == filed(house.b) == LLMS
    house.b.forget(of_type(house.b, "decision")[0].id)
    house.settle()
    assert house.holders("green") == set()


def test_talk_that_is_added_in_the_cloud_stays_as_the_llm_read_it(house):
    house.cloud.add(talk())
    house.settle()
    assert filed(house.a) == LLMS
    house.a.consolidate()
    house.settle()
    assert filed(house.b) == LLMS


def test_what_only_the_wearer_was_heard_to_say_is_talk_too(house, endpoint):
    more = [("me", f"The weather on day {n} was grey and damp all the time.") for n in range(20)]
    read_while_a_is_offline(house, [*(("me", text) for _, text in LINES), *more])
    assert endpoint.asked == ["TalkNotes"]


def test_a_tick_on_an_offline_hub_is_neither_lost_nor_doubled(house):
    read_while_a_is_offline(house)
    house.a.complete(house.a.commitments()[0].id)
    house.settle()
    assert filed(house.b) == (TITLE, [(f"{GARAGE} (it)", "user"), (GREEN, "llm")])
    assert house.b.commitments() == []


@pytest.mark.parametrize("change", ["forget", "mask", "edit", "make_private"])
def test_what_it_wrote_follows_a_turn_that_an_offline_hub_changes(house, endpoint, change):
    endpoint.notes(TITLE, summary=[note("The hallway looked like a lemon.", "lemon")])
    turn = read_while_a_is_offline(house)[7]
    assert "lemon" in of_type(house.cloud, "conversation")[0].text
    if change == "mask":
        house.a.move_to_vault("lemon")
    else:
        getattr(house.a, change)(turn.id, *["It was bright."] * (change == "edit"))
    house.sync(house.a)
    assert not any("lemon" in each.text for each in house.cloud.records(outdated=True))
    house.a.consolidate()
    house.settle()
    assert filed(house.b) == LOCAL


def test_nothing_is_made_of_a_turn_that_belongs_in_core(house, endpoint):
    allergy = fact("I avoid the red ones", "avoid", triple=("me", "allergy", "red ones"))
    summary = [*NOTES["summary"], note("I avoid the red ones.", "avoid")]
    endpoint.notes(TITLE, **NOTES | {"summary": summary, "facts": [allergy]})
    read_while_a_is_offline(house, (*LINES, ("me", "I avoid the red ones.")))
    house.settle()
    assert house.holders("red ones") == {"utterance"} and filed(house.a) == LLMS


def test_a_failure_is_shown_and_the_hubs_reading_stands(house, endpoint):
    endpoint.fault = lambda request: httpx.Response(503)
    read_while_a_is_offline(house)
    failed = refinement_status(house.directory, house.id)
    assert failed.turns == failed.failing == len(LINES) and filed(house.cloud) == LOCAL
    endpoint.fault = None
    house.settle()
    assert filed(house.a) == LLMS and refinement_status(house.directory, house.id).error is None


def test_short_talk_is_read_once_as_a_whole_too(house, endpoint):
    read_while_a_is_offline(house, LINES[1:6])
    house.settle()
    assert endpoint.asked == ["TalkNotes"] and filed(house.b) == LLMS


def test_what_an_offline_hub_hears_to_be_done_is_not_doubled(house):
    read_while_a_is_offline(house)
    house.a.note("Ana took the car to the garage.", at=START + timedelta(hours=3))
    house.settle()
    assert [each.done for each in house.b.commitments(done=True)] == [True]


def test_an_imported_title_stays(house):
    turns = house.a.add(talk())
    keep_summary(house.a, turns[0].conversation, "Morning chat", "")
    house.a.consolidate()
    house.settle()
    (summary,) = of_type(house.a, "conversation")
    assert (summary.title, summary.text) == ("Morning chat", NOTES["summary"][0]["text"])


@pytest.mark.parametrize("where", ["a", "cloud"])
def test_a_tick_goes_with_its_words_on_a_hub_that_did_not_make_it(house, where):
    read_while_a_is_offline(house)
    house.settle()
    added = getattr(house, where).note(
        "Ana took the car to the garage.", at=START + timedelta(hours=3)
    )
    house.settle()
    assert house.b.commitments() == []
    house.b.forget(added.turns[0].id)
    house.settle()
    assert [each.text for each in house.a.commitments()] == [GARAGE]
