"""Records saved from a damaged store by Lapel's page reader, and by asking SQLite for each.

Run it as `python -m benchmarks.salvage`.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import sqlcipher3

from lapel.maintenance.repair.btree import Trees
from lapel.maintenance.repair.pages import Pages
from lapel.maintenance.repair.salvage import salvage
from lapel.store import HUB_SCHEMA, Store
from lapel.store.sqlite import PAGE_BYTES, SqliteDatabase
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import Record

TURNS = 10_000
KEY = bytes(range(32))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        whole, damaged = Path(scratch, "whole.db"), Path(scratch, "damaged.db")
        root = _fill(whole)
        print(f"{TURNS:,} turns in {whole.stat().st_size // PAGE_BYTES:,} pages")
        print("| Damage | Page reader | SQLite |\n|---|---|---|")
        for name in _each_damage(whole, damaged, root):
            print(f"| {name} | {_by_pages(damaged):,} | {_by_sqlite(damaged):,} |")


def _fill(path: Path) -> int:
    """Returns the root page of the records."""
    start, fields = datetime(2026, 3, 9, tzinfo=UTC), Episode(EventType.UTTERANCE)
    vector = np.full(384, 384**-0.5, np.float32)
    with closing(SqliteDatabase(path, KEY, HUB_SCHEMA)) as database, database.transaction():
        store = Store(database)
        for n in range(TURNS):
            text, at = f"Remark {n}. " + "And so on. " * 9, start + timedelta(minutes=n)
            store.put(Record(kind=Kind.EPISODIC, fields=fields, text=text, at=at), vector=vector)
        return int(database.value("SELECT rootpage FROM sqlite_schema WHERE name = 'records'"))


def _each_damage(whole: Path, damaged: Path, root: int) -> Iterator[str]:
    """Makes `damaged` anew before it yields each name."""
    with Pages(whole, KEY) as pages:
        schema, records = (Trees(pages).claim(each)[0] for each in (1, root))
    for name, page in {
        "A torn page of records": records[-2],
        "An inner page of the records": records[1],
        "The root page of the records": root,
        "A page of the schema": schema[1],
        "The first page": 1,
    }.items():
        shutil.copy(whole, damaged)
        with damaged.open("r+b") as file:
            file.seek(page * PAGE_BYTES - PAGE_BYTES // 2)
            file.write(bytes(PAGE_BYTES // 2))
        yield name
    for percent in (99, 70):
        shutil.copy(whole, damaged)
        os.truncate(damaged, whole.stat().st_size * percent // 100)
        yield f"Cut to {percent}% of its length"


def _by_pages(damaged: Path) -> int:
    with (
        tempfile.TemporaryDirectory() as scratch,
        Pages(damaged, KEY) as pages,
        closing(SqliteDatabase(Path(scratch, "new.db"), KEY, HUB_SCHEMA)) as new,
    ):
        salvage(pages, new)
        return int(new.value("SELECT count(*) FROM records"))


def _by_sqlite(damaged: Path) -> int:
    """Row by row, on a new connection after each error. No copy by ranges can save more."""
    saved, connection = 0, _connect(damaged)
    for n in range(1, TURNS + 1):
        try:
            saved += len(connection.execute("SELECT * FROM records WHERE n = ?", [n]).fetchall())
        except (sqlcipher3.Error, MemoryError):
            connection.close()
            connection = _connect(damaged)
    connection.close()
    return saved


def _connect(path: Path) -> sqlcipher3.Connection:
    connection = sqlcipher3.connect(path)
    connection.execute("PRAGMA cipher_log_level = NONE")
    connection.execute(f"PRAGMA key = \"x'{KEY.hex()}'\"")
    connection.execute("PRAGMA writable_schema = ON")  # or a short file or bad schema is refused
    return connection


if __name__ == "__main__":
    main()
