"""Forgetting grows with what it erases, and its preview holds up no writer."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.pages_fill import fill
from lapel import InputError, Memory, Turn
from lapel.privacy.redaction import Redactor
from lapel.store.lazy_directory import LazyDirectory
from lapel.store.people import Directory, references_of
from lapel.store.person_choices import Choice
from lapel.store.sqlite import SqliteDatabase
from lapel.types.kinds import EntityType, Episode, EventType, Fact, Kind
from lapel.types.records import Record
from lapel.types.references import Reference
from lapel.write import forget
from tests.support.forensics import hub_pages

NOON = datetime(2026, 3, 9, 12, tzinfo=UTC)
WEEK = [
    ("me", "My name is Sam Quinn"),
    ("me", "My sister Ana Quinn lives in Porto. Tom works at the zoo."),
    ("Ana Quinn", "I work at the aquarium"),
    ("me", "My colleague Ana Berg lives in Oslo"),
    ("me", "I will send Tom the photos on Friday"),
    ("me", "I sent Tom the photos"),
    ("me", "Tom lives in Leeds. Tom works at the zoo."),
    ("me", "Tom moved to Manchester"),
    ("Tom", "Ana's dog is called Pippin"),
    ("me", "I have asthma, and Tom knows"),
    ("me", "Tom's door code is 4821"),
]


def at(minutes):
    return NOON + timedelta(minutes=minutes)


def record(n, kind, text, fields):
    id, conversation = f"{n:016x}", str(n % 4)
    return Record(id=id, kind=kind, text=text, fields=fields, at=at(n), conversation=conversation)


def outcome(erasure):
    blanked = {each.id: (each.text, each.speaker, each.ref) for each in erasure.blanked}
    return {each.id for each in erasure.erased}, blanked, erasure.kept, erasure.doubtful


@pytest.fixture
def rows_read(monkeypatch):
    """How many rows the database gives during a call, which stands in for its time."""
    counts, rows = [], SqliteDatabase.rows

    def counted(*arguments):
        found = rows(*arguments)
        counts.append(1 + len(found))
        return found

    def during(action, **arguments):
        counts.clear()
        action(**arguments)
        return sum(counts)

    monkeypatch.setattr(SqliteDatabase, "rows", counted)
    return during


@pytest.mark.parametrize("seed", range(2))
def test_a_preview_says_what_forgetting_does(memory, seed):
    chance = random.Random(seed)
    for day in range(5):
        said = enumerate(chance.sample(WEEK, 7), 1440 * day)
        ref = chance.choice([None, "call with Tom.txt"])
        memory.add([Turn(text, who, at=at(n), ref=ref) for n, (who, text) in said])
    for fact in chance.sample(memory.records(Kind.SEMANTIC), 2):
        memory.edit(fact.id, f"{fact.text}, says Tom")
    records, store = memory.records(outdated=True), memory.store
    targets = [
        *(forget.Target(each.id) for each in records),
        *(forget.Target(conversation=id) for id in {e.conversation for e in records} - {None}),
        *(forget.Target(person=each.id) for each in memory.people.all()),
        *(forget.Target(person=name) for name in ("Tom", "Pippin", "my sister", "Nobody")),
        *(forget.Target(since=at(1440 * day + 3)) for day in range(5)),
    ]
    for target in targets:
        previewed = forget.preview(store, target)
        with store.transaction(keep=False):
            done = forget.forget(store, target, dry_run=False)
        assert outcome(previewed) == outcome(done), target


@pytest.mark.parametrize("what", ["person", "id", "conversation", "since"])
@pytest.mark.parametrize("shares_the_memory", [True, False])
def test_a_writer_finishes_in_the_middle_of_a_preview(
    memory, home, monkeypatch, what, shares_the_memory
):
    (turn,) = memory.add(Turn("Ana lives in Porto", at=NOON))
    given = {"person": "Ana", "id": turn.id, "conversation": turn.conversation, "since": NOON}
    erase, written = Redactor.erase, []
    with ThreadPoolExecutor(1) as pool, Memory.open(home) as other:
        writer = memory if shares_the_memory else other

        def erase_then_let_write(*arguments):
            erase(*arguments)
            if not written:
                adding = pool.submit(writer.add, Turn("The ferry is late", at=at(-9000)))
                written.extend(adding.result(timeout=30))

        monkeypatch.setattr(Redactor, "erase", erase_then_let_write)
        erasure = memory.forget(**{what: given[what]}, dry_run=True)
    assert turn.id in {each.id for each in erasure.erased}
    assert memory.get(written[0].id)
    assert memory.get(turn.id) == turn


def test_a_preview_reaches_hidden_records(memory):
    (turn,) = memory.add(Turn("Ana lives in Porto", at=NOON))
    memory.store.hide([turn.id])
    assert turn.id in {each.id for each in memory.forget(person="Ana", dry_run=True).erased}
    assert memory.store.hidden_ids() == [turn.id]


def test_forgetting_a_person_reads_no_more_in_a_larger_store(tmp_path, rows_read):
    read = []
    for records in (200, 2000):
        with Memory.open(tmp_path / str(records)) as memory:
            fill(memory, records, NOON)
            memory.add(Turn("My sister Ingrid Larsen lives in Tromso", at=at(9000)))
            targets = (forget.Target(person=e) for e in ("Ingrid", memory.people.get("Ingrid").id))
            asked = [(next(targets), True), (by_id := next(targets), True), (by_id, False)]
            read.append([rows_read(memory.erasures.forget, target=t, dry_run=d) for t, d in asked])
    assert read[0] == read[1]


@pytest.mark.parametrize("what", ["id", "person", "since"])
def test_what_was_said_many_times_is_forgotten_in_linear_work(tmp_path, rows_read, what):
    read = []
    for repeats in (20, 80):
        with Memory.open(tmp_path / str(repeats)) as memory:
            said = "Ana lives in Porto. Tom works at the zoo."
            memory.add([Turn(said, at=at(n / 60)) for n in range(repeats)])
            (fact,) = (each for each in memory.records(Kind.SEMANTIC) if "Porto" in each.text)
            given = {"id": fact.id, "person": "Ana", "since": at(1 / 60)}
            target = forget.Target(**{what: given[what]})
            read.append(rows_read(memory.erasures.forget, target=target))
    assert read[1] < 4.5 * read[0]


def test_a_scrub_leaves_no_start_of_an_erased_word_in_the_index(memory, home):
    """Pairs of words differ only at the end, so a page's key may be nearly a whole word."""
    chance, store = random.Random(0), memory.store
    stems = ["".join(chance.choices("bcdfghjkqvwxz", k=12)) for _ in range(1500)]
    with store.transaction():
        for n, stem in enumerate(stems):
            text = f"{stem}a {stem}o"
            store.put(record(n, Kind.EPISODIC, text, Episode(EventType.UTTERANCE)))
    keys = store.database.column("SELECT CAST(term AS TEXT) FROM words_idx")
    in_keys = [n for n, stem in enumerate(stems) if any(stem in key for key in keys)]
    assert in_keys
    for n in [*chance.sample(range(len(stems)), 10), *in_keys]:
        store.remove(f"{n:016x}")
        assert store.scrub()
        assert stems[n][3:].encode() not in hub_pages(home)


