from datetime import UTC, datetime, timedelta

import pytest

from lapel import Document, InputError, Memory, Turn
from tests.support.forensics import hub_pages

MONDAY = datetime(2026, 3, 9, 12, tzinfo=UTC)


def day(number):
    return MONDAY + timedelta(days=number)


def everything(memory):
    return " | ".join(record.text for record in memory.records(outdated=True))


def fact_with(memory, word):
    (fact,) = [record for record in memory.records("semantic") if word in record.text]
    return fact


def test_forgetting_a_turn_leaves_nothing_in_any_page(memory, home):
    filler = [Turn(f"Parcel {n} went to w{n}x{n * 7} street depot", at=day(-9)) for n in range(150)]
    memory.add(filler)
    (turn,) = memory.add(Turn("My brother Tom works at Xylophonica", at=MONDAY))
    memory.edit(turn.id, "My brother Tom works at Xylophonica Limited")
    assert b"xylophonica" in hub_pages(home)

    erasure = memory.forget(turn.id)
    assert {"episodic", "semantic"} <= {record.kind for record in erasure.erased}
    assert b"xylop" not in hub_pages(home)
    assert len([r for r in memory.records() if r.event_type == "utterance"]) == len(filler)


def test_forgetting_a_fact_blanks_its_words_in_each_turn_and_keeps_the_rest(memory, home):
    (first,) = memory.add(Turn("Ana lives in Valparaiso. Tom works at the zoo.", at=MONDAY))
    (second,) = memory.add(Turn("Ana lives in Valparaiso", at=day(1)))
    memory.forget(fact_with(memory, "Valparaiso").id)
    assert memory.get(first.id).text.startswith("[forgotten]")
    assert memory.get(second.id).text == "[forgotten]"
    assert b"valpar" not in hub_pages(home)

    (source,) = fact_with(memory, "zoo").sources
    assert memory.get(first.id).text[source.start : source.end].startswith("Tom works at the zoo")


def test_a_fact_outlives_one_of_the_turns_that_said_it(memory):
    (first,) = memory.add(Turn("Ana lives in Porto", at=MONDAY, ref="first"))
    memory.add(Turn("Ana lives in Porto", at=day(1), ref="second"))
    memory.forget(first.id)
    assert fact_with(memory, "Porto").refs == ("second",)


def test_forgetting_a_change_brings_back_what_it_had_retired(memory):
    memory.add(Turn("Ana lives in Porto", at=MONDAY))
    (change,) = memory.add(Turn("Ana lives in Madrid now", at=day(1)))
    assert "Porto" not in " ".join(fact.text for fact in memory.records("semantic"))
    memory.forget(change.id)
    assert not fact_with(memory, "Porto").outdated


def test_a_forgotten_turn_is_not_imported_again(memory):
    said = Turn("Ana lives in Porto", at=MONDAY, ref="call.wav")
    memory.forget(memory.add(said)[0].id)
    assert memory.add(said) == []
    assert memory.records() == []


def test_forgetting_a_turn_takes_its_secret_along(memory):
    (turn,) = memory.add("The door code is 482193")
    memory.forget(turn.id)
    assert memory.records() == []
    assert memory.store.database.value("SELECT count(*) FROM secrets") == 0


def test_a_summary_is_made_again_without_a_forgotten_turn(memory):
    turns = memory.add([Turn("The ferry was cancelled", "Ana"), Turn("We took the night train")])
    memory.forget(turns[0].id)
    (conversation,) = [r for r in memory.records() if r.event_type == "conversation"]
    assert "train" in conversation.text and "ferry" not in conversation.text + conversation.title
    assert conversation.participants == ("me",)


@pytest.fixture
def week(memory):
    memory.add([Turn("I sell kayaks", "Ana", day(0)), Turn("The soup was cold", at=day(0))])
    memory.add([Turn("Ana lives in Porto", at=day(1)), Turn("The bananas are ripe", at=day(1))])
    memory.add(Turn("Tom works at the zoo", at=day(2)))
    return memory


def test_forgetting_a_conversation(week):
    conversation = next(r for r in week.records() if r.event_type == "conversation")
    week.forget(conversation.id)
    assert "kayaks" not in everything(week) and "soup" not in everything(week)
    week.forget(conversation=fact_with(week, "zoo").conversation)
    assert "zoo" not in everything(week) and "Porto" in everything(week)


def test_forgetting_a_person(week):
    week.forget(person="ana")
    assert "Ana" not in repr(week.records(outdated=True))
    assert "kayaks" not in everything(week) and "Porto" not in everything(week)
    assert "soup" in everything(week) and "bananas" in everything(week)


def test_forgetting_a_time(week):
    week.forget(since=day(0.5), until=day(2))
    assert "Porto" not in everything(week) and "bananas" not in everything(week)
    assert "soup" in everything(week) and "zoo" in everything(week)


