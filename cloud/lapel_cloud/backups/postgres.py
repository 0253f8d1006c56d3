"""A cloud in PostgreSQL, copied into the files of an embedded one, all as of one moment."""

import shutil
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg

from lapel.maintenance.backup.archive import pieces_of, writing_in
from lapel.maintenance.backup.snapshot import refuse_if_stopping
from lapel.store.database import Row
from lapel.store.postgres import dialect
from lapel.store.postgres.connections import Address, Connection
from lapel.store.postgres.migrations import BACKING_UP, DIRECTORY, LOCKS, ROWS
from lapel.store.postgres.pipeline import failed
from lapel.store.replica_copies import index_words, replica_file, resume_numbering
from lapel.store.sqlite import SqliteDatabase
from lapel_cloud.backups.contents import Stream, replica_name
from lapel_cloud.storage import Sealer
from lapel_cloud.storage.folder import SCHEMA, STORE_NAME
from lapel_cloud.storage.postgres import KEY_CHECK

_AT_ONCE = 100  # rows
_WITH_SEALED_KEYS = ("accounts", "hubs")
_HALFVEC = "SELECT oid FROM pg_type WHERE typname = 'halfvec'"
_REPLICAS = f"""
SELECT id, key, tenant FROM {DIRECTORY}.accounts JOIN {ROWS}.tenants ON account = id ORDER BY id
"""


def postgres_streams(
    url: str, sealer: Sealer, key: bytes, scratch: Path, stopping: Callable[[], bool]
) -> Generator[Stream, None, None]:
    """Yield the cloud's files, building one at a time, encrypted, in the folder `scratch`.

    `key` encrypts the directory's file.
    """
    with _snapshot(url) as source:
        for id, sealed, tenant in source.execute(_REPLICAS).fetchall():
            with _fresh_file(scratch) as file:
                with closing(replica_file(file, sealer.unseal(sealed, id))) as to:
                    _copy_replica(source, tenant, to, stopping)
                yield replica_name(id), pieces_of(file)
        with _fresh_file(scratch) as file:
            with closing(SqliteDatabase(file, key, SCHEMA)) as to:
                _copy_directory(source, sealer, to)
            yield STORE_NAME, pieces_of(file)


@contextmanager
def backup_lock(url: str) -> Iterator[bool]:
    """Whether this process got it. The server lets go of it if the process dies."""
    try:
        with Address(url).connect() as connection:
            connection.execute("SET idle_session_timeout = 0")
            locked = connection.execute(f"SELECT pg_try_advisory_lock({LOCKS}, {BACKING_UP})")
            yield locked.fetchall() == [(True,)]
    except psycopg.Error as error:
        raise failed(error) from None


def _copy_directory(source: Connection, sealer: Sealer, target: SqliteDatabase) -> None:
    _copy(source, DIRECTORY, "TRUE", target)
    with target.transaction():
        target.run("DELETE FROM meta WHERE key = ?", KEY_CHECK)
        for table in _WITH_SEALED_KEYS:
            for id, sealed in target.rows(f"SELECT id, key FROM {table}"):
                key = sealer.unseal(sealed, id)
                target.run(f"UPDATE {table} SET key = ? WHERE id = ?", key, id)


def _copy_replica(
    source: Connection, tenant: int, target: SqliteDatabase, stopping: Callable[[], bool]
) -> None:
    _copy(source, ROWS, f"tenant = {tenant}", target, stopping)
    index_words(target, target)
    resume_numbering(target)


def _copy(
    source: Connection,
    schema: str,
    condition: str,
    target: SqliteDatabase,
    stopping: Callable[[], bool] = lambda: False,
) -> None:
    for table, columns in target.tables().items():
        names, slots = ", ".join(columns), ", ".join("?" * len(columns))
        for rows in _batches(source, f"SELECT {names} FROM {schema}.{table} WHERE {condition}"):
            refuse_if_stopping(stopping)
            with target.transaction():
                target.run_many(f"INSERT INTO {table} ({names}) VALUES ({slots})", rows)


def _batches(source: Connection, sql: str) -> Iterator[list[Row]]:
    with source.cursor("backup", binary=True) as cursor:  # named, so the server holds the rows
        cursor.execute(sql)
        while rows := cursor.fetchmany(_AT_ONCE):
            yield dialect.as_stored(rows)


@contextmanager
def _snapshot(url: str) -> Iterator[Connection]:
    """A connection in a read-only snapshot transaction, which blocks no writer."""
    try:
        with Address(url).connect() as connection, connection.transaction():
            connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            # The transaction is idle for as long as an account takes to index and to encrypt.
            connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            ((halfvec,),) = connection.execute(_HALFVEC).fetchall()
            dialect.adapt(connection, halfvec)
            yield connection
    except psycopg.Error as error:
        raise failed(error) from None


@contextmanager
def _fresh_file(scratch: Path) -> Iterator[Path]:
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        with writing_in(scratch.parent):
            scratch.mkdir(mode=0o700)
        yield scratch / "copy.db"
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
