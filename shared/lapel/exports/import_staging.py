"""Where an import waits until all of it has been read and checked.

It is a database under a key that is never written down, so an export of any size needs little
memory, and nothing readable rests on the disk.
"""

import json
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from filelock import FileLock

from lapel.errors import StoreError
from lapel.exports.schema import LINE, Line, RecordLine
from lapel.models.embedder import Vector
from lapel.store.database import LISTED, Database
from lapel.store.keys import KEY_BYTES
from lapel.store.rows import micros
from lapel.store.vectors import quantise, restore

BATCH = 100  # the embedder remembers this many, so the gate and the index share their work
_SETUP = (
    "PRAGMA synchronous = OFF",
    "PRAGMA secure_delete = OFF",
    "PRAGMA cache_size = -8192",
    "CREATE TABLE records (n INTEGER PRIMARY KEY, id TEXT UNIQUE, kind TEXT, derived INTEGER, "
    "conversation TEXT, at INTEGER, fate TEXT, vector BLOB, line BLOB)",
    "CREATE INDEX in_context ON records (derived, conversation, at)",
    "CREATE TABLE others (n INTEGER PRIMARY KEY, type TEXT, line BLOB)",
)


class Fate(StrEnum):
    NEW = "new"
    """It has yet to pass the gate."""
    PASSED = "passed"
    MASKED = "masked"
    """It has passed with other words than it came with."""
    SECRET = "secret"
    """A vault entry, in which the gate has nothing to look for."""
    HELD = "held"
    REWORDED = "reworded"
    """The hub holds it, in other words."""
    FORGOTTEN = "forgotten"
    STALE = "stale"
    """It rests on words that are no longer there."""


@dataclass(frozen=True, slots=True)
class Staged:
    line: RecordLine
    fate: Fate
    vector: Vector | None = None


class Staging:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.transaction = database.transaction

    def add(self, line: Line) -> bool:
        """False for a second record with the same id."""
        if not isinstance(line, RecordLine):
            sql = "INSERT INTO others (type, line) VALUES (?, ?)"
            self._database.run(sql, line.type, line.encode())
            return True
        return bool(
            self._database.value(
                "INSERT INTO records (id, kind, derived, conversation, at, fate, line) "
                "VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING n",
                *(line.id, line.kind, bool(line.sources), line.conversation or ""),
                *(micros(line.at), Fate.NEW, line.encode()),
            )
        )

    def update(self, staged: Staged) -> None:
        vector = None if staged.vector is None else quantise(staged.vector)
        sql = "UPDATE records SET fate = ?, vector = ?, line = ? WHERE id = ?"
        self._database.run(sql, staged.fate, vector, staged.line.encode(), staged.line.id)

    def get_all(self, ids: Iterable[str]) -> dict[str, Staged]:
        sql = f"SELECT id, line, fate, vector FROM records WHERE id {LISTED}"
        return {id: _staged(*rest) for id, *rest in self._database.rows(sql, json.dumps([*ids]))}

    def batches(self, condition: str = "TRUE") -> Iterator[list[Staged]]:
        """In the order of the file."""
        sql = f"SELECT n, line, fate, vector FROM records NOT INDEXED WHERE n > ? AND {condition}"
        last = 0
        while rows := self._database.rows(f"{sql} ORDER BY n LIMIT ?", last, BATCH):
            last = rows[-1][0]
            yield [_staged(*row[1:]) for row in rows]

    def new_in_context(self) -> Iterator[Staged]:
        """What derives from nothing: conversation by conversation, in the order of capture."""
        sql = (
            "SELECT conversation, at, n, line, fate FROM records WHERE derived = 0 AND fate = ? "
            "AND (conversation, at, n) > (?, ?, ?) ORDER BY conversation, at, n LIMIT ?"
        )
        last: tuple[object, ...] = ("", -(2**62), 0)
        while rows := self._database.rows(sql, Fate.NEW, *last, BATCH):
            last = rows[-1][:3]
            yield from (_staged(*row[3:]) for row in rows)

    def others(self, type: str) -> Iterator[list[Line]]:
        sql = "SELECT n, line FROM others WHERE n > ? AND type = ? ORDER BY n LIMIT ?"
        last = 0
        while rows := self._database.rows(sql, last, type, 10 * BATCH):
            last = rows[-1][0]
            yield [LINE.validate_json(line) for _, line in rows]

    def count(self, *fates: Fate) -> int:
        sql = f"SELECT count(*) FROM records WHERE fate {LISTED}"
        return int(self._database.value(sql, json.dumps(fates)))


def _staged(line: bytes, fate: str, vector: bytes | None = None) -> Staged:
    return Staged(
        RecordLine.model_validate_json(line), Fate(fate), restore(vector) if vector else None
    )


@contextmanager
def staging_in(home: Path) -> Iterator[Staging]:
    """One import at a time. It clears what one that was killed has left."""
    folder = home / "importing"
    with FileLock(home / "importing.lock", mode=0o600):
        shutil.rmtree(folder, ignore_errors=True)
        try:
            folder.mkdir(mode=0o700)
        except OSError as error:
            raise StoreError(f"Cannot use the folder {folder}: {error.strerror}") from None
        try:
            key = secrets.token_bytes(KEY_BYTES)
            with closing(Database(folder / "staged.db", key, {})) as database:
                for statement in _SETUP:
                    database.run(statement)
                yield Staging(database)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
