"""The cloud's LLM: a scripted endpoint for decisions and faults, and a real llama-server."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import httpx
import pytest

from lapel.maintenance.refinement import llm_pass
from lapel.maintenance.refinement.tasks import LEASE, Task
from lapel.reasoning.interface import Reading
from lapel.reasoning.llm.client import Llm
from lapel.reasoning.local import LocalReasoner
from lapel.reasoning.local.terms import terms
from lapel.settings import LlmSettings, Settings
from lapel_cloud.refinement import refine, refinement_status
from tests.support.llms import Endpoint
from tests.support.refinement import Household, facts, say

PORTO, LISBON = "Ana lives in Porto.", "Ana lives in Lisbon."


def household(folder, database=None, endpoint=None, **llm):
    (folder / "cloud").mkdir()
    Settings(llm=LlmSettings(**{"url": "http://127.0.0.1:9/v1", **llm})).save(folder / "cloud")
    return closing(Household(folder, database, endpoint))


@pytest.fixture
def endpoint():
    endpoint = Endpoint()
    endpoint.extracts(PORTO, "Ana", "lives_in", "Porto")
    return endpoint


@pytest.fixture
def house(tmp_path, endpoint):
    with household(tmp_path, None, endpoint) as house:
        yield house


@pytest.fixture(params=["sqlite", "postgresql"])
def any_house(request, tmp_path, endpoint):
    database = request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
    with household(tmp_path, database, endpoint) as house:
        yield house


@pytest.fixture
def hubs_miss_it(monkeypatch):
    monkeypatch.setattr(LocalReasoner, "read", lambda self, scene: Reading())


def test_what_the_hub_missed_goes_down_with_its_triple_and_each_turn_is_read_once(
    any_house, endpoint, hubs_miss_it, monkeypatch
):
    house = any_house
    monkeypatch.setenv("LAPEL_LLM_API_KEY", "key")
    say(house.a, PORTO, ref="a")
    house.settle()
    (fact,) = house.b.records("semantic")
    assert (fact.subject, fact.object, fact.author, fact.refs) == ("Ana", "Porto", "llm", ("a",))
    assert [r.headers["Authorization"] for r in endpoint.requests] == ["Bearer key"] * 4
    house.b.forget(fact.id)
    house.settle()
    assert house.holders("Porto") == set()


@pytest.mark.parametrize("change", ["forget", "blank", "edit"])
def test_what_was_made_of_a_turn_goes_if_an_offline_hub_takes_its_words_back(
    house, hubs_miss_it, change
):
    turn = say(house.a, PORTO)
    house.sync(house.a)
    house.refine()
    house.sync(house.b)
    assert facts(house.b) == [PORTO]
    if change == "forget":
        house.a.forget(turn.id)
    elif change == "blank":
        house.a.move_to_vault("Porto")
    else:
        house.a.edit(turn.id, "If only Ana lives in Porto.")
    house.sync(house.a)
    assert facts(house.a) == facts(house.cloud) == []
    house.settle()
    assert "semantic" not in house.holders(PORTO)


def test_a_turn_that_is_forgotten_while_the_model_reads_it_yields_nothing(
    any_house, endpoint, hubs_miss_it
):
    house, statements = any_house, endpoint.replies["Statements"]
    turn = say(house.a, PORTO)

    def forget_meanwhile(prompt):
        with house.another_process() as other:  # which an open transaction would block
            other.memory("ana").forget(turn.id)
        return statements

    endpoint.replies["Statements"] = forget_meanwhile
    house.settle()
    assert house.holders("Porto") == set()


@pytest.mark.parametrize("edited", [False, True])
def test_the_model_may_retire_a_fact_but_not_an_edited_one(house, endpoint, hubs_miss_it, edited):
    say(house.a, PORTO)
    house.settle()
    if edited:
        house.b.edit(house.b.records("semantic")[0].id, "Ana lives in Braga.")
        house.settle()
    endpoint.extracts(LISBON, "Ana", "lives_in", "Lisbon")
    endpoint.decides("DELETE", "Ana lives")
    say(house.a, LISBON, days=9)
    house.settle()
    assert facts(house.a) == ["Ana lives in Braga."] * edited + [LISBON]


def test_nothing_is_made_of_a_turn_that_belongs_in_core(house, endpoint, hubs_miss_it):
    say(house.a, "I avoid the red ones.")
    endpoint.extracts("I avoid the red ones.", "me", "allergy", "red ones")
    (stated,) = endpoint.replies["Statements"]["facts"]
    endpoint.replies["Statements"]["facts"].append(stated | {"predicate": "dislikes"})
    house.settle()
    assert endpoint.requests and facts(house.cloud) == []
    assert refinement_status(house.directory, house.id).error is None


def test_a_failure_backs_off_is_shown_and_loses_nothing(any_house, endpoint, hubs_miss_it):
    house = any_house
    endpoint.fault = lambda request: httpx.Response(503)
    say(house.a, PORTO)
    house.sync(house.a)
    house.refine()
    failed = refinement_status(house.directory, house.id)
    assert (failed.turns, failed.failing, failed.error) == (1, 1, "The LLM answered HTTP 503")
    endpoint.fault, store = None, house.cloud.store
    with closing(Llm(house.directory.settings.llm, None, house.transport)) as llm:
        assert not llm_pass.reread_next(store, llm)
        later = store.clock() + timedelta(seconds=31)
        store.clock = lambda: later
        assert llm_pass.reread_next(store, llm)
    assert (
        facts(house.cloud) == [PORTO] and refinement_status(house.directory, house.id).error is None
    )


def test_one_process_reads_at_a_time_until_its_lease_runs_out(any_house, endpoint, hubs_miss_it):
    house = any_house
    say(house.a, PORTO)
    house.sync(house.a)
    with house.another_process() as other, Task(other.memory("ana").store, "reread").lease():
        house.refine()
        assert endpoint.requests == []
        later = house.cloud.store.clock() + 2 * LEASE
        house.cloud.store.clock = lambda: later
        house.refine()
    assert facts(house.cloud) == [PORTO]


def test_a_long_queue_holds_up_no_other_account(house, endpoint, hubs_miss_it):
    house.directory.add_account("ben")
    bens = house.add_hub("ben")
    for day in range(4):
        say(house.a, f"Ana's news number {day}.", days=day)
        say(bens, f"Ben's news number {day}.", days=day)
    house.sync(house.a, bens)
    order, stop = [], threading.Event()

    def route(prompt):
        order.append("Ben's" in prompt)
        if len(order) == 4:
            stop.set()
        return dict.fromkeys(["core", "semantic", "procedural", "commitments"], False)

    endpoint.replies["Routes"] = route
    with ThreadPoolExecutor() as pool:
        pool.submit(refine, house.directory, stop, house.transport)
        stop.wait(30)
        stop.set()
    for thread in threading.enumerate():
        if thread.name == "rereading":
            thread.join()
    assert len(order) == 4 and set(order) == {True, False}


def test_a_real_server_is_asked_and_its_rambling_model_does_no_harm(tmp_path, unavailable):
    url = os.environ.get("LAPEL_TEST_LLM_URL")
    if not url:
        unavailable("needs a llama-server, with its /v1 address in LAPEL_TEST_LLM_URL")
    said = ["My sister Ana lives in Porto.", "Ana loves rowing."]
    with household(tmp_path, url=url, timeout=300, max_tokens=50) as house:
        say(house.a, *said)
        house.sync(house.a)
        house.refine()
        after = refinement_status(house.directory, house.id)
        assert after.turns == 0 or "cut short" in after.error
        house.sync(house.a, house.b)
        assert house.sync(house.a, house.b) == 0
        assert set(said) <= set(facts(house.b))
        assert all(terms(text) <= terms(" ".join(said)) for text in facts(house.b))
