"""What is particular to PostgreSQL: that it matches SQLite, its refusals, and moving to it."""

import json
import random
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest
from typer.testing import CliRunner

from lapel import InputError, LockedError, NotFoundError, StoreError
from lapel.errors import NewerVersionError
from lapel.store import Selection
from lapel.store.keywords import terms
from lapel.store.postgres.cluster import DIRECTORY_CONNECTIONS, REPLICA_CONNECTIONS
from lapel.store.postgres.connections import Address
from lapel.store.postgres.migrations import ROWS, shared_tables
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.cli import move as command
from lapel_cloud.storage import move
from tests.support.direct_sync import DirectHub
from tests.support.postgres import PASSWORD
from tests.support.replicas import fact, turn


def query(url, sql):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else None


def contents(database):
    return {
        table: sorted(map(repr, database.rows(f"SELECT {', '.join(columns)} FROM {table}")))
        for table, columns in database.tables().items()
    }


@pytest.fixture
def directory(data, postgres_url):
    with Directory(data, database=postgres_url) as directory:
        directory.add_account("ana")
        yield directory


@pytest.fixture
def embedded(tmp_path):
    with Directory(tmp_path / "embedded") as directory:
        directory.add_account("ana")
        yield directory


def test_both_schemas_have_the_same_tables_and_columns(directory, embedded):
    assert directory.database.tables() == embedded.database.tables()
    ours, theirs = (each.memory("ana").store.database.tables() for each in (directory, embedded))
    assert ours == theirs
    assert "text" in ours["records"]


def test_both_rank_alike(directory, embedded):
    english = "run runs running the the a book club it's 3.5 [a]"
    words = [*english.split(), "Café", "cafe", "ÉCOLE", "北京", "大学", "北京大学", "서울에서"]
    chance = random.Random(1)
    said = [turn(" ".join(chance.choices(words, k=chance.randint(1, 9)))) for _ in range(60)]
    memories = [each.memory("ana") for each in (directory, embedded)]
    for memory in memories:
        with memory.store.transaction():
            for each in [*said, turn("…"), turn("x" * 5000), fact(said[0], said[0].text)]:
                memory.store.put(each)
        memory.edit(said[1].id, "Book club at the café")
        memory.store.remove(said[2].id)
    ours, theirs = (memory.store.keywords for memory in memories)
    for text in ("running", "the cafe école", "北京大学", "서울", "it's 3.5", "[a]", "none", "?"):
        phrases = [*terms(text), "book club", "the the", "!"]
        for selection in (Selection(), Selection(kinds=["semantic"])):
            expected = theirs.best(phrases, selection, 100)
            assert ours.best(phrases, selection, 100) == pytest.approx(expected, rel=1e-9)
        assert list(ours.holders(phrases, 50, 7)) == list(theirs.holders(phrases, 50, 7))
        for method in ("fused", "embedding", "string"):
            one, other = (memory.search(text, method=method) for memory in memories)
            assert [hit.score for hit in one] == pytest.approx([h.score for h in other], abs=1e-4)


def test_text_that_postgresql_cannot_hold_comes_back_whole(directory):
    memory = directory.memory("ana")
    said = memory.store.put(turn("half \ud83d a pair, nul\0 ladder"))
    assert memory.store.get(said.id).text == said.text
    assert list(memory.store.keywords.holders(["ladders"], 9, 9)) == [1]


def test_a_failure_that_is_caught_still_spoils_its_transaction(directory):
    store = directory.memory("ana").store
    with pytest.raises(StoreError), store.transaction():
        store.put(turn("Before it"))
        with suppress(StoreError):
            store.put(turn("Mine", private=True))
    with pytest.raises(StoreError) as caught:
        store.database.rows("SELECT 1 FROM records WHERE n = ?", "a secret")
    assert "secret" not in str(caught.value)
    assert store.where("TRUE") == []


def test_deleting_an_account_leaves_no_row_and_stops_a_late_writer(data, directory, postgres_url):
    with Directory(data, database=postgres_url) as other:
        late = other.memory("ana").store
        late.put(fact(late.put(turn("The ladder is in the shed")), "ladder"))
        directory.delete_account("ana")
        with pytest.raises(NotFoundError):
            late.set_meta("late", "yes")
    with psycopg.connect(postgres_url) as connection:
        for table in shared_tables(connection):
            assert connection.execute(f"SELECT * FROM {ROWS}.{table}").fetchall() == []


def test_many_accounts_share_a_few_connections(directory, postgres_url):
    def work(name):
        directory.add_account(name)
        directory.memory(name).store.put(turn(name))
        return [record.text for record in directory.memory(name).records()]

    names = [f"wearer {n}" for n in range(24)]
    with ThreadPoolExecutor(len(names)) as threads:
        assert list(threads.map(work, names)) == [[name] for name in names]
    sql = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() "
    sql += "AND application_name = 'lapel'"
    assert len(query(postgres_url, sql)) <= DIRECTORY_CONNECTIONS + REPLICA_CONNECTIONS


def test_it_carries_on_after_the_server_is_killed(directory, postgres):
    store = directory.memory("ana").store
    store.put(turn("Before"))
    try:
        with pytest.raises(StoreError), store.transaction():
            store.put(turn("Lost"))
            postgres.kill()
        with pytest.raises(StoreError, match="server is running") as caught:
            store.put(turn("While it is down"))
        assert PASSWORD not in str(caught.value)
    finally:
        postgres.start()
    store.put(turn("After"))
    assert [record.text for record in directory.memory("ana").records()] == ["Before", "After"]


