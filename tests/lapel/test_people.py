"""Who is who, the user's corrections of it, and forgetting someone under all their names."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from lapel import InputError, Memory, NotFoundError, Turn
from lapel.exports import export, import_export
from lapel.exports.markdown import note_files
from lapel.exports.source import ExportSource
from lapel.maintenance.backup.create import back_up
from lapel.maintenance.backup.restore import restore
from lapel.maintenance.backup.state import first_recovery_key
from lapel.maintenance.repair import indexes
from lapel.memory.erasures import Asker, Target
from lapel.memory.public_view import public_memory
from lapel.types.scopes import Scope
from tests.support.forensics import hub_pages
from tests.support.talk import LINES, ScriptedReader, talk

MONDAY = datetime(2026, 3, 9, 12, tzinfo=UTC)
ANAS = ("My sister Ana lives in Porto.", "My colleague Ana works at Bosch.")
BOBS = ("Robert Quillon lives in Leeds.", "Bobby likes fishing.")


def say(memory, *texts, speaker="me"):
    """Each on a day of its own, and so in a conversation of its own."""
    days = len([each for each in memory.records() if each.event_type == "utterance"])
    turns = (Turn(t, speaker, MONDAY + timedelta(days=days + n)) for n, t in enumerate(texts))
    return [memory.add(turn)[0] for turn in turns]


def labels(memory):
    return sorted(person.label for person in memory.people.all())


def facts(memory, who):
    return [each.text for each in memory.people.records(who) if each.kind == "semantic"]


def turns(memory):
    return [each.text for each in memory.records() if each.event_type == "utterance"]


def retired(memory):
    return [each.text for each in memory.records(outdated=True) if each.outdated]


def test_spellings_are_one_person_whose_id_stays(memory):
    say(memory, "Jose likes paella.")
    (first,) = memory.people.all()
    say(memory, "José Martínez lives in Madrid.", "José works at Iberia.")
    (jose,) = memory.people.all()
    assert (jose.id, jose.name) == (first.id, "José Martínez")
    assert set(jose.names) == {"Jose", "José", "José Martínez"}
    assert len(facts(memory, "jose")) == len(memory.graph("Jose").relations) == 3
    assert memory.recap(MONDAY).people == ["José Martínez"]
    assert {name for topic in memory.tree().values() for name in topic} == {"José Martínez"}


def test_only_people_are_listed(memory):
    say(
        memory,
        "Tom's birthday is on March 3rd.",
        "Casa Verde is my favourite restaurant.",
        "Nandos serves great chicken.",
        "Both of them live in Hull.",
        "The kids love pizza.",
        "Cats hate water.",
        "Biscuit is our dog.",
        "Biscuit loves carrots.",
        "Lena and Bea live in York.",
        "Mom lives in Sacramento.",
        "My mother loves gardening.",
        "My dentist is Dr Rao.",
        "Dr. Rao drives a Volvo.",
    )
    for speaker in ("voice-1", "Speaker 2", "unknown", "assistant", "kwame"):
        say(memory, "I live in Graz. My sister lives in Linz.", speaker=speaker)
    assert labels(memory) == ["Bea", "Dr Rao", "Lena", "Mom", "Tom", "kwame", "kwame's sister"]
    assert memory.graph("Tom's birthday").type == "thing"
    assert memory.browse.conversations(memory.browse.profile("Speaker 2"), 5).items
    assert len(facts(memory, "my mum")) == 2 and len(facts(memory, "my dentist")) == 2


def test_a_name_or_a_role_is_taken_whole(memory):
    say(
        memory,
        "My friend Piet de Vries lives in Delft.",
        "My boss Karen O'Neil drives a Tesla.",
        "My therapist Jan Quillon lives in Oxbow.",
        "My sister-in-law Bea moved to Leeds.",
    )
    assert [(each.name, *each.roles) for each in memory.people.all()] == [
        ("Bea", "my sister-in-law"),
        ("Jan Quillon", "my therapist"),
        ("Karen O'Neil", "my boss"),
        ("Piet de Vries", "my friend"),
    ]


def test_the_owner_of_a_to_do_is_a_person_and_refiling_keeps_a_choice(home):
    lines = [(who.replace("Ana", "voice-1"), text) for who, text in LINES]
    with Memory.open(home, components=ScriptedReader().components) as memory:
        memory.add(talk(lines))
        memory.consolidate()
        assert labels(memory) == ["Ana"]
        memory.people.rename("Ana", "Anabela Reis")
        memory.refile(MONDAY)
        assert labels(memory) == ["Anabela Reis"]
        assert memory.commitments(owner="Anabela Reis") == memory.commitments(owner="ana") != []


def test_a_shared_name_joins_neither_unless_the_conversation_settles_it(memory):
    say(memory, *ANAS)
    assert labels(memory) == ["Ana (my colleague)", "Ana (my sister)"]
    later = MONDAY + timedelta(days=20)
    memory.add([Turn("My sister likes tea.", at=later), Turn("Ana moved to Braga.", at=later)])
    assert retired(memory) == [ANAS[0]] and len(memory.people.all()) == 2

    say(memory, "Ana moved to Leeds.", "Ana moved to Hull.", "Ana moved to Hull.")
    unclear = memory.people.get("Ana")
    assert {each.roles for each in unclear.could_be} == {("my sister",), ("my colleague",)}
    assert facts(memory, unclear.id) == ["Ana moved to Leeds.", "Ana moved to Hull."]
    assert retired(memory) == [ANAS[0]] and facts(memory, "my colleague Ana") == [ANAS[1]]

    leeds = memory.people.records(unclear.id)[0]
    memory.people.split("Ana", records=leeds.id, to="my colleague")
    assert facts(memory, "my colleague") == [ANAS[1], leeds.text]
    memory.people.merge("Ana", "my colleague")
    assert len(memory.people.all()) == 2 and len(facts(memory, "my colleague")) == 3
    assert "Ana moved to Braga." in facts(memory, "my sister")


def test_a_speaker_settles_a_first_name(memory):
    say(memory, "Marit Olsen lives in Tromso.", "Marit Berg lives in Oslo.")
    later = MONDAY + timedelta(days=9)
    memory.add([Turn("Hello!", "Marit Berg", later), Turn("Marit likes jazz.", at=later)])
    assert facts(memory, "Marit Berg")[-1] == "Marit likes jazz."
    assert labels(memory) == ["Marit Berg", "Marit Olsen"]


def test_namesakes_in_an_agents_scope_keep_their_facts(memory):
    for text in (ANAS[0], "My colleague Ana moved to Leeds."):
        added = memory.note(text, scope=Scope(user_id="kim"))
    assert added.turns and not memory.people.all()
    assert len(memory.search("Ana", kinds="semantic", scopes=[Scope(user_id="kim")])) == 2
    assert not any(h.outdated for h in memory.search("Ana", scopes=[Scope(user_id="kim")]))


def test_merged_people_update_each_others_facts_until_they_are_split(memory):
    say(memory, *BOBS)
    ids = [person.id for person in memory.people.all()]
    merged = memory.people.merge("Robert Quillon", "Bobby")
    assert memory.people.all() == [merged] == [memory.people.get(id) for id in ids][:1]
    assert "Leeds" in memory.ask("Where does Bobby live?").text
    say(memory, "Bobby moved to York.")
    assert retired(memory) == [BOBS[0]]
    assert memory.people.split(merged.id, "bobby").names == ("Bobby",)
    assert labels(memory) == ["Bobby", "Robert Quillon"]


def test_a_first_name_that_was_split_off_retires_nothing_of_the_full_name(memory):
    say(memory, "Ingrid Larsen lives in Bergen.", "Ingrid likes jazz.")
    memory.people.split("Ingrid Larsen", "Ingrid")
    say(memory, "Ingrid moved to Graz.")
    assert not retired(memory) and len(facts(memory, "Ingrid")) == 2


def test_renaming_does_not_claim_a_first_name_for_good(memory):
    say(memory, "Ingrid Larsen lives in Bergen.", "Ingrid likes jazz.")
    memory.people.rename("Ingrid", "Inga Larsen")
    say(memory, "Ingrid Berg lives in Oslo.", "Ingrid moved to Graz.")
    assert not retired(memory) and len(memory.people.get("Ingrid").could_be) == 2


def test_two_people_with_nothing_but_one_name_are_split_by_their_records(home):
    with Memory.open(home, clock=lambda: MONDAY + timedelta(days=2.5)) as memory:
        _, other = say(memory, "Tom lives in Hull.", "Tom plays the banjo.")
        (talked,) = say(memory, "The van is loaded.", speaker="Tom")
        first = memory.people.get("Tom").id
        baker = memory.people.split("Tom", records=[other.id, talked.id], to="Tom Baker")
        memory.edit(other.id, "Tom plays the tuba.")  # which files it again
        assert facts(memory, baker.id) == ["Tom plays the tuba."]
        assert memory.people.records(baker.id)[-1].conversation == talked.conversation
        say(memory, "Tom moved to Leeds.")
        assert facts(memory, first) == ["Tom lives in Hull."] and not retired(memory)
        memory.forget(person="Tom Baker")
        assert turns(memory) == ["Tom lives in Hull."] and b"baker" not in hub_pages(home)


def test_a_correction_that_makes_no_sense_is_refused_and_changes_nothing(memory):
    said = say(memory, *ANAS, *BOBS)
    memory.set_name("Nora Quinn")
    people, before = memory.people, memory.people.all()
    for refused in (
        lambda: people.merge("Bobby"),
        lambda: people.merge("Robert", "Robert Quillon"),
        lambda: people.merge("Ana", "Bobby"),
        lambda: people.rename("Bobby", "Robert Quillon"),
        *(
            lambda name=name: people.rename("Bobby", name)
            for name in (" ", "me", "voice-3", "Nora", "x" * 500, 7, "password is hunter2x9")
        ),
        lambda: people.split("Bobby"),
        lambda: people.split("Bobby", "Bobby"),
        lambda: people.split("Bobby", "Ana"),
        lambda: people.split("Bobby", records=said[3].id),
        lambda: people.split("Bobby", records=said[3].id, to="Bobby"),
        lambda: people.split("Bobby", records=said[0].id, to="Rob"),
        lambda: memory.forget(person="Ana"),
        lambda: memory.forget(said[0].id, keep=[said[1].id]),
    ):
        with pytest.raises(InputError):
            refused()
    for refused in (
        lambda: people.rename("Zoe", "Zoë"),
        lambda: memory.forget(person="p0123456789a"),
        lambda: memory.forget(person="Bobby", keep=["mistyped"]),
    ):
        with pytest.raises(NotFoundError):
            refused()
    assert people.all() == before and len(turns(memory)) == 4


def test_choices_survive_reindexing_export_and_backup_and_go_with_the_person(home, tmp_path):
    with Memory.open(home) as memory:
        say(memory, *BOBS)
        memory.people.merge("Robert Quillon", "Bobby")
        chosen = [memory.people.rename("Bobby", "Zebedee")]
        indexes.rebuild(memory.store)
        assert memory.people.all() == chosen
        lines = b"".join(export(memory, "jsonl")).splitlines()
        key = first_recovery_key(memory)
        backup = back_up(memory, tmp_path / "backups").backup.path

        memory.forget(person="Zebedee")
        import_export(memory, lines)
        assert not memory.records()
        assert not any(name in hub_pages(home) for name in (b"zebedee", b"quillon", b"bobby"))
    with Memory.open(tmp_path / "imported") as imported:
        import_export(imported, lines)
        import_export(imported, lines)
        assert imported.people.all() == chosen
    restore(backup, key, home, replace=True)
    Memory.open(home).close()
    assert not any(name in hub_pages(home) for name in (b"zebedee", b"quillon", b"bobby"))


def test_a_name_leaves_a_choice_with_its_last_record(memory, home):
    robert, _ = say(memory, *BOBS)
    memory.people.merge("Robert Quillon", "Bobby")
    memory.forget(robert.id)
    assert labels(memory) == ["Bobby"] and b"quillon" not in hub_pages(home)


def test_nothing_private_shows_through_a_name_or_a_role(memory):
    _, secret = say(memory, "Jan likes tea.", "My therapist Jan Quillon lives in Oxbow.")
    say(memory, "Lena likes jazz.", "Piet likes rum.")
    memory.make_private(secret.id)
    memory.people.rename("Jan", "Dr Quillon")
    memory.people.rename("Lena", "Lena Quinn")
    memory.people.rename("Piet", "Piet Sponsor")
    memory.set_name("Nora Quinn")
    memory.make_private("Sponsor")
    assert labels(memory) == ["Dr Quillon", "Lena [me]", "Piet Sponsor"]

    view = public_memory(memory)
    assert labels(view) == ["Jan", "Lena [me]", "Piet"] and not view.people.matching("my therapist")
    files = (b"".join(export(memory, "jsonl")), *_notes(memory))
    assert not any(
        w in f.lower() for f in files for w in (b"quillon", b"therap", b"quinn", b"spons")
    )


def _notes(memory):
    return [path.encode() + b"".join(text) for path, text in note_files(ExportSource(memory))]


def test_forgetting_follows_every_name_and_no_further(memory, home):
    others = ["I watched a film with Ingrid Bergman.", "The regatta is in June."]
    say(memory, "Ingrid Larsen chairs the sailing club.", "Ingrid owes me forty euros.", *others)
    say(memory, "Say hi to ingrid Friday!")
    say(memory, "I sold the boat.", speaker="Íngrid")
    memory.forget(person="Ingrid Larsen")
    assert turns(memory) == others and b"larsen" not in hub_pages(home)


def test_forgetting_by_a_full_name_that_no_fact_has(memory):
    say(memory, "Hello, Ingrid Larsen!", "Ingrid owes me forty euros.", "Tom likes tea.")
    assert not memory.forget(person="Tom Hanks").erased
    memory.forget(person="Ingrid Larsen")
    assert turns(memory) == ["Tom likes tea."]


def test_forgetting_one_namesake_leaves_the_other_whole(memory):
    say(memory, *ANAS, "My sister drives a Volvo.", "Where is my colleague Ana?")
    later = MONDAY + timedelta(days=30)
    memory.add([Turn(t, at=later) for t in ("My colleague Ana likes tea.", "She lives in Hull.")])
    unclear, kept = say(memory, "Ana loves jazz.", "Ana plays chess.")
    memory.people.rename("my colleague", "Ana Reis")
    hers = [r for r in memory.records() if re.search("colleague|chess|Hull", r.text)]
    preview = memory.forget(person="my sister Ana", dry_run=True)
    assert set(preview.doubtful) == {unclear.id, kept.id}

    (chess,) = [each for each in hers if each.kind == "semantic" and "chess" in each.text]
    memory.forget(person="my sister Ana", keep=[chess.id])
    assert memory.records() == hers
    assert labels(memory) == ["Ana Reis"]


def test_forgetting_someone_known_by_a_role_leaves_other_peoples(memory):
    say(memory, "Mom lives in Sacramento.", "I must ring my mom.", "How is your mom?")
    say(memory, "Oh, my mom called.", speaker="Elena")
    memory.forget(person="Mom")
    assert turns(memory) == ["How is your mom?", "Oh, my mom called."]


@pytest.mark.parametrize("name", ["Ana Quinn", "Nora Oxbow"])
def test_someone_who_shares_part_of_the_wearers_name_is_forgotten_whole(memory, name):
    memory.set_name("Nora Quinn")
    say(memory, f"{name} lives in Porto.", f"{name} has diabetes.", f"Where is {name}?")
    (own,) = say(memory, "The doctor said: Nora, you have asthma.")
    memory.make_private(own.id)
    say(memory, "I sold the boat.", speaker=name)
    before = [each.text for each in memory.get_all([own.id])]
    assert any("[me]" in each for each in turns(memory))
    memory.forget(person=name)
    assert turns(memory) == before and "Nora Quinn" in memory.core()["human"]


def test_learning_the_wearers_name_keeps_a_relative_one_person_as_chosen(memory):
    (private,) = say(memory, "Ana Quinn likes jazz.")
    memory.make_private(private.id)
    memory.people.rename("Ana Quinn", "Anabela")
    memory.set_name("Nora Quinn")
    say(memory, "Hello!", speaker="Ana Quinn")
    say(memory, "Hello!", speaker="Tom Quinn")
    say(memory, "Tom Quinn has diabetes.")
    assert labels(memory) == ["Anabela", "Tom Quinn"]
    assert labels(public_memory(memory)) == ["Ana [me]", "Tom [me]"]


def test_a_forgotten_name_leaves_other_peoples_names_and_roles(memory, home):
    say(memory, "Quillon likes tea.", "Bea likes rum.", "Quillon's sister Mia lives in Hull.")
    say(memory, "Mia likes her sister.")
    memory.people.rename("Bea", "Quillon's wife")
    memory.people.rename("Mia", "Mia Reis")
    memory.forget(person="Quillon")
    assert labels(memory) == ["Bea", "Mia Reis"] and b"quillon" not in hub_pages(home)


def test_a_token_learns_no_private_role_by_forgetting_and_leaves_no_private_name(memory, home):
    said = say(memory, "Jan likes tea.", "My therapist Jan lives in Oxbow.", *BOBS, "Hi, Robert!")
    for each in said[1:3]:
        memory.make_private(each.id)
    memory.people.merge("Robert Quillon", "Bobby")
    guess = memory.erasures.forget(Target(person="my therapist", asker=Asker.TOKEN), dry_run=True)
    assert guess.erased and all(each.private for each in (*guess.erased, *guess.blanked))

    memory.erasures.forget(Target(person="Bobby", asker=Asker.TOKEN))
    memory.catch_up()
    assert turns(memory) == [said[n].text for n in (0, 1, 4)] and b"quillon" not in hub_pages(home)


@pytest.mark.parametrize("namesake", [False, True])
def test_a_merge_outlives_the_record_that_had_the_surname(memory, home, namesake):
    robert, *_ = say(memory, *BOBS, "Robert plays chess.", *["Robert Hale likes rum."] * namesake)
    memory.people.merge("Robert Quillon", "Bobby")
    memory.forget(robert.id)
    assert ("Robert" in memory.people.get("Bobby").names) != namesake
    assert b"quillon" not in hub_pages(home)


def test_someone_who_is_only_named_in_a_to_do_is_listed_and_does_not_own_it(memory):
    say(memory, "I will send Dana the roadmap.", "Remind me to call Vodafone.")
    assert len(memory.commitments()) == 2 and labels(memory) == ["Dana"]
    assert len(memory.people.records("Dana")) == 1 and not memory.commitments(owner="Dana")
