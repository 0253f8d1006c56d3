import json
import shutil
from datetime import timedelta

import pytest

from lapel import InputError, Memory
from lapel.errors import NewerVersionError
from lapel.exports import MAX_LINE_LENGTH, export, import_export, is_export
from lapel.store.intervals import FOREVER, Interval, IntervalKind
from lapel.types.inputs import Turn
from tests.lapel.exports.conftest import MORNING, holding, picture

QUERIES = ("Where does Ana live?", "report", "tea", "allergy", "wifi", "Malmö")


def exported(memory, **wanted):
    return b"".join(export(memory, "jsonl", **wanted)).decode().splitlines()


def whole(memory):
    return exported(memory, private=True, vault=True)


def file_of(*lines):
    header, end = {"format": "lapel-export", "version": 1}, {"type": "end", "lines": len(lines)}
    return [json.dumps(each) for each in (header, *lines, end)]


def turn(id, text, **more):
    fields = {"event_type": "utterance"}
    said = {"speaker": "me", "at": MORNING.isoformat(), "conversation": "c", "author": "local"}
    line = {"type": "record", "id": id, "kind": "episodic", "text": text, "fields": fields}
    return line | said | more


def fact(id, text, source, **fields):
    fields = {"subject": "me", "predicate": "other"} | fields
    sources = [{"id": source, "start": 0, "end": 5}]
    return turn(id, text, kind="semantic", fields=fields, sources=sources)


def syncable(memory):
    return repr([each for each in memory.records(outdated=True) if each.may_sync])


def test_everything_comes_back(lived, memory):
    lines = whole(lived)
    assert is_export(lines[0].encode())
    outcome = import_export(memory, lines)
    assert outcome.added > 25 and outcome.notes == []
    assert whole(memory) == lines
    assert set(memory.records(outdated=True)) == set(lived.records(outdated=True))
    for record in lived.records(outdated=True):
        assert memory.history(record.id) == lived.history(record.id)
    for query in QUERIES:
        assert memory.search(query, now=MORNING) == lived.search(query, now=MORNING)
    assert memory.vault.reveal(holding(memory, "wifi", "vault").id) == "tangerine-42"
    assert memory.thumbnail(holding(memory, "Platform").id) == picture()
    assert memory.store.meta("last_voice_label") == "7"
    for part in ("valid_until", "done", "tombstone", "missed", "Oslo", "marks", "picture_vector"):
        assert f'"{part}"' in "".join(lines)

    again = import_export(memory, lines)
    assert (again.added, again.known) == (0, outcome.added)
    assert whole(memory) == lines
    assert not (memory.home / "importing").exists()


def test_private_matters_and_secrets_leave_only_on_request(lived, memory):
    plain, private = "".join(exported(lived)), "".join(exported(lived, private=True))
    assert not any(word in plain for word in ("penicillin", "Nora", "tangerine", "739184"))
    assert "penicillin" in private and "tangerine" not in private
    assert private.count('"thumbnail"') == 1, "a picture shows the door code"
    assert lived.vault.reveals() == []
    assert "tangerine-42" in "".join(exported(lived, vault=True))
    assert len(lived.vault.reveals()) == 2

    assert import_export(memory, exported(lived)).notes == []
    assert exported(memory) == exported(lived)
    import_export(memory, whole(lived))
    assert sorted(whole(memory)) == sorted(whole(lived))


def test_an_import_undoes_nothing(lived):
    before = whole(lived)
    lived.forget(holding(lived, "Lisbon", "semantic").id)
    lived.forget(holding(lived, "wifi", "vault").id)
    lived.edit(holding(lived, "To make tea").id, "To make coffee, grind the beans.")
    lived.make_private("Malmö")
    after = whole(lived)
    outcome = import_export(lived, before)
    assert outcome.added == 0 and outcome.forgotten > 1
    assert whole(lived) == after


def test_what_rests_on_forgotten_words_or_times_stays_out(memory):
    (kept,) = memory.add(Turn("Ana lives in Porto.", at=MORNING))
    memory.forget(holding(memory, "Porto", "semantic").id)
    later = MORNING + timedelta(days=1)
    memory.forget(since=later, until=later + timedelta(hours=1))
    lines = file_of(
        fact("f", "Ana lives in Porto.", kept.id),
        turn(kept.id, "Ana lives in Porto."),
        turn("t", "Ben lives in Porto.", at=later.isoformat()),
        fact("g", "Ben lives in Porto.", "t"),
    )
    assert import_export(memory, lines).forgotten == 3
    assert "Porto" not in "".join(whole(memory))


def test_an_import_erases_and_mutes_nothing(memory):
    (kept,) = memory.add("It is raining.")
    mute = {"type": "stretch", "kind": "muted", "since": MORNING.isoformat()}
    lines = file_of({"type": "tombstone", "id": kept.id}, mute | {"until": FOREVER.isoformat()})
    assert import_export(memory, lines).still_held == 1
    assert memory.get(kept.id) == kept and not memory.store.is_erased(kept.id)
    assert memory.store.intervals.within(IntervalKind.MUTED, memory.store.clock()) == []


def test_a_later_export_retires_what_it_replaces(lived, memory):
    import_export(memory, whole(lived))
    lived.add(Turn("Ana moved to Madrid.", at=MORNING + timedelta(days=9)))
    import_export(memory, whole(lived))
    assert memory.records("semantic") == lived.records("semantic")


