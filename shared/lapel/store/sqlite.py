"""A SQLCipher file: opening it, migrating it, and one transaction at a time."""

import fcntl
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlcipher3
import sqlite_vec

from lapel.errors import DamagedError, LockedError, NewerVersionError, StoreError
from lapel.store.database import WAIT_SECONDS, Database, Row, Schema
from lapel.store.fts import Fts
from lapel.system.files import sync_name

PAGE_BYTES = 4096

_CACHE_KIB = 64 * 1024  # a page that is not cached has to be decrypted again
_ADVICE = "keep a copy of it, and restore a backup"
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_ERRORS = (sqlcipher3.Error, MemoryError)  # SQLCipher raises MemoryError for a bad first page
_COLUMNS = """
SELECT tables.name, columns.name
FROM sqlite_schema AS tables, pragma_table_info(tables.name) AS columns
WHERE tables.type = 'table' AND tables.name NOT GLOB 'sqlite_*' AND tables.name NOT GLOB 'words*'
ORDER BY tables.rowid, cid
"""


class SqliteDatabase(Database):
    """Threads share one connection and take turns; processes rely on SQLite's own locks."""

    cosine_distance = "vec_distance_cosine(vec_int8(vector), vec_int8(?))"

    def __init__(self, path: Path, key: bytes, schema: Schema, if_damaged: str = _ADVICE) -> None:
        self.keywords = Fts(self)
        self.on_close: Callable[[], object] = lambda: None
        self._if_damaged = if_damaged
        self._path, self._key, self._schema = path, key, schema
        self._lock = threading.RLock()
        self._resting = False
        self._is_log_name_synced = False
        try:
            if not path.exists():
                path.touch(mode=0o600)
        except OSError as error:
            raise StoreError(f"Cannot open the store {path}: {error}") from None
        self._connect()

    @property
    def path(self) -> Path:
        return self._path

    @property
    def version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        try:
            with self._lock:
                if self._resting:
                    self._wake()
                rows: list[Row] = self._connection.execute(sql, parameters).fetchall()
        except _ERRORS as error:
            raise self._unusable(error) from error
        return rows

    def run_many(self, sql: str, rows: Iterable[Row]) -> None:
        try:
            with self._lock:
                if self._resting:
                    self._wake()
                self._connection.executemany(sql, rows)
        except _ERRORS as error:
            raise self._unusable(error) from error

    def scan(self, sql: str, at_once: int) -> Iterator[list[Row]]:
        """The rows in batches, for a table that may not fit in memory."""
        try:
            with self._lock:
                cursor = self._connection.execute(sql)
                while rows := cursor.fetchmany(at_once):
                    yield rows
        except _ERRORS as error:
            raise self._unusable(error) from error

    @contextmanager
    def transaction(self, *, keep: bool = True) -> Iterator[None]:
        with self._lock:
            if self._in_transaction:
                yield
                return
            self.run("BEGIN IMMEDIATE")
            try:
                yield
                if keep:
                    self._sync_log_name()
                    self.run("COMMIT")
            finally:
                if self._in_transaction:
                    self.run("ROLLBACK")

    def tables(self) -> dict[str, list[str]]:
        tables: dict[str, list[str]] = {}
        for table, column in self.rows(_COLUMNS):
            tables.setdefault(table, []).append(column)
        return tables

    def copy_to(self, path: Path, key: bytes) -> None:
        """Page by page, into a new file under another key."""
        path.touch(mode=0o600, exist_ok=False)
        try:
            with self._lock, closing(sqlcipher3.connect(path)) as copy:
                copy.execute(_key_pragma(key))
                self._connection.backup(copy)
        except _ERRORS as error:
            raise self._unusable(error) from error

    def empty_log(self) -> bool:
        """Checkpoint and truncate the log. False if a reader still needs its old pages."""
        with self._lock:
            # Writers wait as long as this does, and a backup may read for minutes.
            self.run(f"PRAGMA busy_timeout = {0 if _is_being_copied(self._path) else 5000}")
            try:
                return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                self.run(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000}")

    def rest(self) -> None:
        with self._lock:
            if self._open and not self._in_transaction:
                self._disconnect()
                self._resting = True

    def close(self) -> None:
        with self._lock:
            self._disconnect()
            self.on_close()

    def _sync_log_name(self) -> None:
        """SQLite syncs the folder of a new log too, but ignores a failure, and commits anyway."""
        if not self._is_log_name_synced:
            try:
                sync_name(self._path)
            except OSError as error:
                reason = error.strerror
                raise StoreError(f"The store {self._path} cannot be used: {reason}") from None
            self._is_log_name_synced = True

    def _disconnect(self) -> None:
        self._connection.close()
        self._open = self._resting = False

    @property
    def _in_transaction(self) -> bool:
        return self._open and bool(self._connection.in_transaction)

    def _connect(self) -> None:
        try:
            self._connection = sqlcipher3.connect(
                f"{self._path.absolute().as_uri()}?mode=rw",  # waking must not undo a deletion
                uri=True,
                timeout=WAIT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
        except sqlcipher3.Error as error:
            raise StoreError(f"Cannot open the store {self._path}: {error}") from None
        self._open, self._resting, self._is_log_name_synced = True, False, False
        try:
            self._unlock(self._key)
            self._configure()
            self._migrate()
        except BaseException:
            self._disconnect()
            raise

    def _wake(self) -> None:
        try:
            self._connect()
        finally:
            self._resting = not self._open

    def _unusable(self, error: Exception) -> StoreError:
        if getattr(error, "sqlite_errorname", "").startswith(_DAMAGE):
            return DamagedError(f"The store {self.path} is damaged: {self._if_damaged}")
        return StoreError(f"The store {self.path} cannot be used: {error}")

    def _unlock(self, key: bytes) -> None:
        """Check the key and the version. It only reads, so a refused store stays as it was."""
        self.run("PRAGMA cipher_log_level = NONE")
        self.run(_key_pragma(key))
        try:
            version = self.version
        except StoreError as error:
            if isinstance(error.__cause__, sqlcipher3.OperationalError):
                raise
            raise LockedError(
                f"The key does not open {self.path}: it is another store's key, "
                f"or the store is damaged. Put the right key back, or else {self._if_damaged}"
            ) from None
        check_version(self.path, version, self._schema)

    def _configure(self) -> None:
        self._connection.enable_load_extension(True)
        sqlite_vec.load(self._connection)
        self._connection.enable_load_extension(False)
        for pragma in (
            "journal_mode = WAL",
            "synchronous = FULL",
            "secure_delete = ON",
            "foreign_keys = ON",
            "temp_store = MEMORY",  # temporary files would not be encrypted
            f"cache_size = -{_CACHE_KIB}",
        ):
            self.run(f"PRAGMA {pragma}")

    def _migrate(self) -> None:
        for version, files in self._schema.items():
            if self.version >= version:
                continue
            with self.transaction():
                if self.version < version:  # another process may have got here first
                    for statement in _statements(files):
                        self.run(statement)
                    self.run(f"PRAGMA user_version = {version}")


def check_version(path: Path, version: int, schema: Schema) -> None:
    """Refuse a file that the schema cannot migrate. Version 0 is that of an empty one."""
    oldest, newest = min(schema, default=0), max(schema, default=0)
    if version > newest:
        raise NewerVersionError(
            f"{path} has format {version}, and this Lapel reads up to {newest}: upgrade Lapel"
        )
    if 0 < version < oldest:
        raise StoreError(
            f"{path} has format {version}, from before Lapel's first release: "
            f"open it once with that release, which migrates it to format {oldest}"
        )


def _key_pragma(key: bytes) -> str:
    return f"PRAGMA key = \"x'{key.hex()}'\""


def _statements(files: Iterable[Path]) -> Iterator[str]:
    """The files' statements one by one, since `executescript` would commit the open transaction."""
    for file in files:
        statement = ""
        for line in file.read_text("utf-8").splitlines(keepends=True):
            statement += line
            if sqlcipher3.complete_statement(statement):
                yield statement
                statement = ""


@contextmanager
def being_copied(path: Path) -> Iterator[None]:
    """Tells `empty_log`, in any process, that a reader of this file is not worth waiting for."""
    marker = path.with_suffix(".copying")
    marker.touch(mode=0o600)
    try:
        with marker.open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
    finally:
        marker.unlink(missing_ok=True)


def _is_being_copied(path: Path) -> bool:
    try:
        with path.with_suffix(".copying").open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
