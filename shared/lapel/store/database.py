"""What a store needs of a database. `sqlite` and `postgres` are its two drivers."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Row = tuple[Any, ...]
Schema = Mapping[int, Sequence[Path]]
"""SQL files by version, in order. Those of the first create it, and the later ones migrate."""

LIST = "json_each(?)"
"""A table of texts, in the column `value`, which are passed as one JSON array."""
LISTED = f"IN (SELECT value FROM {LIST})"
"""Tests a value against a list of any length, which is passed as one JSON array."""
WAIT_SECONDS = 60
"""For another transaction to end."""


class Quantised(bytes):
    """An int8 vector as a parameter, for `vectors.vector`. It is read back as plain bytes."""


class KeywordIndex(Protocol):
    """Finds phrases, as FTS5's Porter tokenizer splits and stems them, by row number."""

    def insert(self, n: int, text: str) -> None: ...

    def delete(self, n: int, text: str) -> None:
        """`text` must be the one that was inserted, since the index keeps no copy of it."""

    def best(
        self, phrases: Sequence[str], condition: str, parameters: Sequence[object], limit: int
    ) -> list[tuple[int, float]]:
        """The highest BM25 scores among the records that meet a condition."""

    def holders(self, phrases: Sequence[str], below: int, limit: int) -> NDArray[np.int64]:
        """Row numbers, less than `below`, of the latest records with any of the phrases."""

    def scrub(self) -> None:
        """Leave no trace of deleted words."""

    def substring(self, places: Iterable[str]) -> tuple[str, str]:
        """An SQL condition that `text` contains a substring, and its parameter.

        `places` has one string for each position in the substring: the characters allowed there.
        """


class Database:
    """One hub's store, one account's replica, or the cloud's directory. Threads may share it.

    SQL that may run in the cloud, also in `Store.where`, keeps to what both drivers take. It never
    names the account, since a replica's tables show its own rows alone.

    - `?` or `?1` for values, and `column {LISTED}` with `json.dumps(values)` for a list.
    - Named columns in `INSERT` and `SELECT`; `RETURNING`; `ON CONFLICT DO NOTHING` and
      `ON CONFLICT (key) DO UPDATE SET c = excluded.c`, but not `INSERT OR …`.
    - `IS NULL` and `IS [NOT] DISTINCT FROM`, but not `IS ?`.
    - Flags are 0 or 1 and are compared: `private = 0`. A `bool` parameter is such a number.
    - `count`, `sum`, `min` and `max` over rows; `coalesce`, `CASE`, `length`, `substr`, `||`,
      `concat_ws`, `string_agg`, `CAST` to `TEXT` or `BLOB`, and `lower` for ASCII. No other
      function, `LIKE` or `rowid`.
    - `GROUP BY` names each plain column, a subquery in `FROM` has an alias, `LIMIT` is not
      negative, and `ORDER BY` a column with NULLs says `NULLS FIRST` or `NULLS LAST`.
    - SQLite's hints are allowed, and are stripped for PostgreSQL: `+column` at the start of a test,
      `CROSS JOIN` with `ON` or `USING`, and `INDEXED BY`.

    A `StoreError` aborts the transaction around it. A failed `run` may be reported as late as the
    next read or the commit, since writes are sent without waiting.
    """

    keywords: KeywordIndex
    cosine_distance: str
    """SQL for the distance between `vector` and a `Quantised` parameter."""

    @property
    def path(self) -> Path:
        """Its file. Only a hub's store is sure to have one."""
        raise NotImplementedError

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        raise NotImplementedError

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *parameters)]

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        return next(iter(self.column(sql, *parameters)), None)

    def run(self, sql: str, *parameters: object) -> None:
        self.rows(sql, *parameters)

    def run_many(self, sql: str, rows: Iterable[Row]) -> None:
        raise NotImplementedError

    def transaction(self, *, keep: bool = True) -> AbstractContextManager[None]:
        """All or nothing, durable on return, and the only one on this database in any process.

        An inner transaction joins the outer one. With `keep=False` it is rolled back, which shows
        what a change would do.
        """
        raise NotImplementedError

    def tables(self) -> dict[str, list[str]]:
        """The columns of each table, without those of the keyword index."""
        raise NotImplementedError

    def empty_log(self) -> bool:
        """Empty the write-ahead log, which has old copies of rows. False means try again later."""
        raise NotImplementedError

    def rest(self) -> None:
        """Release the cache and the open files until the next use."""

    def close(self) -> None:
        """Any later use raises `StoreError`."""
        raise NotImplementedError


def is_hub(database: Database) -> bool:
    """Whether it is a hub's store rather than a replica."""
    return bool(database.value("SELECT 1 FROM meta WHERE key = 'is_hub'"))
