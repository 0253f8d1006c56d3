"""The file in which an import's lines wait until all of them have been read and checked.

It is a database under a key that is never written down, so an export of any size needs little
memory, and nothing readable rests on the disk.
"""

import json
import secrets
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

from lapel.store.database import LISTED, Database
from lapel.store.keys import KEY_BYTES
from lapel.store.rows import micros
from lapel.store.sqlite import SqliteDatabase
from lapel.types.kinds import Kind

StagedRow = tuple[bytes, str, bytes | None]
"""A record's line, its fate so far, and its int8 vector if it has one yet."""

_SETUP = (
    "PRAGMA synchronous = OFF",
    "PRAGMA secure_delete = OFF",
    "PRAGMA cache_size = -8192",
    "CREATE TABLE records (n INTEGER PRIMARY KEY, id TEXT UNIQUE, kind TEXT, derived INTEGER, "
    "conversation TEXT, at INTEGER, fate TEXT, vector BLOB, line BLOB)",
    "CREATE INDEX in_context ON records (derived, conversation, at)",
    "CREATE TABLE others (n INTEGER PRIMARY KEY, type TEXT, line BLOB)",
)


class StagingFile:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.transaction = database.transaction

    def add_record(
        self,
        line: bytes,
        fate: str,
        *,
        id: str,
        kind: Kind,
        derived: bool,
        conversation: str | None,
        at: datetime,
    ) -> bool:
        """False for a second record with the same id."""
        return bool(
            self._database.value(
                "INSERT INTO records (id, kind, derived, conversation, at, fate, line) "
                "VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING n",
                *(id, kind, derived, conversation or "", micros(at), fate, line),
            )
        )

    def update(self, id: str, row: StagedRow) -> None:
        sql = "UPDATE records SET line = ?, fate = ?, vector = ? WHERE id = ?"
        self._database.run(sql, *row, id)

    def get_all(self, ids: Iterable[str]) -> dict[str, StagedRow]:
        sql = f"SELECT id, line, fate, vector FROM records WHERE id {LISTED}"
        return {row[0]: row[1:] for row in self._database.rows(sql, json.dumps([*ids]))}

    def batches(
        self, size: int, fates: Collection[str], kind: Kind | None, derived: bool | None
    ) -> Iterator[list[StagedRow]]:
        """The records with these fates, in the import's order. A filter of None matches all."""
        sql = (
            f"SELECT n, line, fate, vector FROM records NOT INDEXED WHERE n > ? AND fate {LISTED} "
            "AND kind = coalesce(?, kind) AND derived = coalesce(?, derived) ORDER BY n LIMIT ?"
        )
        last = 0
        while rows := self._database.rows(sql, last, json.dumps([*fates]), kind, derived, size):
            last = rows[-1][0]
            yield [row[1:] for row in rows]

    def in_context(self, size: int, fate: str) -> Iterator[StagedRow]:
        """The records with no sources, by conversation and then by capture time."""
        sql = (
            "SELECT conversation, at, n, line, fate, vector FROM records "
            "WHERE derived = 0 AND fate = ? AND (conversation, at, n) > (?, ?, ?) "
            "ORDER BY conversation, at, n LIMIT ?"
        )
        last: tuple[object, ...] = ("", -(2**62), 0)
        while rows := self._database.rows(sql, fate, *last, size):
            last = rows[-1][:3]
            yield from (row[3:] for row in rows)

    def count(self, fates: Collection[str]) -> int:
        sql = f"SELECT count(*) FROM records WHERE fate {LISTED}"
        return int(self._database.value(sql, json.dumps([*fates])))

    def add_other(self, line: bytes, type: str) -> None:
        """A line that is no record."""
        self._database.run("INSERT INTO others (type, line) VALUES (?, ?)", type, line)

    def others(self, size: int, type: str) -> Iterator[list[bytes]]:
        sql = "SELECT n, line FROM others WHERE n > ? AND type = ? ORDER BY n LIMIT ?"
        last = 0
        while rows := self._database.rows(sql, last, type, size):
            last = rows[-1][0]
            yield [line for _, line in rows]


@contextmanager
def staging_file(path: Path) -> Iterator[StagingFile]:
    with closing(SqliteDatabase(path, secrets.token_bytes(KEY_BYTES), {})) as database:
        for statement in _SETUP:
            database.run(statement)
        yield StagingFile(database)