def test_several_may_start_at_once_and_a_newer_schema_is_refused(data, postgres_url):
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda _: Directory(data, database=postgres_url).close(), range(3)))
    query(postgres_url, f"UPDATE lapel.versions SET version = 99 WHERE name = '{ROWS}'")
    before = query(postgres_url, "SELECT * FROM lapel.versions")
    with pytest.raises(NewerVersionError, match="upgrade Lapel"):
        Directory(data, database=postgres_url)
    assert query(postgres_url, "SELECT * FROM lapel.versions") == before


def test_hub_keys_are_sealed_and_only_the_clouds_key_opens_them(
    directory, embedded, postgres_url, tmp_path
):
    grant = directory.hubs.pair(directory.invite("ana"), "here", 1)
    assert grant.key not in directory.database.value("SELECT key FROM hubs")
    with pytest.raises(LockedError, match="is missing"):
        Directory(tmp_path / "second", database=postgres_url)
    shutil.copy(embedded.data / "cloud.key", tmp_path / "second")
    with pytest.raises(LockedError, match="not the key of that database"):
        Directory(tmp_path / "second", database=postgres_url)


def test_a_folder_opens_only_the_way_it_was_used(directory, embedded, postgres_url):
    with pytest.raises(InputError, match="add --database"):
        Directory(directory.data)
    with pytest.raises(InputError, match="lapel cloud migrate"):
        Directory(embedded.data, database=postgres_url)


def test_what_is_missing_is_named_and_the_password_is_not(data, postgres, monkeypatch):
    url = postgres.fresh_url(superuser=False, pgvector=False)
    for bad, advice in {
        url: "CREATE EXTENSION vector",
        f"{url}x": "does not exist",
        url.replace(PASSWORD, f"{PASSWORD}x"): "authentication failed",
        url.replace("postgresql", "mysql"): "must look like",
        **{url.replace(PASSWORD, f"a{each}{PASSWORD}"): "must look like" for each in "@/%"},
    }.items():
        with pytest.raises((InputError, StoreError), match=advice) as caught:
            Directory(data, database=bad)
        assert PASSWORD not in str(caught.value) and "\n" not in str(caught.value)
    monkeypatch.setitem(sys.modules, "psycopg", None)
    for name in ("lapel.store.postgres", "lapel_cloud.storage.postgres"):
        monkeypatch.delitem(sys.modules, name)
    with pytest.raises(StoreError, match=r"pip install 'psycopg\[binary,pool\]"):
        Directory(data, database=url)


def test_off_loopback_the_url_must_say_whether_it_has_tls(monkeypatch):
    for name in ("PGHOST", "PGHOSTADDR", "PGSSLMODE"):
        monkeypatch.delenv(name, raising=False)
    for place in ("localhost/db", "[::1]/db", "/db", "/db?host=/run/postgresql"):
        Address(f"postgresql://{place}")
    for place in ("db.invalid/db", "localhost,db.invalid/db", "localhost/db?hostaddr=192.0.2.1"):
        with pytest.raises(InputError, match="sslmode=verify-full"):
            Address(f"postgresql://{place}")
    monkeypatch.setenv("PGHOST", "db.invalid")
    with pytest.raises(InputError, match="plain text"):
        Address("postgresql:///db")
    assert Address("postgresql:///db?sslmode=disable").options["sslmode"] == "disable"


def test_a_moved_cloud_is_the_same_to_its_hubs(data, memory, postgres, monkeypatch):
    url = postgres.fresh_url(superuser=False)
    with Directory(data) as old:
        token = old.add_account("ana")
        old.add_account("ben")
        session = old.redeem(old.login_link("ana", "").rpartition("/")[2])
        hub = DirectHub(memory, old, "ana")
        _, ladder, gone = memory.add(["Maria lives in Porto.", "The ladder is here.", "Oh no."])
        hub.sync(old)
        memory.forget(gone.id)
        hub.sync(old)
        old.memory("ana").edit(ladder.id, "The ladder is in the attic.")
        before = contents(old.memory("ana").store.database)
        with pytest.raises(StoreError, match="is running"):
            move.move(data, url)

    with pytest.raises(ZeroDivisionError):
        move.move(data, url, done=lambda name: 1 / 0)
    Directory(data).close()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        mark = move.mark_moved
        patch.setattr(move, "mark_moved", lambda data: (mark(data), 1 / 0))
        move.move(data, url)
    with pytest.raises(StoreError, match="not finished"):
        Directory(data, database=url)
    ran = CliRunner().invoke(command.app, ["--data", str(data), "--database", url, "--json"])
    assert json.loads(ran.stdout) == {"accounts": 2, "hubs": 1, "records": len(before["records"])}

    with Directory(data, database=url) as new:
        ana = new.by_token(token).memory
        assert contents(ana.store.database) == before
        assert new.by_session(session).name == "ana"
        assert ana.search("attics", method="bm25")[0].id == ladder.id
        oldest = "SELECT seq, id FROM changes ORDER BY seq LIMIT 1"
        untouched = ana.store.database.rows(oldest)
        (kettle,) = memory.add("The kettle is new.")
        hub.sync(new)
        assert "attic" in memory.get(ladder.id).text and ana.get(kettle.id)
        assert ana.store.database.rows(oldest) == untouched
    assert (data / "directory.db").exists()
    with pytest.raises(InputError, match="add --database"):
        Directory(data)
    with pytest.raises(InputError, match="already holds"):
        move.move(data, url)
    with pytest.raises(InputError, match="out of date"):
        move.move(data, postgres.fresh_url())
