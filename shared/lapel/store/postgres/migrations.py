"""Creating and migrating the schemas, and the views that keep accounts apart."""

from dataclasses import dataclass
from pathlib import Path

import psycopg

from lapel.errors import NewerVersionError, StoreError
from lapel.store.database import Schema
from lapel.store.postgres.connections import Connection

DIRECTORY = "lapel_directory"
ROWS = "lapel_rows"
"""The tables that all replicas share."""
VIEWS = "lapel_replica"
"""A view of each, with the current account's rows. A replica's SQL can name nothing else.

Row-level security would not do: it does not hold for a superuser.
"""
LOCKS = 0x4C41504C
"""The first half of each advisory lock's key. The second is a tenant, or one of these."""
MIGRATING, MOVING, BACKING_UP = -1, -2, -3

_SQL = Path(__file__).parent
REPLICA_SCHEMA: Schema = {
    1: [_SQL / "replica.sql"],
    2: [_SQL / "spellings.sql", _SQL / "ancestry.sql"],
}

_VERSIONS = "lapel.versions"
_SHARED = f"""
SELECT relname::text FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
WHERE relnamespace = '{ROWS}'::regnamespace AND relkind = 'r' AND attname = 'tenant'
ORDER BY pg_class.oid
"""
_PGVECTOR = """
SELECT extnamespace::regnamespace::text, pg_type.oid FROM pg_extension
LEFT JOIN pg_type ON typnamespace = extnamespace AND typname = 'halfvec' WHERE extname = 'vector'
"""
# As a subquery, so that a plan does not depend on the account for which it was made.
_TENANT = "(SELECT current_setting('lapel.tenant')::integer)"


@dataclass(frozen=True, slots=True)
class Pgvector:
    schema: str
    halfvec: int
    """The type's OID."""


def migrate(connection: Connection, directory: Schema) -> Pgvector:
    """Create or migrate the schemas in one transaction. Other starting processes wait for it."""
    schemas = {DIRECTORY: directory, ROWS: REPLICA_SCHEMA}
    if connection.info.parameter_status("server_encoding") != "UTF8":
        raise StoreError("The PostgreSQL database must be created with ENCODING 'UTF8'")
    with connection.transaction():
        connection.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        connection.execute(f"SELECT pg_advisory_xact_lock({LOCKS}, {MIGRATING})")
        versions = _versions(connection, schemas)
        pgvector = _pgvector(connection)
        for name, schema in schemas.items():
            if versions.get(name, 0) < max(schema):
                _migrate_schema(connection, name, schema, versions.get(name, 0), pgvector)
    return pgvector


def shared_tables(connection: Connection) -> list[str]:
    """The tables that all replicas share, each after those that it refers to."""
    return [name for (name,) in connection.execute(_SHARED)]


def _versions(connection: Connection, schemas: dict[str, Schema]) -> dict[str, int]:
    if connection.execute("SELECT to_regclass($1)", [_VERSIONS]).fetchall() == [(None,)]:
        connection.execute("CREATE SCHEMA IF NOT EXISTS lapel")
        connection.execute(f"CREATE TABLE {_VERSIONS} (name text PRIMARY KEY, version integer)")
    versions: dict[str, int] = dict(connection.execute(f"SELECT * FROM {_VERSIONS}").fetchall())
    for name, version in versions.items():
        if version > (newest := max(schemas.get(name, [0]))):
            raise NewerVersionError(
                f"The PostgreSQL schema {name} has format {version}, and this Lapel reads up to "
                f"{newest}: upgrade Lapel"
            )
    return versions


def _pgvector(connection: Connection) -> Pgvector:
    if not connection.execute(_PGVECTOR).fetchall():
        try:
            connection.execute("CREATE EXTENSION vector")
        except psycopg.errors.InsufficientPrivilege:
            raise StoreError(
                "The PostgreSQL database lacks pgvector: "
                "have a superuser run `CREATE EXTENSION vector` in it"
            ) from None
        except (psycopg.errors.FeatureNotSupported, psycopg.errors.UndefinedFile):
            major = connection.info.server_version // 10_000
            raise StoreError(
                "The PostgreSQL server lacks pgvector: install it there, as with "
                f"`apt install postgresql-{major}-pgvector`"
            ) from None
    ((schema, halfvec),) = connection.execute(_PGVECTOR).fetchall()
    if halfvec is None:
        raise StoreError(
            "Lapel needs pgvector 0.7 or later: install it and run `ALTER EXTENSION vector UPDATE`"
        )
    return Pgvector(schema, halfvec)


def _migrate_schema(
    connection: Connection, name: str, schema: Schema, version: int, pgvector: Pgvector
) -> None:
    connection.execute(f"CREATE SCHEMA IF NOT EXISTS {name}")
    connection.execute(f"SET LOCAL search_path = {name}, {pgvector.schema}")
    if name == ROWS:
        connection.execute(f"DROP SCHEMA IF EXISTS {VIEWS} CASCADE")
    for step in range(version + 1, max(schema) + 1):
        for file in schema[step]:
            connection.execute(file.read_bytes())
    if name == ROWS:
        _make_views(connection)
    connection.execute(
        f"INSERT INTO {_VERSIONS} VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET version = $2",
        [name, max(schema)],
    )


def _make_views(connection: Connection) -> None:
    connection.execute(f"CREATE SCHEMA {VIEWS}")
    for table in shared_tables(connection):
        if table != "tenants":
            connection.execute(
                f"CREATE VIEW {VIEWS}.{table} AS SELECT * FROM {table} WHERE tenant = {_TENANT} "
                "WITH CHECK OPTION"
            )
            # The planner must not take an account to be small, and read all of it for one row.
            connection.execute(f"ALTER TABLE {table} ALTER tenant SET (n_distinct = 1)")
    # In SQLite a vector is a blob, with one byte for each dimension.
    connection.execute(
        f"CREATE FUNCTION {VIEWS}.length(halfvec) RETURNS integer IMMUTABLE RETURN vector_dims($1)"
    )