def test_a_dry_run_says_what_would_go_and_erases_nothing(week):
    before = week.records()
    planned = week.forget(person="Ana", dry_run=True)
    assert week.records() == before
    assert week.forget(person="Ana").erased == planned.erased != []


def test_forgetting_a_document_by_its_summary(memory):
    memory.add_document(Document("The lease runs for a year. " * 90, "Lease"))
    (summary,) = [r for r in memory.records() if r.resource_type == "summary"]
    memory.forget(summary.id)
    assert memory.records() == []


@pytest.mark.parametrize(
    "target",
    [{}, {"id": "a", "person": "Ana"}, {"since": day(2), "until": day(1)}, {"person": " "}],
)
def test_an_unclear_target_erases_nothing(week, target):
    before = week.records()
    with pytest.raises(InputError):
        week.forget(**target)
    assert week.records() == before


def test_an_erasure_that_a_reader_held_up_is_finished_later(memory, home, monkeypatch):
    (turn,) = memory.add("My brother Tom works at Xylophonica")
    with monkeypatch.context() as patch:
        patch.setattr(memory.store.database, "empty_log", lambda: False)
        memory.forget(turn.id)
    assert b"xylop" in hub_pages(home)
    with Memory.open(home) as other:
        other.catch_up()
    assert b"xylop" not in hub_pages(home)


def test_forgetting_a_fact_reaches_a_private_turn_that_repeated_it(memory, home):
    memory.add(Turn("Ana lives in Valparaiso.", at=MONDAY))
    (private,) = memory.add(Turn("I have asthma. Ana lives in Valparaiso.", at=day(1)))
    memory.forget(fact_with(memory, "Valparaiso").id)
    assert "asthma" in memory.get(private.id).text and b"valpar" not in hub_pages(home)


def test_forgetting_half_of_a_split_secret_erases_the_entry(memory):
    memory.add(Turn("my card number is 4111 1111", at=MONDAY))
    (rest,) = memory.add(Turn("2222 3333", at=MONDAY + timedelta(seconds=4)))
    memory.forget(rest.id)
    assert memory.records("vault") == []


def test_a_secret_outlives_one_of_the_turns_that_said_it(memory):
    (first,) = memory.add(Turn("The door code is 482193", at=MONDAY))
    memory.add(Turn("The door code is 482193", at=day(1)))
    memory.forget(first.id)
    assert memory.vault.reveal(memory.records("vault")[0].id) == "482193"


def test_an_edited_fact_outlives_what_only_explained_or_first_said_it(memory):
    (first,) = memory.add(Turn("Tom lives in Oslo", at=day(-2)))
    memory.add(Turn("Tom lives in Oslo", at=day(-1)))
    memory.add([Turn("Ana works at Acme.", at=MONDAY), Turn("She lives in Porto.", at=MONDAY)])
    memory.edit(fact_with(memory, "Porto").id, "Ana lives in Braga")
    memory.edit(fact_with(memory, "Oslo").id, "Tom lives in Bergen")
    memory.forget(fact_with(memory, "Acme").id)
    memory.forget(first.id)
    assert {r.text for r in memory.records("semantic")} == {
        "Ana lives in Braga",
        "Tom lives in Bergen",
    }


def test_an_edited_fact_keeps_to_its_own_words_when_its_turn_is_reworded(memory):
    (turn,) = memory.add("Ana lives in Porto.")
    memory.edit(fact_with(memory, "Porto").id, "Ana lives in Braga")
    memory.edit(turn.id, "Ben works at Acme. Ana lives in Porto.")
    assert len(memory.records("semantic")) == 2
    memory.forget(fact_with(memory, "Braga").id)
    assert memory.get(turn.id).text == "Ben works at Acme. [forgotten]"


def test_forgetting_a_person_follows_aliases_and_pronouns_but_not_words(memory):
    memory.add(
        [Turn("My brother Will works at Acme.", at=MONDAY), Turn("He lives in Porto.", at=MONDAY)]
    )
    memory.add(Turn("My brother drives a Volvo.", at=day(1)))
    memory.add(Turn("The plumber will come.", at=day(2)))
    memory.forget(person="Will")
    assert [r.text for r in memory.records() if r.event_type == "utterance"] == [
        "The plumber will come."
    ]


def test_forgetting_a_relative_who_shares_the_wearers_surname(memory):
    memory.add(Turn("My name is Nora Quinn.", at=day(0)))
    memory.add(Turn("I work at the harbour.", "Ana Quinn", at=day(1)))
    memory.add(Turn("Ana Quinn sells kayaks.", at=day(2)))
    assert "Ana [me]" in repr(memory.records())
    memory.forget(person="Ana Quinn")
    assert "harbour" not in everything(memory) and "kayaks" not in everything(memory)
    assert "Nora Quinn" in everything(memory)
