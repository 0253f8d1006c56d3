"""A retired fact is restored beside the one that replaced it."""

from datetime import timedelta

import pytest

from lapel import InputError, Memory, Turn
from lapel.exports import export, import_export
from tests.support.talk import LINES, START, ScriptedReader, of_type, talk

DAY = timedelta(days=1)


def homes(memory):
    return {fact.object for fact in memory.records("semantic")}


@pytest.fixture
def porto(memory):
    memory.add(Turn("Ana lives in Porto.", at=START))
    (fact,) = memory.records("semantic")
    memory.add(Turn("Ana lives in Lisbon.", at=START + DAY))
    assert homes(memory) == {"Lisbon"}
    return fact


@pytest.mark.parametrize(
    "again", ["Ana lives in Porto.", "Ana lives in Lisbon.", "Ana lives in Lisbon, Portugal."]
)
def test_neither_refile_nor_saying_one_again_retires_the_other(memory, porto, again):
    memory.restore(porto.id, both=True)
    memory.add(Turn(again, at=START + 2 * DAY))
    memory.refile(START)
    assert homes(memory) >= {"Porto", "Lisbon"}


def test_it_outlives_an_edit_and_an_export(memory, porto, tmp_path):
    memory.restore(porto.id, both=True)
    memory.edit(porto.id, "Ana lives in Braga.")
    with Memory.open(tmp_path / "other") as other:
        import_export(other, b"".join(export(memory, "jsonl")).splitlines())
        other.add(Turn("Ana lives in Lisbon.", at=START + 2 * DAY))
        assert homes(other) == {"Braga", "Lisbon"}


def test_a_later_change_retires_both(memory, porto):
    memory.restore(porto.id, both=True)
    memory.add(Turn("Ana moved to Faro.", at=START + 2 * DAY))
    assert homes(memory) == {"Faro"}


def test_only_a_retired_fact_can_be_restored_so(memory, porto):
    with pytest.raises(InputError, match="only a retired fact"):
        memory.restore(memory.records("semantic")[0].id, both=True)


def test_an_overheard_fact_stays_when_its_conversation_is_read_again(home):
    with Memory.open(home, components=ScriptedReader().components) as memory:
        memory.add(Turn("I live in Porto", at=START - DAY))
        (porto,) = memory.records("semantic")
        memory.add(talk((*LINES[:8], ("me", "I moved to Lisbon last month."), *LINES[8:])))
        memory.consolidate()
        memory.restore(porto.id, both=True)
        memory.forget(next(t.id for t in of_type(memory, "utterance") if "painters" in t.text))
        memory.refile(START - DAY)
        assert homes(memory) == {"Porto", "Lisbon"}


def test_the_command_offers_it(memory, porto, lapel):
    lisbon = memory.get(porto.id).replaced_by
    assert f"lapel reinstate {lisbon} --both" in lapel("reinstate", porto.id).out
    assert homes(memory) == {"Porto"}
    assert lapel("reinstate", lisbon, "--both", "--json").json["coexists"]
    assert homes(memory) == {"Porto", "Lisbon"}
    assert "not retired" in lapel("reinstate", lisbon).err