def test_the_gate_does_not_take_a_files_word(memory):
    core = fact("n", "My name is Nora Lind.", "a", predicate="name", object="Nora Lind")
    outcome = import_export(
        memory,
        file_of(
            turn("a", "My name is Nora Lind."),
            core | {"kind": "core"},
            turn("b", "Hello Nora, how is Ana?", speaker="Ben", conversation="d"),
            turn("c", "What is the door code?", speaker="Ben", conversation="e"),
            turn("d", "It is 739184.", conversation="e"),
            fact("e", "It is 739184.", "d"),
            turn("f", "I was diagnosed with diabetes.", conversation="f"),
            fact("g", "diagnosed with diabetes", "f"),
            turn("h", "Nice weather today.", conversation="g"),
            fact("i", "I take insulin every day.", "h"),
            fact("j", "Nice weather", "h", condition="my password is hunter2-xyz"),
            *(turn(f"pad{n}", "Yes.", conversation="h") for n in range(100)),
            turn("m", "So 739184 then.", conversation="i"),
            fact("k", "I am pregnant.", "l"),
            fact("l", "I am pregnant.", "k"),
        ),
    )
    assert outcome.masked == 3 and outcome.made_private == 7
    shared = syncable(memory)
    assert "Hello [me], how is Ana?" in shared and "Nice weather today." in shared
    for word in ("Nora", "739184", "diabetes", "insulin", "hunter2", "pregnant"):
        assert word not in shared
    values = {memory.vault.reveal(each.id) for each in memory.records("vault")}
    assert values == {"739184", "hunter2-xyz"}
    assert "739184" not in "".join(exported(memory, private=True))


GOOD = turn("a", "It is raining.")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([], "not the header"),
        (file_of(GOOD)[:-1], "cut short"),
        ([*file_of()[:1], json.dumps(GOOD)[:40]], "cut short"),
        (file_of(GOOD, GOOD)[::3], "counts 2 lines, but there are 0"),
        (file_of(GOOD) * 2, "Line 4 .* follows the export's end"),
        (file_of(GOOD, GOOD), "Line 3 .* same id"),
        (file_of(GOOD, turn("b", "x", at="2026-03-02T09:00")), "Line 3 .* `at`.* offset"),
        (file_of(turn("../b", "x")), "`id`"),
        (file_of(turn("b", "x\0")), "NUL"),
        (file_of(turn("b", "x", fields={"event_type": "rain"})), "`fields"),
        (file_of(turn("b", "x", colour="rain")), "`colour`"),
        (file_of(turn("b", "x", value="rain")), "vault entry"),
        (file_of(turn("b", "x", scope={})), "`scope`"),
        (file_of(["rain"]), "Line 2"),
        ([*file_of()[:1], "[" * 100_000, "{}"], "not valid JSON"),
        ([*file_of()[:1], b"\xff"], "not UTF-8"),
        (["x" * (MAX_LINE_LENGTH + 1)], "longer than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_whole(lines, message, memory):
    with pytest.raises(InputError, match=message) as refusal:
        import_export(memory, lines)
    assert "rain" not in str(refusal.value) and "\n" not in str(refusal.value)
    assert memory.records() == []


def test_a_mangled_export_is_not_taken_for_a_document(lived):
    lines = exported(lived)
    assert is_export(json.dumps([*map(json.loads, lines)], indent=2).encode())
    assert is_export(lines[1].encode()) and not is_export(b'{"format": "other", "version": 1}')


def test_a_newer_format_is_refused(memory):
    header = '{"version": 3, "format": "lapel-export", "more": 1}'
    assert is_export(header.encode())
    with pytest.raises(NewerVersionError, match="upgrade"):
        import_export(memory, [header])


def test_odd_characters_and_an_open_mute_survive(memory, tmp_path):
    memory.add('One\u2028two\x85three \U0001f600 \\n "four"\r\nfive')
    memory.store.intervals.add(IntervalKind.MUTED, Interval(MORNING, FOREVER))
    lines = whole(memory)
    with Memory.open(tmp_path / "other") as other:
        import_export(other, lines)
        assert whole(other) == lines


def test_with_the_old_key_the_originals_are_known_again(lived, tmp_path):
    lived.store.checkpoints.set("file/0123456789abcdef/1772422200.0", 1772422200.0)
    (tmp_path / "new").mkdir()
    shutil.copy(lived.home / "key", tmp_path / "new")
    with Memory.open(tmp_path / "new") as new:
        import_export(new, whole(lived))
        assert new.add(Turn("My name is Nora Lind.", at=MORNING)) == []
        assert new.store.checkpoints.under("file/") == lived.store.checkpoints.under("file/")


def test_metadata_keeps_no_secret_on_its_way_in_or_out(memory):
    metadata = {"password": "hunter2!x", "note": "zebra7714x", "app": "chat"}
    annotated = turn("a", "I like jazz.", annotation={"batch": "b", "metadata": metadata})
    import_export(memory, file_of(annotated))
    assert memory.store.metadata.of(["a"])["a"] == metadata | {"password": "[vault: password]"}
    memory.add("The wifi password is zebra7714x.")
    text = "".join(exported(memory, private=True))
    assert '"app":"chat"' in text and "zebra7714x" not in text


@pytest.mark.parametrize("private", [True, False])
def test_only_a_private_export_carries_the_words_that_were_made_private(memory, tmp_path, private):
    memory.add("We talked about the Harbour Street mediation.")
    memory.make_private("harbour street")
    memory.forget(memory.records("episodic")[0].id)
    lines = exported(memory, private=private)
    assert "harbour" not in str(lines).lower()
    with Memory.open(tmp_path / "second") as second, Memory.open(tmp_path / "third") as third:
        import_export(second, lines)
        import_export(third, exported(second, private=True))
        for hub in (second, third):
            assert hub.add("Harbour Street is on Friday.")[0].private == private
        assert third.privacy.lift_phrase("Harbour Street") == private
        assert not third.add("Harbour Street is closed.")[0].private
