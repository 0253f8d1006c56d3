from datetime import UTC, date, datetime

import pytest

from lapel import InputError, Memory, Turn
from lapel.types.display import task

WEDNESDAY = datetime(2026, 3, 11, 9, tzinfo=UTC)


@pytest.fixture
def memory(home):
    with Memory.open(home, clock=lambda: WEDNESDAY) as memory:
        memory.add(Turn("I will send Ben the slides by next Friday.", at=WEDNESDAY))
        yield memory


def test_a_guessed_day_stays_one_until_it_is_set(memory):
    (to_do,) = memory.commitments()
    assert (to_do.due, to_do.due_guessed) == (date(2026, 3, 20), True)
    assert memory.edit(to_do.id, "Send Ben the deck").due_guessed
    confirmed = memory.edit_commitment(to_do.id, due=to_do.due)
    assert (confirmed.due, confirmed.due_guessed) == (to_do.due, False)


def test_each_part_changes_alone_and_outlasts_refiling(memory):
    (to_do,) = memory.commitments()
    assert memory.edit_commitment(to_do.id, due="tomorrow").due == date(2026, 3, 12)
    assert memory.edit_commitment(to_do.id, owner="Ana").owner == "Ana"
    memory.edit_commitment(to_do.id, text="Send Ben the deck by next Friday")
    memory.refile(WEDNESDAY)
    (kept,) = memory.commitments(owner="ana")
    assert kept.due == date(2026, 3, 12) and "deck" in kept.text and memory.commitments() == [kept]
    assert memory.edit(to_do.id, "Send it on Monday").due == date(2026, 3, 16)
    assert memory.edit_commitment(to_do.id, due=None).due is None


def test_an_owner_passes_the_gate_and_a_refusal_changes_nothing(memory):
    (to_do,) = memory.commitments()
    memory.set_name("Samira Okoye")
    memory.edit_commitment(to_do.id, owner="Ana")
    assert memory.edit_commitment(to_do.id, owner="Samira Okoye").owner == "me"
    for bad in ({"owner": "The door code is 4821"}, {"owner": " "}, {"due": "whenever"}):
        with pytest.raises(InputError):
            memory.edit_commitment(to_do.id, text="Changed", **bad)
    assert memory.get(to_do.id).text == to_do.text
    with pytest.raises(InputError, match="not a commitment"):
        memory.edit_commitment(to_do.sources[0].id, owner="Ana")
    memory.add("I met Doctor Vance.")
    memory.make_private("Doctor Vance")
    assert memory.edit_commitment(to_do.id, owner="Doctor Vance").private


def test_forgetting_a_person_reaches_a_to_do_that_was_given_to_them(memory):
    (to_do,) = memory.commitments()
    memory.edit_commitment(to_do.id, owner="Ottoline")
    memory.forget(person="Ottoline")
    assert "Ottoline" not in str([each.to_json() for each in memory.records(outdated=True)])


def test_a_part_of_the_day_is_listed_with_its_day(memory):
    (to_do,) = memory.commitments()
    edited = memory.edit(to_do.id, "Borrow the ladder on Saturday morning")
    assert task(edited) == "Borrow the ladder on Saturday morning"
