"""A suggestion that is kept or dismissed stays so, and what was said stays too."""

from datetime import timedelta

import pytest

from lapel import InputError, Memory, Turn
from lapel.exports import export, import_export
from lapel.maintenance.backup.create import back_up
from lapel.maintenance.backup.restore import restore
from lapel.maintenance.backup.state import first_recovery_key
from lapel.revising import relabel
from tests.lapel.write.test_llm_consolidation import GARAGE, NOTES, TITLE
from tests.lapel_cloud.refinement.test_llm_pass import household
from tests.support.llms import Endpoint
from tests.support.talk import LINES, START, ScriptedReader, of_type, talk

MOVED = (*LINES, ("me", "I moved to Lisbon, did I say?"), ("Ana", "You did, in Quimper."))


@pytest.fixture(autouse=True)
def scripted(monkeypatch):
    monkeypatch.setattr("lapel.memory.memory.local_reader", lambda *given: ScriptedReader())


@pytest.fixture
def memory(home):
    with Memory.open(home) as opened:
        yield opened


@pytest.fixture
def house(request, tmp_path):
    endpoint = Endpoint()
    endpoint.notes(TITLE, **NOTES)
    on_postgres = getattr(request, "param", None) == "postgresql"
    database = request.getfixturevalue("postgres_url") if on_postgres else None
    with household(tmp_path, database, endpoint) as house:
        yield house


def suggested(memory):
    """The to-do and the fact."""
    memory.add(talk(MOVED))
    memory.consolidate()
    return memory.review.waiting(9)


def read_again(memory):
    memory.refile(START)
    memory.consolidate()


def listed(memory):
    return [each.text for each in (*memory.commitments(), *memory.records("semantic"))]


def is_summarised(memory, word):
    return any(word in each.text for each in of_type(memory, "conversation"))


def test_only_what_was_overheard_and_is_untouched_waits(memory):
    memory.add(Turn("I will call the bank tomorrow. Ben lives in Porto.", at=START - timedelta(1)))
    to_do, fact = suggested(memory)
    assert (to_do.owner, fact.object, memory.review.count(9)) == ("Ana", "Lisbon", 2)
    memory.complete(to_do.id)
    memory.edit(fact.id, "I moved to Faro")
    assert memory.review.waiting(9) == []
    for each in (fact, *of_type(memory, "utterance")[:1], *memory.commitments()):
        with pytest.raises(InputError, match="not waiting"):
            memory.review.dismiss(each.id)


@pytest.mark.parametrize("verdict", ["keep", "dismiss"])
def test_a_verdict_outlasts_reading_again_and_leaves_the_turns_as_they_were(memory, verdict):
    found, turns = suggested(memory), of_type(memory, "utterance")
    for each in found * 2:
        getattr(memory.review, verdict)(each.id)
    assert of_type(memory, "utterance") == turns
    hits = memory.search("moved to Lisbon, car to the garage")
    assert not any(hit.outdated or hit.is_dismissed for hit in hits)
    assert "outdated" not in memory.context("moved to Lisbon")
    assert is_summarised(memory, "garage") == (verdict == "keep") and is_summarised(memory, "green")
    read_again(memory)
    relabel(memory, [each.id for each in turns if each.speaker == "Ana"], "Anna")
    read_again(memory)
    assert memory.review.waiting(9) == []
    assert listed(memory) == [each.text for each in found if verdict == "keep"]
    assert is_summarised(memory, "garage") == (verdict == "keep")


def test_a_dismissed_fact_gives_back_the_one_it_had_retired_and_can_be_restored(memory):
    memory.add(Turn("I live in Porto.", at=START - timedelta(1)))
    to_do, fact = suggested(memory)
    assert memory.replaced_by(fact.id)
    memory.review.dismiss(fact.id)
    memory.review.dismiss(to_do.id)
    assert listed(memory) == ["I live in Porto."]
    assert memory.restore(to_do.id).verdict == "kept" and to_do.text in listed(memory)


@pytest.mark.parametrize("verdict", ["keep", "dismiss"])
def test_forgetting_reaches_a_reviewed_suggestion_on_every_replica(house, verdict):
    house.transport = None
    to_do, fact = suggested(house.a)
    for each in (to_do, fact):
        getattr(house.a.review, verdict)(each.id)
    house.sync(house.a, house.b)
    house.b.forget(fact.sources[0].id)
    house.b.forget(to_do.sources[-1].id)  # the next turn, which lent it a word
    house.sync(house.b, house.a, house.b)
    assert house.holders("Lisbon") == house.holders("garage (it)") == set()


@pytest.mark.parametrize("house", ["sqlite", "postgresql"], indirect=True)
@pytest.mark.parametrize("offline", [False, True])
@pytest.mark.parametrize("verdict", ["keep", "dismiss"])
def test_a_verdict_holds_on_every_replica_whenever_the_llm_reads(house, verdict, offline):
    house.a.add(talk())
    house.a.consolidate()
    house.sync(house.a)
    (to_do,) = house.cloud.review.waiting(9)
    if offline:
        house.refine()
        assert [each.text for each in house.cloud.review.waiting(9)] == [GARAGE]
    getattr((house.a if offline else house.cloud).review, verdict)(to_do.id)
    house.settle()
    read_again(house.a)
    house.settle()
    for replica in (house.cloud, *house.hubs):
        assert replica.review.waiting(9) == []
        assert listed(replica) == [to_do.text] * (verdict == "keep")


def test_an_export_carries_the_verdicts(memory, tmp_path):
    to_do, fact = suggested(memory)
    memory.review.dismiss(to_do.id)
    memory.review.keep(fact.id)
    with Memory.open(tmp_path / "other") as other:
        import_export(other, b"".join(export(memory, "jsonl")).decode().splitlines())
        read_again(other)
        assert (listed(other), other.review.waiting(9)) == ([fact.text], [])


@pytest.mark.parametrize("read_first", [True, False])
def test_a_restore_brings_back_nothing_that_was_dismissed(home, tmp_path, read_first):
    (usb := tmp_path / "usb").mkdir()
    with Memory.open(home) as memory:
        key = first_recovery_key(memory)
        memory.add(talk(MOVED))
        if read_first:
            memory.consolidate()
        path = back_up(memory, usb).backup.path
        memory.consolidate()
        for each in memory.review.waiting(9):
            memory.review.dismiss(each.id)
        memory.review.dismiss_names(["0123"])
    restore(path, key, tmp_path / "new", replace=True)
    with Memory.open(tmp_path / "new") as memory:
        read_again(memory)
        assert listed(memory) == [] and of_type(memory, "decision")
        assert memory.review.dismissed_names() == {"0123"}
