"""Merging what two hubs heard, whatever each does meanwhile."""

import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest

from lapel.maintenance.refinement import merges, reconcile
from lapel.store.store import system_clock
from lapel_cloud.refinement import refine, refine_now, refinement_status
from lapel_cloud.refinement.scheduler import DueAccounts
from tests.support.refinement import MONDAY, Household, facts, say, synced

PORTO, LISBON = "Ana lives in Porto.", "Ana lives in Lisbon."
PROMISE = "I'll send Ben the report on Friday."
HOW_TO = ("Here's how to descale the kettle.", "First, fill it with vinegar.", "Then boil it.")


@pytest.fixture
def house(tmp_path):
    with closing(Household(tmp_path)) as house:
        yield house


@pytest.fixture(params=["sqlite", "postgresql"])
def any_house(request, tmp_path):
    database = request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
    with closing(Household(tmp_path, database)) as house:
        yield house


def hear_twice(house):
    """The cloud merges the fact, and neither hub knows yet. Returns each one's turn and fact."""
    turns = say(house.a, PORTO, ref="a"), say(house.b, f"Nice day. {PORTO}", ref="b", minutes=1)
    made = [hub.records("semantic")[0] for hub in house.hubs]
    house.sync(house.a, house.b)
    house.refine()
    assert facts(house.cloud) == [PORTO]
    return zip(turns, made, strict=True)


def test_what_two_hubs_heard_becomes_one_record_with_both_sources(any_house):
    house = any_house
    for hub, ref, minutes in ((house.a, "a", 0), (house.b, "b", 1)):
        say(hub, PORTO, PROMISE, ref=ref, minutes=minutes)
        say(hub, *HOW_TO, ref=ref, hours=3, minutes=minutes)
    house.settle()
    newcomer = house.add_hub()
    house.settle()
    for memory in (house.a, house.b, newcomer, house.cloud):
        merged = [*memory.records("semantic"), *memory.commitments(), *memory.records("procedural")]
        assert [set(record.refs) for record in merged] == [{"a", "b"}] * 3
        assert sum(record.event_type == "utterance" for record in memory.records()) == 10
    assert refinement_status(house.directory, house.id).merged == 3
    assert "Porto" in house.b.ask("Where does Ana live?").text


def test_what_only_looks_alike_stays_apart(house):
    ours = ["Ana loves rowing.", "Ben drinks tea only on Fridays.", "Mia likes cats.", PROMISE]
    theirs = [
        "Ana loves chess.",
        "Ben drinks tea.",
        "Tom likes cats.",
        PROMISE.replace("Fri", "Sun"),
    ]
    say(house.a, *ours, "I'll call the plumber.")
    say(house.b, *theirs, "I'll call the plumber.", days=1)
    made = {record.id for hub in house.hubs for record in hub.records()}
    assert len(house.a.commitments()) == 2 and len(facts(house.a)) >= 3
    house.settle()
    assert {record.id for record in house.cloud.records()} == made


def test_the_fuller_wording_survives(house):
    say(house.a, "Ana is allergic to nuts.")
    say(house.b, "Ana is deathly allergic to nuts.", days=1)
    house.settle()
    (fact,) = house.a.records("semantic")
    assert (fact.text, fact.valid_from) == ("Ana is deathly allergic to nuts.", MONDAY)


@pytest.mark.parametrize(
    ("any_house", "order"), [("sqlite", 1), ("postgresql", -1)], indirect=["any_house"]
)
def test_the_later_capture_retires_the_earlier_until_it_is_forgotten(any_house, order):
    house = any_house
    say(house.a, PORTO)
    say(house.b, LISBON, days=9)
    for hub in house.hubs[::order]:
        house.sync(hub)
        house.refine()
    house.settle()
    old, new = house.a.records("semantic", outdated=True)
    assert (old.valid_until, new.text, new.outdated) == (MONDAY + timedelta(days=9), LISBON, False)
    assert "Lisbon" in house.a.ask("Where does Ana live?").text
    house.a.forget(new.id)
    house.settle()
    assert facts(house.b) == [PORTO]


def test_a_fact_that_another_hub_heard_again_is_weighed_again(house):
    say(house.a, PORTO)
    house.settle()
    say(house.a, LISBON, days=1)
    say(house.b, PORTO, days=2)
    house.settle()
    assert facts(house.a) == [PORTO]


def test_an_edited_fact_is_not_retired(house):
    say(house.a, PORTO)
    say(house.b, LISBON, days=9)
    house.a.edit(house.a.records("semantic")[0].id, "Ana lives in Braga.")
    house.settle()
    assert facts(house.b) == ["Ana lives in Braga.", LISBON]


@pytest.mark.parametrize(
    ("any_house", "where"),
    [("sqlite", "a"), ("sqlite", "b"), ("postgresql", "cloud")],
    indirect=["any_house"],
)
def test_forgetting_the_survivor_leaves_its_words_nowhere(any_house, where):
    house = any_house
    (_, survivor), (turn, _) = hear_twice(house)
    house.settle()
    getattr(house, where).forget(survivor.id)
    house.settle()
    assert house.holders("Porto") == set()
    assert house.a.get(turn.id).text.startswith("Nice day. [forgotten]")


@pytest.mark.parametrize("told", [True, False])
@pytest.mark.parametrize("which", [0, 1])
def test_forgetting_one_turn_leaves_the_fact_standing_on_the_other(house, which, told):
    turn, _ = list(hear_twice(house))[which]
    if told:
        house.settle()
    house.hubs[which].forget(turn.id)
    house.settle()
    assert [(f.text, f.refs) for f in house.a.records("semantic")] == [(PORTO, ("ba"[which],))]


