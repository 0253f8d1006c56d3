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
