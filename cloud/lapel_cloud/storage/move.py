"""Moving an embedded cloud to PostgreSQL, row for row, so that its hubs notice nothing."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from lapel import InputError, StoreError
from lapel.store.database import Database, Quantised, Row
from lapel.store.replica_copies import index_words
from lapel.store.sqlite import SqliteDatabase
from lapel_cloud.storage.folder import MOVED_NAME, STORE_NAME, FolderStorage, mark_moved, was_moved
from lapel_cloud.storage.postgres import HALF_MOVED, KEY_CHECK, PostgresStorage

_AT_ONCE = 250  # rows
_TARGETS_OWN_META = f"key IN ('{KEY_CHECK}', '{HALF_MOVED}')"

Convert = Callable[[dict[str, object]], dict[str, object]]


@dataclass(frozen=True, slots=True)
class Moved:
    accounts: int
    hubs: int
    records: int


def move(data: Path, url: str, done: Callable[[str], None] = lambda name: None) -> Moved:
    """Copy the cloud in `data` to the database at `url`, calling `done` with each account's name.

    Until the move is finished, only the embedded cloud can be opened.
    """
    if not (data / STORE_NAME).exists():
        raise InputError(f"{data} holds no embedded cloud to move: check --data")
    with (
        closing(FolderStorage(data, to_move=True)) as source,
        closing(PostgresStorage(data, url)) as target,
        target.cluster.moving(),
    ):
        source.refuse_if_lost()
        _begin(data, target)
        _copy(source.directory, target.directory, _sealing(target))
        records, stored = 0, source.accounts()
        accounts = source.directory.rows("SELECT id, name, key FROM accounts ORDER BY name")
        for id, name, key in accounts:
            if id in stored:
                with closing(source.replica(id, key)) as replica:
                    records += _copy_replica(replica, target.replica(id, key))
            done(name)
        hubs = _count(target.directory, "hubs")
        mark_moved(data)
        target.directory.run("DELETE FROM meta WHERE key = ?", HALF_MOVED)
    return Moved(len(accounts), hubs, records)


def _begin(data: Path, target: PostgresStorage) -> None:
    """Mark the target as half moved, and empty it.

    What an earlier try left is stale, since the embedded cloud may have run since.
    """
    directory = target.directory
    if not target.is_half_moved:
        if _count(directory, "accounts"):
            raise InputError("That database already holds accounts: give --database an empty one")
        if was_moved(data):
            raise InputError(
                f"The cloud in {data} has been used with PostgreSQL, so its files are out of date. "
                f"To move them all the same, remove {data / MOVED_NAME}"
            )
        directory.run("INSERT INTO meta (key, value) VALUES (?, 'yes')", HALF_MOVED)
    for account in target.accounts():
        target.erase(account)
    with directory.transaction():
        for table in directory.tables():
            directory.run(f"DELETE FROM {table} WHERE {_copied_rows(table)}")


def _copy_replica(source: SqliteDatabase, target: Database) -> int:
    _copy(source, target, _quantised)
    return index_words(source, target)


def _copy(source: SqliteDatabase, target: Database, convert: Convert) -> None:
    for table, columns in source.tables().items():
        slots = f"({', '.join('?' * len(columns))})"
        for rows in source.scan(f"SELECT {', '.join(columns)} FROM {table}", _AT_ONCE):
            target.run(
                f"INSERT INTO {table} ({', '.join(columns)}) "
                f"VALUES {', '.join([slots] * len(rows))}",
                *_values(columns, rows, convert),
            )
        if (wanted := _count(source, table)) != (found := _count(target, table)):
            raise StoreError(
                f"PostgreSQL has {found} of the {wanted} rows of {table}: stop whatever else uses "
                "that database, and run this again"
            )


def _values(columns: list[str], rows: list[Row], convert: Convert) -> Iterator[object]:
    for row in rows:
        yield from convert(dict(zip(columns, row, strict=True))).values()


def _sealing(target: PostgresStorage) -> Convert:
    def convert(row: dict[str, object]) -> dict[str, object]:
        key = row.get("key")
        return row | {"key": target.seal(key, str(row["id"]))} if isinstance(key, bytes) else row

    return convert


def _quantised(row: dict[str, object]) -> dict[str, object]:
    vector = row.get("vector")
    return row | {"vector": Quantised(vector)} if isinstance(vector, bytes) else row


def _copied_rows(table: str) -> str:
    return f"NOT {_TARGETS_OWN_META}" if table == "meta" else "TRUE"


def _count(database: Database, table: str) -> int:
    return int(database.value(f"SELECT count(*) FROM {table} WHERE {_copied_rows(table)}"))
