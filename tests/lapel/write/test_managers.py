from datetime import UTC, date, datetime, timedelta, timezone
from itertools import permutations

import pytest

from lapel import InputError, Memory, NotFoundError, Turn
from lapel.settings import Settings
from lapel.write.managers.core import BLOCK_LENGTH
from tests.support.forensics import outbox

MONDAY = datetime(2026, 3, 9, 12, tzinfo=UTC)


def say(memory, text, days=0.0, speaker="me"):
    return memory.add(Turn(text, speaker, MONDAY + timedelta(days=days), f"day {days}"))[0]


def current(memory, kind="semantic"):
    return [record.text for record in memory.records(kind)]


def retired(memory):
    return [record.text for record in memory.records(outdated=True) if record.outdated]


def conversations(memory):
    return [record for record in memory.records() if record.event_type == "conversation"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I love coriander", "I hate coriander"),
        ("I live in Porto", "We moved to Madrid"),
        ("Tom works at the zoo", "Tom works at the library now"),
        ("I parked on level 2", "I parked on level 5"),
        ("The book club meets on Tuesdays", "The book club has moved to Thursdays"),
    ],
)
def test_a_change_retires_the_old_fact_into_history(memory, old, new):
    say(memory, old)
    turn = say(memory, new, 1)
    assert (current(memory), retired(memory)) == ([new], [old])
    fact = memory.records("semantic", outdated=True)[0]
    step = memory.history(fact.id)[-1]
    assert (step.operation, step.source, fact.valid_until) == ("DELETE", turn.id, turn.at)
    assert step.reason


@pytest.mark.parametrize(
    "both",
    [
        ("I love rowing", "I love chess"),
        ("I am allergic to wasps", "I am allergic to kiwis"),
        ("Ana is my sister", "Mia is my sister"),
        ("Ana lives in Porto", "Tom lives in Madrid"),
        ("Ana lives in Porto", "Ana works in Madrid"),
    ],
)
def test_compatible_facts_coexist(memory, both):
    for day, text in enumerate(both):
        say(memory, text, day)
    assert retired(memory) == []
    assert len(current(memory) + current(memory, "core")) == 2


def test_two_speakers_things_are_not_confused(memory):
    say(memory, "My car is parked on level 2")
    say(memory, "My car is parked on level 5", 1, "Ana")
    say(memory, "My car is parked on level 7", 2, "unknown")
    assert retired(memory) == []


def test_what_is_said_of_someones_sister_is_not_said_of_them(memory):
    say(memory, "Ben's sister Mia lives in Oslo")
    say(memory, "Ben's wife works at Acme", days=1)
    assert {fact.subject for fact in memory.records("semantic")} == {"Mia", "Ben's wife"}
    assert not memory.ask("Where does Ben live?").found
    assert not memory.ask("Where does Ben work?").found
    assert "Oslo" in memory.ask("Where does Ben's sister live?").text


def test_a_repeat_adds_a_source_not_a_record(memory):
    say(memory, "Ana lives in Porto")
    say(memory, "ana lives in porto", 3)
    (fact,) = memory.records("semantic")
    assert fact.refs == ("day 0.0", "day 3")
    assert [step.operation for step in memory.history(fact.id)] == ["ADD", "NOOP"]


def test_more_detail_updates_a_fact(memory):
    say(memory, "I am allergic to wasps")
    say(memory, "I am deathly allergic to wasps", 1)
    (fact,) = memory.records("core")
    assert [step.text for step in memory.history(fact.id)] == [
        "I am allergic to wasps",
        "I am deathly allergic to wasps",
    ]


@pytest.mark.parametrize("homes", [("Porto", "Madrid", "Oslo"), ("Porto", "Madrid", "Porto")])
@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
def test_capture_time_decides_whatever_the_order_of_import(memory, homes, order):
    for day in order:
        say(memory, f"Ana lives in {homes[day]}", day)
    assert current(memory) == [f"Ana lives in {homes[2]}"]
    (madrid,) = [
        fact for fact in memory.records(outdated=True) if fact.outdated and "Madrid" in fact.text
    ]
    assert madrid.valid_until == MONDAY + timedelta(days=2)


def test_a_private_turn_retires_a_synced_fact_and_adds_nothing_to_it(memory):
    say(memory, "Ana lives in Porto")
    say(memory, "Tom works at the zoo")
    turn = say(memory, "I have asthma. Ana moved to Madrid. Tom works at the zoo.", 1)
    assert turn.private and retired(memory) == ["Ana lives in Porto"]
    leaving = outbox(memory)
    assert not any("Madrid" in record.text for record in leaving)
    assert not any(source.id == turn.id for record in leaving for source in record.sources)


def test_small_talk_and_answers_yield_no_facts(memory):
    chatter = ["Hi, how are you?", "Yeah, totally.", "Oh wow, that's great", "See you later then"]
    memory.add([*chatter, Turn("You live in Porto, and Ana loves rowing.", "assistant")])
    assert {record.event_type for record in memory.records()} == {"utterance", "conversation"}


@pytest.mark.parametrize(
    ("text", "speaker"),
    [
        ("You are allergic to cats", "Ana"),
        ("My name is Ana and I have asthma", "Ana"),
        ("If I were allergic to cats I would get a dog", "me"),
        ("Ana said I am allergic to cats", "me"),
    ],
)
def test_what_others_say_or_is_supposed_is_no_fact_about_the_wearer(memory, text, speaker):
    say(memory, text, speaker=speaker)
    assert memory.records("core") == []
    assert all(fact.subject != "me" for fact in memory.records("semantic"))


