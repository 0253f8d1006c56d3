"""What each token and assistant has read, and when.

It holds routes, tools and record ids, and never words, so forgetting has nothing to erase here.
"""

import json
import logging
import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lapel.errors import StoreError
from lapel.memory import Clock, micros, moment
from lapel.store.database import Database

MOST_IDS = 100
"""Of one request."""
MOST_OF_A_READER = 1000
MOST_OF_AN_ACCOUNT = 5000
_TRIM_EVERY = 50  # rows, since trimming reads all of an account's

# Programs poll these, and they give no memories.
_NOT_LOGGED = ("/status", "/devices", "/ping/")

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Read:
    n: int
    reader: str
    name: str
    at: datetime
    operation: str
    total: int
    ids: list[str]
    """The first `MOST_IDS` of the `total`."""


@dataclass(frozen=True, slots=True)
class ReaderSummary:
    key: str
    name: str
    requests: int
    last: datetime


@dataclass(frozen=True, slots=True)
class Reader:
    """A token or an assistant, during one request."""

    log: "ReadLog"
    account: str
    key: str
    name: str
    unlisted: list[str] = field(default_factory=list)
    """The ids of records whose words the answer gives without naming them."""

    def note(self, operation: str, ids: Iterable[str]) -> None:
        self.log.add(self, operation, list(dict.fromkeys(ids)))


class ReadLog:
    """Each `account` parameter is an account's id."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._waiting: deque[tuple[str, tuple[object, ...]]] = deque(maxlen=MOST_OF_AN_ACCOUNT)
        self._writing = threading.Lock()

    def token(self, account: str, name: str) -> Reader:
        return Reader(self, account, f"token:{name}", name)

    def assistant(self, account: str, id: str, name: str) -> Reader:
        return Reader(self, account, f"assistant:{id}", name)

    def add(self, reader: Reader, operation: str, ids: list[str]) -> None:
        """One thread writes for all that arrive meanwhile, so that they share a commit."""
        row = reader.key, reader.name, micros(self._clock()), operation, len(ids)
        self._waiting.append((reader.account, (*row, " ".join(ids[:MOST_IDS]))))
        while self._waiting and self._writing.acquire(blocking=False):
            try:
                self._write_waiting()
            finally:
                self._writing.release()

    def readers(self, account: str) -> list[ReaderSummary]:
        """The latest first."""
        rows = self._database.rows(
            "SELECT reader, max(name), count(*), max(at) FROM reads WHERE account = ? "
            "GROUP BY reader ORDER BY max(n) DESC",
            account,
        )
        return [ReaderSummary(key, name, count, moment(at)) for key, name, count, at in rows]

    def latest(self, account: str, reader: str | None, before: int, limit: int) -> list[Read]:
        """The requests numbered below `before`, of one reader or of all, newest first."""
        rows = self._database.rows(
            "SELECT n, reader, name, at, operation, total, ids FROM reads "
            "WHERE account = ? AND reader = coalesce(?, reader) AND n < ? ORDER BY n DESC LIMIT ?",
            *(account, reader, before, limit),
        )
        return [
            Read(n, key, name, moment(at), operation, total, ids.split())
            for n, key, name, at, operation, total, ids in rows
        ]

    def _write_waiting(self) -> None:
        by_account = defaultdict(list)
        for _ in range(len(self._waiting)):
            account, row = self._waiting.popleft()
            by_account[account].append(row)
        for account, rows in by_account.items():
            try:
                self._write(account, rows)
            except StoreError:  # a full disk must not keep anyone from reading
                _log.warning("%d reads could not be written to the log of reads", len(rows))

    def _write(self, account: str, rows: list[tuple[object, ...]]) -> None:
        database = self._database
        with database.transaction():
            last = database.value("SELECT max(n) FROM reads WHERE account = ?", account) or 0
            database.run_many(
                "INSERT INTO reads (account, n, reader, name, at, operation, total, ids) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                [(account, n, *row) for n, row in enumerate(rows, last + 1)],
            )
            if last % _TRIM_EVERY + len(rows) >= _TRIM_EVERY:
                self._trim(account)

    def _trim(self, account: str) -> None:
        for reader in self.readers(account):
            if reader.requests > MOST_OF_A_READER:
                self._keep(MOST_OF_A_READER, "account = ?2 AND reader = ?3", account, reader.key)
        self._keep(MOST_OF_AN_ACCOUNT, "account = ?2", account)

    def _keep(self, most: int, condition: str, *values: object) -> None:
        self._database.run(
            f"DELETE FROM reads WHERE {condition} AND n <= "
            f"(SELECT n FROM reads WHERE {condition} ORDER BY n DESC LIMIT 1 OFFSET ?1)",
            *(most, *values),
        )


def record_ids(answer: object) -> Iterator[str]:
    """The ids of the records in an answer's JSON, as REST, MCP and Mem0's API give them."""
    match answer:
        case {"id": str(id), "kind": _} | {"id": str(id), "memory": _} | {"memory_id": str(id)}:
            yield id  # and no deeper: metadata is the client's own, and may look like a record
        case dict():
            yield from record_ids([part for key, part in answer.items() if key != "metadata"])
        case list():
            for part in answer:
                yield from record_ids(part)


@dataclass(frozen=True)
class LogReads:
    """Logs what was sent to the `reader` in a request's state, so that no new route can forget to.

    It writes after the answer has gone, which therefore never waits for the disk.
    """

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        state, body = scope.setdefault("state", {}), bytearray()
        reader: Reader | None = None
        is_json = False

        async def watch(message: Message) -> None:
            nonlocal reader, is_json
            if message["type"] == "http.response.start" and message["status"] < 300:
                reader = state.get("reader")
                is_json = Headers(scope=message).get("content-type") == "application/json"
            elif reader and is_json:
                body.extend(message.get("body", b""))
            await send(message)

        try:
            await self.app(scope, receive, watch)
        finally:  # an export that breaks off was still read in part
            if reader:
                await run_in_threadpool(_note_request, reader, scope, body)


def _note_request(reader: Reader, scope: Scope, body: bytearray) -> None:
    route = scope["route"].path.removeprefix("/api/v1")  # its pattern: the address may hold a name
    if not route.endswith(_NOT_LOGGED):
        api = "REST" if scope["path"].startswith("/api/") else "Mem0"
        ids = record_ids(json.loads(body or b"null"))
        reader.note(f"{api} {scope['method']} {route}", [*ids, *reader.unlisted])
