import os
import shutil
from contextlib import closing

import pytest

from lapel import LapelError, LockedError, Memory, StoreError
from lapel.maintenance.backup.create import back_up
from lapel.maintenance.repair.btree import Trees
from lapel.maintenance.repair.check import examine
from lapel.maintenance.repair.pages import Pages
from lapel.maintenance.repair.repair import repair
from lapel.store import HUB_SCHEMA
from lapel.store.home import REPAIRING, unlock
from lapel.store.keys import KeyFile, Keys
from lapel.store.sqlite import SqliteDatabase
from lapel_edge.service.key_rotation import rekey
from tests.formats import packing, story
from tests.support import replicas
from tests.support.filled_hub import contents, fill, keys_of, lapel, opened
from tests.support.forensics import PAGE, files_under, hub_pages
from tests.support.kills import killed_copies


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    fill(path := tmp_path_factory.mktemp("model"), turns=120)
    return path


@pytest.fixture
def hub(model, home, monkeypatch):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={home / 'bus'}")
    return shutil.copytree(model, home)


def pages_of(hub, table):
    """Its root first."""
    key, path = keys_of(hub).database, hub / "memory.db"
    database = SqliteDatabase(path, key, HUB_SCHEMA)
    root = database.value("SELECT rootpage FROM sqlite_schema WHERE name = ?", table) or 1
    database.close()
    with Pages(path, key) as pages:
        return Trees(pages).claim(root)[0]


def spoil(hub, page, at=2000, size=1):
    with (hub / "memory.db").open("r+b") as file:
        place = (page - 1) * PAGE + at
        flipped = bytes(byte ^ 1 for byte in os.pread(file.fileno(), size, place))
        os.pwrite(file.fileno(), flipped, place)


def every_row(hub):
    with opened(hub) as (store, _):
        tables = set(store.database.tables()) - {"sketches"}
        return {table: set(store.database.rows(f"SELECT * FROM {table}")) for table in tables}


def doctor():
    return {check["name"]: (check["state"], check["detail"]) for check in lapel("doctor")}


HARMLESS = {
    "the salt": lambda hub: spoil(hub, 1, 0, 512),
    "the first page": lambda hub: spoil(hub, 1),
    "a page of the schema": lambda hub: spoil(hub, pages_of(hub, "sqlite_schema")[1]),
    "the page above the records": lambda hub: spoil(hub, pages_of(hub, "records")[0]),
    "the keyword index": lambda hub: spoil(hub, pages_of(hub, "words_data")[-1]),
    "an index of SQLite's": lambda hub: spoil(hub, pages_of(hub, "records_by_time")[0]),
}


@pytest.mark.parametrize("damage", HARMLESS)
def test_damage_that_hit_no_row_costs_none(hub, damage):
    rows = every_row(hub)
    HARMLESS[damage](hub)
    damaged = (hub / "memory.db").read_bytes()
    done = repair(hub, None)
    assert done.found and not (done.lost.records or done.lost.vault_values)
    assert every_row(hub) == rows
    assert (done.original / "memory.db").read_bytes() == damaged
    assert b"zeppelin" not in hub_pages(hub)


def test_a_lost_page_of_records_is_found_counted_and_gone_round(hub):
    before = contents(hub)
    spoil(hub, pages_of(hub, "records")[3])
    with pytest.raises(StoreError, match="is damaged: run `lapel doctor`"):
        lapel("list")
    state, detail = doctor()["store"]
    assert state == "failed" and "fail their check: 1 of" in detail and "--repair" in detail

    lost, after = lapel("doctor", "--repair")["lost"], contents(hub)
    gone = [record for record in before["records"] if record not in after["records"]]
    assert 0 < len(gone) == lost["records"] < 20 and lost["tables"] == ["records"]
    assert lost["since"] == gone[0].at.isoformat()
    assert {**after, "records": []} == {**before, "records": []}
    assert "Porto" in lapel("search", "where does my sister live")[0]["text"]
    checks = doctor()
    assert checks["store"][0] == "warning" and "keeps forgotten text" in checks["store"][1]
    assert checks["indexes"][0] == checks["vault"][0] == "ok"
    with pytest.raises(StoreError, match="only with the present keys"):
        rekey(hub, None)


@pytest.mark.parametrize("share", [0, 0.001, 0.85])
def test_a_file_that_was_cut_short_is_never_taken_for_a_new_one(hub, share):
    before, path = contents(hub)["records"], hub / "memory.db"
    os.truncate(path, int(path.stat().st_size * share))
    files = files_under(hub)
    with pytest.raises(LapelError, match="lapel doctor"):
        Memory.open(hub)
    assert doctor()["store"][0] == "failed"
    assert files_under(hub) == files
    done = repair(hub, None)
    assert "records" in done.lost.tables
    assert (done.original / "memory.db").read_bytes() == files[path]
    kept = {(record.id, record.text) for record in contents(hub)["records"]}
    assert kept < {(record.id, record.text) for record in before} and bool(kept) == (share > 0.5)


def test_what_was_only_in_the_log_is_kept(hub, tmp_path):
    root = pages_of(hub, "tombstones")[0]
    with opened(hub) as (store, _):
        last = store.put(replicas.turn("Said just before the power went"))
        crashed = shutil.copytree(hub, tmp_path / "crashed")
    spoil(crashed, root)
    assert repair(crashed, None).lost.tables == ["tombstones"]
    assert last in contents(crashed)["records"]


