"""The index of spellings finds all that reading every record finds."""

import random
import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from lapel.maintenance.repair import indexes
from lapel.privacy.names import spellings, whole_words
from lapel.store import Store
from lapel.store.database import is_hub
from lapel.store.history import Cause
from lapel.store.spellings import SPELLED_AS
from lapel.types.kinds import Episode, EventType, Fact, Kind, Procedure, Resource
from lapel.types.records import Operation, Record
from lapel_cloud.accounts.directory import Directory

NOON = datetime(2026, 3, 9, 12, tzinfo=UTC)
EDITED = Cause(Operation.UPDATE, "edited")
NAMES = [
    *("Ana", "Ana Berg", "José", "Rene\u0301e", "O'Neil", "Ma'ayan", "Min-jun", "Will", "Ilker"),
    *("Søren", "Straße", "Nguyễn Thị", "Οδυσσέας", "Наталья", "محمد", "प्रिया", "J. R.", "James"),
    *("李明", "김민준", "さくら", "ジョン・スミス", "my mom", "Tom's boss", "voice-3", "Ana [me]"),
    *("He", "007", "🙂", "Wolfe" * 30),
]
JOINS = [" ", " ", " ", "", "'s ", "’s ", "_", "-", "2", "\n", "/", "和", "が", "€", "🤣", "\u0301"]
DISGUISES = [
    *(str, str, str.upper, str.lower, str.title, str.swapcase),
    lambda name: name.translate(str.maketrans("aeiIsn", "äếıİſñ")),
    lambda name: name.translate(str.maketrans("éễị", "eei")),
    lambda name: name.replace("'", ""),
    lambda name: name.replace("'", "’"),
    lambda name: re.sub("[ -]", "_", name),
    lambda name: re.sub("[ -]", " \n", name),
]


@pytest.fixture(params=["hub", "postgresql"])
def store(request, tmp_path):
    if request.param == "hub":
        yield request.getfixturevalue("memory").store
        return
    url = request.getfixturevalue("postgres_url")
    with Directory(tmp_path / "cloud", database=url) as directory:
        directory.add_account("ana")
        yield directory.memory("ana").store


def words(chance):
    names = [chance.choice(DISGUISES)(name) for name in chance.sample(NAMES, chance.randint(0, 2))]
    pieces = chance.sample([*names, "tea", "[forgotten]"], len(names) + 1)
    return "".join(piece + chance.choice(JOINS) for piece in pieces)


def any_record(chance, id, may_be_private):
    kind, fields = chance.choice(
        [
            (Kind.EPISODIC, Episode(EventType.UTTERANCE)),
            (Kind.EPISODIC, Episode(EventType.CONVERSATION, words(chance), (words(chance),))),
            (Kind.EPISODIC, Episode(EventType.COMMITMENT, owner=words(chance))),
            (Kind.SEMANTIC, Fact(words(chance), "likes", words(chance), alias=words(chance))),
            (Kind.PROCEDURAL, Procedure("how-to", words(chance), (words(chance),))),
            (Kind.RESOURCE, Resource(words(chance), "frame", summary=words(chance))),
        ]
    )
    return Record(
        id=id,
        kind=kind,
        text=words(chance),
        fields=fields,
        at=NOON,
        speaker=chance.choice(["me", words(chance)]),
        ref=chance.choice([None, words(chance)]),
        private=may_be_private and chance.random() < 0.2,
    )


def fill(store: Store, chance):
    """With records that are edited, redacted, annotated, hidden and erased."""
    on_hub = is_hub(store.database)
    with store.transaction():
        for n in range(300):
            record = store.put(any_record(chance, f"{n:016x}", on_hub))
            for step in chance.choices(range(9), k=2):
                if step < 2:
                    record = store.put(replace(record, text=words(chance)), EDITED)
                elif step == 2:
                    redacted = replace(record, text=words(chance), redactions=record.redactions + 1)
                    record = store.put(redacted, EDITED)
                elif step == 3:
                    record = store.put(replace(record, speaker=words(chance), ref=words(chance)))
                elif step == 4:
                    store.metadata.keep(record.id, "batch", {words(chance): [words(chance), 1]})
            if chance.random() < 0.1:
                store.remove(record.id)
            elif on_hub and chance.random() < 0.1:
                store.hide([record.id])


def assert_finds_all(store, name):
    pattern = re.compile(whole_words(spellings(name)), re.IGNORECASE)
    for refs in (False, True):
        scanned = store.with_hidden.containing(pattern, refs=refs)
        assert store.with_hidden.containing(pattern, refs=refs, names=[name]) == scanned, name
    assert scanned, name
    masked = []
    for names in ((), [name]):
        with store.transaction(keep=False):
            masked.append(sorted(store.metadata.mask(pattern, "[x]", lambda id: False, names)))
    assert masked[0] == masked[1], name


@pytest.mark.parametrize("seed", range(3))
def test_the_index_finds_all_that_a_scan_finds(store, seed):
    fill(store, random.Random(seed))
    for name in NAMES:
        assert_finds_all(store, name)
    assert len(store.spellings.candidates(["Søren"])) < 60


def test_a_store_from_before_the_index_is_scanned_until_it_is_indexed(store):
    fill(store, random.Random(3))
    sql = "SELECT word, n, part FROM spellings"
    rows = set(store.database.rows(sql))
    store.database.run("DELETE FROM spellings")
    store.drop_meta(SPELLED_AS)
    assert_finds_all(store, "José")
    store.update_spellings()
    assert set(store.database.rows(sql)) == rows


def test_a_repair_finds_and_mends_a_missing_spelling(memory):
    fill(memory.store, random.Random(4))
    assert not indexes.disagreements(memory.store)["spelling"]
    memory.store.database.run("DELETE FROM spellings WHERE word = 'jose'")
    assert indexes.disagreements(memory.store)["spelling"]
    indexes.rebuild(memory.store)
    assert not indexes.disagreements(memory.store)["spelling"]