NAMES = ["Ana", "Ana Berg", "Ána Quinn", "Ana [me]", "Maria Ana", "Tom", "Dr Tom Hale", "Dr Rao"]
NAMES += ["Sam Berg", "[me] Berg", "Uncle Bob", "Bob Hale", "Mom", "Li", "Eve"]
ROLES = ["", "", "my sister", "my little sis", "my boss", "Tom's boss", "my mom", "my uncle"]


def described(identity):
    return identity and (identity.references, [each.references for each in identity.could_be])


@pytest.mark.parametrize("seed", range(4))
def test_a_lazy_directory_answers_as_the_whole_one(memory, seed):
    chance, store = random.Random(seed), memory.store
    memory.add(Turn("My name is Sam Quinn", at=NOON))
    for n in range(20):
        name, role = chance.choice([*NAMES, "", ""]), chance.choice(ROLES)
        fact = Fact(
            name or role or "Eve", "likes", "tea", subject_type=EntityType.PERSON, alias=role
        )
        text = f"{role} {name} likes tea"
        store.put(record(n, Kind.SEMANTIC, text, fact))
    facts = memory.records(Kind.SEMANTIC)
    said = [reference for each in facts for reference in references_of(each)]
    store.person_choices.replace((), [Choice(references=chance.sample(said, 2), name="Zed Eve")])
    whole = Directory.of(store)
    ids = [whole.id_of(each) for each in whole.everybody()]
    for who in (*NAMES, *filter(None, ROLES), *ids, "Zed", "sister Ana", "Ana my sister", "Bob"):
        lazy = LazyDirectory(store, asked=[who])
        found, expected = lazy.asked.matching(who), whole.matching(who)
        assert list(map(described, found)) == list(map(described, expected)), who
        assert [set(lazy.places(e)) for e in found] == [set(whole.places(e)) for e in expected]
        for reference in (*said, *map(Reference, NAMES)):
            fact = chance.choice(facts)
            assert described(lazy.meant(reference, fact)) == described(whole.meant(reference, fact))


def test_a_shared_name_is_still_refused_in_a_preview(memory):
    memory.add([Turn(text, at=NOON) for _, text in (WEEK[1], WEEK[3])])
    with pytest.raises(InputError, match="could be"):
        memory.forget(person="Ana", dry_run=True)
