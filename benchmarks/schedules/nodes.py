"""The replicas of a schedule: real stores that can die, be backed up and have a wrong clock."""

import os
import re
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import sqlcipher3

from lapel.store import HUB_SCHEMA, REPLICA_SCHEMA, Store
from lapel.store.database import Schema
from lapel.store.sqlite import SqliteDatabase
from lapel.sync import Outbox, Pairing
from lapel.types.kinds import Kind

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
WORD = re.compile(r"\d+(zq\d+x)")
"""Its group is what is searched for, since the keyword index shares the start between words."""

_KEY = bytes(32)
_MODEL = "model"
_IN_MEMORY = "/dev/shm"
_TRACE = re.compile(rb"zq\d+x")


def traces(data: bytes) -> set[str]:
    """The words of which these bytes hold a trace."""
    return {word(int(trace[2:-1])) for trace in set(_TRACE.findall(data))}


def word(number: int) -> str:
    return f"{number}zq{number}x"


class DiedError(BaseException):
    """Not an `Exception`, since no handler runs in a process that is killed."""


class Row(NamedTuple):
    text: str
    redactions: int
    private: bool


class Held(NamedTuple):
    """What a replica holds, read without the code that is being tried."""

    rows: dict[str, Row]
    tombstones: set[str]


@dataclass(frozen=True, slots=True)
class Backup:
    file: bytes
    knows: frozenset


class _Mortal(SqliteDatabase):
    """It is not encrypted, which saves much time and lets its file be searched."""

    statements_left = -1

    def rows(self, sql, *parameters):
        self.statements_left -= 1
        if self.statements_left == 0:
            raise DiedError
        return [] if sql.startswith("PRAGMA key") else super().rows(sql, *parameters)


class Disk:
    """A store that stays open from one schedule to the next, since its SQL is slow to prepare."""

    def __init__(self, path: Path, schema: Schema) -> None:
        self.path = path
        roomy = partial(sqlcipher3.connect, cached_statements=2000)
        with patch.object(sqlcipher3, "connect", roomy):
            self.database = _Mortal(path, _KEY, schema)
        Store(self.database).use_vector_model(_MODEL)
        self.database.run("PRAGMA synchronous = OFF")
        self.database.run("PRAGMA journal_mode = MEMORY")
        self.empty = Backup(path.read_bytes(), frozenset())

    def overwrite(self, file: bytes) -> None:
        self.database.run("PRAGMA locking_mode = NORMAL")
        self.database.run("SELECT 1 FROM meta")  # which lets go of the file
        # SQLite drops its cached pages when it finds that the header's change counter has moved.
        counter = (int.from_bytes(self.path.read_bytes()[24:28]) + 1).to_bytes(4)
        self.path.write_bytes(file[:24] + counter + file[28:92] + counter + file[96:])
        self.database.run("PRAGMA locking_mode = EXCLUSIVE")


@contextmanager
def disks() -> Iterator[list[Disk]]:
    """The cloud's, three hubs' and a clone's; in memory, if the machine has a place for that."""
    parent = _IN_MEMORY if os.access(_IN_MEMORY, os.W_OK) else None
    with TemporaryDirectory(dir=parent) as folder, ExitStack() as stack:
        schemas = enumerate([REPLICA_SCHEMA, *[HUB_SCHEMA] * 4])
        made = [Disk(Path(folder, f"{number}.db"), schema) for number, schema in schemas]
        for disk in made:
            stack.callback(disk.database.close)
        yield made


class Node:
    """A hub if it has a pairing, and otherwise the cloud's replica of the account."""

    def __init__(self, name: str, disk: Disk, pairing: Pairing | None = None) -> None:
        self.name = name
        self.pairing = pairing
        self.skew = timedelta()
        self._disk = disk
        self.restore(disk.empty)
        self.was_restored = False

    def __repr__(self) -> str:
        return self.name

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return Outbox(self.store).choice.kinds

    def now(self) -> datetime:
        return NOON + self.skew

    def backup(self) -> Backup:
        return Backup(self._disk.path.read_bytes(), frozenset(self.knows))

    def restore(self, backup: Backup) -> None:
        self._disk.overwrite(backup.file)
        self.knows = set(backup.knows)
        self.was_restored = True
        self.held_back: set[str] = set()
        """Words that it wrote into facts while facts were switched off, as they still are."""
        self.store = Store(self._disk.database, self.now)
        self.store.use_vector_model(_MODEL)
        self.pairing = Pairing.load(self.store) or self.pairing

    @contextmanager
    def dying(self, statements: int) -> Iterator[None]:
        """Raises `DiedError` in place of that SQL statement from now, if it gets so far."""
        self.store.database.statements_left = statements
        try:
            yield
        finally:
            self.store.database.statements_left = -1

    def held(self) -> Held:
        database = self.store.database
        rows = database.rows("SELECT id, text, redactions, private FROM records")
        tombstones = set(database.column("SELECT id FROM tombstones"))
        return Held({id: Row(*rest) for id, *rest in rows}, tombstones)

    def words_on_disk(self) -> set[str]:
        """From every page of the file: each table, each index and the free space."""
        self.store.scrub()
        key = urlsafe_b64encode(self.pairing.key) if self.pairing else b""
        return traces(self._disk.path.read_bytes().replace(key, b""))  # it may spell one by chance