def test_yesterday_counts_from_the_capture_time(memory):
    say(memory, "Ana adopted a puppy yesterday")
    assert "2026-03-08" in current(memory)[0]


def test_a_full_block_is_compacted_and_loses_no_fact(memory):
    say(memory, "My name is Ingrid")
    drugs = [
        f"{start}{end}"
        for start in ["Zor", "Vel", "Qua", "Nex", "Lum", "Tri", "Bex", "Dov", "Fen"]
        for end in [
            "axin",
            "ipril",
            "olol",
            "atide",
            "umab",
            "ozole",
            "etine",
            "ivir",
            "opam",
            "ycin",
        ]
    ]
    said = [f"I take {drug} tablets every morning with a glass of water" for drug in drugs]
    memory.add([Turn(text, at=MONDAY + timedelta(seconds=n)) for n, text in enumerate(said)])
    assert sum(map(len, said)) > BLOCK_LENGTH
    block = memory.core()["human"]
    assert len(block) < 0.9 * BLOCK_LENGTH and "Ingrid" in block
    moved = memory.records("semantic")
    assert moved and all(fact.private for fact in moved)
    assert {*current(memory, "core"), *current(memory)} == {"My name is Ingrid", *said}


def test_silence_ends_a_conversation(memory):
    minute = 1 / 24 / 60
    say(memory, "Shall we repaint the kitchen this spring?", 0, "Ana")
    say(memory, "The kitchen would look good in yellow", 4 * minute)
    say(memory, "The ferry is late again", 10 * minute, "Ben")
    first, second = conversations(memory)
    assert first.participants == ("Ana", "me") and second.participants == ("Ben",)
    assert "kitchen" in first.title.lower() and "yellow" in first.text and "ferry" in second.text


def test_a_conversation_of_private_turns_has_a_private_summary(memory):
    memory.add([Turn("I have asthma", at=MONDAY), Turn("I have diabetes", at=MONDAY)])
    assert [each.private for each in conversations(memory)] == [True]
    say(memory, "The ferry is late again", 0.001)
    (summary,) = conversations(memory)
    assert not summary.private and "asthma" not in repr(summary)


def test_a_commitment_is_due_in_the_wearers_time_zone_and_can_be_ticked_off(home):
    Settings(timezone="Asia/Seoul").save(home)
    with Memory.open(home) as memory:
        late = datetime(2026, 3, 9, 20, tzinfo=UTC)  # already Tuesday in Seoul
        (turn,) = memory.add(Turn("I'll send you the deck tomorrow", "Ana", late))
        assert turn.at.tzinfo == timezone(timedelta(hours=9))
        (promise,) = memory.commitments()
        assert (promise.speaker, promise.due) == ("Ana", date(2026, 3, 11))
        assert memory.edit(promise.id, "I'll send the deck by Friday").due == date(2026, 3, 13)
        memory.complete(promise.id)
        memory.refile(since=late)
        assert memory.commitments() == [] and len(memory.commitments(done=True)) == 1
        with pytest.raises(InputError):
            memory.complete(turn.id)


def test_a_how_to_is_gathered_across_calls(memory):
    told = [
        "Here is how to bleed a radiator",
        "Turn off the heating",
        "Open the valve with the key",
    ]
    for n, text in enumerate([*told, "Close it when water comes out"]):
        say(memory, text, n / 10_000, "Ana")
    (how_to,) = memory.records("procedural")
    assert "bleed a radiator" in how_to.description and len(how_to.steps) == 3
    edited = memory.edit(how_to.id, "Bleeding a radiator\n1. Call Ana\n2. Make tea")
    assert edited.steps == ("Call Ana", "Make tea")


def test_what_happens_at_one_time_on_three_days_is_a_routine(memory):
    say(memory, "Heading to the pool for a swim", 0)
    say(memory, "Off to the pool for my swim", 7.01)
    say(memory, "Heading to the pool for a swim", 9.4)
    for day in range(3):
        say(memory, "Good morning, how are you?", day)
    assert memory.records("procedural") == []
    say(memory, "I'm going to the pool for a swim", 14)
    say(memory, "Heading to the pool for a swim", 21)
    (routine,) = memory.records("procedural")
    assert routine.entry_type == "routine" and len(routine.sources) == 4
    assert "pool" in routine.text and "on Mondays around 12:00" in routine.text


def test_the_graph_knows_aliases_types_and_dates(memory):
    say(memory, "My sister Ana lives in Porto")
    say(memory, "My sister moved to Madrid", 5)
    ana = memory.graph("my sister")
    assert (ana.name, ana.type, len(ana.aliases)) == ("Ana", "person", 1)
    assert [(each.object, each.valid_until) for each in ana.relations] == [
        ("Porto", MONDAY + timedelta(days=5)),
        ("Madrid", None),
    ]
    assert memory.graph("porto").type == "place"
    with pytest.raises(NotFoundError):
        memory.graph("Atlantis")


def test_an_alias_that_two_share_names_neither(memory):
    say(memory, "My sister Ana lives in Porto")
    say(memory, "My sister Mia lives in Oslo", 1)
    say(memory, "My sister lives in Madrid", 2)
    assert retired(memory) == []


def test_what_an_unknown_voice_says_of_itself_is_someones(memory):
    say(memory, "My sister Emily lives in Chicago", 0, "unknown")
    assert [fact.text for fact in memory.records("semantic")] == [
        "Someone's sister Emily lives in Chicago"
    ]
