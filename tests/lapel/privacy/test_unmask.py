"""Undoing a wrong mask, a wrong name and a wrong "private", here and on every replica."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from lapel import Document, InputError, Memory, NotFoundError, Origin, Turn
from lapel_cloud.accounts.directory import Directory
from tests.support.direct_sync import DirectHub
from tests.support.forensics import hub_pages, outbox

START = datetime(2026, 3, 9, 9, tzinfo=UTC)


def texts(memory):
    return [each.text for each in memory.records("episodic") if each.event_type == "utterance"]


def entry_for(memory, value):
    return next(e for e in memory.records("vault") if memory.vault.reveal(e.id) == value)


def name_fact(memory, name):
    return next(f for f in memory.records("core", outdated=True) if f.object == name)


def apart(*said, **options):
    """Each in a conversation of its own."""
    return [Turn(text, at=START + timedelta(hours=n), **options) for n, text in enumerate(said)]


@pytest.fixture(params=["noted", "from an earlier release"])
def age(request):
    """Hub store 3 kept no words under its masks."""
    return (lambda memory: None) if request.param == "noted" else as_in_store_3


def as_in_store_3(memory):
    for table in ("masks", "circumstances"):
        memory.store.database.run(f"DELETE FROM {table}")


@pytest.fixture
def network(tmp_path, memory):
    """Syncs the hub, a cloud and a second hub, and gives the last two."""
    with Directory(tmp_path / "cloud") as directory, Memory.open(tmp_path / "other") as other:
        directory.add_account("ana")
        hubs = [DirectHub(each, directory, "ana") for each in (memory, other)]

        def sync():
            for hub in hubs * 2:
                hub.sync(directory)
            return directory.memory("ana"), other

        yield sync


def test_each_record_gets_back_its_own_spelling_and_keeps_its_other_secrets(memory, age):
    said = [
        "The gate code is 7164 and the door code is forty-eight twenty-one.",
        "Four eight two one, I said.",
        "Try 48-21 again.",
    ]
    # Another's words keep their summary: the wearer's lone turn in store 3 passes for a note.
    for turn in apart(*said, speaker="Ana", origin=Origin.HEARD):
        memory.add(turn)
    assert all("[vault" in text for text in texts(memory))
    age(memory)
    unmasked = memory.unmask(entry_for(memory, "4821").id)
    assert texts(memory) == [said[0].replace("7164", "[vault: door code]"), *said[1:]]
    assert len(unmasked.records) >= 3
    assert [memory.vault.reveal(each.id) for each in memory.records("vault")] == ["7164"]
    assert any("Try 48-21" in each.text for each in memory.records() if each.sources)


def test_a_note_without_a_time_is_restored_by_the_order_of_its_secrets(memory, age):
    memory.add("The gate code is 7164 and the door code is 4821.")
    age(memory)
    memory.unmask(entry_for(memory, "4821").id)
    assert texts(memory) == ["The gate code is [vault: door code] and the door code is 4821."]


def test_the_choice_is_remembered_for_that_value_and_that_kind_of_secret(home):
    with Memory.open(home) as memory:
        memory.add("The door code is 4821.")
        entry = entry_for(memory, "4821")
        memory.unmask(entry.id)
        assert len(memory.vault.reveals()) == 2
    with Memory.open(home) as memory:
        assert memory.add(apart("The door code is 4821."))[0].text == "The door code is 4821."
        memory.refile(START)
        assert not memory.records("vault")
        memory.move_to_vault("4821", "door code")
        assert "4821" not in " ".join(texts(memory))
        memory.unmask(entry_for(memory, "4821").id)
        assert texts(memory) == ["The door code is 4821."] * 2
        assert memory.add("My PIN is 4821.")[0].text == "My PIN is [vault: PIN]."


def test_the_words_follow_an_edit_and_go_with_their_placeholder(memory):
    (turn,) = memory.add("The gate code is 71 64 and the door code is 48 21.")
    memory.edit(turn.id, "Tom says that the shed is open, and the door code is [vault: door code].")
    memory.unmask(entry_for(memory, "7164").id)
    assert "71" not in texts(memory)[0]
    memory.unmask(entry_for(memory, "4821").id)
    assert texts(memory) == ["Tom says that the shed is open, and the door code is 48 21."]


def test_a_document_gets_back_its_text_and_its_title(memory):
    text = "The shed is green. " * 60 + "The door code is 4821."
    memory.add_document(Document(text, "Door code 4821"))
    memory.unmask(entry_for(memory, "4821").id)
    passages = memory.records("resource")
    assert {each.title for each in passages} == {"Door code 4821"}
    assert "[vault" not in "".join(each.text for each in passages)


def test_words_that_come_back_pass_the_rest_of_the_gate(memory):
    memory.set_name("Maren")
    (turn,) = memory.add(Turn("My password is Maren tulip 42.", "Tom", START))
    memory.unmask(entry_for(memory, "Maren tulip 42").id)
    assert memory.get(turn.id).text == "My password is [me] tulip 42."


def test_forgetting_an_entry_or_a_name_erases_the_words_under_its_masks(memory, home):
    memory.add(["The door code is 48 21.", Turn("Hello Zephyrine.", "Tom")])
    fact = memory.set_name("Zephyrine")
    assert len(memory.store.masks.every()) == 2
    memory.forget(entry_for(memory, "4821").id)
    memory.forget(fact.id)
    assert not memory.store.masks.every() and b"zephyrine" not in hub_pages(home)


def test_a_wrong_name_comes_back_and_the_right_one_stays_masked(memory, age):
    said = ["My name is Maren.", "My name is Sunny."]
    for turn in apart(*said):
        memory.add(turn)
    later = START + timedelta(days=1)
    memory.add(Turn("I saved Maren a seat on the sunny side.", "Sunny", later))
    assert texts(memory)[-1] == "I saved [me] a seat on the [me] side."
    age(memory)
    memory.unmask(name_fact(memory, "Sunny").id)
    turn = memory.records("episodic")[-2]
    assert (turn.speaker, turn.text) == ("Sunny", "I saved [me] a seat on the sunny side.")
    memory.refile(START)
    memory.add("My name is Sunny.")
    assert [(f.object, f.outdated) for f in memory.records("core", outdated=True)] == [
        ("Maren", False)
    ]


def test_a_name_that_was_corrected_by_an_edit_gives_up_the_former_one(memory):
    memory.add(["My name is Marin.", Turn("The Marin ferry is late, Maren.", "Tom")])
    fact = memory.edit(name_fact(memory, "Marin").id, "My name is Maren.")
    memory.unmask(fact.id)
    assert texts(memory)[-1] == "The Marin ferry is late, [me]."
    assert memory.core()["human"] == "My name is Maren."


def test_only_an_entry_or_a_name_can_be_unmasked(memory):
    (turn,) = memory.add("I have asthma.")
    with pytest.raises(InputError, match="private --undo"):
        memory.unmask(turn.id)
    with pytest.raises(NotFoundError):
        memory.unmask("nothing")
    with pytest.raises(InputError, match="vault unmask"):
        memory.make_not_private(memory.set_name("Maren").id)


def test_every_replica_gets_the_words_and_none_masks_them_again(memory, network):
    (turn,) = memory.add("The door code is 4821.")
    network()
    memory.unmask(entry_for(memory, "4821").id)
    cloud, other = network()
    assert texts(memory) == texts(cloud) == texts(other) == ["The door code is 4821."]
    assert not other.records("vault")
    cloud.edit(turn.id, "The door code is 4821, and the PIN is 7164.")
    network()
    assert texts(memory) == texts(other) == ["The door code is 4821, and the PIN is [vault: PIN]."]


def test_a_wrong_private_is_undone_for_good_with_the_name_still_masked(memory):
    (turn,) = memory.add("I'm Maren and I am allergic to Mondays. Ana lives in Porto.")
    assert not outbox(memory)
    (released,) = memory.make_not_private(turn.id)
    memory.refile(START)
    assert (released.id, memory.get(turn.id).private) == (turn.id, False)
    assert [fact.predicate for fact in memory.records("core")] == ["name"]
    sent = " ".join(each.text for each in outbox(memory))
    assert "Mondays" in sent and "Maren" not in sent
    assert not any(fact.private for fact in memory.records("semantic"))
    assert memory.edit(turn.id, "I have epilepsy.").private


def test_what_was_withdrawn_returns_to_every_replica_under_a_new_id(memory, network):
    turn, _ = memory.add(["Ana lives in Porto. The door code is 4821.", "Nice weather."])
    network()
    memory.make_private(turn.id)
    cloud, other = network()
    assert texts(cloud) == texts(other) == ["Nice weather."]
    (released,) = memory.make_not_private(memory.records("semantic")[0].id)
    network()
    assert released.id != turn.id and sorted(texts(memory)) == sorted(texts(cloud))
    for replica in (memory, cloud, other):
        assert [fact.sources[0].id for fact in replica.records("semantic")] == [released.id]
    assert memory.records("vault")[0].sources[0].id == released.id


def test_a_password_that_differs_in_case_or_symbols_stays_a_secret(memory):
    for turn in apart("The demo password is tulipfield9.", "My bank password is TulipField9."):
        memory.add(turn)
    memory.unmask(entry_for(memory, "tulipfield9").id)
    memory.add("My email password is Tulip.Field9!")
    assert texts(memory)[0] == "The demo password is tulipfield9."
    assert all("[vault: password]" in text for text in texts(memory)[1:])
    assert len(memory.records("vault")) == 2


def test_the_mask_of_a_forgotten_secret_does_not_get_another_secrets_words(memory, age):
    memory.add(apart("The gate code is 7164 and the door code is 4821."))
    memory.forget(entry_for(memory, "7164").id)
    age(memory)
    is_noted = bool(memory.store.masks.every())
    unmasked = memory.unmask(entry_for(memory, "4821").id)
    assert texts(memory)[0].startswith("The gate code is [vault: door code]")
    assert texts(memory)[0].endswith("4821.") is is_noted
    assert is_noted or unmasked.left == 1


def test_the_mask_of_a_forgotten_name_does_not_get_another_name(memory):
    right = memory.set_name("Maren")
    memory.add(apart("Maren lives in Porto.", speaker="Tom"))
    memory.forget(right.id)
    memory.unmask(memory.set_name("Batman").id)
    assert not any("Batman" in each.text for each in memory.records())


def test_a_wrong_name_is_not_written_into_another_hubs_masks(memory, network):
    memory.set_name("Maren")
    memory.add(apart("Maren lives in Porto.", speaker="Tom"))
    _, other = network()
    other.add("My name is Batman.")
    as_in_store_3(memory)
    other.store.database.run("DELETE FROM circumstances WHERE NOT from_another_hub")
    other.unmask(name_fact(other, "Batman").id)
    network()
    assert texts(memory)[0] == "[me] lives in Porto."


def test_an_old_wrong_name_comes_back_after_the_right_one_is_set(memory):
    memory.add(["My name is Sunny.", Turn("Sunny days are rare.", "Tom")])
    as_in_store_3(memory)
    memory.set_name("Maren")
    memory.unmask(name_fact(memory, "Sunny").id)
    assert texts(memory)[-1] == "Sunny days are rare."


def test_the_next_turn_on_another_replica_does_not_mask_it_again(memory, network):
    memory.add(apart("The door code is 4821."))
    memory.unmask(entry_for(memory, "4821").id)
    for seconds, replica in enumerate(network(), start=20):
        replica.add(Turn("Nice weather.", at=START + timedelta(seconds=seconds)))
        network()
    assert texts(memory)[0] == "The door code is 4821."


def test_another_hub_leaves_a_released_turn_alone_when_its_masks_change(memory, network):
    (turn,) = memory.add(apart("I have asthma, Maren, and the door code is 4821."))
    memory.make_not_private(turn.id)
    _, other = network()
    for change in (
        lambda: memory.set_name("Maren"),
        lambda: memory.unmask(entry_for(memory, "4821").id),
        lambda: other.refile(START),
    ):
        change()
        network()
    assert texts(memory) == texts(other) == ["I have asthma, [me], and the door code is 4821."]
    assert not memory.get(turn.id).private


def test_the_name_and_health_that_another_hub_let_through_go_on_arrival(memory, network):
    memory.set_name("Maren")
    cloud, other = network()
    for turn in apart("Maren lives in Porto.", "Maren is diabetic.", speaker="Tom"):
        other.add(turn)
    other.add(Turn("I have asthma.", "Maren"))
    network()
    network()
    for replica in (cloud, other):
        assert texts(replica) == ["[me] lives in Porto."]
        assert not re.search("Maren|diabetic|asthma", repr(replica.records(outdated=True)))
    assert len(texts(memory)) == 3


def test_one_wrong_entry_does_not_release_the_rest_of_its_turn(memory):
    (turn,) = memory.add("I have diabetes. Never deploy on Fridays.")
    (wrong,) = [fact for fact in memory.records("core") if fact.predicate == "instruction"]
    with pytest.raises(InputError, match=turn.id):
        memory.make_not_private(wrong.id)
    assert not outbox(memory)


def test_a_commitment_that_is_done_is_released_with_its_turn(memory, network):
    (turn,) = memory.add(apart("I will call Tom on Friday. The door code is 4821."))
    memory.complete(memory.commitments()[0].id)
    network()
    memory.make_private(turn.id)
    network()
    memory.make_not_private(turn.id)
    network()
    memory.unmask(entry_for(memory, "4821").id)
    for replica in (*network(), memory):
        assert not replica.commitments()
        assert any(each.event_type == "commitment" for each in replica.records())


def test_a_summary_stands_for_its_whole_conversation(memory):
    said = ["I have asthma and I wheeze at night.", "How long have you had the cough?"] * 3
    turns = memory.add([Turn(text, who) for text, who in zip(said, ["me", "Tom"] * 3, strict=True)])
    assert all(turn.private for turn in turns)
    (summary,) = [r for r in memory.records("episodic") if r.event_type == "conversation"]
    assert len(memory.make_not_private(summary.id)) == 6
    assert not any(record.private for record in memory.records())


def test_the_list_tells_codes_apart_and_says_which_are_current(memory):
    said = [
        "The garage code is 4471. It sticks a bit.",
        "The gate code is 7164 and the office door code is 3958.",
        "I changed the garage code to 9032.",
    ]
    for turn in apart(*said):
        memory.add(turn)
    memory.add([Turn("What's the code for the gym door?", "Tom"), Turn("It's 2683.")])
    entries = memory.vault_entries()
    assert [each.current for each in entries] == [False, True, True, True, True]
    assert entries[0].replaced_by == entries[3].record.id
    assert entries[0].sentence == "The garage code is [vault: door code]."
    assert entries[1].sentence.startswith("The gate code is [vault: door code] and")
    assert entries[2].sentence.startswith("The gate code is … and")
    assert entries[4].sentence == "What's the code for the gym door? — It's [vault: door code]."
