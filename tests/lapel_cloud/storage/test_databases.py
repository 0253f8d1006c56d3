"""The contract: what a cloud does, whichever database it is on."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest

from lapel import NotFoundError, StoreError, Turn
from lapel.store import Selection
from lapel.store.jobs import Stage
from lapel.types.kinds import Kind
from lapel_cloud.accounts import replicas
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.accounts.hubs import WrongCodeError
from lapel_cloud.mqtt.batch import BatchOutcome, answer
from tests.support.direct_sync import DirectHub
from tests.support.replicas import NOON, fact, turn
from tests.support.talk import SATURDAY, ScriptedReader, talk


@pytest.fixture(params=["sqlite", "postgresql", "postgresql as its owner"])
def url(request):
    if request.param == "sqlite":
        return None
    return request.getfixturevalue("postgres").fresh_url(superuser=request.param == "postgresql")


both = pytest.mark.parametrize("url", ["sqlite", "postgresql as its owner"], indirect=True)


@pytest.fixture
def directory(data, url):
    with Directory(data, database=url) as directory:
        directory.add_account("ana")
        yield directory


@pytest.fixture
def other(data, url, directory):
    """As another process has it."""
    with Directory(data, database=url) as other:
        yield other


@pytest.fixture
def ana(directory):
    return directory.memory("ana")


def texts(found):
    return [each.text for each in found]


@both
def test_a_store_gives_back_what_it_took(ana):
    store = ana.store
    said = store.put(turn("Tea at 5? '%s' \\ $1 nul\0 \ufdd00000 😀", speaker="Ben", ref='a"\\,{}'))
    later = store.put(replace(turn("Later", conversation="c"), at=NOON + timedelta(hours=1)))
    tea = store.put(fact(said, "Tea"))
    assert store.get(said.id) == replace(said, refs=(said.ref,))
    assert texts(store.get_all([later.id, 'no"such\\\0', "NULL"])) == ["Later"]
    assert [each.id for each in store.dependents(said.id)] == [tea.id]
    assert texts(store.select(Selection(speaker="bEN", private=False))) == [said.text]
    assert store.select(Selection(kinds=[])) == []
    first = ana.page(limit=2)
    assert texts(first.items + ana.page(limit=2, cursor=first.next).items) == [
        *("Later", "Tea", said.text)
    ]
    assert (ana.counts()[Kind.EPISODIC], ana.counts()[Kind.SEMANTIC]) == (2, 1)
    assert texts(store.containing(re.compile("Ben"))) == [said.text]
    assert repr(store.database.value("SELECT sum(version) FROM records")) == "3"

    store.jobs.add([later.id, later.id])
    store.jobs.postpone([later.id], Stage.LOCAL, NOON, "busy")
    assert store.jobs.due(Stage.LOCAL, NOON, 5) == []
    assert len(store.jobs.due(Stage.LOCAL, NOON + timedelta(seconds=31), 5)) == 1
    assert store.jobs.finish([later.id], Stage.LOCAL) == 1


@both
def test_a_transaction_is_all_or_nothing_and_numbers_are_not_used_twice(ana):
    store = ana.store
    with store.transaction(keep=False):
        store.put(turn("Only a trial"))
        assert len(ana.records()) == 1
    with pytest.raises(StoreError, match="replica holds no") as caught, store.transaction():
        store.put(turn("Before it"))
        store.put(turn("Mine", private=True))
    assert "Mine" not in str(caught.value)
    assert ana.records() == []

    seen = []
    for _ in range(2):
        id = store.put(turn("Again")).id
        seen.append(store.database.value("SELECT n FROM records"))
        for step in (store.note_change, store.remove):
            last = store.database.value("SELECT max(seq) FROM changes")
            step(id)
            assert store.database.value("SELECT seq FROM changes WHERE id = ?", id) > last
    assert seen == [1, 2]


@both
def test_what_a_hub_syncs_is_searched_asked_edited_and_forgotten(directory, ana, other, memory):
    hub, watcher = DirectHub(memory, directory, "ana"), other.memory("ana")
    assert watcher.search("ladder") == []
    sister, ladder, _ = memory.add(
        [
            Turn("My sister Maria lives in Porto.", at=NOON),
            Turn("I put the ladder in the garden shed.", at=NOON),
            Turn("The boiler was repaired by Tom.", "Ben", NOON),
        ]
    )
    hub.sync(directory)
    assert {r.id for r in ana.records()} == {r.id for r in memory.records() if r.may_sync}
    for method in ("fused", "embedding", "bm25", "string"):
        assert "shed" in watcher.search("LADDER", method=method)[0].text
    assert watcher.search("Maria", thorough=True)
    assert "Porto" in ana.ask("Where does Maria live?").text
    assert "Porto" in str(ana.graph("Maria"))
    assert "Porto" in ana.context("Maria")
    assert ana.recap(NOON.date()) and ana.tree()

    ana.edit(ladder.id, "I put the ladder in the attic.")
    assert texts(ana.history(ladder.id)) == [ladder.text, "I put the ladder in the attic."]
    assert watcher.search("attic")[0].id == ladder.id
    ana.forget(sister.id)
    ana.forget(person="Tom")
    hub.sync(other)
    for side in (memory, watcher):
        assert not re.search("Porto|Tom", str(texts(side.records(outdated=True))))
        assert side.get(ladder.id).text == "I put the ladder in the attic."
        assert side.search("Porto", method="bm25") == []


@both
def test_a_batch_that_reaches_two_workers_is_taken_once(directory, other, memory):
    hub = DirectHub(memory, directory, "ana")
    ids = [memory.store.put(turn(f"Note number {n}")).id for n in range(20)]
    batch = hub.side().request()
    with ThreadPoolExecutor() as threads:
        answers = threads.map(lambda each: answer(each, hub.id, batch), [directory, other] * 2)
    assert {each.outcome for each in answers} == {BatchOutcome.COMMITTED}
    assert [(r.id, r.version) for r in other.memory("ana").records()] == [(id, 1) for id in ids]


@both
def test_transactions_of_two_processes_take_turns(directory, other):
    def count(database):
        for _ in range(10):
            with database.transaction():
                so_far = database.value("SELECT value FROM meta WHERE key = 'count'")
                database.run("UPDATE meta SET value = ? WHERE key = 'count'", f"{so_far}1")

    for pair in (
        [each.database for each in (directory, other)],
        [each.memory("ana").store.database for each in (directory, other)],
    ):
        pair[0].run("INSERT INTO meta (key, value) VALUES ('count', '')")
        with ThreadPoolExecutor() as threads:
            list(threads.map(count, pair * 2))
        assert len(pair[1].value("SELECT value FROM meta WHERE key = 'count'")) == 40


@both
def test_tokens_sessions_and_hubs(directory, other):
    id = directory.id_of("ana")
    token = directory.add_account("ben")
    assert other.by_token(token).name == "ben"
    assert other.by_token("wrong\0\udc80") is None
    directory.tokens.revoke(directory.id_of("ben"), "token-1")
    assert other.by_token(token) is None
    code = directory.login_link("ana", "").rpartition("/")[2]
    assert other.by_session(directory.redeem(code)).name == "ana"
    assert other.redeem(code) is None
    directory.tokens.renew_for_metrics()
    assert other.tokens.opens_metrics(directory.tokens.renew_for_metrics())

    code = directory.invite("ana")
    grant = other.hubs.pair(code, "here", 1)
    with pytest.raises(WrongCodeError):
        directory.hubs.pair(code, "here", 1)
    assert [hub.channel for hub in directory.hubs.of(id)] == [grant.channel]
    assert directory.hubs.has_password(grant.hub, grant.password)
    directory.memory("ana").store.put(turn("The ladder is in the shed"))
    assert [(u.name, u.records, u.hubs) for u in other.usage()] == [("ana", 1, 1), ("ben", 0, 0)]
    assert other.size(id) > 0


def test_careless_sql_reaches_no_other_account(directory, ana):
    directory.add_account("ben")
    ben = directory.memory("ben")
    said = turn("The ladder is in the shed")
    ana.store.put(said)
    ana.store.put(fact(said, "ladder"))
    ben.store.put(replace(said, text="The kettle is new"))
    assert texts(ben.search("ladder")) == texts(ben.store.where("TRUE")) == ["The kettle is new"]
    found = texts(ana.search("ladder"))

    def contents(database):
        return {t: database.rows(f"SELECT {', '.join(c)} FROM {t}") for t, c in tables.items()}

    tables = ana.store.database.tables()
    before = contents(ana.store.database)
    ben.store.database.run("UPDATE records SET text = 'overwritten'")
    for table in tables:
        ben.store.database.run(f"DELETE FROM {table}")
    assert not any(contents(ben.store.database).values())
    assert contents(ana.store.database) == before
    assert texts(ana.search("ladder")) == found != []


@both
def test_a_deleted_account_is_gone_for_every_process(directory, other):
    token, id = directory.add_account("ben"), directory.id_of("ben")
    held = other.memory("ben")
    held.store.put(turn("The ladder is in the shed"))
    directory.memory("ana").store.put(turn("The kettle is new"))
    directory.delete_account("ben")
    other.erase_deleted()
    with pytest.raises(StoreError):
        held.store.put(turn("Too late"))
    with pytest.raises(NotFoundError):
        other.account(id)
    assert (other.by_token(token), other.size(id)) == (None, 0)
    assert directory.by_token(directory.add_account("ben")).memory.records() == []
    assert texts(other.memory("ana").records()) == ["The kettle is new"]


@both
def test_a_replica_that_is_put_to_rest_still_serves_whoever_holds_it(directory, monkeypatch):
    monkeypatch.setattr(replicas, "MOST_OPEN", 1)
    names = ["ben", "cat", "dan"]
    for name in names:
        directory.add_account(name)
    together = threading.Barrier(len(names))

    def work(name):
        held = directory.memory(name)
        together.wait()
        for count in range(1, 4):
            directory.memory(name).store.put(turn(f"Note {count} of {name}"))
            assert len(held.search(name, method="bm25")) == count
        return held is directory.memory(name)

    with ThreadPoolExecutor(len(names)) as threads:
        assert all(threads.map(work, names))
    directory.memory("ana")
    assert len(list(directory.data.glob("accounts/*-wal"))) <= 1


@both
def test_talk_is_consolidated_and_its_to_dos_are_found_by_owner_and_day(ana, monkeypatch):
    monkeypatch.setattr("lapel.memory.memory.local_reader", lambda *given: ScriptedReader())
    ana.add(talk())
    assert ana.filing.talk_backlog().waiting == 1
    assert not ana.filing.consolidate_next()
    ana.store.jobs.hasten()
    assert ana.filing.consolidate_next()
    assert ana.commitments(owner="ANA") == ana.recap(SATURDAY).commitments != []
    assert ana.commitments(owner="me") == []
