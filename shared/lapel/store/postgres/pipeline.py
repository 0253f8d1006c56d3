"""Prepared statements that wait in libpq's buffer until an answer is needed.

psycopg's own pipeline wakes the server for each statement, which costs more than most of them do.
"""

import select
from collections.abc import Sequence

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ConnStatus, DiagnosticField, ExecStatus, Format
from psycopg.pq.abc import PGresult

from lapel.errors import StoreError
from lapel.store.database import Row

_MOST_PREPARED = 400
_MOST_UNANSWERED = 1000
_LOST = "the connection was lost"


def unusable(sqlstate: str | None, message: str) -> StoreError:
    if (sqlstate or "").startswith("22"):  # the message of a data exception quotes the value
        message = f"a value was refused ({sqlstate})"
    return StoreError(f"The PostgreSQL database cannot be used: {message.splitlines()[0]}")


def failed(error: psycopg.Error) -> StoreError:
    return unusable(error.sqlstate, error.diag.message_primary or str(error) or _LOST)


class Pipeline:
    """One for each connection. After an error it must be closed, which also rolls back."""

    def __init__(self, connection: psycopg.Connection[Row]) -> None:
        self._libpq = connection.pgconn
        self._values = Transformer(connection)
        self._names: dict[tuple[bytes, tuple[int, ...] | None], bytes] = {}
        self._unanswered = 0

    def begin(self) -> None:
        self._libpq.enter_pipeline_mode()
        if len(self._names) >= _MOST_PREPARED:
            self._names.clear()
            self._libpq.send_query_params(b"DEALLOCATE ALL", None)
            self._unanswered += 1

    def send(self, sql: bytes, parameters: Sequence[object] = ()) -> None:
        if self._unanswered >= _MOST_UNANSWERED:
            self.rows()
        values = self._values.dump_sequence(parameters, [PyFormat.AUTO] * len(parameters))
        name = self._names.get((sql, self._values.types))
        if name is None:
            name = self._names[sql, self._values.types] = b"lapel_%d" % len(self._names)
            self._libpq.send_prepare(name, sql, self._values.types)
            self._unanswered += 1
        self._libpq.send_query_prepared(name, values, self._values.formats, Format.BINARY)
        self._unanswered += 1

    def rows(self) -> list[Row]:
        """Waits for all that was sent, and returns what the last statement gave."""
        self._libpq.send_flush_request()
        return self._answers()

    def end(self) -> list[Row]:
        """As `rows`. It also ends a transaction that began without BEGIN."""
        self._libpq.pipeline_sync()
        self._unanswered += 1
        rows = self._answers()
        self._libpq.exit_pipeline_mode()
        return rows

    def _answers(self) -> list[Row]:
        while self._libpq.flush():
            self._wait(select.POLLIN | select.POLLOUT)
        last = None
        while self._unanswered:
            result = self._next()
            self._unanswered -= 1
            if result.status == ExecStatus.FATAL_ERROR:
                raise _error_of(result)
            if result.status != ExecStatus.PIPELINE_SYNC:
                last = result
        if last is None or not last.ntuples:
            return []
        self._values.set_pgresult(last)
        rows = self._values.load_rows(0, last.ntuples, tuple)
        self._values.set_pgresult(None)
        return rows

    def _next(self) -> PGresult:
        while self._libpq.status == ConnStatus.OK:
            if self._libpq.is_busy():
                self._wait(select.POLLIN)
            elif (result := self._libpq.get_result()) is not None:  # None ends each statement's
                return result
        raise unusable(None, _LOST)

    def _wait(self, events: int) -> None:
        poll = select.poll()
        poll.register(self._libpq.socket, events)
        poll.poll()
        self._libpq.consume_input()


def _error_of(result: PGresult) -> StoreError:
    sqlstate = result.error_field(DiagnosticField.SQLSTATE) or b""
    message = result.error_field(DiagnosticField.MESSAGE_PRIMARY) or b""
    return unusable(sqlstate.decode(), message.decode(errors="replace") or _LOST)