def test_a_survivor_that_is_forgotten_offline_takes_its_twin_along(house):
    (_, survivor), _ = hear_twice(house)
    house.a.forget(survivor.id)
    house.settle()
    assert "semantic" not in house.holders("Porto")


def test_a_twin_that_is_forgotten_offline_is_no_longer_a_source(house):
    _, (_, twin) = hear_twice(house)
    house.b.forget(twin.id)
    house.settle()
    assert [fact.refs for fact in house.b.records("semantic", outdated=True)] == [("a",)]


@pytest.mark.parametrize("which", [0, 1])
def test_an_edit_on_an_offline_hub_stands_for_both(house, which):
    _, fact = list(hear_twice(house))[which]
    house.hubs[which].edit(fact.id, LISBON)
    house.settle()
    (kept,) = house.a.records("semantic")
    assert (kept.id, kept.text, set(kept.refs)) == (fact.id, LISBON, {"a", "b"})


def test_a_promise_that_is_ticked_off_offline_is_kept_everywhere(house):
    say(house.a, PROMISE)
    say(house.b, PROMISE, minutes=1)
    (twin,) = house.b.commitments()
    house.sync(house.a, house.b)
    house.refine()
    house.b.complete(twin.id)
    house.settle()
    assert [(each.id, each.done) for each in house.a.commitments(done=True)] == [(twin.id, True)]


def test_a_survivor_that_is_said_again_offline_keeps_every_source(house):
    list(hear_twice(house))
    say(house.a, PORTO, ref="again", days=2)
    house.settle()
    assert [set(fact.refs) for fact in house.b.records("semantic")] == [{"a", "b", "again"}]


def test_a_cited_span_follows_words_that_were_forgotten_offline(house):
    say(house.a, PORTO)
    turn = say(house.b, f"Ben loves sailing on weekends. {PORTO}", minutes=1)
    house.sync(house.a, house.b)
    house.refine()
    house.b.forget(next(f.id for f in house.b.records("semantic") if "sailing" in f.text))
    house.settle()
    (fact,) = house.a.records("semantic")
    house.a.forget(fact.id)
    house.settle()
    assert house.holders("Porto") == set() and "Ana" not in house.b.get(turn.id).text


def test_one_hub_is_left_as_it_filed_things(house):
    say(house.a, PORTO, PROMISE, "Ana loves rowing.")
    say(house.a, LISBON, PROMISE, "Ana loves rowing.", hours=2)
    filed = synced(house.a)
    house.settle()
    assert synced(house.cloud) == filed


def test_a_step_that_dies_is_done_again_whole_and_once_by_several_processes(any_house, monkeypatch):
    house = any_house
    say(house.a, PORTO)
    say(house.b, PORTO, minutes=1)
    house.sync(house.a, house.b)
    before = synced(house.cloud)
    with monkeypatch.context() as dying, pytest.raises(ZeroDivisionError):
        dying.setattr(merges, "as_twin", lambda record: 1 / 0)
        reconcile.reconcile_next(house.cloud.store, llm_follows=False)
    assert synced(house.cloud) == before
    with house.another_process() as one, house.another_process() as two, ThreadPoolExecutor() as p:
        list(p.map(refine_now, [one, two], [house.id] * 2))
    assert [(len(f.sources), f.version) for f in house.cloud.records("semantic")] == [(2, 2)]


def test_an_account_is_visited_only_when_it_has_synced_or_asked_to_be(any_house):
    house, now, second = any_house, system_clock(), timedelta(seconds=1)
    agenda = DueAccounts(house.directory)
    assert agenda.due(now) == []
    house.sync(house.a)
    assert agenda.due(now) == [house.id]
    agenda.visited(house.id, now, None)
    assert agenda.due(now + 3000 * second) == []
    house.sync(house.b)
    assert agenda.due(now) == [house.id]
    agenda.failed(house.id, now)
    assert (agenda.due(now + second), agenda.due(now + 5 * second)) == ([], [house.id])


def test_the_loop_merges_in_the_background_and_the_command_reports_it(house):
    stop, deadline = threading.Event(), time.monotonic() + 30
    with ThreadPoolExecutor() as pool:
        refining = pool.submit(refine, house.directory, stop)
        try:
            for hub in house.hubs:
                say(hub, PORTO)
                house.sync(hub)
            while len(facts(house.cloud)) > 1 and time.monotonic() < deadline:
                time.sleep(0.05)
        finally:
            stop.set()
        refining.result()
    assert facts(house.cloud) == [PORTO]
    command = ["cloud", "refinement", "--now", "--json", "--data", house.directory.data]
    printed = subprocess.check_output([sys.executable, "-m", "lapel_edge", *command])
    assert json.loads(printed) == [
        {"account": "ana", "changes": 0, "turns": 0, "failing": 0, "merged": 1, "error": None}
    ]


def test_a_twin_is_not_recalled_as_something_that_once_held(house):
    list(hear_twice(house))
    house.settle()
    for memory in (house.b, house.cloud):
        recalled = [
            *memory.search("Porto"),
            *memory.graph("Ana").relations,
            *memory.recap(MONDAY).facts,
        ]
        assert recalled and not any(each.outdated for each in recalled)


def test_forgetting_the_survivor_reaches_a_private_turn_that_repeated_the_twin(house):
    say(house.a, PORTO)
    say(house.b, PORTO, minutes=1)
    private = say(house.b, f"I have diabetes. {PORTO}", days=1)
    house.settle()
    (survivor,) = house.b.records("semantic")
    house.b.forget(survivor.id)
    assert private.private and "Porto" not in house.b.get(private.id).text
