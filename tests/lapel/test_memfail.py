import pytest

from lapel import InputError
from lapel.memfail import MemFailAdapter


def test_the_three_functions(memory):
    adapter = MemFailAdapter(memory)
    adapter.store_conversation(
        [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "I only swim when the lake is warm."},
            {"role": "assistant", "content": "I live in a data centre."},
        ]
    )
    adapter.store_conversation("Tom loves jazz.")
    (found,) = adapter.retrieve_memories("When do I swim?", [], 1)
    assert "only swim when the lake is warm" in found
    everything = adapter.get_all_memories()
    assert "Tom loves jazz." in everything and "Be brief." not in everything
    assert not any("data centre" in fact.text for fact in memory.records("semantic"))
    with pytest.raises(InputError):
        adapter.store_conversation([{"role": "user"}])


def test_the_calls_of_the_harness(memory):
    adapter, history = MemFailAdapter(memory, num_memories=2), object()
    assert adapter.get_memories("When do I swim?", history) == ""
    adapter.update_memory("I only swim when the lake is warm.", "I live in Leeds.", history)
    adapter.update_memory("I like figs.", "", history)
    adapter.finalize_conversation(history)
    adapter.update_memory("Tom loves jazz.\nHe plays it all day.", "Noted.", history)
    adapter.update_memory("", " ", history)
    adapter.finalize_conversation(history)
    turns = [each for each in memory.records() if each.event_type == "utterance"]
    assert [each.conversation == turns[0].conversation for each in turns] == [1, 1, 1, 0, 0]
    assert not any("Leeds" in fact.text for fact in memory.records("semantic"))
    assert "only swim when the lake is warm" in adapter.get_memories("When do I swim?", history)
    assert len(adapter.get_memories("What does Tom play?", history).splitlines()) == 2
    with pytest.raises(InputError):
        adapter.update_memory("Hello", None, history)
    with pytest.raises(InputError):
        MemFailAdapter(memory, 0)
