import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import pytest

from lapel import InputError, Kind, Memory, NewerVersionError, Record, StoreError, Turn
from lapel.settings import Settings
from lapel.store import HUB_SCHEMA, Store
from lapel.store.keys import KeyFile
from lapel.store.sqlite import SqliteDatabase
from lapel.types.kinds import CoreFact, Fact
from tests.forensics import files_under

KEY = bytes(range(32))
NOON = datetime(2026, 3, 14, 12, tzinfo=UTC)


def fact(text="Ana lives in Porto", **given):
    return Record(
        **{"kind": Kind.SEMANTIC, "fields": Fact("Ana", "home"), "at": NOON, **given}, text=text
    )


def test_a_record_comes_back_as_it_was_put(memory):
    kathmandu = timezone(timedelta(hours=5, minutes=45))
    record = fact(at=NOON.astimezone(kathmandu), valid_until=NOON + timedelta(days=1))
    memory.store.put(record)
    assert memory.get(record.id) == record
    assert memory.get(record.id).at.utcoffset() == kathmandu.utcoffset(None)


def test_a_store_of_the_first_format_opens_whole(home):
    key = KeyFile.for_home(home).load_or_create().database
    old = Store(SqliteDatabase(home / "memory.db", key, HUB_SCHEMA[:1]))
    old.listings.replace = lambda *_: None  # that format had none
    record = old.put(fact())
    old.database.close()
    with Memory.open(home) as memory:
        assert memory.store.database.version == len(HUB_SCHEMA)
        assert memory.records() == [record]
        assert [hit.id for hit in memory.search("Porto")] == [record.id]


def test_a_store_from_a_newer_version_is_refused_untouched(home):
    with Memory.open(home) as memory:
        memory.store.database.run(f"PRAGMA user_version = {len(HUB_SCHEMA) + 1}")
    before = files_under(home)
    with pytest.raises(NewerVersionError, match="upgrade Lapel"):
        Memory.open(home)
    assert files_under(home) == before


def test_migrations_run_in_order_and_a_failed_one_leaves_the_old_version(tmp_path):
    path, record = tmp_path / "store.db", fact()
    database = SqliteDatabase(path, KEY, HUB_SCHEMA)
    Store(database).put(record)
    database.close()
    step = tmp_path / "step.sql"

    step.write_text("CREATE TABLE extra (n);\nINSERT INTO nowhere VALUES (1);\n")
    with pytest.raises(StoreError):
        SqliteDatabase(path, KEY, [*HUB_SCHEMA, [step]])

    step.write_text("CREATE TABLE extra (n);\nINSERT INTO extra SELECT count(*) FROM records;\n")
    database = SqliteDatabase(path, KEY, [*HUB_SCHEMA, [step]])
    assert database.version == len(HUB_SCHEMA) + 1
    assert database.column("SELECT n FROM extra") == [1]
    assert Store(database).get(record.id) == record


def test_a_failed_transaction_leaves_no_record_index_or_outbox_entry(memory):
    with pytest.raises(ZeroDivisionError), memory.store.transaction():
        memory.store.put(fact())
        raise ZeroDivisionError
    assert memory.records() == []
    assert memory.search("Porto") == []
    assert memory.store.database.column("SELECT id FROM changes") == []


@pytest.mark.parametrize(
    "record", [fact(private=True), fact(kind=Kind.CORE, fields=CoreFact("me", "name"))]
)
def test_a_replica_has_no_place_for_what_stays_on_the_hub(tmp_path, record):
    with Memory.open_replica(tmp_path / "replica.db", KEY, Settings()) as replica:
        with pytest.raises(StoreError, match="no core, vault or private"):
            replica.store.put(record)
        assert "secrets" not in replica.store.database.column("SELECT name FROM sqlite_schema")


def test_pages_give_each_record_once_even_when_times_tie(memory):
    ids = {memory.store.put(fact(f"fact {n}")).id for n in range(7)}
    seen, cursor = [], None
    for _ in range(3):
        page = memory.page(limit=3, cursor=cursor)
        seen, cursor = seen + [record.id for record in page.items], page.next
    assert cursor is None
    assert sorted(seen) == sorted(ids)
    with pytest.raises(InputError, match="cursor"):
        memory.page(cursor="nonsense")


def test_threads_and_processes_write_to_one_new_folder_at_once(home):
    script = (
        "import sys, lapel\nwith lapel.Memory.open() as m: m.add(f'Process {sys.argv[1]} here')"
    )
    processes = [subprocess.Popen([sys.executable, "-c", script, name]) for name in "AB"]
    with Memory.open(home) as memory:
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda n: memory.add(Turn(f"Thread {n} here")), range(6)))
        assert [process.wait() for process in processes] == [0, 0]
        turns = [record for record in memory.records() if record.event_type == "utterance"]
        assert len(turns) == 8
        assert memory.store.jobs.backlog().waiting == 0


def test_no_file_holds_a_memory_in_plain_text(memory, home):
    memory.add("The spare tyre is behind the freezer")
    assert any(path.name.endswith("-wal") and data for path, data in files_under(home).items())
    assert not any(b"freezer" in data for data in files_under(home).values())
