"""One PostgreSQL database, which holds a cloud's directory and all its replicas."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg

from lapel.errors import StoreError
from lapel.store.database import WAIT_SECONDS, Database, Schema
from lapel.store.postgres import dialect, migrations
from lapel.store.postgres.connections import Address, Connection, Pool
from lapel.store.postgres.driver import PostgresDatabase
from lapel.store.postgres.migrations import DIRECTORY, LOCKS, MOVING, ROWS
from lapel.store.postgres.pipeline import failed

# Two pools: a replica's transaction may read the directory, and would wait for ever if replicas had
# taken every connection.
DIRECTORY_CONNECTIONS = 3
REPLICA_CONNECTIONS = 6

_SESSION = f"""
SET default_transaction_isolation = 'read committed';
SET lock_timeout = '{WAIT_SECONDS}s';
SET idle_in_transaction_session_timeout = '5min';  -- a frozen process lets go of its account
SET tcp_keepalives_idle = 20;  -- as does a machine that has vanished
SET tcp_keepalives_interval = 5;
SET tcp_keepalives_count = 4;
SET default_statistics_target = 10;
-- Each statement is planned once, as SQLite plans it: by its indexes, however small the table.
SET plan_cache_mode = force_generic_plan;
SET enable_seqscan = off;
SET enable_mergejoin = off;
SET enable_hashjoin = off;
SET jit = off;
SET max_parallel_workers_per_gather = 0;
"""
_BETWEEN_CHECKS = 1000  # statements
_OUTGROWN = f"""
SELECT oid::regclass::text FROM pg_class
WHERE relnamespace IN ('{ROWS}'::regnamespace, '{DIRECTORY}'::regnamespace) AND relkind = 'r'
AND pg_relation_size(oid) > (2 * relpages + 2) * 8192::bigint
"""
# The constants allow for a record's rows in other tables and indexes, and a posting for each word.
_SIZE = """
SELECT (SELECT coalesce(sum(2000 + 20 * octet_length(text) + octet_length(fields)), 0) FROM records)
    + (SELECT coalesce(sum(200 + coalesce(octet_length(text_before), 0)), 0) FROM history)
    + (SELECT coalesce(sum(octet_length(image)), 0) FROM thumbnails)
    + (SELECT coalesce(sum(octet_length(sealed)), 0) FROM parts)
    + (SELECT 300 * count(*) FROM tombstones)
"""


class Cluster:
    def __init__(self, url: str, directory: Schema) -> None:
        """Connects, and creates or migrates the schemas."""
        self._address = Address(url)
        with self._connected() as connection:
            self._pgvector = migrations.migrate(connection, directory)
        self._directory_pool = Pool(self._address, DIRECTORY_CONNECTIONS, self._configure)
        self._replica_pool = Pool(self._address, REPLICA_CONNECTIONS, self._configure)
        self._statements = 0
        self._analysing = threading.Lock()
        self.directory = self._database(self._directory_pool, 0)

    def close(self) -> None:
        self._replica_pool.close()
        self._directory_pool.close()

    def replica(self, account: str) -> Database:
        """The account's replica, which is created empty on first use."""
        while (tenant := self._tenant(account)) is None:
            # The number is random. With a counter, a restored database could give out one that a
            # running process still uses for another account.
            self.directory.run(
                f"INSERT INTO {ROWS}.tenants (tenant, account) VALUES (?, ?) "
                "ON CONFLICT DO NOTHING",
                *(1 + secrets.randbelow(2**31 - 1), account),
            )
        return self._database(self._replica_pool, tenant)

    def accounts(self) -> list[str]:
        """Those that have a replica."""
        return self.directory.column(f"SELECT account FROM {ROWS}.tenants")

    def size(self, account: str) -> int:
        """An estimate of its share of the tables and indexes, in bytes. It reads every record."""
        tenant = self._tenant(account)
        return int(self._database(self._replica_pool, tenant).value(_SIZE)) if tenant else 0

    def erase(self, account: str) -> None:
        """Delete the account's rows, after its running transaction. Any later transaction fails."""
        if (tenant := self._tenant(account)) is None:
            return
        with self._connected() as connection:
            tables = [f"{ROWS}.{table}" for table in migrations.shared_tables(connection)]
            with connection.transaction():
                connection.execute(f"SELECT pg_advisory_xact_lock({LOCKS}, {tenant})")
                for table in reversed(tables):
                    connection.execute(f"DELETE FROM {table} WHERE tenant = {tenant}")

    @contextmanager
    def moving(self) -> Iterator[None]:
        """Held while a cloud is being moved in."""
        with self._connected() as connection:
            locked = connection.execute(f"SELECT pg_try_advisory_lock({LOCKS}, {MOVING})")
            if locked.fetchall() != [(True,)]:
                raise StoreError("Another `lapel cloud migrate` is filling that database")
            yield

    def _tenant(self, account: str) -> int | None:
        sql = f"SELECT tenant FROM {ROWS}.tenants WHERE account = ?"
        tenant: int | None = self.directory.value(sql, account)
        return tenant

    def _database(self, pool: Pool, tenant: int) -> Database:
        return PostgresDatabase(pool, tenant, self._pgvector.schema, self._analyse_grown_tables)

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        try:
            with self._address.connect() as connection:
                yield connection
        except psycopg.Error as error:
            raise failed(error) from None

    def _configure(self, connection: Connection) -> None:
        connection.execute(_SESSION)
        # A hub dequeues a change once it is acknowledged, so each commit must reach the disk.
        connection.execute(
            "SELECT set_config('synchronous_commit', 'on', false) "
            "WHERE current_setting('synchronous_commit') = 'off'"
        )
        dialect.adapt(connection, self._pgvector.halfvec)

    def _analyse_grown_tables(self, statements: int) -> None:
        """Every so many statements, run ANALYZE on the tables that have doubled in size.

        A plan made for an empty table may read a full one, and autovacuum is a minute away.
        """
        self._statements += statements
        if self._statements < _BETWEEN_CHECKS or not self._analysing.acquire(blocking=False):
            return
        self._statements = 0
        try:
            # The caller's work is committed, so it must not hear of a failure here.
            with suppress(StoreError), self._directory_pool.lease() as connection:
                for (table,) in connection.execute(_OUTGROWN).fetchall():
                    connection.execute(f"ANALYZE (SKIP_LOCKED) {table}")
        finally:
            self._analysing.release()
