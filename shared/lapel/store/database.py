"""A SQLCipher file: opening it, migrating it, and one transaction at a time."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlcipher3
import sqlite_vec

from lapel.errors import LockedError, NewerVersionError, StoreError

Row = tuple[Any, ...]
Schema = Sequence[Sequence[Path]]
"""For each version from 1 on, the SQL files that lead to it from the version before."""

_WAIT_SECONDS = 60
_CACHE_KIB = 64 * 1024  # a page that is not cached has to be decrypted again


class Database:
    """Threads share one connection and take turns; processes rely on SQLite's own locks."""

    def __init__(self, path: Path, key: bytes, schema: Schema) -> None:
        self.path = path
        self._turn = threading.RLock()
        try:
            if not path.exists():
                path.touch(mode=0o600)
            self._connection = sqlcipher3.connect(
                str(path), timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
        except (OSError, sqlcipher3.Error) as error:
            raise StoreError(f"Cannot open the store {path}: {error}") from None
        try:
            self._unlock(key, len(schema))
            self._configure()
            self._migrate(schema)
        except BaseException:
            self._connection.close()
            raise

    def close(self) -> None:
        with self._turn:
            self._connection.close()

    @property
    def version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        try:
            with self._turn:
                rows: list[Row] = self._connection.execute(sql, parameters).fetchall()
        except sqlcipher3.Error as error:
            raise self._unusable(error) from error
        return rows

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *parameters)]

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        return next(iter(self.column(sql, *parameters)), None)

    def run(self, sql: str, *parameters: object) -> None:
        self.rows(sql, *parameters)

    def run_many(self, sql: str, rows: Iterable[Row]) -> None:
        try:
            with self._turn:
                self._connection.executemany(sql, rows)
        except sqlcipher3.Error as error:
            raise self._unusable(error) from error

    @contextmanager
    def transaction(self, *, keep: bool = True) -> Iterator[None]:
        """All or nothing, and durable on return. An inner transaction joins the outer one.

        With `keep=False` it is rolled back, which shows what a change would do.
        """
        with self._turn:
            if self._connection.in_transaction:
                yield
                return
            self.run("BEGIN IMMEDIATE")
            try:
                yield
                if keep:
                    self.run("COMMIT")
            finally:
                if self._connection.in_transaction:
                    self.run("ROLLBACK")

    def empty_log(self) -> bool:
        """Drop the write-ahead log's old copies of pages. False if a reader still needs them."""
        with self._turn:
            self.run("PRAGMA busy_timeout = 5000")
            try:
                return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                self.run(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")

    def _unusable(self, error: Exception) -> StoreError:
        return StoreError(f"The store {self.path} cannot be used: {error}")

    def _unlock(self, key: bytes, newest: int) -> None:
        """Only reads, so that a store which is refused stays exactly as it was."""
        self.run("PRAGMA cipher_log_level = NONE")
        self.run(f"PRAGMA key = \"x'{key.hex()}'\"")
        try:
            version = self.version
        except StoreError as error:
            if isinstance(error.__cause__, sqlcipher3.OperationalError):
                raise
            raise LockedError(
                f"The key does not open {self.path}: it is another store's key, "
                "or the store is damaged"
            ) from None
        if version > newest:
            raise NewerVersionError(
                f"{self.path} has format {version}, and this Lapel reads up to {newest}: "
                "upgrade Lapel"
            )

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

    def _migrate(self, schema: Schema) -> None:
        while self.version < len(schema):
            with self.transaction():
                version = self.version  # another process may have got here first
                if version < len(schema):
                    for statement in _statements(schema[version]):
                        self.run(statement)
                    self.run(f"PRAGMA user_version = {version + 1}")


def _statements(files: Iterable[Path]) -> Iterator[str]:
    """One by one, because `executescript` would commit the transaction around them."""
    for file in files:
        statement = ""
        for line in file.read_text("utf-8").splitlines(keepends=True):
            statement += line
            if sqlcipher3.complete_statement(statement):
                yield statement
                statement = ""
