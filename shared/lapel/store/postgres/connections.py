"""Reaching the server, with errors that show neither the password nor any memory."""

import logging
import os
import select
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from lapel.errors import InputError, StoreError
from lapel.store.database import WAIT_SECONDS, Row
from lapel.store.postgres.pipeline import Pipeline, failed
from lapel.system.loopback import is_loopback

_POOL_TIMEOUT = 1.0  # seconds; after that, a direct connection finds out what is wrong
_DEFAULTS = {
    "application_name": "lapel",
    "connect_timeout": 10,
    # So that a server which has vanished is noticed.
    "keepalives_idle": 20,
    "keepalives_interval": 5,
    "keepalives_count": 4,
    "tcp_user_timeout": WAIT_SECONDS * 1000,
}
_BAD_URL = (
    "--database must look like postgresql://user:password@host:5432/name, "
    "with any @ : / ? or % in the password written as %40 %3A %2F %3F or %25"
)
_PLAIN_TEXT = (
    "Memories could cross the network to PostgreSQL in plain text: add ?sslmode=verify-full to "
    "--database, or ?sslmode=disable if a private network protects it"
)

# Its warnings repeat the server's errors in full, which may quote a row.
logging.getLogger("psycopg").setLevel(logging.ERROR)


class Connection(psycopg.Connection[Row]):
    @cached_property
    def statements(self) -> Pipeline:
        return Pipeline(self)


class Address:
    def __init__(self, url: str) -> None:
        scheme, _, rest = url.partition("://")
        # With a stray @ or /, a piece of the password would be taken for a name, and be shown.
        stray = "@" in rest.partition("?")[0].partition("/")[2] or "@" in rest.partition("@")[2]
        if scheme not in ("postgresql", "postgres") or stray:
            raise InputError(_BAD_URL)
        try:
            given = conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):
            raise InputError(_BAD_URL) from None
        # libpq's default falls back to plain text without a word.
        if not (_setting(given, "sslmode") or _is_on_this_machine(given)):
            raise InputError(_PLAIN_TEXT)
        self.options: dict[str, Any] = {
            **_DEFAULTS,
            **given,
            "client_encoding": "UTF8",
            "autocommit": True,
            "prepare_threshold": None,  # a `Pipeline` prepares its own
            "cursor_factory": psycopg.RawCursor,
        }

    def connect(self) -> Connection:
        try:
            return Connection.connect(**self.options)
        except psycopg.Error as error:
            reason = str(error).splitlines()[0].removeprefix("connection failed: ")
            raise StoreError(
                f"Cannot reach PostgreSQL: {' '.join(reason.split())}. "
                "Check --database, and that the server is running"
            ) from None


def _setting(given: Mapping[str, object], name: str) -> str:
    return str(given.get(name) or os.environ.get(f"PG{name.upper()}", ""))


def _is_on_this_machine(given: Mapping[str, object]) -> bool:
    """No host, or one that starts with / or @, is a Unix socket."""
    hosts = _setting(given, "hostaddr") or _setting(given, "host")
    return all(host[:1] in "/@" or is_loopback(host) for host in hosts.split(","))


class Pool:
    """At most `size` connections, opened as they are needed."""

    def __init__(
        self, address: Address, size: int, configure: Callable[[Connection], None]
    ) -> None:
        self._address = address
        self._pool: ConnectionPool[Connection] = ConnectionPool(
            connection_class=Connection,
            kwargs=address.options,
            min_size=0,
            max_size=size,
            configure=configure,
            reconnect_timeout=_POOL_TIMEOUT,  # or it would back off for minutes after a restart
            num_workers=1,
            open=True,
        )

    @contextmanager
    def lease(self) -> Iterator[Connection]:
        connection = self._take()
        try:
            yield connection
        except psycopg.Error as error:
            raise failed(error) from None
        finally:
            libpq = connection.pgconn
            if libpq.pipeline_status or libpq.transaction_status != TransactionStatus.IDLE:
                connection.close()
            self._pool.putconn(connection)

    def close(self) -> None:
        self._pool.close()

    def _take(self) -> Connection:
        deadline = time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline:
            try:
                connection = self._pool.getconn(_POOL_TIMEOUT)
            except PoolClosed:
                raise StoreError("The PostgreSQL database has been closed") from None
            except PoolTimeout:
                if self._pool.get_stats()["pool_size"] < self._pool.max_size:
                    self._address.connect().close()
                continue
            if not _was_hung_up(connection):
                return connection
            connection.close()
            self._pool.putconn(connection)
        raise StoreError("Every connection to PostgreSQL stayed busy for a minute: try again")


def _was_hung_up(idle: Connection) -> bool:
    """Whether the server has closed an idle connection, as it does in a restart.

    A server sends nothing else unasked, so polling the socket tells without a round trip.
    """
    poll = select.poll()
    poll.register(idle.fileno(), select.POLLIN)
    return bool(poll.poll(0))