@pytest.mark.parametrize(
    ("index", "sql"),
    [
        ("keyword", "INSERT INTO words (words) VALUES ('delete-all')"),
        ("keyword", "INSERT INTO words (rowid, text) VALUES (9999, 'zeppelin')"),
        ("keyword", "UPDATE records SET text = replace(text, 'Remark', 'Saying') WHERE n = 20"),
        ("vector", "DELETE FROM sketches WHERE n = 1"),
        ("vector", "UPDATE sketches SET signs = zeroblob(48) WHERE n = 1"),
        ("graph", "UPDATE mentions SET entity = entity || 's'"),
        ("listing", "DELETE FROM listings"),
    ],
)
def test_an_index_that_disagrees_is_rebuilt_in_place(hub, index, sql):
    rows = every_row(hub)
    with opened(hub) as (store, keys):
        store.database.run(sql)
    rows["records"] = every_row(hub)["records"]
    (fault,) = examine(hub, keys).faults
    assert f"the {index} index" in fault
    assert repair(hub, None).original is None
    assert examine(hub, keys).faults == [] and every_row(hub) == rows
    assert b"zeppelin" not in hub_pages(hub)


def test_a_vault_value_that_does_not_open_is_named_and_can_be_given_again(hub):
    with opened(hub) as (store, _):
        id = store.database.value("UPDATE secrets SET sealed = randomblob(40) RETURNING id")
    assert doctor()["vault"][0] == "failed"
    assert repair(hub, None).lost.vault_values == [id]
    with Memory.open(hub) as memory:
        assert memory.vault.reveal(id) == "[lost]"
        memory.vault.correct(id, "48213")
    assert contents(hub)["values"] == ["48213"]


def test_a_wrong_or_missing_key_is_not_taken_for_damage(hub, tmp_path):
    (hub / "key").unlink()
    with pytest.raises(LockedError, match="is missing"):
        repair(hub, None)
    KeyFile(hub / "key").load_or_create()
    files = files_under(hub)
    with pytest.raises(LockedError, match="opens no part"):
        repair(hub, None)
    assert files_under(hub) == files


@pytest.mark.parametrize("table", ["records_by_time", "sqlite_schema"])
def test_a_damaged_store_of_the_first_release_is_salvaged_and_migrated(table, tmp_path):
    packing.unpack("hub3-replica2-directory3", tmp_path)
    home, passphrase = tmp_path / "hub", story.PASSPHRASE
    before = contents(shutil.copytree(home, tmp_path / "copy"), passphrase)["records"]
    key = keys_of(home, passphrase).database
    with closing(SqliteDatabase(home / "memory.db", key, {3: HUB_SCHEMA[3]})) as old:
        root = old.value("SELECT rootpage FROM sqlite_schema WHERE name = ?", table) or 1
    with Pages(home / "memory.db", key) as pages:
        last = Trees(pages).claim(root)[0][-1]
    spoil(home, last)
    assert repair(home, passphrase).lost.tables == []
    assert contents(home, passphrase)["records"] == before


def test_a_damaged_store_from_before_the_first_release_is_refused_untouched(hub):
    page = pages_of(hub, "records_by_time")[0]
    with opened(hub) as (store, _):
        store.database.run("PRAGMA user_version = 2")
    spoil(hub, page)
    damaged = (hub / "memory.db").read_bytes()
    with pytest.raises(StoreError, match="from before Lapel's first release"):
        repair(hub, None)
    assert (hub / "memory.db").read_bytes() == damaged


def test_sync_brings_back_what_was_lost_and_erases_nothing(home, tmp_path):
    KeyFile(home / "key").save(Keys.of(replicas.KEY * 3), None)
    cloud = replicas.Replica(tmp_path / "cloud.db")
    paired = replicas.Hub(home / "memory.db", cloud)
    for n in range(60):
        paired.put(replicas.turn(f"Remark {n}. " * 20))
    paired.sync()
    shared = cloud.shared()
    paired.close()
    spoil(home, pages_of(home, "records")[2])
    done = repair(home, None)
    assert done.paired and done.lost.records
    paired.restore((home / "memory.db").read_bytes())
    paired.sync()
    assert paired.shared() == cloud.shared() == shared


def test_a_kill_at_any_step_of_a_repair_loses_neither_copy(hub):
    records = contents(hub)["records"]
    spoil(hub, 1)
    damaged = (hub / "memory.db").read_bytes()
    copies = killed_copies("repair", hub)
    assert len(copies) > 6
    for copy in copies:
        assert damaged in [path.read_bytes() for path in copy.rglob("memory.db")]
        if examine(copy, unlock(copy, None)).faults:
            assert (copy / "memory.db").read_bytes() == damaged
        else:
            assert contents(copy)["records"] == records
        assert not (copy / REPAIRING).exists()


def test_the_ledger_brings_back_lost_erasures_and_private_phrases(home, tmp_path):
    with Memory.open(home) as memory:
        gone, _ = memory.add(["Look, a zeppelin.", "Park at the Marlow depot"])
        back_up(memory, tmp_path / "usb")
        memory.forget(gone.id)
        memory.make_private("Marlow depot")
    for page in [*pages_of(home, "tombstones"), *pages_of(home, "meta")]:
        spoil(home, page)
    assert {"tombstones", "meta"} <= {*repair(home, None).lost.tables}
    with Memory.open(home) as memory:
        assert memory.store.is_erased(gone.id)
        assert memory.add("The Marlow depot shuts at five")[0].private
