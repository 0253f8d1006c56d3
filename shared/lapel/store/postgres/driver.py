"""The directory, or one account's rows, as a `Database`."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import psycopg

from lapel.errors import NotFoundError, StoreError
from lapel.store.database import Database, Row
from lapel.store.postgres.connections import Pool
from lapel.store.postgres.dialect import SqlStatement, as_stored, translate
from lapel.store.postgres.migrations import DIRECTORY, LOCKS, ROWS, VIEWS
from lapel.store.postgres.pipeline import Pipeline, failed
from lapel.store.postgres.postings import Postings

# Both settings end with the transaction, so no connection keeps an account.
_ENTER = b"SELECT set_config('search_path', $1, true), set_config('lapel.tenant', $2, true)"
_LOCK = f"SELECT pg_advisory_xact_lock({LOCKS}, $1::integer)".encode()
_SHARE = f"SELECT pg_advisory_xact_lock_shared({LOCKS}, $1::integer)".encode()
_EXISTS = f"SELECT 1 FROM {ROWS}.tenants WHERE tenant = $1".encode()
_COLUMNS = """
SELECT relname::text, attname::text FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
WHERE relnamespace = ?::text::regnamespace AND relkind IN ('r', 'v') AND attnum > 0
AND NOT attisdropped AND attname != 'tenant' AND relname NOT IN ('postings', 'lengths')
ORDER BY relname, attnum
"""


@dataclass(slots=True)
class _Transaction:
    pipeline: Pipeline
    statements: int = 0
    failure: StoreError | None = None


class _ThreadState(threading.local):
    transaction: _Transaction | None = None


class PostgresDatabase(Database):
    """Holds a connection only for one read or one transaction. Tenant 0 is the directory."""

    cosine_distance = "(vector <=> ?)"

    def __init__(
        self, pool: Pool, tenant: int, extensions: str, on_commit: Callable[[int], None]
    ) -> None:
        """`on_commit` is called after each transaction with the number of its statements."""
        self.keywords = Postings(self)
        self._pool, self._tenant, self._on_commit = pool, tenant, on_commit
        self._schema = VIEWS if tenant else DIRECTORY
        self._settings = (f"{self._schema}, {extensions}", str(tenant))
        self._lock = threading.Lock()  # so that threads do not each wait on a connection
        self._thread = _ThreadState()
        self._closed = False

    @property
    def path(self) -> Path:
        raise StoreError("A replica in PostgreSQL has no folder: do that on the hub")

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        statement = translate(sql, bool(self._tenant))
        if self._thread.transaction:
            return self._in_transaction(statement, parameters, wait=True)
        if statement.writes:
            with self._autocommit():
                return self._in_transaction(statement, parameters, wait=True)
        with self._pipeline() as pipeline:
            pipeline.send(statement.sql, statement.bind(parameters))
            return as_stored(pipeline.end())

    def run(self, sql: str, *parameters: object) -> None:
        self.run_many(sql, [parameters])

    def run_many(self, sql: str, rows: Iterable[Row]) -> None:
        statement = translate(sql, bool(self._tenant))
        with nullcontext() if self._thread.transaction else self._autocommit():
            for row in rows:
                self._in_transaction(statement, row, wait=False)

    @contextmanager
    def transaction(self, *, keep: bool = True) -> Iterator[None]:
        if self._thread.transaction:
            yield
            return
        with self._lock, self._locked(_LOCK, keep=keep):
            yield

    def tables(self) -> dict[str, list[str]]:
        tables: dict[str, list[str]] = {}
        for table, column in self.rows(_COLUMNS, self._schema):
            tables.setdefault(table, []).append(column)
        return tables

    def empty_log(self) -> bool:
        """Dead rows and the write-ahead log are the server's to clear."""
        return True

    def close(self) -> None:
        self._closed = True

    def _autocommit(self) -> AbstractContextManager[None]:
        """A transaction for one write outside any other. The directory's may run in parallel."""
        return self.transaction() if self._tenant else self._locked(_SHARE, keep=True)

    @contextmanager
    def _pipeline(self) -> Iterator[Pipeline]:
        """A leased connection, set to this tenant. The pool drops it unless `end` is called."""
        if self._closed:
            raise StoreError("The PostgreSQL database has been closed")
        with self._pool.lease() as connection:
            connection.statements.begin()
            connection.statements.send(_ENTER, self._settings)
            yield connection.statements

    @contextmanager
    def _locked(self, lock: bytes, *, keep: bool) -> Iterator[None]:
        with self._pipeline() as pipeline:
            pipeline.send(b"BEGIN")
            pipeline.send(lock, [self._tenant])
            if self._tenant:
                pipeline.send(_EXISTS, [self._tenant])
            if not pipeline.rows():
                raise NotFoundError("That account has just been deleted")
            transaction = self._thread.transaction = _Transaction(pipeline)
            ending = b"ROLLBACK"
            try:
                yield
                if transaction.failure:  # the caller caught the error and went on
                    raise transaction.failure
                ending = b"COMMIT" if keep else ending
            finally:
                self._thread.transaction = None
                if not transaction.failure:
                    pipeline.send(ending)
                    pipeline.end()
        self._on_commit(transaction.statements)

    def _in_transaction(
        self, statement: SqlStatement, parameters: Sequence[object], *, wait: bool
    ) -> list[Row]:
        transaction = self._thread.transaction
        assert transaction
        if transaction.failure:
            raise transaction.failure
        transaction.statements += 1
        try:
            transaction.pipeline.send(statement.sql, statement.bind(parameters))
            return as_stored(transaction.pipeline.rows()) if wait else []
        except (psycopg.Error, StoreError) as error:
            transaction.failure = error if isinstance(error, StoreError) else failed(error)
            raise transaction.failure from None
